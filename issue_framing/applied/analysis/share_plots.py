"""Plots of shares: points with error bars, or lines with bands over time."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from experiment_kit.errors import log
from experiment_kit.report.plots import COLOURS, plot, wrapped
from issue_framing.applied.analysis.groups import BLANK, name_of
from issue_framing.applied.analysis.shares import GroupSummary, Summary

PLOTTED_GROUPS, PLOTTED_FRAMES = 40, 16
SHORT_SERIES = 12  # Up to this many groups are drawn as points, even if they are periods.
COUNTED, CORRECTED = "Counted, not corrected", "Corrected, with 95% interval"


def plot_summary(summary: Summary, path: Path) -> None:
    """Draw a panel for each frame, or without groups a single panel with a row for each frame."""
    frames = _first(summary.frames, PLOTTED_FRAMES, "frames")
    if summary.grouping.date_column is not None and len(summary.groups) > SHORT_SERIES:
        _plot_over_time(summary, frames, summary.grouping.date_column, path)
    elif summary.groups:
        groups = [summary.overall, *_first(summary.groups, PLOTTED_GROUPS, "groups")]
        names = list(map(_name, groups))
        _plot_points(summary, frames, names, np.array(list(map(_figures, groups))).T, path)
    else:
        figures = _figures(summary.overall)[None, :, : len(frames)]
        _plot_points(summary, [_name(summary.overall)], frames, figures, path)


def _first(items: list[Any], most: int, what: str) -> list[Any]:
    if len(items) > most:
        log.info(f"The plot shows only the first {most} {what}.")
    return items[:most]


def _name(group: GroupSummary) -> str:
    return f"{name_of(group.group)}, {group.rows:,} rows"


def _figures(group: GroupSummary) -> np.ndarray:
    """Rows for the counted share, the corrected one and its limits, as far as there are any."""
    return np.vstack([group.counted, group.shares * (1 if group.labelled else np.nan)])


def _panels(
    titles: Sequence[str], columns: int, width: float, height: float, path: Path
) -> Iterator[tuple[int, Axes]]:
    """Yield numbered panels that share their scales and a legend, and then save them."""
    rows = math.ceil(len(titles) / columns)
    with plot([path], (width, 0.8 + height * rows)) as figure:
        grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flatten()
        for axes in grid[len(titles) :]:
            axes.remove()
        for number, title in enumerate(titles):
            grid[number].set_title(wrapped(title))
            grid[number].tick_params(labelbottom=True)
            grid[number].grid(color="0.92")
            yield number, grid[number]
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _plot_points(
    summary: Summary, titles: Sequence[str], names: Sequence[str], figures: np.ndarray, path: Path
) -> None:
    """`figures` has an entry for each panel, each kind of figure and each of the `names`."""
    places, columns = range(len(names)), min(3, len(titles))
    for number, axes in _panels(titles, columns, 5.5 + 2 * columns, 1 + 0.35 * len(names), path):
        counted, share, *limits = figures[number]
        if summary.sample:
            errors = abs(limits - share)
            axes.errorbar(share, places, xerr=errors, fmt="o", capsize=3, label=CORRECTED)
        axes.plot(counted, places, "x", color=COLOURS[5], zorder=3, label=COUNTED)
        axes.set_yticks(places, list(map(wrapped, names)))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"Share of {summary.unit}")


def _start_of(period: str) -> np.datetime64:
    """Its unit is the day, the year, or for a month or a quarter the month."""
    return np.datetime64(re.sub(r"Q(\d)", lambda x: f"{3 * int(x[1]) - 2:02}", period))


def _plot_over_time(summary: Summary, frames: Sequence[str], date_column: int, path: Path) -> None:
    """Draw a line for each value of the other columns. It breaks where a period has no figure."""
    lines: dict[str, dict[np.datetime64, np.ndarray]] = defaultdict(dict)
    for each in summary.groups:
        others = list(each.group)
        if (period := others.pop(date_column)) != BLANK:
            lines[name_of(others)][_start_of(period)] = _figures(each)
    starts, step = list(chain(*lines.values())), 3 if summary.grouping.period == "quarter" else 1
    dates, gap = np.arange(min(starts), max(starts) + 1, step), _figures(summary.overall) * np.nan
    names = _first(list(lines), len(COLOURS), "lines")
    for number, axes in _panels(frames, 1, 11, 2.2, path):
        for name, colour in zip(names, COLOURS, strict=False):
            counted, share, low, high = np.array([lines[name].get(x, gap) for x in dates]).T[number]
            start = f"{wrapped(name)}: " if name else ""
            axes.plot(dates, counted, "x:", color=colour, label=start + COUNTED)
            if summary.sample:
                axes.plot(dates, share, ".-", color=colour, label=start + CORRECTED)
                axes.fill_between(dates, low, high, alpha=0.2, color=colour)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params("x", labelrotation=30)
        axes.set_ylabel(f"Share of {summary.unit}")
