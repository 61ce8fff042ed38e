"""A table's rows with their frames, as `predict` or another program wrote them."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, product, takewhile

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.user_files import Row, Sheet, is_missing, is_placeholder
from experiment_kit.user_files.columns import simplified
from experiment_kit.user_files.predictions import (
    MODEL_KIND,
    MULTI_LABEL,
    OUR_PREDICTIONS,
    TRAINED_ON,
)
from issue_framing.applied.labels import Labels, indicators, split_labels

EVIDENCE = "evidence"  # Only a model with a codebook writes this column.
COPY_NUMBER = re.compile(r"_\d$")  # `predict` numbers a column whose name is taken.
ROUNDING = 0.1  # A spreadsheet saves only the decimals that it shows.
PROBABILITY = re.compile(r"p[_ ](?!value$)", re.IGNORECASE)


@dataclass(frozen=True)
class PredictedRows:
    name: str  # of the file
    values: dict[str, list[str]]  # the sheet's wanted columns, by role
    labels: list[Labels]
    frames: list[str]
    probabilities: np.ndarray  # of `frames`; where the file has none, 1 for a predicted frame
    was_read: np.ndarray  # by the model, which may still have given the row no frame
    trained_on: np.ndarray
    multi_label: bool
    codebook: list[str]  # the frames, if they are those of a codebook

    def has_text(self) -> np.ndarray:
        """True for each row that a person could label."""
        if "text" not in self.values:
            return np.ones(len(self.labels), bool)
        return self.was_read | [bool(x) and not is_placeholder(x) for x in self.values["text"]]

    def mapped(self, renamed: Callable[[Iterable[str]], Labels]) -> "PredictedRows":
        """With frames renamed or merged. A merged frame has the sum of its parts' probabilities."""
        frames = list(renamed(self.frames))
        merging = indicators([renamed([frame]) for frame in self.frames], frames)
        labels = list(map(renamed, self.labels))
        probabilities = (self.probabilities @ merging).clip(max=1)
        return replace(self, labels=labels, frames=frames, probabilities=probabilities)


def is_our_prediction(column: str) -> bool:
    return simplified(column) in map(simplified, OUR_PREDICTIONS)


def read_predicted(
    sheet: Sheet, rows: Iterable[Row], missing: Sequence[str] = (), role: str = "frame"
) -> PredictedRows:
    """Read the predictions in the column with this role, if the sheet has one.

    A model of ours is multi-label if its column `model_kind` says so. Older files lack that column,
    and show it by several frames in a row, or by probabilities that do not add up to 1.
    """
    column = sheet.found.get(role, "")
    positions, marks = _columns_of(sheet.header, column) if column else ({}, {})
    values: dict[str, list[str]] = defaultdict(list)
    numbers = array("f")  # A large file takes little memory this way.
    for row in rows:
        own = {name: str(row.cells[position]).lower() for name, position in marks.items()}
        for name, value in ({role: "", MODEL_KIND: "", TRAINED_ON: ""} | row.values | own).items():
            values[name].append(value)
        numbers.extend(_probability(row.cells[position]) for position in positions.values())
    if not values:
        raise InputError(f"{sheet.name}: no texts, as there are no rows under the header")
    # A frame with a column of probabilities is whole, even if it is named `NA` or `Cost; benefit`.
    known = [frame for frame in positions if is_missing(frame) or ";" in frame]
    is_ours = is_our_prediction(column)
    labels = split_labels(values[role], ";" if is_ours else None, known, missing)
    predicted = set(chain(*labels))
    frames = _spelled_as_predicted(positions, predicted)
    given = np.array(numbers).reshape(len(labels), len(frames))
    if not predicted <= set(frames):
        frames, given = sorted(predicted), np.full((len(labels), len(predicted)), np.nan)
    is_given = ~np.isnan(given).any(axis=1) & bool(frames)
    is_marked = np.array(values[MODEL_KIND]) == MULTI_LABEL
    has_signs = max(map(len, labels)) > 1 or (abs(given[is_given].sum(axis=1) - 1) > ROUNDING).any()
    return PredictedRows(
        sheet.name,
        values,
        labels,
        frames,
        probabilities=np.where(is_given[:, None], given, indicators(labels, frames)),
        was_read=is_given | is_marked | list(map(bool, labels)),
        trained_on=np.array(values[TRAINED_ON]) == "yes",
        multi_label=bool(is_marked.any() or (is_ours and has_signs)),
        codebook=frames if EVIDENCE in marks and is_ours else [],
    )


def _columns_of(header: list[str], prediction: str) -> tuple[dict[str, int], dict[str, int]]:
    """The positions of a prediction's probabilities by frame, and of its other marks by name.

    They follow it, unless a user has moved them all before it, and end at the next prediction.
    """
    start, keys = header.index(prediction) + 1, set(map(simplified, header))
    own = list(takewhile(lambda x: not is_our_prediction(x), header[start:] + header[:start]))
    probabilities, marks = dict[str, int](), dict[str, int]()
    for name in takewhile(PROBABILITY.match, dropwhile(lambda x: not PROBABILITY.match(x), own)):
        plain = COPY_NUMBER.sub("", name)
        is_numbered = plain not in own and simplified(plain) in keys
        probabilities[(plain if is_numbered else name)[2:]] = header.index(name)
    for name, mark in product(own, (MODEL_KIND, TRAINED_ON, EVIDENCE)):
        if simplified(COPY_NUMBER.sub("", name)) == simplified(mark):
            marks.setdefault(mark, header.index(name))
    return probabilities, marks


def _spelled_as_predicted(names: Collection[str], predicted: Collection[str]) -> list[str]:
    """Undo what R, Stata and SPSS do to a column's name, such as `p_Gun.control`."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name)).casefold()

    lost = {letters(label): label for label in predicted if label not in names}
    return [name if name in predicted else lost.pop(letters(name), name) for name in names]


def _probability(cell: object) -> float:
    try:
        number = float(str(cell).replace(",", "."))
    except ValueError:
        return np.nan
    return number if 0 <= number <= 1 else np.nan
