"""Scoring a file that says which warrant is correct for each item."""

from collections.abc import Sequence
from pathlib import Path

from arct_dynet.data.answers import LABEL_COLUMN, parse_label
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, Row, is_missing, open_sheet
from experiment_kit.user_files.columns import OTHERS_PREDICTIONS
from experiment_kit.user_files.pairing import KeyedRows, answers_to_score, by_value
from experiment_kit.user_files.predictions import OUR_PREDICTIONS, TRAINED_ON

OPTIONAL_ID = Column("id", ("id",), required=False)
GOLD_NAMES = (LABEL_COLUMN, "label", "correct", "answer", "gold")
# These columns pair the rows of two tables that have no ids, and check the ids of those that do.
TEXT_NAMES = {
    "claim": ("claim", "conclusion"),
    "reason": ("reason", "premise"),
    "warrant0": ("warrant0", "w0", "warrant a"),
    "warrant1": ("warrant1", "w1", "warrant b"),
}


def label_of(row: Row, missing: Sequence[str]) -> str:
    """Return "0" or "1", or "" for a mark that is in `missing`, or else for a usual one."""
    cell, marks = by_value(row.values["label"]), [by_value(mark).lower() for mark in missing]
    has_none = cell.lower() in marks if marks else is_missing(cell)
    return "" if has_none or not cell else str(parse_label(row.place, cell))


def read_answers(path: Path, label: Column, missing: Sequence[str]) -> KeyedRows:
    """Read a table or an answer file. A prediction for a training item becomes `TRAINED_ON`."""
    with open_sheet(path, [OPTIONAL_ID, label], numbers=True) as sheet:
        rows = list(sheet.rows_of_any_length())
    answers, column = [label_of(row, missing) for row in rows], sheet.found["label"]
    if not any(answers):
        raise InputError(f"{path}: no labels in column {column!r}")
    # `predict` writes its mark to the right of its prediction.
    later = sheet.header[sheet.header.index(column) :]
    mark = next((name for name in later if name.startswith(TRAINED_ON)), None)
    if mark and column in OUR_PREDICTIONS:
        for number, row in enumerate(rows):
            if row.cells[sheet.header.index(mark)] == "yes":
                answers[number] = TRAINED_ON
    return KeyedRows.of(sheet, rows, answers, hidden=[column])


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
    are_correct = [label == guess for label, guess in pairs if guess != TRAINED_ON]
    correct, total = sum(are_correct), len(are_correct)
    if not total:
        raise InputError(f"{predictions_path}: the model trained on all the labelled items")
    if total < len(pairs):
        log.info(f"{len(pairs) - total:,} of them are left out, as the model trained on them.")
    return {"accuracy": correct / total, "correct": correct, "total": total}
