"""Sending runs to a Dask cluster. Inputs and results travel with them: no folder is shared."""

import logging
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, RunError, log
from experiment_kit.runs.machine import Machine, memory_bytes

CONNECT_SECONDS = 10
# Workers may still be in a batch queue, so keep some runs waiting for them.
MINIMUM_IN_FLIGHT = 16
# Dask gives a task up when it has lost three workers, as may happen when many retire together.
SUBMISSIONS = 3

_machines: dict[str, Machine] = {}  # of the workers in this process


@contextmanager
def connect(address: str) -> Iterator[tuple[Callable[..., Any], int]]:
    """Yield a stand-in for `call_in_process`, and how many calls to keep in flight."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install '.[cluster]'") from error
    try:
        get_address_host_port(address)  # a client would hang on a malformed one
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers there") from error
    except (TypeError, RuntimeError) as error:  # how Dask reports missing TLS settings
        raise InputError(f"--scheduler {address}: {' '.join(str(error).split())}") from error

    def call(
        function: object,
        *arguments: Any,
        megabytes: float = 0.0,
        on_gpu: bool = False,
        on_progress: object = None,
    ) -> Any:
        # Packed as bytes, so that Dask does not search the arguments for tasks.
        message = pickle.dumps((function, arguments, megabytes, on_gpu), protocol=5)
        for _ in range(SUBMISSIONS):
            key = f"run-{uuid.uuid4()}"
            try:
                return client.submit(_call_on_worker, key, message, key=key).result()
            except (InputError, RunError):
                raise
            except Exception as error:
                cause = error
            if not isinstance(cause, KilledWorker):
                break
        if client.status != "running" or isinstance(cause, CancelledError):
            raise InputError(
                f"--scheduler {address}: the scheduler has gone; finished runs are kept"
            )
        raise RunError(f"lost on the cluster ({type(cause).__name__})") from cause

    # Dask would log a traceback for each thing that a lost scheduler breaks.
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Sending large graph")
        threads = sum(client.nthreads().values())
        if not threads:
            log.info(f"{address} has no worker yet; waiting for one.")
        yield call, max(2 * threads, MINIMUM_IN_FLIGHT)


def _call_on_worker(key: str, message: bytes) -> Any:
    """Dask cannot stop a task that has begun, so we end the process if its sweep has gone."""
    from distributed import Reschedule, get_worker

    worker, finished = get_worker(), threading.Event()
    memory = worker.memory_manager.memory_limit or memory_bytes()
    machine = _machines.setdefault(worker.address, Machine(memory))

    def is_unwanted() -> bool:
        task = worker.state.tasks.get(key)
        return worker.status.name in ("closing", "closed") or bool(
            task and task.state == "cancelled"
        )

    def watch(kill: Callable[[], None]) -> None:
        while not finished.wait(0.5):
            if is_unwanted():
                kill()

    def start_watching(kill: Callable[[], None]) -> None:
        threading.Thread(target=watch, args=(kill,), daemon=True).start()

    function, arguments, megabytes, on_gpu = pickle.loads(message)
    try:
        with machine.admit(megabytes, on_gpu) as environment:
            options: Any = {"on_start": start_watching, "environment": environment}
            return call_in_process(function, *arguments, **options)
    except RunError as error:
        # When a job's time is up, Slurm may end the run a moment before it ends the worker.
        if is_unwanted() or "(SIGTERM)" in str(error):
            raise Reschedule from error
        raise
    finally:
        finished.set()
