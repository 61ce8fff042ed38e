"""Sending runs to a Dask cluster. Inputs and results travel with them: no folder is shared."""

import logging
import pickle
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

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
def connect(address: str, needs_gpus: bool) -> Iterator[tuple[Callable[..., Any], int]]:
    """Yield a stand-in for `Machine.call`, and how many calls to keep in flight."""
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

    def call(*arguments: Any, megabytes: float, on_gpu: bool, on_progress: object = None) -> Any:
        # Packed as bytes, so that Dask does not search the arguments for tasks.
        message = pickle.dumps((arguments, megabytes, on_gpu), protocol=5)
        resources = {GPU_RESOURCE: 1} if on_gpu else None
        for _ in range(SUBMISSIONS):
            key = f"run-{uuid.uuid4()}"
            try:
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
        with _gpus_declared(client) if needs_gpus else nullcontext():
            yield call, max(2 * threads, MINIMUM_IN_FLIGHT)


@contextmanager
def _gpus_declared(client: Any) -> Iterator[None]:
    """Make the workers tell the scheduler of their GPUs, also those workers that join later."""
    from distributed import WorkerPlugin

    class DeclareGpus(WorkerPlugin):
        async def setup(self, worker: Any) -> None:
            await _declare_gpus(worker)

    name = f"{GPU_RESOURCE}-{uuid.uuid4()}"  # other sweeps may share the scheduler
    client.register_plugin(DeclareGpus(), name=name)
    if not any(client.run(visible_gpus).values()):
        log.warning(
            "The cluster has no worker with a GPU yet, so the runs wait for one. "
            "Leave out --device cuda to run on processors."
        )
    try:
        yield
    finally:
        if client.status == "running":
            with suppress(OSError, RuntimeError):  # the scheduler or a worker may have gone
                client.unregister_worker_plugin(name)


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

    worker = get_worker()
    memory = worker.memory_manager.memory_limit or memory_bytes()
    machine = _machines.setdefault(worker.address, Machine(memory))

    def is_unwanted() -> bool:
        task = worker.state.tasks.get(key)
        return worker.status.name in ("closing", "closed") or bool(
            task and task.state == "cancelled"
        )

    arguments, megabytes, on_gpu = pickle.loads(message)
    try:
        return machine.call(*arguments, megabytes=megabytes, on_gpu=on_gpu, is_unwanted=is_unwanted)
    except RunError as error:
        # When a job's time is up, Slurm may end the run a moment before it ends the worker.
        if is_unwanted() or "(SIGTERM)" in str(error):
            raise Reschedule from error
        raise
