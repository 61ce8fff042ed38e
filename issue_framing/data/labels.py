"""Labels as people write them: several to a cell, in any case, perhaps shortened."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from experiment_kit.errors import log
from experiment_kit.spreadsheets import undefuse

TEXT_NAMES = (
    *("text", "full text", "post text", "tweet text", "sentence", "body", "content", "message"),
    *("tweet", "comment", "post", "texts"),
)
LABEL_NAMES = ("label", "labels", "frame", "frames", "class", "category", "code", "codes", "gold")
# `predict` numbers its column if the name is taken, so the highest number is the newest.
OUR_PREDICTIONS = ("prediction_4", "prediction_3", "prediction_2", "prediction")
PREDICTION_NAMES = (*OUR_PREDICTIONS, "predicted", *LABEL_NAMES)

Labels = tuple[str, ...]


def labels_in(
    column: str, cells: Sequence[str], known: Sequence[str] = (), header: Sequence[str] = ()
) -> list[Labels]:
    """Like `split_labels`, but in a cell that `predict` wrote only "; " separates.

    Even that does not within a label that is `known`, or has a `p_…` column in the `header`.
    """
    if column not in OUR_PREDICTIONS:
        return split_labels(cells, None, known)
    names = [*known, *(name.removeprefix("p_") for name in header if name.startswith("p_"))]
    whole = sorted((name for name in names if "; " in name), key=len, reverse=True)
    label = re.compile(f"({'|'.join([*map(re.escape, whole), '.+?'])})(?:; |$)", re.I | re.S)
    apart = {cell: "\0".join(label.findall(undefuse(cell))) for cell in set(cells)}
    return split_labels([apart[cell] for cell in cells], "\0", known)


def split_labels(
    cells: Sequence[str], separator: str | None = None, known: Sequence[str] = ()
) -> list[Labels]:
    """The labels in each cell of a column.

    `;` and `|` separate. A comma does only between numbers, or between labels that also stand
    alone, since "Legality, constitutionality and jurisprudence" is one label.
    """
    whole = set(map(str.lower, known))
    pattern = re.escape(separator) if separator else r"[;|\n]"
    parts = {
        cell: _tidy([text] if text.lower() in whole else _listed(text) or re.split(pattern, text))
        for cell, text in zip(cells, map(undefuse, cells), strict=True)
    }
    if not separator:
        alone = whole | {x.lower() for each in parts.values() for x in each if "," not in x}
        pieces = {x for each in parts.values() for label in each for x in _tidy(label.split(","))}
        alone |= {piece.lower() for piece in pieces if _lengthened(piece, known)}
        parts = {cell: [x for y in parts[cell] for x in _at_commas(y, alone)] for cell in parts}
    spelling = _usual_spellings([label for cell in cells for label in parts[cell]], known)
    return [tuple(dict.fromkeys(spelling[x.lower()] for x in parts[cell])) for cell in cells]


def _listed(cell: str) -> list[str]:
    """A data frame saves a list as `['a', 'b']`."""
    if cell.startswith("[") and len(cell) < 10_000:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(str, ast.literal_eval(cell))) or [""]
    return []


def _at_commas(label: str, alone: Collection[str]) -> list[str]:
    pieces = _tidy(label.split(","))
    is_list = all(piece.lower() in alone or re.fullmatch(r"[\d.]+", piece) for piece in pieces)
    return pieces if is_list and label.lower() not in alone else [label]


def _tidy(labels: Iterable[str]) -> list[str]:
    """Without stray spaces, and with the code 5.0 as 5."""
    return [re.sub(r"^(\d+)\.0$", r"\1", " ".join(x.split())) for x in labels if x.strip()]


def _lengthened(label: str, known: Sequence[str]) -> str | None:
    """The one known label that starts with these words, as "Crime and punishment" does."""
    longer = list(filter(re.compile(re.escape(label) + "[ ,]", re.IGNORECASE).match, known))
    return longer[0] if len(longer) == 1 else None


def _usual_spellings(labels: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """A label may differ in case, or be the first words of a known one."""
    spelling = {label.lower(): label for label in known}
    for label, _ in Counter(labels).most_common():
        usual = spelling.setdefault(label.lower(), _lengthened(label, known) or label)
        if usual != label:
            log.info(f"The label {label!r} is read as {usual!r}.")
    if "na" in spelling:
        log.warning("NA is read as a label; leave a cell empty if its label is missing.")
    return spelling
