"""Labels as people write them: several to a cell, in a table or one on each line."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, plain_lines
from experiment_kit.table_options import Reading
from issue_framing.corpora import FRAMES

LABEL_NAMES = ("label", "labels", "frame", "frames", "class", "category", "code", "codes", "gold")
PREDICTION_NAMES = ("prediction", "predicted", *LABEL_NAMES)

Labels = tuple[str, ...]


def split_labels(
    cells: Sequence[str], separator: str | None = None, known: Sequence[str] = ()
) -> list[Labels]:
    """The labels in each cell of a column.

    `;` and `|` always separate. A comma does only between numbers, or if one of the parts is
    also a label on its own, since "Legality, constitutionality and jurisprudence" is one label.
    """
    pattern = re.escape(separator) if separator else r"[;|\n]"
    parts = {cell: _tidy(re.split(pattern, _unlisted(cell))) for cell in dict.fromkeys(cells)}
    if not separator:
        alone = {x.lower() for each in parts.values() for x in each if "," not in x}
        alone |= set(map(str.lower, known))

        def pieces(label: str) -> list[str]:
            split = _tidy(label.split(","))
            is_list = all(map(str.isdigit, split)) or any(piece.lower() in alone for piece in split)
            return split if is_list and label.lower() not in alone else [label]

        parts = {cell: [x for label in each for x in pieces(label)] for cell, each in parts.items()}
    spelling = _usual_spellings([label for cell in cells for label in parts[cell]], known)
    return [
        tuple(dict.fromkeys(spelling[label.lower()] for label in parts[cell])) for cell in cells
    ]


def _unlisted(cell: str) -> str:
    """A data frame saves a list as `['a', 'b']`."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return cell
    return (
        ";".join(map("".join, re.findall(r"""'([^']*)'|"([^"]*)"|(\d[\d.]*)""", cell)))
        or cell[1:-1]
    )


def _tidy(labels: Sequence[str]) -> list[str]:
    """Without stray spaces, and with the code 5.0 as 5."""
    return [re.sub(r"^(\d+)\.0$", r"\1", " ".join(x.split())) for x in labels if x.strip()]


def _usual_spellings(labels: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    spelling = {label.lower(): label for label in known}
    for label, _ in Counter(labels).most_common():
        if (usual := spelling.setdefault(label.lower(), label)) != label:
            log.info(f"The label {label!r} is read as {usual!r}.")
    return spelling


def read_labels(
    path: Path, column: Column, reading: Reading, known: Sequence[str] = ()
) -> list[Labels]:
    """A table's label column, plain lines, or the class indices of a `.predictions` file."""
    if path.suffix == ".predictions":
        classes = known or FRAMES
        return [(classes[index],) for index in read_indices(path, len(classes))]
    with reading.open(path, [column]) as sheet:
        labels = split_labels([row.values[column.role] for row in sheet], known=known)
    while labels and not labels[-1] and path.suffix == ".txt":
        labels.pop()
    if not any(labels):
        raise InputError(f"{path}: no labels")
    return labels


def read_indices(path: Path, classes: int | None = None) -> list[int]:
    indices = []
    for number, line in enumerate(plain_lines(path), 1):
        if text := line.strip():
            if not (text.isascii() and text.isdigit()) or (classes and int(text) >= classes):
                limit = f" below {classes}" if classes else ""
                raise InputError(f"{path}, line {number}: {text[:30]!r} is no class index{limit}")
            indices.append(int(text))
    if not indices:
        raise InputError(f"{path}: the file is empty")
    return indices


def check_same_length(
    first: Sequence[object], first_path: Path, second: Sequence[object], second_path: Path
) -> None:
    if len(first) != len(second):
        raise InputError(
            f"{second_path}: {len(second):,} rows, but {first_path} has {len(first):,}"
        )
