"""The labels that mean something to the classifier, how many it takes, and labels as a matrix."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from experiment_kit.errors import InputError

MAX_LABELS = 500
NO_FRAME = "No frame"


def means_no_frame(label: str) -> bool:
    return bool(re.fullmatch(r"(?i)no[ _-]?(frames?|labels?)|none|unframed", label))


def is_catch_all(label: str) -> bool:
    """Whether the label is for texts that fit no other, and so needs no seed word."""
    names = r"(?i)others?|other frames?|misc(ellaneous)?|none of (these|the above)|irrelevant"
    return means_no_frame(label) or bool(re.fullmatch(names, label))


def check_label_count(source: str, count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(f"{source}: {count:,} labels; the limit is {MAX_LABELS}, so merge some")


def indicators(given: Sequence[Iterable[Hashable]], labels: Sequence[Hashable]) -> np.ndarray:
    """A row for each text, which is True in the column of each label that it was given."""
    columns = {label: column for column, label in enumerate(labels)}
    matrix = np.zeros((len(given), len(labels)), bool)
    for row, each in enumerate(given):
        for label in each:
            matrix[row, columns[label]] = True
    return matrix
