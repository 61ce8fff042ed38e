"""The tables that read the authors' own logs and submission."""

from statistics import fmean

from arct_dynet.data.answers import read_answers
from arct_dynet.experiments.catalogue import EXPERIMENTS, SMALL
from arct_dynet.experiments.tables import published
from arct_dynet.experiments.tables.models import HELD_OUT, PUBLISHED
from arct_dynet.experiments.tables.terms import with_terms
from arct_dynet.original import logs
from experiment_kit.report.builder import TableBuilder, number_cell, p_cell
from experiment_kit.report.content import NO_VALUE, Table, TableRow
from experiment_kit.report.verdicts import exact, not_run
from experiment_kit.runs.statistics import welch
from experiment_kit.storage.data_folder import DataFolder

NO_LOGS = "The authors' logs come with the real data, and are not part of the sample."


def paper_log(data: DataFolder, column: str = "test_acc") -> logs.Log:
    """Return one accuracy of each run behind the paper, or nothing for the sample."""
    log = {} if data.is_sample else logs.read_log(data / logs.PAPER_LOG, column)
    return logs.runs_behind_the_paper(log)


def against_logs(build: TableBuilder) -> Table:
    files = [] if build.data.is_sample else [logs.PAPER_LOG, logs.EARLIER_LOG]
    earlier = logs.without_copies(logs.read_log(build.data / logs.EARLIER_LOG)) if files else {}
    paper = paper_log(build.data)
    rows: list[TableRow] = []
    for name in filter(build.has, EXPERIMENTS):
        for protocol, path, title, log in (
            ("published", PUBLISHED, "the paper's", paper),
            ("held out", HELD_OUT, "the earlier", earlier),
        ):
            if theirs := log.get(name):
                test = welch(build.results.values(name, *path), theirs)
                cells = [build.mean(name, path), number_cell(fmean(theirs), seeds=len(theirs))]
                rows.append([name, f"{protocol} / {title}", *cells, p_cell(test.p)])
    if not rows:
        name = f"r{SMALL}fwcomp"
        absent = not_run(NO_LOGS) if build.data.is_sample else build.missing([name])
        rows.append([name, "", absent or NO_VALUE, "", ""])
    notes = [
        "The authors released two logs of their runs. From the log behind the paper we take each "
        "experiment's first 200 rows. For the experiments on half the data we take the next 200, "
        "because the first repeat the runs on the full data. That log also repeats single rows, "
        "which makes the p-values too small.",
        "The earlier log's test accuracies are exact counts out of 444, so it stands beside our "
        "held-out scores. Its rows for half and unbalanced data and for compX are copies of other "
        "experiments' rows, and are left out.",
    ]
    header = ["Experiment", "Our protocol / their log", "Ours", "The authors'", "p (Welch)"]
    title = "Our test accuracy beside the authors' logs"
    return with_terms(build.table("arct-against-logs", title, header, rows, notes, files))


def recomputed(build: TableBuilder) -> Table:
    log = paper_log(build.data)
    rows: list[TableRow] = []
    for size, (random, transfer, _, p) in published.TABLE_1.items():
        runs = [log.get(f"{kind}{size}fwcomp", []) for kind in "rt"]
        if all(runs):
            rows.append([f"d = {size}, random", exact(fmean(runs[0]), random, style=".4f")])
            rows.append([f"d = {size}, transfer", exact(fmean(runs[1]), transfer, style=".4f")])
            rows.append([f"d = {size}, p (Welch)", exact(welch(*runs).p or 0, p, style=".2e")])
    if submitted := log.get("compX"):
        mean = exact(fmean(submitted), published.SUBMISSION_MEAN, style=".4f")
        rows.append(["The submission's settings (compX)", mean])
    files = [logs.PAPER_LOG, logs.GOLD, logs.SUBMISSION] if log else []
    accuracy = not_run(NO_LOGS, published.SUBMISSION)
    if log:
        gold, answers = (read_answers(build.data / x) for x in (logs.GOLD, logs.SUBMISSION))
        score = fmean(answers.get(item) == label for item, label in gold.items())
        accuracy = exact(score, published.SUBMISSION, style=".4f")
    rows.append(["The submission's accuracy", accuracy])
    notes = [
        "None of these figures is from a run of ours. We computed them from the authors' submitted "
        "answers and from the first 200 rows of each experiment in their log. At d = 2048 those "
        "rows do not give the paper's means."
    ]
    title = "The paper's Table 1 and submission, recomputed from the authors' files"
    header = ["Figure", "Recomputed"]
    return with_terms(build.table("arct-recomputed", title, header, rows, notes, files))
