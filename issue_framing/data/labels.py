"""Labels as people write them: several to a cell, in any case, perhaps shortened."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from experiment_kit.classifiers.predictions import OUR_PREDICTIONS
from experiment_kit.errors import log
from experiment_kit.spreadsheets import undefuse
from issue_framing.data.label_structures import listed

TEXT_NAMES = (
    *("text", "full text", "post text", "tweet text", "sentence", "body", "content", "message"),
    *("tweet", "comment", "post", "texts", "selftext"),
)
# Where Twitter and Reddit keep the whole of a text that is cut off or missing under its usual name.
FULLER_TEXT_NAMES = (
    *("extended_tweet.full_text", "note_tweet.text", "retweeted_status.extended_tweet.full_text"),
    *("retweeted_status.full_text", "retweeted_status.text", "full_text", "selftext"),
)
LABEL_NAMES = ("label", "labels", "frame", "frames", "class", "category", "code", "codes", "gold")
PREDICTION_NAMES = (*OUR_PREDICTIONS, "predicted", *LABEL_NAMES)
# Each may be a real label, as -1 is on a scale of sentiment, so it is only pointed out.
LIKE_NO_LABEL = re.compile(r"-(1|9+)|n/?a|nan|null|none|<na>|[-?.]|unlabell?ed|missing", re.I)
BARE_LIST = re.compile(r"""\[([^\W\d][^\[\]'"{}]*)?\]""")
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")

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
    alone, since "Legality, constitutionality and jurisprudence" is one label. doccano's `#` does
    between words, or between such labels.
    """
    whole = set(map(str.lower, known))
    pattern = re.escape(separator) if separator else r"[;|\n]|(?<=[^\W\d]{2})#(?=[^\W\d])"
    texts = {cell: undefuse(cell) for cell in dict.fromkeys(cells)}
    if not separator and _are_bare_lists(texts.values(), whole):
        texts = {cell: text[1:-1].replace(",", ";") for cell, text in texts.items()}
    parts = {
        cell: _tidy([text] if text.lower() in whole else listed(text) or re.split(pattern, text))
        for cell, text in texts.items()
    }
    for mark in "" if separator else "#,":
        found = {label for each in parts.values() for label in each}
        pieces = {piece for label in found for piece in _tidy(label.split(mark))}
        alone = whole | {label.lower() for label in found if mark not in label}
        alone |= {piece.lower() for piece in pieces if lengthened(piece, known)}
        parts = {
            cell: [x for y in parts[cell] for x in _split_at(mark, y, alone)] for cell in parts
        }
    spelling = _usual_spellings([label for cell in cells for label in parts[cell]], known)
    _point_out_doubts({key: label for key, label in spelling.items() if key not in whole}, spelling)
    return [tuple(dict.fromkeys(spelling[x.lower()] for x in parts[cell])) for cell in cells]


def _are_bare_lists(cells: Collection[str], known: Collection[str]) -> bool:
    """Spark writes `[A, B]` and `[A]`. In a column that is not all so, brackets are text."""
    is_bare = all(BARE_LIST.fullmatch(x) and x.lower() not in known for x in cells if x)
    return is_bare and any("," in cell for cell in cells)


def _split_at(mark: str, label: str, alone: Collection[str]) -> list[str]:
    pieces = _tidy(label.split(mark))
    is_list = all(piece.lower() in alone or re.fullmatch(r"[\d.]+", piece) for piece in pieces)
    is_whole = label.lower() in alone or (mark == "#" and len(pieces) < 2)  # as C# and #1 are
    return pieces if is_list and not is_whole else [label]


def _tidy(labels: Iterable[str]) -> list[str]:
    """Without stray spaces or a spreadsheet's errors, and with the code 5.0 as 5."""
    spaced = (" ".join(label.split()) for label in labels)
    kept = (label for label in spaced if label and not SPREADSHEET_ERROR.fullmatch(label))
    return [re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in kept]


def lengthened(label: str, known: Sequence[str]) -> str | None:
    """The one known label that starts with these words, as "Crime and punishment" does."""
    starts = (f"{label} ".lower(), f"{label},".lower())
    longer = [name for name in known if name.lower().startswith(starts)]
    return longer[0] if len(longer) == 1 else None


def _usual_spellings(labels: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """A label may differ in case, or be the first words of a known one."""
    spelling = {label.lower(): label for label in known}
    for label, _ in Counter(labels).most_common():
        usual = spelling.setdefault(label.lower(), lengthened(label, known) or label)
        if usual != label:
            log.info(f"The label {label!r} is read as {usual!r}.")
    return spelling


def _point_out_doubts(new: dict[str, str], everything: Collection[str]) -> None:
    """Both are keyed by labels in lower case."""
    for label in filter(LIKE_NO_LABEL.fullmatch, new.values()):
        log.warning(f"{label} is read as a label; leave a cell empty if its label is missing.")
    for key, label in new.items():
        pieces = [piece.strip() for piece in re.split("[/+&]", key)]
        if len(pieces) > 1 and all(piece in everything for piece in pieces):
            log.warning(f"{label!r} is read as one label; --label-separator can split it.")
            break
