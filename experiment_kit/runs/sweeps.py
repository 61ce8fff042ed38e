"""Making many runs at once, here or on a cluster, and only those that have no record yet."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from tqdm import tqdm

from experiment_kit.engine.processes import call_in_process, kill_children, resolve
from experiment_kit.errors import RunError, log
from experiment_kit.runs.records import METHOD_REVISION, Run, RunStore, processor, versions
from experiment_kit.storage.files import keep_traceback

Call = Callable[..., Any]  # has the signature of `call_in_process`


@dataclass(frozen=True)
class WorkItem:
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


def execute(revision: int, function: Callable[..., Any] | str, *arguments: Any) -> dict[str, Any]:
    """Make a run, and note the versions of the machine that really made it."""
    if revision != METHOD_REVISION:
        raise RunError("the worker has another release of this package than the sweep")
    return resolve(function)(*arguments) | {"versions": versions(), "processor": processor()}


class Sweep:
    """Runs that fail do so alone: `failures` maps the name of each to its cause."""

    def __init__(self, store: RunStore, jobs: int | None = None, scheduler: str | None = None):
        self.store, self.jobs, self.scheduler = store, jobs, scheduler
        self.failures: dict[str, str] = {}
        self.tracebacks: dict[str, str] = {}  # each failure's file

    def make(self, runs: Sequence[Run], other_work: Sequence[WorkItem] = ()) -> None:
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
        work = [*other_work, *(self._work_item(run, wait=False) for run in pending)]
        if not work:
            return
        with self._workers() as (call, slots):
            postponed = self._do_all(work, call, slots)
            if waiting := [
                self._work_item(run, wait=True) for run in pending if str(run) in postponed
            ]:
                self._do_all(waiting, call, slots)

    def _work_item(self, run: Run, wait: bool) -> WorkItem:
        return WorkItem(str(run), run.estimated_seconds, partial(self._make_one, run, wait))

    def _make_one(self, run: Run, wait: bool, call: Call) -> None:
        with self.store.claim(run, wait=wait) as is_ours:
            if not is_ours:
                raise Postponed
            if self.store.load(run) is None:
                arguments = (run.function, run.settings, run.inputs(), run.seed, run.engine)
                self.store.save(run, call(execute, METHOD_REVISION, *arguments))

    @contextmanager
    def _workers(self) -> Iterator[tuple[Call, int]]:
        if self.scheduler:
            from experiment_kit.runs.cluster import connect

            with connect(self.scheduler) as (call, slots):
                yield call, self.jobs or slots
        else:
            try:
                yield call_in_process, self.jobs or available_cores()
            finally:
                kill_children()

    def _do_all(self, work: Sequence[WorkItem], call: Call, slots: int) -> set[str]:
        """Do the work, and return the names of what was postponed."""
        postponed = set()
        with tqdm(
            total=sum(item.estimated_seconds for item in work),
            desc=f"0/{len(work)} runs",
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left",
            smoothing=0,
        ) as bar:
            for count, (item, error) in enumerate(_in_threads(work, call, slots), 1):
                if isinstance(error, Postponed):
                    postponed.add(item.name)
                elif isinstance(error, RunError):
                    self.failures[item.name] = str(error)
                    path = keep_traceback(error, self.store.folder.parent, item.name)
                    self.tracebacks[item.name] = str(path)
                    log.error(f"{item.name} failed: {error}; see {path}")
                elif error:
                    raise error
                bar.set_description_str(f"{count}/{len(work)} runs", refresh=False)
                bar.update(min(item.estimated_seconds, bar.total - bar.n))
        return postponed


def _in_threads(
    work: Sequence[WorkItem], call: Call, slots: int
) -> Iterator[tuple[WorkItem, Exception | None]]:
    """Yield the items as they end. The threads are daemons, so Ctrl-C never waits for one."""

    def attempt(item: WorkItem) -> tuple[WorkItem, Exception | None]:
        try:
            item.do(call)
        except Exception as error:
            return item, error
        return item, None

    with ThreadPool(min(slots, len(work))) as pool:
        yield from pool.imap_unordered(attempt, work)
