"""runs.csv, which has a row for each run behind the report, with its scores in full."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from experiment_kit.report.content import Section
from experiment_kit.report.stand_ins import sentences
from experiment_kit.runs.records import Record, build_of
from experiment_kit.user_files import write_rows

FILE_NAME = "runs.csv"
ACCURACIES = (
    "dev_accuracy",
    "test_accuracy",
    "published_protocol_test_accuracy",
    "train_accuracy",
    "published_protocol_train_accuracy",
    "adversarial_test_accuracy",
)
F_SCORES = ("dev_micro_f", "dev_macro_f", "test_micro_f", "test_macro_f")
COLUMNS = (
    *("paper", "experiment", "seed", "dynet", *ACCURACIES, *F_SCORES, "kept_epoch", "epochs"),
    *("run_arguments", "stand_ins", "vectors", "batching", "device", "cpu_seconds", "processor"),
)

RunRow = dict[str, Any]


def run_row(paper: str, record: Record, run_arguments: str, stand_ins: Sequence[str]) -> RunRow:
    """Describe one run. `run_arguments` are the words after `run` that repeat its experiment."""
    row = {name: record.get(name) for name in COLUMNS}
    for name in F_SCORES:
        split, score = name.split("_", 1)
        row[name] = record.get(split, {}).get(score)
    return row | {
        "paper": paper,
        "experiment": record["name"],
        "dynet": build_of(record),
        "cpu_seconds": round(record["cpu_seconds"], 2),
        "run_arguments": run_arguments,
        "stand_ins": " ".join(sentences(stand_ins)),
        "batching": record["engine"]["batching"],
        "device": record["engine"]["device"],
    }


def rows_of(sections: Iterable[Section]) -> list[RunRow]:
    return [row for section in sections for row in section.runs.values()]


def write_run_list(path: Path, rows: Iterable[RunRow]) -> None:
    ordered = sorted(rows, key=lambda row: (row["paper"], row["experiment"], row["seed"]))
    write_rows(path, list(COLUMNS), ([row.get(name) for name in COLUMNS] for row in ordered))
