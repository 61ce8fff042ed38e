"""The pictures that `run` draws: learning curves, and a grid's dev scores."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.ticker import MaxNLocator

from experiment_kit.report.plots import COLOURS, plot, wrapped
from experiment_kit.runs.records import Record
from experiment_kit.runs.settings import described

PANELS_PER_ROW = 3
TITLES = {
    "loss": "Training loss",
    "domain_accuracy": "The adversary's own accuracy",
    "dev_micro_f": "Dev micro-F",
    "dev_accuracy": "Dev accuracy",
}


def measures_of(epoch: Mapping[str, Any]) -> dict[str, float]:
    """What was measured in an epoch, by title. Each task's loss takes the place of their mean."""
    found = {f"Training loss: {task}": loss for task, loss in epoch.get("task_losses", {}).items()}
    found |= {title: epoch.get(key) for key, title in TITLES.items() if key != "loss" or not found}
    return {title: value for title, value in found.items() if value is not None}


def draw(folder: Path, records: Sequence[Record], grid: Sequence[Any], score: str) -> list[Path]:
    """Draw what there is to draw, and return the files. `score` is the title of a grid's."""
    curves, grid_path = folder / "curves.png", folder / "grid.png"
    grid_path.unlink(missing_ok=True)  # It would belong to an earlier call.
    if records[0].get("history"):
        _draw_curves(curves, records)
    if grid:
        _draw_grid(grid_path, grid, score, records[0])
    return [path for path in (curves, grid_path) if path.exists()]


def _draw_curves(path: Path, records: Sequence[Record]) -> None:
    histories = [list(map(measures_of, record["history"])) for record in records]
    titles = sorted({title for each in histories for epoch in each for title in epoch})[::-1]
    rows = math.ceil(len(titles) / PANELS_PER_ROW)
    columns = math.ceil(len(titles) / rows)
    with plot([path], (1 + 3.6 * columns, 0.6 + 3.2 * rows), records[0]["departures"]) as figure:
        for number, title in enumerate(titles, 1):
            axes = figure.add_subplot(rows, columns, number)
            for record, history in zip(records, histories, strict=True):
                values, kept = [x.get(title, math.nan) for x in history], record["kept_epoch"]
                # The small markers show an epoch that stands between two gaps.
                epochs, label = range(1, len(values) + 1), f"seed {record['seed']}"
                (line,) = axes.plot(epochs, values, ".-", markersize=2, linewidth=1, label=label)
                axes.plot(kept, values[kept - 1], "o", color=line.get_color(), zorder=3)
            axes.set(xlabel="Epoch (a large dot marks the kept one)", ylabel=wrapped(title))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if len(records) <= len(COLOURS):  # With more seeds the colours repeat.
            figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")


def _draw_grid(path: Path, grid: Sequence[Any], score: str, winner: Record) -> None:
    shared = [each for each in winner["departures"] if each.kind not in grid[0]["settings"]]
    with plot([path], (7.5, min(1.8 + 0.5 * len(grid), 40)), shared) as figure:
        axes = figure.subplots()
        for place, point in enumerate(grid):
            axes.scatter(point["dev"], [place] * len(point["dev"]), c=COLOURS[0], alpha=0.6)
            axes.vlines(point["dev_mean"] or math.nan, place - 0.3, place + 0.3, "black")
        axes.set_yticks(range(len(grid)), [wrapped(described(x["settings"])) for x in grid])
        axes.set_xlabel(f"Score on {score} (each dot is a seed, and each bar a mean)")
        axes.set_ylim(len(grid) - 0.5, -0.5)
