"""Texts as a frozen sentence encoder reads them: each as a whole, and each word by itself."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise

import numpy as np

from embeddings.pretrained import SentenceModel
from embeddings.vectors.bundled import is_word
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Sentence
from issue_framing.classifier.recipe import Tokens
from issue_framing.classifier.texts import Texts, unit_rows

Vectors = WordVectors | SentenceModel

# Saved models depend on these three, so a change needs a new format.
TOKENISER_GAP = re.compile(r" (?=n't\b|'(?:s|m|d|re|ve|ll)\b|[,.;:!?])")
# Against tf-idf's length of 1. Chosen on dev; with few examples, single words say little.
SUMMARY_LENGTH = 2.0
LONG_TEXT = 64  # tokens

REMEMBERED_WORDS = 20_000


def read(tokens: Sequence[Tokens], vectors: Vectors, cached: bool = True) -> Texts:
    """Without `cached`, as for a stream of any length, an encoder leaves nothing on disk."""
    if isinstance(vectors, SentenceModel):
        return EncodedTexts(tokens, vectors, cached)
    return Texts(tokens, vectors)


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
    """Each part of a stream has mostly the words of the parts before it."""
    if len(memory := _memory(encoder)) > REMEMBERED_WORDS:
        memory.clear()
    if new := [word for word in words if word not in memory]:
        memory.update(zip(new, encoder.vectors(new, cached=False), strict=True))
    return np.stack([memory[word] for word in words])


def _passages(tokens: Tokens) -> list[str]:
    """A long text is read sentence by sentence, as sentence encoders are trained to read."""
    is_long = len(tokens) > LONG_TEXT
    ends = [at for at, token in enumerate(tokens[:-1], 1) if is_long and token in (".", "!", "?")]
    parts = (tokens[start:end] for start, end in pairwise([0, *ends, len(tokens)]))
    return [TOKENISER_GAP.sub("", " ".join(x)) for x in parts if any(map(is_word, x))] or [""]


class EncodedTexts(Texts):
    """Only what a member asks for is encoded, so without a codebook no single word is."""

    def __init__(self, tokens: Sequence[Tokens], encoder: SentenceModel, cached: bool) -> None:
        self.tokens, self.encoder, self.cached = tokens, encoder, cached

    @cached_property
    def vectors(self) -> WordVectors:  # type: ignore[override]
        return word_table(chain(*self.tokens), self.encoder, self.cached)

    @cached_property
    def wholes(self) -> np.ndarray:
        """A unit vector for each text."""
        passages = list(map(_passages, self.tokens))
        vectors = self.encoder.vectors(list(chain(*passages)), cached=self.cached).astype(float)
        starts = np.cumsum([0, *map(len, passages)])[:-1]
        return unit_rows(np.add.reduceat(vectors, starts))

    def centre(self) -> np.ndarray:
        return self.wholes.mean(axis=0)

    def summaries(self, centre: np.ndarray) -> np.ndarray:
        return SUMMARY_LENGTH * unit_rows(self.wholes - centre)

    def sequences(self) -> tuple[np.ndarray, list[Sentence]]:
        """One step for each text, which makes the BiLSTM a gated hidden layer."""
        steps: list[Sentence] = [(row,) if text else () for row, text in enumerate(self.tokens)]
        return self.wholes * np.sqrt(self.wholes.shape[1]), steps  # numbers of about 1

    def has_known_word(self) -> np.ndarray:
        return np.array([any(map(is_word, text)) for text in self.tokens], bool)
