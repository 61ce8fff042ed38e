"""What every saved model offers, and applying it to a user's table, row for row."""

import json
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, compress, filterfalse, repeat
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from experiment_kit.errors import log, warnings_given
from experiment_kit.user_files import Row, Sheet, is_placeholder, unique_names, write_rows

CHUNK_ROWS = 1000
CHUNK_CHARACTERS = 500_000
# With several labels, those at least this likely are predicted. A label raises the expected F if
# its probability is above half that F, so a threshold of one half would leave out too many.
THRESHOLD = 1 / 3
# A model that knows less than this share of at least ten words may be reading another language.
# Short words are left out: every language has its "a", "de" and "no", and so has GloVe.
LOW_SHARE, ENOUGH_WORDS, SHORTEST_WORD = 0.7, 10, 4
# The column is numbered if its name is taken, so the highest number is the newest.
OUR_PREDICTIONS = ("prediction_4", "prediction_3", "prediction_2", "prediction")
# The column in which a multi-label model records that it is one, and what it writes there.
MODEL_KIND, MULTI_LABEL = "model_kind", "multi-label"
TRAINED_ON = "trained_on"  # the column that says whether the model learnt from the row
# What becomes of a row. Users read these, in the summary and as the keys of its JSON.
OUTCOMES = PREDICTED, UNSURE, UNREADABLE, UNLABELLED, PLACEHOLDER, OVERLONG = (
    "predicted",
    "below the threshold",
    "with no known word",
    "with none of the labels",
    "with a placeholder for a text",
    "with an overlong text",
)

Thing = TypeVar("Thing")

_thread_pools = cache(ThreadpoolController)


class Answers(NamedTuple):
    """What a model says about some texts."""

    probabilities: np.ndarray  # a row of NaN for a text that the model cannot read
    trained_on: Iterable[bool] = repeat(False)
    coverage: Iterable[bool] = ()  # for each of the texts' longer words, whether it is known
    columns: Mapping[str, Sequence[Any]] = {}  # further output, by name


class Model:
    """A subclass has `labels`, and defines `answer`."""

    labels: Sequence[Any]
    training: dict[str, Any]  # what it learnt from
    seen: Any = ()  # hashes of the texts whose labels it learnt from, or chose its settings on
    multi_label = False  # each label has its own probability, and any number may hold

    def answer(self, chunk: list[Any], threshold: Any = None, cached: bool = False) -> Answers:
        """All that the model says about texts that are few enough to hold in memory at once.

        `cached` lets a transformer keep its features on disk. An empty chunk may be answered as
        if it held one empty text.
        """
        raise NotImplementedError

    def probabilities(self, texts: Iterable[Any], cached: bool = True) -> np.ndarray:
        """A column for each of `labels`. A text with no known word gets a row of NaN."""
        with one_thread():
            parts = [self.answer(chunk, cached=cached).probabilities for chunk in chunks(texts)]
        return np.concatenate([np.zeros((0, len(self.labels))), *parts])

    def choose(self, probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
        return choose(probabilities, threshold, self.multi_label)


def choose(probabilities: np.ndarray, threshold: float | None, multi_label: bool) -> np.ndarray:
    """True for the likeliest label, or with `multi_label` for any, if it reaches `threshold`."""
    if multi_label:
        return probabilities >= (THRESHOLD if threshold is None else threshold)
    is_best = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    return is_best & (probabilities >= (threshold or 0))


def to_probabilities(scores: np.ndarray, multi_label: bool = False) -> np.ndarray:
    """Each score's sigmoid, or each row's softmax. SciPy's would slow the start of `predict`."""
    if multi_label:
        return (1 + np.tanh(scores / 2)) / 2
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


def coverage(texts: Iterable[Iterable[str]], known: Container[str]) -> list[bool]:
    return [x in known for x in chain(*texts) if len(x) >= SHORTEST_WORD and x.isalpha()]


def write_predictions(
    sheet: Sheet,
    answer: Callable[[list[Row]], Answers],
    labels: Sequence[Any],
    out: Path | None,
    *,
    as_json: bool = False,
    threshold: float | None = None,
    multi_label: bool = False,
    parts: tuple[list[str], Iterator[Row]] | None = None,
) -> None:
    """Write the user's rows, each followed by its prediction and each label's probability.

    After these come the further columns of the `Answers`, for a `multi_label` model a column that
    says so, and whether the model trained on the row. `parts` are a header and rows to write in
    place of the sheet's own, such as its sentences.
    """
    header, rows = parts or (sheet.header, sheet.rows_of_any_length())
    kind = {MODEL_KIND: MULTI_LABEL} if multi_label else {}
    added = ["prediction", *(f"p_{label}" for label in labels), *answer([]).columns, *kind]
    counts, words = dict.fromkeys(OUTCOMES, 0), Counter[bool]()

    def filled() -> Iterator[list[Any]]:
        for chunk in chunks(rows):
            with one_thread():
                probabilities, seen, known, columns = answer(list(filterfalse(_obstacle, chunk)))
            words.update(known)
            choices = choose(probabilities, threshold, multi_label)
            results = zip(probabilities.tolist(), choices, seen, *columns.values(), strict=False)
            for row in chunk:
                cells: list[Any]
                cells, is_seen = [None] * len(added), False
                if not (outcome := _obstacle(row)):
                    shares, chosen, is_seen, *further = next(results)
                    outcome = UNREADABLE
                    if not np.isnan(shares[0]):
                        outcome, label = _decide(list(compress(labels, chosen)), multi_label)
                        cells = [label, *(round(x, 6) for x in shares), *further, *kind.values()]
                counts[outcome] += 1
                yield [*row.cells, *cells, "yes" if is_seen or TRAINED_ON in row.values else "no"]

    names = unique_names(header, [*added, TRAINED_ON])
    write_rows(out, header + names, filled(), as_json=as_json)
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    read = ", ".join(map(repr, sheet.found.values()))
    log.info(f"Read the column(s) {read}, and added {names[0]!r}. Rows: {summary or 'none'}.")
    if words.total() >= ENOUGH_WORDS and (share := words[True] / words.total()) < LOW_SHARE:
        log.warning(
            f"{sheet.name}: the model knows only {share:.0%} of the words of {SHORTEST_WORD} "
            "letters or more. Are the texts in the language that it was trained on, and was it "
            "trained with real word vectors rather than the sample's?"
        )
    if out and as_json:
        print(json.dumps({"out": str(out), "rows": counts, "warnings": warnings_given}))


def _decide(found: list[Any], multi_label: bool) -> tuple[str, Any]:
    """A readable row's outcome, and its cell under `prediction`."""
    if multi_label:
        return PREDICTED if found else UNLABELLED, "; ".join(found)
    return (PREDICTED, found[0]) if found else (UNSURE, None)


def _obstacle(row: Row) -> str | None:
    if row.overlong:
        return OVERLONG
    return PLACEHOLDER if any(map(is_placeholder, row.values.values())) else None


def chunks(items: Iterable[Thing]) -> Iterator[list[Thing]]:
    """Split the items into lists that are bounded both in rows and in characters."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += len(str(item))
        if len(chunk) == CHUNK_ROWS or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def one_thread() -> Any:
    """Limit BLAS to one thread. More gain little on small matrices, and slow a busy machine."""
    return _thread_pools().limit(limits=1, user_api="blas")
