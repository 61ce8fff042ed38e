"""The pictures that `run` draws: learning curves, and a grid's dev scores."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.ticker import MaxNLocator

from experiment_kit.report.plots import COLOURS, plot, wrapped
from experiment_kit.runs.variation import Outcome, described

NAMED_SEEDS = len(COLOURS)


def draw(outcome: Outcome, folder: Path, measures: Mapping[str, str], dev_title: str) -> list[Path]:
    """`measures` gives a title to some keys of each epoch's history."""
    records = outcome.results.records(outcome.name)
    stand_ins = outcome.results.stand_ins(outcome.name)
    paths = []
    (folder / "grid.png").unlink(missing_ok=True)  # it would be of an earlier call
    if records[0].get("history"):
        paths.append(folder / "curves.png")
        with plot(paths[-1:], (8, 3.8), stand_ins) as figure:
            for axes, key in zip(figure.subplots(1, len(measures)), measures, strict=True):
                for record in records:
                    values, kept = [x[key] for x in record["history"]], [record["kept_epoch"] - 1]
                    label = f"seed {record['seed']}"
                    axes.plot(range(1, len(values) + 1), values, "o-", markevery=kept, label=label)
                axes.set(xlabel="Epoch (a dot marks the kept one)", ylabel=measures[key])
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            if len(records) <= NAMED_SEEDS:
                figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    if grid := outcome.grid:
        paths.append(folder / "grid.png")
        varied = tuple(name.replace("_", " ") for name in grid[0]["settings"])
        shared = [note for note in stand_ins if not note.startswith(varied)]
        with plot(paths[-1:], (7.5, min(1.8 + 0.5 * len(grid), 40)), shared) as figure:
            axes = figure.subplots()
            for place, point in enumerate(grid):
                axes.scatter(point["dev"], [place] * len(point["dev"]), c=COLOURS[0], alpha=0.6)
                if point["dev_mean"] is not None:
                    axes.vlines(point["dev_mean"], place - 0.3, place + 0.3, "black")
            axes.set_yticks(range(len(grid)), [wrapped(described(x["settings"])) for x in grid])
            axes.set(
                xlabel=f"{dev_title} (dots are seeds, bars means)", ylim=(len(grid) - 0.5, -0.5)
            )
    return paths
