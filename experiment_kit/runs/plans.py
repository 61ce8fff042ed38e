"""What a command means to run, and what came of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from experiment_kit.runs.machine import available_cores
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record, Run, RunStore
from experiment_kit.runs.sweeps import Sweep, WorkItem
from experiment_kit.storage import downloads


@dataclass(frozen=True)
class Experiment:
    name: str
    settings: Any
    seeds: int
    seconds_each: float = 1.0  # a rough estimate, for one core
    departures: tuple[str, ...] = ()  # from the paper's settings, to save time


@dataclass
class Results:
    """All that tables may read about runs."""

    planned: dict[str, Experiment] = field(default_factory=dict)
    found: dict[str, list[Record]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    tracebacks: dict[str, str] = field(default_factory=dict)

    def records(self, name: str) -> list[Record]:
        return self.found.get(name, [])

    def values(self, name: str, *path: str) -> list[Any]:
        """One value from each of an experiment's records, such as ("test", "micro_f")."""
        values: list[Any] = self.records(name)
        for key in path:
            values = [value[key] for value in values]
        return values

    def summaries(self, name: str, keys: Sequence[str]) -> list[dict[str, Any]]:
        keys = ("seed", "epochs", "kept_epoch", "cpu_seconds", *keys)
        return [{key: record.get(key) for key in keys} for record in self.records(name)]

    def lacking(self, name: str) -> int:
        """How many of the planned runs left no record."""
        return self.planned[name].seeds - len(self.records(name)) if name in self.planned else 0

    def stand_ins(self, *names: str) -> list[str]:
        notes = [each for name in names for each in self.values(name, "stand_ins")]
        notes += [self.planned[name].departures for name in names if self.records(name)]
        return list(dict.fromkeys(chain.from_iterable(notes)))

    def checksums(self, *names: str) -> dict[str, str]:
        records = (record for name in names for record in self.records(name))
        return {file: value for record in records for file, value in record["checksums"].items()}


class Study:
    """Makes the runs of experiments and gathers their records. Each paper builds on this."""

    def __init__(self, options: Options) -> None:
        self.options, self.data = options, options.data
        self.store = RunStore(options.out / "runs")
        self.sweep = Sweep(self.store, options.jobs, options.scheduler)
        self.results = Results(failures=self.sweep.failures, tracebacks=self.sweep.tracebacks)
        self._runs: dict[str, list[Run]] = {}

    def gather(
        self,
        experiments: Sequence[Experiment],
        run_of: Callable[[Experiment, int], Run],
        other_work: Sequence[WorkItem] = (),
    ) -> None:
        if not self.options.scheduler:
            self.options.engine.check()
        self.sweep.make(self.runs_of(experiments, run_of), other_work)
        for name, runs in self._runs.items():
            self.results.found[name] = [record for record in map(self.store.load, runs) if record]
        self._runs.clear()

    def runs_of(
        self, experiments: Sequence[Experiment], run_of: Callable[[Experiment, int], Run]
    ) -> list[Run]:
        """`gather` collects their records, also if other work adds them in mid-sweep."""
        for each in experiments:
            self.results.planned[each.name] = each
            self._runs[each.name] = [run_of(each, seed) for seed in range(1, each.seeds + 1)]
        return [run for each in experiments for run in self._runs[each.name]]


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"


def dry_run(
    experiments: Iterable[Experiment],
    other_work: Iterable[WorkItem],
    wanted: list[str],
    options: Options,
) -> dict[str, Any]:
    """The runs, downloads and time of a plan, if none of its runs is made yet."""
    work = [(each.name, each.seeds, each.seeds * each.seconds_each) for each in experiments]
    work += [(each.name, 1, each.estimated_seconds) for each in other_work]
    rows = [dict(zip(("name", "seeds", "cpu_seconds"), each, strict=True)) for each in work]
    cpu_seconds = sum(seconds for _, _, seconds in work)
    jobs = options.jobs or available_cores()
    return {
        "profile": options.profile,
        "experiments": rows,
        "downloads": [{"url": each.url, "bytes": each.size} for each in downloads.missing(wanted)],
        "download_size": downloads.total_size(downloads.missing(wanted)),
        "jobs": jobs,
        "estimated_cpu_seconds": cpu_seconds,
        "estimated_seconds": cpu_seconds / jobs,
    }


def describe_dry_run(plan: Mapping[str, Any]) -> str:
    rows = [(row["name"], row["seeds"], row["cpu_seconds"]) for row in plan["experiments"]]
    lines = [f"{name:34}{seeds:4} × {duration(total / seeds)}" for name, seeds, total in rows]
    lines += [f"download {each['url']}" for each in plan["downloads"]]
    return "\n".join([*lines, summary(plan)])


def summary(plan: Mapping[str, Any]) -> str:
    return (
        f"Profile {plan['profile']}: {sum(row['seeds'] for row in plan['experiments']):,} runs; "
        f"to download: {plan['download_size']}. About {duration(plan['estimated_seconds'])} "
        f"on {plan['jobs']} CPU core(s), less whatever is already made."
    )
