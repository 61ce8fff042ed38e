"""Comparing two results of `run` item by item."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.runs.outputs import ANSWER_COLUMNS, PLACE_COLUMNS
from experiment_kit.runs.statistics import paired_bootstrap
from experiment_kit.user_files import Column, open_sheet, unescape_formula

DISAGREEMENT = ["item", "gold", "first", "second", "text"]


class _Answers(NamedTuple):
    items: dict[str, tuple[str, str]]  # each one's gold labels and text
    predictions: np.ndarray  # seeds × items
    stand_ins: set[str]
    labels: set[str]


def _read(path: Path, split: str) -> _Answers:
    items, seeds, stand_ins = {}, dict[str, dict[str, str]](), set()
    with open_sheet(
        path, [Column(x, (x,)) for x in (*PLACE_COLUMNS, *ANSWER_COLUMNS, "stand_ins")]
    ) as sheet:
        texts = slice(
            sheet.header.index(sheet.found["item"]) + 1, sheet.header.index(sheet.found["gold"])
        )
        labels = {name.removeprefix("p_") for name in sheet.header if name.startswith("p_")}
        for row in sheet:
            if (values := row.values)["split"] == split:
                text = " | ".join(unescape_formula(str(cell)) for cell in row.cells[texts])
                gold, prediction = (unescape_formula(values[x]) for x in ANSWER_COLUMNS)
                items[values["item"]] = gold, text
                seeds.setdefault(values["seed"], {})[values["item"]] = prediction
                stand_ins.add(values["stand_ins"])
    if not items or any(len(each) != len(items) for each in seeds.values()):
        raise InputError(f"{path}: lacks {split} rows; `run` writes it again")
    items = dict(sorted(items.items(), key=lambda pair: (len(pair[0]), pair[0])))
    predictions = np.array([[seed[item] for item in items] for seed in seeds.values()])
    return _Answers(items, predictions, stand_ins, labels)


def contrast_results(first_path: Path, second_path: Path, split: str) -> dict[str, Any]:
    """Accuracy, or with several gold labels the framing paper's micro-F.

    The interval is a bootstrap's: both get the same items, and each its own seeds.
    """
    first, second = _read(first_path, split), _read(second_path, split)
    if first.items != second.items:
        raise InputError(f"{second_path}: has other {split} items than {first_path}")
    # Several labels are joined by a semicolon, which a single label may hold too.
    gold = [[x] if x in first.labels else x.split("; ") for x, _ in first.items.values()]
    first_hits, second_hits = (
        np.array([list(map(list.__contains__, gold, row)) for row in answers.predictions])
        for answers in (first, second)
    )
    *scores, interval = paired_bootstrap(first_hits, second_hits, np.array(list(map(len, gold))))
    usual = [
        [Counter(x).most_common(1)[0][0] for x in each.predictions.T.tolist()]
        for each in (first, second)
    ]
    rows = [
        dict(zip(DISAGREEMENT, (item, labels, one, other, text), strict=True))
        for (item, (labels, text)), one, other in zip(first.items.items(), *usual, strict=True)
        if one != other
    ]
    return {
        "split": split,
        "items": len(gold),
        "first": scores[0],
        "second": scores[1],
        "difference": scores[0] - scores[1],
        "interval": list(interval),
        "disagreements": rows,
        "stand_ins": sorted(filter(None, first.stand_ins | second.stand_ins)),
    }
