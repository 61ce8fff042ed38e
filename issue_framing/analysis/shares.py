"""Counting frames in each group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets import Sheet
from issue_framing.analysis.groups import group_rows
from issue_framing.analysis.predicted import PredictedRows, read_predicted


@dataclass(frozen=True)
class Shares:
    frames: list[str]  # the most frequent first
    groups: dict[str, Counter[str]]
    rows: Counter[str]  # of each group
    framed: Counter[str]  # those of them that have a frame
    read: Counter[str] | None = None  # those that a multi-label model read

    def of(self, group: str) -> list[float | None]:
        """Of all the frames given, or for a multi-label model of the texts that it read."""
        counts = self.groups[group]
        total = counts.total() if self.read is None else self.read[group]
        return [counts[frame] / total if total else None for frame in self.frames]


def read_groups(
    sheet: Sheet, by_month: bool | None, day_first: bool | None
) -> tuple[PredictedRows, dict[str, list[int]]]:
    """From a sheet with the roles `group` and `frame`. Dates become months unless told not to."""
    predicted = read_predicted(sheet, sheet.rows_of_any_length())
    if not any(predicted.labels):
        raise InputError(f"{sheet.name}: no row has a frame in column {sheet.found['frame']!r}")
    cells = predicted.values.get("group", predicted.values["frame"])
    return predicted, group_rows(sheet, cells, by_month, day_first)


def tally(predicted: PredictedRows, groups: Mapping[str, Sequence[int]]) -> Shares:
    counts, rows, framed, read = {}, Counter[str](), Counter[str](), Counter[str]()
    for group, numbers in groups.items():
        labels = [predicted.labels[number] for number in numbers]
        counts[group] = Counter(label for each in labels for label in each)
        rows[group], framed[group] = len(labels), sum(map(bool, labels))
        read[group] = int(predicted.was_read[list(numbers)].sum())
    totals = Counter(label for each in predicted.labels for label in each)
    by_frequency = sorted(totals, key=lambda frame: (-totals[frame], frame))
    return Shares(by_frequency, counts, rows, framed, read if predicted.multi_label else None)
