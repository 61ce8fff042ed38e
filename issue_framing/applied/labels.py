"""Reading labels as people, annotation tools and Python programs write them.

Two labels are the same if they differ only in letter case and spaces, or are the same whole number.
Every command and the estimator read their labels through this module.
"""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, compress, filterfalse
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import is_missing, unescape_formula
from experiment_kit.user_files.cells import as_text, quoted
from experiment_kit.user_files.columns import OTHERS_PREDICTIONS
from experiment_kit.user_files.pairing import by_value
from experiment_kit.user_files.predictions import OUR_PREDICTIONS
from issue_framing.metric import COLLECTIONS, each_label

Labels = tuple[str, ...]

# The usual names of columns, the likeliest first.
TEXT_NAMES = (
    *("text", "full text", "post text", "tweet text", "sentence", "body", "content", "message"),
    *("tweet", "comment", "post", "texts", "selftext"),
)
# Twitter and Reddit keep the whole of a text here when it is cut off or missing under `text`.
FULLER_TEXT_NAMES = (
    *("extended_tweet.full_text", "note_tweet.text", "retweeted_status.extended_tweet.full_text"),
    *("retweeted_status.full_text", "retweeted_status.text", "full_text", "selftext"),
)
LABEL_NAMES = ("label", "labels", "frame", "frames", "class", "category", "code", "codes", "gold")
PREDICTION_NAMES = (*OUR_PREDICTIONS, *OTHERS_PREDICTIONS, *LABEL_NAMES)

MAX_LABELS = 500
NO_FRAME = "No frame"
NO_SEPARATOR = "none"  # As a separator, this word makes each cell a single label.
USUAL_SEPARATORS = r"[;|\n]"
THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
BARE_LIST = re.compile(r"""\[([^\W\d][^\[\]'"{}]*)?\]""")
# Label Studio, doccano, Prodigy and spaCy keep the names of labels under these keys.
EXPORT_KEYS = ("choices", "labels", "label", "taxonomy", "cats", "value", "result")
LIKE_JSON = re.compile(r"""\[*\s*\{\s*["']|\[\s*\[""")
# NumPy prints a list with spaces in place of its commas.
SPACE_FOR_COMMA = re.compile(r"""(?<=['"\d.])\s+(?=['"\d])(?=(?:[^']*'[^']*')*[^']*$)""")


def label_key(label: str) -> str:
    """What all spellings of a label have in common."""
    return by_value(" ".join(unicodedata.normalize("NFKC", label).lower().split()))


def spellings(labels: Iterable[str], known: Sequence[str] = ()) -> dict[str, str]:
    """Map each label to its spelling in `known`, or else to its commonest spelling."""
    counts, usual = Counter(labels), {label_key(label): label for label in reversed(known)}
    return {
        label: label if label in known else usual.setdefault(label_key(label), label)
        for label in sorted(counts, key=lambda label: (-counts[label], label))
    }


def means_no_frame(label: str) -> bool:
    return bool(re.fullmatch(r"(?i)no[ _-]?(frames?|labels?)|none|unframed", label))


def is_catch_all(label: str) -> bool:
    """Whether the label is for texts that fit no other, and so needs no seed word."""
    names = r"(?i)others?|other frames?|misc(ellaneous)?|none of (these|the above)|irrelevant"
    return means_no_frame(label) or bool(re.fullmatch(names, label))


def check_label_count(source: str, count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(f"{source}: {count:,} labels; the limit is {MAX_LABELS}, so merge some")


def full_name(label: str, codebook: Collection[str]) -> str:
    """The codebook's only frame that begins with the words of the label, or else the label."""
    begins = re.compile(f"{re.escape(label)}([ ,]|$)", re.IGNORECASE).match
    frames = list(filter(begins, codebook))
    return frames[0] if len(frames) == 1 else label


def with_full_names(rows: Sequence[Labels], codebook: Collection[str]) -> list[Labels]:
    """Read `Crime` as a codebook's `Crime and punishment`, unless the rows have both names."""
    full = {label: full_name(label, codebook) for label in set(chain(*rows))}
    full = {label: label if name in full else name for label, name in full.items()}
    return [tuple(dict.fromkeys(map(full.__getitem__, row))) for row in rows]


# Labels in the cells of a table.


def split_labels(
    cells: Sequence[str],
    separator: str | None = None,
    known: Sequence[str] = (),
    missing: Sequence[str] = (),
    places: Sequence[str] = (),
) -> list[Labels]:
    """Return the labels in each cell of a column, spelled as in `known` where they are known.

    `missing` are the marks for no label, in place of the usual ones. `places` are for messages.
    """
    texts = {cell: unescape_formula(cell) for cell in dict.fromkeys(cells)}
    # Spark writes `[A, B]` and `[A]`. Unless the whole column is so, brackets are text.
    filled = [text for text in texts.values() if not is_missing(text)]
    if not separator and all(map(BARE_LIST.fullmatch, filled)) and "," in "".join(filled):
        texts = {cell: text.strip("[]").replace(",", ";") for cell, text in texts.items()}
    # A known label stays whole even if it holds the separator.
    ending = re.escape(separator) if separator else USUAL_SEPARATORS
    whole = sorted(map(re.escape, known), key=len, reverse=True)
    label = re.compile(rf"\s*({'|'.join([*whole, '.*?'])})(?:{ending}|$)", re.IGNORECASE | re.S)
    parts = {}
    for cell, text in texts.items():
        try:
            is_whole = separator == NO_SEPARATOR or text in known
            parts[cell] = _tidy([text] if is_whole else _listed(text) or label.findall(text))
        except ValueError as error:
            place = f"{places[cells.index(cell)]}: " if places else ""
            raise InputError(f"{place}the label {quoted(cell)} {error}") from error
    marks = _marks(set(chain(*parts.values())), known, missing)
    rows = [tuple(x for x in parts[cell] if x not in marks) for cell in cells]
    return respelled(rows, known, "" if separator else "#,")


def respelled(rows: Sequence[Labels], known: Sequence[str] = (), marks: str = "") -> list[Labels]:
    """Give each label one spelling. A known `Other` also spells `No frame`, and the reverse.

    One of the `marks` separates labels if all pieces are numbers or also stand alone.
    """
    for mark in marks:
        labels = set(chain(*rows))
        alone = set(map(label_key, [*known, *(label for label in labels if mark not in label)]))
        pieces = {label: _split_at(mark, label, alone) for label in labels}
        rows = [tuple(piece for label in row for piece in pieces[label]) for row in rows]
    spelling = spellings(chain(*rows), known)
    for label, name in spelling.items():
        if is_catch_all(name) and name not in known:
            alike = filter(is_catch_all if means_no_frame(name) else means_no_frame, known)
            spelling[label] = next(alike, name)
    return [tuple(dict.fromkeys(spelling[label] for label in row)) for row in rows]


def _tidy(labels: Iterable[str]) -> list[str]:
    """Remove stray spaces and empty labels, and write the code 5.0 as 5."""
    spaced = (" ".join(label.split()) for label in labels)
    return [re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in spaced if label]


def _marks(labels: set[str], known: Sequence[str], missing: Sequence[str]) -> set[str]:
    """The labels that only say that nobody gave one. `None` is an answer: no frame fits."""
    if missing:
        return {label for label in labels if label_key(label) in map(label_key, missing)}
    marks = {x for x in labels.difference(known) if is_missing(x) and not means_no_frame(x)}
    if "+" in labels:  # On a scale of + and -, the minus is an answer.
        marks -= {"-", "--", "---"}
    if marks:
        listed = " or ".join(map(repr, sorted(marks)))
        log.warning(f"{listed} is read as a missing label. If it is not one, give --missing ''.")
    return marks


def _split_at(mark: str, label: str, alone: Collection[str]) -> list[str]:
    pieces = _tidy(label.split(mark))
    is_list = all(label_key(x) in alone or re.fullmatch(r"[\d.]+", x) for x in pieces)
    is_whole = label_key(label) in alone or THOUSANDS.fullmatch(label)
    has_two = len(pieces) > 1 or label.endswith(",")  # C# and #1 are whole.
    return pieces if is_list and has_two and not is_whole else [label]


def _listed(cell: str) -> list[str]:
    """The labels in a list or an object, as JSON, Python or R writes it. Plain text has none."""
    if not cell.startswith(("[", "{", "(", "c(")):
        return []
    literal = SPACE_FOR_COMMA.sub(",", cell) if "," not in cell and len(cell) < 1000 else cell
    value = None
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        try:
            value = json.loads(cell)
        except ValueError:
            value = ast.literal_eval(literal.removeprefix("c")[:10_000])
    if isinstance(value, list | tuple | set | dict) or (value and cell.startswith("c(")):
        return _names(value) or [""]
    if LIKE_JSON.match(cell):
        raise ValueError("is cut off or not JSON")
    return []


def _names(value: Any) -> list[str]:
    match value:
        case [int(), int(), str(label)]:  # This is a span: its start, its end and its label.
            return [label]
        case [_, _, _, *_] if all(x in (0, 1) for x in value):
            raise ValueError("marks labels by position; write their names")
        case [{"result": _}, *_] if len({frozenset(_names(x)) for x in value} - {frozenset()}) > 1:
            raise ValueError("is from annotators who disagree; settle this text first")
        case [*items]:
            return [name for item in items for name in _names(item)]
        case set():
            return sorted(map(as_text, value))
        case {"was_cancelled": True}:  # Label Studio's annotator skipped this text.
            return []
        case dict() if key := next((key for key in EXPORT_KEYS if key in value), None):
            return _names(value[key])
        case dict() if all(x in (0, 1) for x in value.values()):
            return [as_text(name) for name in value if value[name]]
        case dict():
            raise ValueError("is an object with no `labels` or `choices`")
    return [as_text(value)]


# Labels in Python: values, lists of values, or an indicator matrix.


def indicators(given: Sequence[Iterable[Hashable]], labels: Sequence[Hashable]) -> np.ndarray:
    """Make a matrix with a row for each text, which is True in the columns of the text's labels."""
    columns = {label: column for column, label in enumerate(labels)}
    matrix = np.zeros((len(given), len(labels)), bool)
    for row, each in enumerate(given):
        for label in each:
            matrix[row, columns[label]] = True
    return matrix


class GivenLabels(NamedTuple):
    rows: list[Labels]  # for each text, the names of its labels
    own: dict[str, Any]  # for each name, the user's own label, which may be shorter or a number
    columns: Labels  # their names, if `y` is an indicator matrix


def labels_of(
    y: Any,
    known: Sequence[str],
    codebook: Collection[str],
    multi_label: bool,
    separator: str | None,
) -> GivenLabels:
    """Read an estimator's `y`, and name its labels as in `known`. None and NaN are no label.

    A string is read like a cell of a table. With `multi_label`, an empty list says that the text
    has no frame, and an indicator matrix without names has a column for each known frame.
    """
    names = list(getattr(y, "columns", filterfalse(means_no_frame, known)))
    y = y.toarray() if hasattr(y, "toarray") else y  # One of SciPy's sparse matrices.
    y, columns = np.asarray(y).tolist() if hasattr(y, "ndim") else list(y), []
    if _is_indicator_matrix(y):
        columns = names or list(range(len(y[0])))
        if not multi_label or len(columns) != len(y[0]):
            raise ValueError("an indicator matrix needs multi_label=True, and one column a frame")
        y = [list(compress(columns, row)) for row in y]
    cells = [each for each in y if isinstance(each, str)]
    # scikit-learn's scorers need a label such as "5.0" back exactly as it was given.
    whole = [cell for cell in set(cells) if cell in known or re.fullmatch(r"-?\d+\.0", cell)]
    # Python has None and NaN for a missing label, so the string "NA" is meant as a label.
    split = dict(zip(cells, split_labels(cells, separator, whole, missing=[""]), strict=True))
    given = [split[each] if isinstance(each, str) else each_label(each) for each in y]
    own = list(dict.fromkeys(chain(columns, *given)))
    named = with_full_names(respelled([(as_text(label),) for label in own], known), codebook)
    name_of = dict(zip(own, chain(*named), strict=True))
    rows = [tuple(dict.fromkeys(name_of[label] for label in each)) for each in given]
    for at, each in enumerate(y):
        if multi_label and isinstance(each, COLLECTIONS) and not len(each):
            rows[at] = (NO_FRAME,)
    return GivenLabels(rows, {name_of[x]: x for x in own}, tuple(name_of[x] for x in columns))


def _is_indicator_matrix(rows: list[Any]) -> bool:
    widths = {len(row) if isinstance(row, COLLECTIONS) else 0 for row in rows}
    return len(widths) == 1 and min(widths) > 1 and all(x in (0, 1) for x in chain(*rows))
