"""The tables that compare the models, all read from records."""

from collections.abc import Sequence
from dataclasses import replace

from arct_dynet.experiments import catalogue
from arct_dynet.experiments.catalogue import EXPERIMENTS, SEARCH_GRID, SIZES, Representatives
from arct_dynet.experiments.tables import published
from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Table, TableRow
from experiment_kit.runs.statistics import MeanWithMargin, estimate

PUBLISHED, HELD_OUT = ("published_protocol_test_accuracy",), ("test_accuracy",)
PUBLISHED_TRAIN = ("published_protocol_train_accuracy",)
PROTOCOLS = {"published": PUBLISHED, "held out": HELD_OUT}


def smaller(name: str, size: int) -> list[str]:
    """Say so if this experiment stands for one of the paper's with a larger encoder."""
    ours = EXPERIMENTS[name].size
    return [] if ours == size else [f"an encoder of size {ours} for {size}"]


def claims(build: Builder, chosen: Representatives) -> Table:
    rivals = {
        "Transfer beats a random encoder": ("r" + chosen.comp[1:], published.GAIN_OF_TRANSFER),
        "COMP beats CORR": (chosen.comp + "c", published.GAIN_OVER_CORR),
        "COMP beats COMP-RW": (chosen.reason_only, published.GAIN_OVER_REASON_ONLY),
    }
    rows: list[TableRow] = []
    for claim, (rival, gain) in rivals.items():
        for protocol, path in PROTOCOLS.items():
            paper = gain if path == PUBLISHED else None
            cells = build.claim(chosen.comp, rival, path, paper, smaller(chosen.comp, 512))
            rows.append([claim, protocol, *cells])
    header = ["Claim", "Protocol", "Gain in test accuracy", "p (Welch)", "In our runs"]
    notes = [
        f"At d = {EXPERIMENTS[chosen.comp].size}, with COMP-RW at "
        f"{EXPERIMENTS[chosen.reason_only].size}; the paper makes these claims at 512 and 640."
    ]
    return build.table("arct-claims", "The paper's claims", header, rows, notes)


def table_1(build: Builder) -> Table:
    rows: list[TableRow] = []
    for size, figures in published.TABLE_1.items():
        random, transfer = f"r{size}fwcomp", f"t{size}fwcomp"
        for protocol, path in PROTOCOLS.items():
            paper: Sequence[str | None] = figures if path == PUBLISHED else [None] * 4
            if path == PUBLISHED or random in build.results.planned:
                cells = [
                    build.mean(random, path, paper[0]),
                    build.mean(transfer, path, paper[1]),
                    build.difference(transfer, random, path, paper[2], relative_to=float),
                    build.p_value(transfer, random, path, paper[3]),
                ]
                rows.append([str(size), protocol, *cells])
    header = ["d", "Protocol", "Random", "Transfer", "Difference", "p (Welch)"]
    title = "Table 1: test accuracy with a random and a transferred encoder"
    notes = _encoder_notes(build, [f"t{size}fwcomp" for size in SIZES])
    return build.table("arct-table-1", title, header, rows, notes)


def _encoder_notes(build: Builder, names: Sequence[str]) -> list[str]:
    notes = []
    for name in names:
        for encoder in build.results.values(name, "encoder")[:1]:
            size = EXPERIMENTS[name].size
            accuracy = encoder["origin"].get("dev_accuracy")
            epochs = len(encoder["origin"].get("dev_accuracies", ()))
            score = f"; {accuracy:.3f} on NLI dev after {epochs} epoch(s)" if accuracy else ""
            notes.append(f"Encoder at d = {size}: {encoder['file']} ({encoder['source']}{score}).")
    return notes


def table_2(build: Builder, chosen: Representatives) -> Table:
    def row(model: str, name: str, data: str) -> TableRow:
        printed = published.TABLE_2[model, data.removesuffix(" by rule")]
        is_mixed = (model, data) == ("CORR", "half")
        train, test, overfit = published.TRUE_CORR_HALF if is_mixed else printed
        departures = smaller(name, 512)
        if data.endswith("by rule"):
            departures.append("our unbalanced set for the authors' file")

        def ratio() -> MeanWithMargin:
            pairs = [(x[PUBLISHED_TRAIN[0]], x[PUBLISHED[0]]) for x in build.results.records(name)]
            return estimate([on_train / max(on_test, 1e-9) - 1 for on_train, on_test in pairs])

        cells = [
            build.mean(name, PUBLISHED_TRAIN, train, departures),
            build.mean(name, PUBLISHED, test, departures),
            build.cell([name], ratio, overfit, departures, ".1%"),
        ]
        if is_mixed:
            mixed = "{} with Full runs mixed in; {} without"
            pairs = zip(cells, printed, strict=True)
            cells = [replace(cell, published=mixed.format(x, cell.published)) for cell, x in pairs]
        return [f"{model}, {data}", *cells, build.mean(name, HELD_OUT)]

    rows = [
        row(model, chosen.comp + letter + suffix, data)
        for model, letter in (("COMP", ""), ("CORR", "c"))
        for suffix, data in catalogue.TRAINING_SETS.items()
    ]
    notes = [
        f"At d = {EXPERIMENTS[chosen.comp].size}. Train, test and overfit "
        "(each run's train / test − 1) "
        "follow the published protocol. “Unbalanced” is the authors' file; “by rule” is ours, "
        "built as the paper describes.",
        "The paper's CORR-Half row averages 200 copies of the Full runs with 203 half runs. Ours "
        "is judged against the first 200 half runs of the authors' log.",
    ]
    header = ["Model and data", "Train", "Test", "Overfit", "Test, held out"]
    title = "Table 2: COMP and CORR on less or skewed data"
    return build.table("arct-table-2", title, header, rows, notes)


def other_models(build: Builder, chosen: Representatives) -> Table:
    def row(
        title: str, name: str, paper: str | None = None, size: int = 0, judge: Builder = build
    ) -> TableRow:
        scored = judge.mean(name, PUBLISHED, paper, smaller(name, size) if paper else ())
        return [title, name, scored, build.mean(name, HELD_OUT)]

    single = replace(build, published_runs=1)
    rows = [
        row("COMP (Figure 3)", chosen.comp, published.TABLE_1[512][1], 512),
        row("COMP-RW (Figure 3)", chosen.reason_only, published.REASON_ONLY, 640),
        row("The submission's settings", chosen.submission, published.SUBMISSION, 2048, single),
        *(row("Linear", f"{kind}{size}fwlin") for size in SIZES for kind in "rt"),
    ]
    notes = ["The submission's published figure is that of a single run, on the official scorer."]
    notes += _encoder_notes(build, [chosen.reason_only])
    header = ["Model", "Experiment", "Published protocol", "Held out"]
    title = "COMP-RW, compX and Linear: test accuracy"
    return build.table("arct-other-models", title, header, rows, notes)


def protocols(build: Builder) -> Table:
    def row(name: str) -> TableRow:
        def gain() -> MeanWithMargin:
            records = build.results.records(name)
            return estimate([each[PUBLISHED[0]] - each[HELD_OUT[0]] for each in records])

        cells = [build.mean(name, HELD_OUT), build.mean(name, PUBLISHED)]
        return [name, *cells, build.cell([name], gain, style="+.3f")]

    names = [name for name in build.results.planned if name in EXPERIMENTS and "Adv" not in name]
    header = ["Experiment", "Held out", "Published protocol", "Gain of the same model"]
    title = "Test accuracy held out, and as the released code scores it"
    return build.table("arct-protocols", title, header, map(row, names))


def search(build: Builder, bases: Sequence[str]) -> Table:
    rows: list[TableRow] = []
    for base in bases:
        names = {point: catalogue.search_name(base, *point) for point in SEARCH_GRID}
        cells = {x: build.mean(name, ("dev_accuracy",)) for x, name in names.items()}
        means = {point: cell.value for point, cell in cells.items() if cell.value is not None}
        best = max(means, key=means.__getitem__, default=None)
        theirs = (EXPERIMENTS[base].learning_rate, EXPERIMENTS[base].dropout)
        for point, cell in cells.items():
            choices = [who for who, x in (("ours", best), ("the authors'", theirs)) if x == point]
            rows.append([base, *map(str, point), cell, " and ".join(choices)])
    notes = [
        "The search never scores the test set, and the other tables keep the authors' choices. "
        "The paper profile searches every size."
    ]
    header = ["Experiment", "Rate", "Dropout", "Dev accuracy", "Choice"]
    return build.table("arct-search", "The search for rate and dropout", header, rows, notes)


def probe(build: Builder, chosen: Representatives) -> Table:
    def row(title: str, name: str) -> TableRow:
        def largest() -> MeanWithMargin:
            return MeanWithMargin(max(build.results.values(name, "probe", "largest_change")), None)

        paths = (HELD_OUT, ("probe", "accuracy"), ("probe", "changed_predictions"))
        cells = [build.mean(name, path) for path in paths]
        return [f"{title} ({name})", *cells, build.cell([name], largest, style=".1e")]

    names = {
        "COMP": chosen.comp,
        "COMP-RW": chosen.reason_only,
        "CORR": chosen.comp + "c",
        "Linear": "t100fwlin",
        "Interaction, ours": "r100fwinter",
    }
    notes = [
        "Each test item gets the claim and reason of the item half the test set away. The probe "
        "always computes the whole model. A change near 1e-7 is rounding."
    ]
    header = ["Model", "Held out", "Replaced", "Share of answers changed"]
    header.append("Largest change of a probability")
    rows = [row(*pair) for pair in names.items()]
    return build.table("arct-probe", "Replacing every claim and reason", header, rows, notes)


def adversarial(build: Builder, chosen: Representatives) -> Table:
    rows: list[TableRow] = [
        [
            f"{title} ({name})",
            data,
            *(build.mean(name, x) for x in (HELD_OUT, ("adversarial_test_accuracy",))),
        ]
        for title, name, data in (
            ("COMP", chosen.adversarial, "swapped train, adversarial dev"),
            ("Interaction, ours", "r100fwinter", "original train and dev"),
            ("Interaction, ours", "r100fwinterAdv", "swapped train, adversarial dev"),
        )
    ]
    notes = [
        "The adversarial set repeats each item with its claim negated and its label flipped, so "
        "a model that reads only the warrants scores 0.5. Niven and Kao (2019) report 0.770 and "
        "0.533 for the best run of BERT-large."
    ]
    header = ["Model", "Trained and chosen on", "Original test", "Adversarial test"]
    title = "The adversarial test set, held out"
    return build.table("arct-adversarial", title, header, rows, notes)
