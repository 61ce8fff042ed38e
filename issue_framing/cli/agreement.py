"""`issue-framing agreement`, which measures how far coders agree."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.ignored import refuse_given
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import label_reading_options, pairing_options
from experiment_kit.errors import InputError
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.pairing import KeyedRows
from issue_framing.applied.analysis import agreement as measures
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.label_files import (
    in_common_terms,
    read_label_columns,
)
from issue_framing.applied.labels import LABEL_NAMES, PREDICTION_NAMES
from issue_framing.cli.evaluate import map_option


@commands.command()
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="The column of labels. Give it once for all files, once for each file, or, with a single "
    "file, once for each coder. Default: a name such as label, frame or prediction.",
)
@click.option(
    "--first-column",
    metavar="NAME",
    help="The column of labels in the first file. Default: as for --column.",
)
@click.option(
    "--second-column",
    metavar="NAME",
    help="The column of labels in the second file. Default: as for --column.",
)
@click.option(
    "--coder-column",
    metavar="NAME",
    help="The column that names the coder, in a file with a row for each text and coder.",
)
@map_option
@pairing_options
@label_reading_options
@commands.json_option
def agreement(
    paths: Sequence[Path],
    columns: Sequence[str],
    first_column: str | None,
    second_column: str | None,
    coder_column: str | None,
    renamings: Sequence[str],
    id_column: str | None,
    by_position: bool,
    reading: ReaderOptions,
    as_json: bool,
) -> None:
    """Measure how far coders agree, by Krippendorff's α and Cohen's κ.

    Give a file for each coder, or one file and a --column for each coder, or one file with a row
    for each text and coder and its --coder-column. An empty cell, or a mark such as NA or #, is a
    missing label.
    """
    count = len(paths) if len(paths) > 1 else max(len(columns), 2 if second_column else 1)
    if (count == 1) != bool(coder_column) or len(columns) not in (0, 1, count):
        raise InputError(
            "give a file for each coder, with --column at most once or else once for each; or one "
            "file and a --column for each; or one file, its --coder-column and at most one --column"
        )
    usual, own = cycle(columns or [None]), {0: first_column, 1: second_column}
    names = [own.get(coder) or name for coder, name in enumerate(islice(usual, count))]
    wanted = [Column("label", PREDICTION_NAMES, name, "--column") for name in names]
    if is_wide := len(paths) < count:  # Each row then holds all the labels of one text.
        refuse_given(["id_column"], "with a --column for each coder")
        files = read_label_columns(paths[0], wanted, reading)
    else:
        files = [_read(path, x, reading) for path, x in zip(paths, wanted, strict=True)]
    files, facts = in_common_terms(files, FrameMap.read(renamings)), {}
    if coder_column:
        by_name = measures.by_coder(files[0], coder_column)
        files, facts = list(by_name.values()), {"coder_names": list(by_name)}
    measures.point_out_unshared_labels(files)
    coders = measures.side_by_side(files, id_column, by_position or is_wide)
    scores = measures.reliability(coders) | facts
    emit(scores, as_json, _describe(scores))


def _read(path: Path, column: Column, reading: ReaderOptions) -> KeyedRows:
    [file] = read_label_columns(path, [column], reading)
    # Coders who correct a model's output have the same predictions, whatever their labels.
    if file.find(*LABEL_NAMES) and not column.chosen:
        raise InputError(f"{path}: has both predictions and labels; name the coder's with --column")
    return file


def _describe(scores: Mapping[str, Any]) -> str:
    def shown(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.3f}"

    lines = [
        f"{scores['coders']} coders; {scores['sentences']:,} texts have labels from two or more.",
        f"Krippendorff's α {shown(scores['alpha'])}",
        f"Cohen's κ {shown(scores['kappa'])}",
    ]
    if scores["coders"] == 2:
        lines.append(
            "Macro-F {macro_f_first_as_gold:.3f} with the first coder as gold, and "
            "{macro_f_second_as_gold:.3f} with the second".format(**scores)
        )
    else:
        lines[-1] += ", as the mean over the pairs of coders for whom it is defined"
    rows = [(label, shown(value)) for label, value in scores["alpha_by_label"].items()]
    return "\n".join([*lines, "", text_table(["label", "α"], rows)])
