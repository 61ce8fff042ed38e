"""The table of every dev and test item's predictions, and comparing two such tables."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.runs.plans import Results
from experiment_kit.runs.records import Record
from experiment_kit.spreadsheets import Column, open_sheet, undefuse, write_rows

FILE_NAME = "items.csv"
PLACE, VERDICT = ["seed", "split", "item"], ["gold", "prediction"]
DISAGREEMENT = ["item", "gold", "first", "second", "text"]
RESAMPLES = 2000


class Shown(NamedTuple):
    """An item, as the table shows it."""

    name: str
    texts: Mapping[str, str]
    gold: Sequence[str]


def write_items(
    path: Path,
    results: Results,
    name: str,
    splits: Mapping[str, Sequence[Shown]],
    labels: Sequence[str],
    predictions_of: Callable[[Record], Mapping[str, Sequence[int]]],
) -> None:
    rows, stand_ins = [], "; ".join(results.stand_ins(name))
    for record in results.records(name):
        for split, predicted in predictions_of(record).items():
            items, unknown = splits[split], [[None] * len(labels)] * len(predicted)
            probabilities = record.get("probabilities", {}).get(split, unknown)
            for item, guess, shares in zip(items, predicted, probabilities, strict=True):
                place = [record["seed"], split, item.name, *item.texts.values()]
                rows.append([*place, item.gold, labels[guess], *shares, stand_ins])
    header = [*PLACE, *splits["test"][0].texts, *VERDICT, *(f"p_{x}" for x in labels), "stand_ins"]
    write_rows(path, header, rows)


class _Answers(NamedTuple):
    items: dict[str, tuple[str, str]]  # each one's gold labels and text
    predictions: np.ndarray  # seeds × items
    stand_ins: set[str]


def _read(path: Path, split: str) -> _Answers:
    items, seeds, stand_ins = {}, dict[str, dict[str, str]](), set()
    with open_sheet(path, [Column(x, (x,)) for x in (*PLACE, *VERDICT, "stand_ins")]) as sheet:
        texts = slice(
            sheet.header.index(sheet.found["item"]) + 1, sheet.header.index(sheet.found["gold"])
        )
        for row in sheet:
            if (values := row.values)["split"] == split:
                text = " | ".join(undefuse(str(cell)) for cell in row.cells[texts])
                items[values["item"]] = values["gold"], text
                seeds.setdefault(values["seed"], {})[values["item"]] = values["prediction"]
                stand_ins.add(values["stand_ins"])
    if not items or any(len(each) != len(items) for each in seeds.values()):
        raise InputError(f"{path}: lacks {split} rows; `run` writes it again")
    items = dict(sorted(items.items(), key=lambda pair: (len(pair[0]), pair[0])))
    return _Answers(
        items, np.array([[x[item] for item in items] for x in seeds.values()]), stand_ins
    )


def contrast(first_path: Path, second_path: Path, split: str) -> dict[str, Any]:
    """Accuracy, or with several gold labels the framing paper's micro-F.

    The interval is a bootstrap's: both get the same items, and each its own seeds.
    """
    first, second = _read(first_path, split), _read(second_path, split)
    if first.items != second.items:
        raise InputError(f"{second_path}: has other {split} items than {first_path}")
    gold = [labels.split("; ") for labels, _ in first.items.values()]
    sizes, random = np.array(list(map(len, gold))), np.random.default_rng(0)
    weights = random.multinomial(len(gold), np.full(len(gold), 1 / len(gold)), RESAMPLES)
    scores, resampled = [], []
    for answers in (first, second):
        hits = np.array([list(map(list.__contains__, gold, row)) for row in answers.predictions])
        seeds = random.multinomial(len(hits), np.full(len(hits), 1 / len(hits)), RESAMPLES)
        scores.append(float(hits.mean(axis=0).sum() / sizes.sum()))
        resampled.append((seeds / len(hits) @ hits * weights).sum(axis=1) / (weights @ sizes))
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
        "interval": np.percentile(resampled[0] - resampled[1], [2.5, 97.5]).tolist(),
        "disagreements": rows,
        "stand_ins": sorted(filter(None, first.stand_ins | second.stand_ins)),
    }
