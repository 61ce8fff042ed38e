"""A trained argument model that predicts in NumPy, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet.items import Item
from embeddings import portable
from embeddings.conneau import bilstm_max
from embeddings.initialisers import Weights, under_prefix, with_prefix
from embeddings.tokens import tokenize
from embeddings.vectors import MISSING, WordVectors
from embeddings.vocabulary import END, START, Vocabulary, vectors_or_random
from experiment_kit.applying import in_chunks, log_softmax
from experiment_kit.errors import InputError
from experiment_kit.tensor_files import load_tensors, save_tensors

KIND = "argument model"
MODELS = ("interaction", "comp", "corr")


def scores(model: str, weights: Weights, sentences: Sequence[np.ndarray]) -> np.ndarray:
    """`ArgumentModel.scores` for encoded claims, reasons, first and second warrants."""

    def layer(name: str, *parts: np.ndarray) -> np.ndarray:
        return np.hstack(parts) @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    argument = layer("argument", *sentences[:2]).clip(min=0)
    warrants = [layer("warrant", each).clip(min=0) for each in sentences[2:]]
    if model == "corr":
        return layer("classifier", argument, *warrants)
    if model == "comp":
        return np.hstack([layer("classifier", argument, each) for each in warrants])
    return np.hstack([layer("classifier", x, argument * x, abs(argument - x)) for x in warrants])


@dataclass(frozen=True)
class WarrantModel:
    model: str
    weights: Weights
    vectors: WordVectors
    training: dict[str, Any] = field(default_factory=dict)

    def probabilities(self, items: Sequence[Item]) -> np.ndarray:
        """Of each warrant. An item gets NaN if one of its four texts has no known word."""
        return in_chunks(self._probabilities, items, 2)

    def _probabilities(self, items: Sequence[Item]) -> np.ndarray:
        vocabulary = Vocabulary()
        sentences = [vocabulary.add_wrapped(tokenize(x)) for item in items for x in item.texts]
        words = vocabulary.words
        # In double precision, so that not even rounding ties a prediction to its neighbours.
        matrix = vectors_or_random(words, self.vectors).astype(float)
        encoded = bilstm_max(under_prefix("encoder.", self.weights), matrix, sentences)
        fields = [encoded[place::4] for place in range(4)]
        probabilities = np.exp(log_softmax(scores(self.model, self.weights, fields)))
        is_word = [portable.is_word(word) and word not in (START, END) for word in words]
        known = (self.vectors.rows(words) != MISSING) & is_word
        readable = np.array([known[list(sentence)].any() for sentence in sentences])
        probabilities[~readable.reshape(-1, 4).all(axis=1)] = np.nan
        return probabilities

    def save(self, path: Path | str) -> None:
        tensors = with_prefix("network.", self.weights) | portable.to_tensors(self.vectors)
        description = {"model": self.model, "vectors": self.vectors.name, "training": self.training}
        save_tensors(Path(path), KIND, tensors, description)

    @classmethod
    def load(cls, path: Path | str) -> "WarrantModel":
        tensors, description = load_tensors(Path(path), KIND)
        try:
            vectors = portable.from_tensors(description["vectors"], tensors)
            name = MODELS[MODELS.index(description["model"])]
            model = cls(name, under_prefix("network.", tensors), vectors, description["training"])
            model.probabilities([Item("", "", "", "")])  # fails now if the shapes do not fit
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{path}: the model is damaged ({error})") from error
        return model
