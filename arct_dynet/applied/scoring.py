"""Scoring a file that says which warrant is correct for each item."""

from collections.abc import Sequence
from pathlib import Path

from arct_dynet.data.answers import LABEL_COLUMN, parse_label
from experiment_kit.errors import InputError
from experiment_kit.user_files import Column, is_missing, open_sheet
from experiment_kit.user_files.columns import OTHERS_PREDICTIONS
from experiment_kit.user_files.pairing import KeyedRows, answers_to_score, by_value
from experiment_kit.user_files.predictions import OUR_PREDICTIONS

GOLD_NAMES = (LABEL_COLUMN, "label", "correct", "answer", "gold")
# These columns pair the rows of two tables that have no ids, and check the ids of those that do.
TEXT_NAMES = {
    "claim": ("claim", "conclusion"),
    "reason": ("reason", "premise"),
    "warrant0": ("warrant0", "w0", "warrant a"),
    "warrant1": ("warrant1", "w1", "warrant b"),
}


def read_answers(path: Path, label: Column, missing: Sequence[str] = ()) -> KeyedRows:
    """Read a table or an official answer file. Each answer is "0", "1", or "" for none."""
    with open_sheet(path, [Column("id", ("id",), required=False), label], numbers=True) as sheet:
        rows = list(sheet.rows_of_any_length())
    answers, marks = [], {by_value(mark.lower()) for mark in ("", *missing)}
    for row in rows:
        cell = by_value(row.values[label.role])
        has_none = cell.lower() in marks if missing else is_missing(cell)
        answers.append("" if has_none else str(parse_label(row.place, cell)))
    if not any(answers):
        raise InputError(f"{path}: no labels in column {sheet.found[label.role]!r}")
    return KeyedRows.of(sheet, rows, answers, hidden=[sheet.found[label.role]])


def score_answers(
    gold_path: Path,
    predictions_path: Path,
    label_column: str | None = None,
    prediction_column: str | None = None,
    id_column: str | None = None,
    by_position: bool = False,
    missing: Sequence[str] = (),
) -> dict[str, float]:
    """An item with no prediction counts as wrong, and one with no gold label is left out."""
    column = Column("label", GOLD_NAMES, label_column, "--label-column")
    gold = read_answers(gold_path, column, missing)
    names = (*OUR_PREDICTIONS, *OTHERS_PREDICTIONS, *GOLD_NAMES)
    column = Column("label", names, prediction_column, "--prediction-column")
    guesses = read_answers(predictions_path, column, missing)
    pairs = answers_to_score(gold, guesses, id_column, by_position, TEXT_NAMES.values())
    correct = sum(label == guess for label, guess in pairs)
    return {"accuracy": correct / len(pairs), "correct": correct, "total": len(pairs)}
