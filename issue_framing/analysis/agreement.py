"""How far people's labels for the same sentences agree. An empty `Labels` is a missing one."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain, combinations
from statistics import fmean
from typing import Any

from sklearn.metrics import cohen_kappa_score

from experiment_kit.errors import InputError, log
from issue_framing.data.label_files import LabelFile
from issue_framing.data.labels import Labels
from issue_framing.metric import score


def _kappa(first: Sequence[object], second: Sequence[object]) -> float:
    # Where both always give one and the same answer κ is 0/0, but they do agree.
    return 1.0 if len({*first, *second}) == 1 else float(cohen_kappa_score(first, second))


def agreement(first: Sequence[Labels], second: Sequence[Labels]) -> dict[str, Any]:
    """Of sentences that both labelled. For F, each is gold for the other's first label."""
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
    return 1 - observed / expected if expected else 1.0  # as in `_kappa`


def reliability(coders: Sequence[Sequence[Labels]]) -> dict[str, Any]:
    """α, and `agreement` for each pair. Like κ, α with several labels is the mean over labels."""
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


def side_by_side(files: Sequence[LabelFile]) -> list[list[Labels]]:
    """By id or text where all files have one, so that a coder may lack rows; else by position."""
    first = files[0]
    if all(file.path == first.path for file in files):  # a column may end in empty cells
        length = max(len(file.rows) for file in files)
        return [file.rows + [()] * (length - len(file.rows)) for file in files]
    role = next((role for role in first.keys if all(role in x.keys for x in files)), None)
    if role is None or all(file.keys[role] == first.keys[role] for file in files):
        return [file.rows_in_order_of(first) for file in files]
    for file in files:
        if repeated := [key for key, count in Counter(file.keys[role]).items() if count > 1]:
            raise InputError(
                f"{file.path}: the {role} {repeated[0][:40]!r} is repeated, so the {role}s do not "
                "match the other files' one to one"
            )
    holders = Counter(key for file in files for key in file.keys[role])
    for file in files:
        shared = sum(holders[key] > 1 for key in file.keys[role])
        if shared < 2:
            raise InputError(f"{file.path}: its {role}s do not match those of any other file")
        if alone := len(file.rows) - shared:
            log.warning(f"{file.path}: {alone:,} {role}s are in no other file, and do not count.")
    log.info(f"The rows were matched by {role}.")
    by_key = [dict(zip(file.keys[role], file.rows, strict=True)) for file in files]
    return [[labels.get(key, ()) for key in holders] for labels in by_key]
