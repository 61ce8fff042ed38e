"""A trained argument model that predicts in NumPy, and its file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet import models
from arct_dynet.data.inputs import Inputs
from arct_dynet.data.items import FIELDS, Item
from arct_dynet.settings import Settings
from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.tokens import tokenize
from embeddings.vectors import bundled
from embeddings.vectors.run_vectors import RunVectors
from embeddings.vectors.table import MISSING, WordVectors, word_hashes
from embeddings.vectors.vocabulary import END, START, Vocabulary, vectors_or_random
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import save_tensors
from experiment_kit.user_files.cleaning import clean, spaced
from experiment_kit.user_files.predictions import Answers, Model, coverage, to_probabilities

KIND = "argument model"


@dataclass(frozen=True)
class NumpyOperations:
    """The models' operations, on matrices that have a row for each item."""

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
    return Item(claim, reason, first, second, item.label)


def tokens_of(text: str) -> list[str]:
    """The tokens of a user's cleaned text."""
    return tokenize(spaced(text))


def fingerprints(items: Iterable[Sequence[str]]) -> np.ndarray:
    """A hash of 64 bits for each item's four texts.

    Letter case, spacing, punctuation and the order of the warrants do not change it.
    """
    bare = ([re.sub(r"\W", "", text.lower()) for text in texts] for texts in items)
    return word_hashes(" ".join(texts[:2] + sorted(texts[2:])) for texts in bare)


class WarrantPredictor(Model):
    labels = (0, 1)

    def trained_on(self, items: Iterable[Item]) -> np.ndarray:
        """Whether it saw each cleaned item's label in training. Formats 1 to 3 record none."""
        return np.isin(fingerprints(item.texts for item in items), self.seen)


def scores(model: str, weights: Weights, sentences: Sequence[np.ndarray]) -> np.ndarray:
    """Both warrants' scores, from the encoded claims, reasons, first and second warrants."""
    equations, do = models.MODELS[model], NumpyOperations(weights)
    argument = equations.argument(do, [sentences[FIELDS.index(x)] for x in equations.reads])
    return equations.scores(do, argument, sentences[2:])


@dataclass
class WarrantModel(WarrantPredictor):
    """A model on word vectors. No item's prediction depends on any other item.

    In the authors' code, a sentence that is not the longest of its batch is padded, which floors
    its vector at zero. A model that was trained so (`zero_padded`) floors every sentence's vector,
    as if each had a longer neighbour. With batches of 16, nearly all sentences had one in training.
    """

    model: str
    weights: Weights
    vectors: WordVectors
    training: dict[str, Any]
    seen: Any = ()
    # Only a model that is saved from a run differs from these defaults.
    zero_padded: bool = False
    run_vectors: RunVectors | None = None
    boundary_tokens: tuple[str, ...] = (START, END)  # InferSent omits any that has no vector

    def answer(self, chunk: list[Item], threshold: Any = None, cached: bool = False) -> Answers:
        """An item gets NaN if too little of it can be read."""
        items, vocabulary = list(map(cleaned, chunk)), Vocabulary()
        read = tokens_of if self.training.get("cleans_texts") else tokenize
        texts = [read(text) for item in items for text in item.texts]
        start, end = ([x] if x in self.boundary_tokens else [] for x in (START, END))
        sentences = [vocabulary.add(start + tokens + end) for tokens in texts]

        words = vocabulary.words
        matrix = vectors_or_random(words, self.vectors, under_prefix("boundary.", self.weights))
        known = set(compress(words, self.vectors.rows(words) != MISSING))
        if self.run_vectors:
            self.run_vectors.write_into(matrix, words)
            known |= self.run_vectors.rows.keys() & words
        # In double precision, so that not even rounding ties a prediction to its neighbours.
        encoder = under_prefix("encoder.", self.weights)
        encoded = bilstm_max(encoder, matrix.astype(float), sentences)
        encoded = encoded.clip(min=0) if self.zero_padded else encoded
        by_field = [encoded[place::4] for place in range(4)]
        probabilities = to_probabilities(scores(self.model, self.weights, by_field))

        known = set(filter(bundled.is_word, known)) - {START, END}
        lacking = np.fromiter(map(known.isdisjoint, texts), bool).reshape(-1, 4)
        # A run scores every item, so its model refuses only those with nothing to choose by.
        refused = lacking[:, 2:].all(axis=1) if self.run_vectors else lacking.any(axis=1)
        probabilities[refused] = np.nan
        return Answers(probabilities, self.trained_on(items), coverage(texts, known))

    def save(self, path: Path | str) -> None:
        tensors = with_prefix("network.", self.weights) | bundled.to_tensors(self.vectors)
        if self.run_vectors:
            tensors |= self.run_vectors.to_tensors()
        names = ("model", "training", "zero_padded", "boundary_tokens")
        description = {name: getattr(self, name) for name in names} | {"vectors": self.vectors.name}
        save_tensors(Path(path), KIND, tensors | {"seen": self.seen}, description)

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "WarrantModel":
        return cls(
            description["model"],
            under_prefix("network.", tensors),
            bundled.from_tensors(description["vectors"], tensors),
            description["training"],
            tensors.get("seen", ()),
            description.get("zero_padded", False),
            RunVectors.from_tensors(tensors) if "run_vectors.words" in tensors else None,
            description.get("boundary_tokens", (START, END)),
        )


def from_run(
    settings: Settings,
    inputs: Inputs,
    weights: Weights,
    vectors: WordVectors,
    training: Mapping[str, Any],
) -> WarrantModel:
    """The model of a run that was made with `keep_weights`.

    `vectors` are the run's. The model keeps the most frequent of them, so that it can
    read words that the run never saw. `training` holds the facts that `describe` shows.
    """
    words, network = inputs.words, dict(weights)
    train, dev = inputs.splits["train"], inputs.splits["dev"]
    items = [
        [
            " ".join(words[x] for x in sentence if words[x] not in (START, END))
            for sentence in item[:4]
        ]
        for item in (*train, *dev)
    ]
    # An item's warrants differ in few words, so they count as one text.
    shared = bundled.shared_words(
        text.split()
        for claim, reason, *warrants in items
        for text in (claim, reason, " ".join(warrants))
    )
    matrix = network.pop("word_vectors", inputs.matrix)
    # An unknown word's random vector can be drawn again, unless training has changed it.
    is_kept = (matrix != inputs.matrix).any(axis=1) & [word.lower() in shared for word in words]
    is_kept |= (vectors.rows(words) != MISSING) | [word in (START, END) for word in words]
    claim = [words[token] for token in train[0].claim]
    facts = {
        "settings": asdict(settings),
        "items": max(1, len(train) // 2) if settings.training_set == "half" else len(train),
        "dev_items": len(dev),
        "frequent_words": bundled.FREQUENT_WORDS,
        "versions": versions(),
    }
    return WarrantModel(
        settings.model,
        network,
        bundled.subset(vectors, words),
        {**training, **facts},
        np.unique(fingerprints(items)),
        settings.zero_padded,
        RunVectors.select(words, matrix, is_kept),
        tuple(token for token in (START, END) if token in claim),
    )
