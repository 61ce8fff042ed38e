"""An encoder's weights with the rules for feeding it, from our files and from published ones."""

import re
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.foreign_weights import read_foreign_weights
from embeddings.encoder.initialisers import Weights, bilstm_shapes, under_prefix, with_prefix
from embeddings.vectors import vocabulary
from embeddings.vectors.sources import FASTTEXT, GLOVE_840B
from embeddings.vectors.table import Fingerprint, WordVectors
from embeddings.vectors.vocabulary import ARCT_END, ARCT_START, END, START, Boundaries
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import checksum, reading
from experiment_kit.storage.tensor_files import load_tensors, save_tensors


@dataclass(frozen=True)
class TokenRules:
    """The tokens that an encoder expects around a sentence, and what unknown words become."""

    start: str = START
    end: str = END
    unknown: str = "random"  # a token with no vector gets a "random" one, or we "drop" it


ARCT_RULES = TokenRules(ARCT_START, ARCT_END)
INFERSENT_RULES = {1: TokenRules("<s>", "</s>", "drop"), 2: TokenRules("<p>", "</p>", "drop")}
GLOVE_840B_FINGERPRINT = {"the": [0.27204, -0.06203, -0.1884]}
# A pickle does not say which vectors it was trained with, so we go by these files' names.
PUBLISHED_VECTORS = {
    **{f"e{size}_dict_np.pkl": GLOVE_840B for size in (512, 640, 768)},
    "infersent1.pkl": GLOVE_840B,
    "infersent2.pkl": FASTTEXT,
}
# A published encoder that has been renamed is still known by its tokens and its input size.
VECTORS_BY_TOKENS = {
    ARCT_RULES: GLOVE_840B,
    INFERSENT_RULES[1]: GLOVE_840B,
    INFERSENT_RULES[2]: FASTTEXT,
}
PUBLISHED_INPUT_SIZE = 300


@dataclass(frozen=True)
class Encoder:
    """The weights of a BiLSTM-max encoder, and what is known of how it was trained."""

    weights: Weights  # under PyTorch's names for an LSTM
    tokens: TokenRules = field(default_factory=TokenRules)
    vectors_name: str | None = None
    fingerprint: Fingerprint = field(default_factory=dict)
    origin: dict[str, Any] = field(default_factory=dict)
    name: str = "the encoder"  # for messages
    boundaries: Boundaries | None = None  # kept with an encoder that we trained

    @property
    def size(self) -> int:
        return self.weights["weight_hh_l0"].shape[1]

    @property
    def input_size(self) -> int:
        return self.weights["weight_ih_l0"].shape[1]

    @property
    def expected_vectors(self) -> str | None:
        """The name of the word vectors that it was, or seems to have been, trained with."""
        if self.vectors_name or self.input_size != PUBLISHED_INPUT_SIZE:
            return self.vectors_name
        return VECTORS_BY_TOKENS.get(self.tokens)

    def boundaries_with(self, vectors: WordVectors) -> Boundaries:
        """Return its vectors for the start and end tokens, from `vectors` if it keeps none."""
        if self.boundaries:
            return self.boundaries
        if self.tokens.unknown == "drop":
            return vocabulary.as_written(vectors, self.tokens.start, self.tokens.end)
        if self.tokens == ARCT_RULES:
            return vocabulary.arct_boundaries(vectors)
        return vocabulary.random_boundaries(vectors.dimension)

    def with_vectors(self, vectors: WordVectors) -> "Encoder":
        return replace(self, vectors_name=vectors.name, fingerprint=vectors.fingerprint())

    def check_vectors(self, vectors: WordVectors, *, strict: bool = False) -> None:
        """Refuse other word vectors than those that the encoder's file records.

        A published file records none, so other vectors than it implies get a warning. With
        `strict` they are refused, if the file has its published name and they surely differ.
        """
        if vectors.dimension != self.input_size:
            raise InputError(
                f"{self.name}: takes {self.input_size}-dimensional word vectors, "
                f"but {vectors.name} has {vectors.dimension}"
            )
        message = f"{self.name}: was trained with {self.vectors_name}, but {vectors.name} differs"
        if vectors.contradicts(self.fingerprint):
            raise InputError(message)
        if self.fingerprint or self.expected_vectors not in (GLOVE_840B, FASTTEXT):
            return
        is_glove = not vectors.contradicts(GLOVE_840B_FINGERPRINT)
        surely_differ = is_glove != (self.expected_vectors == GLOVE_840B)
        if surely_differ and self.vectors_name:
            if strict:
                raise InputError(message)
            log.warning(f"{message}, so its sentence vectors will mean little.")
            return
        # We hold no fingerprint of fastText's vectors, so only their name can tell.
        is_named_so = vectors.name.partition(".")[0] == FASTTEXT
        if surely_differ or not (is_glove or is_named_so):
            log.warning(
                f"{self.name}: seems to have been trained with other word vectors "
                f"({self.expected_vectors}) than {vectors.name}. Unless these are the same under "
                "another name, its sentence vectors will mean little."
            )

    def save(self, path: Path) -> None:
        description = {
            "size": self.size,
            "input_size": self.input_size,
            "vectors": {"name": self.vectors_name, "fingerprint": self.fingerprint},
            "tokens": asdict(self.tokens),
            "origin": self.origin,
        }
        tensors = self.weights | with_prefix("boundary.", self.boundaries or {})
        save_tensors(path, "encoder", tensors, description)


def load_encoder(path: Path, infersent_version: int | None = None) -> Encoder:
    """Open any supported file. `infersent_version` overrides its rules for tokens."""
    with reading(path), path.open("rb") as stream:
        is_ours = stream.read(9)[8:] == b"{"
    encoder = _load_ours(path) if is_ours else _load_foreign(path, infersent_version)
    if infersent_version is not None:
        encoder = replace(encoder, tokens=INFERSENT_RULES[infersent_version], boundaries=None)
    return encoder


def _load_ours(path: Path) -> Encoder:
    weights, description = load_tensors(path, "encoder")
    try:
        vectors, tokens = description["vectors"], TokenRules(**description["tokens"])
        details = (vectors["name"], vectors["fingerprint"], description["origin"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: the encoder's description is damaged") from error
    boundaries = under_prefix("boundary.", weights) or None
    return Encoder(checked_bilstm(path, weights), tokens, *details, str(path), boundaries)


def _load_foreign(path: Path, infersent_version: int | None) -> Encoder:
    weights = read_foreign_weights(path)
    prefixes = [name[: -len("weight_ih_l0")] for name in weights if name.endswith("weight_ih_l0")]
    if len(prefixes) != 1:
        raise InputError(f"{path}: holds {len(prefixes)} LSTMs (by `weight_ih_l0`), not one")
    lstm = checked_bilstm(path, under_prefix(prefixes[0], weights))
    tokens = ARCT_RULES
    if "enc_lstm" in prefixes[0]:
        version = infersent_version or _infersent_version_in(path.name)
        if not version and lstm["weight_ih_l0"].shape[1] == PUBLISHED_INPUT_SIZE:
            _warn_of_assumed_version(path)
        tokens = INFERSENT_RULES[version or 1]
    return Encoder(
        lstm,
        tokens,
        PUBLISHED_VECTORS.get(path.name),
        origin={"file": path.name, "sha256": checksum(path)},
        name=str(path),
    )


def _infersent_version_in(file_name: str) -> int | None:
    if re.search(r"(?i)infersent[-_. ]?v?2", file_name):
        return 2
    # The first release's files were infersent.allnli.pickle and infersent.snli.pickle.
    return 1 if re.search(r"(?i)infersent[-_. ]?(v?1|allnli|snli)", file_name) else None


@cache  # so that a file which is opened again is not warned of again
def _warn_of_assumed_version(path: Path) -> None:
    log.warning(
        f"{path}: is taken for InferSent 1, as its name gives no version. "
        "If it is InferSent 2, name it infersent2.pkl or give --infersent-version 2."
    )


def checked_bilstm(path: Path, weights: Weights) -> Weights:
    """Return these weights in single precision, if they are those of a one-layer BiLSTM."""
    first = weights.get("weight_ih_l0")
    if first is None or first.ndim != 2 or "weight_ih_l1" in weights:
        raise InputError(f"{path}: not the weights of a one-layer bidirectional LSTM")
    shapes = bilstm_shapes(first.shape[1], first.shape[0] // 4)
    for name, shape in shapes.items():
        if name not in weights or weights[name].shape != shape:
            raise InputError(f"{path}: {name} is missing or not of shape {shape}")
        if not np.isfinite(weights[name]).all():
            raise InputError(f"{path}: {name} holds values that are not finite")
    return {name: weights[name].astype(np.float32, copy=False) for name in shapes}
