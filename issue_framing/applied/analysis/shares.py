"""Frame shares overall and in each group: counted, corrected with a sample, and compared."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from experiment_kit.errors import log
from issue_framing.applied.analysis.correction import Correction, Interval, difference, model_weight
from issue_framing.applied.analysis.gold import GoldSample
from issue_framing.applied.analysis.groups import ALL, Groups, listed
from issue_framing.applied.analysis.predicted import PredictedRows
from issue_framing.applied.labels import indicators

FEW_LABELS = 30

Limits = tuple[float, float]


@dataclass(frozen=True)
class Shares:
    """How often each frame was predicted in each group."""

    frames: list[str]  # the most frequent first
    groups: dict[str, Counter[str]]
    rows: Counter[str]  # of each group
    framed: Counter[str]  # the rows that have a frame
    read: Counter[str] | None = None  # the rows that a multi-label model read

    def of(self, group: str) -> list[float | None]:
        """Shares of all the frames given, or for a multi-label model of the texts that it read."""
        counts = self.groups[group]
        total = counts.total() if self.read is None else self.read[group]
        return [counts[frame] / total if total else None for frame in self.frames]


@dataclass(frozen=True)
class GroupSummary:
    """One group's figures. Without labels, its shares are counts and its intervals are 0 to 1."""

    group: str
    rows: int
    framed: int
    labelled: int
    shares: dict[str, float | None]
    intervals: dict[str, Limits]
    counted: dict[str, float | None]
    versus: str | None = None  # the group whose shares were subtracted from this one's
    differences: dict[str, tuple[float | None, Limits]] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    frames: list[str]  # the most frequent first
    overall: GroupSummary
    groups: list[GroupSummary]
    grouping: Groups
    counts: Shares
    unit: str  # what the shares are of: "frames" given, or "texts"
    texts: int  # how many rows have a text
    is_weighted: bool = False  # whether the sample was drawn by groups

    @property
    def is_corrected(self) -> bool:
        return self.overall.labelled > 0

    @property
    def has_differences(self) -> bool:
        return any(group.versus for group in self.groups)


def count_frames(predicted: PredictedRows, groups: Mapping[str, Sequence[int]]) -> Shares:
    counts, rows, framed, read = {}, Counter[str](), Counter[str](), Counter[str]()
    for group, numbers in groups.items():
        labels = [predicted.labels[number] for number in numbers]
        counts[group] = Counter(label for each in labels for label in each)
        rows[group], framed[group] = len(labels), sum(map(bool, labels))
        read[group] = int(predicted.was_read[list(numbers)].sum())
    totals = Counter(label for each in predicted.labels for label in each)
    by_frequency = sorted(totals, key=lambda frame: (-totals[frame], frame))
    return Shares(by_frequency, counts, rows, framed, read if predicted.multi_label else None)


def counted_summary(
    predicted: PredictedRows, groups: Groups, versus: str | None, frames: list[str] | None = None
) -> Summary:
    """The model's own counts, of the given `frames` or else of those that it predicted."""
    counts = count_frames(predicted, groups.rows)
    totals = count_frames(predicted, {ALL: range(len(predicted.labels))})
    frames = frames or counts.frames
    counts, totals = replace(counts, frames=frames), replace(totals, frames=frames)
    by_group = _compared({name: _counted(counts, name) for name in groups.rows}, groups, versus, {})
    unit = "texts" if predicted.multi_label else "frames"
    texts = len(predicted.with_text())
    return Summary(frames, _counted(totals, ALL), by_group, groups, counts, unit, texts)


def _counted(counts: Shares, group: str) -> GroupSummary:
    shares = dict(zip(counts.frames, counts.of(group), strict=True))
    unknown = dict.fromkeys(counts.frames, (0.0, 1.0))
    return GroupSummary(group, counts.rows[group], counts.framed[group], 0, shares, unknown, shares)


class _Corrector:
    """Gives the correction for any set of rows, with a column for each of `frames`."""

    def __init__(self, predicted: PredictedRows, sample: GoldSample) -> None:
        gold, row_count = sample.labels, len(predicted.labels)
        lacking = sorted({label for each in gold.values() for label in each} - {*predicted.frames})
        if lacking:
            log.warning(
                f"The model lacks these labels, so their shares rest on the sample alone: "
                f"{'; '.join(lacking)}. If they are its frames by other names, give --map."
            )
        self.frames = [*predicted.frames, *lacking]
        self._probabilities = np.pad(predicted.probabilities, [(0, 0), (0, len(lacking))])
        self._truth = indicators([gold.get(row, ()) for row in range(row_count)], self.frames)
        self._in_sample = np.isin(np.arange(row_count), list(gold))
        self._in_rest = np.isin(np.arange(row_count), predicted.with_text()) & ~self._in_sample
        self._stands_for = sample.stands_for
        # One λ serves all groups, as a group's few labels would give an unstable one.
        self._model_weight = model_weight(*self._labelled(np.flatnonzero(self._in_sample)))

    def _labelled(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._truth[rows].astype(float), self._probabilities[rows].astype(float)

    def of(self, numbers: Sequence[int]) -> Correction:
        rows = np.array(numbers, int)
        sample, rest = rows[self._in_sample[rows]], rows[self._in_rest[rows]]
        weights = np.array([self._stands_for[row] for row in sample]) if self._stands_for else None
        unsampled = self._probabilities[rest].astype(float)
        return Correction(*self._labelled(sample), unsampled, self._model_weight, weights)


def corrected_summary(
    predicted: PredictedRows, groups: Groups, versus: str | None, sample: GoldSample
) -> Summary:
    """The shares of texts with each frame. A group without labelled rows keeps its counts."""
    if empty := len(predicted.labels) - len(predicted.with_text()):
        log.info(f"The shares leave out {empty:,} rows without a text.")
    corrector = _Corrector(predicted, sample)
    everything = corrector.of(range(len(predicted.labels)))
    order = np.argsort(-everything.share_in_file().estimate, kind="stable")
    frames = [corrector.frames[column] for column in order]

    def ordered(interval: Interval) -> Interval:
        return Interval(*(values[order] for values in interval))

    def corrected(counted: GroupSummary, correction: Correction) -> GroupSummary:
        shares, intervals = _by_frame(frames, ordered(correction.share_in_file()))
        return replace(counted, labelled=len(correction.gold), shares=shares, intervals=intervals)

    counts = counted_summary(predicted, groups, None, frames)
    by_name, in_population = {}, {}
    for each in counts.groups:
        correction = corrector.of(groups.rows[each.group])
        by_name[each.group] = corrected(each, correction) if len(correction.gold) else each
        if versus is not None and len(correction.gold):
            in_population[each.group] = ordered(correction.share_in_population())
    _warn_of_few_labels([each for each in by_name.values() if each.rows])
    return replace(
        counts,
        overall=corrected(counts.overall, everything),
        groups=_compared(by_name, groups, versus, in_population),
        unit="texts",
        is_weighted=sample.stands_for is not None,
    )


def _by_frame(
    frames: list[str], interval: Interval
) -> tuple[dict[str, float | None], dict[str, Limits]]:
    limits = zip(interval.low.tolist(), interval.high.tolist(), strict=True)
    estimates = dict(zip(frames, interval.estimate.tolist(), strict=True))
    return estimates, dict(zip(frames, limits, strict=True))


def _compared(
    summaries: Mapping[str, GroupSummary],
    groups: Groups,
    versus: str | None,
    in_population: Mapping[str, Interval],
) -> list[GroupSummary]:
    """Add the differences. Their interval is −1 to 1 unless both groups have labelled rows."""
    compared = dict(summaries)
    for name, reference in groups.references(versus).items() if versus is not None else ():
        shares = summaries[name].shares
        differences: dict[str, tuple[float | None, Limits]] = {}
        if name in in_population and reference in in_population:
            interval = difference(in_population[name], in_population[reference])
            estimates, limits = _by_frame(list(shares), interval)
            differences = {frame: (estimates[frame], limits[frame]) for frame in shares}
        else:
            others = summaries[reference].shares if reference in summaries else {}
            for frame, share in shares.items():
                other = others.get(frame)
                estimate = None if share is None or other is None else share - other
                differences[frame] = estimate, (-1.0, 1.0)
        compared[name] = replace(summaries[name], versus=reference, differences=differences)
    return list(compared.values())


def _warn_of_few_labels(groups: Sequence[GroupSummary]) -> None:
    few = [f"{each.group} has {each.labelled}" for each in groups if 0 < each.labelled < FEW_LABELS]
    if few:
        log.warning(f"With under {FEW_LABELS} labels, a group's intervals are wide: {listed(few)}.")
    if none := [each.group for each in groups if not each.labelled]:
        log.warning(
            f"No row is labelled in {listed(none)}, so the shares there are the model's counts, "
            "and the intervals run from 0 to 1."
        )
