"""Files with one row of labels for each sentence, to be set side by side."""

from dataclasses import dataclass, replace
from pathlib import Path

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions, open_sheet
from issue_framing.data.corpora import FRAMES
from issue_framing.data.labels import TEXT_NAMES, Labels, labels_in

KEYS = (
    Column("id", ("id", "post id", "sentence id", "tweet id"), required=False),
    Column("text", TEXT_NAMES, required=False),
)


@dataclass(frozen=True)
class LabelFile:
    path: Path
    rows: list[Labels]
    keys: dict[str, list[str]]  # the rows' ids and texts, if the file has them

    @property
    def labels(self) -> list[str]:
        return sorted({label for row in self.rows for label in row})

    def rows_in_order_of(self, other: "LabelFile") -> list[Labels]:
        """Matched by id or text where both files have one, and else by position."""
        check_same_length(len(other.rows), other.path, len(self.rows), self.path)
        role = next((role for role in self.keys if role in other.keys), None)
        if role is None or self.keys[role] == other.keys[role]:
            return self.rows
        by_key = dict(zip(self.keys[role], self.rows, strict=True))
        if len(by_key) < len(self.rows) or set(by_key) != set(other.keys[role]):
            raise InputError(f"{self.path}: its {role}s do not match {other.path}'s one to one")
        log.info(f"{self.path}: the rows are in another order, and were matched by {role}.")
        return [by_key[key] for key in other.keys[role]]


def read_labels(
    path: Path, column: Column, reading: ReaderOptions, known: list[str] | None = None
) -> LabelFile:
    """A table's label column, plain lines, or the class indices of a `.predictions` file."""
    if path.suffix == ".predictions":
        classes = known or FRAMES
        return LabelFile(path, [(classes[x],) for x in read_indices(path, len(classes))], {})
    with reading.open(path, [replace(column, role="label"), *KEYS]) as sheet:
        values = [row.values for row in sheet]
    while values and not any(values[-1].values()):
        values.pop()
    cells = [each["label"] for each in values]
    rows = labels_in(sheet.found["label"], cells, known or (), sheet.header)
    if not any(rows):
        raise InputError(f"{path}: no labels")
    if len(sheet.header) > 1:
        log.info(f"{path}: reading column {sheet.found['label']!r}.")
    roles = [key.role for key in KEYS if key.role in sheet.found and len(sheet.header) > 1]
    return LabelFile(path, rows, {role: [each[role] for each in values] for role in roles})


def read_indices(path: Path, classes: int | None = None) -> list[int]:
    indices = []
    with open_sheet(path, [Column("class index", ("class index",))], numbers=True) as sheet:
        for row in sheet:
            text = row.values["class index"]
            if not text.isdecimal() or (classes and int(text) >= classes):
                limit = f" below {classes}" if classes else ""
                raise InputError(f"{row.place}: {text[:30]!r} is no class index{limit}")
            indices.append(int(text))
    return indices


def check_same_length(first: int, first_path: Path, second: int, second_path: Path) -> None:
    if first != second:
        raise InputError(f"{second_path}: {second:,} rows, but {first_path} has {first:,}")
