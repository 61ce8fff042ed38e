"""Plots of shares: points with error bars, or lines with bands over time."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from experiment_kit.errors import log
from experiment_kit.report.plots import COLOURS, plot, wrapped
from issue_framing.applied.analysis.groups import BLANK, name_of, period_starts
from issue_framing.applied.analysis.shares import GroupSummary, Summary

PLOTTED_GROUPS, PLOTTED_FRAMES, PLOTTED_LINES = 40, 16, 6
SHORT_SERIES = 12  # Up to this many periods are drawn like any other groups.
COUNTED, CORRECTED = "Counted, not corrected", "Corrected, with 95% interval"


def plot_summary(summary: Summary, path: Path) -> None:
    """Draw a panel for each frame, or without groups a single panel with a row for each frame."""
    frames = summary.frames[: _shown(len(summary.frames), PLOTTED_FRAMES, "frames")]
    lines: dict[str, dict[str, GroupSummary]] = {}
    if (position := summary.grouping.date_column) is not None:
        for each in summary.groups:
            others = list(each.group)
            if (period := others.pop(position)) != BLANK:
                lines.setdefault(name_of(others), {})[period] = each
    starts = period_starts(set().union(*lines.values()), summary.grouping.period)
    if len(starts) > 1 and len(starts) * len(lines) > SHORT_SERIES:
        _plot_over_time(summary, frames, lines, starts, path)
    elif summary.groups:
        count = _shown(len(summary.groups), PLOTTED_GROUPS, "groups")
        largest = sorted(summary.groups, key=lambda each: -each.rows)[:count]
        groups = [summary.overall, *(each for each in summary.groups if each in largest)]
        names = [_name(summary, each) for each in groups]
        _plot_points(summary, frames, names, np.array(list(map(_figures, groups))).T, path)
    else:
        figures = _figures(summary.overall)[None, :, : len(frames)]
        _plot_points(summary, [_name(summary, summary.overall)], frames, figures, path)


def _shown(count: int, most: int, what: str) -> int:
    if count > most:
        log.info(f"The plot shows the {most} largest of {count:,} {what}.")
    return most


def _name(summary: Summary, group: GroupSummary) -> str:
    size = f"{group.labelled:,} labelled" if summary.sample else f"{group.rows:,} rows"
    return f"{name_of(group.group)}, {size}"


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
        for number, axes in enumerate(grid):
            axes.set_visible(number < len(titles))
            axes.tick_params(labelbottom=True)
            axes.grid(color="0.92")
        for number, title in enumerate(titles):
            grid[number].set_title(wrapped(title), fontsize=10)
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
        axes.plot(counted, places, "x", color=COLOURS[5], clip_on=False, zorder=3, label=COUNTED)
        axes.set_yticks(places, list(map(wrapped, names)))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_xlim(0, 1.05 * np.nanmax(figures))
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"Share of {summary.unit}")


def _plot_over_time(
    summary: Summary,
    frames: Sequence[str],
    lines: Mapping[str, Mapping[str, GroupSummary]],
    starts: Mapping[str, np.datetime64],
    path: Path,
) -> None:
    """A line breaks where a period has no rows, or no labels."""
    rows = Counter({name: sum(x.rows for x in line.values()) for name, line in lines.items()})
    gap, dates = _figures(summary.overall) * np.nan, list(starts.values())
    figures = {
        name: np.array([_figures(lines[name][x]) if x in lines[name] else gap for x in starts]).T
        for name, _ in rows.most_common(_shown(len(lines), PLOTTED_LINES, "groups"))
    }
    for number, axes in _panels(frames, 1 if len(frames) <= 4 else 2, 11, 2.2, path):
        for (name, each), colour in zip(figures.items(), COLOURS, strict=False):
            counted, share, low, high = each[number]
            style: Any = {"color": colour, "linewidth": 1.2, "markersize": 3}
            start = f"{wrapped(name)}: " if name else ""
            axes.plot(
                dates, counted, ":" if summary.sample else ".-", label=start + COUNTED, **style
            )
            if summary.sample:
                axes.plot(dates, share, ".-", label=start + CORRECTED, **style)
                axes.fill_between(dates, low, high, alpha=0.2, color=colour, linewidth=1.5)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params("x", labelrotation=30)
        axes.set(
            ylabel=f"Share of {summary.unit}", xlabel=f"Start of the {summary.grouping.period}"
        )
