"""Sending runs to a Dask cluster. Inputs and results travel with them: no folder is shared."""

import logging
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, RunError, log
from experiment_kit.runs.machine import Machine, memory_bytes, visible_gpus

CONNECT_SECONDS = 10
# Workers may still be in a batch queue, so keep some runs waiting for them.
MINIMUM_IN_FLIGHT = 16
# Dask gives a task up when it has lost three workers, as may happen when many retire together.
SUBMISSIONS = 3
# The Dask resource of which a worker has one for each GPU, and a run on a GPU takes one.
GPU_RESOURCE = "framing-arct-gpu"

_machines: dict[str, Machine] = {}  # one for each worker in this process, by its address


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

    gpus = _WorkerGpus(client, address)

    def call(
        function: object,
        *arguments: Any,
        megabytes: float = 0.0,
        on_gpu: bool = False,
        on_progress: object = None,
    ) -> Any:
        # Packed as bytes, so that Dask does not search the arguments for tasks.
        message = pickle.dumps((function, arguments, megabytes, on_gpu), protocol=5)
        resources = {GPU_RESOURCE: 1} if on_gpu else None
        for _ in range(SUBMISSIONS):
            key = f"run-{uuid.uuid4()}"
            try:
                if on_gpu:
                    gpus.declare()
                task = client.submit(_call_on_worker, key, message, key=key, resources=resources)
                return task.result()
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
        try:
            yield call, max(2 * threads, MINIMUM_IN_FLIGHT)
        finally:
            gpus.close()


class _WorkerGpus:
    """Makes the workers tell the scheduler of their GPUs, also those workers that join later."""

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self._lock = threading.Lock()
        self._plugin_name: str | None = None

    def declare(self) -> None:
        """Call this before each run on a GPU. Only the first call does anything."""
        from distributed import WorkerPlugin

        class DeclareGpus(WorkerPlugin):
            async def setup(self, worker: Any) -> None:
                await _declare_gpus(worker)

        with self._lock:
            if self._plugin_name:
                return
            name = f"{GPU_RESOURCE}-{uuid.uuid4()}"  # other sweeps may share the scheduler
            self.client.register_plugin(DeclareGpus(), name=name)
            self._plugin_name = name
            if not any(self.client.run(visible_gpus).values()):
                log.warning(
                    f"{self.address} has no worker with a GPU yet, so the runs wait for one. "
                    "Leave out --device cuda to run on processors."
                )

    def close(self) -> None:
        if self._plugin_name and self.client.status == "running":
            with suppress(OSError, RuntimeError):  # the scheduler or a worker may have gone
                self.client.unregister_worker_plugin(self._plugin_name)


async def _declare_gpus(worker: Any) -> None:
    from distributed import Status

    if GPU_RESOURCE in worker.state.total_resources or not (gpus := visible_gpus()):
        return
    await worker.set_resources(**{GPU_RESOURCE: len(gpus)})
    # The scheduler looks at waiting tasks when a worker resumes, but not when it gains resources.
    if worker.status == Status.running:
        worker.status = Status.paused
        worker.status = Status.running


def _call_on_worker(key: str, message: bytes) -> Any:
    """Make one call in a process of its own, and end that process if its sweep has gone.

    Dask itself cannot stop a task that has begun.
    """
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
