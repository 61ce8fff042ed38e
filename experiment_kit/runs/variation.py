"""One experiment with some of its settings changed, or a grid of them that is chosen on dev."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, RunError, require_one_of
from experiment_kit.runs.options import PROFILES, Options
from experiment_kit.runs.plans import Experiment, Results
from experiment_kit.runs.settings import COUNT, variable_fields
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


def take_cap(options: Options, changes: Changes, default: int) -> Options:
    """One lower `max_epochs` is the cap that all commands share. Any other is a change."""
    match changes.get("max_epochs"):
        case None:
            return options
        case [int(cap)] if 0 < cap <= default:
            del changes["max_epochs"]
            return replace(options, max_epochs=cap)
    return replace(options, max_epochs=sys.maxsize)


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


def vary(
    base: Experiment,
    changes: Changes,
    make: Callable[[Sequence[Experiment]], object],
    results: Results,
    dev_score: tuple[str, ...],
) -> Outcome:
    """A grid's runs never score the test set. The point with the best mean on dev is run again."""
    points = [dict(zip(changes, x, strict=True)) for x in product(*changes.values())]
    best, grid = points[0], list[dict[str, Any]]()
    if len(points) > 1:
        trials = [changed(base, point) for point in points]
        trials = [
            replace(x, name=f"{x.name}-dev", settings=replace(x.settings, dev_only=True))
            for x in trials
        ]
        make(trials)
        for point, trial in zip(points, trials, strict=True):
            scores = results.values(trial.name, *dev_score)
            mean = None if results.lacking(trial.name) else fmean(scores)
            grid.append({"settings": point, "dev": scores, "dev_mean": mean})
        if not (whole := [each for each in grid if each["dev_mean"] is not None]):
            return Outcome(results, base.name, grid=grid)
        best = max(whole, key=lambda each: each["dev_mean"])["settings"]
    make([winner := changed(base, best)])
    notes = [f"Chosen on dev: {described(best)}."] if grid else []
    if differences := _differences(base, best):
        notes.append(f"Changed: {described(differences)}. This gets no verdict against the paper.")
    return Outcome(results, winner.name, differences, grid, notes=notes)


def from_keywords(kinds: Sequence[type], given: Mapping[str, Any]) -> tuple[Options, Changes]:
    """The arguments of a paper's `run` function. A list of values makes a grid."""
    rest = {name: value for name, value in given.items() if value is not None}
    folder = rest.pop("data", None)
    counts = {name: rest.pop(name, None) for name in ("seeds", "jobs")}
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count not in COUNT):
            raise InputError(f"{name}: {count!r} is not a whole number that is {COUNT}")
    require_one_of("profile", rest.get("profile", "quick"), PROFILES)
    options = Options(
        Path(folder) if folder else None,
        str(rest.pop("vectors", "")) or None,
        Path(rest.pop("out", "results")),
        rest.pop("profile", None),
        scheduler=rest.pop("scheduler", None),
        engine=Engine(**{name: rest.pop(name) for name in ("batching", "device") if name in rest}),
        **counts,
    ).with_data_from_environment()
    types = {name: each.type for kind in kinds for name, each in variable_fields(kind).items()}
    changes = {}
    for name, value in rest.items():
        require_one_of("setting", name, types)
        changes[name] = _values(name, value, types[name])
    return options, changes


def _values(name: str, given: Any, kind: Any) -> list[Any]:
    given = given.tolist() if isinstance(given, np.ndarray) else given
    values: list[Any] = list(given) if isinstance(given, list | tuple | range) else [given]
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if kind == tuple[str, ...]:  # for which only a list of lists is a grid
        is_grid = any(isinstance(value, list | tuple) for value in values)
        values = [tuple(map(str, each)) for each in (values if is_grid else [values])]
    if not values:
        raise InputError(f"{name}: the list of values is empty")
    return list(dict.fromkeys(float(x) if kind is float and type(x) is int else x for x in values))
