"""Corpora as token ids: all that a run needs, with no file left to read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Sentence, Vocabulary
from issue_framing.data.corpora import SPLITS, Corpus, Examples


class Labelled(NamedTuple):
    sentence: Sentence
    classes: tuple[int, ...]


class Task(NamedTuple):
    labels: tuple[str, ...]
    train: list[Labelled]
    dev: list[Labelled]
    test: list[Labelled]


@dataclass(frozen=True)
class Inputs:
    words: list[str]
    matrix: np.ndarray
    coverage: str
    tasks: dict[str, Task]
    target: Task  # the forum
    domains: tuple[list[Sentence], list[Sentence]]  # source and target, for the adversary


def encode(
    tasks: Mapping[str, Corpus],
    target: Corpus,
    domains: tuple[Examples, Examples],
    vectors: WordVectors | None,
    fold_case: bool = True,
) -> Inputs:
    vocabulary = Vocabulary()

    def sentences(examples: Examples) -> list[Sentence]:
        return [vocabulary.add(example.text.split(" ")) for example in examples]

    def labelled(examples: Examples, labels: tuple[str, ...]) -> list[Labelled]:
        classes = [tuple(map(labels.index, example.labels)) for example in examples]
        return list(map(Labelled, sentences(examples), classes))

    def task(corpus: Corpus) -> Task:
        splits = [labelled(getattr(corpus, split), corpus.labels) for split in SPLITS]
        return Task(corpus.labels, *splits)

    encoded = {name: task(corpus) for name, corpus in tasks.items()}
    rest = task(target), (sentences(domains[0]), sentences(domains[1]))
    words = vocabulary.words
    if vectors is None:  # the baselines need none
        return Inputs(words, np.zeros((len(words), 0)), "", encoded, *rest)
    matrix = vectors.take(vectors.rows(words))
    if not fold_case:
        matrix[[word != word.lower() for word in words]] = 0
    return Inputs(words, matrix, vocabulary.coverage(vectors), encoded, *rest)
