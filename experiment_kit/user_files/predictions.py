"""Applying a classifier to a user's table, row for row."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from experiment_kit.errors import InputError, log, warnings_given
from experiment_kit.user_files import Row, Sheet, is_placeholder, unique_names, write_rows
from experiment_kit.user_files.coverage import Coverage
from experiment_kit.user_files.writer import fitted

CHUNK_ROWS = 1000
CHUNK_CHARACTERS = 500_000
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


@dataclass(frozen=True)
class Answers:
    """What a model says about some texts."""

    probabilities: np.ndarray  # a row of NaN for a text that the model cannot read
    evidence: Sequence[str] | None = None
    coverage: Coverage = field(default_factory=Coverage)
    chosen: np.ndarray | None = None  # True for each predicted label; None takes the likeliest
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # further output, by name
    trained_on: np.ndarray | None = None  # True for each text that the model learnt from


def write_predictions(
    sheet: Sheet,
    answer: Callable[[list[Row]], Answers],
    labels: Sequence[Any],
    out: Path | None,
    *,
    as_json: bool = False,
    threshold: float | None = None,
    with_evidence: bool = False,
    columns: Sequence[str] = (),
    multi_label: bool = False,
    parts: tuple[list[str], Iterator[Row]] | None = None,
) -> None:
    """Write the user's rows, each followed by its prediction and each label's probability.

    After these come the evidence if it is wanted, the further `columns` that the `Answers` hold,
    for a `multi_label` model a column that says so, and whether the model trained on the row.
    `parts` are a header and rows to write in place of the sheet's own, such as its sentences.
    """
    header, rows = parts or (sheet.header, _rows_worth_answering(sheet))
    added = ["prediction", *(f"p_{label}" for label in labels)]
    added += ["evidence"] * with_evidence + list(columns) + [MODEL_KIND] * multi_label
    counts, coverage = dict.fromkeys(OUTCOMES, 0), Coverage()

    def answered(rows: list[Row]) -> Iterator[tuple[str, list[Any], bool]]:
        nonlocal coverage
        with one_thread():
            answers = answer(rows)
        coverage += answers.coverage
        for number, shares in enumerate(answers.probabilities.tolist()):
            chosen = None if answers.chosen is None else answers.chosen[number]
            outcome, label = _decide(shares, chosen, labels, threshold or 0)
            cells = [label, *(round(share, 6) for share in shares)]
            if answers.evidence:
                cells.append(None if label is None else answers.evidence[number])
            cells += [answers.columns[name][number] for name in columns]
            cells += [MULTI_LABEL] * multi_label
            yield outcome, cells, answers.trained_on is not None and answers.trained_on[number]

    def filled() -> Iterator[list[Any]]:
        for chunk in chunks(rows, _characters):
            results = answered([row for row in chunk if not _obstacle(row)])
            for row in chunk:
                obstacle = _obstacle(row)
                outcome, cells, is_seen = (obstacle, [], False) if obstacle else next(results)
                counts[outcome] += 1
                if outcome == OVERLONG and counts[outcome] == 1:
                    log.warning(f"{row.overlong}, so such a row gets no prediction.")
                if obstacle or outcome == UNREADABLE:
                    cells = [None] * len(added)
                yield [*row.cells, *cells, "yes" if is_seen or TRAINED_ON in row.values else "no"]

    names = unique_names(header, [*added, TRAINED_ON])
    if names[0] != added[0]:
        log.info(f"{sheet.name} has a column `prediction`, so the new one is `{names[0]}`.")
    write_rows(out, [*header, *names], fitted(out, filled()), as_json=as_json)
    counts["empty and skipped"] = sheet.empty_rows
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    read = ", ".join(map(repr, sheet.found.values()))
    log.info(f"Read the column(s) {read}. Rows: {summary or 'none'}.")
    coverage.warn_if_low(sheet.name)
    if out and as_json:
        print(json.dumps({"out": str(out), "rows": counts, "warnings": warnings_given}))


def _rows_worth_answering(sheet: Sheet) -> Iterator[Row]:
    """The rows, unless the file is a single overlong row, which means it has lost its line ends."""
    rows = sheet.rows_of_any_length()
    first = list(islice(rows, 2))
    if len(first) == 1 and first[0].overlong:
        raise InputError(first[0].overlong)
    return chain(first, rows)


def _characters(row: Row) -> int:
    return sum(len(cell) for cell in (*row.cells, *row.values.values()) if isinstance(cell, str))


def _obstacle(row: Row) -> str | None:
    if row.overlong:
        return OVERLONG
    return PLACEHOLDER if any(map(is_placeholder, row.values.values())) else None


def _decide(
    shares: list[float], chosen: np.ndarray | None, labels: Sequence[Any], threshold: float
) -> tuple[str, Any]:
    """A row's outcome, and its cell under `prediction`."""
    if np.isnan(best := max(shares)):
        return UNREADABLE, None
    if chosen is None:
        return (PREDICTED, labels[shares.index(best)]) if best >= threshold else (UNSURE, None)
    if not chosen.any():
        return UNLABELLED, ""
    sure = [str(labels[x]) for x in np.flatnonzero(chosen).tolist() if shares[x] >= threshold]
    return (PREDICTED, "; ".join(sure)) if sure else (UNSURE, None)


def chunks(items: Iterable[Thing], characters: Callable[[Thing], int]) -> Iterator[list[Thing]]:
    """Split the items into lists that are bounded both in rows and in characters."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += characters(item)
        if len(chunk) == CHUNK_ROWS or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def in_chunks(compute: Callable[[Any], np.ndarray], items: Sequence[Any], width: int) -> np.ndarray:
    """Apply `compute` to a chunk of items at a time, so that its memory stays bounded."""
    with one_thread():
        parts = list(map(compute, chunks(items, lambda item: len(str(item)))))
    return np.concatenate([np.zeros((0, width)), *parts])


def one_thread() -> Any:
    """Limit BLAS to one thread. More gain little on small matrices, and slow a busy machine."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
