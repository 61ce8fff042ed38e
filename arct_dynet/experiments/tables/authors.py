"""The tables and figures that set our runs beside the authors' own logs and submission."""

from bisect import bisect
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from arct_dynet.data.answers import read_answers
from arct_dynet.experiments.catalogue import EARLY_EPOCHS, EXPERIMENTS
from arct_dynet.experiments.tables import published
from arct_dynet.experiments.tables.models import (
    HELD_OUT,
    PROTOCOLS,
    PUBLISHED,
    PUBLISHED_TRAIN,
    all_run,
    sized,
)
from arct_dynet.original import logs
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Cell, Row, Table, not_run, number, p_cell
from experiment_kit.report.making import Fact
from experiment_kit.report.plots import COLOURS
from experiment_kit.runs.statistics import Summary, summary, weighted_sum
from experiment_kit.storage.data_folder import DataFolder

PERCENTILES = (5, 25, 75, 95)
# The train accuracies that separate the clusters of the authors' log of r100fwcomp.
CLUSTER_EDGES = (0.735, 0.785, 0.853, 0.912)
CLUSTERS = ("1", "2", "3", "4", "5 or later")  # The epoch that each cluster's runs kept.


def facts(data: DataFolder) -> dict[str, Fact]:
    """Only summaries of the logs are stored. The sample has no logs."""
    found = {
        "arct paper log": Fact([logs.PAPER_LOG], partial(_paper_log, data)),
        "arct earlier log": Fact([logs.EARLIER_LOG], partial(_earlier_log, data)),
        "arct submission": Fact([logs.GOLD, logs.SUBMISSION], partial(_submission, data)),
    }
    return {} if data.is_sample else found


def _by_cluster(train: Sequence[float], scores: Sequence[float]) -> list[Summary | None]:
    """Sum up the scores of each cluster's runs, and last those of all runs."""
    clusters = np.array([bisect(CLUSTER_EDGES, each) for each in train])
    groups = [np.array(scores)[clusters == x].tolist() for x in range(len(CLUSTERS))]
    return [summary(group) if group else None for group in (*groups, scores)]


def _paper_log(data: DataFolder) -> dict[str, Any]:
    on_train, on_test = (
        {x.experiment: x.scores for x in logs.runs_of(logs.read_log(data / logs.PAPER_LOG, column))}
        for column in ("train_acc", "test_acc")
    )
    return {
        name: {
            "train": _by_cluster(train, train),
            "test": _by_cluster(train, on_test[name]),
            "percentiles": np.percentile(on_test[name], PERCENTILES).tolist(),
        }
        for name, train in on_train.items()
    }


def _earlier_log(data: DataFolder) -> dict[str, Summary]:
    log = logs.without_copies(logs.read_log(data / logs.EARLIER_LOG))
    return {name: summary(scores) for name, scores in log.items()}


def _submission(data: DataFolder) -> float:
    gold, answers = (read_answers(data / name) for name in (logs.GOLD, logs.SUBMISSION))
    return fmean(answers.get(item) == label for item, label in gold.items())


def _logged_tests(build: TableBuilder) -> dict[str, Summary]:
    return {x: Summary(*y["test"][-1]) for x, y in (build.fact("arct paper log") or {}).items()}


def against_logs(build: TableBuilder) -> Table:
    their_logs = {
        "published protocol, and the paper's log": (PUBLISHED, _logged_tests(build)),
        "held out, and the earlier log": (HELD_OUT, build.fact("arct earlier log") or {}),
    }
    rows: list[Row] = []
    for name in filter(build.records, all_run(build)):
        for title, (score, log) in their_logs.items():
            if name in log:
                ours, theirs = summary(build.values(name, score)), Summary(*log[name])
                cells = [build.mean(name, score), _counted(theirs)]
                rows.append([name, title, *cells, p_cell(weighted_sum((1, ours), (-1, theirs)).p)])
    note = (
        "The authors released two logs, and the brackets give their numbers of runs. From the log "
        "behind the paper we take each experiment's first 200 rows, or for half the data the next "
        "200, because the first repeat the runs on the full data. That log also repeats single "
        "rows, which makes the p-values too small. The earlier log's test accuracies are exact "
        "counts out of 444, so it stands beside our held-out scores. Its rows for half and "
        "unbalanced data and for compX are copies of other experiments' rows, and are left out."
    )
    header = ["Experiment", "What is compared", "Ours", "The authors'", "p (Welch)"]
    title = "Our test accuracy beside the authors' logs"
    return Table(title, header, rows or [[not_run()] * len(header)], note)


def recomputed(build: TableBuilder) -> Table:
    log, accuracy = _logged_tests(build), build.fact("arct submission")
    rows: list[Row] = []
    for size, (random, transfer, _, p) in published.TABLE_1.items():
        if (first := log.get(f"r{size}fwcomp")) and (second := log.get(f"t{size}fwcomp")):
            test = weighted_sum((1, first), (-1, second))
            rows.append([f"d = {size}, random", build.exact(first.mean, random, ".4f")])
            rows.append([f"d = {size}, transfer", build.exact(second.mean, transfer, ".4f")])
            rows.append([f"d = {size}, p (Welch)", build.exact(test.p, p, ".2e")])
    if "compX" in log:
        mean = build.exact(log["compX"].mean, published.SUBMISSION_MEAN, ".4f")
        rows.append(["The submission's settings (compX)", mean])
    rows.append(["The submission's accuracy", build.exact(accuracy, published.SUBMISSION, ".4f")])
    note = (
        "None of these figures is from a run of ours. We computed them from the authors' submitted "
        "answers and from the first 200 rows of each experiment in their log. At d = 2048 those "
        "rows do not give the paper's means."
    )
    title = "The paper's Table 1 and submission, recomputed from the authors' files"
    return Table(title, ["Figure", "Recomputed"], rows, note)


def _counted(scores: Any) -> Cell:
    """A mean with its number of runs, or nothing if the group is empty."""
    return Cell(f"{scores[0]:.3f} ({scores[2]})", scores[0]) if scores else Cell("")


def _train_by_kept_epoch(build: TableBuilder, name: str) -> list[Summary | None]:
    """A short run is the start of the whole run with its seed, so each model is counted once."""
    found: list[dict[Any, float]] = [{} for _ in CLUSTERS]
    for experiment in (*(f"{name}-epochs{count}" for count in EARLY_EPOCHS), name):
        for run in build.records(experiment):
            kept, rates = run["kept_epoch"], [epoch["rate"] for epoch in run["history"]]
            if rates[kept - 1] == rates[0]:
                found[min(kept, len(CLUSTERS)) - 1][run["seed"], kept] = run[PUBLISHED_TRAIN]
    groups = [*(list(each.values()) for each in found), build.values(name, PUBLISHED_TRAIN)]
    return [summary(group) if group else None for group in groups]


def kept_epochs(build: TableBuilder) -> Table:
    """Show whether we differ from the authors' log only in which epoch a run keeps."""
    log, unknown = build.fact("arct paper log") or {}, [None] * (len(CLUSTERS) + 1)
    rows: list[Row] = []
    for name in ("r100fwcomp", "r512fwcomp"):
        theirs = log.get(name, {"train": unknown, "test": unknown})
        ours = _by_cluster(build.values(name, PUBLISHED_TRAIN), build.values(name, PUBLISHED))
        columns = _train_by_kept_epoch(build, name), theirs["train"], ours, theirs["test"]
        for title, *groups in zip((*CLUSTERS, "all"), *columns, strict=True):
            rows.append([name, title, *map(_counted, groups)])
        mix = [
            y for x, y in zip(ours[:-1], theirs["test"], strict=False) if x for _ in range(x.runs)
        ]
        if mix and all(mix):
            rows.append([name, "all, in our mix", "", "", "", number(fmean(x[0] for x in mix))])
    note = (
        "All figures follow the published protocol, with the number of runs in brackets. A run "
        "keeps the epoch with the best dev accuracy. The authors' log does not record that epoch, "
        "but at d = 100 its train accuracies fall into clusters, which we separate at "
        f"{', '.join(map(str, CLUSTER_EDGES))}. The later ones overlap, and at d = 512 all are "
        "less distinct. The first column of scores has our runs that kept the epoch before any "
        "lowering of the rate, some of which we stopped after one or two epochs. If it matches the "
        "log's clusters, the two programs learn at the same pace. For test accuracy, our complete "
        "runs are put into the log's clusters by their train accuracy. The row “all, in our mix” "
        "weights the log's clusters by how many of our runs fall into each."
    )
    header = ["Experiment", "Kept epoch", "Train, ours by kept epoch", "Train, log by cluster"]
    header += ["Test, ours by cluster", "Test, log by cluster"]
    title = "COMP's accuracy by the epoch that a run keeps, beside the authors' log"
    return Table(title, header, rows, note)


def _spread(build: TableBuilder, title: str, models: dict[str, str]) -> Table:
    """Plot how two models' test accuracy is spread over seeds."""
    names, smaller = sized(build, *models.values())
    build.departures += smaller
    log = build.fact("arct paper log") or {}
    ours = {x: [build.values(name, score) for name in names] for x, score in PROTOCOLS.items()}

    def draw(figure: Any) -> None:
        *panels, logged = figure.subplots(1, 3, sharey=True)
        for axes, (protocol, groups) in zip(panels, ours.items(), strict=True):
            axes.set_title(f"Ours, {protocol}", fontsize=10)
            for place, scores in enumerate(groups):
                spread = place + np.random.default_rng(0).uniform(-0.2, 0.2, len(scores))
                axes.scatter(spread, scores, 20, COLOURS[place], alpha=0.7, linewidths=0)
                axes.hlines(fmean(scores or [np.nan]), place - 0.3, place + 0.3, "black")
        logged.set_title("The authors' log", fontsize=10)
        for place, theirs in enumerate(filter(None, map(log.get, models.values()))):
            low, lower, upper, high = theirs["percentiles"]
            logged.vlines([place] * 2, [low, lower], [high, upper], COLOURS[place], lw=[2, 14])
            logged.hlines(theirs["test"][-1][0], place - 0.3, place + 0.3, "black")
        for axes, shown in zip(figure.axes, (names, names, models.values()), strict=True):
            ticks = (f"{x}\nd = {EXPERIMENTS[y].size}" for x, y in zip(models, shown, strict=True))
            axes.set(xticks=[0, 1], xticklabels=list(ticks), xlim=(-0.5, 1.5))
            axes.grid(axis="y", linewidth=0.4)
        panels[0].set_ylabel("Test accuracy")

    note = (
        "Each dot is one of our runs, scored in two ways, and each black bar is a mean. For the "
        "authors' runs, which follow the published protocol, the thick line spans the middle half "
        "and the thin one the middle 90%."
    )
    return Table(title, note=note, draw=draw)


def figure_1(build: TableBuilder) -> Table:
    title = "Figure 1: COMP with a transferred and a random encoder"
    return _spread(build, title, {"Transfer": "t512fwcomp", "Random": "r512fwcomp"})


def figure_3(build: TableBuilder) -> Table:
    models = {"COMP": "t512fwcomp", "COMP-RW": "t640fwcomprw2"}
    return _spread(build, "Figure 3: COMP against COMP-RW", models)
