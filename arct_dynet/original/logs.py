"""Logs with a row for each run, in the format of the original code's `results.csv`."""

from collections import defaultdict
from pathlib import Path

from experiment_kit.report.diff import Runs, read_score
from experiment_kit.storage.corpus_files import delimited_rows

PAPER_LOG, EARLIER_LOG = "arct-results/new_results.csv", "arct-results/all_results.csv"
GOLD, SUBMISSION = "arct-results/truth.txt", "arct-results/437296.txt"
PAPER_RUNS = 200
# In the earlier log, the rows of these experiments equal those of another.
EARLIER_COPIES = ("t512fwcompHalf", "t512fwcompN", "t512fwcompcHalf", "t512fwcompcN", "compX")

Log = dict[str, list[float]]


def read_log(path: Path, column: str = "test_acc") -> Log:
    """Return each experiment's accuracies in this column, in the order of the file."""
    log = defaultdict(list)
    for place, row in delimited_rows(path, ("experiment_name", column), separator=",", quoted=True):
        log[row["experiment_name"].strip()].append(read_score(place, row, column))
    return dict(log)


def is_log(path: Path) -> bool:
    """Any CSV file is, but for a runs.csv of this package."""
    if path.suffix.lower() != ".csv":
        return False
    _, first_row = next(delimited_rows(path, separator=",", quoted=True))
    return "experiment" not in first_row or "experiment_name" in first_row


def runs_of(log: Log) -> list[Runs]:
    """Set aside the rows that do not count.

    The paper's figures are means of an experiment's first 200 rows. For the experiments on half
    the data, those repeat the runs on the full data, so we take the next 200.
    """
    found, is_earlier = [], is_earlier_log(log)
    for name, scores in (without_copies(log) if is_earlier else log).items():
        start = PAPER_RUNS if name.endswith("Half") and len(scores) > PAPER_RUNS else 0
        runs = Runs(name, scores=scores[start : start + PAPER_RUNS])
        if is_earlier:
            runs.note = f"{', '.join(EARLIER_COPIES)} are left out, as their rows are copies."
        elif start:
            runs.note = (
                "On half the data, the log's rows 201 to 400 count, as the first are copies."
            )
        elif len(scores) > PAPER_RUNS:
            runs.note = f"As in the report, only {PAPER_RUNS} of the log's rows count for each."
        found.append(runs)
    return found


def is_earlier_log(log: Log) -> bool:
    """Recognise the authors' earlier log by its copied experiments, whatever the file's name."""
    others = list(without_copies(log).values())
    return all(log.get(name) in others for name in EARLIER_COPIES)


def without_copies(earlier_log: Log) -> Log:
    return {name: scores for name, scores in earlier_log.items() if name not in EARLIER_COPIES}
