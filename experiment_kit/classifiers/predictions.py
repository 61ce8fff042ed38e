"""Applying a classifier to a user's table, row for row."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import log
from experiment_kit.spreadsheets import Row, Sheet, unique_names, write_rows

CHUNK_ROWS = 1000


class Answers(NamedTuple):
    probabilities: np.ndarray  # a row of NaN for a text that the model cannot read
    evidence: Sequence[str] | None = None


def write_predictions(
    sheet: Sheet,
    answer: Callable[[list[Row]], Answers],
    labels: Sequence[Any],
    out: Path | None,
    *,
    as_json: bool = False,
    threshold: float = 0.0,
    with_evidence: bool = False,
) -> None:
    """The user's rows and columns, then the prediction and each label's probability."""
    added = ["prediction", *(f"p_{label}" for label in labels), *["evidence"] * with_evidence]
    counts = dict.fromkeys(("predicted", "below the threshold", "with no known word"), 0)

    def rows() -> Iterator[list[Any]]:
        remaining = iter(sheet)
        while chunk := list(islice(remaining, CHUNK_ROWS)):
            probabilities, evidence = answer(chunk)
            for number, (row, shares) in enumerate(zip(chunk, probabilities.tolist(), strict=True)):
                best = max(shares)
                if np.isnan(best):
                    counts["with no known word"] += 1
                    yield [*row.cells, *[None] * len(added)]
                    continue
                is_sure = best >= threshold
                counts["predicted" if is_sure else "below the threshold"] += 1
                label = labels[shares.index(best)] if is_sure else None
                words = [evidence[number] if is_sure else None] if evidence else []
                yield [*row.cells, label, *(round(share, 6) for share in shares), *words]

    names = unique_names(sheet.header, added)
    if names[0] != added[0]:
        log.warning(f"{sheet.name} has a column `prediction`, so the new one is `{names[0]}`.")
    write_rows(out, [*sheet.header, *names], rows(), as_json=as_json)
    counts["empty and skipped"] = sheet.empty_rows
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    log.info(f"Rows, from {', '.join(map(repr, sheet.found.values()))}: {summary or 'none'}")
    if out and as_json:
        print(json.dumps({"out": str(out), "rows": counts}))


def in_chunks(compute: Callable[[Any], np.ndarray], items: Sequence[Any], width: int) -> np.ndarray:
    """`compute(items)`, in memory that does not grow with them."""
    parts = (compute(items[at : at + CHUNK_ROWS]) for at in range(0, len(items), CHUNK_ROWS))
    return np.concatenate([np.zeros((0, width)), *parts])
