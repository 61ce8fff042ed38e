"""Figures 1 and 3: how test accuracy is spread over seeds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from arct_dynet.experiments.catalogue import EXPERIMENTS, MainExperiments
from arct_dynet.experiments.tables.models import (
    AGAINST_RANDOM,
    AGAINST_REASON_ONLY,
    HELD_OUT,
    PUBLISHED,
    Pair,
    pair_to_show,
    smaller,
)
from arct_dynet.original.logs import Log
from experiment_kit.report.content import Figure
from experiment_kit.report.plots import COLOURS, figure_paths, plot
from experiment_kit.runs.plans import Results

CAPTION = (
    "Each dot is one run's test accuracy, and each bar is a mean. The first two panels score the "
    "same runs of ours in two ways. The third shows the authors' runs, which follow the published "
    "protocol."
)


def figure_1(results: Results, chosen: MainExperiments, log: Log, out: Path) -> Figure:
    ours = pair_to_show(results, AGAINST_RANDOM, chosen)
    title = "Figure 1: COMP with a transferred and a random encoder"
    figure = Figure("arct-figure-1", title, CAPTION, ours)
    _draw(figure, ("Transfer", "Random"), AGAINST_RANDOM[0], results, log, out)
    return figure


def figure_3(results: Results, chosen: MainExperiments, log: Log, out: Path) -> Figure:
    ours = pair_to_show(results, AGAINST_REASON_ONLY, chosen)
    figure = Figure("arct-figure-3", "Figure 3: COMP against COMP-RW", CAPTION, ours)
    _draw(figure, ("COMP", "COMP-RW"), AGAINST_REASON_ONLY[0], results, log, out)
    return figure


def _draw(
    figure: Figure, labels: Pair, theirs: Pair, results: Results, log: Log, out: Path
) -> None:
    ours = figure.experiments
    stand_ins = results.stand_ins(*ours) + smaller(ours[0], 512)
    with plot(figure_paths(out, figure.name), stand_ins=stand_ins) as canvas:
        held_out, published, logged = canvas.subplots(1, 3, sharey=True)
        for axes, title, path in (
            (held_out, "Ours, held out", HELD_OUT),
            (published, "Ours, published protocol", PUBLISHED),
        ):
            _strips(axes, title, labels, {x: results.values(x, *path) for x in ours}, "not run")
        _strips(logged, "The authors' log", labels, {x: log.get(x, []) for x in theirs}, "no log")
        held_out.set_ylabel("Test accuracy")


def _strips(
    axes: Axes, title: str, labels: Sequence[str], scores: Mapping[str, list[float]], if_empty: str
) -> None:
    ticks = []
    for place, (name, values) in enumerate(scores.items()):
        count = f"n = {len(values)}" if values else if_empty
        ticks.append(f"{labels[place]}\nd = {EXPERIMENTS[name].size}\n{count}")
        if values:
            spread = place + np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
            size, alpha = (8, 0.5) if len(values) > 30 else (24, 0.9)
            axes.scatter(spread, values, size, COLOURS[place], alpha=alpha, linewidths=0)
            axes.hlines(np.mean(values), place - 0.3, place + 0.3, "black")
    axes.set_xticks(range(len(ticks)), ticks)
    axes.set_xlim(-0.5, len(ticks) - 0.5)
    axes.set_title(title, fontsize=10)
    axes.grid(axis="y", linewidth=0.4)
