"""Frame shares per group or month, as a table and a plot."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from experiment_kit.errors import InputError, log
from experiment_kit.report.confusion import short
from experiment_kit.report.plots import COLOURS, plot
from experiment_kit.spreadsheets import Sheet, month_of
from issue_framing.label_files import split_labels

BLANK = "(blank)"
PLOTTED_GROUPS = 120
# A year with a day or month beside it. Years alone, and numbers, are groups like any other.
LOOKS_LIKE_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2}|\d{4}[-/]\d{2}\b|\d.*[A-Za-z]{3}.*\d{4}|[A-Za-z]{3}.*\d.*\d{4}"
)


@dataclass(frozen=True)
class Shares:
    frames: list[str]  # the most frequent first
    groups: dict[str, Counter[str]]
    rows: Counter[str]  # of each group, with or without a frame

    def of(self, group: str) -> list[float]:
        counts = self.groups[group]
        return [counts[frame] / max(counts.total(), 1) for frame in self.frames]


def count_shares(sheet: Sheet, by_month: bool | None, day_first: bool | None) -> Shares:
    """From a sheet with the roles `group` and `frame`. Dates become months unless told not to."""
    cells = Counter((row.values["group"], row.values["frame"]) for row in sheet)
    labels = split_labels([frame for _, frame in cells])
    if not any(labels):
        raise InputError(f"{sheet.name}: no row has a frame in column {sheet.found['frame']!r}")
    names = _group_names(sheet, {group for group, _ in cells}, by_month, day_first)
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    rows: Counter[str] = Counter()
    for ((value, _), count), frames in zip(cells.items(), labels, strict=True):
        groups[names[value] or BLANK].update(dict.fromkeys(frames, count))
        rows[names[value] or BLANK] += count
    totals = sum(groups.values(), Counter())
    ordered = {group: groups[group] for group in sorted(groups, key=_natural)}
    return Shares(sorted(totals, key=lambda frame: (-totals[frame], frame)), ordered, rows)


def _group_names(
    sheet: Sheet, values: set[str], by_month: bool | None, day_first: bool | None
) -> dict[str, str]:
    if by_month is None:
        filled = list(filter(None, values))
        by_month = sum(bool(LOOKS_LIKE_DATE.search(value)) for value in filled) > len(filled) / 2
    if not by_month:
        return {value: value for value in values}
    try:
        return month_of(sorted(values), day_first=day_first)
    except InputError as error:
        place = f"{sheet.name}, column {sheet.found['group']!r}"
        raise InputError(f"{place}: {error} (--no-month takes the values as groups)") from error


def _natural(name: str) -> tuple[bool, list[int | str]]:
    """So that wave 2 comes before wave 10."""
    parts = re.split(r"([0-9]{1,18})", name)
    return name == BLANK, [int(x) if place % 2 else x.lower() for place, x in enumerate(parts)]


def plot_shares(shares: Shares, by: str, path: Path) -> None:
    largest = dict(shares.rows.most_common(PLOTTED_GROUPS))
    groups = [group for group in shares.groups if group in largest]
    if len(groups) < len(shares.groups):
        log.info(f"The plot shows the {len(groups)} largest of {len(shares.groups):,} groups.")
    heights = np.array([shares.of(group) for group in groups]).T
    count = len(shares.frames)
    colours = COLOURS if count <= len(COLOURS) else colormaps["tab20"](np.arange(count) % 20)
    with plot([path], (max(7.5, 4 + 0.22 * len(groups)), 4.5)) as figure:
        axes, tops = figure.subplots(), heights.cumsum(axis=0)
        bars = [
            axes.bar(range(len(groups)), height, bottom=top - height, color=colour)
            for height, top, colour in zip(heights, tops, colours, strict=False)
        ]
        names = [f"{short(group)} (n = {shares.rows[group]:,})" for group in groups]
        axes.set_xticks(range(len(groups)), names, rotation=45, ha="right")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel=by, ylabel="Share of frames", ylim=(0, 1))
        labels = list(map(short, shares.frames))
        figure.legend([bar[0] for bar in bars][::-1], labels[::-1], loc="outside right upper")
