"""Files that say which warrant is correct for each id, and scoring one against another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from experiment_kit.classifiers.predictions import OUR_PREDICTIONS
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, Row, open_sheet, row_key
from experiment_kit.storage.files import write_text

LABEL_COLUMN = "correctLabelW0orW1"
GOLD_NAMES = (LABEL_COLUMN, "label", "correct", "answer", "gold")
ID = Column("id", ("id",))
TEXT_NAMES = {
    "claim": ("claim", "conclusion"),
    "reason": ("reason", "premise"),
    "warrant0": ("warrant0", "w0", "warrant a"),
    "warrant1": ("warrant1", "w1", "warrant b"),
}
# By these, the rows of two tables without ids are matched.
TEXTS = [Column(role, names, required=False) for role, names in TEXT_NAMES.items()]


def parse_label(place: str, label: object) -> int:
    if (text := str(label).strip().removesuffix(".0")) not in ("0", "1"):
        raise InputError(f"{place}: the label is {text[:30]!r}, not 0 or 1")
    return int(text)


def read_answers(path: Path) -> dict[str, int]:
    """The official format, with an id and 0 or 1 on each line, or a table."""
    _, rows = _read(path, [ID, Column("label", (*OUR_PREDICTIONS, *GOLD_NAMES))])
    return {key: parse_label(row.place, row.values["label"]) for key, row in _by_id(rows).items()}


def _read(path: Path, columns: Sequence[Column]) -> tuple[str, list[Row]]:
    """The name of the column of labels, and the rows."""
    with open_sheet(path, columns, numbers=True) as sheet:
        if not (rows := list(sheet.rows_of_any_length())):
            raise InputError(f"{path}: the file is empty")
    return sheet.found["label"], rows


def _by_id(rows: Sequence[Row]) -> dict[str, Row]:
    keyed = {}
    for row in rows:
        if (identifier := row_key(row.values["id"])) in keyed:
            raise InputError(f"{row.place}: the id {identifier} comes twice")
        keyed[identifier] = row
    return keyed


def _by_texts(rows: Sequence[Row], roles: Sequence[str]) -> dict[Any, Row]:
    """Rows that have the same texts, as all do if there are none, are told apart by order."""
    keyed, seen = {}, Counter[tuple[str, ...]]()
    for row in rows:
        seen[texts := tuple(row_key(row.values[role]) for role in roles)] += 1
        keyed[texts, seen[texts]] = row
    return keyed


def write_answers(path: Path, answers: Mapping[str, int], comment: str) -> None:
    lines = [f"# {comment}", *(f"{identifier}\t{label}" for identifier, label in answers.items())]
    write_text(path, "\n".join(lines) + "\n")


def check_same_ids(
    first: Mapping[str, Any], first_path: Path, second: Mapping[str, Any], second_path: Path
) -> None:
    for here, path, there, other in (
        (second, second_path, first, first_path),
        (first, first_path, second, second_path),
    ):
        if absent := [identifier for identifier in there if identifier not in here]:
            raise InputError(f"{path}: lacks {len(absent)} id(s) of {other}, first {absent[0]}")


def _paired(
    gold: list[Row], gold_path: Path, guesses: list[Row], guesses_path: Path
) -> list[tuple[Row, Row]]:
    shared = gold[0].values.keys() & guesses[0].values.keys()
    if "id" in shared:
        ones, others = _by_id(gold), _by_id(guesses)
        check_same_ids(ones, gold_path, others, guesses_path)
    else:
        roles = sorted(shared - {"label"})
        ones, others = _by_texts(gold, roles), _by_texts(guesses, roles)
        for rows, there, path in ((ones, others, guesses_path), (others, ones, gold_path)):
            if lone := next((row for key, row in rows.items() if key not in there), None):
                raise InputError(f"{lone.place}: this item is not in {path}")
        if not roles:
            log.warning("The files share no ids or texts, so their rows are matched by position.")
    return [(row, others[key]) for key, row in ones.items()]


def score_answers(
    gold_path: Path,
    predictions_path: Path,
    label_column: str | None = None,
    prediction_column: str | None = None,
) -> dict[str, float]:
    """An item with no prediction counts as wrong, and one with no gold label is left out."""
    identifier = Column("id", ID.names, required=False)
    column = Column("label", GOLD_NAMES, label_column, "--label-column")
    gold_name, gold = _read(gold_path, [identifier, column, *TEXTS])
    names = (*OUR_PREDICTIONS, "predicted", *GOLD_NAMES)
    column = Column("label", names, prediction_column, "--prediction-column")
    guess_name, guesses = _read(predictions_path, [identifier, column, *TEXTS])
    if (gold_path, gold_name) == (predictions_path, guess_name):
        log.warning(f"{gold_path}: the column {gold_name!r} is scored against itself.")
    pairs = [
        [parse_label(x.place, x.values["label"]) if x.values["label"] else None for x in pair]
        for pair in _paired(gold, gold_path, guesses, predictions_path)
    ]
    if not (scored := [(label, guess) for label, guess in pairs if label is not None]):
        raise InputError(f"{gold_path}: no labels in column {gold_name!r}")
    if unlabelled := len(pairs) - len(scored):
        log.warning(f"{gold_path}: {unlabelled:,} item(s) have no label, and are left out.")
    if unanswered := sum(guess is None for _, guess in scored):
        log.warning(f"{predictions_path}: {unanswered:,} item(s) have no prediction, so are wrong.")
    correct = sum(label == guess for label, guess in scored)
    return {"accuracy": correct / len(scored), "correct": correct, "total": len(scored)}
