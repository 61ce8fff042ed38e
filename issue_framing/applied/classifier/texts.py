"""Texts as a classifier reads them: first as tokens, then through word vectors or an encoder."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise

import numpy as np

from embeddings.pretrained import SentenceModel
from embeddings.tokens import tokenize
from embeddings.vectors.bundled import is_word
from embeddings.vectors.table import MISSING, WordVectors, unit_rows, word_hashes
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.user_files import unescape_formula
from experiment_kit.user_files.cleaning import UNSPACED, clean, spaced

Tokens = Sequence[str]
Vectors = WordVectors | SentenceModel

# Saved models depend on these and on `summary_length`, so a change needs a new file format.
LINK_OR_MENTION = re.compile(r"https?://\S+|www\.\S+|(?<!\w)@\w+")
SPACE_ADDED_BY_TOKENISER = re.compile(r" (?=n't\b|'(?:s|m|d|re|ve|ll)\b|[,.;:!?])")
SPACE_BETWEEN_CHARACTERS = re.compile(f"(?<={UNSPACED}) (?={UNSPACED})")
LONG_TEXT_TOKENS = 64

REMEMBERED_WORDS = 20_000


def tokens_of(text: str) -> list[str]:
    """The tokens of a user's text, without its markup, links and @-mentions."""
    return tokenize(spaced(LINK_OR_MENTION.sub(" ", clean(unescape_formula(text)))))


def older_tokens_of(text: str) -> list[str]:
    """As the classifiers of formats 1 to 3 read a text."""
    return tokenize(LINK_OR_MENTION.sub(" ", clean(text)))


def fingerprints(texts: Iterable[Tokens]) -> np.ndarray:
    """A hash of 64 bits for each text, which its copies share however they are spaced or cased."""
    return word_hashes(" ".join(tokens).lower() for tokens in texts)


def read_texts(
    tokens: Sequence[Tokens], vectors: Vectors, cached: bool = True, rejoins: bool = True
) -> "Texts":
    if isinstance(vectors, SentenceModel):
        return EncodedTexts(tokens, vectors, cached, rejoins)
    return Texts(tokens, vectors)


@dataclass
class Texts:
    """Texts read through word vectors.

    All numbers are in double precision, so that a prediction does not depend on which other
    texts are in its batch, not even through rounding.
    """

    tokens: Sequence[Tokens]
    vectors: Vectors
    cached: bool = True  # an encoder keeps its features on disk, which a stream should not
    rejoins: bool = True  # an encoder gets unspaced scripts as they were before `tokens_of`

    summary_length = 1.0

    @cached_property
    def _table(self) -> tuple[dict[str, int], np.ndarray]:
        distinct = list(dict.fromkeys(chain(*self.tokens)))
        table = word_table(distinct, self.vectors, self.cached)
        places: dict[int, int] = {}
        rows = zip(distinct, table.rows(distinct).tolist(), strict=True)
        ids = {token: places.setdefault(row, len(places)) for token, row in rows if row != MISSING}
        return ids, table.take(np.fromiter(places, int)).astype(float)

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each token's row in `matrix`, if it has a vector. "Tax" may share that of "tax"."""
        return self._table[0]

    @cached_property
    def matrix(self) -> np.ndarray:
        return self._table[1]

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [tuple([self.ids[x] for x in text if x in self.ids]) for text in self.tokens]

    def known_words(self) -> set[str]:
        return set(filter(is_word, self.ids))

    def mean_vector(self) -> np.ndarray:
        counts = np.bincount(np.fromiter(chain(*self.sentences), int))
        return counts @ self.matrix / max(counts.sum(), 1)

    centre = mean_vector  # the point from which to measure `summaries`

    def summaries(self, centre: np.ndarray) -> np.ndarray:
        """A vector of length `summary_length` for each text as a whole."""
        centred = self.matrix - centre
        return unit_rows(np.array([centred[list(each)].sum(axis=0) for each in self.sentences]))

    def sequences(self) -> tuple[np.ndarray, list[Sentence]]:
        """What the network reads: a matrix, and each text as a sequence of its rows."""
        return self.matrix, self.sentences


class EncodedTexts(Texts):
    """Texts read through a frozen sentence encoder: each as a whole, and each word by itself.

    Features are computed when they are first needed. Only a codebook needs those of single words.
    """

    vectors: SentenceModel

    # This outweighs tf-idf, whose length is 1, as single words say little with few examples.
    summary_length = 2.0

    @cached_property
    def text_vectors(self) -> np.ndarray:
        """A unit vector for each text."""
        passages = list(map(self._passages, self.tokens))
        vectors = self.vectors.vectors(list(chain(*passages)), cached=self.cached).astype(float)
        return unit_rows(np.add.reduceat(vectors, np.cumsum([0, *map(len, passages[:-1])])))

    def _passages(self, tokens: Tokens) -> list[str]:
        """A long text is read sentence by sentence, as sentence encoders are trained to read."""
        stops = (".", "!", "?") if len(tokens) > LONG_TEXT_TOKENS else ()
        ends = [at for at, token in enumerate(tokens, 1) if token in stops]
        parts = (" ".join(tokens[start:end]) for start, end in pairwise([0, *ends, None]))
        passages = [SPACE_ADDED_BY_TOKENISER.sub("", part) for part in filter(is_word, parts)]
        if self.rejoins:
            passages = [SPACE_BETWEEN_CHARACTERS.sub("", passage) for passage in passages]
        return passages or [""]

    def known_words(self) -> set[str]:
        return set(filter(is_word, chain(*self.tokens)))

    def centre(self) -> np.ndarray:
        return self.text_vectors.mean(axis=0)

    def summaries(self, centre: np.ndarray) -> np.ndarray:
        return self.summary_length * unit_rows(self.text_vectors - centre)

    def sequences(self) -> tuple[np.ndarray, list[Sentence]]:
        """One step for each text, which makes the BiLSTM a gated hidden layer."""
        steps: list[Sentence] = [(row,) if text else () for row, text in enumerate(self.tokens)]
        return self.text_vectors * np.sqrt(self.text_vectors.shape[1]), steps  # numbers of about 1


def word_table(words: Iterable[str], vectors: Vectors, cached: bool = True) -> WordVectors:
    """Vectors in which to look up these words. An encoder has one for any word."""
    if isinstance(vectors, WordVectors):
        return vectors
    # Only new words are encoded, since each chunk of a stream mostly repeats earlier ones.
    memory = {} if cached else _memory(vectors)
    if len(memory) > REMEMBERED_WORDS:
        memory.clear()
    distinct = sorted(set(map(str.lower, words))) or [""]
    if new := [word for word in distinct if word not in memory]:
        memory.update(zip(new, vectors.vectors(new, cached=cached), strict=True))
    return WordVectors.from_words(vectors.name, distinct, np.stack([memory[x] for x in distinct]))


@lru_cache(maxsize=1)
def _memory(encoder: SentenceModel) -> dict[str, np.ndarray]:
    return {}
