"""Making many runs at once, here or on a cluster, and only those that have no record yet."""

import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from tqdm import tqdm

from experiment_kit.errors import RunError, log
from experiment_kit.processes import call_in_process, kill_children
from experiment_kit.records import METHOD_REVISION, Run, RunStore, processor, versions

Call = Callable[..., Any]  # has the signature of `call_in_process`


@dataclass(frozen=True)
class Chore:
    """Other work that shares the sweep's processes, such as pre-training an encoder."""

    name: str
    estimated_seconds: float
    do: Callable[[Call], object]


class Postponed(Exception):
    """Another sweep is making this run."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def execute(revision: int, function: str, *arguments: Any) -> dict[str, Any]:
    """Make a run, and note the versions of the machine that really made it."""
    if revision != METHOD_REVISION:
        raise RunError("the worker has another release of this package than the sweep")
    module, name = function.split(":")
    result = getattr(import_module(module), name)(*arguments)
    return result | {"versions": versions(), "processor": processor()}


class Sweep:
    """Runs that fail do so alone: `failures` maps the name of each to its cause."""

    def __init__(self, store: RunStore, jobs: int | None = None, scheduler: str | None = None):
        self.store, self.jobs, self.scheduler = store, jobs, scheduler
        self.failures: dict[str, str] = {}

    def make(self, runs: Sequence[Run], chores: Sequence[Chore] = ()) -> None:
        missing = {
            run.file_name: run
            for run in runs
            if self.store.load(run) is None and str(run) not in self.failures
        }
        # Longest first, so that no core ends the sweep alone with a long run.
        pending = sorted(missing.values(), key=lambda run: -run.estimated_seconds)
        # Bad input stops the sweep before any training, and runs share what was tokenised.
        for run in pending:
            run.inputs()
        work = [*chores, *(self._chore(run, wait=False) for run in pending)]
        if not work:
            return
        with self._workers() as (call, slots):
            postponed = self._do_all(work, call, slots)
            if waiting := [self._chore(run, wait=True) for run in pending if str(run) in postponed]:
                self._do_all(waiting, call, slots)

    def _chore(self, run: Run, wait: bool) -> Chore:
        return Chore(str(run), run.estimated_seconds, partial(self._make_one, run, wait))

    def _make_one(self, run: Run, wait: bool, call: Call) -> None:
        with self.store.claim(run, wait=wait) as is_ours:
            if not is_ours:
                raise Postponed
            if self.store.load(run) is None:
                arguments = (run.function, run.settings, run.inputs(), run.seed, run.engine)
                self.store.save(run, call(f"{__name__}:execute", METHOD_REVISION, *arguments))

    @contextmanager
    def _workers(self) -> Iterator[tuple[Call, int]]:
        if self.scheduler:
            from experiment_kit.cluster import connect

            with connect(self.scheduler) as (call, slots):
                yield call, self.jobs or slots
        else:
            try:
                yield call_in_process, self.jobs or available_cores()
            finally:
                kill_children()

    def _do_all(self, work: Sequence[Chore], call: Call, slots: int) -> set[str]:
        """Do the work, and return the names of what was postponed."""
        postponed = set()
        with tqdm(
            total=sum(chore.estimated_seconds for chore in work),
            desc=f"0/{len(work)} runs",
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left",
            smoothing=0,
        ) as bar:
            for count, (chore, error) in enumerate(_in_threads(work, call, slots), 1):
                if isinstance(error, Postponed):
                    postponed.add(chore.name)
                elif isinstance(error, RunError):
                    self.failures[chore.name] = str(error)
                    log.error(f"{chore.name} failed: {error}")
                elif error:
                    raise error
                bar.set_description_str(f"{count}/{len(work)} runs", refresh=False)
                bar.update(min(chore.estimated_seconds, bar.total - bar.n))
        return postponed


def _in_threads(
    work: Sequence[Chore], call: Call, slots: int
) -> Iterator[tuple[Chore, Exception | None]]:
    """Yield chores as they end. The threads are daemons, so Ctrl-C never waits for one."""
    waiting = list(reversed(work))
    ended: queue.SimpleQueue[tuple[Chore, Exception | None]] = queue.SimpleQueue()

    def do(chore: Chore) -> None:
        try:
            chore.do(call)
            ended.put((chore, None))
        except Exception as error:
            ended.put((chore, error))

    def start_next() -> None:
        if waiting:
            threading.Thread(target=do, args=(waiting.pop(),), daemon=True).start()

    for _ in range(min(slots, len(work))):
        start_next()
    for _ in work:
        yield ended.get()
        start_next()
