"""Figure 2: how far each system beats a random guess, frame by frame."""

from pathlib import Path

import numpy as np

from experiment_kit.report.content import Figure
from experiment_kit.report.plots import figure_paths, plot
from experiment_kit.runs.plans import Results
from experiment_kit.runs.statistics import welch
from issue_framing.data.corpora import FRAME_NAMES, FRAMES
from issue_framing.experiments.tables.systems import TITLES, TRAINED


def figure_2(results: Results, out: Path) -> Figure:
    def scores(system: str, frame: str) -> list[float]:
        return results.values(system, "test", "per_class", frame, "f")

    name, width = "framing-figure-2", 0.8 / len(TRAINED)
    with plot(figure_paths(out, name), stand_ins=results.stand_ins(*TRAINED)) as figure:
        axes = figure.subplots()
        for number, system in enumerate(TRAINED):
            if results.records(system) and results.records("random"):
                gains = [welch(scores(system, x), scores("random", x)) for x in FRAMES]
                axes.bar(
                    np.arange(len(FRAMES)) - 0.4 + (number + 0.5) * width,
                    [gain.mean for gain in gains],
                    width,
                    yerr=[gain.margin or 0 for gain in gains],
                    error_kw={"linewidth": 0.8},
                    label=f"{TITLES[system]} (n = {len(results.records(system))})",
                )
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_xticks(range(len(FRAMES)), list(FRAME_NAMES.values()))
        axes.set_ylabel("Test F minus the random baseline's")
        if axes.containers:
            figure.legend(loc="outside upper center", ncols=len(TRAINED), fontsize=9)
    caption = "Means over seeds, with 95% intervals of the difference."
    return Figure(name, "Figure 2: gain over a random guess, by frame", caption)
