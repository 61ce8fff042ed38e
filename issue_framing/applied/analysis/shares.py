"""Frame shares overall and in each group: counted, corrected with a sample, and compared."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np

from experiment_kit.errors import log
from issue_framing.applied.analysis.correction import Correction, difference, model_weight
from issue_framing.applied.analysis.gold import GoldSample
from issue_framing.applied.analysis.groups import ALL, Group, Groups, listed, name_of
from issue_framing.applied.labels import indicators
from issue_framing.applied.model_output import PredictedRows


@dataclass(eq=False)
class GroupSummary:
    """One group's figures, with a column for each frame. NaN stands for a share of nothing."""

    group: Group
    rows: int
    framed: int
    counted: np.ndarray
    # Three rows: the estimate and its 95% limits. Without labels, they are the count, 0 and 1.
    shares: np.ndarray
    differences: np.ndarray  # this group's shares less those of the group `versus`
    versus: str | None = None
    labelled: int = 0
    in_population: np.ndarray | None = None  # the shares, if the texts are themselves a sample


@dataclass(frozen=True)
class Summary:
    frames: list[str]  # the most frequent first
    columns: list[str]  # the headings for a group's values
    overall: GroupSummary
    groups: list[GroupSummary]  # none if the rows are not grouped
    grouping: Groups
    unit: str  # what the shares are of: "frames" given, or "texts"
    texts: int  # how many rows have a text
    sample: GoldSample | None
    is_clustered: bool
    has_differences: bool


class _Corrector:
    """Corrects the shares of any set of rows, with a column for each of `frames`."""

    def __init__(
        self, predicted: PredictedRows, sample: GoldSample, clusters: np.ndarray | None
    ) -> None:
        if lacking := sorted(set(chain(*sample.labels.values())) - set(predicted.frames)):
            log.warning(
                f"The model lacks these labels, so their shares rest on the sample alone: "
                f"{'; '.join(lacking)}. If they are its frames by other names, give --map."
            )
        self.frames, self.sample, self.clusters = [*predicted.frames, *lacking], sample, clusters
        self.model = np.pad(predicted.probabilities.astype(float), [(0, 0), (0, len(lacking))])
        rows = range(len(predicted.labels))
        self.truth = indicators([sample.labels.get(row, ()) for row in rows], self.frames)
        self.in_sample = np.isin(rows, list(sample.labels))
        self.in_rest = predicted.has_text() & ~self.in_sample
        # One λ serves all groups, as a group's few labels would give an unstable one.
        fair = sample.stands_for > 0 if self.in_rest.any() else self.in_sample
        self.weight = model_weight(self.truth[fair], self.model[fair])

    def intervals(self, rows: np.ndarray) -> np.ndarray | None:
        """The shares in the file and in the population, if any label speaks for these rows."""
        sample, rest = rows[self.in_sample[rows]], rows[self.in_rest[rows]]
        weights = self.sample.stands_for[sample]
        if not len(sample) or (len(rest) and not weights.any()):
            return None
        clusters = None if self.clusters is None else self.clusters[np.append(sample, rest)]
        correction = Correction(
            self.truth[sample], self.model[sample], self.model[rest], self.weight, weights, clusters
        )
        in_file = correction.share_in_file(by_clusters=not self.sample.is_drawn)
        intervals = np.array([in_file, correction.share_in_population()])
        if len(rest):  # The rows that were passed over may have any frame, or none.
            intervals[:, 1:] += self.sample.skipped * ([[0], [1]] - intervals[:, 1:])
        return intervals


def summarize_rows(
    predicted: PredictedRows,
    groups: Groups,
    versus: str | None,
    sample: GoldSample | None = None,
    clusters: np.ndarray | None = None,
) -> Summary:
    """Count the frames, and correct the counts of each group that has labelled rows."""
    everything, columns = np.arange(len(predicted.labels)), groups.columns or ["group"]
    counts = Counter(chain(*predicted.labels))
    frames = sorted(counts, key=lambda frame: (-counts[frame], frame))
    corrector = sample and _Corrector(predicted, sample, clusters)
    if corrector and (overall := corrector.intervals(everything)) is not None:
        order = np.argsort(-overall[0, 0], kind="stable")
        frames = [corrector.frames[column] for column in order]
    chosen = indicators(predicted.labels, frames)

    def summary_of(group: Group, rows: np.ndarray) -> GroupSummary:
        total = (predicted.was_read if predicted.multi_label else chosen)[rows].sum()
        counted = chosen[rows].sum(axis=0) / (total or np.nan)
        shares, framed = _between(counted, 0, 1), int(chosen[rows].any(axis=1).sum())
        summary = GroupSummary(group, len(rows), framed, counted, shares, shares * np.nan)
        if corrector and (intervals := corrector.intervals(rows)) is not None:
            summary.labelled = int(corrector.in_sample[rows].sum())
            summary.shares, summary.in_population = intervals[:, :, order]
        return summary

    by_group = {
        group: summary_of(group, np.flatnonzero(groups.numbers == number))
        for number, group in enumerate(groups.names)
        if group
    }
    if sample and (unlabelled := [x.group for x in by_group.values() if not x.labelled]):
        log.warning(
            f"No label shows the model's errors in {listed(unlabelled)}, so the shares there are "
            "its counts, and the intervals run from 0 to 1."
        )
    references = {} if versus is None else groups.references(versus)
    for group, reference in references.items():
        own, other = by_group[group], by_group.get(reference) or summary_of(group, everything[:0])
        own.versus = name_of(reference)
        if own.in_population is None or other.in_population is None:
            own.differences = _between(own.shares[0] - other.shares[0], -1, 1)
        else:
            own.differences = np.array(difference(own.in_population, other.in_population))
    return Summary(
        frames,
        columns,
        summary_of((ALL,) * len(columns), everything),
        list(by_group.values()),
        groups,
        "texts" if sample or predicted.multi_label else "frames",
        int(predicted.has_text().sum()),
        sample,
        clusters is not None,
        bool(references),
    )


def _between(estimates: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.array(np.broadcast_arrays(estimates, low, high))
