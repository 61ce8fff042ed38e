"""Laying out a batch of sentences so that an LSTM computes nothing twice.

An LSTM's state depends only on the prefix read so far. Step t therefore has one column for each
distinct prefix of length t + 1: there is no padding, and a repeated sentence, or the words that
two warrants share before they part, cost one column.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Step(NamedTuple):
    parents: list[int]  # each column's column in the step before
    tokens: list[int]  # each column's token, as a place in `Packing.distinct_tokens`
    ending: list[int]  # the columns at which a sentence ends


class Packing(NamedTuple):
    steps: list[Step]
    distinct_tokens: list[int]
    order: list[int]  # each sentence's place among the ending columns of all steps


def pack(sentences: Sequence[Sequence[int]]) -> Packing:
    if not all(sentences):
        raise ValueError("a sentence has no tokens")
    unfinished = sorted(range(len(sentences)), key=lambda number: -len(sentences[number]))
    column_of, order = [0] * len(sentences), [0] * len(sentences)
    places: dict[int, int] = {}
    steps: list[Step] = []
    while unfinished:
        time = len(steps)
        columns: dict[tuple[int, int], int] = {}
        for number in unfinished:
            prefix = (column_of[number], sentences[number][time])
            column_of[number] = columns.setdefault(prefix, len(columns))
        ending = []
        while unfinished and len(sentences[unfinished[-1]]) == time + 1:
            number = unfinished.pop()
            order[number] = len(sentences) - len(unfinished) - 1
            ending.append(column_of[number])
        tokens = [places.setdefault(token, len(places)) for _, token in columns]
        steps.append(Step([parent for parent, _ in columns], tokens, ending))
    return Packing(steps, list(places), order)
