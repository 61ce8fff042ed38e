"""The files that `run` writes beside its records: each item's predictions, and the curves."""

import glob
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from experiment_kit.errors import InputError
from experiment_kit.runs.plans import Results
from experiment_kit.runs.records import Record, open_record
from experiment_kit.storage.files import digest, read_json, write_json
from experiment_kit.user_files import write_rows

ITEMS_FILE, INPUTS_FILE = "items.csv", "inputs.json"
PLACE_COLUMNS, ANSWER_COLUMNS = ["seed", "split", "item"], ["gold", "prediction"]


class ItemRow(NamedTuple):
    """What the table of predictions says about an item, whatever the seed."""

    name: str
    texts: Mapping[str, str]
    gold: Sequence[str]


def claim_folder(out: Path, results: Results, name: str) -> Path:
    """The experiment's folder, or another beside it if that one has results on other inputs."""
    folder, checksums = out / "experiments" / name, results.checksums(name)
    if any(theirs != checksums for theirs in _inputs_behind(folder, out)):
        folder = folder.with_name(f"{name}-{digest(checksums)[:6]}")
    write_json(folder / INPUTS_FILE, checksums)
    return folder


def _inputs_behind(folder: Path, out: Path) -> list[Mapping[str, str]]:
    if (folder / INPUTS_FILE).exists():
        return [read_json(folder / INPUTS_FILE)]
    found = []
    if folder.exists():  # release 1.1.0 left no such file, so any of its records may be behind it
        for path in (out / "runs").glob(f"{glob.escape(folder.name)}-1-*.json"):
            with suppress(InputError):
                found.append(open_record(path)["checksums"])
    return found


def write_items(
    path: Path,
    results: Results,
    name: str,
    splits: Mapping[str, Sequence[ItemRow]],
    labels: Sequence[str],
    predictions_of: Callable[[Record], Mapping[str, Sequence[int]]],
) -> None:
    rows, stand_ins = [], "; ".join(results.stand_ins(name))
    for record in results.records(name):
        for split, predicted in predictions_of(record).items():
            items, unknown = splits[split], [[None] * len(labels)] * len(predicted)
            probabilities = record.get("probabilities", {}).get(split, unknown)
            for item, guess, shares in zip(items, predicted, probabilities, strict=True):
                place = [record["seed"], split, item.name, *item.texts.values()]
                never_learnt = [0.0] * (len(labels) - len(shares))
                rows.append([*place, item.gold, labels[guess], *shares, *never_learnt, stand_ins])
    texts, shares = splits["test"][0].texts, [f"p_{label}" for label in labels]
    write_rows(path, [*PLACE_COLUMNS, *texts, *ANSWER_COLUMNS, *shares, "stand_ins"], rows)
