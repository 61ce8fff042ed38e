"""The tables that read the authors' own logs and submission."""

from statistics import fmean

from arct_dynet.data.answers import score_answers
from arct_dynet.experiments.tables import published
from arct_dynet.experiments.tables.models import HELD_OUT, PUBLISHED
from arct_dynet.original import logs
from experiment_kit.report.builder import Builder, p_cell
from experiment_kit.report.content import Cell, Table, TableRow
from experiment_kit.report.verdicts import exact, not_run
from experiment_kit.runs.statistics import welch
from experiment_kit.storage.data_folder import DataFolder

NO_LOGS = "The sample has no logs of the authors. To run: arct tables --profile quick"


def paper_log(data: DataFolder) -> logs.Log:
    log = {} if data.is_sample else logs.read_log(data / logs.PAPER_LOG)
    return logs.runs_behind_the_paper(log)


def against_logs(build: Builder) -> Table:
    rows: list[TableRow] = []
    files = [] if build.data.is_sample else [logs.PAPER_LOG, logs.EARLIER_LOG]
    earlier = logs.read_log(build.data / logs.EARLIER_LOG) if files else {}
    earlier = {name: runs for name, runs in earlier.items() if name not in logs.EARLIER_COPIES}
    paper = paper_log(build.data)
    for name in filter(build.results.records, build.results.planned):
        for title, path, log in (
            ("published / the paper's", PUBLISHED, paper),
            ("held out / the earlier", HELD_OUT, earlier),
        ):
            if theirs := log.get(name):
                test = welch(build.results.values(name, *path), theirs)
                mean = Cell(f"{fmean(theirs):.3f}", fmean(theirs), seeds=len(theirs))
                rows.append([name, title, build.mean(name, path), mean, p_cell(test.p)])
    notes = [
        "Of the paper's log we take each experiment's first 200 rows (for Half the next 200, "
        "as the first repeat Full's; these give the paper's figure for COMP, but not for CORR). "
        "That log repeats rows, which makes p-values too small. The earlier log's test "
        "accuracies are exact counts out of 444, so it stands beside our held-out scores; its "
        "Half, Unbalanced and compX rows repeat other experiments', and are left out."
    ]
    header = ["Experiment", "Our protocol / their log", "Ours", "The authors'", "p (Welch)"]
    rows = rows or [["all", "", not_run(NO_LOGS), "", ""]]
    title = "Our runs against the authors' logs"
    return build.table("arct-against-logs", title, header, rows, notes, files)


def recomputed(build: Builder) -> Table:
    log, rows = paper_log(build.data), list[TableRow]()
    for size, (random, transfer, _, p) in published.TABLE_1.items():
        runs = [log.get(f"{kind}{size}fwcomp", []) for kind in "rt"]
        if all(runs):
            rows.append([f"d = {size}, random", exact(fmean(runs[0]), random, style=".4f")])
            rows.append([f"d = {size}, transfer", exact(fmean(runs[1]), transfer, style=".4f")])
            rows.append([f"d = {size}, p (Welch)", exact(welch(*runs).p or 0, p, style=".2e")])
    files = [logs.PAPER_LOG, logs.GOLD, logs.SUBMISSION] if log else []
    accuracy = not_run(NO_LOGS, published.SUBMISSION)
    if log:
        score = score_answers(build.data / logs.GOLD, build.data / logs.SUBMISSION)
        accuracy = exact(score["accuracy"], published.SUBMISSION, style=".4f")
    rows.append(["The submission's accuracy", accuracy])
    notes = [
        "None of these is a run of ours. They come from the first 200 rows of each experiment in "
        "the authors' log, which do not give the paper's d = 2048 means, and from their answers."
    ]
    title = "Table 1 and the submission, recomputed from the authors' files"
    return build.table("arct-recomputed", title, ["Figure", "Recomputed"], rows, notes, files)
