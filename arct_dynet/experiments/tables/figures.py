"""Figures 1 and 3: how test accuracy is spread over seeds."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from arct_dynet.experiments.catalogue import Representatives
from arct_dynet.experiments.tables.models import HELD_OUT, PUBLISHED, smaller
from arct_dynet.original.logs import Log
from experiment_kit.report.content import Figure
from experiment_kit.report.plots import COLOURS, figure_paths, plot
from experiment_kit.runs.plans import Results

CAPTION = "Each dot is a run, and each bar a mean. The right panel shows the authors' runs."


def figures(results: Results, chosen: Representatives, log: Log, out: Path) -> list[Figure]:
    comp = (chosen.comp, "t512fwcomp")
    contrasts = {
        Figure("arct-figure-1", "Figure 1: a transferred against a random encoder", CAPTION): {
            "Transfer": comp,
            "Random": ("r" + chosen.comp[1:], "r512fwcomp"),
        },
        Figure("arct-figure-3", "Figure 3: COMP against COMP-RW", CAPTION): {
            "COMP": comp,
            "COMP-RW": (chosen.reason_only, "t640fwcomprw2"),
        },
    }
    for figure, names in contrasts.items():
        stand_ins = results.stand_ins(*(ours for ours, _ in names.values()))
        stand_ins += smaller(chosen.comp, 512)
        with plot(figure_paths(out, figure.name), stand_ins=stand_ins) as canvas:
            panels = canvas.subplots(1, 3, sharey=True)
            for axes, title, path in (
                (panels[0], "Ours, held out", HELD_OUT),
                (panels[1], "Ours, published protocol", PUBLISHED),
            ):
                scores = {x: results.values(ours, *path) for x, (ours, _) in names.items()}
                _strips(axes, title, scores)
            logged = {label: log.get(theirs, []) for label, (_, theirs) in names.items()}
            _strips(panels[2], "The authors' log", logged)
            panels[0].set_ylabel("Test accuracy")
    return list(contrasts)


def _strips(axes: Axes, title: str, groups: Mapping[str, list[float]]) -> None:
    for place, values in enumerate(groups.values()):
        if values:
            spread = place + np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
            size, alpha = (8, 0.5) if len(values) > 30 else (24, 0.9)
            axes.scatter(spread, values, size, COLOURS[place], alpha=alpha, linewidths=0)
            axes.hlines(np.mean(values), place - 0.3, place + 0.3, "black")
    labels = [f"{name}\n" + (f"n = {len(x)}" if x else "not run") for name, x in groups.items()]
    axes.set_xticks(range(len(groups)), labels)
    axes.set_xlim(-0.5, len(groups) - 0.5)
    axes.set_title(title, fontsize=10)
    axes.grid(axis="y", linewidth=0.4)
