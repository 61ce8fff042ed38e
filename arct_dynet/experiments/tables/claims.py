"""The paper's claims about its models and their training, and how far transfer can be trusted."""

import math
from statistics import fmean, variance

from arct_dynet.experiments.catalogue import EXPERIMENTS, OTHER_ENCODERS, SIZES
from arct_dynet.experiments.tables import published
from arct_dynet.experiments.tables.models import DEV, HELD_OUT, PROTOCOLS, PUBLISHED, overfit, sized
from experiment_kit.report.builder import CLAIM_COLUMNS, HOLDS, REVERSED, TableBuilder
from experiment_kit.report.cells import UNCLEAR, Cell, Row, Table, not_run, number
from experiment_kit.runs.records import Measure
from experiment_kit.runs.statistics import Summary, summary, weighted_sum

RULE = "A claim holds if the gain is positive and Welch's test gives p < 0.05."
TRAIN = "train_accuracy"
NO_CHANGE = {
    UNCLEAR: "no clear change, as claimed",
    HOLDS: "no, it rises",
    REVERSED: "no, it falls",
}

LOWER_RATE, OVERFITS = "A lower encoder rate does not help", "Tuning the word vectors overfits"
# Each claim's alternatives to the paper's settings, by the suffix of their experiments' names.
ALTERNATIVES = {
    "A tuned encoder beats a frozen one": {"-frozen": "frozen"},
    LOWER_RATE: {f"-encoder{x}": f"{x} × the rate" for x in (0.1, 0.01)},
    "Dropout beats L2": {f"-l2-{x}": f"L2 of {x}" for x in (0.1, 0.01, 0.001)},
    "Annealing beats a steady decay": {"-steady": "steady decay"},
    OVERFITS: {"-tuned-vectors": "tuned vectors"},
}


def about_models(build: TableBuilder) -> Table:
    rival = build.best([f"r{size}fwcomp" for size in SIZES[1:]], PUBLISHED)
    smallest = ("The smallest random encoder is the best", "r100fwcomp", rival, "test")
    rows: list[Row] = []
    for text, *pair, score, gain in (
        *published.CLAIMS,
        (*smallest, published.LEAD_OF_SMALLEST_RANDOM),
    ):
        (first, second), smaller = (pair, []) if text == smallest[0] else sized(build, *pair)
        measures: dict[str, Measure] = {**PROTOCOLS} if score == "test" else {"published": overfit}
        for protocol, measure in measures.items():
            is_held_out = measure == HELD_OUT
            cells = build.claim(
                text,
                {first: 1, second: -1},
                measure,
                None if is_held_out else gain or None,
                smaller if gain else [],
                answers=NO_CHANGE if "as it was" in text else None,
                is_held_out=is_held_out,
            )
            rows.append([text, f"{first} less {second}", protocol, *cells])
    note = (
        f"{RULE} Gains are in test accuracy or, for the claims about overfitting, in the overfit "
        "of Table 2. The smallest random encoder is set against the best of the larger ones."
    )
    header = ["Claim", "Experiments", "Protocol", "Gain", *CLAIM_COLUMNS]
    return Table("The ARCT paper's claims about its models", header, rows, note)


def about_training(build: TableBuilder) -> Table:
    suffixes = [suffix for each in ALTERNATIVES.values() for suffix in each]
    [changed, *_], _ = sized(build, *(f"t512fwcomp{suffix}" for suffix in suffixes))
    base = changed.partition("-")[0]

    def accuracies(name: str) -> list[Cell]:
        return [build.mean(name, TRAIN), build.mean(name, HELD_OUT)]

    first = f"The paper's settings at d = {EXPERIMENTS[base].size}"
    rows: list[Row] = [[first, base, *accuracies(base), "", "", ""]]
    for text, alternatives in ALTERNATIVES.items():
        titles = {base + suffix: title for suffix, title in alternatives.items()}
        best, answers = build.best(titles, DEV), {}
        if text == LOWER_RATE:
            answers[UNCLEAR] = "no clear gain, as claimed"
        if text == OVERFITS and build.best([base, best], TRAIN) == base:
            answers[HOLDS] = "it harms, without overfitting"
        cells = build.claim(text, {base: 1, best: -1}, HELD_OUT, answers=answers, is_held_out=True)
        rows.append([text, titles[best], *accuracies(best), *cells])
    note = (
        "Each claim's row changes one thing in the paper's COMP. Train and test are accuracies, "
        f"and the test set is held out. The paper gives no figures for these claims. {RULE} The "
        "authors tried 0.1 and 0.01 times the rate on the encoder, and L2 of 0.1, 0.01 and 0.001 "
        "in place of dropout; we show the value with the best mean on dev. Their steady decay was "
        "not released in a working state, so ours halves the rate after every epoch."
    )
    header = ["Claim", "Setting", "Train", "Test", "Test gain of the paper's settings"]
    title = "The ARCT paper's claims about training"
    return Table(title, [*header, *CLAIM_COLUMNS], rows, note)


def _split_variation(build: TableBuilder, names: list[str], score: str) -> list[Cell]:
    """The spreads between seeds and between encoders, and the gain over a random encoder."""
    groups = [scores for name in names if len(scores := build.values(name, score)) > 1]
    random = build.values("r512fwcomp", score)
    if len(groups) < 2 or not random:
        return [not_run()] * 4
    means = list(map(fmean, groups))
    within = sum(variance(x) * (len(x) - 1) for x in groups) / sum(len(x) - 1 for x in groups)
    # An encoder's mean varies through its seeds too, which is taken off.
    by_seeds = within * fmean(1 / len(x) for x in groups)
    between = max(variance(means) - by_seeds, 0)
    pooled = summary([score for scores in groups for score in scores])
    by_encoder = Summary(fmean(means), between + by_seeds, len(means))
    gains = [weighted_sum((1, each), (-1, summary(random))) for each in (pooled, by_encoder)]
    spreads = [number(math.sqrt(within)), number(math.sqrt(between))]
    return [*spreads, *(number(gain.mean, gain.margin, "+.3f") for gain in gains)]


def encoder_variation(build: TableBuilder) -> Table:
    # A published or given encoder comes from another recipe than ours.
    names = [
        name
        for name in ("t512fwcomp", *OTHER_ENCODERS)
        if set(build.values(name, "encoder.source")) <= {"pre-trained here"}
    ]
    rows: list[Row] = [
        [
            f"Encoder from seed {EXPERIMENTS[name].pretraining_seed} of pre-training",
            *(build.mean(name, score) for score in PROTOCOLS.values()),
        ]
        for name in names
    ]
    titles = (
        "Standard deviation between seeds",
        "Standard deviation between encoders",
        "Gain over a random encoder, if only seeds varied",
        "Gain over a random encoder, allowing for both",
    )
    columns = [_split_variation(build, names, score) for score in PROTOCOLS.values()]
    rows += map(list, zip(titles, *columns, strict=True))
    note = (
        "In the paper all seeds of an experiment start from one pre-trained encoder, so its test "
        "leaves out the luck of pre-training. The spread between encoders is that of their means, "
        "less what the seeds explain, and is 0 if they explain it all. The last row treats each "
        "encoder's mean as one observation, which varies at least as much as its seeds imply. So "
        "few encoders give only a rough estimate of their spread."
    )
    title = "How COMP's test accuracy at d = 512 varies between encoders and between seeds"
    return Table(title, ["Figure", "Published protocol", "Held out"], rows, note)
