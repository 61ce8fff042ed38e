"""From tokens to ids, and the small matrix of vectors that those ids index."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from embeddings.vectors.table import MISSING, WordVectors, word_hashes

Sentence = tuple[int, ...]

START, END = "<s>", "</s>"


def random_vector(word: str, dimension: int) -> np.ndarray:
    """N(0, 1), seeded by the word, so that pre-training and fine-tuning agree on it."""
    # NumPy guarantees this generator's stream for ever, and saved encoders depend on it.
    generator = np.random.RandomState(word_hashes([word]).view("<u4"))
    return generator.standard_normal(dimension).astype(np.float32)


def vectors_or_random(words: Sequence[str], vectors: WordVectors) -> np.ndarray:
    """The ARCT rule: unknown words and the start and end tokens get random vectors."""
    rows = vectors.rows(words)
    matrix = vectors.take(rows)
    for place, word in enumerate(words):
        if rows[place] == MISSING or word in (START, END):
            matrix[place] = random_vector(word, vectors.dimension)
    return matrix


class Vocabulary:
    """Numbers the tokens that it is shown."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._counts: Counter[int] = Counter()

    @property
    def words(self) -> list[str]:
        return list(self._ids)

    def add(self, tokens: Iterable[str]) -> Sentence:
        ids = self._ids
        sentence = tuple([ids.setdefault(token, len(ids)) for token in tokens])
        self._counts.update(sentence)
        return sentence

    def add_wrapped(self, tokens: Iterable[str]) -> Sentence:
        return self.add([START, *tokens, END])

    def coverage(self, vectors: WordVectors) -> str:
        words = self.words
        real = np.array([word not in (START, END) for word in words], bool)
        known = (vectors.rows(words) != MISSING)[real]
        counts = np.array([self._counts[number] for number in range(len(words))])[real]
        share = counts[known].sum() / max(counts.sum(), 1)
        return (
            f"{vectors.name} covers {share:.1%} of {counts.sum():,} tokens "
            f"and {known.sum():,} of {len(known):,} distinct words"
        )
