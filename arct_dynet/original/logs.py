"""Logs with a row for each run, in the format of the original code's `results.csv`."""

from collections import defaultdict
from pathlib import Path

from experiment_kit.report.diff import Runs
from experiment_kit.storage.corpus_files import delimited_rows
from experiment_kit.storage.files import expecting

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
        with expecting(f"{place}: {column} is not a score"):
            log[row["experiment_name"].strip()].append(float(row[column]))
    return dict(log)


def is_log(path: Path) -> bool:
    rows = delimited_rows(path, separator=",", quoted=True)
    return path.suffix.lower() == ".csv" and any("experiment_name" in row for _, row in rows)


def runs_of(log: Log) -> list[Runs]:
    """Set aside the rows that do not count.

    The paper's figures are means of an experiment's first 200 rows. For the experiments on half
    the data, those repeat the runs on the full data, so we take the next 200.
    """
    found = []
    for name, scores in (without_copies(log) if is_earlier_log(log) else log).items():
        start = PAPER_RUNS if name.endswith("Half") and len(scores) > PAPER_RUNS else 0
        found.append(Runs(name, scores=scores[start : start + PAPER_RUNS]))
    return found


def is_earlier_log(log: Log) -> bool:
    """Recognise the authors' earlier log by its copied experiments, whatever the file's name."""
    others = list(without_copies(log).values())
    return all(log.get(name) in others for name in EARLIER_COPIES)


def without_copies(earlier_log: Log) -> Log:
    return {name: scores for name, scores in earlier_log.items() if name not in EARLIER_COPIES}
