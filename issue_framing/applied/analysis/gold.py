"""A person's labels for a sample of predicted rows, and the signs that it is not a fair sample."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.stats import binom, chisquare, hypergeom, mannwhitneyu, rankdata

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import unescape_formula
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.analysis.groups import Groups, listed
from issue_framing.applied.analysis.predicted import PredictedRows, only_frames
from issue_framing.applied.analysis.sampling import FilledCells, weights_from_keys
from issue_framing.applied.labels import Labels, split_labels

if TYPE_CHECKING:
    from issue_framing.applied.classifier.loading import AnyFrameModel

FALSE_ALARMS = 1e-4  # how seldom a random sample is taken for another kind
UNLIKELY = 0.01  # the same, where a false alarm costs little
DRAW_AGAIN = "Draw a new sample with another --seed."


class GoldSample(NamedTuple):
    """The labels of a random sample and their weights, by row number in the predicted file."""

    labels: dict[int, Labels]
    # How many unlabelled texts each row stands for. None if all rows had the same chance.
    stands_for: dict[int, float] | None


def checked_sample(
    predicted: PredictedRows,
    filled: FilledCells,
    groups: Groups,
    frame_map: FrameMap,
    model: "AnyFrameModel | None",
) -> tuple[PredictedRows, GoldSample]:
    """The predictions and the sample's labels, both with the frames that the map gives them."""
    known = [*frame_map.names.values(), *predicted.frames]
    labels = split_labels(list(filled.labels.values()), None, known)
    if not any(labels):
        raise InputError(f"{predicted.name}: no row has a gold label")
    frame_map = frame_map.between(list(chain(*labels)), predicted.frames)
    gold = {row: frame_map(each) for row, each in zip(filled.labels, labels, strict=True) if each}
    if predicted.multi_label:
        gold = {row: only_frames(each) for row, each in gold.items()}

    keys = {row: key for row, key in filled.keys.items() if row in gold}
    has_keys = bool(keys) and all(key.startswith("random") for key in keys.values())
    stands_for = weights_from_keys(keys, predicted)
    # A sheet that was drawn by groups is random, but the model may be surer of some groups.
    if stands_for is None:
        if not has_keys:
            stands_for = _weights_from_groups(predicted, gold, groups)
        _check_uncertainty(predicted, list(gold), groups if stands_for else None)
    predicted, sample = predicted.mapped(frame_map), GoldSample(gold, stands_for)
    if model is None or not _check_training_texts(predicted, sample, model, has_keys):
        _check_errors(predicted, gold)
    return predicted, sample


def _weights_from_groups(
    predicted: PredictedRows, gold: Mapping[int, Labels], groups: Groups
) -> dict[int, float] | None:
    """Weights for a user's own sample, if it seems to have been drawn group by group.

    They are valid for a simple random sample too, so a false alarm does no harm.
    """
    has_text = set(predicted.with_text().tolist())
    by_name = {name: own for name, rows in groups.rows.items() if (own := has_text & set(rows))}
    members = list(by_name.values())
    sizes = np.array(list(map(len, members)))
    counts = np.array([sum(row in gold for row in rows) for rows in members])
    expected = sizes * len(gold) / sizes.sum()
    if np.allclose(counts, expected):
        return None
    are_equal = (counts == np.minimum(sizes, counts.max())).all()
    if not are_equal and chisquare(counts, expected).pvalue >= UNLIKELY:
        return None
    log.warning(
        "The groups were not labelled in proportion to their sizes, so the sample is taken to be "
        "random within each group, and the overall shares weight the groups by size."
    )
    if unlabelled := [name for name, count in zip(by_name, counts, strict=True) if not count]:
        log.warning(
            f"The overall shares hold only if the model errs in {listed(unlabelled)} as it does in "
            "the groups that have labels."
        )
    return {
        row: len(rows) / count - 1
        for rows, count in zip(members, counts.tolist(), strict=True)
        for row in rows
        if row in gold
    }


def _check_uncertainty(predicted: PredictedRows, sample: list[int], within: Groups | None) -> None:
    """A model is as sure of a random sample that it has not trained on as of the other rows."""
    uncertainty = predicted.uncertainty().astype(float)
    rest = np.setdiff1d(predicted.with_text(), sample)
    if not len(rest):
        return
    for rows in filter(None, within.rows.values()) if within else ():
        uncertainty[rows] = (rankdata(uncertainty[rows]) - 0.5) / len(rows)
    test = mannwhitneyu(uncertainty[sample], uncertainty[rest], method="asymptotic")
    if not test.pvalue < FALSE_ALARMS:
        return
    less_sure = test.statistic / (len(sample) * len(rest))
    if less_sure > 0.9:
        raise InputError(
            f"{predicted.name}: the labelled rows are the model's most uncertain ones, so they are "
            "not a random sample and cannot correct shares; draw one with `sample`"
        )
    log.warning(
        f"The model is {'less' if less_sure > 0.5 else 'more'} sure of the labelled rows than of "
        "the rest. If they are not a random sample, or it trained on them, the intervals are wrong."
    )


def _check_training_texts(
    predicted: PredictedRows, sample: GoldSample, model: "AnyFrameModel", has_keys: bool
) -> bool:
    """Warn if the sample holds more training texts than a draw made after training would.

    Returns whether the model records its training texts, so that the check could be made.
    """

    def trained_on(rows: Iterable[int]) -> list[bool] | None:
        return model.trained_on([unescape_formula(predicted.values["text"][row]) for row in rows])

    if (seen := trained_on(sample.labels)) is None:
        log.warning("The model does not record which texts it trained on.")
        return False
    if not any(seen):
        return True
    texts = predicted.with_text().tolist()
    seen_in_file = sum(trained_on(texts) or ())
    # A weighted sample is judged as a simple one of its effective size.
    weights = 1 + np.array([(sample.stands_for or {}).get(row, 0) for row in sample.labels])
    size = round(weights.sum() ** 2 / (weights**2).sum())
    found = round(size * np.average(seen, weights=weights))
    count = f"The model trained on {sum(seen):,} of the labelled texts"
    if hypergeom.sf(found - 1, len(texts), seen_in_file, size) < FALSE_ALARMS:
        log.warning(f"{count}, more than chance explains, so the intervals are wrong. {DRAW_AGAIN}")
    elif not has_keys:
        log.info(f"{count}. That does no harm if they were drawn at random after training.")
    return True


def _check_errors(predicted: PredictedRows, gold: Mapping[int, Labels]) -> None:
    """Warn if the model is right far more often than it expects to be, or if it is never wrong."""
    rows = [row for row in gold if predicted.labels[row]]
    right = sum(not set(predicted.labels[row]).isdisjoint(gold[row]) for row in rows)
    if not rows or right < 0.95 * len(rows):
        return
    sureness = predicted.probabilities[rows].max(axis=1).mean()
    expected = min(sureness, 0.9) if right == len(rows) else sureness
    if binom.sf(right - 1, len(rows), expected) < UNLIKELY:
        log.warning(
            f"The model agrees with {right:,} of {len(rows):,} labels. If it trained on them, the "
            "intervals are wrong. Give --model to have that checked."
        )
