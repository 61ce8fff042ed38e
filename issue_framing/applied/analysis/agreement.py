"""Measuring how far coders' labels for the same texts agree. An empty tuple is a missing label."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain, combinations
from statistics import fmean
from typing import Any

from sklearn.metrics import cohen_kappa_score

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import quoted
from experiment_kit.user_files.pairing import KeyedRows, pair_rows
from issue_framing.applied.label_files import LabelFile
from issue_framing.applied.labels import Labels, in_common_terms
from issue_framing.metric import score

LISTED_LABELS = 5


def _kappa(first: Sequence[object], second: Sequence[object]) -> float:
    # Where both always give one and the same answer κ is 0/0, but they do agree.
    return 1.0 if len({*first, *second}) == 1 else float(cohen_kappa_score(first, second))


def agreement(first: Sequence[Labels], second: Sequence[Labels]) -> dict[str, Any]:
    """Cohen's κ and macro-F on the texts that both coders labelled.

    For F, each coder in turn is the gold standard, and the other's first label is the prediction.
    """
    first, second = zip(
        *(pair for pair in zip(first, second, strict=True) if all(pair)), strict=True
    )
    labels = sorted({label for each in (*first, *second) for label in each})
    by_label = {
        x: _kappa([x in each for each in first], [x in each for each in second]) for x in labels
    }
    tops = [each[0] for each in first], [each[0] for each in second]
    is_single = all(len(each) == 1 for each in (*first, *second))
    return {
        "sentences": len(first),
        "macro_f_first_as_gold": score(first, tops[1], labels)["macro_f"],
        "macro_f_second_as_gold": score(second, tops[0], labels)["macro_f"],
        "kappa": _kappa(*tops) if is_single else fmean(by_label.values()),
        "kappa_by_label": by_label,
    }


def alpha(units: Sequence[Sequence[Hashable]]) -> float:
    """Krippendorff's α for nominal values. Each unit holds two or more coders' values."""

    def unlike_pairs(values: Sequence[Hashable]) -> int:
        return len(values) ** 2 - sum(count**2 for count in Counter(values).values())

    values = list(chain(*units))
    observed = sum(unlike_pairs(unit) / (len(unit) - 1) for unit in units)
    expected = unlike_pairs(values) / (len(values) - 1)
    return 1 - observed / expected if expected else 1.0  # As for κ, 0/0 is full agreement.


def reliability(coders: Sequence[Sequence[Labels]]) -> dict[str, Any]:
    """Krippendorff's α for all coders, and the `agreement` of each pair of them.

    If any text has several labels, α is the mean over labels of α for that label's presence.
    """
    units = [unit for row in zip(*coders, strict=True) if len(unit := [x for x in row if x]) > 1]
    given = set(chain(*units))
    by_label = {
        label: alpha([[label in each for each in unit] for unit in units])
        for label in sorted(set(chain(*given)))
    }
    is_single = all(len(each) == 1 for each in given)
    pairs = {
        (one, other): agreement(first, second)
        for (one, first), (other, second) in combinations(enumerate(coders, 1), 2)
        if any(map(all, zip(first, second, strict=True)))
    }
    return (pairs[1, 2] if len(coders) == 2 else {}) | {
        "coders": len(coders),
        "sentences": len(units),
        "kappa": fmean(each["kappa"] for each in pairs.values()),
        "alpha": alpha(units) if is_single else fmean(by_label.values()),
        "alpha_by_label": by_label,
        "pairs": [{"coders": pair, **scores} for pair, scores in pairs.items()],
    }


def side_by_side(
    files: Sequence[LabelFile],
    id_column: str | None = None,
    by_position: bool = False,
    may_be_apart: bool = False,
) -> list[list[Labels]]:
    """Line up the coders' labels, with one name for each label. A coder may lack some rows.

    A file that has hardly a row in common with the others is refused, unless `may_be_apart`.
    """
    columns = in_common_terms([file.rows for file in files])
    keyed = [replace(x.keyed(), answers=y) for x, y in zip(files, columns, strict=True)]
    _point_out_unshared_labels(keyed, columns)
    if len({each.name for each in keyed}) == 1:  # These are columns of one table.
        return columns
    units = pair_rows(keyed, id_column, by_position)
    for side, file in enumerate(keyed):
        rows = [unit[side] for unit in units if unit.count(None) == len(files) - 1]
        alone = [row for row in rows if row is not None]
        if alone and len(file) - len(alone) < 2 and not may_be_apart:
            raise InputError(f"{file.name}: its rows do not match those of any other file")
        if labelled := [row for row in alone if columns[side][row]]:
            log.warning(
                f"{file.place(min(labelled))}: no other coder has this row, so it does not count. "
                f"{file.name} has {len(labelled):,} such row(s)."
            )
    return [
        [() if (row := unit[side]) is None else column[row] for unit in units]
        for side, column in enumerate(columns)
    ]


def _point_out_unshared_labels(
    files: Sequence[KeyedRows], columns: Sequence[Sequence[Labels]]
) -> None:
    """Such a label always counts as disagreement, and is often no category at all."""
    users = Counter(label for column in columns for label in set(chain(*column)))
    places: dict[str, str] = {}
    for file, column in zip(files, columns, strict=True):
        for row, labels in enumerate(column):
            for label in labels:
                if users[label] == 1 and label not in places:
                    places[label] = file.place(row)
    if places:
        listed = [f"{quoted(label)} ({places[label]})" for label in sorted(places)[:LISTED_LABELS]]
        log.warning(
            f"Only one coder uses {len(places):,} of the labels, such as {', '.join(listed)}. "
            "Check for another spelling, a mark for a missing label, or an extra header row."
        )


def by_coder(file: LabelFile, coder_column: str) -> dict[str, LabelFile]:
    """Split a file that has a row for each text and coder. The coders are sorted by name."""
    whole, rows_of = file.keyed(), defaultdict(list)
    for row, coder in enumerate(whole.column(coder_column)):
        if coder.strip():
            rows_of[coder.strip()].append(row)
        elif file.rows[row]:
            raise InputError(f"{whole.place(row)}: the row has a label but no coder")
    if len(rows_of) < 2:
        raise InputError(f"{file.path}: column {coder_column!r} names only one coder")
    files = {}
    for coder, rows in sorted(rows_of.items()):
        part = whole.select(f"coder {coder!r}", rows)
        keys = {role: list(cells) for role, cells in part.keys.items()}
        files[coder] = LabelFile(file.path, [file.rows[row] for row in rows], keys, part)
    return files
