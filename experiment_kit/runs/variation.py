"""One experiment with some of its settings changed, or a grid of them that is chosen on dev."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from experiment_kit.errors import RunError
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Results
from experiment_kit.runs.study import Study
from experiment_kit.storage.files import digest

Changes = dict[str, list[Any]]  # each setting's values; several make a grid
Point = dict[str, Any]
LONGEST_NAME = 100


@dataclass
class Outcome:
    """What `run` has to show."""

    results: Results
    name: str  # in `results`, with the changed settings
    changed: Point = field(default_factory=dict)
    grid: list[dict[str, Any]] = field(default_factory=list)  # each point, with its dev scores
    keys: Sequence[str] = ()  # of each record
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the text table
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    data_notes: list[str] = field(default_factory=list)  # already logged while the data was read

    def runs(self) -> list[dict[str, Any]]:
        if failures := self.results.failures:
            name = next(iter(failures))
            raise RunError(f"{name} failed: {failures[name]}; see {self.results.tracebacks[name]}")
        return self.summaries()

    def summaries(self) -> list[dict[str, Any]]:
        """Each says what was changed or stood in, as from Python they are all that one sees."""
        caveats = {"changed": self.changed, "stand_ins": self.results.stand_ins(self.name)}
        return [each | caveats for each in self.results.summaries(self.name, self.keys)]


def spelled(value: Any) -> str:
    return (",".join(value) or "none") if isinstance(value, tuple) else str(value)


def described(point: Point) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {spelled(x)}" for name, x in point.items())


def separate_epoch_cap(options: Options, changes: Changes, usual: int) -> tuple[Options, Changes]:
    """A single, lower `max_epochs` is a cap as in `tables`, and leaves the name as it is.

    Any other value is a changed setting, to which no profile's cap applies.
    """
    match changes.get("max_epochs"):
        case None:
            return options, changes
        case [int(cap)] if 0 < cap <= usual:
            others = {name: values for name, values in changes.items() if name != "max_epochs"}
            return replace(options, max_epochs=cap), others
    return replace(options, max_epochs=sys.maxsize), changes


def _differences(base: Experiment, point: Point) -> Point:
    return {x: point[x] for x, usual in vars(base.settings).items() if point.get(x, usual) != usual}


def changed(base: Experiment, point: Point) -> Experiment:
    """It gets a name of its own, so that nothing takes it for the paper's experiment."""
    settings, point = replace(base.settings, **point), _differences(base, point)
    words = "".join(f"-{name}={spelled(value)}" for name, value in point.items())
    if len(words) > LONGEST_NAME or not re.fullmatch(r"[\w=.,+-]*", words):
        words = re.sub(r"=[^=]*/|[^\w=.,+-]", "=", words)[:LONGEST_NAME] + f"-{digest(words)[:6]}"
    was = {name: spelled(getattr(base.settings, name)) for name in point}
    notes = [f"{described({name: point[name]})} for {was[name]}" for name in point]
    departures = (*base.departures, *notes)
    return replace(base, name=base.name + words, settings=settings, departures=departures)


def points_of(changes: Changes) -> list[Point]:
    return [dict(zip(changes, values, strict=True)) for values in product(*changes.values())]


def _trials(base: Experiment, points: Sequence[Point]) -> list[Experiment]:
    """A grid's runs, which never score the test set. A single point needs none."""
    trials = [changed(base, point) for point in points] if len(points) > 1 else []
    return [
        replace(each, name=f"{each.name}-dev", settings=replace(each.settings, dev_only=True))
        for each in trials
    ]


def _grid(study: Study, points: Sequence[Point], trials: Sequence[Experiment]) -> list[Point]:
    grid = []
    for point, trial in zip(points, trials, strict=False):
        scores = study.results.values(trial.name, *study.dev_score)[: trial.seeds]
        mean = fmean(scores) if len(scores) == trial.seeds else None
        grid.append({"settings": point, "dev": scores, "dev_mean": mean})
    return grid


def _best(grid: Sequence[Point]) -> Point | None:
    whole = [each for each in grid if each["dev_mean"] is not None]
    return max(whole, key=lambda each: each["dev_mean"])["settings"] if whole else None


def vary(study: Study, base: Experiment, changes: Changes) -> Outcome:
    """Of a grid, the point with the best mean on dev is run again, and scored on the test set."""
    points = points_of(changes)
    if trials := _trials(base, points):
        study.make(trials)
    grid = _grid(study, points, trials)
    if (best := _best(grid) if grid else points[0]) is None:
        return Outcome(study.results, base.name, grid=grid)
    study.make([winner := changed(base, best)])
    notes = [f"Chosen on the dev set: {described(best)}."] if grid else []
    differences = _differences(base, best)
    if differences and not study.options.user_files:  # Runs on those get no verdict anyway.
        notes.append("As its settings were changed, this gets no verdict against the paper.")
    return Outcome(study.results, winner.name, differences, grid, notes=notes)


def estimate(study: Study, base: Experiment, changes: Changes) -> dict[str, Any]:
    """What `vary` has left to do. Until a grid is finished, its first point stands for the best."""
    points = points_of(changes)
    study.find(trials := _trials(base, points))
    grid = _grid(study, points, trials)
    if all(each["dev_mean"] is not None for each in grid):
        return study.estimate([*trials, changed(base, _best(grid) or points[0])])
    unknown = replace(changed(base, points[0]), name=f"the best of the grid ({base.name})")
    return study.estimate([*trials, unknown])
