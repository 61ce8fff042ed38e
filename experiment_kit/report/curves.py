"""The pictures that `run` draws: learning curves, and a grid's dev scores."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from matplotlib.ticker import MaxNLocator

from experiment_kit.report.plots import COLOURS, plot, wrapped
from experiment_kit.runs.records import Record
from experiment_kit.runs.variation import Outcome, described

NAMED_SEEDS = len(COLOURS)  # With more seeds the colours repeat, so a legend would mislead.
PANELS_PER_ROW = 3
ADVERSARY = "domain"  # The name of the adversary's task in a history.


class Panel(NamedTuple):
    """One measure, with a curve for each seed."""

    title: str
    keys: tuple[str, ...]  # They lead to the measure within one epoch of a history.
    chance: float | None = None  # A level to mark with a dashed line.

    def curve(self, record: Record) -> list[float]:
        """Return the measure for each epoch. NaN, which leaves a gap, is for an epoch without."""
        values: list[Any] = record["history"]
        for key in self.keys:
            values = [(value or {}).get(key) for value in values]
        return [math.nan if value is None else value for value in values]


def panels(records: Sequence[Record], measures: Mapping[str, str]) -> list[Panel]:
    """Choose what to plot: `measures`, and each task's loss and the adversary where recorded."""
    epochs = [epoch for record in records for epoch in record["history"]]
    tasks = dict.fromkeys(task for epoch in epochs for task in epoch.get("task_losses", ()))
    chosen = []
    for task in tasks:
        # A user's task is named by the path of its file.
        name = "domain classifier" if task == ADVERSARY else PurePath(task).name
        chosen.append(Panel(f"Training loss: {name}", ("task_losses", task)))
    if any(epoch.get("domain_accuracy") is not None for epoch in epochs):
        chosen.append(Panel("Domain classifier's accuracy", ("domain_accuracy",), chance=0.5))
    # The mean loss over all tasks is shown only for old records, which have no other.
    has_task_losses = all("task_losses" in epoch for epoch in epochs)
    for key, title in measures.items():
        if not (key == "loss" and has_task_losses):
            chosen.append(Panel(title, (key,)))
    return chosen


def draw(outcome: Outcome, folder: Path, measures: Mapping[str, str], dev_title: str) -> list[Path]:
    """Draw what there is to draw, and return the files. `measures` titles keys of the history."""
    records = outcome.results.records(outcome.name)
    stand_ins = outcome.results.stand_ins(outcome.name)
    paths = []
    (folder / "grid.png").unlink(missing_ok=True)  # It would belong to an earlier call.
    if records[0].get("history"):
        paths.append(folder / "curves.png")
        _draw_curves(paths[-1], records, panels(records, measures), stand_ins)
    if outcome.grid:
        paths.append(folder / "grid.png")
        _draw_grid(paths[-1], outcome.grid, dev_title, stand_ins)
    return paths


def _draw_curves(
    path: Path, records: Sequence[Record], chosen: Sequence[Panel], stand_ins: Sequence[str]
) -> None:
    rows = math.ceil(len(chosen) / PANELS_PER_ROW)
    columns = math.ceil(len(chosen) / rows)
    with plot([path], (1 + 3.6 * columns, 0.6 + 3.2 * rows), stand_ins) as figure:
        for number, panel in enumerate(chosen, 1):
            first = figure.axes[0] if figure.axes else None
            axes = figure.add_subplot(rows, columns, number, sharex=first)
            for record in records:
                values, kept = panel.curve(record), record["kept_epoch"]
                # The small markers show an epoch that stands between two gaps.
                epochs, label = range(1, len(values) + 1), f"seed {record['seed']}"
                (line,) = axes.plot(epochs, values, ".-", markersize=2, linewidth=1, label=label)
                axes.plot(kept, values[kept - 1], "o", color=line.get_color(), zorder=3)
            if panel.chance is not None:
                axes.axhline(panel.chance, color="black", linestyle="--", linewidth=0.8)
            title = wrapped(panel.title) + ("" if panel.chance is None else "\n(dashed: chance)")
            axes.set(xlabel="Epoch (a large dot marks the kept one)", ylabel=title)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if len(records) <= NAMED_SEEDS:
            figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")


def _draw_grid(
    path: Path, grid: Sequence[Mapping[str, Any]], dev_title: str, stand_ins: Sequence[str]
) -> None:
    # The winner's own settings are among its stand-ins, but do not apply to the whole grid.
    varied = tuple(name.replace("_", " ") for name in grid[0]["settings"])
    shared = [note for note in stand_ins if not note.startswith(varied)]
    with plot([path], (7.5, min(1.8 + 0.5 * len(grid), 40)), shared) as figure:
        axes = figure.subplots()
        for place, point in enumerate(grid):
            axes.scatter(point["dev"], [place] * len(point["dev"]), c=COLOURS[0], alpha=0.6)
            if point["dev_mean"] is not None:
                axes.vlines(point["dev_mean"], place - 0.3, place + 0.3, "black")
        axes.set_yticks(range(len(grid)), [wrapped(described(x["settings"])) for x in grid])
        axes.set_xlabel(f"{dev_title} (each dot is a seed, and each bar a mean)")
        axes.set_ylim(len(grid) - 0.5, -0.5)
