"""The tables that compare the systems, all read from records."""

from dataclasses import replace

from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Cell, Table, TableRow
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


def claims(build: Builder) -> Table:
    rows: list[TableRow] = [
        [f"{TITLES[first]} beats {TITLES[second]}", *build.claim(first, second, MICRO_F, gain)]
        for (first, second), gain in published.GAINS.items()
    ]
    header = ["Claim", "Gain in test micro-F", "p (Welch)", "In our runs"]
    return build.table("framing-claims", "The paper's claims", header, rows)


def table_4(build: Builder, dev: Examples) -> Table:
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
    notes = ["The first seed's predictions, on the paper's sentences where the dev set has them."]
    title = "Table 4: predictions for four dev sentences"
    return build.table("framing-table-4", title, header, rows, notes, quotes_data=True)


def _prediction(build: Builder, system: str, number: int, theirs: str | None) -> Cell:
    if cell := build.missing([system], theirs):
        return cell
    ours = FRAME_NAMES[FRAMES[build.results.values(system, "predictions", "dev")[0][number]]]
    cell = Cell(ours, published=theirs, experiments=(system,))
    verdict, reason = judge(ours == theirs, build.results.stand_ins(system))
    return replace(cell, verdict=verdict, reason=reason) if theirs else cell


def table_5(build: Builder) -> Table:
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
        "The authors' metric counts each gold label on its own, so no system can reach 1. "
        "On the real test set the majority frame has 234 of 760 labels, which is 0.3079."
    ]
    header = ["System", "Macro-P", "Macro-R", "Macro-F", "Micro-F"]
    title = "Table 5: scores on the forum test set"
    return build.table("framing-table-5", title, header, rows, notes)


def error_reduction(build: Builder) -> Table:
    rows: list[TableRow] = [
        [
            f"{TITLES[system]} over LSTM",
            build.difference(system, "lstm", MICRO_F, paper, relative_to=lambda base: 1 - base),
        ]
        for system, paper in (("multitask", None), ("adversarial", published.ERROR_REDUCTION))
    ]
    notes = ["The gain in micro-F as a share of the LSTM's error, which is taken as fixed."]
    header = ["Systems", "Less error"]
    return build.table("framing-error-reduction", "Error reduction", header, rows, notes)


def by_frame(build: Builder) -> Table:
    rows: list[TableRow] = []
    for frame, name in FRAME_NAMES.items():
        path = ("test", "per_class", frame, "f")
        cells = {system: build.mean(system, path) for system in ("random", *TRAINED)}
        best = max(TRAINED, key=lambda system: cells[system].value or 0)
        judged = build.mean(best, path, published.BEST_F_BY_FRAME[frame])
        rows.append([name, *cells.values(), judged])
    header = ["Frame", *(TITLES[system] for system in ("random", *TRAINED)), "The best of them"]
    return build.table("framing-by-frame", "Test F by frame (the data of Figure 2)", header, rows)


def coin_search(build: Builder, used: dict[str, float]) -> Table:
    def listed(coins: dict[str, float]) -> str:
        return " and ".join(f"{coin} ({TITLES[system]})" for system, coin in coins.items())

    rows: list[TableRow] = [
        [str(coin), *(build.mean(search_name(x, coin), ("dev", "macro_f")) for x in PAPER_COINS)]
        for coin in COIN_WEIGHTS
    ]
    found = catalogue.chosen_coins(build.results)
    source = "what it finds" if used == found else "the paper's, as the search was cut short"
    notes = [
        "The search never scores the test set. By the best mean, and of equals the smallest "
        f"variance, it finds {listed(found)}; the paper found 0.5 and 0.3. "
        f"Table 5 uses {source}."
    ]
    if search_name("multitask", COIN_WEIGHTS[0]) not in build.results.planned:
        notes = [f"Table 5 uses the weights that the paper found: {listed(used)}."]
    header = ["Chance of the main task", *map(TITLES.__getitem__, PAPER_COINS)]
    return build.table("framing-coin-search", "The coin's weight: dev macro-F", header, rows, notes)


def without_overlap(build: Builder) -> Table:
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


def codebook(build: Builder, left_out: str | None = None) -> Table:
    """`left_out` says why the sentence encoder was not run."""
    paths = [(split, score) for split in ("dev", "test") for score in ("macro_f", "micro_f")]
    rows: list[TableRow] = [["Codebook", *(build.mean("codebook", path) for path in paths)]]
    cells = [not_run(left_out) if left_out else build.mean("codebook-encoder", x) for x in paths]
    rows.append(["Codebook on all-MiniLM-L6-v2", *cells])
    notes = [
        "Not in the paper. It learns from a model-written codebook and the unlabelled posts, less "
        "every dev and test sentence, and from no labelled sentence. Its design was chosen on dev, "
        "so its dev scores are optimistic. On the encoder nothing is random, so it runs once."
    ]
    header = ["System", "Dev macro-F", "Dev micro-F", "Test macro-F", "Test micro-F"]
    title = "Our addition: a codebook and no labels"
    return build.table("framing-codebook", title, header, rows, notes)


def agreement(build: Builder) -> Table:
    reason = (
        "The second annotator's labels were not released. "
        "With them, run: issue-framing agreement FIRST SECOND"
    )
    rows: list[TableRow] = [[name, not_run(reason, x)] for name, x in published.AGREEMENT.items()]
    title = "Agreement of two annotators"
    return build.table("framing-agreement", title, ["Measure", "Value"], rows)
