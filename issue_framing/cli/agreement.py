"""`issue-framing agreement`, which measures how far coders agree."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import pairing_options, reading_options
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.columns import simplified
from issue_framing.applied.label_files import LabelFile, read_label_columns, read_labels
from issue_framing.applied.labels import LABEL_NAMES, OUR_PREDICTIONS, PREDICTION_NAMES


@commands.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH, required=False)
@click.argument("more", type=PATH, nargs=-1)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="The column of labels. Give it once for all files, once for each file, or, with a single "
    "file, once for each coder. Default: prediction, or else a name such as label or frame.",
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
@pairing_options
@reading_options
@commands.json_option
def agreement(
    first: Path,
    second: Path | None,
    first_column: str | None,
    second_column: str | None,
    reading: ReaderOptions,
    as_json: bool,
    more: tuple[Path, ...] = (),
    columns: tuple[str, ...] = (),
    coder_column: str | None = None,
    id_column: str | None = None,
    by_position: bool = False,
) -> None:
    """Measure how far coders agree, by Krippendorff's α and Cohen's κ.

    Give a file for each coder, or one file and a --column for each coder, or one file with a row
    for each text and coder and its --coder-column. An empty cell, or a mark such as NA or #, is a
    missing label.
    """
    from issue_framing.applied.analysis.agreement import by_coder, reliability, side_by_side

    paths = [first, second, *more] if second else [first]
    if coder_column:
        if len(paths) > 1 or len(columns) > 1 or second_column:
            raise InputError("with --coder-column, give one file and at most one --column")
        [column] = _label_columns(1, columns, first_column, None)
        files = by_coder(read_labels(first, column, reading), coder_column)
        coders = side_by_side(list(files.values()), id_column, by_position, may_be_apart=True)
        names = {"coder_names": list(files)}
    else:
        named = max(len(columns), 2 if first_column and second_column else 0)
        count = len(paths) if second else named
        if count < 2:
            raise InputError(
                "give a file for each coder, or one file and a --column for each, "
                "or one file and its --coder-column"
            )
        if id_column and not second:
            log.warning("--id-column is not used, as each row holds all the labels of one text.")
        wanted = _label_columns(count, columns, first_column, second_column)
        coders, names = side_by_side(_read(paths, wanted, reading), id_column, by_position), {}
    if not any(sum(map(bool, row)) > 1 for row in zip(*coders, strict=True)):
        raise InputError(f"{first}: no text has labels from two coders")
    scores = reliability(coders) | names
    emit(scores, as_json, _describe(scores))


def _label_columns(
    count: int, columns: Sequence[str], first: str | None, second: str | None
) -> list[Column]:
    """Return the column to read for each of `count` coders."""
    if len(columns) not in (0, 1, count):
        raise InputError(
            f"there are {count} files but {len(columns)} columns; give --column once, "
            "or once for each file"
        )
    chosen = {0: (first, "--first-column"), 1: (second, "--second-column")}
    wanted = []
    for number in range(count):
        name, option = chosen.get(number, (None, "--column"))
        if not name and (columns or count == 1):
            name, option = columns[number % len(columns)] if columns else None, "--column"
        wanted.append(Column("label", PREDICTION_NAMES, name, option))
    return wanted


@contextmanager
def _each_message_once() -> Iterator[None]:
    """What is true of one coder's labels is often true of every coder's."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        if record.getMessage() in said:
            return False
        said.add(record.getMessage())
        return True

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


@_each_message_once()
def _read(
    paths: Sequence[Path], columns: Sequence[Column], reading: ReaderOptions
) -> list[LabelFile]:
    sources = paths if len(paths) > 1 else [paths[0]] * len(columns)
    given = {(path.resolve(), x.chosen) for path, x in zip(sources, columns, strict=True)}
    if len(given) < len(columns):
        log.warning("The same column is given twice, so one coder is compared with themselves.")
    if len(paths) == 1:
        return read_label_columns(paths[0], columns, reading)
    # Class indices get their meaning from the labels of the other files, so they are read last.
    files: dict[int, LabelFile] = {}
    for number in sorted(range(len(paths)), key=lambda x: paths[x].suffix == ".predictions"):
        path = paths[number]
        known = {x for file in files.values() for x in file.labels if path.suffix == ".predictions"}
        files[number] = read_labels(path, columns[number], reading, sorted(known))
        if not columns[number].chosen:
            _point_out_labels_beside_predictions(files[number])
    return [files[number] for number in range(len(paths))]


def _point_out_labels_beside_predictions(file: LabelFile) -> None:
    """Coders who correct a model's output have the same predictions, whatever their labels."""
    beside = [name for name in file.keyed().columns if simplified(name) in LABEL_NAMES]
    if beside and file.column in OUR_PREDICTIONS:
        log.warning(
            f"{file.path}: a model's column {file.column!r} is compared. If the coder's labels "
            f"are in {beside[0]!r}, name it with --column."
        )


def _describe(scores: Mapping[str, Any]) -> str:
    lines = [
        f"{scores['coders']} coders; {scores['sentences']:,} texts have labels from two or more.",
        f"Krippendorff's α {scores['alpha']:.3f}",
    ]
    if scores["coders"] == 2:
        lines += [
            f"Cohen's κ {scores['kappa']:.3f}",
            f"Macro-F {scores['macro_f_first_as_gold']:.3f} with the first coder as gold, and "
            f"{scores['macro_f_second_as_gold']:.3f} with the second",
        ]
    else:
        lines.append(f"Cohen's κ {scores['kappa']:.3f}, as the mean over pairs of coders")
    return "\n".join([*lines, "", text_table(["label", "α"], scores["alpha_by_label"].items())])
