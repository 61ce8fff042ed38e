"""The one way from experiments to records, for both papers and for any data."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, RunError, log
from experiment_kit.runs import plans
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Results
from experiment_kit.runs.records import Record, Run, RunStore
from experiment_kit.runs.sweeps import Sweep, WorkItem
from experiment_kit.storage import downloads


@dataclass(frozen=True)
class RunSource:
    """What all seeds of an experiment share. The fields are those of `Run`."""

    function: Callable[..., dict[str, Any]]
    inputs: Callable[[], Any]
    checksums: Mapping[str, str]
    stand_ins: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    megabytes: float = Run.megabytes


class Study:
    """Makes the runs of experiments and gathers their records in `results`.

    Each paper has a subclass, which says what its runs read and what must be done before them.
    """

    dev_score: tuple[str, ...] = ()  # where a record has the score that chooses among runs

    def __init__(self, options: Options) -> None:
        self.options, self.data = options, options.data
        self.store = RunStore(options.out / "runs")
        self.sweep = Sweep(self.store, options.jobs, options.scheduler)
        self.results = Results(failures=self.sweep.failures, tracebacks=self.sweep.tracebacks)
        self.keeps_weights = False
        self._runs: dict[str, list[Run]] = {}
        self._best_weights: tuple[tuple[float, int], Any] | None = None
        self._lock = threading.Lock()

    def source(self, experiment: Experiment) -> RunSource:
        raise NotImplementedError

    def all_downloads(
        self, experiments: Sequence[Experiment], more: Sequence[str] = ()
    ) -> list[str]:
        """The downloads that these experiments, and `more` files of the data folder, need."""
        raise NotImplementedError

    def fetch(self, experiments: Sequence[Experiment], more_files: Sequence[str] = ()) -> None:
        downloads.fetch(self.all_downloads(experiments, more_files))

    def preparation(self, experiment: Experiment) -> WorkItem | None:
        """Unfinished work that the experiment has to wait for, such as pre-training."""
        return None

    def preparation_seconds(self, experiment: Experiment) -> float:
        """A rough time for `preparation`, even if its inputs are absent."""
        try:
            item = self.preparation(experiment)
        except InputError:
            return 0.0
        return item.estimated_seconds if item else 0.0

    def run(self, experiment: Experiment, seed: int) -> Run:
        source, engine = self.source(experiment), self.options.engine
        is_kept = self.keeps_weights and not getattr(experiment.settings, "dev_only", False)
        return Run(
            name=experiment.name,
            seed=seed,
            function=source.function,
            settings=experiment.settings,
            # The device is then the transformer's, which needs no DyNet built for the GPU.
            engine=Engine(engine.batching) if experiment.needs_transformer else engine,
            checksums=source.checksums,
            inputs=source.inputs,
            stand_ins=tuple(dict.fromkeys(source.stand_ins)),
            details={**source.details, "own_data": bool(self.options.user_files)},
            estimated_seconds=experiment.seconds_each,
            megabytes=source.megabytes,
            on_weights=partial(self._offer_weights, seed) if is_kept else None,
        )

    def make(self, experiments: Sequence[Experiment]) -> None:
        """Make whichever runs have no record yet."""
        self.fetch(experiments)
        self.results.planned |= {each.name: each for each in experiments}
        ready, work = [], []
        for item, waiting in self._by_preparation(experiments):
            if item:
                work.append(replace(item, then=partial(self._runs_of, waiting, self.run)))
            else:
                ready = waiting
        self.gather(ready, self.run, sorted(work, key=lambda item: -item.estimated_seconds))

    def gather(
        self,
        experiments: Sequence[Experiment],
        run_of: Callable[[Experiment, int], Run],
        chores: Sequence[WorkItem] = (),
    ) -> None:
        uses_engine = chores or not all(each.needs_transformer for each in experiments)
        if uses_engine and not self.options.scheduler:
            self.options.engine.check()
        self.sweep.make(self._runs_of(experiments, run_of), chores)
        for name, runs in self._runs.items():
            self.results.found[name] = [record for record in map(self.store.load, runs) if record]
        self._runs.clear()

    def _runs_of(
        self, experiments: Sequence[Experiment], run_of: Callable[[Experiment, int], Run]
    ) -> list[Run]:
        """`gather` collects their records, also if other work adds them in mid-sweep."""
        for each in experiments:
            self.results.planned[each.name] = each
            self._runs[each.name] = [run_of(each, seed) for seed in range(1, each.seeds + 1)]
        return [run for each in experiments for run in self._runs[each.name]]

    def _by_preparation(
        self, experiments: Sequence[Experiment]
    ) -> list[tuple[WorkItem | None, list[Experiment]]]:
        groups: dict[str, tuple[WorkItem | None, list[Experiment]]] = {}
        for each in experiments:
            item = self.preparation(each)
            groups.setdefault(item.name if item else "", (item, []))[1].append(each)
        return list(groups.values())

    def finished(self, experiment: Experiment, most_seeds: int | None = None) -> list[Record]:
        """The records that the folder already holds. This never trains or downloads."""
        seeds = self.store.seeds_at_hand(experiment.name)
        seeds = [seed for seed in seeds if most_seeds is None or seed <= most_seeds]
        try:
            if not seeds or downloads.missing(self.all_downloads([experiment])):
                return []
            if self.preparation(experiment):
                return []
            runs = [self.run(experiment, seed) for seed in seeds]
        except InputError:  # an input is absent or unfit, so no record can be shown to match it
            return []
        return [record for record in map(self.store.load, runs) if record]

    def find(self, experiments: Sequence[Experiment]) -> None:
        """Add to `results` what the folder already holds, up to the seed that `--seeds` names."""
        for each in experiments:
            known = self.results.planned.get(each.name, each)
            if known.settings != each.settings:
                continue
            lacking, made = self.results.lacking(each.name), self.results.records(each.name)
            by_seed = {x["seed"]: x for x in [*self.finished(each, self.options.seeds), *made]}
            if by_seed:
                self.results.found[each.name] = [by_seed[seed] for seed in sorted(by_seed)]
                self.results.planned[each.name] = replace(known, seeds=len(by_seed) + lacking)

    def estimate(
        self, experiments: Sequence[Experiment], more_files: Sequence[str] = ()
    ) -> dict[str, Any]:
        """What is left to do of these experiments, as `--dry-run` shows it."""
        left = [replace(x, seeds=x.seeds - len(self.finished(x, x.seeds))) for x in experiments]
        left = [each for each in left if each.seeds]
        work = [item for item, _ in self._by_preparation(left) if item]
        return plans.dry_run(left, work, self.all_downloads(experiments, more_files), self.options)

    def best_record(self, name: str) -> Record:
        """The run that is best on dev, and of equals the first."""
        return max(self.results.records(name), key=lambda x: self._rank(x, x["seed"]))

    def weights_of_best(self, name: str) -> Any:
        """The kept epoch's weights of `best_record`. Set `keeps_weights` before making the runs."""
        best = self.best_record(name)
        if not self._best_weights or self._best_weights[0] != self._rank(best, best["seed"]):
            log.info(f"Records hold no weights, so seed {best['seed']} is trained again.")
            self._best_weights = None
            again = self.sweep.repeat(self.run(self.results.planned[name], best["seed"]))
            if again["predictions"] != best["predictions"]:
                raise RunError(
                    f"{name} seed {best['seed']} gave other predictions than its record, as it may "
                    "on another processor or a GPU; use a new --out together with --save"
                )
        assert self._best_weights
        return self._best_weights[1]

    def _offer_weights(self, seed: int, result: dict[str, Any], weights: Any) -> None:
        """Only the best run's weights stay in memory."""
        rank = self._rank(result, seed)
        with self._lock:
            if not self._best_weights or rank > self._best_weights[0]:
                self._best_weights = rank, weights

    def _rank(self, result: Record, seed: int) -> tuple[float, int]:
        score: Any = result
        for key in self.dev_score:
            score = score[key]
        return score, -seed
