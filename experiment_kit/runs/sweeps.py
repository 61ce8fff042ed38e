"""Making many runs at once, here or on a cluster, and only those that have no record yet."""

import math
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
from tqdm import tqdm

from experiment_kit.errors import RunError, log
from experiment_kit.runs.machine import Machine, available_cores, memory_bytes, visible_gpus
from experiment_kit.runs.records import (
    METHOD_REVISION,
    Run,
    RunStore,
    dynet_build,
    keep_traceback,
    processor,
    traceback_path,
    versions,
)
from experiment_kit.storage.files import locked

BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"

Call = Callable[..., Any]  # like `call_in_process`


@dataclass(frozen=True)
class WorkItem:
    """Other work that shares the sweep's processes, such as pre-training an encoder."""

    name: str  # Two items of one name are the same work.
    seconds: float = field(compare=False)
    do: Callable[..., object] = field(compare=False)  # It is given a `Call`.
    megabytes: float = 0.0
    on_gpu: bool = False
    then: Callable[[], Sequence[Run]] = tuple  # the runs that had to wait for it


def execute(revision: int, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """Make a run, and note the versions of the machine that really made it."""
    if revision != METHOD_REVISION:
        raise RunError("the worker has another release of this package than the sweep")
    machine = {"dynet": dynet_build(), "versions": versions(), "processor": processor()}
    return function(*arguments) | machine


class Sweep:
    """Runs that fail do so alone: `failures` maps the name of each to its cause."""

    def __init__(self, store: RunStore, jobs: int | None = None, scheduler: str | None = None):
        self.store, self.jobs, self.scheduler = store, jobs, scheduler
        self.failures: dict[str, str] = {}

    def make(self, runs: Sequence[Run], chores: Sequence[WorkItem] = ()) -> None:
        """Make the runs that lack a record, and do the chores, such as pre-training an encoder."""
        on_gpu = any(run.engine.device == "cuda" for run in runs) or any(x.on_gpu for x in chores)
        if self.scheduler and (runs or chores):
            # It is the workers' DyNet that decides which records can be reused.
            with self._workers(on_gpu) as (call, _):
                self.store.build = call(dynet_build, megabytes=0.0, on_gpu=on_gpu)
        if work := [*sorted(chores, key=lambda item: -item.seconds), *self._missing(runs)]:
            with self._workers(on_gpu) as (call, slots):
                self._do_all(work, call, slots)

    def raise_failures(self) -> None:
        if names := list(self.failures):
            first = traceback_path(self.store.folder.parent, names[0])
            raise RunError(f"{len(names)} run(s) failed: {', '.join(names)}; see {first}")

    def repeat(self, run: Run) -> dict[str, Any]:
        """Make a run again and return its result. Its record stays as it is."""
        on_gpu = run.engine.device == "cuda"
        with self._workers(on_gpu) as (call, _):
            return _call_run(run, partial(call, megabytes=run.megabytes, on_gpu=on_gpu))

    def _missing(self, runs: Sequence[Run]) -> list[WorkItem]:
        missing = {}
        for run in runs:
            if self.store.load(run):
                self._forget_failure(str(run))
            elif str(run) not in self.failures:
                missing[self.store.path(run)] = run
        # Longest first, so that no core ends the sweep alone with a long run.
        return list(map(self._work_item, sorted(missing.values(), key=lambda run: -run.seconds)))

    def _work_item(self, run: Run) -> WorkItem:
        run.inputs()  # Bad input stops the sweep before any training, and runs share their tokens.
        on_gpu = run.engine.device == "cuda"
        return WorkItem(str(run), run.seconds, partial(self._make_one, run), run.megabytes, on_gpu)

    def _make_one(self, run: Run, call: Call, wait: bool = False) -> None:
        # The lock keeps other sweeps in this folder from making the same run.
        with locked(self.store.folder / ".locks" / self.store.path(run).name, wait=wait):
            if self.store.load(run) is None:
                result = _call_run(run, call)
                if (build := result["dynet"]) != self.store.build:
                    raise RunError(f"its worker has DyNet {build}, and others {self.store.build}")
                self.store.save(run, result)

    @contextmanager
    def _workers(self, on_gpu: bool) -> Iterator[tuple[Call, int]]:
        """Yield `Machine.call`, here or on the cluster, and how many calls to make at once."""
        if self.scheduler:
            from experiment_kit.runs.cluster import connect

            with connect(self.scheduler, on_gpu) as (remote, slots):
                yield remote, self.jobs or slots
            return
        units = (len(visible_gpus()) or 1) if on_gpu else available_cores()
        slots, ended = self.jobs or units, threading.Event()
        machine = Machine(memory_bytes(), math.ceil(slots / units))
        try:
            yield partial(machine.call, is_unwanted=ended.is_set), slots
        finally:
            ended.set()

    def _do_all(self, first: Sequence[WorkItem], call: Call, slots: int) -> None:
        """Do this work, and all that follows from it."""
        from filelock import Timeout

        ended: queue.SimpleQueue[tuple[WorkItem, Exception | None]] = queue.SimpleQueue()

        def start(items: Sequence[WorkItem]) -> int:
            for item in items:
                admitted = partial(call, megabytes=item.megabytes, on_gpu=item.on_gpu)
                pool.apply_async(_attempt, (item, admitted), callback=ended.put)
                bar.total += item.seconds
            return len(items)

        # The pool's threads are daemons, so Ctrl-C never waits for one.
        with (
            ThreadPool(slots) as pool,
            tqdm(total=0, desc=f"0/{len(first)} runs", bar_format=BAR, smoothing=0) as bar,
        ):
            done, count = 0, start(first)
            while done < count:
                item, error = ended.get()
                if isinstance(error, Timeout):  # Another sweep makes it, so we wait for it last.
                    count += start([replace(item, do=partial(item.do, wait=True))])
                elif isinstance(error, RunError):
                    self._note_failure(item.name, error)
                elif error:
                    raise error
                else:
                    self._forget_failure(item.name)
                    count += start(self._missing(item.then()))
                done += 1
                bar.set_description_str(f"{done}/{count} runs")
                bar.update(min(item.seconds, bar.total - bar.n))

    def _note_failure(self, name: str, error: RunError) -> None:
        self.failures[name] = str(error)
        path = keep_traceback(error, self.store.folder.parent, name)
        log.error(f"{name} failed: {error}; see {path}")

    def _forget_failure(self, name: str) -> None:
        traceback_path(self.store.folder.parent, name).unlink(missing_ok=True)


def _call_run(run: Run, call: Call) -> dict[str, Any]:
    function = partial(run.function, keep_weights=True) if run.weights_folder else run.function
    result = call(
        execute, METHOD_REVISION, function, run.settings, run.inputs(), run.seed, run.engine
    )
    if run.weights_folder:
        np.savez(run.weights_file, **result.pop("weights"))
    return result


def _attempt(item: WorkItem, call: Call) -> tuple[WorkItem, Exception | None]:
    try:
        item.do(call)
    except Exception as error:
        return item, error
    return item, None
