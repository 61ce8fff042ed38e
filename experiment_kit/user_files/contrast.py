"""Comparing two systems item by item. Each is a result of `run`, or any program's predictions."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.user_files import Column, open_sheet, unescape_formula
from experiment_kit.user_files.columns import OTHERS_PREDICTIONS, simplified
from experiment_kit.user_files.pairing import KeyedRows, by_value, pair_every_row

RESAMPLES = 2000
DISAGREEMENT = ("item", "gold", "first", "second", "text")
OPTIONAL = [Column(name, (name,), required=False) for name in ("seed", "split", "stand_ins")]
GOLD = Column("gold", ("gold", "label"), required=False)


class Texts(NamedTuple):
    """How a paper's items are recognised in another program's table."""

    names: Mapping[str, Sequence[str]]  # Each part's column in items.csv, and its usual names.
    key: Callable[[str], str]  # What a text shares with its copy in items.csv.
    has_ids: bool  # The column `item` has the items' own ids, and not just their numbers.


class _Side(NamedTuple):
    seeds: list[KeyedRows]  # Their answers are the predictions.
    gold: list[str]  # Of the first seed's rows, or none.
    labels: list[str]  # All that a run knew, or none for another program.
    stand_ins: str
    is_ours: bool


def _key(label: str) -> str:
    return by_value(" ".join(unescape_formula(label).casefold().split()))


def _read(path: Path, split: str, column: str | None) -> _Side:
    names = ("prediction", *OTHERS_PREDICTIONS)
    wanted = Column("prediction", names, option="--prediction-column", chosen_elsewhere=column)
    by_seed: dict[str, list[Any]] = {}
    with open_sheet(path, [wanted, GOLD, *OPTIONAL]) as sheet:
        for row in sheet:
            if row.values.get("split", split) == split:
                by_seed.setdefault(row.values.get("seed", ""), []).append(row)
    if not by_seed:
        raise InputError(f"{path}: has no {split} rows")
    [first, *_], is_ours = by_seed.values(), "stand_ins" in sheet.found
    return _Side(
        [
            KeyedRows.of(
                sheet, rows, [x.values["prediction"] for x in rows], [*sheet.found.values()]
            )
            for rows in by_seed.values()
        ],
        [unescape_formula(row.values["gold"]) for row in first if "gold" in row.values],
        [name[2:] for name in sheet.header if is_ours and name.startswith("p_")],
        first[0].values.get("stand_ins", ""),
        is_ours,
    )


def _keyed(rows: KeyedRows, texts: Texts, by_item: bool) -> KeyedRows:
    """Give another program's table the same keys as ours."""
    columns = dict(rows.columns)
    for name, usual in texts.names.items():
        if cells := rows.find(*usual):
            columns[name] = cells if by_item else list(map(texts.key, map(unescape_formula, cells)))
    if (by_item or texts.has_ids) and rows.find("item"):
        columns = {x: y for x, y in columns.items() if simplified(x) != "id"}
        columns["id"] = rows.find("item")
    # Every row must find its pair, even one with no prediction.
    return replace(rows, columns=columns, answers=[(answer,) for answer in rows.answers])


def scores(weights: np.ndarray, gold: np.ndarray, guessed: np.ndarray, metric: str) -> np.ndarray:
    """The framing paper's F for each row of item `weights`. Micro-F is accuracy with one label.

    `gold` and `guessed` have a row for each item, and a 1 in the column of each of its labels.
    """
    hits, golds = weights @ (gold * guessed), weights @ gold
    if metric != "macro-f":
        return hits.sum(axis=1) / golds.sum(axis=1)
    guesses = weights @ (guessed * gold.sum(axis=1, keepdims=True))
    return (2 * hits / np.maximum(golds + guesses, 1)).mean(axis=1)


def bootstrap(gold: np.ndarray, sides: Sequence[Sequence[np.ndarray]], metric: str) -> np.ndarray:
    """Return each side's score, and then its score in each resample.

    A resample gives both sides the same items, and each its own seeds.
    """
    random = np.random.default_rng(0)

    def times_drawn(count: int) -> np.ndarray:
        drawn = random.multinomial(count, np.full(count, 1 / count), RESAMPLES)
        return np.vstack([np.ones(count), drawn])

    def seed_weights(count: int) -> np.ndarray:
        """A few seeds show their spread only roughly, so it is stretched as in Student's t."""
        stretch = np.sqrt(count / random.chisquare(max(count - 1, 1), 1 + RESAMPLES))
        return 1 + stretch * (times_drawn(count).T - 1)

    items = times_drawn(len(gold))
    by_seed = (np.array([scores(items, gold, seed, metric) for seed in side]) for side in sides)
    return np.array([(seed_weights(len(each)) * each).mean(axis=0) for each in by_seed])


def contrast(
    paths: Sequence[Path], texts: Texts, split: str, metric: str, column: str | None, **pairing: Any
) -> dict[str, Any]:
    sides = [_read(path, split, column) for path in paths]
    truth = max(sides, key=lambda side: (side.is_ours, bool(side.gold)))
    if not truth.gold or not all(truth.gold):
        raise InputError(f"{paths[0]}: neither table gives every item a label in a column `gold`")
    are_ours = all(side.is_ours for side in sides)
    if are_ours and sides[0].gold != sides[1].gold:
        raise InputError(f"{paths[1]}: has other {split} items than {paths[0]}")
    # Several labels are joined by a semicolon, which a single label may hold too.
    gold = [[x] if x in truth.labels else x.split(";") for x in truth.gold]
    labels = list(dict.fromkeys(map(_key, truth.labels or [x for each in gold for x in each])))
    items, parts = _keyed(truth.seeds[0], texts, are_ours), [[name] for name in texts.names]

    def in_order(rows: KeyedRows, is_ours: bool) -> list[str]:
        pairs = pair_every_row(items, _keyed(rows, texts, are_ours), texts=parts, **pairing)
        # A prediction that is no label counts as wrong, unless it may be a label by another name.
        predicted = set(map(_key, rows.answers)) - {""}
        unknown, unused = predicted - set(labels), set(labels) - predicted
        if unknown and unused and not is_ours:
            raise InputError(
                f"{rows.name}: predicts {min(unknown)!r}, which is no label, and never "
                f"{min(unused)!r}. Rename it, or empty its cells to count them as wrong"
            )
        return [unescape_formula(rows.answers[row]) for _, row in pairs]

    def matrix(rows: Sequence[Sequence[str]]) -> np.ndarray:
        keys = [set(map(_key, row)) for row in rows]
        return np.array([[label in row for label in labels] for row in keys], float)

    guesses = [[in_order(rows, side.is_ours) for rows in side.seeds] for side in sides]
    guessed = [[matrix([[x] for x in seed]) for seed in side] for side in guesses]
    first, second = bootstrap(matrix(gold), guessed, metric)
    usual = [[Counter(x).most_common(1)[0][0] for x in zip(*y, strict=True)] for y in guesses]
    shown = truth.seeds[0]
    names = shown.find("item", "id") or range(1, len(gold) + 1)
    wording = [cells for each in texts.names.values() if (cells := shown.find(*each))]
    return {
        "split": split,
        "metric": metric,
        "items": len(gold),
        "seeds": [len(side.seeds) for side in sides],
        "first": first[0],
        "second": second[0],
        "difference": first[0] - second[0],
        "interval": np.percentile((first - second)[1:], [2.5, 97.5]).tolist(),
        "disagreements": [
            dict(
                zip(
                    DISAGREEMENT,
                    (*row[:4], " | ".join(map(unescape_formula, row[4:]))),
                    strict=True,
                )
            )
            for row in zip(names, truth.gold, *usual, *wording, strict=True)
            if _key(row[2]) != _key(row[3])
        ],
        "stand_ins": list(dict.fromkeys(side.stand_ins for side in sides if side.stand_ins)),
    }
