"""What `run` prints about one experiment."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from experiment_kit.commands import emit, end_after
from experiment_kit.plans import Results
from experiment_kit.terminal import text_table


def report_runs(
    results: Results,
    name: str,
    keys: Sequence[str],
    columns: Mapping[str, tuple[str, ...]],
    as_json: bool,
    notes: Sequence[str] = (),
) -> None:
    """JSON gets these `keys` of each record; the text table, the values at these paths."""
    keys = ("seed", "epochs", "kept_epoch", "cpu_seconds", *keys)
    runs = [{key: record.get(key) for key in keys} for record in results.records(name)]
    scores = {title: results.values(name, *path) for title, path in columns.items()}
    rows: list[list[Any]] = [
        [run["seed"], run["epochs"], *values]
        for run, *values in zip(runs, *scores.values(), strict=True)
    ]
    if len(runs) > 1:
        rows += [
            ["mean", None, *map(fmean, scores.values())],
            ["sd", None, *map(stdev, scores.values())],
        ]
    stand_ins = results.stand_ins(name)
    text = [text_table(["seed", "epochs", *columns], rows), *notes]
    text += [f"Stand-in: {note}" for note in stand_ins]
    summary = {"name": name, "runs": runs, "stand_ins": stand_ins, "notes": list(notes)}
    emit(summary | {"failures": results.failures}, as_json, "\n".join(text))
    end_after(results.failures)
