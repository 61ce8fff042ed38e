"""The task's items, and the files that hold them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from arct_dynet.data.answers import LABEL_COLUMN, parse_label, read_answers
from experiment_kit.errors import InputError
from experiment_kit.storage.corpus_files import delimited_rows
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import expecting, reading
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
    with expecting(f"{path}: not laid out like the task's files"):
        if path.suffix == ".pkl":
            with reading(path), path.open("rb") as stream:
                items = [
                    _item(str(path), x, x.get("id"), x["label"]) for x in load_data(stream, path)
                ]
        elif labels:
            rows, answers = list(delimited_rows(path)), read_answers(labels[0])
            if unpaired := {row["#id"] for _, row in rows} ^ answers.keys():
                raise InputError(f"{labels[0]}: has other ids than {path}, such as {min(unpaired)}")
            items = [_item(place, row, row["#id"], answers[row["#id"]]) for place, row in rows]
        else:
            rows = list(delimited_rows(path, quoted=path.suffix == ".csv"))
            items = [_item(place, row, row["#id"], row[LABEL_COLUMN]) for place, row in rows]
    if not items:
        raise InputError(f"{path}: no items")
    return items


def _item(place: str, row: Mapping[str, Any], identifier: object, label: object) -> Item:
    claim, reason, warrant0, warrant1 = (row[field] for field in FIELDS)
    return Item(claim, reason, warrant0, warrant1, parse_label(place, label), str(identifier))
