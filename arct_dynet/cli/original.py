"""For people with the authors' files: `arct compare` and `diff`."""

from pathlib import Path

import click

from arct_dynet.experiments.catalogue import CATALOGUE
from arct_dynet.original import logs
from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.diff import report_diff
from experiment_kit.report.diff import read_runs

SCORES = {"published": "published_protocol_test_accuracy", "held-out": "test_accuracy"}

compare = commands.compare_command("arct_dynet.original.reference:compare")


@commands.command()
@click.argument("original", type=PATH)
@click.argument("ours", type=PATH, default="results")
@click.option(
    "--protocol",
    type=click.Choice(list(SCORES)),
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

    Of a log, each experiment's first 200 rows count. On half the data they are rows 201 to 400, as
    the first are copies. The earlier log's experiments that are copies of others are left out.

    To test whether one of your own experiments beats another, use `contrast` instead.
    """
    read = {path: logs.read_log(path) for path in (original, ours) if logs.is_log(path)}
    protocol = protocol or (
        "held-out" if any(map(logs.is_earlier_log, read.values())) else "published"
    )
    sides = [
        (x, logs.runs_of(read[x]) if x in read else read_runs(x, CATALOGUE, SCORES[protocol]))
        for x in (original, ours)
    ]
    title = f"Mean test accuracy under the {protocol} protocol:"
    report_diff(sides, title, as_json, protocol=protocol)
