"""Files with one row of labels for each sentence, to be set side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions, Row, Sheet, open_sheet, row_key
from issue_framing.classifier.label_kinds import NO_FRAME, means_no_frame
from issue_framing.data.corpora import FRAME_NAMES, FRAMES
from issue_framing.data.label_structures import UnreadableLabelError
from issue_framing.data.labels import OUR_PREDICTIONS, TEXT_NAMES, Labels, labels_in, split_labels
from issue_framing.data.probability_columns import are_multi_label, probability, probability_columns

KEYS = (
    Column("id", ("id", "post id", "sentence id", "tweet id"), required=False),
    Column("text", TEXT_NAMES, required=False),
)
# Prodigy exports every label that it proposed, with the annotator's answer beside it.
VERDICT = Column("verdict", ("answer",), required=False)
SAMPLE_KEY = Column("key", ("sample_key",), required=False)  # how `sample` drew the row
VERDICTS = {"accept", "reject", "ignore", ""}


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


def labels_of_rows(
    sheet: Sheet, rows: Sequence[Row], known: Sequence[str] = (), separator: str | None = None
) -> list[Labels]:
    """From the roles `label` and, if there is one, `verdict`."""
    cells = [row.values["label"] for row in rows]
    verdicts = [row.values.get("verdict", "").lower() for row in rows]
    if (others := sum(x not in ("accept", "") for x in verdicts)) and set(verdicts) <= VERDICTS:
        log.warning(f"{sheet.name}: left out {others:,} labels whose answer is reject or ignore.")
        cells = [x if y in ("accept", "") else "" for x, y in zip(cells, verdicts, strict=True)]
    try:
        if separator:
            return split_labels(cells, separator, known)
        return labels_in(sheet.found["label"], cells, known, sheet.header)
    except UnreadableLabelError as error:
        place = next((x.place for x in rows if error.cell in x.values["label"]), sheet.name)
        raise InputError(f"{place}: {error}") from error


def read_labels(
    path: Path,
    column: Column,
    reading: ReaderOptions,
    known: list[str] | None = None,
    classes: Sequence[str] = (),
) -> LabelFile:
    """A table's label column, plain lines, or a `.predictions` file's indices into `classes`."""
    if path.suffix == ".predictions":
        classes = classes or class_order(path, known or ())
        return LabelFile(path, [(classes[x],) for x in read_indices(path, len(classes))], {})
    with reading.open(path, [replace(column, role="label"), *KEYS, VERDICT]) as sheet:
        rows = _naming_no_frame(sheet, known or ())
    while rows and not any(rows[-1].values.values()):
        rows.pop()
    if not any(labels := labels_of_rows(sheet, rows, known or ())):
        raise InputError(f"{path}: no labels")
    if len(sheet.header) > 1:
        log.info(f"{path}: reading column {sheet.found['label']!r}.")
    roles = [key.role for key in KEYS if key.role in sheet.found and len(sheet.header) > 1]
    return LabelFile(path, labels, {x: [row_key(row.values[x]) for row in rows] for x in roles})


def _naming_no_frame(sheet: Sheet, known: Sequence[str]) -> list[Row]:
    """A multi-label model's empty prediction beside probabilities is an answer, not a gap."""
    name, rows, numbers = sheet.found["label"], [], []
    positions = probability_columns(sheet.header, name) if name in OUR_PREDICTIONS else {}
    for row in sheet.rows_of_any_length():
        rows.append(replace(row, cells=[]))
        numbers.append([probability(row.cells[position]) for position in positions.values()])
    if positions and rows and are_multi_label(given := np.array(numbers)):
        no_frame = next(filter(means_no_frame, known), NO_FRAME)
        for row, is_unread in zip(rows, np.isnan(given).any(axis=1), strict=True):
            row.values["label"] = row.values["label"] or ("" if is_unread else no_frame)
    return rows


def class_order(path: Path, labels: Sequence[str]) -> Sequence[str]:
    """What indices stand for: the paper's five frames, even if `labels` lacks some of them."""
    if set(labels) <= set(FRAMES) or (set(FRAMES) < set(labels) and _are_five_classes(path)):
        return FRAMES
    codes = {name.lower(): code for code, name in FRAME_NAMES.items()}
    spelled = {codes.get(re.split(r"\W", label.lower())[0]): label for label in labels}
    if None not in spelled and len(spelled) == len(labels):
        named = [spelled.get(code, name) for code, name in FRAME_NAMES.items()]
        log.info(f"{path}: its indices stand for the paper's frames: {'; '.join(named)}.")
        return named
    log.warning(
        f"{path}: its indices are taken to stand for {'; '.join(labels)}. If the model had other "
        "classes, name them all, in its order, with score's --classes."
    )
    return labels


def _are_five_classes(path: Path) -> bool:
    return max(read_indices(path), default=0) < len(FRAMES)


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
