"""The plot that opens the report: every claim of both papers, with our gain and theirs."""

from collections.abc import Sequence
from pathlib import Path

from experiment_kit.report.blocks import Block
from experiment_kit.report.builder import HOLDS, REVERSED, Claim
from experiment_kit.report.plots import COLOURS, plot
from experiment_kit.runs.departures import MADE_UP, Departure

ANSWER_COLOURS = {HOLDS: COLOURS[0], REVERSED: COLOURS[5]}
IN_THE_TABLES = Departure("in the tables")


def plot_claims(paths: Sequence[Path], blocks: Sequence[Block]) -> None:
    """Each table of claims gets a panel, and each claim a line in it."""
    tables = [block for block in blocks if block.claims]
    lines = [list(dict.fromkeys(text for text, *_ in table.claims)) for table in tables]
    heights = list(map(len, lines))
    size = (10.5, 1 + 0.4 * len(tables) + 0.27 * sum(heights))
    caveats = [MADE_UP if x.is_made_up else IN_THE_TABLES for x in tables if x.departures]
    with plot(paths, size, caveats) as figure:
        panels = figure.subplots(len(tables), sharex=True, height_ratios=heights, squeeze=False)
        for [axes], table, texts in zip(panels, tables, lines, strict=True):
            answers = dict.fromkeys(texts, "")
            for claim in map(Claim._make, table.claims):
                line = texts.index(claim.text) + 0.3 * claim.is_held_out
                colour = ANSWER_COLOURS.get(claim.answer, COLOURS[-1])
                face = "white" if claim.is_held_out else colour
                style = {"marker": "o", "ms": 4, "color": colour, "mfc": face, "linewidth": 1.2}
                axes.errorbar(100 * claim.gain, line, xerr=100 * (claim.margin or 0), **style)
                if claim.published is not None:
                    axes.plot(100 * claim.published, line, "kx", zorder=3)
                answers[claim.text] = answers[claim.text] or claim.answer
            axes.axvline(0, color="black", linewidth=0.8)
            axes.grid(axis="y", linewidth=0.3)
            axes.set_yticks(range(len(texts)), texts)
            axes.secondary_yaxis("right").set_yticks(range(len(texts)), answers.values())
            axes.set_ylim(len(texts) - 0.3, -0.6)
            axes.set_title(table.title, fontsize=10, fontweight="bold")
        axes.set_xlabel("Gain in points (a hollow dot is the held-out score of the same runs)")
