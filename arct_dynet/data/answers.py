"""The shared task's answer files, which have an item's id and its label on each line."""

from collections.abc import Mapping
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.storage.files import numbered_lines, write_text

LABEL_COLUMN = "correctLabelW0orW1"


def parse_label(place: str, label: object) -> int:
    if (text := str(label).strip().removesuffix(".0")) not in ("0", "1"):
        raise InputError(f"{place}: the label is {text[:30]!r}, not 0 or 1")
    return int(text)


def read_answers(path: Path) -> dict[str, int]:
    rows = (line.split() for _, line in numbered_lines(path) if not line.startswith("#"))
    return {name: parse_label(f"{path}, {name}", " ".join(x)) for name, *x in filter(None, rows)}


def write_answers(path: Path, answers: Mapping[str, int], comment: str) -> None:
    lines = [f"# {comment}", *(f"{identifier}\t{label}" for identifier, label in answers.items())]
    write_text(path, "\n".join(lines) + "\n")
