"""Sending runs to a Dask cluster. Inputs and results travel with them: no folder is shared."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, RunError, log

CONNECT_SECONDS = 10
# Workers may still be in a batch queue, so keep some runs waiting for them.
MINIMUM_IN_FLIGHT = 16


@contextmanager
def connect(address: str) -> Iterator[tuple[Callable[..., Any], int]]:
    """Yield a stand-in for `call_in_process`, and how many calls to keep in flight."""
    try:
        from distributed import Client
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

    def call(function: object, *arguments: Any, on_progress: object = None) -> Any:
        # Packed as bytes, so that Dask does not search the arguments for tasks.
        message = pickle.dumps((function, arguments), protocol=5)
        key = f"run-{uuid.uuid4()}"
        try:
            return client.submit(_call_on_worker, key, message, key=key).result()
        except (InputError, RunError):
            raise
        except Exception as error:
            raise RunError(f"lost on the cluster ({type(error).__name__})") from error

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Sending large graph")
        threads = sum(client.nthreads().values())
        if not threads:
            log.info(f"{address} has no worker yet; waiting for one.")
        yield call, max(2 * threads, MINIMUM_IN_FLIGHT)


def _call_on_worker(key: str, message: bytes) -> Any:
    """Dask cannot stop a task that has begun, so we end the process if its sweep has gone."""
    from distributed import get_worker

    tasks, finished = get_worker().state.tasks, threading.Event()

    def watch(kill: Callable[[], None]) -> None:
        while not finished.wait(0.5):
            if key in tasks and tasks[key].state == "cancelled":
                kill()

    def start_watching(kill: Callable[[], None]) -> None:
        threading.Thread(target=watch, args=(kill,), daemon=True).start()

    function, arguments = pickle.loads(message)
    try:
        return call_in_process(function, *arguments, on_start=start_watching)
    finally:
        finished.set()
