"""Frame shares per group or month, as a table and a plot."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from experiment_kit.errors import InputError, log
from experiment_kit.report.plots import COLOURS, plot, wrapped
from experiment_kit.spreadsheets import Sheet, month_of, undefuse
from experiment_kit.spreadsheets.dates import both_readings
from issue_framing.data.labels import labels_in

BLANK = "(blank)"
NO_DATE = ("", "NA", "N/A", "NaT", "NaN", "nan", "null", "None")
PLOTTED_GROUPS, PLOTTED_FRAMES = 120, 16
DATE_WORDS = {"date", "time", "datetime", "timestamp", "created", "posted", "published"}


@dataclass(frozen=True)
class Shares:
    frames: list[str]  # the most frequent first
    groups: dict[str, Counter[str]]
    rows: Counter[str]  # of each group
    framed: Counter[str]  # those of them that have a frame

    def of(self, group: str) -> list[float | None]:
        counts = self.groups[group]
        return [counts[frame] / counts.total() if counts else None for frame in self.frames]


def count_shares(sheet: Sheet, by_month: bool | None, day_first: bool | None) -> Shares:
    """From a sheet with the roles `group` and `frame`. Dates become months unless told not to."""
    cells = Counter((undefuse(row.values["group"]), row.values["frame"]) for row in sheet)
    labels = labels_in(sheet.found["frame"], [frame for _, frame in cells], (), sheet.header)
    if not any(labels):
        raise InputError(f"{sheet.name}: no row has a frame in column {sheet.found['frame']!r}")
    values = sorted({group for group, _ in cells})
    if by_month is None:
        by_month = _holds_dates(sheet.found["group"], values)
    names = _months(sheet, values, day_first) if by_month else {value: value for value in values}
    log.info(f"Counting column {sheet.found['frame']!r} by {'month' if by_month else 'group'}.")
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    rows, framed = Counter[str](), Counter[str]()
    for ((value, _), count), frames in zip(cells.items(), labels, strict=True):
        group = names.get(value) or BLANK
        groups[group].update(dict.fromkeys(frames, count))
        rows[group] += count
        framed[group] += count if frames else 0
    gaps = _months_between(set(groups) - {BLANK}) if by_month else ()
    order = sorted({*groups, *gaps}, key=_natural)
    totals = sum(groups.values(), Counter())
    by_frequency = sorted(totals, key=lambda frame: (-totals[frame], frame))
    return Shares(by_frequency, {group: groups[group] for group in order}, rows, framed)


def _holds_dates(column: str, values: list[str]) -> bool:
    """A bare number is as likely an id as a count of days, so the column's name decides."""
    filled = [value for value in values if value not in NO_DATE][:1000]
    dates = [value for value in filled if any(both_readings(value))]
    if not DATE_WORDS & set(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+", column))):
        dates = [x for x in dates if not re.fullmatch(r"[\d.]+", x) or x.count(".") > 1]
    return len(dates) > len(filled) / 2


def _months(sheet: Sheet, values: list[str], day_first: bool | None) -> dict[str, str]:
    try:
        return month_of([value for value in values if value not in NO_DATE], day_first=day_first)
    except InputError as error:
        place = f"{sheet.name}, column {sheet.found['group']!r}"
        raise InputError(f"{place}: {error} (--no-month takes the values as groups)") from error


def _months_between(months: set[str]) -> list[str]:
    """So that a month without posts shows as a gap, unless a stray date would add hundreds."""
    if not months:
        return []
    span = np.arange(min(months), max(months), dtype="datetime64[M]")
    return list(map(str, span)) if len(span) < PLOTTED_GROUPS else []


def _natural(name: str) -> tuple[bool, list[int | str], str]:
    """So that wave 2 comes before wave 10."""
    parts = enumerate(re.split(r"([0-9]{1,18})", name))
    return name == BLANK, [int(x) if place % 2 else x.lower() for place, x in parts], name


def plot_shares(shares: Shares, by: str, path: Path) -> None:
    largest = set(sorted(shares.groups, key=lambda group: -shares.rows[group])[:PLOTTED_GROUPS])
    groups, frames = [group for group in shares.groups if group in largest], shares.frames
    if len(groups) < len(shares.groups):
        log.info(f"The plot shows the {len(groups)} largest of {len(shares.groups):,} groups.")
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
        axes.set(xlabel=by, ylabel="Share of frames", ylim=(0, 1))
        figure.legend(bars[::-1], list(map(wrapped, frames[::-1])), loc="outside right upper")
