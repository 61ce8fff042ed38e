"""`y` as people pass it to the estimator: labels, lists of labels, or an indicator matrix."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
from scipy import sparse

from experiment_kit.classifiers.estimators import as_text
from issue_framing.data.labels import NO_FRAME, split_labels

SEVERAL = list | tuple | set | frozenset | np.ndarray


def indicator_matrix(y: Any) -> np.ndarray | None:
    """`y` as booleans, if it is rows of equal length that hold only 0 and 1."""
    rows = y.toarray() if sparse.issparse(y) else np.asarray(y) if hasattr(y, "ndim") else y
    widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows}
    if len(widths) == 1 and min(widths) > 1 and all(x in (0, 1) for x in chain(*rows)):
        return np.array(list(rows), bool)
    return None


def labels_of(
    y: Any, known: Sequence[str], multi_label: bool, columns: Sequence[Any] = ()
) -> list[list[Any]]:
    """Each text's labels, as plain values. A missing label is left out.

    A string is read as a cell is on the command line. With `multi_label`, an empty list says that
    the text has no frame, and `columns` name those of an indicator matrix that has no names.
    """
    y = y if hasattr(y, "ndim") else list(y)
    if (matrix := indicator_matrix(y)) is not None:
        if not multi_label:
            raise ValueError("y is an indicator matrix, which needs multi_label=True")
        names = list(getattr(y, "columns", columns)) or list(range(matrix.shape[1]))
        if len(names) != matrix.shape[1]:
            raise ValueError(f"y has {matrix.shape[1]} columns for {len(names)} labels")
        y = [list(compress(names, row)) for row in matrix]
    elif getattr(y, "ndim", 1) > 1:
        y = np.asarray(y)
    cells = [each for each in y if isinstance(each, str)]
    read = dict(zip(cells, split_labels(cells, known=known), strict=True))

    def labels(each: Any) -> list[Any]:
        if isinstance(each, str):  # scikit-learn's scorers need "5.0" back as it was given
            is_plain = len(read[each]) == 1 and read[each][0].lower() != each.lower()
            return [str(each)] if is_plain and read[each][0] not in known else list(read[each])
        if isinstance(each, SEVERAL) and multi_label and not len(each):
            return [NO_FRAME]
        given = sorted(each, key=str) if isinstance(each, set | frozenset) else each
        values = given if isinstance(given, SEVERAL) else [given]
        return [x.item() if isinstance(x, np.generic) else x for x in values if as_text(x)]

    return list(map(labels, y))
