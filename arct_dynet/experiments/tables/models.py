"""The tables that compare the models, all read from records."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from arct_dynet.experiments import catalogue
from arct_dynet.experiments.catalogue import EXPERIMENTS, SEARCH_GRID, SIZES, SMALL, MainExperiments
from arct_dynet.experiments.tables import published
from arct_dynet.experiments.tables.terms import with_terms
from experiment_kit.report.builder import CLAIM_COLUMNS, CLAIM_RULE, TWO_QUESTIONS, TableBuilder
from experiment_kit.report.content import Table, TableRow
from experiment_kit.runs.plans import Results
from experiment_kit.runs.statistics import MeanWithMargin, estimate

PUBLISHED, HELD_OUT = ("published_protocol_test_accuracy",), ("test_accuracy",)
PUBLISHED_TRAIN, DEV = ("published_protocol_train_accuracy",), ("dev_accuracy",)
PROTOCOLS = {"published": PUBLISHED, "held out": HELD_OUT}

# Each of the paper's comparisons, and our small copy of it.
AGAINST_RANDOM = (("t512fwcomp", "r512fwcomp"), ("t100fwcomp", "r100fwcomp"))
AGAINST_CORR = (("t512fwcomp", "t512fwcompc"), ("t100fwcomp", "t100fwcompc"))
AGAINST_REASON_ONLY = (("t512fwcomp", "t640fwcomprw2"), ("t100fwcomp", "t100fwcomprw2"))
COMP, REASON_ONLY = ("t512fwcomp", "t100fwcomp"), ("t640fwcomprw2", "t100fwcomprw2")

Pair = tuple[str, str]


def smaller(name: str, size: int) -> list[str]:
    """Return a stand-in if this experiment replaces one of the paper's with a larger encoder."""
    ours = EXPERIMENTS[name].size
    return [] if ours == size else [f"an encoder of size {ours} for {size}"]


def pair_to_show(results: Results, pairs: Sequence[Pair], chosen: MainExperiments) -> Pair:
    """Choose the first pair that was run, or else the one that is nearest to being complete."""
    counts = {pair: sum(bool(results.records(name)) for name in pair) for pair in pairs}
    if complete := [pair for pair in pairs if counts[pair] == 2]:
        return complete[0]
    return max(pairs, key=lambda pair: (counts[pair], pair[0] == chosen.comp))


def _sizes_to_show(build: TableBuilder, names: Sequence[str], planned: str) -> list[str]:
    """Of one model's sizes, return the one that the profile runs and any that has records."""
    return [name for name in names if name == planned or build.has(name)]


def claims(build: TableBuilder, chosen: MainExperiments) -> Table:
    rows: list[TableRow] = []
    for claim, pairs, gain in (
        ("Transfer beats a random encoder", AGAINST_RANDOM, published.GAIN_OF_TRANSFER),
        ("COMP beats CORR", AGAINST_CORR, published.GAIN_OVER_CORR),
        ("COMP beats COMP-RW", AGAINST_REASON_ONLY, published.GAIN_OVER_REASON_ONLY),
    ):
        comp, rival = pair_to_show(build.results, pairs, chosen)
        for protocol, path in PROTOCOLS.items():
            paper = gain if path == PUBLISHED else None
            cells = build.claim(comp, rival, path, paper, smaller(comp, 512))
            rows.append([f"{claim} at d = {EXPERIMENTS[comp].size}", protocol, *cells])
    header = ["Claim", "Protocol", "Gain in test accuracy", *CLAIM_COLUMNS]
    notes = [
        f"{CLAIM_RULE} {TWO_QUESTIONS}",
        "The paper makes these claims at d = 512, where its rival COMP-RW has d = 640.",
    ]
    title = "The paper's claims about its models"
    return with_terms(build.table("arct-claims", title, header, rows, notes))


def table_1(build: TableBuilder) -> Table:
    rows: list[TableRow] = []
    for size, figures in published.TABLE_1.items():
        random, transfer = f"r{size}fwcomp", f"t{size}fwcomp"
        for protocol, path in PROTOCOLS.items():
            paper: Sequence[str | None] = figures if path == PUBLISHED else [None] * 4
            if path == PUBLISHED or build.has(random) or build.has(transfer):
                cells = [
                    build.mean(random, path, paper[0]),
                    build.mean(transfer, path, paper[1]),
                    build.difference(transfer, random, path, paper[2], relative_to=float),
                    build.p_value(transfer, random, path, paper[3]),
                ]
                rows.append([str(size), protocol, *cells])
    header = ["d", "Protocol", "Random", "Transfer", "Difference", "p (Welch)"]
    title = "Table 1: COMP's test accuracy with a random and a transferred encoder"
    notes = ["The difference is the gain of transfer as a share of the random encoder's accuracy."]
    notes += _encoder_notes(build, [f"t{size}fwcomp" for size in SIZES])
    return with_terms(build.table("arct-table-1", title, header, rows, notes))


def _encoder_notes(build: TableBuilder, names: Sequence[str]) -> list[str]:
    """Say where the transferred encoder of each of these experiments came from."""
    notes = []
    for name in filter(build.has, names):
        encoder = build.results.values(name, "encoder")[0]
        note = f"The transferred encoder at d = {EXPERIMENTS[name].size} "
        if encoder["source"] == "pre-trained here":
            note += "is our own"
        else:
            note += f"is the {encoder['source']} file {encoder['file']}"
        if accuracy := encoder["origin"].get("dev_accuracy"):
            note += f", and scored {accuracy:.3f} on the NLI dev set"
        if epochs := len(encoder["origin"].get("dev_accuracies", ())):
            note += " after one epoch" if epochs == 1 else f" after {epochs} epochs"
        notes.append(f"{note}.")
    return [" ".join(notes)] if notes else []


def table_2(build: TableBuilder, chosen: MainExperiments) -> Table:
    shown = [
        (model, data, name)
        for base in COMP
        for model, letter in (("COMP", ""), ("CORR", "c"))
        for suffix, data in catalogue.TRAINING_SETS.items()
        if build.has(name := base + letter + suffix) or base == chosen.comp
    ]
    rows: list[TableRow] = []
    for model, data, name in shown:
        size = "" if name.startswith(chosen.comp) else f", d = {EXPERIMENTS[name].size}"
        rows.append([f"{model}, {data}{size}", *_table_2_cells(build, model, data, name)])
    notes = [
        f"The encoder is transferred, with d = {EXPERIMENTS[chosen.comp].size} unless a row says "
        "otherwise. Train, test and overfit follow the published protocol. Overfit is each run's "
        "train accuracy divided by its test accuracy, less one. “Half” is a random half of the "
        "training set. “Unbalanced” is the authors' file, in which negated correct warrants were "
        "moved to the second position. “By rule” is our own version of that file.",
        "For CORR on half the data, the first figure is the paper's, which averages 203 such runs "
        "with 200 copies of its runs on the full data. We compare with the second, the mean of the "
        "first 200 true half runs in the authors' log.",
    ]
    header = ["Model and data", "Train", "Test", "Overfit", "Test, held out"]
    title = "Table 2: accuracy of COMP and CORR when trained on less or skewed data"
    return with_terms(build.table("arct-table-2", title, header, rows, notes))


def _table_2_cells(build: TableBuilder, model: str, data: str, name: str) -> TableRow:
    printed = published.TABLE_2[model, data.removesuffix(" by rule")]
    is_corrected = (model, data) == ("CORR", "half")
    train, test, overfit = published.TRUE_CORR_HALF if is_corrected else printed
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
    if is_corrected:
        cells = [
            replace(cell, published=f"{figure} / {cell.published}")
            for cell, figure in zip(cells, printed, strict=True)
        ]
    return [*cells, build.mean(name, HELD_OUT)]


def other_models(build: TableBuilder, chosen: MainExperiments) -> Table:
    def row(
        title: str, name: str, paper: str | None = None, size: int = 0, judge: TableBuilder = build
    ) -> TableRow:
        scored = judge.mean(name, PUBLISHED, paper, smaller(name, size) if paper else ())
        return [title, name, scored, build.mean(name, HELD_OUT)]

    rows = []
    for name in _sizes_to_show(build, COMP, chosen.comp):
        rows.append(row("COMP (Figure 3)", name, published.TABLE_1[512][1], 512))
    reason_only = _sizes_to_show(build, REASON_ONLY, chosen.reason_only)
    for name in reason_only:
        rows.append(row("COMP-RW (Figure 3)", name, published.REASON_ONLY, 640))
    for name in _sizes_to_show(build, ("compX", "compX100"), chosen.submission):
        for title, paper, runs in (
            ("Submission, mean of 20 runs", published.SUBMISSION_MEAN, published.SUBMISSION_RUNS),
            ("Submission, the submitted run", published.SUBMISSION, 1),
        ):
            rows.append(row(title, name, paper, 2048, replace(build, published_runs=runs)))
    # The paper has no figures for Linear, so its larger sizes are shown only if they were tried.
    for size, kind in product(SIZES, "rt"):
        if (name := f"{kind}{size}fwlin") in build.results.planned or size == SMALL:
            rows.append(row("Linear", name))
    notes = [
        "compX has the settings of the authors' submission to SemEval, and compX100 is a copy with "
        "d = 100. The same runs of ours stand beside the mean of the authors' 20 runs with those "
        "settings and beside the one run that they submitted. Linear is a linear layer on the "
        "four sentence vectors, for which the paper gives no figures.",
        *_encoder_notes(build, reason_only),
    ]
    header = ["Model", "Experiment", "Published protocol", "Held out"]
    title = "Test accuracy of COMP-RW, the submitted model and the linear baseline"
    return with_terms(build.table("arct-other-models", title, header, rows, notes))


def protocols(build: TableBuilder) -> Table:
    def row(name: str) -> TableRow:
        def gain() -> MeanWithMargin:
            records = build.results.records(name)
            return estimate([each[PUBLISHED[0]] - each[HELD_OUT[0]] for each in records])

        cells = [build.mean(name, HELD_OUT), build.mean(name, PUBLISHED)]
        return [name, *cells, build.cell([name], gain, style="+.3f")]

    # Variants of an experiment, which have a hyphen in their names, have tables of their own.
    names = [x for x in EXPERIMENTS if build.has(x) and "Adv" not in x and "-" not in x]
    rows = [row(name) for name in names or [f"r{SMALL}fwcomp"]]
    header = ["Experiment", "Held out", "Published protocol", "Gain of the same model"]
    title = "Test accuracy when held out, and under the published protocol"
    notes = ["Each model is scored both ways, so the gain is a paired difference."]
    return with_terms(build.table("arct-protocols", title, header, rows, notes))


def search(build: TableBuilder, bases: Sequence[str]) -> Table:
    def grid(base: str) -> dict[tuple[float, float], str]:
        return {point: catalogue.search_name(base, *point) for point in SEARCH_GRID}

    every_base = (f"{kind}{size}fwcomp" for size in SIZES for kind in "rt")
    searched = [base for base in every_base if any(map(build.has, grid(base).values()))]
    rows: list[TableRow] = []
    for base in dict.fromkeys([*bases, *searched]):
        names = grid(base)
        best = build.best(names.values(), DEV) if build.has(*names.values()) else None
        theirs = names.get((EXPERIMENTS[base].learning_rate, EXPERIMENTS[base].dropout))
        for point, name in names.items():
            choices = [who for who, x in (("ours", best), ("the authors'", theirs)) if x == name]
            rows.append([base, *map(str, point), build.mean(name, DEV), " and ".join(choices)])
    notes = [
        "The search never scores the test set. Our choice is marked only once the whole grid has "
        "been run, and the other tables keep the authors' choices."
    ]
    header = ["Experiment", "Rate", "Dropout", "Dev accuracy", "Choice"]
    title = "The search for the learning rate and dropout"
    return with_terms(build.table("arct-search", title, header, rows, notes))


def probe(build: TableBuilder, chosen: MainExperiments) -> Table:
    def row(title: str, name: str) -> TableRow:
        def largest() -> MeanWithMargin:
            return MeanWithMargin(max(build.results.values(name, "probe", "largest_change")), None)

        paths = (HELD_OUT, ("probe", "accuracy"), ("probe", "changed_predictions"))
        cells = [build.mean(name, path) for path in paths]
        return [f"{title} ({name})", *cells, build.cell([name], largest, style=".1e")]

    models = {
        "COMP": _sizes_to_show(build, COMP, chosen.comp),
        "COMP-RW": _sizes_to_show(build, REASON_ONLY, chosen.reason_only),
        "CORR": _sizes_to_show(build, [f"{name}c" for name in COMP], f"{chosen.comp}c"),
        "Linear": ["t100fwlin"],
        "Interaction, ours": ["r100fwinter"],
    }
    rows = [row(title, name) for title, names in models.items() for name in names]
    notes = [
        "“Replaced” is the held-out accuracy when each test item gets the claim and reason of an "
        "unrelated item, half the test set away. A model that reads the argument should then "
        "change its answers. A change of about 1e-7 in a probability is only rounding. "
        "Interaction is our own model, which multiplies the argument's features with each "
        "warrant's."
    ]
    header = ["Model", "Held out", "Replaced", "Share of answers changed"]
    header.append("Largest change of a probability")
    title = "Test accuracy when every claim and reason is replaced"
    return with_terms(build.table("arct-probe", title, header, rows, notes))


def adversarial(build: TableBuilder, chosen: MainExperiments) -> Table:
    swapped, original = "swapped train, adversarial dev", "original train and dev"
    comp = _sizes_to_show(build, [f"{name}Adv" for name in COMP], chosen.adversarial)
    models = [("COMP", name, swapped) for name in comp]
    models.append(("Interaction, ours", "r100fwinter", original))
    models.append(("Interaction, ours", "r100fwinterAdv", swapped))
    paths = (HELD_OUT, ("adversarial_test_accuracy",))
    rows: list[TableRow] = [
        [f"{title} ({name})", data, *(build.mean(name, path) for path in paths)]
        for title, name, data in models
    ]
    notes = [
        "The adversarial sets (Niven and Kao 2019) repeat each item with its claim negated and its "
        "label flipped, so a model that reads only the warrants scores 0.5. The swapped training "
        "set repeats each item with its warrants swapped. For the best run of BERT-large they "
        "report 0.770 on the original test set and 0.533 on the adversarial one."
    ]
    header = ["Model", "Trained and chosen on", "Original test", "Adversarial test"]
    title = "Held-out accuracy on the adversarial test set"
    return with_terms(build.table("arct-adversarial", title, header, rows, notes))
