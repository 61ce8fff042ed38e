"""The tables that compare the models, all read from records."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from arct_dynet.experiments.catalogue import EXPERIMENTS, SEARCH_GRID, SMALL, TABLE_1, TRAINING_SETS
from arct_dynet.experiments.tables import published
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Row, Table
from experiment_kit.runs.departures import Departure
from experiment_kit.runs.records import Record
from experiment_kit.runs.statistics import Estimate

PUBLISHED, HELD_OUT = "published_protocol_test_accuracy", "test_accuracy"
PUBLISHED_TRAIN, DEV = "published_protocol_train_accuracy", "dev_accuracy"
PROTOCOLS = {"published": PUBLISHED, "held out": HELD_OUT}


def overfit(record: Record) -> float:
    return record[PUBLISHED_TRAIN] / max(record[PUBLISHED], 1e-9) - 1


def sized(build: TableBuilder, *names: str) -> tuple[Sequence[str], list[Departure]]:
    """Return the paper's experiments, or else our small copies if more of those were run."""
    small = [re.sub(r"512|640|(?<=X)", str(SMALL), name) for name in names]

    def rank(some: Sequence[str]) -> tuple[int, int]:
        return sum(map(build.has, some)), len(build.shown(some))

    if rank(small) <= rank(names):
        return names, []
    return small, [Departure("smaller encoder", str(SMALL), str(EXPERIMENTS[names[0]].size))]


def one_sized(build: TableBuilder, name: str) -> str:
    return sized(build, name)[0][0]


def all_run(build: TableBuilder) -> list[str]:
    """COMP with both kinds of encoder, and every other model that was run with no variation."""
    first, _ = sized(build, "t512fwcomp", "r512fwcomp")
    plain = (name for name in EXPERIMENTS if "Adv" not in name and "-" not in name)
    return [name for name in plain if name in first or build.has(name)]


def _encoder_note(build: TableBuilder, names: Sequence[str]) -> str:
    """Say where the transferred encoder of each of these experiments came from."""
    note = ""
    for name in filter(build.has, names):
        if encoder := build.values(name, "encoder")[0]:
            accuracy = encoder["origin"].get("dev_accuracy")
            fact = f"scored {accuracy:.3f} on NLI dev" if accuracy else f"is {encoder['file']}"
            note += f" The transferred encoder at d = {EXPERIMENTS[name].size} {fact}."
    return note


def table_1(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for size, figures in published.TABLE_1.items():
        random, transfer = f"r{size}fwcomp", f"t{size}fwcomp"
        for protocol, score in PROTOCOLS.items():
            paper: Sequence[str | None] = figures if score == PUBLISHED else [None] * 4
            whole = fmean(build.values(random, score) or [1])
            cells = [
                build.mean(random, score, paper[0]),
                build.mean(transfer, score, paper[1]),
                build.difference(transfer, random, score, paper[2], whole),
                build.p_value(transfer, random, score, paper[3]),
            ]
            if score == PUBLISHED or build.has(random) or build.has(transfer):
                rows.append([str(size), protocol, *cells])
    header = ["d", "Protocol", "Random", "Transfer", "Difference", "p (Welch)"]
    title = "Table 1: COMP's test accuracy with a random and a transferred encoder"
    note = "The difference is the gain of transfer as a share of the random encoder's accuracy."
    return Table(title, header, rows, note + _encoder_note(build, TABLE_1))


def table_2(build: TableBuilder) -> Table:
    kinds = [(model, data) for model in ("COMP", "CORR") for data in TRAINING_SETS.values()]
    names, smaller = sized(build, *(f"t512fwcomp{x}{y}" for x in ("", "c") for y in TRAINING_SETS))
    rows: list[Row] = []
    for (model, data), name in zip(kinds, names, strict=True):
        train, test, ratio = published.TABLE_2[model, data.removesuffix(" by rule")]
        departures = smaller + [Departure("set by rule")] * data.endswith("by rule")
        cells = [
            build.mean(name, PUBLISHED_TRAIN, train, departures),
            build.mean(name, PUBLISHED, test, departures),
            build.mean(name, overfit, ratio, departures, ".1%"),
        ]
        rows.append([f"{model}, {data}", *cells, build.mean(name, HELD_OUT)])
    note = (
        f"The encoder is transferred, with d = {EXPERIMENTS[names[0]].size}. Train, test and "
        "overfit follow the published protocol. Overfit is each run's train accuracy divided by "
        "its test accuracy, less one. “Half” is a random half of the training set, and in the "
        "unbalanced sets negated correct warrants were moved to the second position. For CORR on "
        f"half the data the paper prints {published.PRINTED_CORR_HALF}, which average 203 such "
        "runs with 200 copies of its runs on the full data. We show the means of the first 200 "
        "true half runs in the authors' log instead."
    )
    header = ["Model and data", "Train", "Test", "Overfit", "Test, held out"]
    title = "Table 2: accuracy of COMP and CORR when trained on less or skewed data"
    return Table(title, header, rows, note)


def other_models(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for title, theirs, paper, runs in published.OTHER_MODELS:
        [name], smaller = sized(build, theirs)
        scored = replace(build, published_runs=runs).mean(name, PUBLISHED, paper, smaller)
        rows.append([title, name, scored, build.mean(name, HELD_OUT)])
    linear = [name.replace("comp", "lin") for name in TABLE_1]
    for name in dict.fromkeys([*linear[:2], *build.shown(linear)]):
        rows.append(["Linear", name, build.mean(name, PUBLISHED), build.mean(name, HELD_OUT)])
    note = (
        "compX has the settings of the authors' submission to SemEval, and compX100 is a copy with "
        "d = 100. Linear is a linear layer on the four sentence vectors, for which the paper gives "
        "no figures."
    )
    note += _encoder_note(build, [one_sized(build, "t640fwcomprw2")])
    header = ["Model", "Experiment", "Published protocol", "Held out"]
    title = "Test accuracy of COMP-RW, the submitted model and the linear baseline"
    return Table(title, header, rows, note)


def protocols(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for name in all_run(build):
        gain = build.mean(name, lambda run: run[PUBLISHED] - run[HELD_OUT], style="+.3f")
        rows.append([name, build.mean(name, HELD_OUT), build.mean(name, PUBLISHED), gain])
    header = ["Experiment", "Held out", "Published protocol", "Gain of the same model"]
    title = "Test accuracy when held out, and under the published protocol"
    note = "Each model is scored both ways, so the gain is a paired difference."
    return Table(title, header, rows, note)


def search(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for base in TABLE_1:
        points = {base + suffix: point for point, suffix in SEARCH_GRID.items()}
        if base == f"t{SMALL}fwcomp" or build.shown(points):
            best = build.has(*points) and points[build.best(points, DEV)]
            theirs = EXPERIMENTS[base].learning_rate, EXPERIMENTS[base].dropout
            for name, point in points.items():
                whose = [x for x, y in (("ours", best), ("the authors'", theirs)) if y == point]
                rows.append([base, *map(str, point), build.mean(name, DEV), " and ".join(whose)])
    note = (
        "The search never scores the test set. Our choice is marked only once the whole grid has "
        "been run, and the other tables keep the authors' choices."
    )
    header = ["Experiment", "Rate", "Dropout", "Dev accuracy", "Choice"]
    return Table("The search for the learning rate and dropout", header, rows, note)


def probe(build: TableBuilder) -> Table:
    models = {
        "COMP": one_sized(build, "t512fwcomp"),
        "COMP-RW": one_sized(build, "t640fwcomprw2"),
        "CORR": one_sized(build, "t512fwcompc"),
        "Linear": "t100fwlin",
        "Interaction, ours": "r100fwinter",
    }
    rows: list[Row] = []
    for title, name in models.items():
        cells = [
            build.mean(name, x) for x in (HELD_OUT, "probe.accuracy", "probe.changed_predictions")
        ]
        changes = build.values(name, "probe.largest_change")
        largest = build.cell([name], Estimate(max(changes)) if changes else None, style=".1e")
        rows.append([f"{title} ({name})", *cells, largest])
    note = (
        "“Replaced” is the held-out accuracy when each test item gets the claim and reason of an "
        "unrelated item. A model that reads the argument should then change its answers. COMP adds "
        "the same term for the argument to both warrants' scores, and the softmax cancels it, so "
        "its probabilities change only by rounding. Interaction is our own model, which multiplies "
        "the argument's features with each warrant's."
    )
    header = ["Model", "Held out", "Replaced", "Share of answers changed"]
    header.append("Largest change of a probability")
    return Table("Test accuracy when every claim and reason is replaced", header, rows, note)


def adversarial(build: TableBuilder) -> Table:
    swapped = "swapped train, adversarial dev"
    rows: list[Row] = [
        [
            f"{title} ({name})",
            data,
            *(build.mean(name, x) for x in (HELD_OUT, f"adversarial_{HELD_OUT}")),
        ]
        for title, name, data in (
            ("COMP", one_sized(build, "t512fwcompAdv"), swapped),
            ("Interaction, ours", "r100fwinter", "original train and dev"),
            ("Interaction, ours", "r100fwinterAdv", swapped),
        )
    ]
    note = (
        "The adversarial sets (Niven and Kao 2019) repeat each item with its claim negated and its "
        "label flipped, so a model that reads only the warrants scores 0.5. The swapped training "
        "set repeats each item with its warrants swapped. For the best run of BERT-large they "
        "report 0.770 on the original test set and 0.533 on the adversarial one."
    )
    header = ["Model", "Trained and chosen on", "Original test", "Adversarial test"]
    return Table("Held-out accuracy on the adversarial test set", header, rows, note)
