"""What a command means to run, how long that will take, and what came of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from experiment_kit.runs.machine import available_cores
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record
from experiment_kit.runs.sweeps import WorkItem
from experiment_kit.storage import downloads


@dataclass(frozen=True)
class Experiment:
    name: str
    settings: Any
    seeds: int
    seconds_each: float = 1.0  # a rough estimate, for one core
    departures: tuple[str, ...] = ()  # from the paper's settings, to save time
    needs_transformer: bool = False  # and so the extra `pretrained`

    def with_epoch_cap(self, cap: int | None) -> "Experiment":
        if not cap or cap >= self.settings.max_epochs:
            return self
        departures = (f"at most {cap} epoch(s)", *self.departures)
        return replace(self, settings=replace(self.settings, max_epochs=cap), departures=departures)


@dataclass
class Results:
    """All that tables may read about runs."""

    planned: dict[str, Experiment] = field(default_factory=dict)  # those tried or found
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


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def dry_run(
    experiments: Iterable[Experiment],
    chores: Iterable[WorkItem],
    wanted: list[str],
    options: Options,
) -> dict[str, Any]:
    """The runs, downloads and time of this work, each experiment with the seeds left to make."""
    work = [(each.name, each.seeds, each.seeds * each.seconds_each) for each in experiments]
    work += [(each.name, 1, each.estimated_seconds) for each in chores]
    rows = [dict(zip(("name", "seeds", "cpu_seconds"), each, strict=True)) for each in work]
    cpu_seconds = sum(seconds for _, _, seconds in work)
    jobs = options.jobs or available_cores()
    longest = max((seconds / seeds for _, seeds, seconds in work), default=0)
    return {
        "profile": options.profile,
        "experiments": rows,
        "downloads": [{"url": each.url, "bytes": each.size} for each in downloads.missing(wanted)],
        "download_size": downloads.total_size(downloads.missing(wanted)),
        "jobs": jobs,
        "estimated_cpu_seconds": cpu_seconds,
        "estimated_seconds": max(cpu_seconds / jobs, longest),
    }


def describe_dry_run(plan: Mapping[str, Any]) -> str:
    rows = [(row["name"], row["seeds"], row["cpu_seconds"]) for row in plan["experiments"]]
    lines = [f"{name:34}{seeds:4} × {duration(total / seeds)}" for name, seeds, total in rows]
    lines += [f"download {each['url']}" for each in plan["downloads"]]
    return "\n".join([*lines, summary(plan)])


def summary(plan: Mapping[str, Any]) -> str:
    runs = sum(row["seeds"] for row in plan["experiments"])
    profile = f" for the profile {plan['profile']}" if plan["profile"] else ""
    text = f"Nothing is left to train{profile}."
    if runs:
        text = (
            f"{runs:,} run(s) are left to make{profile}, which will take "
            f"roughly {duration(plan['estimated_seconds'])} on {plan['jobs']} CPU core(s)."
        )
    if plan["downloads"]:
        text += f" To download: {plan['download_size']}."
    return text
