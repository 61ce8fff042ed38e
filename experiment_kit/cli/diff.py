"""What both papers' `diff` commands print for two sets of runs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.errors import InputError, RunError
from experiment_kit.report.cells import DIFFERS
from experiment_kit.report.diff import Runs, compared

COLUMNS = {
    "experiment": "experiment",
    "original_mean": "original",
    "original_runs": "runs",
    "our_mean": "ours",
    "our_runs": "runs",
    "p": "p (Welch)",
    "verdict": "verdict",
}


def report_diff(
    sides: Sequence[tuple[Path, list[Runs]]], title: str, as_json: bool, **more: str
) -> None:
    """`sides` are the original's runs and ours. `more` goes into each experiment's JSON."""
    (original, their_runs), (path, our_runs) = sides
    pairs = [(x, y) for y in our_runs for x in their_runs if x.experiment == y.experiment]
    if not (rows := [compared(*pair) | more for pair in pairs]):
        raise InputError(f"{path}: has no run of any experiment in {original}")
    rows.sort(key=lambda row: row["experiment"])
    table = text_table(list(COLUMNS.values()), [[row[x] for x in COLUMNS] for row in rows])
    emit({"experiments": rows}, as_json, "\n".join([title, table, *map(paragraph, _remarks(rows))]))
    if differing := [row["experiment"] for row in rows if row["verdict"] == DIFFERS]:
        raise RunError(f"these experiments differ at p < 0.05: {', '.join(differing)}")


def _remarks(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Say each thing once, and name the experiments that it concerns unless they are all."""
    experiments: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        ours, theirs = row["stand_ins"], row["original_stand_ins"]
        remarks = [("For", ours)]
        if ours != theirs:
            remarks = [("For our runs of", ours), ("For the original's runs of", theirs)]
        if row["shared_seeds"]:
            same = "{identical_seeds} of {shared_seeds}".format(**row)
            remarks.append(("For", f"Of the seeds that both have, {same} gave identical scores."))
        for opening, remark in remarks:
            if remark:
                experiments.setdefault((opening, remark), []).append(row["experiment"])
    for (opening, remark), names in experiments.items():
        is_general = opening == "For" and len(names) == len(rows)
        yield remark if is_general else f"{opening} {', '.join(dict.fromkeys(names))}: {remark}"
    yield from sorted({row["note"] for row in rows if row["note"]})
