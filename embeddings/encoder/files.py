"""An encoder's weights with the rules for feeding it, from our files and from published ones."""

from dataclasses import asdict, dataclass, field, replace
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


@dataclass(frozen=True)
class Encoder:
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

    def boundaries_with(self, vectors: WordVectors) -> Boundaries:
        """The start and end tokens that it was trained with, as far as these vectors tell."""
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
        """Refuse other vectors than its own. What only a file's name implies needs `strict`."""
        if vectors.dimension != self.input_size:
            raise InputError(
                f"{self.name}: takes {self.input_size}-dimensional word vectors, "
                f"but {vectors.name} has {vectors.dimension}"
            )
        message = f"{self.name}: was trained with {self.vectors_name}, but {vectors.name} differs"
        if vectors.contradicts(self.fingerprint):
            raise InputError(message)
        is_other = vectors.contradicts(GLOVE_840B_FINGERPRINT)
        implied = {GLOVE_840B: is_other, FASTTEXT: not is_other}
        if not self.fingerprint and implied.get(self.vectors_name or ""):
            if strict:
                raise InputError(message)
            log.warning(message)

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
    encoder = _load_ours(path) if is_ours else _load_foreign(path)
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


def _load_foreign(path: Path) -> Encoder:
    weights = read_foreign_weights(path)
    prefixes = [name[: -len("weight_ih_l0")] for name in weights if name.endswith("weight_ih_l0")]
    if len(prefixes) != 1:
        raise InputError(f"{path}: holds {len(prefixes)} LSTMs (by `weight_ih_l0`), not one")
    tokens = ARCT_RULES
    if "enc_lstm" in prefixes[0]:
        tokens = INFERSENT_RULES[2 if "infersent2" in path.name.lower() else 1]
    return Encoder(
        checked_bilstm(path, under_prefix(prefixes[0], weights)),
        tokens,
        PUBLISHED_VECTORS.get(path.name),
        origin={"file": path.name, "sha256": checksum(path)},
        name=str(path),
    )


def checked_bilstm(path: Path, weights: Weights) -> Weights:
    """The weights of a one-layer BiLSTM, or a clear error."""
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
