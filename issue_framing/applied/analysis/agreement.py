"""Measuring how far coders' labels for the same texts agree.

An empty tuple is a missing label. If everybody always gives the same answer, α and κ are 0/0. They
are then None, and are left out of any mean.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, combinations
from statistics import fmean
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import quoted
from experiment_kit.user_files.pairing import KeyedRows, pair_rows
from issue_framing.applied.label_files import TEXTS, labels_in
from issue_framing.applied.labels import Labels, spellings
from issue_framing.metric import score


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's κ for two coders' values."""
    first, second = map(Counter, zip(*pairs, strict=True))
    expected = len(pairs) - sum(first[value] * second[value] for value in first) / len(pairs)
    return 1 - sum(one != other for one, other in pairs) / expected if expected else None


def alpha(units: Sequence[Sequence[Hashable]]) -> float | None:
    """Krippendorff's α for nominal values. Each unit holds two or more coders' values."""

    def unlike_pairs(values: Sequence[Hashable]) -> int:
        return len(values) ** 2 - sum(count**2 for count in Counter(values).values())

    values = list(chain(*units))
    observed = sum(unlike_pairs(unit) / (len(unit) - 1) for unit in units)
    expected = unlike_pairs(values) / (len(values) - 1)
    return 1 - observed / expected if expected else None


def _by_label(name: str, measure: Any, units: Sequence[Sequence[Labels]]) -> dict[str, Any]:
    """The measure for each label's presence, and overall. With several labels, that is the mean."""
    given = set(chain(*units))
    by_label = {
        label: measure([[label in each for each in unit] for unit in units])
        for label in sorted(set(chain(*given)))
    }
    is_single = all(len(each) == 1 for each in given)
    overall = measure(units) if is_single else _mean(by_label.values())
    return {"sentences": len(units), name: overall, f"{name}_by_label": by_label}


def agreement(first: Sequence[Labels], second: Sequence[Labels]) -> dict[str, Any]:
    """Cohen's κ and macro-F on the texts that both coders labelled.

    For F, each coder in turn is the gold standard, and the other's first label is the prediction.
    """
    pairs = list(filter(all, zip(first, second, strict=True)))
    scores = _by_label("kappa", kappa, pairs)
    for side, name in enumerate(("first", "second")):
        gold, guesses = [x[side] for x in pairs], [x[1 - side][0] for x in pairs]
        found = score(gold, guesses, scores["kappa_by_label"])
        scores[f"macro_f_{name}_as_gold"] = found["macro_f"]
    return scores


def reliability(coders: Sequence[Sequence[Labels]]) -> dict[str, Any]:
    """Krippendorff's α for all coders, and the `agreement` of each pair of them."""
    given = (list(filter(None, row)) for row in zip(*coders, strict=True))
    units = [unit for unit in given if len(unit) > 1]
    if len(units) < 2:
        raise InputError("the coders' rows do not match, as under two texts have labels from two")
    pairs = {
        (one, other): agreement(first, second)
        for (one, first), (other, second) in combinations(enumerate(coders, 1), 2)
        if any(map(all, zip(first, second, strict=True)))
    }
    return {
        **(pairs[1, 2] if len(coders) == 2 else {}),
        **_by_label("alpha", alpha, units),
        "coders": len(coders),
        "kappa": _mean(each["kappa"] for each in pairs.values()),
        "pairs": [{"coders": pair, **scores} for pair, scores in pairs.items()],
    }


def side_by_side(
    files: Sequence[KeyedRows], id_column: str | None, by_position: bool
) -> list[list[Labels]]:
    """Line up the coders' labels. A coder may lack some rows."""
    units = pair_rows(files, id_column, by_position, TEXTS)
    if alone := sum(unit.count(None) == len(files) - 1 for unit in units):
        log.warning(f"{alone:,} rows match no other coder's row, so they do not count.")
    return [
        [() if (row := unit[side]) is None else file.answers[row] for unit in units]
        for side, file in enumerate(files)
    ]


def point_out_unshared_labels(files: Sequence[KeyedRows]) -> None:
    """Such a label always counts as disagreement."""
    users = Counter(label for file in files for label in labels_in([file]))
    if alone := sorted(label for label, count in users.items() if count == 1):
        log.warning(
            f"Only one coder uses {', '.join(map(quoted, alone[:20]))}. Merge labels that mean the "
            "same with --map, and name marks for a missing label with --missing."
        )


def by_coder(file: KeyedRows, coder_column: str) -> dict[str, KeyedRows]:
    """Split a file that has a row for each text and coder. The coders are sorted by name."""
    coders, rows_of = file.column(coder_column), defaultdict(list)
    spelling = spellings(coders)
    for row, coder in enumerate(coders):
        if coder:
            rows_of[spelling[coder]].append(row)
        elif file.answers[row]:
            raise InputError(f"{file.place(row)}: the row has a label but no coder")
    return {
        coder: KeyedRows(
            f"coder {coder!r}",
            [file.answers[row] for row in rows],
            {name: [cells[row] for row in rows] for name, cells in file.columns.items()},
            list(map(file.place, rows)),
        )
        for coder, rows in sorted(rows_of.items())
    }
