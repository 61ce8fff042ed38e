"""The BiLSTM-max sentence encoder of Conneau et al. (2017, section 3.2.2), in NumPy alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from embeddings.encoder.files import Encoder, load_encoder
from embeddings.encoder.initialisers import Weights
from embeddings.encoder.packing import pack
from embeddings.options import word_vectors
from embeddings.tokens import tokenize
from embeddings.vectors.table import MISSING, WordVectors
from embeddings.vectors.vocabulary import Sentence, Vocabulary, vectors_or_random
from experiment_kit.errors import log

CHUNK_SENTENCES = 1024  # This many sentences are held at once, which bounds the memory.
PASS_TOKENS = 8192  # About this many tokens go through the LSTM in one pass.
INFERSENT_BATCH = 64


def bilstm_max(weights: Weights, matrix: np.ndarray, sentences: Sequence[Sentence]) -> np.ndarray:
    """Return a row for each sentence, whose ids index `matrix`. An empty one gives zeros."""
    size = weights["weight_hh_l0"].shape[1]
    encoded = np.zeros((len(sentences), 2 * size), matrix.dtype)
    for group in _groups_of_like_length(sentences):
        forward = [sentences[number] for number in group]
        backward = [sentence[::-1] for sentence in forward]
        encoded[group, :size] = _lstm_max(weights, "_l0", matrix, forward)
        encoded[group, size:] = _lstm_max(weights, "_l0_reverse", matrix, backward)
    return encoded


def _groups_of_like_length(sentences: Sequence[Sentence]) -> list[np.ndarray]:
    lengths = np.array(list(map(len, sentences)), int)
    order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
    passes = np.cumsum(lengths[order]) // PASS_TOKENS
    return [order[passes == number] for number in np.unique(passes)]


def _lstm_max(
    weights: Weights, suffix: str, matrix: np.ndarray, sentences: Sequence[Sentence]
) -> np.ndarray:
    steps, tokens, order = pack(sentences)
    recurrent = weights["weight_hh" + suffix]
    projected = matrix[tokens] @ weights["weight_ih" + suffix].T
    projected += weights["bias_ih" + suffix] + weights["bias_hh" + suffix]
    hidden = cell = np.zeros((1, recurrent.shape[1]), matrix.dtype)
    pooled, ended = np.full_like(hidden, -np.inf), []
    for time, step in enumerate(steps):
        gates = projected[step.tokens]
        if time:
            gates += hidden[step.parents] @ recurrent.T
        input_gate, forget_gate, candidate, output_gate = np.split(gates, 4, axis=1)
        cell = _sigmoid(forget_gate) * cell[step.parents]
        cell += _sigmoid(input_gate) * np.tanh(candidate)
        hidden = _sigmoid(output_gate) * np.tanh(cell)
        pooled = np.maximum(pooled[step.parents], hidden)
        ended.append(pooled[step.ending])
    return np.concatenate(ended)[order]


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return np.tanh(values * 0.5) * 0.5 + 0.5  # cannot overflow, unlike 1 / (1 + exp(−x))


@dataclass
class SentenceEncoder:
    """Turns sentences, as strings or as lists of tokens, into vectors.

    With `zero_padded`, a sentence that is not the longest of its batch has its vector floored
    at zero, as in InferSent 1. Otherwise no sentence's vector depends on the others.
    """

    encoder: Encoder
    vectors: WordVectors
    zero_padded: bool = False

    def __post_init__(self) -> None:
        self.encoder.check_vectors(self.vectors)
        self._boundaries = self.encoder.boundaries_with(self.vectors)

    @classmethod
    def load(
        cls,
        encoder: Path | str,
        vectors: Path | str,
        *,
        infersent_version: int | None = None,
        zero_padded: bool = False,
    ) -> "SentenceEncoder":
        """Open an encoder together with its word vectors.

        Args:
            encoder: A file from `embeddings pretrain` or `embeddings convert`, or a published
                pickle such as infersent1.pkl. No code in a pickle is run.
            vectors: The word vectors that it was trained with: a file, a name such as
                "glove.840B.300d", or "spacy:" and the name of a pipeline.
            infersent_version: 1 or 2, to use the start and end tokens of that InferSent. The
                default is what the file records, or what its name says.
            zero_padded: Whether a batch's padding enters the max pooling, as in InferSent 1.
        """
        loaded = load_encoder(Path(encoder), infersent_version)
        return cls(loaded, word_vectors(vectors), zero_padded)

    @property
    def dimension(self) -> int:
        """The length of a sentence vector."""
        return 2 * self.encoder.size

    def encode(self, sentences: Iterable[str | Sequence[str]]) -> np.ndarray:
        """Return a float32 matrix with a row for each sentence, a string or a list of tokens."""
        return np.concatenate([np.zeros((0, self.dimension), np.float32), *self.stream(sentences)])

    def stream(self, sentences: Iterable[str | Sequence[str]]) -> Iterator[np.ndarray]:
        """Yield the rows of `encode` in blocks, so that the sentences need not fit in memory."""
        if isinstance(sentences, str):
            raise TypeError("expected a list of sentences, not one string")
        tokenized = (tokenize(each) if isinstance(each, str) else each for each in sentences)
        unreadable = 0
        while chunk := list(islice(tokenized, CHUNK_SENTENCES)):
            matrix, numbered = self._look_up(chunk)
            unreadable += numbered.count(())
            encoded = bilstm_max(self.encoder.weights, matrix, numbered)
            if self.zero_padded:
                _floor_padded(encoded, np.array(list(map(len, numbered))))
            yield encoded
        if unreadable:
            log.warning(f"{unreadable} sentence(s) had no token with a vector and became zeros.")

    def _look_up(self, chunk: list[Sequence[str]]) -> tuple[np.ndarray, list[Sentence]]:
        vocabulary, rules = Vocabulary(), self.encoder.tokens
        if rules.unknown == "random":
            sentences = list(map(vocabulary.add_wrapped, chunk))
            return vectors_or_random(vocabulary.words, self.vectors, self._boundaries), sentences
        sentences = [vocabulary.add([rules.start, *tokens, rules.end]) for tokens in chunk]
        # InferSent takes words as written. That would drop every capital from a lower-case table.
        rows = self.vectors.rows(vocabulary.words, fold_case=not self.vectors.has_capitals)
        known = (rows != MISSING).tolist()
        kept = [tuple(token for token in sentence if known[token]) for sentence in sentences]
        return self.vectors.take(rows), kept


def _floor_padded(encoded: np.ndarray, lengths: np.ndarray) -> None:
    longest_first = np.argsort(-lengths, kind="stable")
    for start in range(0, len(lengths), INFERSENT_BATCH):
        batch = longest_first[start : start + INFERSENT_BATCH]
        padded = batch[lengths[batch] < lengths[batch[0]]]
        encoded[padded] = np.maximum(encoded[padded], 0)
