"""Figure 2: how far each system beats a random guess, frame by frame."""

from pathlib import Path

import numpy as np

from experiment_kit.report.content import Figure
from experiment_kit.report.plots import COLOURS, figure_paths, plot
from experiment_kit.runs.plans import Results
from experiment_kit.runs.statistics import estimate, welch
from issue_framing.data.corpora import FRAME_NAMES, FRAMES
from issue_framing.experiments.tables.systems import TITLES, TRAINED


def figure_2(results: Results, out: Path) -> Figure:
    def scores(system: str, frame: str) -> list[float]:
        return results.values(system, "test", "per_class", frame, "f")

    name, needed = "framing-figure-2", ("random", *TRAINED)
    absent = [TITLES[system] for system in needed if not results.records(system)]
    # Without the random baseline there is no gain to show, so the bars are the scores themselves.
    has_baseline = bool(results.records("random"))
    systems = [system for system in TRAINED if results.records(system)]
    with plot(figure_paths(out, name), stand_ins=results.stand_ins(*needed)) as figure:
        axes = figure.subplots()
        for number, system in enumerate(systems):
            bars = [
                welch(scores(system, x), scores("random", x))
                if has_baseline
                else estimate(scores(system, x))
                for x in FRAMES
            ]
            width = 0.8 / len(systems)
            axes.bar(
                np.arange(len(FRAMES)) - 0.4 + (number + 0.5) * width,
                [bar.mean for bar in bars],
                width,
                color=COLOURS[TRAINED.index(system)],
                yerr=[bar.margin or 0 for bar in bars],
                error_kw={"linewidth": 0.8},
                label=f"{TITLES[system]} (n = {len(results.records(system))})",
            )
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_xticks(range(len(FRAMES)), list(FRAME_NAMES.values()))
        axes.set_xlim(-0.5, len(FRAMES) - 0.5)
        axes.set_ylabel("Test F minus the random baseline's" if has_baseline else "Test F")
        if absent:
            axes.set_title(f"Not run: {', '.join(absent)}", fontsize=9)
        if systems:
            figure.legend(loc="outside upper center", ncols=len(systems), fontsize=9)
    caption = "Each bar is a mean over n runs, with its 95% interval if there are at least two."
    if not has_baseline:
        caption += " The random baseline was not run, so the bars show F itself, not the gain."
    title = "Figure 2: gain in F over a random guess, by frame"
    return Figure(name, title, caption, needed)
