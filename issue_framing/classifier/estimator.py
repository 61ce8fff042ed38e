"""The frame classifier as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.options import word_vectors
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.classifiers.estimators import Estimator, as_text
from experiment_kit.engine import Engine
from issue_framing.classifier.codebook import Codebook, checked, read_codebook
from issue_framing.classifier.fitting import fit
from issue_framing.classifier.model import FrameModel
from issue_framing.classifier.recipe import ClassifierSettings, Post, TrainingData, tokens_of


class FrameClassifier(Estimator):
    """`X` is a sequence of texts; `y` gives each a label or a list of labels.

    `vectors` is as for `--vectors`. `codebook` is a file, "policy-frames", or a mapping from
    frames to seed words; with one, `y` may be left out. A text with no known word gets equal
    probabilities. The trained `model_` can be saved, and abstains on such texts.
    """

    def __init__(
        self,
        vectors: str | None = None,
        codebook: Path | str | Mapping[str, str | Sequence[str]] | None = None,
        size: int = ClassifierSettings.size,
        max_epochs: int = ClassifierSettings.max_epochs,
        frequent_words: int = FREQUENT_WORDS,
        device: str = "cpu",
        random_state: int | None = 1,
    ) -> None:
        self.vectors, self.codebook = vectors, codebook
        self.size, self.max_epochs = size, max_epochs
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state

    def fit(
        self, X: Iterable[str], y: Any = None, unlabelled: Iterable[str] = ()
    ) -> "FrameClassifier":
        tokens, target = (list(map(tokens_of, _texts(each))) for each in (X, unlabelled))
        codebook = self._codebook()
        if y is None:
            material, gold = TrainingData(unlabelled=tokens + target, codebook=codebook), []
        else:
            gold = _labels(y)
            pairs = zip(tokens, gold, strict=True)
            posts = [Post(text, tuple(map(str, each))) for text, each in pairs if each]
            material = TrainingData(posts, unlabelled=target, codebook=codebook)
        vectors = word_vectors(self.vectors)
        engine = Engine(device=self.device)
        recipe = ClassifierSettings(
            self.size, self.max_epochs, self.seed(), self.frequent_words, engine
        )
        model = fit(material, vectors, recipe)
        # The model names its labels by strings; this restores numbers, also after loading.
        given = [*(self.codebook if isinstance(self.codebook, Mapping) else ()), *chain(*gold)]
        numbers = {str(label): label for label in given if isinstance(label, int | float)}
        model.training["classes"] = [numbers.get(label, label) for label in model.labels]
        return self._adopt(model)

    def _codebook(self) -> Codebook:
        if not isinstance(self.codebook, Mapping):
            return read_codebook(self.codebook) if self.codebook else {}
        texts = {x: y if isinstance(y, str) else ",".join(y) for x, y in self.codebook.items()}
        return checked("codebook", [("codebook", str(x), text) for x, text in texts.items()])

    def _adopt(self, model: FrameModel) -> "FrameClassifier":
        labels = np.array(model.training.get("classes", model.labels))
        self.model_, self.columns_ = model, np.argsort(labels)  # scikit-learn sorts its classes
        self.classes_ = labels[self.columns_]
        return self

    @classmethod
    def load(cls, path: Path | str) -> "FrameClassifier":
        return cls()._adopt(FrameModel.load(path))

    def _probabilities(self, X: Iterable[str]) -> np.ndarray:
        return self.model_.probabilities(_texts(X))[:, self.columns_]

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose prediction is one of their labels."""
        pairs = zip(self.predict(X).tolist(), _labels(y), strict=True)
        return float(np.average([guess in gold for guess, gold in pairs], weights=sample_weight))


def _labels(y: Any) -> list[list[Any]]:
    """Each text's labels, as plain values. A missing label is left out."""
    if getattr(y, "ndim", 1) > 1:
        if y.shape[1] > 1:
            raise ValueError("y must hold labels or lists of labels, not an indicator matrix")
        y = np.ravel(y)
    rows = [each if isinstance(each, list | tuple | set | np.ndarray) else [each] for each in y]
    plain = [[x.item() if isinstance(x, np.generic) else x for x in row] for row in rows]
    return [[label for label in row if as_text(label)] for row in plain]


def _texts(texts: Any) -> list[str]:
    if isinstance(texts, str) or len(getattr(texts, "shape", ())) > 1:
        raise ValueError("expected a one-dimensional sequence of texts")
    return list(map(as_text, texts))
