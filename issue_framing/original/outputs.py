"""Writing and comparing the authors' `.results` and `.predictions` files."""

import math
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import numbered_lines, write_text

AVERAGES = {"micro_avg": "micro", "macro_avg": "macro"}

Place = tuple[str, str, str]  # task, class and column


def write_outputs(folder: Path, flags: Namespace, result: Mapping[str, Any]) -> None:
    split = "test" if flags.setting == "testing" else "dev"
    tasks = {flags.main_task: result} | result["tasks"]
    predicted = [result] if split == "test" else list(tasks.values())
    indices = [index for task in predicted for index in task["predictions"].get(split, [])]
    write_text(folder / f"{flags.setting}.predictions", "".join(f"{x}\n" for x in indices))

    header = ["Task", "Class", *(f"{x}_{part}" for part in ("train", split) for x in "prf")]
    header += ["final_epoch", "train_loss", "best_dev_f", "params"]
    parameters = repr({name: value for name, value in vars(flags).items() if value is not None})
    ending = [result["epochs"], result["history"][-1]["loss"], result["dev"]["micro_f"], parameters]
    rows: list[list[Any]] = []
    for name, task in tasks.items():
        rows.append(header)
        for label in (*task["labels"], *AVERAGES):
            scores = [x for part in ("train", split) for x in _scores(task.get(part), label)]
            rows.append([name, label, *scores, *ending])
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    write_text(folder / f"{flags.setting}.results", text)


def _scores(scores: Mapping[str, Any] | None, label: str) -> list[Any]:
    if scores is None:
        return ["-"] * 3
    if label in AVERAGES:
        return [scores[f"{AVERAGES[label]}_{key}"] for key in "prf"]
    return [scores["per_class"][label][key] for key in "prf"]


def _read_results(path: Path) -> Iterator[tuple[Place, float]]:
    header: list[str] = []
    for number, line in numbered_lines(path):
        cells = [cell.strip() for cell in line.split("\t")]
        if cells[:2] == ["Task", "Class"]:
            header = cells
        elif any(cells):
            if not header or len(cells) < min(len(header), 8):
                raise InputError(f"{path}, line {number}: not a row of a .results file; cut off?")
            for column, cell in zip(header, cells, strict=False):
                if column[:2] in ("p_", "r_", "f_") and cell != "-":
                    yield (cells[0], cells[1], column), _score(f"{path}, line {number}", cell)
    if not header:
        raise InputError(f"{path}: the file is empty")


def _score(place: str, cell: str) -> float:
    try:
        if math.isfinite(value := float(cell)):
            return value
    except ValueError:
        pass
    raise InputError(f"{place}: {cell[:30]!r} is not a score")


def diff_results(original: Path, ours: Path, tolerance: float) -> dict[str, Any]:
    theirs, mine = dict(_read_results(original)), dict(_read_results(ours))
    if not (shared := [place for place in theirs if place in mine]):
        raise InputError(f"{ours}: has no task, class and column in common with {original}")
    gaps = {place: abs(mine[place] - theirs[place]) for place in shared}
    unmatched = sorted(" ".join(place) for place in theirs.keys() ^ mine.keys())
    differing = [
        {"score": " ".join(place), "original": theirs[place], "ours": mine[place]}
        for place in shared
        if gaps[place] > tolerance
    ]
    return {
        "same": not differing and not unmatched,
        "compared": len(shared),
        "largest_difference": max(gaps.values()),
        "differing": differing,
        "only_in_one": unmatched,
    }


def read_indices(path: Path) -> list[int]:
    """Read a .predictions file, which has a class's number on each line."""
    indices = []
    for number, line in numbered_lines(path):
        if line.strip():
            if not line.strip().isdecimal():
                raise InputError(f"{path}, line {number}: {line[:30]!r} is not a class index")
            indices.append(int(line))
    if not indices:
        raise InputError(f"{path}: the file is empty")
    return indices


def diff_predictions(original: Path, ours: Path, tolerance: float) -> dict[str, Any]:
    theirs, mine = read_indices(original), read_indices(ours)
    if len(theirs) != len(mine):
        raise InputError(f"{ours}: has {len(mine):,} predictions, and {original} {len(theirs):,}")
    pairs = enumerate(zip(theirs, mine, strict=True), 1)
    differing = [{"sentence": n, "original": x, "ours": y} for n, (x, y) in pairs if x != y]
    share = len(differing) / len(theirs)
    return {
        "same": share <= tolerance,
        "compared": len(theirs),
        "agreement": 1 - share,
        "differing": differing,
    }
