"""Texts as a classifier reads them: first as tokens, then through word vectors or an encoder."""

import re
from collections.abc import Iterable, Sequence, Sized
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from embeddings.pretrained import SentenceModel
from embeddings.tokens import clean, tokenize
from embeddings.vectors.bundled import is_word
from embeddings.vectors.table import MISSING, WordVectors
from embeddings.vectors.vocabulary import Sentence

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Tokens = Sequence[str]
Vectors = WordVectors | SentenceModel

# Saved models depend on these and on `summary_length`, so a change needs a new file format.
LINK_OR_MENTION = re.compile(r"https?://\S+|www\.\S+|(?<!\w)@\w+")
SPACE_ADDED_BY_TOKENISER = re.compile(r" (?=n't\b|'(?:s|m|d|re|ve|ll)\b|[,.;:!?])")
LONG_TEXT_TOKENS = 64

REMEMBERED_WORDS = 20_000


def tokens_of(text: str) -> list[str]:
    """The tokens of a user's text, without its markup, links and @-mentions."""
    return tokenize(LINK_OR_MENTION.sub(" ", clean(text)))


def canonical_text(tokens: Tokens) -> str:
    """A form that two copies of a text share, however they were spaced or cased."""
    return " ".join(tokens).lower()


def read_texts(tokens: Sequence[Tokens], vectors: Vectors, cached: bool = True) -> "Texts":
    """With `cached`, a sentence encoder keeps its features on disk. A stream should not."""
    if isinstance(vectors, SentenceModel):
        return EncodedTexts(tokens, vectors, cached)
    return Texts(tokens, vectors)


class Texts:
    """Texts read through word vectors.

    All numbers are in double precision, so that a prediction does not depend on which other
    texts are in its batch, not even through rounding.
    """

    summary_length = 1.0

    def __init__(self, tokens: Sequence[Tokens], vectors: WordVectors) -> None:
        self.tokens, self.vectors = tokens, vectors

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def _rows(self) -> dict[str, int]:
        distinct = list(dict.fromkeys(chain(*self.tokens)))
        rows = zip(distinct, self.vectors.rows(distinct).tolist(), strict=True)
        return {token: row for token, row in rows if row != MISSING}

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each token's row in `matrix`, if it has a vector. "Tax" may share that of "tax"."""
        places: dict[int, int] = {}
        return {token: places.setdefault(row, len(places)) for token, row in self._rows.items()}

    @cached_property
    def matrix(self) -> np.ndarray:
        rows = list(dict.fromkeys(self._rows.values()))
        return self.vectors.take(np.array(rows, int)).astype(float)

    @cached_property
    def sentences(self) -> list[Sentence]:
        ids = self.ids
        return [tuple([ids[token] for token in text if token in ids]) for text in self.tokens]

    @cached_property
    def counts(self) -> "csr_array":
        """How often each text has each row of `matrix`."""
        return count_matrix(self.sentences, self.matrix)

    def mean_vector(self) -> np.ndarray:
        totals = self.counts.sum(axis=0)
        return totals @ self.matrix / max(totals.sum(), 1)

    def centre(self) -> np.ndarray:
        """The point from which to measure `summaries`."""
        return self.mean_vector()

    def summaries(self, centre: np.ndarray) -> np.ndarray:
        """A vector of length `summary_length` for each text as a whole."""
        return unit_rows(self.counts @ (self.matrix - centre))

    def sequences(self) -> tuple[np.ndarray, list[Sentence]]:
        """What the network reads: a matrix, and each text as a sequence of its rows."""
        return self.matrix, self.sentences

    def has_known_word(self) -> np.ndarray:
        known = {token for token in self.ids if is_word(token)}
        return np.array([not known.isdisjoint(text) for text in self.tokens], bool)


class EncodedTexts(Texts):
    """Texts read through a frozen sentence encoder: each as a whole, and each word by itself.

    Features are computed when they are first needed. Only a codebook needs those of single words.
    """

    # This outweighs tf-idf, whose length is 1, as single words say little with few examples.
    summary_length = 2.0

    def __init__(self, tokens: Sequence[Tokens], encoder: SentenceModel, cached: bool) -> None:
        self.tokens, self.encoder, self.cached = tokens, encoder, cached

    @cached_property
    def vectors(self) -> WordVectors:  # type: ignore[override]
        return word_table(chain(*self.tokens), self.encoder, self.cached)

    @cached_property
    def text_vectors(self) -> np.ndarray:
        """A unit vector for each text."""
        passages = list(map(_passages, self.tokens))
        vectors = self.encoder.vectors(list(chain(*passages)), cached=self.cached).astype(float)
        starts = np.cumsum([0, *map(len, passages)])[:-1]
        return unit_rows(np.add.reduceat(vectors, starts))

    def centre(self) -> np.ndarray:
        return self.text_vectors.mean(axis=0)

    def summaries(self, centre: np.ndarray) -> np.ndarray:
        return self.summary_length * unit_rows(self.text_vectors - centre)

    def sequences(self) -> tuple[np.ndarray, list[Sentence]]:
        """One step for each text, which makes the BiLSTM a gated hidden layer."""
        steps: list[Sentence] = [(row,) if text else () for row, text in enumerate(self.tokens)]
        return self.text_vectors * np.sqrt(self.text_vectors.shape[1]), steps  # numbers of about 1

    def has_known_word(self) -> np.ndarray:
        return np.array([any(map(is_word, text)) for text in self.tokens], bool)


def word_table(words: Iterable[str], vectors: Vectors, cached: bool = True) -> WordVectors:
    """Vectors in which to look up these words. An encoder has one for any word."""
    if isinstance(vectors, WordVectors):
        return vectors
    distinct = sorted(set(map(str.lower, words))) or [""]
    matrix = vectors.vectors(distinct) if cached else _remembered(distinct, vectors)
    return WordVectors.from_words(vectors.name, distinct, matrix)


@lru_cache(maxsize=1)
def _memory(encoder: SentenceModel) -> dict[str, np.ndarray]:
    return {}


def _remembered(words: list[str], encoder: SentenceModel) -> np.ndarray:
    """Encode only new words, since each chunk of a stream mostly repeats earlier ones."""
    if len(memory := _memory(encoder)) > REMEMBERED_WORDS:
        memory.clear()
    if new := [word for word in words if word not in memory]:
        memory.update(zip(new, encoder.vectors(new, cached=False), strict=True))
    return np.stack([memory[word] for word in words])


def _passages(tokens: Tokens) -> list[str]:
    """A long text is read sentence by sentence, as sentence encoders are trained to read."""
    is_long = len(tokens) > LONG_TEXT_TOKENS
    ends = [at for at, token in enumerate(tokens[:-1], 1) if is_long and token in (".", "!", "?")]
    parts = (tokens[start:end] for start, end in pairwise([0, *ends, len(tokens)]))
    passages = [" ".join(part) for part in parts if any(map(is_word, part))]
    return [SPACE_ADDED_BY_TOKENISER.sub("", passage) for passage in passages] or [""]


def count_matrix(rows: Sequence[Sequence[int]], columns: Sized) -> "csr_array":
    from scipy.sparse import csr_array  # here, so that --help need not wait for SciPy

    found = np.fromiter(chain(*rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    counts = csr_array((np.ones(len(found)), found, starts), (len(rows), len(columns)))
    counts.sum_duplicates()
    return counts


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
