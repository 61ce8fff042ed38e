"""Reading labels as people, annotation tools and Python programs write them.

A cell may hold several labels, in any letter case, and a label may be shortened. Every command
and the estimator read their labels through this module.
"""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, compress
from typing import Any

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import is_missing, unescape_formula
from experiment_kit.user_files.cells import as_text, quoted
from experiment_kit.user_files.columns import OTHERS_PREDICTIONS
from experiment_kit.user_files.predictions import OUR_PREDICTIONS
from issue_framing.metric import each_label

Labels = tuple[str, ...]
COLLECTIONS = list | tuple | set | frozenset | np.ndarray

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
LISTED_SPELLINGS = 3  # A message gives this many examples of respelled labels.
# Each of these may be a real label, as -1 is on a scale of sentiment, so it only gets a warning.
LIKE_NO_LABEL = re.compile(r"-(1|9+)|none|unlabell?ed|missing", re.IGNORECASE)
THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
HASH_BETWEEN_WORDS = re.compile(r"[^\W\d]{2}#[^\W\d]")
BARE_LIST = re.compile(r"""\[([^\W\d][^\[\]'"{}]*)?\]""")
# Label Studio, doccano, Prodigy and spaCy keep the names of labels under these keys.
EXPORT_KEYS = ("choices", "labels", "label", "taxonomy", "cats", "value", "result")
LIKE_JSON = re.compile(r"""\[*\s*\{\s*["']|\[\s*\[""")
# NumPy prints a list with spaces in place of its commas.
SPACE_FOR_COMMA = re.compile(r"""(?<=['"\d.])\s+(?=['"\d])(?=(?:[^']*'[^']*')*[^']*$)""")


class UnreadableLabelError(InputError):
    """It keeps the cell, so that the reader of a file can add the line to the message."""

    def __init__(self, message: str, cell: str = "") -> None:
        super().__init__(f"the label {quoted(cell)} {message}" if cell else message)
        self.cell = cell


# Labels with a special meaning.


def means_no_frame(label: str) -> bool:
    return bool(re.fullmatch(r"(?i)no[ _-]?(frames?|labels?)|none|unframed", label))


def is_catch_all(label: str) -> bool:
    """Whether the label is for texts that fit no other, and so needs no seed word."""
    names = r"(?i)others?|other frames?|misc(ellaneous)?|none of (these|the above)|irrelevant"
    return means_no_frame(label) or bool(re.fullmatch(names, label))


def is_missing_label(cell: str) -> bool:
    """Whether nobody gave a label. `None` is an answer here: it says that no frame fits."""
    return is_missing(cell) and not means_no_frame(cell.strip())


def check_label_count(source: str, count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(f"{source}: {count:,} labels; the limit is {MAX_LABELS}, so merge some")


# Labels in the cells of a table.


def split_labels(
    cells: Sequence[str], separator: str | None = None, known: Sequence[str] = ()
) -> list[Labels]:
    """Return the labels in each cell of a column, spelled as in `known` where they are known.

    By default `;` and `|` separate labels. A comma or a `#` may be part of a label, as in
    "Legality, constitutionality and jurisprudence", so the rest of the column decides for those.
    """
    whole = set(map(str.lower, known))
    texts = {cell: unescape_formula(cell) for cell in dict.fromkeys(cells)}
    if not separator and _are_bare_lists(texts.values(), whole):
        texts = {cell: text.strip("[]").replace(",", ";") for cell, text in texts.items()}
    parts = {cell: _tidy(_split(text, separator, whole)) for cell, text in texts.items()}
    parts = _without_missing(parts, whole)
    if not separator:
        pieces = _split_where_doubtful(set(chain(*parts.values())), known)
        parts = {cell: [x for label in parts[cell] for x in pieces[label]] for cell in parts}
    counts = Counter(label for cell in cells for label in parts[cell])
    spelling = _usual_spellings(counts, known)
    new = [label for label in dict.fromkeys(spelling.values()) if label.lower() not in whole]
    _point_out_doubts(new, known, may_split=not separator)
    return [tuple(dict.fromkeys(spelling[label] for label in parts[cell])) for cell in cells]


def labels_in(
    column: str, cells: Sequence[str], known: Sequence[str] = (), header: Sequence[str] = ()
) -> list[Labels]:
    """Like `split_labels`, except that only "; " separates labels in a column from `predict`.

    Even that may be part of a label, if the label is `known` or has a `p_…` column in `header`.
    """
    if column not in OUR_PREDICTIONS:
        return split_labels(cells, None, known)
    names = [*known, *(name.removeprefix("p_") for name in header if name.startswith("p_"))]
    whole = sorted((name for name in names if "; " in name), key=len, reverse=True)
    label = re.compile(f"({'|'.join([*map(re.escape, whole), '.+?'])})(?:; |$)", re.I | re.S)
    apart = {cell: "\0".join(label.findall(unescape_formula(cell))) for cell in set(cells)}
    # A model may have a label that is also a mark for a missing one, such as NA.
    known = [*known, *filter(is_missing_label, names)]
    return split_labels([apart[cell] for cell in cells], "\0", known)


def in_common_terms(columns: Sequence[Sequence[Labels]]) -> list[list[Labels]]:
    """Respell columns that were read separately, so that a label has one name in all of them.

    The result does not depend on the order of the columns or of their rows.
    """
    used = [{label for labels in column for label in labels} for column in columns]
    pieces = _split_where_doubtful(set().union(*used), ())
    counts = Counter(x for row in chain(*columns) for label in row for x in pieces[label])
    spelling = _usual_spellings(counts, ())
    used = [{spelling[x] for label in labels for x in pieces[label]} for labels in used]
    names = sorted(set(spelling.values()))
    merged = {name: name for name in names}
    no_frames = list(filter(means_no_frame, names))
    catch_alls = [name for name in names if is_catch_all(name) and name not in no_frames]
    are_two_things = any(each & {*no_frames} and each & {*catch_alls} for each in used)
    for name in names:
        if name in no_frames:
            is_one = len(catch_alls) == 1 and not are_two_things
            other: str | None = catch_alls[0] if is_one else no_frames[0]
        elif name.isdecimal():  # A spreadsheet turns the code 07 into 7.
            same = [x for x in names if x.isdecimal() and x.lstrip("0") == name.lstrip("0")]
            other = same[0] if len(same) > 1 else full_name_of(name, names)
        else:
            other = full_name_of(name, [label for label in names if not means_no_frame(label)])
        # Someone who used both names meant two different things by them.
        if other and other != name and not any({name, other} <= labels for labels in used):
            log.warning(f"{name!r} and {other!r} are read as one label, since nobody used both.")
            merged[name] = other

    def respelled(labels: Labels) -> Labels:
        return tuple(dict.fromkeys(merged[spelling[x]] for label in labels for x in pieces[label]))

    return [list(map(respelled, column)) for column in columns]


def full_name_of(label: str, known: Sequence[str]) -> str | None:
    """The only known label that starts with these words: "Crime and punishment" for "Crime"."""
    starts = (f"{label} ".lower(), f"{label},".lower())
    longer = [name for name in dict.fromkeys(known) if name.lower().startswith(starts)]
    return longer[0] if len(longer) == 1 else None


def _split(text: str, separator: str | None, known: Collection[str]) -> list[str]:
    if text.lower() in known or separator == NO_SEPARATOR:
        return [text]
    pattern = re.escape(separator) if separator else USUAL_SEPARATORS
    return _listed(text) or re.split(pattern, text)


def _tidy(labels: Iterable[str]) -> list[str]:
    """Remove stray spaces and empty labels, and read the code 5.0 as 5."""
    spaced = (" ".join(label.split()) for label in labels)
    return [re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in spaced if label]


def _without_missing(parts: dict[str, list[str]], known: Collection[str]) -> dict[str, list[str]]:
    labels = set(chain(*parts.values()))
    marks = {label for label in labels if is_missing_label(label) and label.lower() not in known}
    if "+" in labels:  # On a scale of + and -, the minus is an answer.
        marks -= {"-", "--", "---"}
    if marks:
        log.warning(
            f"{' or '.join(map(repr, sorted(marks)))} is read as a missing label. "
            "If it is a category, give it another name."
        )
    return {cell: [label for label in parts[cell] if label not in marks] for cell in parts}


def _split_where_doubtful(labels: Collection[str], known: Sequence[str]) -> dict[str, list[str]]:
    """Map each label to its pieces, where a `#` or a comma turns out to separate labels."""
    result = {label: [label] for label in labels}
    for mark in "#,":
        found = set(chain(*result.values()))
        pieces = {piece for label in found for piece in _tidy(label.split(mark))}
        alone = {label.lower() for label in known}
        alone |= {label.lower() for label in found if mark not in label}
        alone |= {piece.lower() for piece in pieces if full_name_of(piece, known)}
        for label, parts in result.items():
            result[label] = [piece for part in parts for piece in _split_at(mark, part, alone)]
    return result


def _split_at(mark: str, label: str, alone: Collection[str]) -> list[str]:
    """Split if each piece is a number, or is one of the labels that also stand `alone`."""
    pieces = _tidy(label.split(mark))
    if label.lower() in alone or (mark == "#" and len(pieces) < 2):  # C# and #1 are whole.
        return [label]
    stand_alone = [piece.lower() in alone for piece in pieces]
    if all(stand_alone):
        return pieces
    if mark == "#" and HASH_BETWEEN_WORDS.search(label) and any(stand_alone):  # As in doccano.
        return pieces
    is_list = all(piece.lower() in alone or re.fullmatch(r"[\d.]+", piece) for piece in pieces)
    return pieces if is_list and not THOUSANDS.fullmatch(label) else [label]


def _spelling_key(label: str) -> str:
    """An accent can be stored in two ways, which look the same."""
    return unicodedata.normalize("NFC", label).lower()


def _usual_spellings(counts: Counter[str], known: Sequence[str]) -> dict[str, str]:
    """Map each label to its known spelling or full name, or else to its commonest spelling."""
    usual = {_spelling_key(label): label for label in known}
    spelling = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spelling[label] = usual.setdefault(
            _spelling_key(label), full_name_of(label, known) or label
        )
    changed = {label: name for label, name in spelling.items() if label != name}
    recased = [x for x, name in changed.items() if _spelling_key(x) == _spelling_key(name)]
    if recased:
        examples = ", ".join(f"{x!r} as {changed[x]!r}" for x in recased[:LISTED_SPELLINGS])
        log.info(f"Letter case is ignored in labels, which reads, for example, {examples}.")
    if shortened := [f"{x!r} is read as {changed[x]!r}" for x in changed if x not in recased]:
        log.info(f"Shortened labels: {'; '.join(shortened)}.")
    return spelling


def _point_out_doubts(new: Sequence[str], known: Sequence[str], may_split: bool) -> None:
    for label in filter(LIKE_NO_LABEL.fullmatch, new):
        log.warning(f"{label} is read as a label; leave a cell empty if its label is missing.")
    everything = {label.lower() for label in (*new, *known)}
    for label in new if may_split else ():
        pieces = [piece.strip() for piece in re.split("[/+&]", label.lower())]
        if HASH_BETWEEN_WORDS.search(label) or (len(pieces) > 1 and everything.issuperset(pieces)):
            log.warning(f"{label!r} is read as one label; --label-separator can split it.")
            break


# Lists and objects that an annotation tool or a data frame has saved in a cell.


def annotators_disagree(cell: str) -> bool:
    """Whether a cell lists several of Label Studio's annotations, and their labels differ."""
    value = _structure(cell)
    if not isinstance(value, list):
        return False
    annotations = [x for x in value if isinstance(x, dict) and ("result" in x or "choices" in x)]
    return len({frozenset(names) for each in annotations if (names := _names(each, cell))}) > 1


def _are_bare_lists(cells: Collection[str], known: Collection[str]) -> bool:
    """Spark writes `[A, B]` and `[A]`. Unless the whole column is so, brackets are text."""
    filled = [cell for cell in cells if not is_missing_label(cell)]
    is_bare = all(BARE_LIST.fullmatch(cell) and cell.lower() not in known for cell in filled)
    return is_bare and any("," in cell for cell in filled)


def _listed(cell: str) -> list[str]:
    """Return the labels in a cell that holds a list or an object, and none for plain text."""
    value = _structure(cell)
    return [] if value is None else _names(value, cell) or [""]


def _structure(cell: str) -> Any:
    """Parse a cell as JSON, Python or R's `c(…)`, and return None if it is plain text."""
    if not cell.startswith(("[", "{", "(", "c(")):
        return None
    for parse in (json.loads, _python_literal):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell)
            if isinstance(value, list | tuple | set | dict) or cell.startswith("c("):
                return value
    if LIKE_JSON.match(cell):
        raise UnreadableLabelError("is cut off or not JSON", cell)
    return None


def _python_literal(cell: str) -> Any:
    if "," not in cell and len(cell) < 1000:
        cell = SPACE_FOR_COMMA.sub(",", cell)
    return ast.literal_eval(cell.removeprefix("c")[:10_000])


def _names(value: Any, cell: str) -> list[str]:
    match value:
        case [int(), int(), str(label)]:  # This is a span: its start, its end and its label.
            return [label]
        case list() | tuple() if len(value) > 2 and all(x in (0, 1) for x in value):
            raise UnreadableLabelError("marks labels by position; write their names", cell)
        case list() | tuple():
            return [name for each in value for name in _names(each, cell)]
        case set():
            return sorted(map(as_text, value))
        case {"was_cancelled": True}:  # Label Studio's annotator skipped this text.
            return []
        case dict() if key := next((key for key in EXPORT_KEYS if key in value), None):
            return _names(value[key], cell)
        case dict() if all(x in (0, 1) for x in value.values()):
            return [as_text(name) for name in value if value[name]]
        case dict():
            raise UnreadableLabelError("is an object with no `labels` or `choices`", cell)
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


def indicator_matrix(y: Any) -> np.ndarray | None:
    """Return `y` as booleans if its rows have equal lengths and hold only 0 and 1."""
    rows = y
    if hasattr(y, "toarray"):  # One of SciPy's sparse matrices.
        rows = y.toarray()
    elif hasattr(y, "ndim"):
        rows = np.asarray(y)
    widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows}
    if len(widths) == 1 and min(widths) > 1 and all(x in (0, 1) for x in chain(*rows)):
        return np.array(list(rows), bool)
    return None


def labels_of(
    y: Any,
    known: Sequence[str],
    multi_label: bool,
    columns: Sequence[Any] = (),
    separator: str | None = None,
) -> list[list[Any]]:
    """Return the labels that an estimator's `y` gives each text, without None and NaN.

    A string is read like a cell of a table. With `multi_label`, an empty list says that the text
    has no frame, and `columns` are the names for an indicator matrix that has none of its own.
    """
    y = y if hasattr(y, "ndim") else list(y)
    if (matrix := indicator_matrix(y)) is not None:
        if not multi_label:
            raise ValueError("y is an indicator matrix, which needs multi_label=True")
        names = list(getattr(y, "columns", columns)) or list(range(matrix.shape[1]))
        if len(names) != matrix.shape[1]:
            raise ValueError(f"y has {matrix.shape[1]} columns for {len(names)} labels")
        y = [list(compress(names, row)) for row in matrix]
    elif getattr(y, "ndim", 1) > 1:
        y = np.asarray(y)
    cells = [each for each in y if isinstance(each, str)]
    # Python has None and NaN for a missing label, so the string "NA" is meant as a label.
    marks = sorted({cell.strip() for cell in cells if is_missing_label(cell)} - {""})
    read = dict(zip(cells, split_labels(cells, separator, [*marks, *known]), strict=True))

    def labels(given: Any) -> list[Any]:
        if isinstance(given, str):
            found = read[given]
            # scikit-learn's scorers need a label such as "5.0" back exactly as it was given.
            if len(found) == 1 and found[0].lower() != given.lower() and found[0] not in known:
                return [str(given)]
            return list(found)
        if multi_label and isinstance(given, COLLECTIONS) and not len(given):
            return [NO_FRAME]
        return each_label(given)

    return list(map(labels, y))
