"""Plots of shares: stacked bars, points with error bars, or lines with bands over time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from experiment_kit.errors import log
from experiment_kit.report.plots import COLOURS, plot, wrapped
from issue_framing.applied.analysis.groups import ALL, BLANK, period_number, period_start
from issue_framing.applied.analysis.shares import GroupSummary, Shares, Summary

PLOTTED_GROUPS, PLOTTED_FRAMES, PLOTTED_LINES = 120, 16, 6
SHORT_SERIES = 12  # up to this many periods are drawn side by side, like any other groups
COUNTED, CORRECTED = "Counted, not corrected", "Corrected, with 95% interval"

# The groups of one line, by the number of their period.
Series = dict[int, GroupSummary]


def plot_summary(summary: Summary, path: Path) -> None:
    """Draw the kind of plot that suits the summary's groups."""
    by = " / ".join(summary.grouping.columns)
    if lines := _long_series(summary):
        _plot_over_time(summary, lines, path)
    elif not by:
        _plot_overall(summary, path)
    elif summary.unit == "frames":
        plot_shares(summary.counts, by, path)
    else:
        _plot_groups(summary, by, path)


def _largest(rows: Mapping[str, int], count: int) -> list[str]:
    largest = set(sorted(rows, key=lambda group: -rows[group])[:count])
    if len(largest) < len(rows):
        log.warning(f"The plot shows only the {len(largest)} largest of {len(rows):,} groups.")
    return [group for group in rows if group in largest]


def _commonest_frames(summary: Summary) -> list[str]:
    frames = summary.frames[:PLOTTED_FRAMES]
    if len(frames) < len(summary.frames):
        log.info(f"The plot shows the {len(frames)} commonest of {len(summary.frames):,} frames.")
    return frames


def plot_shares(shares: Shares, by: str, path: Path) -> None:
    """A stacked bar for each group, for counted shares that add up to 1."""
    groups = _largest({group: shares.rows[group] for group in shares.groups}, PLOTTED_GROUPS)
    frames = shares.frames
    heights = np.nan_to_num(np.array([shares.of(group) for group in groups], float)).T
    if len(frames) > PLOTTED_FRAMES:
        kept = PLOTTED_FRAMES - 1
        frames = [*frames[:kept], f"{len(frames) - kept} others"]
        heights = np.vstack([heights[:kept], heights[kept:].sum(axis=0)])
    colours = COLOURS if len(frames) <= len(COLOURS) else colormaps["tab20"](range(len(frames)))
    with plot([path], (max(8, 4 + 0.22 * len(groups)), max(4.5, 0.4 * len(frames)))) as figure:
        axes, tops = figure.subplots(), heights.cumsum(axis=0)
        bars = [
            axes.bar(range(len(groups)), height, bottom=top - height, color=colour)[0]
            for height, top, colour in zip(heights, tops, colours, strict=False)
        ]
        names = [f"{wrapped(group)} (n = {shares.framed[group]:,})" for group in groups]
        axes.set_xticks(range(len(groups)), names, rotation=45, ha="right")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel=by, ylabel="Share of frames", ylim=(0, 1), title=COUNTED)
        figure.legend(bars[::-1], list(map(wrapped, frames[::-1])), loc="outside right upper")


def _plot_overall(summary: Summary, path: Path) -> None:
    """A row for each frame."""
    frames = _commonest_frames(summary)
    with plot([path], (7.5, 1.6 + 0.4 * len(frames))) as figure:
        axes = figure.subplots()
        figures = [_figures(summary.overall, frame) for frame in frames]
        _draw_points(axes, figures, summary.is_corrected, upright=False)
        axes.set_yticks(range(len(frames)), list(map(wrapped, frames)))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set(xlim=(0, None), ylim=(len(frames) - 0.5, -0.5))
        size = f"{_size(summary.overall, summary):,} {_size_unit(summary)}"
        axes.set_xlabel(f"Share of {summary.unit} ({size})")
        figure.legend(loc="outside upper center", ncols=2)


def _plot_groups(summary: Summary, by: str, path: Path) -> None:
    """A panel for each frame, with a point for each group."""
    frames = _commonest_frames(summary)
    shown = set(_largest({each.group: each.rows for each in summary.groups}, PLOTTED_GROUPS))
    groups = [summary.overall, *(each for each in summary.groups if each.group in shown)]
    names = [f"{wrapped(each.group)} ({_size(each, summary):,})" for each in groups]
    names[0] = names[0].replace(ALL, "All")
    columns = min(len(frames), max(1, min(3, 40 // len(groups))))
    width = max(8, columns * (1.2 + 0.25 * len(groups)))
    with plot([path], (width, 2 + 1.9 * math.ceil(len(frames) / columns))) as figure:
        for axes, frame, is_lowest in _panels(figure, frames, columns, summary.unit):
            figures = [_figures(each, frame) for each in groups]
            _draw_points(axes, figures, summary.is_corrected, upright=True)
            slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            axes.set_xticks(range(len(groups)), names if is_lowest else [], **slant)
            axes.axvline(0.5, color="0.7", linewidth=0.8)
            axes.set_xlim(-0.5, len(groups) - 0.5)
        figure.supxlabel(f"{by} ({_size_unit(summary)})", fontsize=10)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _panels(
    figure: Figure, frames: Sequence[str], columns: int, unit: str
) -> Iterator[tuple[Axes, str, bool]]:
    """Yield each frame's panel, and whether it is the lowest of its column. All share a scale."""
    rows, first = math.ceil(len(frames) / columns), None
    for number, frame in enumerate(frames, 1):
        axes = figure.add_subplot(rows, columns, number, sharey=first)
        first = first or axes
        axes.set_title(wrapped(frame), fontsize=10)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y", color="0.92")
        yield axes, frame, number + columns > len(frames)
    axes.set_ylim(0, min(1, axes.get_ylim()[1]))
    figure.supylabel(f"Share of {unit}", fontsize=10)


def _size(group: GroupSummary, summary: Summary) -> int:
    return group.labelled if summary.is_corrected else group.rows


def _size_unit(summary: Summary) -> str:
    return "labelled texts" if summary.is_corrected else "rows"


def _figures(group: GroupSummary | None, frame: str) -> list[float | None]:
    """The counted share, the corrected one and its limits, as far as the group has them."""
    if group is None or not group.labelled:
        return [group.counted[frame] if group else None, None, None, None]
    return [group.counted[frame], group.shares[frame], *group.intervals[frame]]


def _draw_points(
    axes: Axes, figures: list[list[float | None]], is_corrected: bool, upright: bool
) -> None:
    counted, share, low, high = np.array(figures, float).T
    places, errors = np.arange(len(figures)), np.array([share - low, high - share])
    style: Any = {"fmt": "o", "capsize": 3, "clip_on": False, "label": CORRECTED}
    if is_corrected and upright:
        axes.errorbar(places, share, yerr=errors, **style)
    elif is_corrected:
        axes.errorbar(share, places, xerr=errors, **style)
    points = (places, counted) if upright else (counted, places)
    axes.plot(*points, "x", color=COLOURS[5], clip_on=False, zorder=3, label=COUNTED)
    axes.grid(axis="y" if upright else "x", color="0.92")


def _long_series(summary: Summary) -> dict[str, Series]:
    """The lines of a plot over time, by name. There are none if the groups need no time axis."""
    grouping, position = summary.grouping, summary.grouping.date_column
    if position is None:
        return {}
    lines: dict[str, Series] = {}
    undated = 0
    for group in summary.groups:
        others = list(grouping.values[group.group])
        period = others.pop(position)
        if period == BLANK:
            undated += group.rows
        else:
            lines.setdefault(" / ".join(others), {})[period_number(period, grouping.period)] = group
    numbers = [number for series in lines.values() for number in series]
    span = max(numbers, default=0) - min(numbers, default=0) + 1
    if span == 1 or span * len(lines) <= SHORT_SERIES:
        return {}
    if undated:
        log.warning(f"The plot leaves out {undated:,} rows without a date.")
    rows = {name: sum(group.rows for group in series.values()) for name, series in lines.items()}
    return {name: lines[name] for name in _largest(rows, PLOTTED_LINES)}


def _plot_over_time(summary: Summary, lines: Mapping[str, Series], path: Path) -> None:
    """A panel for each frame. A line breaks where a period has no rows, or no labels."""
    frames, period = _commonest_frames(summary), summary.grouping.period
    columns = 1 if len(frames) <= 4 else 2
    handles = []
    with plot([path], (10, 1.6 + 1.9 * math.ceil(len(frames) / columns))) as figure:
        for axes, frame, _ in _panels(figure, frames, columns, summary.unit):
            for series, colour in zip(lines.values(), COLOURS, strict=False):
                _draw_line(axes, series, frame, summary, colour)
            locator = AutoDateLocator(minticks=2, maxticks=8)
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        for name, colour in zip(lines, COLOURS, strict=False):
            if name:
                handles.append(Line2D([], [], color=colour, label=wrapped(name)))
        key = "0.3" if handles else COLOURS[0]
        if summary.is_corrected:
            handles.append(Line2D([], [], color=key, marker=".", label=CORRECTED))
        style: Any = ":" if summary.is_corrected else "-"
        handles.append(Line2D([], [], color=key, linestyle=style, label=COUNTED))
        figure.legend(handles=handles, loc="outside upper center", ncols=4)
        figure.supxlabel(f"Date, with a point at the start of each {period}", fontsize=10)


def _draw_line(axes: Axes, series: Series, frame: str, summary: Summary, colour: str) -> None:
    # The first period of each gap is drawn as missing, which breaks the line there.
    numbers = sorted({*series, *(number + 1 for number in series)})[:-1]
    dates = np.array([period_start(number, summary.grouping.period) for number in numbers])
    figures = [_figures(series.get(number), frame) for number in numbers]
    counted, share, low, high = np.array(figures, float).T
    line = share if summary.is_corrected else counted
    axes.plot(dates, line, color=colour, linewidth=1.2, marker=".", markersize=3, clip_on=False)
    if summary.is_corrected:
        axes.plot(dates, counted, ":", color=colour, linewidth=1)
        axes.fill_between(dates, low, high, color=colour, alpha=0.2, linewidth=0)
        # A band needs two neighbours, so a period that stands alone gets a bar.
        is_gap = np.isnan(np.pad(share, 1, constant_values=np.nan))
        alone = is_gap[:-2] & ~is_gap[1:-1] & is_gap[2:]
        axes.vlines(dates[alone], low[alone], high[alone], color=colour, alpha=0.3)
