"""A person's labels for a sample of the predicted rows, and how much each of them weighs."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Row, Sheet, is_missing
from experiment_kit.user_files.cells import as_text
from experiment_kit.user_files.columns import simplified
from experiment_kit.user_files.pairing import by_value, plain_text
from issue_framing.applied.analysis.groups import Groups
from issue_framing.applied.analysis.sampling import RANDOM_KEY, RankedTexts, drawn_groups
from issue_framing.applied.labels import Labels
from issue_framing.applied.model_output import PredictedRows

RAKING_ROUNDS = 30


class GoldSample(NamedTuple):
    """A random sample, by row number in the predicted file."""

    labels: dict[int, Labels]
    stands_for: np.ndarray  # for each row, how many unlabelled texts it stands for
    skipped: float  # the part of the drawn rows that the person passed over
    is_drawn: bool  # whether `sample` drew it, which takes single rows and never whole articles
    is_by_groups: bool


def rows_of_sheet(
    sheet: Sheet,
    predicted: PredictedRows,
    header: Sequence[str],
    rows: Sequence[Row],
    kinds: Sequence[Hashable],
) -> dict[int, Row]:
    """Find the rows of a filled sheet among the `rows` of the predicted file, by their keys.

    A key names only a text. Among that text's copies, the row is the one whose other cells agree
    best. Copies that agree equally well must be of the same one of the `kinds`.
    """
    ranked = RankedTexts(predicted)
    all_texts = set(map(plain_text, ranked.texts))
    cells_of = cache(lambda number: _named_cells(header, rows[number]))
    found, taken = dict[int, Row](), dict[int, Row]()
    for row in sheet.rows_of_any_length():
        if not row.values.get("key") and is_missing(row.values["gold"]):
            continue
        text = ranked.texts[rank := _rank(row, ranked, predicted.name)]
        own_text = plain_text(row.values.get("text", text))
        if own_text != plain_text(text) and own_text in all_texts:
            raise InputError(
                f"{row.place}: the text belongs to another sample_key, so cells were moved or "
                "sorted apart from their row; put each key and label back beside its text (the "
                "same `sample` command shows the keys)"
            )
        if (earlier := taken.setdefault(rank, row)) is not row:
            if (label := earlier.values["gold"]).lower() != row.values["gold"].lower():
                raise InputError(f"{row.place}: another row labels this text {label!r}")
            continue
        copies = ranked.rows[bisect_left(ranked.texts, text) : bisect_right(ranked.texts, text)]
        cells = _named_cells(sheet.header, row)
        fits = {x: len(cells & cells_of(x)) for x in copies if x not in found}
        most = max(fits.values())
        best = [number for number, fit in fits.items() if fit == most]
        if len({kinds[number] for number in best}) > 1:
            raise InputError(
                f"{row.place}: {predicted.name} has this text in several groups or clusters, and "
                "no other column shows which copy was drawn; keep the ids or groups in the sheet"
            )
        found[best[0]] = row
    return found


def _named_cells(header: Sequence[str], row: Row) -> set[tuple[str, str]]:
    cells = (by_value(plain_text(as_text(cell))) for cell in row.cells)
    return set(zip(map(simplified, header), cells, strict=True))


def _rank(row: Row, ranked: RankedTexts, source: str) -> int:
    if not (key := RANDOM_KEY.fullmatch(row.values.get("key", ""))):
        raise InputError(
            f"{row.place}: has no sample_key from a random `sample`. Rows drawn with --uncertain "
            "cannot correct shares. If you drew at random yourself, add your labels to the "
            "predicted file and give --gold-column"
        )
    if ranked.signed(key["signed"]) != key[0]:
        raise InputError(
            f"{row.place}: was not drawn from the texts of {source}; the key has been edited, or "
            "texts have been added, removed or changed since"
        )
    return int(key["rank"])


def weighted_sample(
    predicted: PredictedRows, groups: Groups, rows: Mapping[int, Row], labels: dict[int, Labels]
) -> GoldSample:
    """Weight the `labels` of some of the `rows` that a person was given.

    A labelled row stands for the unlabelled rows of the group from which it was drawn. Those that
    the model trained on never weigh more than their part of the file, as it errs less on them.
    """
    sample, rest = list(labels), predicted.has_text()
    rest[sample] = False
    trained, keys = predicted.trained_on, {x: row.values.get("key", "") for x, row in rows.items()}
    if trained[sample].all() and not trained[rest].all():
        raise InputError(
            f"{predicted.name}: the model trained on all {len(sample):,} labelled texts, so they "
            "cannot show its errors; draw a new sample from these predictions"
        )
    drawn, sizes = np.array(drawn_groups([(rows[x].place, keys[x]) for x in sample])).T
    places = {x: int(match["place"]) for x in rows if (match := RANDOM_KEY.fullmatch(keys[x]))}
    is_drawn = places.keys() >= labels.keys()
    if drawn.any():
        covered = sum(size for _, size in set(zip(drawn, sizes, strict=True)))
        if covered != (texts := len(sample) + rest.sum()):
            raise InputError(
                f"{predicted.name}: has {texts:,} texts, but the groups of the labelled rows had "
                f"{covered:,} when they were drawn; label some rows of every group of one sheet"
            )
        unlabelled = sizes - np.bincount(drawn)[drawn]
    else:
        # A person may have drawn group by group. Groups with under two labels count as one.
        counts = np.bincount(groups.numbers[sample], minlength=len(groups.names))
        is_stratum = (counts[groups.numbers] > 1) & (not is_drawn)
        strata = np.where(is_stratum, groups.numbers + 1, 0)
        drawn = strata[sample]
        unlabelled = np.bincount(strata, rest)[drawn]
    weights, is_trained = _raked([(drawn, unlabelled)]), trained[sample].astype(int)
    if weights @ is_trained * rest.sum() > weights.sum() * trained[rest].sum():
        weights = _raked(
            [(is_trained, np.bincount(trained, rest)[is_trained]), (drawn, unlabelled)]
        )
    stands_for = np.zeros(len(rest))
    stands_for[sample] = weights

    # The draw is in random order, so stopping early does no harm. Passing over rows may.
    done = {places[x] for x in sample if is_drawn}
    lost = max(done) - min(places.values()) + 1 - len(done) if done else 0
    if lost:
        log.warning(
            f"{lost:,} drawn rows were left unfilled or deleted, so the intervals allow for any "
            "label in them. Label them, with 'No frame' where no frame fits."
        )
    skipped = lost / (lost + len(sample))
    return GoldSample(labels, stands_for, skipped, is_drawn, len(set(drawn)) > 1)


def _raked(margins: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Scale weights in turn to fit each margin, which gives every row a class and its total."""
    weights = np.ones(len(margins[0][0]))
    for classes, totals in [*margins] * RAKING_ROUNDS:
        sums = np.bincount(classes, weights)[classes]
        weights = weights * totals / np.where(sums, sums, 1)
    return weights
