"""Reading back the probabilities that `predict` wrote, and the kind of model that gave them.

A multi-label model records its kind in a column. Older files lack that column, and a user may
delete it, so without it the kind is worked out from the predictions.
"""

import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, groupby
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import log
from experiment_kit.user_files.columns import simplified
from experiment_kit.user_files.predictions import MODEL_KIND, MULTI_LABEL, OUR_PREDICTIONS

# How many of a user's own columns, such as `p_value`, are looked for among the model's.
MOST_OWN_COLUMNS = 3
COPY_NUMBER = re.compile(r"_\d$")
PROBABILITY_PREFIX = re.compile("p[_ ]", re.IGNORECASE)


class ModelOutput(NamedTuple):
    frames: list[str]  # empty unless the file has a probability for each predicted frame
    probabilities: np.ndarray  # a row of NaN for a text that the model did not read
    multi_label: bool


class ModelOutputReader:
    """Keeps only the numbers of each row, so that a large file takes little memory."""

    def __init__(self, header: list[str], prediction: str) -> None:
        self._is_ours = _is_our_prediction(prediction)
        self._positions = probability_columns(header, prediction) if prediction else {}
        self._kind_position = _kind_column(header, prediction) if self._is_ours else None
        self._numbers = array("f")
        self.recorded: list[bool] = []  # whether each row says that a multi-label model read it

    def add(self, cells: Sequence[Any]) -> None:
        self._numbers.extend(_probability(cells[position]) for position in self._positions.values())
        position = self._kind_position
        self.recorded.append(position is not None and cells[position] == MULTI_LABEL)

    def finish(self, labels: Sequence[Sequence[str]]) -> ModelOutput:
        """`labels` holds the predicted frames of each row that was added."""
        has_several = self._is_ours and any(len(each) > 1 for each in labels)
        multi_label = any(self.recorded) or has_several
        predicted = {label for each in labels for label in each}
        names = _spelled_as_predicted(list(self._positions), predicted)
        lacking = sorted(predicted - set(names))
        if lacking and self._is_ours and not predicted.isdisjoint(names):
            log.warning(
                f"The prediction {lacking[0]!r} has no column of probabilities, so the other p_… "
                "columns are not used either."
            )
        if lacking or not names:
            return ModelOutput([], np.zeros((len(labels), 0), np.float32), multi_label)

        numbers = np.array(self._numbers).reshape(len(labels), len(names))
        certain = [column for column, name in enumerate(names) if name in predicted]
        was_read = ~np.isnan(numbers[:, certain or [0]]).any(axis=1)
        # A column that is never predicted may be a rare frame, or may be the user's own.
        doubtful = _possible_frames(numbers[was_read], certain)
        if not multi_label:
            adding_up = _adding_up_to_one(numbers[was_read], certain, doubtful)
            if adding_up is not None:
                doubtful = adding_up
            elif self._is_ours:
                multi_label = True
                log.info(
                    "The probabilities do not add up to 1, so the model is taken to be multi-label."
                )
        if multi_label:
            doubtful = _below_the_threshold(numbers, doubtful, names, labels)
            if doubtful and not any(self.recorded):
                listed = ", ".join(f"p_{names[column]}" for column in doubtful)
                log.info(f"These columns are taken for frames that are never predicted: {listed}.")

        # Small p-values would pass for the probabilities of a rare frame.
        kept = sorted([*certain, *(column for column in doubtful if names[column] != "value")])
        probabilities = np.where(was_read[:, None], numbers[:, kept], np.nan)
        return ModelOutput([names[column] for column in kept], probabilities, multi_label)


def read_model_output(
    header: list[str],
    prediction: str,
    rows: Iterable[Sequence[Any]],
    labels: Sequence[Sequence[str]],
) -> ModelOutput:
    """Read the cells of rows whose `labels`, in the column `prediction`, are already known."""
    reader = ModelOutputReader(header, prediction)
    for cells in rows:
        reader.add(cells)
    return reader.finish(labels)


def probability_columns(header: list[str], prediction: str) -> dict[str, int]:
    """Each frame's position in the first run of `p_…` columns after the prediction.

    If the user has moved them all before the prediction, the first run is taken.
    """
    runs = groupby(range(len(header)), lambda position: holds_probabilities(header[position]))
    found = [list(run) for is_probability, run in runs if is_probability] or [[]]
    run = next((each for each in found if each and each[0] > header.index(prediction)), found[0])
    positions = {}
    for position in run:
        # `predict` numbers a name that an earlier prediction has taken. It also numbers `p_1`
        # after `p_-1`, as columns are found without regard to hyphens.
        name = header[position]
        plain = COPY_NUMBER.sub("", name)
        has_twin = plain not in header and simplified(plain) in map(simplified, header[:position])
        if has_twin or plain in header[: run[0]]:
            name = plain
        positions[PROBABILITY_PREFIX.sub("", name, count=1)] = position
    return positions


def holds_probabilities(column: str) -> bool:
    return bool(PROBABILITY_PREFIX.match(column))


def _is_our_prediction(column: str) -> bool:
    return simplified(column) in map(simplified, OUR_PREDICTIONS)


def _spelled_as_predicted(names: list[str], predicted: Collection[str]) -> list[str]:
    """Undo what R, Stata and SPSS do to a column's name, such as `p_Gun.control`."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name)).casefold()

    lost = {letters(label): label for label in sorted(predicted) if label not in names}
    return [name if name in predicted else lost.pop(letters(name), name) for name in names]


def _kind_column(header: list[str], prediction: str) -> int | None:
    """The position of this prediction's record of its model, which precedes any later one."""
    for position in range(header.index(prediction) + 1, len(header)):
        if _is_our_prediction(header[position]):
            break
        if simplified(COPY_NUMBER.sub("", header[position])) == simplified(MODEL_KIND):
            return position
    return None


def _probability(cell: object) -> float:
    try:
        number = float(str(cell).replace(",", "."))
    except ValueError:
        return np.nan
    return number if 0 <= number <= 1 else np.nan


def _possible_frames(numbers: np.ndarray, certain: list[int]) -> list[int]:
    """The other columns that hold a probability for every text that the model read."""
    is_complete = ~np.isnan(numbers).any(axis=0)
    return [column for column in np.flatnonzero(is_complete).tolist() if column not in certain]


def _adding_up_to_one(
    numbers: np.ndarray, certain: list[int], doubtful: list[int]
) -> list[int] | None:
    """The doubtful columns with which the certain ones best add up to 1 in every row, if any do."""
    if not len(numbers):
        return doubtful
    columns = numbers[:, [*certain, *doubtful]]
    excess = columns.sum(axis=1) - 1
    mean_excess, means = float(excess.mean()), numbers.mean(axis=0).tolist()
    choices = (
        list(dropped)
        for count in range(MOST_OWN_COLUMNS + 1)
        for dropped in combinations(doubtful, count)
    )
    # Rounded, so that a frame of next to no probability is not dropped for a gain of nothing.
    dropped = min(
        choices, key=lambda each: round(abs(mean_excess - sum(means[x] for x in each)), 4)
    )
    if np.abs(excess - numbers[:, dropped].sum(axis=1)).max() > _rounding_error(columns):
        return None
    return [column for column in doubtful if column not in dropped]


def _rounding_error(numbers: np.ndarray) -> float:
    """How far from 1 a row's sum may be, given that a spreadsheet saves only what it displays."""
    for decimals in (1, 2, 3):
        if np.allclose(numbers, numbers.round(decimals), atol=1e-6):
            return float(np.clip(numbers.shape[1] * 0.5 * 10.0**-decimals, 0.01, 0.1)) + 1e-6
    return 0.01


def _below_the_threshold(
    numbers: np.ndarray, doubtful: list[int], names: list[str], labels: Sequence[Sequence[str]]
) -> list[int]:
    """The doubtful columns that may be frames.

    A multi-label model predicts every frame that is likely enough. So a column is the user's own if
    it is never predicted although it exceeds the probability of some prediction.
    """
    if not doubtful:
        return []
    column_of = {name: column for column, name in enumerate(names)}
    chosen = [numbers[row, column_of[label]] for row, each in enumerate(labels) for label in each]
    threshold = np.nanmin([1, *chosen])
    return [column for column in doubtful if not (numbers[:, column] > threshold).any()]
