"""Writing and comparing the authors' `.results` and `.predictions` files."""

import math
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import expecting, numbered_lines, write_text

AVERAGES = {"micro_avg": "micro", "macro_avg": "macro"}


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


def _read_results(path: Path) -> dict[str, float]:
    """Each score, by its task, class and column."""
    scores, header = {}, []
    for _, line in numbered_lines(path):
        cells = line.split("\t")
        if cells[:2] == ["Task", "Class"]:
            header = cells
            continue
        for column, cell in zip(header, cells, strict=False):
            if column[:2] in ("p_", "r_", "f_") and cell.strip() != "-":
                scores[f"{cells[0]} {cells[1]} {column}"] = float(cell)
    return scores


def _read_predictions(path: Path) -> dict[str, float]:
    indices = [int(line) for _, line in numbered_lines(path) if line.strip()]
    return {f"sentence {number}": index for number, index in enumerate(indices, 1)}


READERS = {".results": _read_results, ".predictions": _read_predictions}


def differences(original: Path, ours: Path, tolerance: float) -> dict[str, Any]:
    """The tolerance is how much a score may differ, or what share of the predictions."""
    with expecting(f"{original} and {ours} are not both {original.suffix} files"):
        theirs, mine = map(READERS[original.suffix], (original, ours))
    if not (shared := [place for place in theirs if place in mine]):
        raise InputError(f"{ours}: has no value in common with {original}")
    gap, share = (tolerance, 0) if original.suffix == ".results" else (0, tolerance)
    differing = [
        {"place": place, "original": theirs[place], "ours": mine[place]}
        for place in shared
        if not math.isclose(theirs[place], mine[place], abs_tol=gap)
    ]
    unmatched = sorted(theirs.keys() ^ mine.keys())
    return {
        "same": len(differing) <= share * len(shared) and not unmatched,
        "compared": len(shared),
        "differing": differing,
        "only_in_one": unmatched,
    }
