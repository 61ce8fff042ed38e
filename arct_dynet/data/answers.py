"""Files that say which warrant is correct for each id, and scoring one against another."""

from collections.abc import Mapping
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets import Column, open_sheet
from experiment_kit.storage.files import write_text

LABEL_COLUMN = "correctLabelW0orW1"


def parse_label(place: str, label: object) -> int:
    if (text := str(label).strip().removesuffix(".0")) not in ("0", "1"):
        raise InputError(f"{place}: the label is {text[:30]!r}, not 0 or 1")
    return int(text)


def read_answers(path: Path) -> dict[str, int]:
    """The official format, with an id and 0 or 1 on each line, or a table."""
    answers = {}
    columns = [Column("id", ("id",)), Column("label", ("prediction", LABEL_COLUMN, "label"))]
    with open_sheet(path, columns, numbers=True) as sheet:
        for row in sheet:
            if (identifier := row.values["id"]) in answers:
                raise InputError(f"{row.place}: the id {identifier} comes twice")
            answers[identifier] = parse_label(row.place, row.values["label"])
    if not answers:
        raise InputError(f"{path}: the file is empty")
    return answers


def write_answers(path: Path, answers: Mapping[str, int], comment: str) -> None:
    lines = [f"# {comment}", *(f"{identifier}\t{label}" for identifier, label in answers.items())]
    write_text(path, "\n".join(lines) + "\n")


def check_same_ids(
    first: Mapping[str, int], first_path: Path, second: Mapping[str, int], second_path: Path
) -> None:
    for here, path, there, other in (
        (second, second_path, first, first_path),
        (first, first_path, second, second_path),
    ):
        if absent := [identifier for identifier in there if identifier not in here]:
            raise InputError(f"{path}: lacks {len(absent)} id(s) of {other}, first {absent[0]}")


def score_answers(gold_path: Path, predictions_path: Path) -> dict[str, float]:
    gold, predictions = read_answers(gold_path), read_answers(predictions_path)
    check_same_ids(gold, gold_path, predictions, predictions_path)
    correct = sum(predictions[identifier] == label for identifier, label in gold.items())
    return {"accuracy": correct / len(gold), "correct": correct, "total": len(gold)}
