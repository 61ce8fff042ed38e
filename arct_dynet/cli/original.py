"""For people with the authors' files: `arct compare` and `diff`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.engine import Engine
from experiment_kit.errors import RunError
from experiment_kit.reference_checks import Check

DIFF_COLUMNS = {
    "experiment": "experiment",
    "original_mean": "original",
    "original_runs": "runs",
    "our_mean": "ours",
    "our_runs": "runs",
    "p": "p (Welch)",
    "verdict": "verdict",
}


def _replay(folder: Path, engines: list[Engine]) -> list[Check]:
    from arct_dynet.original import reference

    return reference.compare(folder, engines)


compare = commands.compare_command(_replay)
compare.help = """Check that our code computes what the original code did.

It replays small made-up inputs through our models and annealing schedule, and prints how far each
result is from the stored output of the original code. It needs no data set. The exit status is 1
if any error is above its tolerance.
"""


@commands.command()
@click.argument("original", type=PATH)
@click.argument("ours", type=PATH, default="results")
@click.option(
    "--protocol",
    type=click.Choice(["published", "held-out"]),
    help="Which test accuracy of this package's runs to compare. Under `published` the model is "
    "updated on each test batch after scoring it, as in the original code; under `held-out` it is "
    "not. Default: published, or held-out for the authors' earlier log, all_results.csv.",
)
@commands.json_option
def diff(original: Path, ours: Path, protocol: str | None, as_json: bool) -> None:
    """Test whether your runs score like the authors' runs or ours.

    ORIGINAL is a results.csv of the original code, or a runs.csv of this package such as
    docs/runs.csv. OURS is a results folder (by default ./results) or another such file.

    Each experiment that both have is compared by Welch's test on its test accuracies, and the exit
    status is 1 if any differs at p < 0.05. As in the report, runs on made-up data, on your own
    data, or with other departures from the paper than ORIGINAL's, are "not comparable".

    To test whether one of your own experiments beats another, use `contrast` instead.
    """
    from arct_dynet.original.diff import diff as compare_runs

    rows = compare_runs(original, ours, protocol)
    table = text_table(
        list(DIFF_COLUMNS.values()), [[row[x] for x in DIFF_COLUMNS] for row in rows]
    )
    title = f"Mean test accuracy under the {rows[0]['protocol']} protocol:"
    lines = [title, table, *map(paragraph, _remarks(rows))]
    emit({"experiments": rows}, as_json, "\n".join(lines))
    if differing := [row["experiment"] for row in rows if row["verdict"] == "differs"]:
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
