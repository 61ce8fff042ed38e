"""A trained argument model that predicts in NumPy, and its file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from arct_dynet import models
from arct_dynet.data.inputs import Inputs
from arct_dynet.data.items import FIELDS, Item
from arct_dynet.settings import Settings
from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.tokens import clean, tokenize
from embeddings.vectors import bundled
from embeddings.vectors.run_vectors import RunVectors
from embeddings.vectors.table import MISSING, WordVectors
from embeddings.vectors.vocabulary import END, START, Sentence, Vocabulary, vectors_or_random
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import building_model, load_tensors, save_tensors
from experiment_kit.user_files.coverage import Coverage
from experiment_kit.user_files.predictions import Answers, in_chunks

KIND = "argument model"
MODELS = tuple(models.MODELS)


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
    return replace(item, claim=claim, reason=reason, warrant0=first, warrant1=second)


def scores(model: str, weights: Weights, sentences: Sequence[np.ndarray]) -> np.ndarray:
    """Both warrants' scores, from the encoded claims, reasons, first and second warrants."""
    equations, do = models.MODELS[model], NumpyOperations(weights)
    argument = equations.argument(do, [sentences[FIELDS.index(x)] for x in equations.reads])
    return equations.scores(do, argument, sentences[2:])


@dataclass(frozen=True)
class WarrantModel:
    """A model on word vectors. No item's prediction depends on any other item.

    In the authors' code, a sentence that is not the longest of its batch is padded, which floors
    its vector at zero. A model that was trained so (`zero_padded`) floors every sentence's vector,
    as if each had a longer neighbour. With batches of 16, nearly all sentences had one in training.
    """

    model: str
    weights: Weights
    vectors: WordVectors
    training: dict[str, Any] = field(default_factory=dict)
    # Only a model that is saved from a run differs from these defaults.
    zero_padded: bool = False
    run_vectors: RunVectors | None = None
    boundary_tokens: tuple[str, ...] = (START, END)  # InferSent omits any that has no vector

    def probabilities(self, items: Sequence[Item]) -> np.ndarray:
        """A column for each warrant. An item gets NaN if too little of it can be read."""
        return in_chunks(lambda chunk: self.answer(chunk).probabilities, items, 2)

    def answer(self, items: Iterable[Item]) -> Answers:
        vocabulary = Vocabulary()
        start = [START] if START in self.boundary_tokens else []
        end = [END] if END in self.boundary_tokens else []
        texts = (text for item in items for text in cleaned(item).texts)
        sentences = [vocabulary.add([*start, *tokenize(text), *end]) for text in texts]
        words = vocabulary.words

        encoded = self._encode(words, sentences)
        by_field = [encoded[place :: len(FIELDS)] for place in range(len(FIELDS))]
        probabilities = softmax(scores(self.model, self.weights, by_field), axis=1)

        known = self._known(words)
        has_known_word = np.array([known[list(sentence)].any() for sentence in sentences], bool)
        probabilities[~self._can_answer(has_known_word.reshape(-1, len(FIELDS)))] = np.nan
        tokens = (words[number] for sentence in sentences for number in sentence)
        coverage = Coverage.of(tokens, dict(zip(words, known, strict=True)).__getitem__)
        return Answers(probabilities, coverage=coverage)

    def _can_answer(self, has_known_word: np.ndarray) -> np.ndarray:
        """`has_known_word` has a row for each item, and a column for each of its texts."""
        if self.run_vectors is None:
            return np.asarray(has_known_word.all(axis=1))
        # A run scores every item, so its model refuses only those with nothing to choose by.
        warrants = [FIELDS.index("warrant0"), FIELDS.index("warrant1")]
        return np.asarray(has_known_word[:, warrants].any(axis=1))

    def _encode(self, words: list[str], sentences: Sequence[Sentence]) -> np.ndarray:
        matrix = vectors_or_random(words, self.vectors, under_prefix("boundary.", self.weights))
        if self.run_vectors:
            self.run_vectors.write_into(matrix, words)
        # In double precision, so that not even rounding ties a prediction to its neighbours.
        encoder = under_prefix("encoder.", self.weights)
        encoded = bilstm_max(encoder, matrix.astype(float), sentences)
        return encoded.clip(min=0) if self.zero_padded else encoded

    def _known(self, words: list[str]) -> np.ndarray:
        """True for each real word that has a vector, or learnt one in training."""
        has_vector = self.vectors.rows(words) != MISSING
        if self.run_vectors:
            has_vector |= np.array([word in self.run_vectors for word in words], bool)
        is_word = [bundled.is_word(word) and word not in (START, END) for word in words]
        return has_vector & np.array(is_word, bool)

    def save(self, path: Path | str) -> None:
        tensors = with_prefix("network.", self.weights) | bundled.to_tensors(self.vectors)
        if self.run_vectors:
            tensors |= self.run_vectors.to_tensors()
        description = {
            "model": self.model,
            "vectors": self.vectors.name,
            "training": self.training,
            "zero_padded": self.zero_padded,
            "boundary_tokens": self.boundary_tokens,
        }
        save_tensors(Path(path), KIND, tensors, description)

    @classmethod
    def load(cls, path: Path | str) -> "WarrantModel":
        with building_model(path):
            return cls.from_tensors(*load_tensors(Path(path), KIND))

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "WarrantModel":
        model = cls(
            description["model"],
            under_prefix("network.", tensors),
            bundled.from_tensors(description["vectors"], tensors),
            description["training"],
            description.get("zero_padded", False),
            RunVectors.from_tensors(tensors) if "run_vectors.words" in tensors else None,
            tuple(description.get("boundary_tokens", (START, END))),
        )
        model.probabilities([Item("a", "a", "a", "a")])  # fails now if the shapes do not fit
        return model


def from_run(
    settings: Settings,
    inputs: Inputs,
    weights: Weights,
    vectors: WordVectors | None,
    training: Mapping[str, Any],
    *,
    frequent_words: int = bundled.FREQUENT_WORDS,
) -> WarrantModel:
    """The model of a run that was made with `keep_weights`.

    `vectors` are the run's. The model keeps the first `frequent_words` of them, so that it can
    read words that the run never saw. `training` holds the facts that `describe` shows.
    """
    if vectors is None:
        raise ValueError("an argument model cannot be saved without the run's word vectors")
    words, network = list(inputs.words), dict(weights)
    matrix = network.pop("word_vectors", inputs.matrix)
    # An unknown word's random vector can be drawn again, unless training has changed it.
    is_kept = (vectors.rows(words) != MISSING) | (matrix != inputs.matrix).any(axis=1)
    is_kept |= np.array([word in (START, END) for word in words])

    sentences = [getattr(item, name) for item in inputs.splits["train"] for name in FIELDS]
    boundary_tokens = tuple(
        token
        for token, place in ((START, 0), (END, -1))
        if all(words[sentence[place]] == token for sentence in sentences)
    )
    items = len(inputs.splits["train"])
    facts = {
        "settings": asdict(settings),
        "items": max(1, items // 2) if settings.training_set == "half" else items,
        "dev_items": len(inputs.splits["dev"]),
        "frequent_words": frequent_words,
        "versions": versions(),
    }
    return WarrantModel(
        settings.model,
        network,
        bundled.subset(vectors, words, frequent_words),
        {**training, **facts},
        settings.zero_padded,
        RunVectors.select(words, matrix, is_kept),
        boundary_tokens,
    )
