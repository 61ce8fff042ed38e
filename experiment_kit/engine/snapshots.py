"""Returning to an earlier moment of training, optimiser state included.

DyNet cannot read or save Adam's moments. A forked copy of the process holds them for free.
"""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from experiment_kit.engine.processes import describe_failure
from experiment_kit.errors import RunError


class Snapshot:
    """A sleeping copy of this process that runs `action` if it is ever resumed. CPU only."""

    def __init__(self, action: Callable[[], Any]) -> None:
        forking = multiprocessing.get_context("fork")
        self._pipe, its_end = forking.Pipe()
        self._copy = forking.Process(target=_wait_and_answer, args=(action, its_end), daemon=True)
        with its_end:
            self._copy.start()

    def resume(self) -> Any:
        try:
            self._pipe.send("resume")
            outcome = self._pipe.recv()
        except (EOFError, OSError):
            raise RunError("the copy of the kept epoch died, perhaps for lack of memory") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def discard(self) -> None:
        self._copy.kill()
        self._copy.join()


def _wait_and_answer(action: Callable[[], Any], pipe: Connection) -> None:
    pipe.recv()
    try:
        pipe.send(action())
    except Exception as error:
        pipe.send(describe_failure(error))
