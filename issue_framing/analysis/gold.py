"""A person's labels for predicted rows, and the signs that they cannot correct shares."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.stats import binom, mannwhitneyu

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import undefuse
from issue_framing.analysis.frame_map import FrameMap
from issue_framing.analysis.predicted import PredictedRows, only_frames
from issue_framing.analysis.sampling import is_filled, refuse_uncertain
from issue_framing.data.labels import Labels, split_labels

FALSE_ALARMS = 1e-4  # how seldom a random sample is taken for another kind
TRAINED = "Unless the sample was drawn afresh after training, the intervals are wrong."


def gold_in_column(predicted: PredictedRows) -> dict[int, str]:
    """The filled cells of the role `gold`, by row number."""
    cells, keys = predicted.values["gold"], predicted.values.get("key")
    filled = {row: cells[row] for row in predicted.with_text().tolist() if is_filled(cells[row])}
    for row in filled if keys else ():
        refuse_uncertain(f"{predicted.name}, row {row + 1}", predicted.values["key"][row])
    return filled


def validated(
    predicted: PredictedRows, cells: Mapping[int, str], frame_map: FrameMap, model: Path | None
) -> tuple[PredictedRows, dict[int, Labels]]:
    """The predictions and the sample's labels, both in the map's names."""
    known = [*frame_map.names.values(), *predicted.frames]
    labels = split_labels(list(cells.values()), None, known)
    if not any(labels):
        raise InputError(f"{predicted.name}: no row has a gold label")
    frame_map = frame_map.among([*chain(*labels), *predicted.frames])
    gold = {row: frame_map(each) for row, each in zip(cells, labels, strict=True) if each}
    if predicted.multi_label:
        gold = {row: only_frames(each) for row, each in gold.items()}
    _check_random(predicted, list(gold))
    predicted = predicted.mapped(frame_map)
    texts = (undefuse(predicted.values["text"][row]) for row in gold)
    seen = _trained_on(model, list(texts)) if model else None
    if seen is None:
        _check_errors(predicted, gold)
    elif any(seen):
        log.warning(f"The model trained on {sum(seen):,} of the labelled texts. {TRAINED}")
    return predicted, gold


def _trained_on(model: Path, texts: list[str]) -> list[bool] | None:
    from issue_framing.classifier.model import FrameModel

    if (seen := FrameModel.read(model).trained_on(texts)) is None:
        log.warning(f"{model} does not record which texts it trained on.")
    return seen


def _check_random(predicted: PredictedRows, sample: list[int]) -> None:
    """The model is as sure of a random sample, if it has not trained on it, as of the rest."""
    doubt, rest = predicted.doubt(), np.setdiff1d(predicted.with_text(), sample)
    if not len(rest):
        return
    test = mannwhitneyu(doubt[sample], doubt[rest], method="asymptotic")
    if not test.pvalue < FALSE_ALARMS:
        return
    less_sure = test.statistic / (len(sample) * len(rest))
    if less_sure > 0.9:
        raise InputError(
            f"{predicted.name}: the labelled rows are the model's most uncertain ones, so they are "
            "no random sample and cannot correct shares; draw one with `sample`"
        )
    log.warning(
        f"The model is {'less' if less_sure > 0.5 else 'more'} sure of the labelled rows than of "
        "the rest. If they are not a random sample, or it trained on them, the intervals are wrong."
    )


def _check_errors(predicted: PredictedRows, gold: Mapping[int, Labels]) -> None:
    """Nearly all right is odd for a model that expects far fewer, and all right is for any."""
    rows = [row for row in gold if predicted.labels[row]]
    right = sum(not set(predicted.labels[row]).isdisjoint(gold[row]) for row in rows)
    if not rows or right < 0.95 * len(rows):
        return
    sureness = predicted.probabilities[rows].max(axis=1).mean()
    expected = min(sureness, 0.9) if right == len(rows) else sureness
    if binom.sf(right - 1, len(rows), expected) < 0.01:
        log.warning(
            f"The model agrees with {right:,} of {len(rows):,} labels, so it may have trained on "
            f"them; --model checks that. {TRAINED}"
        )
