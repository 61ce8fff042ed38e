"""The task's items, and the files that hold them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arct_dynet.data.answers import LABEL_COLUMN, parse_label, read_answers
from experiment_kit.errors import InputError
from experiment_kit.storage.corpus_files import delimited_rows, require_final_line_end
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import reading
from experiment_kit.storage.pickles import load_data

FIELDS = ("claim", "reason", "warrant0", "warrant1")
FILES = {
    "train": ("arct/train-full.txt",),
    "dev": ("arct/dev-full.txt",),
    "test": ("arct/test-only-data.txt", "arct/test-labels.txt"),
    "unbalanced": ("arct/train_negs.pkl",),
    "adversarial train": ("arct-adversarial/train-swapped.csv",),
    "adversarial dev": ("arct-adversarial/dev-adv-negated.csv",),
    "adversarial test": ("arct-adversarial/test-adv-negated.csv",),
    "negated train": ("arct-adversarial/train-adv-negated.csv",),
}


@dataclass(frozen=True)
class Item:
    claim: str
    reason: str
    warrant0: str
    warrant1: str
    label: int = 0  # the position of the correct warrant
    id: str = ""

    @property
    def texts(self) -> tuple[str, str, str, str]:
        return self.claim, self.reason, self.warrant0, self.warrant1

    @property
    def warrants(self) -> tuple[str, str]:
        return self.warrant0, self.warrant1

    def swapped(self) -> "Item":
        return replace(self, warrant0=self.warrant1, warrant1=self.warrant0, label=1 - self.label)


def read_split(data: DataFolder, split: str) -> list[Item]:
    path, *labels = (data / name for name in FILES[split])
    if path.suffix == ".pkl":
        return _read_pickled(path)
    columns = ("#id", *FIELDS) if labels else ("#id", *FIELDS, LABEL_COLUMN)
    rows = list(delimited_rows(path, columns, quoted=path.suffix == ".csv"))
    require_final_line_end(path)
    if not labels:
        return [_item(place, row, row["#id"], row[LABEL_COLUMN]) for place, row in rows]
    answers = read_answers(labels[0])
    if unpaired := {row["#id"] for _, row in rows} ^ answers.keys():
        raise InputError(f"{labels[0]}: does not have the ids of {path}, such as {min(unpaired)}")
    return [_item(place, row, row["#id"], answers[row["#id"]]) for place, row in rows]


def _read_pickled(path: Path) -> list[Item]:
    with reading(path), path.open("rb") as stream:
        rows = load_data(stream, path)
    if not rows or not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{path}: expected a list of items")
    placed = ((f"{path}, item {number}", row) for number, row in enumerate(rows, 1))
    return [_item(place, row, str(row.get("id")), row.get("label")) for place, row in placed]


def _item(place: str, row: Mapping[str, Any], identifier: str, label: object) -> Item:
    for field in FIELDS:
        if not isinstance(row.get(field), str):
            raise InputError(f"{place}: no {field}")
    claim, reason, warrant0, warrant1 = (row[field] for field in FIELDS)
    return Item(claim, reason, warrant0, warrant1, parse_label(place, label), identifier)
