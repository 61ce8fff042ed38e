"""The steps of `run`: train one experiment or a grid, write its files, and save its model."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from experiment_kit.errors import InputError, RunError, log
from experiment_kit.runs.departures import sentences
from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.records import Record, best_record, value_of
from experiment_kit.runs.settings import described, spelled, variable_fields
from experiment_kit.runs.study import Study, runs_of
from experiment_kit.storage.files import digest, read_json, write_json
from experiment_kit.storage.plain_csv import write_csv

Changes = dict[str, list[Any]]  # each setting's values; several make a grid
Point = dict[str, Any]

LONGEST_NAME = 100
ITEMS_FILE, INPUTS_FILE = "items.csv", "inputs.json"


@dataclass(frozen=True)
class Request:
    """What the user asked of `run`, and how the paper scores it."""

    base: Experiment
    changes: Changes
    columns: Mapping[str, str]  # Each score's title and its place in a record. The first chooses.
    keys: Sequence[str]  # What JSON shows of a record.
    notes: Sequence[str] = ()
    # Writes the model that has these weights, given the experiment and the facts of its training.
    save: Callable[[Experiment, Any, dict[str, Any]], None] | None = None
    # Writes further files from the experiment and its records, given the name of its folder.
    afterwards: Callable[[Experiment, list[Record], str], None] | None = None

    @property
    def dev_score(self) -> str:
        return next(iter(self.columns.values()))


@dataclass
class Outcome:
    grid: list[dict[str, Any]]  # each point, with its dev scores
    records: list[Record] = field(default_factory=list)
    changed: Point = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


def points_of(changes: Changes) -> list[Point]:
    return [dict(zip(changes, values, strict=True)) for values in product(*changes.values())]


def _changes(request: Request, point: Point) -> Point:
    """What sets an experiment apart by name. A cap on epochs does not, as in `tables`."""
    usual = vars(request.base.usual)
    changes = {name: point[name] for name in usual if point.get(name, usual[name]) != usual[name]}
    if len(request.changes.get("max_epochs", ())) == 1:
        changes.pop("max_epochs", None)
    return changes


def at_point(request: Request, point: Point) -> Experiment:
    """It gets a name of its own, so that nothing takes it for the paper's experiment."""
    base, implied = request.base, Point()
    for name, value in point.items():
        implied |= variable_fields(base.settings)[name].metadata["implies"].get(value, {})
    words = "".join(f"-{name}={spelled(x)}" for name, x in _changes(request, point).items())
    if len(words) > LONGEST_NAME or not re.fullmatch(r"[\w=.,+-]*", words):
        words = re.sub(r"=[^=]*/|[^\w=.,+-]", "=", words)[:LONGEST_NAME] + f"-{digest(words)[:6]}"
    return replace(base, name=base.name + words).with_settings(**implied | point)


def experiments_of(request: Request) -> list[Experiment]:
    """The one experiment, or else a grid's trials, which never score the test set."""
    found = [at_point(request, point) for point in points_of(request.changes)]
    if len(found) == 1:
        return found
    if not hasattr(request.base.settings, "dev_only"):
        raise InputError(f"{request.base.name}: takes one value for each setting, not a grid")
    return [replace(each, name=f"{each.name}-dev").with_settings(dev_only=True) for each in found]


def _choose(
    study: Study, request: Request, gather: Callable[[list[Experiment]], None]
) -> tuple[list[dict[str, Any]], Point | None]:
    """Gather a grid's trials, and take the best mean on dev if all of them are finished."""
    points, trials = points_of(request.changes), experiments_of(request)
    if len(points) == 1:
        return [], points[0]
    gather(trials)
    grid = []
    for point, trial in zip(points, trials, strict=True):
        scores = [value_of(record, request.dev_score) for record in study.results[trial.name]]
        mean = fmean(scores) if len(scores) == trial.seeds else None
        grid.append({"settings": point, "dev": scores, "dev_mean": mean})
    whole: list[Any] = [each for each in grid if each["dev_mean"] is not None]
    return grid, max(whole, key=lambda each: each["dev_mean"])["settings"] if whole else None


def estimate(study: Study, request: Request) -> dict[str, Any]:
    """What `make` has left to do. Until a grid is finished, its first point stands for the best."""
    grid, best = _choose(study, request, study.find)
    winner = at_point(request, best or points_of(request.changes)[0])
    if any(each["dev_mean"] is None for each in grid):
        winner = replace(winner, name=f"the best of the grid ({request.base.name})")
    return study.estimate([*experiments_of(request), winner] if grid else [winner])


def make(study: Study, request: Request) -> Outcome:
    """Of a grid, the point with the best mean on dev is run again, and scored on the test set."""
    from experiment_kit.report import curves

    grid, best = _choose(study, request, study.make)
    if best is None:
        return Outcome(grid)
    experiment = at_point(request, best)
    with TemporaryDirectory() as temporary:
        study.make([experiment], Path(temporary) if request.save else None)
        records = study.results[experiment.name]
        outcome = Outcome(grid, records, _changes(request, best), list(request.notes))
        if not records or "predictions" not in records[0]:
            return outcome
        if grid:
            outcome.notes.append(f"Chosen on the dev set: {described(best)}.")
        if any(record.get("ended_before_minimum") for record in records):
            outcome.notes.append("Training ended before --min-epochs, so the last model was kept.")
        folder = _claim_folder(study.options.out / "experiments", records[0])
        _write_items(folder / ITEMS_FILE, experiment, records)
        pictures = curves.draw(folder, records, grid, next(iter(request.columns)))
        outcome.files = [folder / ITEMS_FILE, *pictures]
        if request.afterwards:
            request.afterwards(experiment, records, folder.name)
        if request.save:
            record = best_record(records, request.dev_score)
            weights = _weights(study, experiment, record, Path(temporary))
            request.save(experiment, weights, _training(request, record))
            outcome.notes.append(f"The saved model is seed {record['seed']}, the best on dev.")
    return outcome


def _claim_folder(parent: Path, record: Record) -> Path:
    """The experiment's folder, or one beside it if that has results of other data or settings."""
    folder, inputs = parent / record["name"], [record["checksums"], record["departures"]]
    marker = folder / INPUTS_FILE
    if folder.exists() and not (marker.exists() and digest(read_json(marker)) == digest(inputs)):
        folder = parent / f"{record['name']}-{digest(inputs)[:6]}"
    write_json(folder / INPUTS_FILE, inputs)
    return folder


def _write_items(path: Path, experiment: Experiment, records: Sequence[Record]) -> None:
    labels, splits = experiment.source.items(experiment.settings)
    rows, stand_ins = [], " ".join(sentences(records[0]["departures"]))
    for record in records:
        predictions = record["predictions"]
        if not isinstance(predictions, dict):  # ARCT keeps each split under a key of its own.
            predictions = {"dev": record.get("dev_predictions", []), "test": predictions}
        for split, guesses in predictions.items():
            unknown = [[None] * len(labels)] * len(guesses)
            probabilities = record.get("probabilities", {}).get(split, unknown)
            for item, guess, shares in zip(splits[split], guesses, probabilities, strict=False):
                place = [record["seed"], split, item.name, *item.texts.values()]
                never_learnt = [0.0] * (len(labels) - len(shares))
                answer = ["; ".join(item.gold), labels[guess], *shares, *never_learnt]
                rows.append([*place, *answer, stand_ins])
    header = ["seed", "split", "item", *splits["test"][0].texts, "gold", "prediction"]
    write_csv(path, [[*header, *(f"p_{label}" for label in labels), "stand_ins"], *rows])


def _weights(study: Study, experiment: Experiment, record: Record, folder: Path) -> dict[str, Any]:
    run = runs_of(experiment, folder)[record["seed"] - 1]
    if not run.weights_file.exists():
        log.info(f"Records hold no weights, so seed {run.seed} is trained again.")
        if study.sweep.repeat(run)["predictions"] != record["predictions"]:
            raise RunError(
                f"{run} gave other predictions than its record, as it may on another processor "
                "or a GPU; use a new --out together with --save"
            )
    with np.load(run.weights_file) as arrays:
        return dict(arrays)


def _training(request: Request, record: Record) -> dict[str, Any]:
    """What a saved model says of its run."""
    # The published protocol goes on training, so its score is not that of this model.
    places = [place for place in request.columns.values() if "published" not in place]
    scores = {place.replace(".", "_"): value_of(record, place) for place in places}
    return {
        "experiment": record["name"],
        "seed": record["seed"],
        "kept_epoch": record.get("kept_epoch"),
        "checksums": record["checksums"],
        "stand_ins": sentences(record["departures"]),
        "scores": {name: score for name, score in scores.items() if score is not None},
    }
