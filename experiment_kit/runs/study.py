"""The one way from experiments to records, for both papers and for any data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.machine import available_cores
from experiment_kit.runs.options import AUTHORS_FILES, Options
from experiment_kit.runs.records import Record, Results, Run, RunStore, labelled
from experiment_kit.runs.sweeps import Sweep, WorkItem
from experiment_kit.storage import downloads

# The published inputs for which we have a substitute.
REPLACEABLE = (*AUTHORS_FILES, "encoders/infersent1.pkl")


class Study:
    """Makes the runs of experiments, and gathers their records in `results`."""

    def __init__(self, options: Options) -> None:
        self.options, self.store = options, RunStore(options.out / "runs")
        self.sweep = Sweep(self.store, options.jobs, options.scheduler)
        self.results: Results = {}

    def make(self, experiments: Sequence[Experiment], weights_folder: Path | None = None) -> None:
        """Make whichever runs have no record yet. Each waits only for its own preparation."""

        def runs(waiting: Sequence[Experiment]) -> list[Run]:
            return [run for each in waiting for run in runs_of(each, weights_folder)]

        if not self.options.scheduler and not all(x.source.needs_transformer for x in experiments):
            self.options.engine.check()
        groups = _by_preparation(experiments)
        ready = runs(groups.pop(None, []))
        work = [replace(item, then=partial(runs, each)) for item, each in groups.items() if item]
        self.sweep.make(ready, work)
        self.find(experiments)

    def find(self, experiments: Sequence[Experiment]) -> None:
        """Gather the records that the folder already holds. This never trains or downloads."""
        self.results |= {each.name: self._finished(each) for each in experiments}

    def _finished(self, experiment: Experiment) -> list[Record]:
        source, settings = experiment.source, experiment.settings
        try:
            if (
                not self.store.may_hold(experiment.name)
                or downloads.missing(source.downloads(settings))
                or source.preparation(settings)
            ):
                return []
            found = filter(None, map(self.store.load, runs_of(experiment)))
        except InputError:  # An input is absent or unfit, so no record can be shown to match it.
            return []
        return [labelled(record, experiment.name, experiment.usual) for record in found]

    def estimate(
        self, experiments: Sequence[Experiment], files: Sequence[str] = ()
    ) -> dict[str, Any]:
        """What is left to do of these experiments, as `--dry-run` shows it."""
        left = [replace(x, seeds=x.seeds - len(self._finished(x))) for x in experiments]
        left = [each for each in left if each.seeds]
        work = [(each.name, each.seeds, each.source.cost(each.settings).seconds) for each in left]
        work += [(item.name, 1, item.seconds) for item in _by_preparation(left) if item]
        missing = downloads.missing([*downloads_of(experiments), *files])
        total, jobs = sum(x * y for _, x, y in work), self.options.jobs or available_cores()
        return {
            "experiments": [{"name": x, "seeds": y, "cpu_seconds": y * z} for x, y, z in work],
            "downloads": [{"url": each.url, "bytes": each.size} for each in missing],
            "download_size": downloads.total_size(missing),
            "jobs": jobs,
            "estimated_cpu_seconds": total,
            "estimated_seconds": max([total / jobs, *(seconds for _, _, seconds in work)]),
        }


def runs_of(experiment: Experiment, weights_folder: Path | None = None) -> list[Run]:
    source, settings = experiment.source, experiment.settings
    seconds, megabytes, _ = source.cost(settings)
    run = replace(source.run(settings), name=experiment.name, seconds=seconds, megabytes=megabytes)
    seeds = range(1, experiment.seeds + 1)
    return [replace(run, seed=seed, weights_folder=weights_folder) for seed in seeds]


def _by_preparation(experiments: Sequence[Experiment]) -> dict[WorkItem | None, list[Experiment]]:
    groups: dict[WorkItem | None, list[Experiment]] = {}
    for each in experiments:
        groups.setdefault(each.source.preparation(each.settings), []).append(each)
    return groups


def downloads_of(experiments: Iterable[Experiment]) -> list[str]:
    return [name for each in experiments for name in each.source.downloads(each.settings)]


def with_downloads(options: Options, wanted_by: Callable[[Options], list[str]]) -> Options:
    """Download what a command needs, and return options that do without the files that are gone.

    A passing failure is an error, so that it does not cost the user a far larger download.
    """
    wanted = wanted_by(options)
    for name in REPLACEABLE:
        try:
            downloads.fetch([name] if name in wanted else [])
        except InputError as error:
            if not getattr(error, "is_not_found", False):
                raise
            log.warning(f"{error}. Going on without it, which may take 2.5 GB of other downloads.")
            return with_downloads(replace(options, gone=(*options.gone, name)), wanted_by)
    downloads.fetch(wanted)
    return options


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def work_left(plan: dict[str, Any]) -> str:
    """Sum up an estimate in a sentence or two."""
    profile = f" for the profile {plan['profile']}" if plan["profile"] else ""
    text = f"Nothing is left to train{profile}."
    if runs := sum(row["seeds"] for row in plan["experiments"]):
        text = (
            f"{runs:,} run(s) are left to make{profile}, which will take "
            f"roughly {duration(plan['estimated_seconds'])} on {plan['jobs']} CPU core(s)."
        )
    return text + (f" To download: {plan['download_size']}." if plan["downloads"] else "")
