"""What both papers' `diff` commands print for two sets of runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.errors import InputError, RunError
from experiment_kit.report.cells import DIFFERS, NOT_COMPARABLE
from experiment_kit.report.diff import Runs, compared

COLUMNS = {
    "experiment": "experiment",
    "original_mean": "original",
    "original_runs": "runs",
    "our_mean": "ours",
    "our_runs": "runs",
    "p": "p (Welch)",
    "verdict": "verdict",
    "shared_seeds": "shared seeds",
    "identical_seeds": "identical",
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


def _remarks(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """State each departure once, with the experiments that it concerns."""
    concerned = defaultdict(list)
    for row in rows:
        sides = {"both sides'": row["stand_ins"]}
        if row["verdict"] == NOT_COMPARABLE:
            sides = {"the original's": row["original_stand_ins"], "our": row["stand_ins"]}
        for side, text in sides.items():
            if text:
                concerned[side, text].append(row["experiment"])
    return [f"For {side} runs of {', '.join(x)}: {text}" for (side, text), x in concerned.items()]
