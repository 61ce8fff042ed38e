"""Per-run logs in the format of the original code's `results.csv`."""

from collections import defaultdict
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


def read_log(path: Path) -> Log:
    """Each experiment's test accuracies, in the order of the file."""
    log = defaultdict(list)
    for place, row in delimited_rows(
        path, ("experiment_name", "test_acc"), separator=",", quoted=True
    ):
        try:
            accuracy = float(row["test_acc"])
        except ValueError:
            accuracy = -1
        if not 0 <= accuracy <= 1:
            raise InputError(f"{place}: test_acc is {row['test_acc'][:30]!r}, not an accuracy")
        log[row["experiment_name"]].append(accuracy)
    return dict(log)


def runs_behind_the_paper(log: Log) -> Log:
    """An experiment's first 200 rows. Those of the Half sets repeat Full's, so their next 200."""
    starts = {x: PAPER_RUNS * (x.endswith("Half") and len(log[x]) > PAPER_RUNS) for x in log}
    return {name: log[name][start : start + PAPER_RUNS] for name, start in starts.items()}
