"""runs.csv, which has a row for each run behind the report, with its scores in full."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from experiment_kit.runs.departures import Departure, from_old_wording, sentences
from experiment_kit.runs.records import Record, value_of
from experiment_kit.storage.plain_csv import write_csv

FILE_NAME = "runs.csv"
COLUMNS = (
    *("paper", "experiment", "seed", "dynet", "dev_accuracy", "test_accuracy"),
    *("published_protocol_test_accuracy", "train_accuracy", "published_protocol_train_accuracy"),
    *("adversarial_test_accuracy", "dev_micro_f", "dev_macro_f", "test_micro_f", "test_macro_f"),
    *("kept_epoch", "epochs", "run_arguments", "stand_ins", "vectors", "batching", "device"),
    *("cpu_seconds", "processor", "departures"),
)

RunRow = dict[str, Any]


def run_row(record: Record, paper: str = "", run_arguments: str = "") -> RunRow:
    """Describe one run. `run_arguments` are the words after `run` that repeat its experiment."""
    row = {x: record.get(x, value_of(record, x.replace("_", ".", 1))) for x in COLUMNS}
    return row | {
        **record["engine"],
        "paper": paper,
        "experiment": record["name"],
        "run_arguments": run_arguments,
        "stand_ins": " ".join(sentences(record["departures"])),
        "cpu_seconds": round(record["cpu_seconds"], 2),
        "departures": json.dumps(record["departures"]),
    }


def write_run_list(out: Path, rows: Iterable[RunRow]) -> list[RunRow]:
    """Write each run once, however many tables show it, and return the rows."""
    distinct = {json.dumps(row): row for row in rows}.values()
    ordered = sorted(distinct, key=lambda row: (row["paper"], row["experiment"], row["seed"]))
    write_csv(out / FILE_NAME, [COLUMNS, *(row.values() for row in ordered)])
    return ordered


def departures_of(row: Mapping[str, str]) -> list[Departure]:
    if "departures" in row:
        return [Departure(*each) for each in json.loads(row["departures"])]
    # Release 1.2.0 wrote only sentences, and had a changed coin only among the arguments.
    found = from_old_wording(row.get("stand_ins", ""))
    if match := re.match(r"(adversarial)?\S* --coin (\S+)", row.get("run_arguments", "")):
        coin = Departure("main_probability", match[2])
        adversary = Departure("adversarial_probability", str(round(1 - float(coin.ours), 9)), "0.7")
        found.append(adversary if match[1] else coin._replace(paper="0.5"))
    return found
