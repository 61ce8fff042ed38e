"""The tables about training: the claims of section 2.2, and which epoch a run keeps."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.experiments.tables.authors import paper_log
from arct_dynet.experiments.tables.models import COMP, DEV, HELD_OUT, PUBLISHED, PUBLISHED_TRAIN
from arct_dynet.experiments.tables.terms import with_terms
from arct_dynet.original import logs
from experiment_kit.report.builder import (
    CLAIM_COLUMNS,
    CLAIM_RULE,
    HOLDS,
    UNCLEAR,
    TableBuilder,
    number_cell,
)
from experiment_kit.report.content import NO_VALUE, Cell, Table, TableRow
from experiment_kit.runs.records import Record
from experiment_kit.runs.statistics import estimate

TRAIN = ("train_accuracy",)

LOWER_RATE = "A lower encoder rate does not help"
OVERFITS = "Tuning the word vectors overfits"
# Each claim's alternatives to the paper's settings, by the suffix of their experiments' names.
ALTERNATIVES = {
    "A tuned encoder beats a frozen one": {"-frozen": "frozen"},
    LOWER_RATE: {f"-encoder{x}": f"{x} × the rate" for x in (0.1, 0.01)},
    "Dropout beats L2": {f"-l2-{x}": f"L2 of {x}" for x in (0.1, 0.01, 0.001)},
    "Annealing beats a steady decay": {"-steady": "steady decay"},
    OVERFITS: {"-tuned-vectors": "tuned vectors"},
}

# The train accuracies that separate the clusters of the authors' log of r100fwcomp.
CLUSTER_EDGES = (0.735, 0.785, 0.853, 0.912)
CLUSTERS = ("1", "2", "3", "4", "5 or later")  # The epoch that each cluster's runs kept.
SHORT_RUNS = (1, 2)  # Few of our runs keep these epochs, so NAME-epochs1 and -epochs2 stop there.


def training_claims(build: TableBuilder, base: str) -> Table:
    """Test the five claims on `base`, and on COMP's other size if any alternative was run there."""
    suffixes = [suffix for each in ALTERNATIVES.values() for suffix in each]
    others = [x for x in COMP if x != base and any(build.has(x + suffix) for suffix in suffixes)]
    rows: list[TableRow] = []
    for name in (base, *others):
        size = f" at d = {EXPERIMENTS[name].size}"
        rows.append([f"The paper's settings{size}", name, *_accuracies(build, name), "", "", ""])
        for claim in ALTERNATIVES:
            rows.append([claim + (size if others else ""), *_claim_cells(build, name, claim)])
    header = ["Claim", "Setting", "Train", "Test"]
    header += ["Test gain of the paper's settings", *CLAIM_COLUMNS]
    notes = [
        "Each claim's row changes one thing in the paper's COMP, which has a transferred encoder. "
        "Train and test are accuracies, and the test set is held out. The paper gives no "
        f"figures for these claims. {CLAIM_RULE} For the claim that a lower rate does not help, "
        "it is enough that the lower rate is not clearly better.",
        "The authors tried 0.1 and 0.01 times the rate on the encoder, and L2 of 0.1, 0.01 and "
        "0.001 in place of dropout. The table shows the value with the best mean accuracy on dev. "
        "Their steady decay was not released in a working state, so ours halves the rate after "
        "every epoch.",
    ]
    notes += filter(None, (_dev_note(build, name) for name in (base, *others)))
    title = "The paper's claims about training (its section 2.2)"
    return with_terms(build.table("arct-training-claims", title, header, rows, notes))


def _dev_note(build: TableBuilder, base: str) -> str:
    """List the dev accuracies on which values were chosen."""
    scores = [
        f"{fmean(build.results.values(base + suffix, *DEV)):.3f} with {title}"
        for alternatives in ALTERNATIVES.values()
        for suffix, title in alternatives.items()
        if len(alternatives) > 1 and build.has(base + suffix)
    ]
    size = EXPERIMENTS[base].size
    return f"Mean dev accuracy at d = {size} was {', '.join(scores)}." if scores else ""


def _accuracies(build: TableBuilder, name: str) -> list[Cell]:
    return [build.mean(name, path) for path in (TRAIN, HELD_OUT)]


def _claim_cells(build: TableBuilder, base: str, claim: str) -> list[Cell]:
    titles = {base + suffix: title for suffix, title in ALTERNATIVES[claim].items()}
    best = build.best(titles, DEV) or next(iter(titles))
    # Every value that was run took part in the choice, so all are behind this cell.
    setting = Cell(titles[best], experiments=tuple(filter(build.has, titles)))
    if len(titles) > 1 and (absent := build.missing(list(titles))):
        reasons = absent.reasons
        if not setting.experiments:
            setting = Cell(" or ".join(titles.values()))
        else:
            tried = f"{len(setting.experiments)} of the {len(titles)} values"
            reasons = [f"For the claim “{claim}”, we ran only {tried}.", *reasons]
        setting = replace(setting, reason="\n".join(reasons))
    gain, p, answer = build.claim(base, best, HELD_OUT)
    if claim == LOWER_RATE and answer.text == UNCLEAR:
        answer = Cell("no clear gain, as claimed")
    if claim == OVERFITS and answer.text == HOLDS and build.best([base, best], TRAIN) == base:
        answer = Cell("it harms, without overfitting")
    return [setting, *_accuracies(build, best), gain, p, answer]


class _Scores(NamedTuple):
    """One run's accuracies under the published protocol."""

    train: float
    test: float

    @classmethod
    def of(cls, record: Record) -> "_Scores":
        return cls(record[PUBLISHED_TRAIN[0]], record[PUBLISHED[0]])

    @property
    def cluster(self) -> int:
        return bisect(CLUSTER_EDGES, self.train)


def kept_epochs(build: TableBuilder) -> Table:
    """Show whether we differ from the authors' log only in which epoch a run keeps."""
    on_train, on_test = paper_log(build.data, "train_acc"), paper_log(build.data)
    rows: list[TableRow] = []
    for name in ("r100fwcomp", "r512fwcomp"):
        logged = list(map(_Scores, on_train.get(name, []), on_test.get(name, [])))
        rows += [[name, *row] for row in _kept_epoch_rows(build, name, logged)]
    header = ["Experiment", "Kept epoch", "Train, ours by kept epoch", "Train, log by cluster"]
    header += ["Test, ours by cluster", "Test, log by cluster"]
    edges = ", ".join(map(str, CLUSTER_EDGES[:-1])) + f" and {CLUSTER_EDGES[-1]}"
    notes = [
        "All figures are accuracies under the published protocol. A run keeps the epoch with the "
        "best dev accuracy. The authors' log does not record that epoch, but at d = 100 its train "
        f"accuracies fall into clusters, which we separate at {edges}. The later clusters overlap, "
        "and at d = 512, where we use the same edges, all are less distinct.",
        "The first column of scores has our runs that kept the epoch before any lowering of the "
        "rate, including runs that we stopped after one or two epochs. If it matches the log's "
        "clusters, the two programs learn at the same pace. For test accuracy, our complete runs "
        "are put into the log's clusters by their train accuracy. A dash means that no run is in "
        "that group.",
        "The row “all, in our mix” weights the log's clusters by how many of our runs fall into "
        "each. If the kept epoch explains a gap in test accuracy, this figure is nearer to ours "
        "than the log's plain mean is.",
    ]
    files = [] if build.data.is_sample else [logs.PAPER_LOG]
    title = "COMP's accuracy by the epoch that a run keeps, beside the authors' log"
    return with_terms(build.table("arct-kept-epochs", title, header, rows, notes, files))


def _kept_epoch_rows(build: TableBuilder, name: str, logged: Sequence[_Scores]) -> list[TableRow]:
    ours = [_Scores.of(record) for record in build.results.records(name)]
    rows: list[TableRow] = []
    for cluster, title in enumerate(CLUSTERS):
        theirs = [run for run in logged if run.cluster == cluster]
        our_test = [run.test for run in ours if run.cluster == cluster]
        cells = [
            _train_by_kept_epoch(build, name, cluster),
            _mean([run.train for run in theirs]),
            build.missing([name]) or _mean(our_test, [name]),
            _mean([run.test for run in theirs]),
        ]
        rows.append([title, *cells])
    train, test = build.mean(name, PUBLISHED_TRAIN), build.mean(name, PUBLISHED)
    rows.append(
        ["all", train, _mean([x.train for x in logged]), test, _mean([x.test for x in logged])]
    )
    matches = [[run for run in logged if run.cluster == our_run.cluster] for our_run in ours]
    if ours and all(matches):
        mixed_test = fmean(fmean(run.test for run in runs) for runs in matches)
        rows.append(["all, in our mix", "", "", "", number_cell(mixed_test)])
    return rows


def _train_by_kept_epoch(build: TableBuilder, name: str, cluster: int) -> Cell:
    short = {epochs: f"{name}-epochs{epochs}" for epochs in SHORT_RUNS}
    # A short run is the start of the whole run with its seed, so each model is counted once.
    found = {}
    for experiment in (*short.values(), name):
        for record in build.results.records(experiment):
            kept, rates = record["kept_epoch"], [epoch["rate"] for epoch in record["history"]]
            if min(kept, len(CLUSTERS)) == cluster + 1 and rates[kept - 1] == rates[0]:
                found[record["seed"], kept] = experiment, _Scores.of(record).train
    if found:
        experiments, accuracies = zip(*found.values(), strict=True)
        return _mean(accuracies, list(dict.fromkeys(experiments)))
    wanted = short.get(cluster + 1, name)
    return build.missing([wanted if wanted in EXPERIMENTS else name]) or Cell(NO_VALUE)


def _mean(values: Sequence[float], experiments: Sequence[str] = ()) -> Cell:
    if not values:
        return Cell(NO_VALUE)
    return number_cell(*estimate(values), len(values), experiments)
