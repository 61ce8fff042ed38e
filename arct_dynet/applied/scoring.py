"""Scoring a file that says which warrant is correct for each item."""

from collections.abc import Sequence
from pathlib import Path

from arct_dynet.data.answers import LABEL_COLUMN, parse_label
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, Row, Sheet, is_missing, open_sheet
from experiment_kit.user_files.columns import OTHERS_PREDICTIONS
from experiment_kit.user_files.pairing import KeyedRows, pair_every_row
from experiment_kit.user_files.predictions import OUR_PREDICTIONS

GOLD_NAMES = (LABEL_COLUMN, "label", "correct", "answer", "gold")
ID = Column("id", ("id",))
TEXT_NAMES = {
    "claim": ("claim", "conclusion"),
    "reason": ("reason", "premise"),
    "warrant0": ("warrant0", "w0", "warrant a"),
    "warrant1": ("warrant1", "w1", "warrant b"),
}
# These columns pair the rows of two tables that have no ids, and check the ids of those that do.
TEXTS = [Column(role, names, required=False) for role, names in TEXT_NAMES.items()]


def _read(path: Path, columns: Sequence[Column]) -> tuple[Sheet, list[Row]]:
    with open_sheet(path, columns, numbers=True) as sheet:
        if not (rows := list(sheet.rows_of_any_length())):
            raise InputError(f"{path}: the file is empty")
    return sheet, rows


def _keyed(path: Path, label: Column) -> tuple[str, KeyedRows]:
    """Return the name of the column of labels, and the rows with their labels as the answers."""
    sheet, rows = _read(path, [Column("id", ID.names, required=False), label, *TEXTS])
    name = sheet.found["label"]
    return name, KeyedRows.of(sheet, rows, ["id", *TEXT_NAMES], answer_columns=[name])


def _label(file: KeyedRows, row: int) -> int | None:
    cell = str(file.answers[row])
    return None if is_missing(cell) else parse_label(file.place(row), cell)


def score_answers(
    gold_path: Path,
    predictions_path: Path,
    label_column: str | None = None,
    prediction_column: str | None = None,
    id_column: str | None = None,
    by_position: bool = False,
) -> dict[str, float]:
    """An item with no prediction counts as wrong, and one with no gold label is left out."""
    gold_name, gold = _keyed(gold_path, Column("label", GOLD_NAMES, label_column, "--label-column"))
    names = (*OUR_PREDICTIONS, *OTHERS_PREDICTIONS, *GOLD_NAMES)
    column = Column("label", names, prediction_column, "--prediction-column")
    guess_name, guesses = _keyed(predictions_path, column)
    if gold_path != predictions_path:
        rows = pair_every_row(gold, guesses, id_column, by_position)
    else:
        rows = [(row, row) for row in range(len(gold))]
        if gold_name == guess_name:
            log.warning(f"{gold_path}: the column {gold_name!r} is scored against itself.")
    pairs = [(_label(gold, one), _label(guesses, other)) for one, other in rows]
    if not (scored := [(label, guess) for label, guess in pairs if label is not None]):
        raise InputError(f"{gold_path}: no labels in column {gold_name!r}")
    if unlabelled := len(pairs) - len(scored):
        log.warning(f"{gold_path}: {unlabelled:,} item(s) have no label, and are left out.")
    if unanswered := sum(guess is None for _, guess in scored):
        log.warning(
            f"{predictions_path}: {unanswered:,} item(s) have no prediction, and count as wrong."
        )
    correct = sum(label == guess for label, guess in scored)
    return {"accuracy": correct / len(scored), "correct": correct, "total": len(scored)}
