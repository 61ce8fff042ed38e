"""The tables and the figure that compare the systems, all read from records."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np

from experiment_kit.report.builder import CLAIM_COLUMNS, TableBuilder, Weights
from experiment_kit.report.cells import Cell, Row, Table, not_run
from experiment_kit.runs.records import Measure, Record
from issue_framing.data.corpora import FRAME_NAMES, FRAMES
from issue_framing.experiments.catalogue import (
    COIN_WEIGHTS,
    CONTROLS,
    NETWORKS,
    NO_OVERLAP,
    PAPER_COINS,
    SEARCH,
    best_coin,
)
from issue_framing.experiments.tables import published

TITLES = {
    "random": "Random",
    "majority": "Majority",
    "forest": "Random forest",
    "lstm": "LSTM",
    "multitask": "Multi-task",
    "adversarial": "Adversarial",
}
TRAINED = ("forest", *NETWORKS)
MICRO_F = "test.micro_f"


def f_on(frame: str) -> str:
    return f"test.per_class.{frame}.f"


def lead(some: list[str], others: list[str]) -> Callable[[Record], float]:
    """A run's mean F on some frames, less its mean F on others."""

    def mean_f(record: Record, frames: list[str]) -> float:
        return fmean(record["test"]["per_class"][frame]["f"] for frame in frames)

    return lambda record: mean_f(record, some) - mean_f(record, others)


def claims(build: TableBuilder) -> Table:
    def row(text: str, weights: Weights, measure: Measure, paper: str | None = None) -> Row:
        return [text, *build.claim(text, weights, measure, paper)]

    def mean_f(frame: str) -> float:
        return sum(fmean(build.values(name, f_on(frame)) or [0]) for name in NETWORKS)

    rows = [
        row(f"{TITLES[first]} beats {TITLES[second]}", {first: 1, second: -1}, MICRO_F, gain)
        for (first, second), gain in published.GAINS.items()
    ]
    gain, loss = {"adversarial": 1, "lstm": -1}, {"lstm": 1, "adversarial": -1}
    next_hardest = min((frame for frame in FRAMES if frame != "6"), key=mean_f)
    rows += [
        row("Adversarial gains most on frames 5 and 7", gain, lead(["5", "7"], ["1", "13", "6"])),
        row("LSTM beats Adversarial on frame 1", loss, f_on("1")),
        row("LSTM beats Adversarial on frame 13", loss, f_on("13")),
        row(
            "Frame 6 is the hardest",
            dict.fromkeys(NETWORKS, 1 / len(NETWORKS)),
            lead([next_hardest], ["6"]),
            published.LEAD_OVER_FRAME_6,
        ),
    ]
    note = (
        "A claim holds if the gain is positive and Welch's test gives p < 0.05. The first four "
        "gains are in test micro-F, and the others in the F of single frames: 1 is economic, 5 "
        "legality, 6 policy, 7 crime and 13 political. The fifth is the adversarial model's mean "
        "gain over the LSTM on frames 5 and 7, less that on the other three. The last is by how "
        "much the next hardest frame beats frame 6, as a mean over the three LSTMs."
    )
    return Table("The framing paper's claims", ["Claim", "Gain", *CLAIM_COLUMNS], rows, note)


def _against(build: TableBuilder, model: str, first: str, second: str) -> Row:
    """Two experiments' micro-F, and by how much the second is better."""
    means = [build.mean(name, MICRO_F) for name in (first, second)]
    gain, p = build.difference(second, first, MICRO_F), build.p_value(second, first, MICRO_F)
    return [TITLES[model], *means, gain, p]


def controls(build: TableBuilder) -> Table:
    plain = build.mean("lstm", MICRO_F)
    rows = [_against(build, model, control, model) for model, control in CONTROLS.items()]
    note = (
        "Both models update the main task less often than the LSTM does, so they may only overfit "
        "less. Each control has as few of those updates, and none of the model's other help: it "
        "is lstm-fewer-updates for the multi-task model, and adversarial-no-reversal for the "
        "adversarial one. A model's method adds something only if it beats its control."
    )
    header = ["System", "Plain LSTM", "Its control", "The system", "Gain over its control"]
    rows = [[title, plain, *cells] for title, *cells in rows]
    return Table("Test micro-F of each model and its control", [*header, "p (Welch)"], rows, note)


def without_overlap(build: TableBuilder) -> Table:
    rows = [_against(build, model, model, name) for model, name in NO_OVERLAP.items()]
    header = ["System", "As in the paper", "Overlap removed", "Change", "p (Welch)"]
    title = "Test micro-F with dev and test sentences removed from all training data"
    return Table(title, header, rows)


def table_4(build: TableBuilder) -> Table:
    guesses = {name: build.values(name, "predictions.dev") for name in published.EXAMPLE_SYSTEMS}
    rows: list[Row] = []
    quoted = build.fact("framing quotes table 4") or []
    for (number, text, labels), (start, frames) in zip(
        quoted, published.EXAMPLES.items(), strict=False
    ):
        rows.append([", ".join(FRAME_NAMES[label] for label in labels), text])
        for (name, seeds), frame in zip(guesses.items(), frames, strict=True):
            theirs = FRAME_NAMES[frame] if text.startswith(start) else None
            ours = FRAME_NAMES[FRAMES[seeds[0][number]]] if seeds else ""
            cell = build.judged(Cell(ours), [name], theirs, ours == theirs) if ours else None
            rows[-1].append(cell or not_run(theirs))
    header = ["Gold", "Sentence", *map(TITLES.__getitem__, guesses)]
    note = (
        "These are the predictions of each system's first seed. The sentences are the paper's if "
        "the dev set has them."
    )
    title = "Table 4: predictions for four dev sentences"
    return Table(title, header, rows or [[not_run()] * len(header)], note, quotes_data=True)


def table_5(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for name, figures in published.TABLE_5.items():
        scores = zip(published.SCORES, figures, strict=True)
        rows.append([TITLES[name], *(build.mean(name, f"test.{x}", y) for x, y in scores)])
    note = (
        "The majority baseline is counted from the test set's own labels, and not from the "
        "training set's, as only that gives the paper's figure: 234 of 760 labels are 0.3079."
    )
    header = ["System", "Macro-P", "Macro-R", "Macro-F", "Micro-F"]
    return Table("Table 5: scores on the forum test set", header, rows, note)


def error_reduction(build: TableBuilder) -> Table:
    error = 1 - fmean(build.values("lstm", MICRO_F) or [0])
    rows: list[Row] = [
        [f"{TITLES[name]} over LSTM", build.difference(name, "lstm", MICRO_F, paper, error)]
        for name, paper in (("multitask", None), ("adversarial", published.ERROR_REDUCTION))
    ]
    note = (
        "Each figure is the gain in test micro-F as a share of the LSTM's error, which is one less "
        "its micro-F. The interval treats that error as fixed."
    )
    title = "How much of the LSTM's error each model removes"
    return Table(title, ["Systems", "Less error"], rows, note)


def by_frame(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for frame, title in FRAME_NAMES.items():
        cells = [build.mean(name, f_on(frame)) for name in ("random", *TRAINED)]
        paper = published.BEST_F_BY_FRAME[frame]
        best = build.mean(build.best(TRAINED, f_on(frame)), f_on(frame), paper)
        rows.append([title, *cells, best if build.has(*TRAINED) else not_run(paper)])
    header = ["Frame", *(TITLES[name] for name in ("random", *TRAINED)), "The best of them"]
    note = "The paper gives only the best system's F, and we give ours only if all were run."
    return Table("Test F by frame, from which Figure 2 is drawn", header, rows, note)


def figure_2(build: TableBuilder) -> Table:
    gains = {
        name: [build.test({name: 1, "random": -1}, f_on(frame)) for frame in FRAMES]
        for name in TRAINED
    }

    def draw(figure: Any) -> None:
        axes, width = figure.subplots(), 0.8 / len(TRAINED)
        for number, (name, bars) in enumerate(gains.items()):
            axes.bar(
                np.arange(len(FRAMES)) - 0.4 + (number + 0.5) * width,
                [bar.mean if bar else 0 for bar in bars],
                width,
                yerr=[(bar and bar.margin) or 0 for bar in bars],
                error_kw={"linewidth": 0.8},
                label=TITLES[name] + ("" if bars[0] else " (not run)"),
            )
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_xticks(range(len(FRAMES)), list(FRAME_NAMES.values()))
        axes.set_ylabel("Test F minus the random baseline's")
        figure.legend(loc="outside upper center", ncols=len(TRAINED), fontsize=9)

    note = "Each bar is a mean over runs, with its 95% interval if there are at least two."
    return Table("Figure 2: gain in F over a random guess, by frame", note=note, draw=draw)


def coin_search(build: TableBuilder) -> Table:
    rows: list[Row] = [
        [str(coin), *(build.mean(SEARCH[model, coin], "dev.macro_f") for model in PAPER_COINS)]
        for coin in COIN_WEIGHTS
    ]
    note = (
        "Before each update, a weighted coin chooses between the main task and the others. The "
        "paper takes the weight with the best mean dev macro-F, and of equals the one with the "
        "smallest variance. The search never scores the test set."
    )
    for model, theirs in PAPER_COINS.items():
        ours = best_coin(build.results, model)
        outcome = f"ours finds {ours}" if ours else "ours is not finished"
        note += f" For the {TITLES[model].lower()} model its search found {theirs}, and {outcome}."
    header = ["Chance of the main task", *map(TITLES.__getitem__, PAPER_COINS)]
    return Table("Dev macro-F for each weight of the coin", header, rows, note)
