"""Items from what scikit-learn's users pass: rows, mappings or a data frame, and labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from arct_dynet.classifier.reading import NAMES
from arct_dynet.data.answers import parse_label
from arct_dynet.data.items import FIELDS, Item
from experiment_kit.classifiers.estimators import as_text
from experiment_kit.spreadsheets.columns import Column, match


def items_of(rows: Any) -> list[Item]:
    if hasattr(rows, "columns"):  # a data frame
        rows = rows.to_numpy()[:, _positions(list(rows.columns))]
    items = []
    for row in rows:
        if isinstance(row, Mapping):
            row = [[*row.values()][position] for position in _positions(list(row), by_name=True)]
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(FIELDS):
            raise ValueError(f"each row of X must hold {', '.join(FIELDS)}")
        claim, reason, first, second = map(as_text, row)
        items.append(Item(claim, reason, first, second))
    return items


def _positions(columns: Sequence[Any], by_name: bool = False) -> list[int]:
    """Of the four fields: by the names that the command line knows, or else in order."""
    names = list(map(str, columns))
    usual = [Column(field, NAMES[field]) for field in FIELDS]
    from_one = [*usual[:2], Column("warrant0", ("warrant1",)), Column("warrant1", ("warrant2",))]
    for wanted in (usual, from_one):
        if len(found := match(names, wanted)) == len(FIELDS):
            return [found[field] for field in FIELDS]
    is_in_order = all(FIELDS.index(x) == position for x, position in match(names, usual).items())
    if by_name or len(names) != len(FIELDS) or not is_in_order:
        raise ValueError(
            f"X needs the columns {', '.join(FIELDS)}, but has {', '.join(names[:20])}"
        )
    return list(range(len(FIELDS)))


def labels_of(y: Any) -> tuple[list[int], list[Any]]:
    """Each label as 0 or 1, and the two classes as `y` spells them: True is the second warrant."""
    given = column_or_1d(np.asarray(y if hasattr(y, "__len__") else list(y), object)).tolist()
    if all(isinstance(label, bool | np.bool_) for label in given):
        return list(map(int, given)), [False, True]
    return [parse_label(f"y[{number}]", label) for number, label in enumerate(given)], [0, 1]
