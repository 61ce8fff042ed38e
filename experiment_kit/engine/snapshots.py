"""Returning to an earlier moment of training, optimiser state included.

DyNet cannot read or save Adam's moments. A forked copy of the process holds them for free.
"""

import os
import pickle
import signal
import warnings
from collections.abc import Callable
from typing import Generic, TypeVar

from experiment_kit.engine.processes import describe_failure
from experiment_kit.errors import RunError

Result = TypeVar("Result")


class Snapshot(Generic[Result]):
    """A sleeping copy of this process that runs `action` if it is ever resumed. CPU only."""

    def __init__(self, action: Callable[[], Result]) -> None:
        wake_read, self._wake = os.pipe()
        self._answer, answer_write = os.pipe()
        with warnings.catch_warnings():
            # Python warns of forking with threads; ours only waits on a pipe and holds no lock.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._process = os.fork()
        if self._process == 0:
            try:
                os.close(self._wake)
                if os.read(wake_read, 1):
                    _answer(action, answer_write)
            finally:
                os._exit(0)
        os.close(wake_read)
        os.close(answer_write)

    def resume(self) -> Result:
        try:
            os.write(self._wake, b"!")
            with os.fdopen(self._answer, "rb", closefd=False) as pipe:
                outcome = pickle.load(pipe)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise RunError("the copy of the kept epoch died, perhaps for lack of memory") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def discard(self) -> None:
        os.kill(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        os.close(self._wake)
        os.close(self._answer)


def _answer(action: Callable[[], object], descriptor: int) -> None:
    try:
        outcome = action()
    except Exception as error:
        outcome = describe_failure(error)
    with os.fdopen(descriptor, "wb") as pipe:
        pickle.dump(outcome, pipe)
