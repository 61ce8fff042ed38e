"""An encoder's weights with the rules for feeding it, from our files and from published ones."""

import re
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
from experiment_kit.errors import InputError
from experiment_kit.storage.files import checksum, reading
from experiment_kit.storage.tensor_files import building_model, load_tensors, save_tensors


@dataclass(frozen=True)
class TokenRules:
    """The tokens that an encoder expects around a sentence, and what unknown words become."""

    start: str = START
    end: str = END
    unknown: str = "random"  # a token with no vector gets a "random" one, or we "drop" it


ARCT_RULES = TokenRules(ARCT_START, ARCT_END)
INFERSENT_RULES = {1: TokenRules("<s>", "</s>", "drop"), 2: TokenRules("<p>", "</p>", "drop")}
GLOVE_840B_FINGERPRINT = {"the": [0.27204, -0.06203, -0.1884]}
# A pickle does not record its word vectors. The published ones are known by their tokens and their
# input size.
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
    def published_vectors(self) -> str | None:
        """The name of its word vectors, if it records none and has a published encoder's form."""
        is_published = not self.fingerprint and self.input_size == PUBLISHED_INPUT_SIZE
        return VECTORS_BY_TOKENS.get(self.tokens) if is_published else None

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

    def check_vectors(self, vectors: WordVectors) -> None:
        """Refuse other word vectors than those that the encoder was trained with."""
        if vectors.dimension != self.input_size:
            raise InputError(
                f"{self.name}: takes {self.input_size}-dimensional word vectors, "
                f"but {vectors.name} has {vectors.dimension}"
            )
        if vectors.contradicts(self.fingerprint):
            raise InputError(
                f"{self.name}: was trained with {self.vectors_name}, but {vectors.name} differs"
            )
        # We hold no numbers of fastText's vectors, so only their name can tell.
        is_same = {
            GLOVE_840B: not vectors.contradicts(GLOVE_840B_FINGERPRINT),
            FASTTEXT: vectors.name.partition(".")[0] == FASTTEXT,
        }
        if (published := self.published_vectors) and not is_same[published]:
            raise InputError(
                f"{self.name}: the published encoders of its form were trained with {published}, "
                f"but {vectors.name} differs; if these are its own, record them with "
                "`embeddings convert --vectors`"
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
    if infersent_version:
        return replace(encoder, tokens=INFERSENT_RULES[infersent_version], boundaries=None)
    return encoder


def _load_ours(path: Path) -> Encoder:
    weights, description = load_tensors(path, "encoder")
    with building_model(path):
        vectors, tokens = description["vectors"], TokenRules(**description["tokens"])
        details = (vectors["name"], vectors["fingerprint"], description["origin"])
    boundaries = under_prefix("boundary.", weights) or None
    return Encoder(_bilstm_among(weights, path), tokens, *details, str(path), boundaries)


def _load_foreign(path: Path, infersent_version: int | None) -> Encoder:
    weights, origin = read_foreign_weights(path), {"file": path.name, "sha256": checksum(path)}
    encoder = Encoder(_bilstm_among(weights, path), ARCT_RULES, origin=origin, name=str(path))
    if not any("enc_lstm" in name for name in weights):
        return encoder
    # The first release's files were infersent.allnli.pickle and infersent.snli.pickle.
    named = re.search(r"(?i)infersent[-_. ]?v?(1|2|allnli|snli)", path.name)
    if not (named or infersent_version) and encoder.input_size == PUBLISHED_INPUT_SIZE:
        raise InputError(
            f"{path}: may be InferSent 1 or 2; name it infersent1.pkl or infersent2.pkl, "
            "or give --infersent-version"
        )
    return replace(encoder, tokens=INFERSENT_RULES[2 if named and named[1] == "2" else 1])


def _bilstm_among(weights: Weights, path: Path) -> Weights:
    """Return the weights of the file's one-layer BiLSTM, without the prefix of their names."""
    firsts = [name for name in weights if re.search(r"weight_ih_l\d+$", name)]
    if len(firsts) != 1 or weights[firsts[0]].ndim != 2:
        raise InputError(f"{path}: not the weights of a single one-layer bidirectional LSTM")
    rows, inputs = weights[firsts[0]].shape
    lstm = under_prefix(firsts[0].removesuffix("weight_ih_l0"), weights)
    shapes = bilstm_shapes(inputs, rows // 4)
    for name, shape in shapes.items():
        if np.shape(lstm.get(name, ())) != shape:
            raise InputError(f"{path}: {name} is missing or not of shape {shape}")
    return {name: lstm[name] for name in shapes}
