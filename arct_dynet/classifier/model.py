"""A trained argument model that predicts in NumPy, and its file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from arct_dynet import models
from arct_dynet.data.items import FIELDS, Item
from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.tokens import clean, tokenize
from embeddings.vectors import bundled
from embeddings.vectors.table import MISSING, WordVectors
from embeddings.vectors.vocabulary import END, START, Vocabulary, vectors_or_random
from experiment_kit.classifiers.coverage import Coverage
from experiment_kit.classifiers.predictions import Answers, in_chunks
from experiment_kit.storage.tensor_files import building_model, load_tensors, save_tensors

KIND = "argument model"
MODELS = tuple(models.MODELS)


@dataclass(frozen=True)
class InNumpy:
    """The models' operations on matrices with a row for each item."""

    weights: Weights

    def affine(self, layer: str, *parts: np.ndarray) -> np.ndarray:
        return np.hstack(parts) @ self.weights[f"{layer}.weight"].T + self.weights[f"{layer}.bias"]

    def hidden(self, layer: str, *parts: np.ndarray) -> np.ndarray:
        return self.affine(layer, *parts).clip(min=0)

    def join(self, *parts: np.ndarray) -> np.ndarray:
        return np.hstack(parts)

    product, absolute = np.multiply, np.absolute


def cleaned(item: Item) -> Item:
    claim, reason, first, second = map(clean, item.texts)
    return replace(item, claim=claim, reason=reason, warrant0=first, warrant1=second)


def scores(model: str, weights: Weights, sentences: Sequence[np.ndarray]) -> np.ndarray:
    """For encoded claims, reasons, first and second warrants."""
    equations, do = models.MODELS[model], InNumpy(weights)
    argument = equations.argument(do, [sentences[FIELDS.index(x)] for x in equations.reads])
    return equations.scores(do, argument, sentences[2:])


@dataclass(frozen=True)
class WarrantModel:
    model: str
    weights: Weights
    vectors: WordVectors
    training: dict[str, Any] = field(default_factory=dict)

    def probabilities(self, items: Sequence[Item]) -> np.ndarray:
        """Of each warrant. An item gets NaN if one of its four texts has no known word."""
        return in_chunks(lambda chunk: self.answer(chunk).probabilities, items, 2)

    def answer(self, items: Iterable[Item]) -> Answers:
        vocabulary = Vocabulary()
        texts = (text for item in items for text in cleaned(item).texts)
        sentences = [vocabulary.add_wrapped(tokenize(text)) for text in texts]
        words = vocabulary.words
        # In double precision, so that not even rounding ties a prediction to its neighbours.
        matrix = vectors_or_random(
            words, self.vectors, under_prefix("boundary.", self.weights)
        ).astype(float)
        encoded = bilstm_max(under_prefix("encoder.", self.weights), matrix, sentences)
        fields = [encoded[place::4] for place in range(4)]
        probabilities = softmax(scores(self.model, self.weights, fields), axis=1)
        is_word = [bundled.is_word(word) and word not in (START, END) for word in words]
        known = (self.vectors.rows(words) != MISSING) & is_word
        readable = np.array([known[list(sentence)].any() for sentence in sentences])
        probabilities[~readable.reshape(-1, 4).all(axis=1)] = np.nan
        tokens = (words[number] for sentence in sentences for number in sentence)
        coverage = Coverage.of(tokens, dict(zip(words, known, strict=True)).__getitem__)
        return Answers(probabilities, coverage=coverage)

    def save(self, path: Path | str) -> None:
        tensors = with_prefix("network.", self.weights) | bundled.to_tensors(self.vectors)
        description = {"model": self.model, "vectors": self.vectors.name, "training": self.training}
        save_tensors(Path(path), KIND, tensors, description)

    @classmethod
    def load(cls, path: Path | str) -> "WarrantModel":
        with building_model(path):
            return cls.from_tensors(*load_tensors(Path(path), KIND))

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "WarrantModel":
        vectors = bundled.from_tensors(description["vectors"], tensors)
        name = description["model"]
        model = cls(name, under_prefix("network.", tensors), vectors, description["training"])
        model.probabilities([Item("", "", "", "")])  # fails now if the shapes do not fit
        return model
