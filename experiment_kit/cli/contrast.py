"""What both papers' `contrast` commands share."""

from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.cli.table_options import pairing_options

SHOWN_ITEMS = 10
HELP = """Test whether one system beats another on the same items.

FIRST and SECOND are each a folder that `run` wrote under results/experiments/, or a table from any
other program. Such a table has a column of predictions, and each item's text or, for ARCT,
its id. It may have several runs, which a column `seed` tells apart.
"""

contrast_options = commands.stack(
    click.argument("first", type=PATH),
    click.argument("second", type=PATH),
    click.option(
        "--split",
        type=click.Choice(["dev", "test"]),
        default="test",
        help="The set to compare on. Use dev if you will choose a model by the result.",
    ),
    click.option(
        "--prediction-column",
        "column",
        metavar="NAME",
        help="The column of another program's predictions. Default: a name such as prediction.",
    ),
    pairing_options,
    click.option(
        "--out", type=commands.OUTPUT, help="Write every item on which they disagree to this table."
    ),
    commands.json_option,
)


def report_contrast(
    first: Path, second: Path, out: Path | None, as_json: bool, **given: Any
) -> None:
    from experiment_kit.user_files import write_rows
    from experiment_kit.user_files.contrast import DISAGREEMENT, contrast

    found = contrast([x / "items.csv" if x.is_dir() else x for x in (first, second)], **given)
    rows = [list(each.values()) for each in found["disagreements"]]
    if out:
        write_rows(out, list(DISAGREEMENT), rows)
    (low, high), seeds = found["interval"], found["seeds"]
    varied = "items alone, with one run of each"
    if max(seeds) > 1:
        varied = "items and seeds" if min(seeds) > 1 else "items, and over one side's seeds"
    shown = [[*row[:-1], row[-1][:70]] for row in rows[:SHOWN_ITEMS]]
    lines = [
        "On {split}, {first:.3f} against {second:.3f}: {difference:+.3f}".format(**found)
        + f" in {found['metric'].replace('-f', '-F')}"
        + f" (95% interval {low:+.3f} to {high:+.3f}, over {varied}).",
        f"They disagree on {len(rows):,} of {found['items']:,} items.",
        *([text_table(DISAGREEMENT, shown)] if rows else []),
        *map(paragraph, found["stand_ins"]),
    ]
    emit(found, as_json, "\n".join(lines))
