"""For people with the authors' set-up: `compare`, `prepare-mfc`, `original` and `diff`."""

import configparser
import json
from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.diff import report_diff
from experiment_kit.cli.ignored import refuse_given
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.errors import InputError, RunError
from experiment_kit.report.diff import read_runs
from experiment_kit.storage.files import write_text
from issue_framing.experiments.catalogue import CATALOGUE
from issue_framing.original.outputs import READERS, differences

SHOWN_DIFFERENCES = 40

compare = commands.compare_command("issue_framing.original.reference:compare")


@commands.command("prepare-mfc")
@click.argument("files", type=PATH, nargs=-1, required=True)
@click.option(
    "--out",
    type=commands.OUTPUT,
    required=True,
    help="The .jsonl file to write. The experiments find it in the data folder's framing/.",
)
def prepare_mfc(files: tuple[Path, ...], out: Path) -> None:
    """Turn the licensed Media Frames Corpus into labelled sentences.

    FILES are the corpus's JSON files, such as immigration.json. A sentence gets each frame that at
    least two coders gave it.
    """
    from issue_framing.data.media_frames import sentence_labels

    if out.suffix != ".jsonl":
        raise InputError(f"{out}: the name must end in .jsonl")
    rows = [
        json.dumps(each, ensure_ascii=False) + "\n"
        for path in files
        for each in sentence_labels(path)
    ]
    if not rows:
        raise InputError(f"{files[0]}: no sentence has a frame on which two coders agree")
    write_text(out, "".join(rows))
    click.echo(f"Wrote {len(rows):,} sentences to {out}")


@click.group()
def original() -> None:
    """Run with the authors' flags and config file, and write their output files."""


def _script(name: str) -> None:
    @original.command(
        name,
        help=f"Train as the authors' run_dialogue_experiments_{name}.py does.",
        short_help=f"Train as the authors' script for the {name} model does.",
        add_help_option=False,
        context_settings={"ignore_unknown_options": True},
    )
    @click.argument("words", nargs=-1, type=click.UNPROCESSED)
    def script(words: tuple[str, ...]) -> None:
        from issue_framing.original.arguments import parse
        from issue_framing.original.running import run

        flags = parse(name, words)
        try:
            click.echo(f"Wrote {run(flags) / flags.setting}.results and .predictions")
        except configparser.Error as error:
            raise InputError(f"{flags.config}: {error}") from error


_script("mtl")
_script("adversarial")


@commands.command()
@click.argument("theirs", metavar="ORIGINAL", type=PATH)
@click.argument("ours", type=PATH, default="results")
@click.option(
    "--tolerance",
    type=commands.Number(min=0),
    default=1e-4,
    help="For files in the authors' formats: how much a score may differ, or what share of the "
    "predictions.",
)
@commands.json_option
def diff(theirs: Path, ours: Path, tolerance: float, as_json: bool) -> None:
    """Test whether your runs score like ours, or compare two of the authors' output files.

    ORIGINAL and OURS are each a runs.csv of this package, such as docs/runs.csv, or a results
    folder. OURS is ./results by default. Each experiment that both have is compared by Welch's test
    on its test micro-F, and the exit status is 1 if any differs at p < 0.05.

    They may also be two .results files, which are compared score by score, or two .predictions
    files, which are compared line by line. `issue-framing original` writes both kinds. The exit
    status is then 1 if they differ by more than the tolerance.

    To test whether one of your own experiments beats another, use `contrast` instead.
    """
    if theirs.suffix not in READERS:
        refuse_given(["tolerance"], "on runs")
        sides = [(path, read_runs(path, CATALOGUE, "test_micro_f")) for path in (theirs, ours)]
        report_diff(sides, "Mean test micro-F:", as_json)
        return
    found = differences(theirs, ours, tolerance)
    shown = [row.values() for row in found["differing"][:SHOWN_DIFFERENCES]]
    table = [text_table(["place", "original", "ours"], shown)] if shown else []
    summary = (
        f"{len(found['differing']):,} of {found['compared']:,} values differ, and "
        f"{len(found['only_in_one']):,} more are in only one file. --json lists them all."
    )
    emit(found, as_json, "\n".join([*table, summary]))
    if not found["same"]:
        raise RunError(f"{ours} differs from {theirs} at a tolerance of {tolerance}")
