"""Calling a function in a process of its own.

DyNet never frees parameters, keeps one global graph and can abort in C++, so every run gets
a fresh interpreter. Unlike `multiprocessing`, this also works from a notebook, from a script
without a `__main__` guard, and inside a Dask worker.
"""

import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, TypeVar

from experiment_kit.errors import InputError, RunError, require_posix

if TYPE_CHECKING:
    from typing_extensions import TypeVarTuple, Unpack

    Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# The child takes the parent's import path, never the folder that the user happens to be in.
_BOOT = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as p; p.serve()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Huge pages suit DyNet's large pools, and make a training step about a tenth faster.
_ALLOCATOR = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}

GPU_IS_FULL = "ran out of GPU memory; lower --jobs"

_to_parent: IO[bytes] | None = None


def call_in_process(
    function: "Callable[[Unpack[Arguments]], Result] | str",
    *arguments: "Unpack[Arguments]",
    on_progress: Callable[[Any], object] | None = None,
    is_unwanted: Callable[[], bool] = lambda: False,
    environment: Mapping[str, str] | None = None,
) -> Result:
    """Return `function(*arguments)`, or raise `RunError` with the cause of its death.

    Merely importing DyNet turns on flush-to-zero, so pass a function that imports it when called,
    or name one as `module:function`. The process is killed as soon as `is_unwanted` says so.
    """
    require_posix()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**_ALLOCATOR, **os.environ, **_ONE_THREAD, **(environment or {})},
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        try:
            threading.Thread(target=_watch, args=(child, is_unwanted), daemon=True).start()
            pickle.dump((function, arguments), child.stdin, protocol=5)
            child.stdin.flush()
            while (message := pickle.load(child.stdout))[0] == "progress":
                if on_progress:
                    on_progress(message[1])
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise _death(child.wait(), errors) from None
        finally:
            _kill(child)
            child.wait()
            child.stdout.close()
            with suppress(BrokenPipeError):
                child.stdin.close()
    kind, value = message
    if kind == "error":
        raise value
    return value


def _watch(child: subprocess.Popen[bytes], is_unwanted: Callable[[], bool]) -> None:
    while child.returncode is None:
        if is_unwanted():
            _kill(child)
        time.sleep(0.2)


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _death(status: int, errors: IO[bytes]) -> RunError:
    errors.seek(0)
    said = errors.read().decode(errors="replace").strip()
    cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
    known = {
        "SIGKILL": "killed (SIGKILL), perhaps for lack of memory",
        "SIGILL": "crashed (SIGILL): the DyNet wheel needs a processor with AVX2 and FMA",
    }
    error = RunError(known.get(cause) or ": ".join([f"crashed ({cause})", *said.splitlines()[-1:]]))
    error.details = said
    return error


def report_progress(value: Any) -> None:
    """Pass a value to the caller's `on_progress`. Does nothing outside a child process."""
    _send("progress", value)


def _send(kind: str, value: Any) -> None:
    if _to_parent:
        pickle.dump((kind, value), _to_parent, protocol=5)
        _to_parent.flush()


def is_full_gpu(message: str) -> bool:
    """Mostly DyNet names only the call that failed."""
    calls = ("cudaMalloc", "cublasCreate", "curandCreate", "GPU memory allocation failed")
    return any(call in message for call in calls)


def describe_failure(error: Exception) -> Exception:
    """The error as one line, of a type that any process can unpickle."""
    if isinstance(error, InputError):
        return error
    cause = error if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
    if isinstance(error, MemoryError) or "memory allocation failed" in str(error):
        cause = "ran out of memory"
    if is_full_gpu(str(error)):
        cause = GPU_IS_FULL
    failure = RunError(" ".join(str(cause).split()))
    failure.details = getattr(error, "details", "") + "".join(traceback.format_exception(error))
    return failure


def serve() -> None:
    """The child's side of `call_in_process`."""
    global _to_parent
    _to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_die_with_parent, daemon=True).start()
        function = pkgutil.resolve_name(function) if isinstance(function, str) else function
        _send("result", function(*arguments))
    except Exception as error:
        _send("error", describe_failure(error))


def _die_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end closes, even after kill -9
    os.killpg(0, signal.SIGKILL)
