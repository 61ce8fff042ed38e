"""For people with the authors' set-up: `compare`, `prepare-mfc`, `original` and `diff`."""

from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, RunError
from experiment_kit.reference_checks import Check
from experiment_kit.user_files import write_rows

SHOWN_DIFFERENCES = 40


def _replay(folder: Path, engines: list[Engine]) -> list[Check]:
    from issue_framing.original import reference

    return reference.compare(folder, engines)


compare = commands.compare_command(_replay)
compare.help = """Check that our code computes what the original code did.

It replays small made-up inputs through our metric, stopping rule and LSTM, and prints how far each
result is from the stored output of the original code. It needs no data set. The exit status is 1
if any error is above its tolerance.
"""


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
    rows = [[each["text"], each["labels"]] for path in files for each in sentence_labels(path)]
    if not rows:
        raise InputError(f"{files[0]}: no sentence has a frame on which two coders agree")
    write_rows(out, ["text", "labels"], rows)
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
        click.echo(f"Wrote {run(flags) / flags.setting}.results and .predictions")


_script("mtl")
_script("adversarial")


@commands.command()
@click.argument("theirs", metavar="ORIGINAL", type=PATH)
@click.argument("ours", type=PATH)
@click.option(
    "--tolerance",
    type=commands.Number(min=0),
    default=1e-4,
    help="How much a score may differ, or what share of the predictions may differ.",
)
@commands.json_option
def diff(theirs: Path, ours: Path, tolerance: float, as_json: bool) -> None:
    """List the differences between two output files in the authors' formats.

    ORIGINAL and OURS are two .results files, which are compared score by score, or two .predictions
    files, which are compared line by line. `issue-framing original` writes both kinds. The exit
    status is 1 if they differ by more than the tolerance.

    To test whether one of your own experiments beats another, use `contrast` instead.
    """
    from issue_framing.original.outputs import diff_predictions, diff_results

    compare = {".results": diff_results, ".predictions": diff_predictions}.get(theirs.suffix)
    if compare is None:
        raise InputError(f"{theirs}: the name must end in .results or .predictions")
    found = compare(theirs, ours, tolerance)
    shown = found["differing"][:SHOWN_DIFFERENCES]
    lines = [text_table(list(shown[0]), [list(row.values()) for row in shown])] if shown else []
    if hidden := len(found["differing"]) - len(shown):
        lines.append(f"There are {hidden:,} more, which --json lists.")
    lines += [f"Only in one file: {place}" for place in found.get("only_in_one", [])]
    lines.append(f"{len(found['differing']):,} of {found['compared']:,} values differ.")
    emit(found, as_json, "\n".join(lines))
    if not found["same"]:
        raise RunError(f"{ours} differs from {theirs} at a tolerance of {tolerance}")
