"""The tables that compare the systems, all read from records."""

from dataclasses import replace

from experiment_kit.report.builder import CLAIM_COLUMNS, CLAIM_RULE, TWO_QUESTIONS, TableBuilder
from experiment_kit.report.content import REMARK, TO_RUN, Cell, Table, TableRow
from experiment_kit.report.verdicts import judge, not_run
from issue_framing.data.corpora import FRAME_NAMES, FRAMES, Examples
from issue_framing.experiments import catalogue
from issue_framing.experiments.catalogue import COIN_WEIGHTS, NO_OVERLAP, PAPER_COINS, search_name
from issue_framing.experiments.tables import published

TITLES = {
    "random": "Random",
    "majority": "Majority",
    "forest": "Random forest",
    "lstm": "LSTM",
    "multitask": "Multi-task",
    "adversarial": "Adversarial",
    "codebook": "Codebook",
}
TRAINED = ("forest", "lstm", "multitask", "adversarial")
MICRO_F = ("test", "micro_f")
INTRODUCTION = [
    "The task is to give each sentence of a discussion forum one of five frames (economic, "
    "political, legality, policy or crime), with no labelled forum sentence to train on. The LSTM "
    "learns from labelled news alone. The multi-task model shares that LSTM with auxiliary tasks, "
    "and the adversarial model trains it against a classifier that tells the news from the forum. "
    "The published figures are means of three runs."
]


def claims(build: TableBuilder) -> Table:
    rows: list[TableRow] = [
        [f"{TITLES[first]} beats {TITLES[second]}", *build.claim(first, second, MICRO_F, gain)]
        for (first, second), gain in published.GAINS.items()
    ]
    header = ["Claim", "Gain in test micro-F", *CLAIM_COLUMNS]
    notes = [f"{CLAIM_RULE} {TWO_QUESTIONS}"]
    return build.table("framing-claims", "The paper's claims", header, rows, notes)


def table_4(build: TableBuilder, dev: Examples) -> Table:
    rows: list[TableRow] = []
    for place, (start, theirs) in enumerate(published.EXAMPLES.items()):
        found = [number for number, example in enumerate(dev) if example.text.startswith(start)]
        number = found[0] if found else place % len(dev)
        cells = [
            _prediction(build, system, number, FRAME_NAMES[frame] if found else None)
            for system, frame in zip(published.EXAMPLE_SYSTEMS, theirs, strict=True)
        ]
        gold = ", ".join(FRAME_NAMES[label] for label in dev[number].labels)
        rows.append([gold, dev[number].text, *cells])
    header = ["Gold", "Sentence", *map(TITLES.__getitem__, published.EXAMPLE_SYSTEMS)]
    notes = [
        "These are the predictions of each system's first seed. The sentences are the paper's if "
        "the dev set has them."
    ]
    title = "Table 4: predictions for four dev sentences"
    return build.table("framing-table-4", title, header, rows, notes, quotes_data=True)


def _prediction(build: TableBuilder, system: str, number: int, theirs: str | None) -> Cell:
    if cell := build.missing([system], theirs):
        return cell
    ours = FRAME_NAMES[FRAMES[build.results.values(system, "predictions", "dev")[0][number]]]
    cell = Cell(ours, published=theirs, experiments=(system,))
    verdict, reason = judge(ours == theirs, build.results.stand_ins(system))
    return replace(cell, verdict=verdict, reason=reason) if theirs else cell


def table_5(build: TableBuilder) -> Table:
    rows: list[TableRow] = [
        [
            TITLES[system],
            *(
                build.mean(system, ("test", score), paper)
                for score, paper in zip(published.SCORES, papers, strict=True)
            ),
        ]
        for system, papers in published.TABLE_5.items()
    ]
    notes = [
        "P is precision, R is recall and F is their harmonic mean. A system predicts one frame, "
        "and the authors' metric counts each of a sentence's gold frames on its own, so no system "
        "can reach 1. On the real test set the most frequent frame has 234 of the 760 labels, "
        "which is 0.3079."
    ]
    header = ["System", "Macro-P", "Macro-R", "Macro-F", "Micro-F"]
    title = "Table 5: scores on the forum test set"
    return build.table("framing-table-5", title, header, rows, notes)


def error_reduction(build: TableBuilder) -> Table:
    rows: list[TableRow] = [
        [
            f"{TITLES[system]} over LSTM",
            build.difference(system, "lstm", MICRO_F, paper, relative_to=lambda base: 1 - base),
        ]
        for system, paper in (("multitask", None), ("adversarial", published.ERROR_REDUCTION))
    ]
    notes = [
        "Each figure is the gain in test micro-F as a share of the LSTM's error, which is one less "
        "its micro-F. The interval treats that error as fixed."
    ]
    header = ["Systems", "Less error"]
    return build.table(
        "framing-error-reduction",
        "How much of the LSTM's error each model removes",
        header,
        rows,
        notes,
    )


def by_frame(build: TableBuilder) -> Table:
    rows: list[TableRow] = []
    for frame, name in FRAME_NAMES.items():
        path = ("test", "per_class", frame, "f")
        cells = {system: build.mean(system, path) for system in ("random", *TRAINED)}
        paper, best = published.BEST_F_BY_FRAME[frame], build.best(TRAINED, path) or TRAINED[0]
        judged = build.missing(TRAINED, paper) or build.mean(best, path, paper)
        rows.append([name, *cells.values(), judged])
    header = ["Frame", *(TITLES[system] for system in ("random", *TRAINED)), "The best of them"]
    notes = ["The paper gives only the best system's F, and we give ours only if all were run."]
    title = "Test F by frame, from which the paper's Figure 2 is drawn"
    return build.table("framing-by-frame", title, header, rows, notes)


def coin_search(build: TableBuilder, used: dict[str, float]) -> Table:
    """Make the table. `used` has the coin weights that the other tables' runs were given."""
    rows: list[TableRow] = [
        [str(coin), *(build.mean(search_name(x, coin), ("dev", "macro_f")) for x in PAPER_COINS)]
        for coin in COIN_WEIGHTS
    ]
    notes = [
        "Before each update, a weighted coin chooses between the main task and the others. The "
        "paper takes the weight with the best mean dev macro-F, and of equals the one with the "
        "smallest variance. The search never scores the test set."
    ]
    for system, theirs in PAPER_COINS.items():
        count = sum(build.has(search_name(system, coin)) for coin in COIN_WEIGHTS)
        if count == len(COIN_WEIGHTS):
            outcome = f"our search finds {catalogue.chosen_coins(build.results)[system]}"
        elif count:
            outcome = f"we tried only {count} of the {len(COIN_WEIGHTS)} weights"
        else:
            outcome = "we did not run the search"
        notes.append(
            f"For the {TITLES[system].lower()} model the paper found {theirs}, and {outcome}. "
            f"Our other tables use {used[system]}."
        )
    header = ["Chance of the main task", *map(TITLES.__getitem__, PAPER_COINS)]
    title = "Dev macro-F for each weight of the coin"
    return build.table("framing-coin-search", title, header, rows, notes)


def without_overlap(build: TableBuilder) -> Table:
    rows: list[TableRow] = [
        [
            TITLES[system],
            build.mean(system, MICRO_F),
            build.mean(system + NO_OVERLAP, MICRO_F),
            build.difference(system + NO_OVERLAP, system, MICRO_F),
            build.p_value(system + NO_OVERLAP, system, MICRO_F),
        ]
        for system in PAPER_COINS
    ]
    header = ["System", "As in the paper", "Overlap removed", "Change", "p (Welch)"]
    title = "Test micro-F with dev and test sentences removed from all training data"
    return build.table("framing-no-overlap", title, header, rows)


def codebook(build: TableBuilder, left_out: str | None = None) -> Table:
    """Make the table. `left_out` is the error, if the sentence encoder could not be run."""
    paths = [(split, score) for split in ("dev", "test") for score in ("macro_f", "micro_f")]
    rows: list[TableRow] = [["Codebook", *(build.mean("codebook", path) for path in paths)]]
    cells = [build.mean("codebook-encoder", path) for path in paths]
    if left_out and not build.has("codebook-encoder"):
        cells = [not_run(left_out)] * len(paths)
    rows.append(["Codebook on all-MiniLM-L6-v2", *cells])
    notes = [
        "This system is ours, and no part of the paper. It learns from a codebook, which is a "
        "model-written list of words for each frame, and from the unlabelled forum posts without "
        "the dev and test sentences. It sees no labelled sentence. We chose its design on dev, so "
        "its dev scores are optimistic. The first row uses word vectors. The second uses a "
        "pre-trained sentence encoder, with which nothing is random, so it runs once."
    ]
    header = ["System", "Dev macro-F", "Dev micro-F", "Test macro-F", "Test micro-F"]
    title = "Our addition: framing with a codebook and no labels"
    return build.table("framing-codebook", title, header, rows, notes)


def agreement(build: TableBuilder) -> Table:
    reason = (
        "The second annotator's labels were not released.\n"
        f"{TO_RUN}issue-framing agreement FIRST SECOND{REMARK}if you have both annotators' files"
    )
    rows: list[TableRow] = [[name, not_run(reason, x)] for name, x in published.AGREEMENT.items()]
    title = "Agreement between the paper's two annotators"
    return build.table("framing-agreement", title, ["Measure", "Value"], rows)
