"""Shares overall and by group: counted, or corrected with a person's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from experiment_kit.errors import log
from issue_framing.analysis.correction import corrected, reliance
from issue_framing.analysis.groups import ALL
from issue_framing.analysis.predicted import PredictedRows
from issue_framing.analysis.shares import Shares, tally
from issue_framing.classifier.label_kinds import indicators
from issue_framing.data.labels import Labels

FEW_LABELS = 30
LISTED_GROUPS = 8

Table = tuple[list[str], list[list[Any]]]


@dataclass(frozen=True)
class GroupSummary:
    """Without labels the shares are the counted ones, and the truth may be anything from 0 to 1."""

    group: str
    rows: int
    framed: int
    labelled: int
    shares: dict[str, float | None]
    intervals: dict[str, tuple[float, float]]
    counted: dict[str, float | None]


@dataclass(frozen=True)
class Summary:
    frames: list[str]  # the most frequent first
    overall: GroupSummary
    groups: list[GroupSummary]
    unit: str  # what the shares are of: "frames" given, or "texts"

    @property
    def is_corrected(self) -> bool:
        return self.overall.labelled > 0

    def table(self, by: str | None) -> Table:
        """A row for each group. Corrected shares add their limits, and a last row for all texts."""
        header = [by or "group", "rows", "with a frame", *self.frames]
        groups = [*self.groups, self.overall] if by and self.is_corrected else self.groups
        rows: list[list[Any]] = [[x.group, x.rows, x.framed, *x.shares.values()] for x in groups]
        if self.is_corrected:
            header += ["labelled", *(f"{x} {end}" for x in self.frames for end in ("low", "high"))]
            for row, each in zip(rows, groups, strict=True):
                row += [each.labelled, *chain(*each.intervals.values())]
        return header, rows

    def long_table(self, by: str | None) -> Table:
        """A row for each group and frame, which fits a terminal."""
        header = [by or "group", "labelled", "frame", "counted", "corrected", "95% from", "to"]
        return header, [
            [x.group, x.labelled, frame, x.counted[frame]]
            + ([x.shares[frame], *x.intervals[frame]] if x.labelled else [None] * 3)
            for x in [self.overall, *(self.groups if by else ())]
            for frame in self.frames
            if x.rows
        ]


def counted_summary(predicted: PredictedRows, shares: Shares) -> Summary:
    everything = replace(
        tally(predicted, {ALL: range(len(predicted.labels))}), frames=shares.frames
    )
    groups = [_counted(shares, group) for group in shares.groups]
    unit = "texts" if predicted.multi_label else "frames"
    return Summary(shares.frames, _counted(everything, ALL), groups, unit)


def _counted(shares: Shares, group: str) -> GroupSummary:
    counted = dict(zip(shares.frames, shares.of(group), strict=True))
    unknown = dict.fromkeys(shares.frames, (0.0, 1.0))
    return GroupSummary(
        group, shares.rows[group], shares.framed[group], 0, counted, unknown, counted
    )


def corrected_summary(
    predicted: PredictedRows, groups: Mapping[str, Sequence[int]], gold: Mapping[int, Labels]
) -> Summary:
    """`gold` holds the labels of a random sample, by row number."""
    lacking = sorted({label for each in gold.values() for label in each} - set(predicted.frames))
    if lacking:
        log.warning(
            f"The model lacks these labels, so their shares rest on the sample alone: "
            f"{'; '.join(lacking)}. If they are its frames by other names, give --map."
        )
    frames, texts = [*predicted.frames, *lacking], predicted.with_text()
    if empty := len(predicted.labels) - len(texts):
        log.info(f"The shares leave out {empty:,} rows without a text.")
    probabilities = np.pad(predicted.probabilities, [(0, 0), (0, len(lacking))]).astype(float)
    truth = indicators([gold.get(row, ()) for row in range(len(probabilities))], frames)
    in_sample = np.isin(np.arange(len(truth)), list(gold))
    in_rest = np.isin(np.arange(len(truth)), texts) & ~in_sample
    # One λ serves all groups, as a group's few labels would give a wild one.
    weight = reliance(truth[in_sample].astype(float), probabilities[in_sample])

    def estimate(rows: np.ndarray) -> np.ndarray:
        sample, rest = rows[in_sample[rows]], probabilities[rows[in_rest[rows]]]
        return np.array(corrected(truth[sample].astype(float), probabilities[sample], rest, weight))

    order = np.argsort(-estimate(texts)[0], kind="stable")
    frames = [frames[column] for column in order]

    def correct(counted: GroupSummary, rows: np.ndarray) -> GroupSummary:
        if not (labelled := int(in_sample[rows].sum())):
            return counted
        share, low, high = estimate(rows)[:, order].tolist()
        shares = dict(zip(frames, share, strict=True))
        intervals = dict(zip(frames, zip(low, high, strict=True), strict=True))
        return replace(counted, labelled=labelled, shares=shares, intervals=intervals)

    counts = counted_summary(predicted, replace(tally(predicted, groups), frames=frames))
    by_group = [correct(each, np.array(groups[each.group], int)) for each in counts.groups]
    _warn_of_few([each for each in by_group if each.rows])
    return Summary(frames, correct(counts.overall, texts), by_group, "texts")


def _warn_of_few(groups: Sequence[GroupSummary]) -> None:
    def listed(names: list[str]) -> str:
        more = len(names) - LISTED_GROUPS
        return ", ".join(names[:LISTED_GROUPS]) + (f" and {more:,} more" if more > 0 else "")

    if few := [f"{x.group} has {x.labelled}" for x in groups if 0 < x.labelled < FEW_LABELS]:
        log.warning(f"Too few labels (under {FEW_LABELS}) to say much: {listed(few)}.")
    if none := [each.group for each in groups if not each.labelled]:
        log.warning(
            f"Too few labels (none) to correct {listed(none)}: the shares there are the model's "
            "counts, and the intervals run from 0 to 1."
        )
