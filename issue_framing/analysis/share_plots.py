"""Shares as stacked bars, or as points with error bars."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from experiment_kit.errors import log
from experiment_kit.report.plots import COLOURS, plot, wrapped
from issue_framing.analysis.groups import ALL, PLOTTED_GROUPS
from issue_framing.analysis.shares import Shares
from issue_framing.analysis.summary import GroupSummary, Summary

PLOTTED_FRAMES = 16
COUNTED, CORRECTED = "Counted, not corrected", "Corrected, with 95% interval"


def _largest(rows: Mapping[str, int]) -> list[str]:
    largest = set(sorted(rows, key=lambda group: -rows[group])[:PLOTTED_GROUPS])
    if len(largest) < len(rows):
        log.info(f"The plot shows the {len(largest)} largest of {len(rows):,} groups.")
    return [group for group in rows if group in largest]


def plot_shares(shares: Shares, by: str, path: Path) -> None:
    groups, frames = _largest({x: shares.rows[x] for x in shares.groups}), shares.frames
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


def plot_summary(summary: Summary, by: str | None, path: Path) -> None:
    """A line for each frame, or with groups a panel for each."""
    frames = summary.frames[:PLOTTED_FRAMES]
    if len(frames) < len(summary.frames):
        log.info(f"The plot shows the {len(frames)} commonest of {len(summary.frames):,} frames.")
    if by:
        _plot_panels(summary, frames, by, path)
        return
    with plot([path], (7.5, 1.6 + 0.4 * len(frames))) as figure:
        axes = figure.subplots()
        _draw(axes, [(summary.overall, x) for x in frames], summary.is_corrected, upright=False)
        axes.set_yticks(range(len(frames)), list(map(wrapped, frames)))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set(xlim=(0, None), ylim=(len(frames) - 0.5, -0.5))
        axes.set_xlabel(
            f"Share of {summary.unit} ({_size(summary.overall, summary):,} {_what(summary)})"
        )
        figure.legend(loc="outside upper center", ncols=2)


def _plot_panels(summary: Summary, frames: Sequence[str], by: str, path: Path) -> None:
    shown = set(_largest({each.group: each.rows for each in summary.groups}))
    groups = [summary.overall, *(each for each in summary.groups if each.group in shown)]
    names = [f"{wrapped(each.group)} ({_size(each, summary):,})" for each in groups]
    names[0] = names[0].replace(ALL, "All")
    columns = min(len(frames), max(1, min(3, 40 // len(groups))))
    rows = math.ceil(len(frames) / columns)
    with plot([path], (max(8, columns * (1.2 + 0.25 * len(groups))), 2 + 1.9 * rows)) as figure:
        first = None
        for number, frame in enumerate(frames, 1):
            axes = figure.add_subplot(rows, columns, number, sharey=first)
            first = first or axes
            _draw(axes, [(each, frame) for each in groups], summary.is_corrected, upright=True)
            is_lowest = number + columns > len(frames)
            slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            axes.set_xticks(range(len(groups)), names if is_lowest else [], **slant)
            axes.axvline(0.5, color="0.7", linewidth=0.8)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.set_xlim(-0.5, len(groups) - 0.5)
            axes.set_title(wrapped(frame), fontsize=10)
        axes.set_ylim(0, min(1, axes.get_ylim()[1]))
        figure.supxlabel(f"{by} ({_what(summary)})", fontsize=10)
        figure.supylabel(f"Share of {summary.unit}", fontsize=10)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _size(group: GroupSummary, summary: Summary) -> int:
    return group.labelled if summary.is_corrected else group.rows


def _what(summary: Summary) -> str:
    return "labelled texts" if summary.is_corrected else "rows"


def _draw(
    axes: Axes, cells: Sequence[tuple[GroupSummary, str]], is_corrected: bool, upright: bool
) -> None:
    """A group without labels has only its count."""
    values = [
        [x.counted[frame], *([x.shares[frame], *x.intervals[frame]] if x.labelled else [None] * 3)]
        for x, frame in cells
    ]
    counted, share, low, high = np.array(values, float).T
    places, errors = np.arange(len(cells)), np.array([share - low, high - share])
    style: Any = {"fmt": "o", "capsize": 3, "clip_on": False, "label": CORRECTED}
    if is_corrected and upright:
        axes.errorbar(places, share, yerr=errors, **style)
    elif is_corrected:
        axes.errorbar(share, places, xerr=errors, **style)
    points = (places, counted) if upright else (counted, places)
    axes.plot(*points, "x", color=COLOURS[5], clip_on=False, zorder=3, label=COUNTED)
    axes.grid(axis="y" if upright else "x", color="0.92")
