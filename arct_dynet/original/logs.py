"""Logs with a row for each run, in the format of the original code's `results.csv`."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.storage.corpus_files import delimited_rows

PAPER_LOG, EARLIER_LOG = "arct-results/new_results.csv", "arct-results/all_results.csv"
GOLD, SUBMISSION = "arct-results/truth.txt", "arct-results/437296.txt"
FILES = (PAPER_LOG, EARLIER_LOG, GOLD, SUBMISSION)
PAPER_RUNS = 200
# In the earlier log, the rows of these experiments equal those of another.
EARLIER_COPIES = ("t512fwcompHalf", "t512fwcompN", "t512fwcompcHalf", "t512fwcompcN", "compX")

Log = dict[str, list[float]]


def read_log(path: Path, column: str = "test_acc") -> Log:
    """Return each experiment's accuracies in this column, in the order of the file."""
    log = defaultdict(list)
    for place, row in delimited_rows(path, ("experiment_name", column), separator=",", quoted=True):
        log[row["experiment_name"].strip()].append(read_accuracy(place, row, column))
    return dict(log)


def read_accuracy(place: str, row: Mapping[str, str], column: str) -> float:
    try:
        accuracy = float(row[column])
    except ValueError:
        accuracy = -1
    if not 0 <= accuracy <= 1:
        raise InputError(f"{place}: {column} is {row[column][:30]!r}, not an accuracy from 0 to 1")
    return accuracy


def rows_behind_the_paper(name: str, count: int) -> range:
    """Say which of an experiment's `count` rows to use.

    The paper's figures are means of the first 200. For the experiments on half the data, those
    repeat the runs on the full data, so we take the next 200.
    """
    start = PAPER_RUNS if name.endswith("Half") and count > PAPER_RUNS else 0
    return range(start, min(start + PAPER_RUNS, count))


def runs_behind_the_paper(log: Log) -> Log:
    return {
        name: [scores[row] for row in rows_behind_the_paper(name, len(scores))]
        for name, scores in log.items()
    }


def is_earlier_log(log: Log) -> bool:
    """Recognise the authors' earlier log by its copied experiments, whatever the file's name."""
    others = list(without_copies(log).values())
    return all(log.get(name) in others for name in EARLIER_COPIES)


def without_copies(earlier_log: Log) -> Log:
    return {name: scores for name, scores in earlier_log.items() if name not in EARLIER_COPIES}
