"""From tokens to ids, and the small matrix of vectors that those ids index."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from embeddings.vectors.table import MISSING, WordVectors, word_hashes

Sentence = tuple[int, ...]

START, END = "<s>", "</s>"
ARCT_START, ARCT_END = "<S>", "</S>"  # as the ARCT authors spell them; GloVe 840B has the first
TYPICAL_WORDS = 10_000

Boundaries = dict[str, np.ndarray]  # the vectors of `START` and `END`; one that is absent is unused


def random_vector(word: str, dimension: int) -> np.ndarray:
    """Draw a vector from N(0, 1), seeded by the word so that every run gets the same one."""
    # NumPy guarantees this generator's stream for ever, and saved encoders depend on it.
    generator = np.random.RandomState(word_hashes([word]).view("<u4"))
    return generator.standard_normal(dimension).astype(np.float32)


def as_written(vectors: WordVectors, start: str, end: str) -> Boundaries:
    """Return the table's own vectors for these start and end tokens, where it has them."""
    rows = vectors.rows([start, end], fold_case=False)
    found = zip((START, END), rows, vectors.take(rows), strict=True)
    return {token: vector for token, row, vector in found if row != MISSING}


def random_boundaries(dimension: int) -> Boundaries:
    """Return the start and end vectors that models and encoders of format 1 were trained with."""
    return {token: random_vector(token, dimension) for token in (START, END)}


def arct_boundaries(vectors: WordVectors) -> Boundaries:
    """Return start and end vectors like those in the ARCT authors' matrix.

    There the end token is drawn from N(0, 1), but the start token is a word like any other. So a
    drawn start vector, which would be three times as long, is scaled to the length of a word's.
    """
    drawn = random_boundaries(vectors.dimension)
    words = vectors.take(np.arange(min(len(vectors.matrix), TYPICAL_WORDS)))
    drawn[START] *= np.median(np.linalg.norm(words, axis=1)) / np.linalg.norm(drawn[START])
    return drawn | as_written(vectors, ARCT_START, ARCT_END)


def vectors_or_random(
    words: Sequence[str], vectors: WordVectors, boundaries: Boundaries | None = None
) -> np.ndarray:
    """Look words up as ARCT does. Unknown ones get random vectors, as do boundaries not given."""
    rows = vectors.rows(words)
    matrix = vectors.take(rows)
    for place, word in enumerate(words):
        if boundaries and word in boundaries:
            matrix[place] = boundaries[word]
        elif rows[place] == MISSING or word in (START, END):
            matrix[place] = random_vector(word, vectors.dimension)
    return matrix


class Vocabulary:
    """Gives each distinct token an id, in the order in which the tokens first appear."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    @property
    def words(self) -> list[str]:
        return list(self._ids)

    def add(self, tokens: Iterable[str]) -> Sentence:
        ids, tokens = self._ids, list(tokens)
        self._counts.update(tokens)
        return tuple([ids.setdefault(token, len(ids)) for token in tokens])

    def add_wrapped(self, tokens: Iterable[str]) -> Sentence:
        return self.add([START, *tokens, END])

    def coverage(self, vectors: WordVectors) -> str:
        words = [word for word in self._ids if word not in (START, END)]
        known = vectors.rows(words) != MISSING
        counts = np.array([self._counts[word] for word in words])
        share = counts[known].sum() / max(counts.sum(), 1)
        return (
            f"{vectors.name} covers {share:.1%} of {counts.sum():,} tokens "
            f"and {known.sum():,} of {len(known):,} distinct words"
        )
