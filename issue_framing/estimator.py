"""The frame classifier as a scikit-learn estimator."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.options import VectorChoice
from embeddings.portable import FREQUENT_WORDS
from experiment_kit.engine import Engine
from experiment_kit.estimators import Classifier, as_text
from issue_framing.classifier.codebook import read_codebook, seed_words
from issue_framing.classifier.fitting import fit
from issue_framing.classifier.model import FrameModel
from issue_framing.classifier.recipe import Material, Post, Recipe
from issue_framing.classifier.texts import tokens_of


class FrameClassifier(Classifier):
    """`X` is a sequence of texts; `y` gives each a label or a list of labels.

    `vectors` is as for `--vectors`. `codebook` is a file, "policy-frames", or a mapping from
    frames to seed words; with one, `y` may be left out. A text with no known word gets equal
    probabilities. The trained `model_` can be saved, and abstains on such texts.
    """

    def __init__(
        self,
        vectors: str | None = None,
        codebook: Path | str | Mapping[str, str | Sequence[str]] | None = None,
        size: int = Recipe.size,
        max_epochs: int = Recipe.max_epochs,
        frequent_words: int = FREQUENT_WORDS,
        device: str = "cpu",
        random_state: int | None = 1,
    ) -> None:
        self.vectors, self.codebook, self.size, self.max_epochs = (
            vectors,
            codebook,
            size,
            max_epochs,
        )
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state

    def fit(
        self, X: Iterable[str], y: Any = None, unlabelled: Iterable[str] = ()
    ) -> "FrameClassifier":
        tokens, target = (list(map(tokens_of, _texts(each))) for each in (X, unlabelled))
        if y is None:
            material, originals = (
                Material(unlabelled=tokens + target, codebook=self._codebook()),
                {},
            )
        else:
            gold = [list(each) if np.ndim(each) else [each] for each in y]
            originals = {str(label): label for each in gold for label in each}
            pairs = zip(tokens, gold, strict=True)
            posts = [Post(text, tuple(map(str, each))) for text, each in pairs if each]
            material = Material(posts, unlabelled=target, codebook=self._codebook())
        vectors = VectorChoice(self.vectors, os.environ.get("FRAMING_ARCT_DATA")).load()
        engine = Engine(device=self.device)
        recipe = Recipe(self.size, self.max_epochs, self.seed(), self.frequent_words, engine)
        return self._adopt(fit(material, vectors, recipe), originals)

    def _codebook(self) -> dict[str, list[str]]:
        if isinstance(self.codebook, Mapping):
            entries = self.codebook.items()
            return {x: seed_words(y if isinstance(y, str) else ",".join(y)) for x, y in entries}
        return read_codebook(self.codebook) if self.codebook else {}

    def _adopt(self, model: FrameModel, originals: Mapping[str, Any]) -> "FrameClassifier":
        labels = np.array([originals.get(label, label) for label in model.labels])
        self.model_, self.columns_ = model, np.argsort(labels)  # scikit-learn sorts its classes
        self.classes_ = labels[self.columns_]
        return self

    @classmethod
    def load(cls, path: Path | str) -> "FrameClassifier":
        return cls()._adopt(FrameModel.load(path), {})

    def _probabilities(self, X: Iterable[str]) -> np.ndarray:
        return self.model_.probabilities(_texts(X))[:, self.columns_]

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose prediction is one of their labels."""
        hits = [guess in np.ravel(gold) for guess, gold in zip(self.predict(X), y, strict=True)]
        return float(np.average(hits, weights=sample_weight))


def _texts(texts: Any) -> list[str]:
    if isinstance(texts, str) or len(getattr(texts, "shape", ())) > 1:
        raise ValueError("expected a one-dimensional sequence of texts")
    return list(map(as_text, texts))
