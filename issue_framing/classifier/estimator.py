"""The frame classifier as a scikit-learn estimator."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.utils.validation import check_is_fitted

from embeddings.options import word_vectors
from embeddings.pretrained import SentenceModel
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.classifiers.estimators import Estimator, as_text
from experiment_kit.engine import Engine
from issue_framing.classifier.codebook import Codebook, build_codebook, read_codebook
from issue_framing.classifier.codebook_files import tree_entries
from issue_framing.classifier.estimator_labels import indicator_matrix, labels_of
from issue_framing.classifier.fitting import fit
from issue_framing.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.classifier.label_kinds import means_no_frame
from issue_framing.classifier.model import FrameModel
from issue_framing.classifier.texts import Vectors, tokens_of


class FrameClassifier(Estimator):
    """`X` is a sequence of texts; `y` gives each a label or a list of labels.

    `vectors` and `sentence_encoder` are as on the command line. `codebook` is a file,
    "policy-frames", or a mapping from frames to seed words; with one, `y` may be left out. A text
    with no known word gets equal probabilities. The trained `model_` abstains on such texts.

    With `multi_label`, `y` may also be an indicator matrix, and `predict` gives one. Its columns
    are `classes_`, and a text with no known word has a row of zeros.
    """

    # For estimators that were pickled before these were parameters.
    sentence_encoder: Path | str | None = None
    multi_label = False

    def __init__(
        self,
        vectors: str | None = None,
        codebook: Path | str | Mapping[str, str | Sequence[str]] | None = None,
        size: int = ClassifierSettings.size,
        max_epochs: int = ClassifierSettings.max_epochs,
        frequent_words: int = FREQUENT_WORDS,
        device: str = "cpu",
        random_state: int | None = 1,
        sentence_encoder: Path | str | None = None,
        multi_label: bool = False,
    ) -> None:
        self.vectors, self.codebook = vectors, codebook
        self.size, self.max_epochs = size, max_epochs
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state
        self.sentence_encoder, self.multi_label = sentence_encoder, multi_label

    def fit(
        self, X: Iterable[str], y: Any = None, unlabelled: Iterable[str] = ()
    ) -> "FrameClassifier":
        engine, multi_label = Engine(device=self.device), bool(self.multi_label)
        settings = ClassifierSettings(
            self.size, self.max_epochs, self.seed(), self.frequent_words, engine, multi_label
        )
        tokens, target = (list(map(tokens_of, _texts(each))) for each in (X, unlabelled))
        codebook = self._codebook()
        y = y if y is None or hasattr(y, "ndim") else list(y)
        columns = self._columns(y, codebook)
        if y is None:
            data, gold = TrainingData(unlabelled=tokens + target, codebook=codebook), []
        else:
            gold = labels_of(y, list(codebook), multi_label, columns)
            pairs = zip(tokens, gold, strict=True)
            posts = [Post(text, tuple(map(str, each))) for text, each in pairs if each]
            named = [str(column) for column in columns]
            data = TrainingData(posts, unlabelled=target, codebook=codebook, labels=named)
        model = fit(data, self._vectors(), settings)
        # The model names its labels by strings; this restores numbers, also after loading.
        frames = self.codebook if isinstance(self.codebook, Mapping) else ()
        numbers = {str(x): x for x in chain(frames, columns, *gold) if isinstance(x, int | float)}
        model.training["classes"] = [numbers.get(label, label) for label in model.labels]
        model.training["columns"] = [str(column) for column in columns]
        model.training["parameters"] = self._names_given()
        return self._adopt(model)

    def _codebook(self) -> Codebook:
        if not isinstance(self.codebook, Mapping):
            return read_codebook(self.codebook) if self.codebook else {}
        return build_codebook("codebook", tree_entries("codebook", self.codebook))

    def _columns(self, y: Any, codebook: Codebook) -> list[Any]:
        """The labels of an indicator matrix, whose order predictions must keep."""
        if y is None or (matrix := indicator_matrix(y)) is None:
            return []
        frames = [frame for frame in codebook if not means_no_frame(frame)]
        names = getattr(y, "columns", frames or range(matrix.shape[1]))
        return [name for name in names if not means_no_frame(str(name))]

    def _vectors(self) -> Vectors:
        if not self.sentence_encoder:
            return word_vectors(self.vectors)
        if self.vectors:
            raise ValueError("give vectors or sentence_encoder, not both")
        return SentenceModel.open(self.sentence_encoder, device=self.device)

    def _names_given(self) -> dict[str, Any]:
        """The parameters of which the model itself keeps only what they led to."""
        given = {name: getattr(self, name) for name in ("vectors", "sentence_encoder", "codebook")}
        if isinstance(self.codebook, Mapping):
            given["codebook"] = {str(frame): seeds for frame, seeds in self.codebook.items()}
        return json.loads(json.dumps(given, default=_plain))

    def _adopt(self, model: FrameModel) -> "FrameClassifier":
        classes = model.training.get("classes", model.labels)
        is_mixed = len({isinstance(label, str) for label in classes}) > 1
        # scikit-learn sorts its classes; here numbers come before strings.
        order = sorted(range(len(classes)), key=lambda x: (isinstance(classes[x], str), classes[x]))
        columns = [model.labels.index(name) for name in model.training.get("columns", ())]
        self.model_ = model
        self.columns_ = np.array(columns + [at for at in order if at not in columns])
        self.classes_ = np.array(classes, object if is_mixed else None)[self.columns_]
        return self

    @classmethod
    def load(
        cls, path: Path | str, sentence_encoder: Path | str | None = None, device: str = "cpu"
    ) -> "FrameClassifier":
        """With the parameters that it was trained with, as far as the file records them."""
        model = FrameModel.load(path, sentence_encoder, device)
        training, has_encoder = model.training, isinstance(model.vectors, SentenceModel)
        given = {
            "codebook": training.get("codebook") or None,
            "sentence_encoder": model.vectors.name if has_encoder else None,
            "random_state": training.get("seed", 1),
        }
        given |= training.get("settings", {}) | training.get("parameters", {})
        given["sentence_encoder"] = sentence_encoder or given["sentence_encoder"]
        if isinstance(codebook := given["codebook"], Mapping):
            classes = dict(zip(model.labels, training.get("classes", model.labels), strict=True))
            given["codebook"] = {classes.get(x, x): seeds for x, seeds in codebook.items()}
        return cls(device=device, multi_label=model.multi_label, **given)._adopt(model)

    def _probabilities(self, X: Iterable[str]) -> np.ndarray:
        probabilities = self.model_.probabilities(_texts(X))[:, self.columns_]
        return np.nan_to_num(probabilities) if self.model_.multi_label else probabilities

    def predict(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        if not self.model_.multi_label:
            return super().predict(X)
        return self.model_.choose(self.predict_proba(X)).astype(int)

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose prediction is among their labels; or with several, micro-F."""
        predicted, model, classes = self.predict(X), self.model_, self.classes_.tolist()
        by_name = {str(label): label for label in classes}  # 7 and "7" are one label
        given = labels_of(y, model.labels, model.multi_label, classes)
        gold = [{by_name.get(str(label), label) for label in each} for each in given]
        if not model.multi_label:
            hits = [guess in each for guess, each in zip(predicted.tolist(), gold, strict=True)]
            return float(np.average(hits, weights=sample_weight))
        unknown = {x for x in chain(*gold) if x not in classes and not means_no_frame(str(x))}
        truth = np.array([[x in each for x in [*classes, *unknown]] for each in gold], int)
        predicted = np.pad(predicted, [(0, 0), (0, len(unknown))])
        weights = None if sample_weight is None else np.repeat(sample_weight, truth.shape[1])
        return float(f1_score(truth.ravel(), predicted.ravel(), sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.multi_label
        return tags


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, Iterable) else str(value)


def _texts(texts: Any) -> list[str]:
    if isinstance(texts, str) or len(getattr(texts, "shape", ())) > 1:
        raise ValueError("expected a one-dimensional sequence of texts")
    return list(map(as_text, texts))
