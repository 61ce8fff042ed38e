"""The frame classifier as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from embeddings.options import word_vectors
from embeddings.pretrained import SentenceModel
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.engine import Engine
from experiment_kit.user_files.estimators import Estimator, as_text
from experiment_kit.user_files.predictions import chunks
from issue_framing.applied.classifier.codebook import (
    Codebook,
    build_codebook,
    read_codebook,
)
from issue_framing.applied.classifier.codebook_files import tree_entries
from issue_framing.applied.classifier.fitting import fit_classifier
from issue_framing.applied.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.applied.classifier.loading import AnyFrameModel, load_model, read_model
from issue_framing.applied.classifier.model import FrameModel
from issue_framing.applied.classifier.paper_systems import SavedLstm
from issue_framing.applied.classifier.texts import Vectors, tokens_of
from issue_framing.applied.labels import GivenLabels, labels_of, means_no_frame


class FrameClassifier(Estimator):
    """Our own classifier, as `issue-framing train` fits it, from labels, a codebook or both.

    It is not the paper's LSTM, which `issue_framing.run` trains, but `load` can open either.

    Args:
        vectors: Word vectors, named as for `--vectors`. The default is those in the folder
            `$FRAMING_ARCT_DATA`, or else GloVe 840B, which is a download of 2.2 GB.
        codebook: A file, "policy-frames", or a mapping from each frame to its seed words.
        size: The number of units in each direction of the BiLSTM. With 0, there is no network.
        max_epochs: The most epochs for which the network is trained.
        frequent_words: The number of word vectors that the model keeps, beyond those of the
            words in its training texts.
        device: "cpu" or "cuda".
        random_state: The seed for the dev split and for the network.
        sentence_encoder: In place of word vectors, a model on the Hugging Face hub or a folder.
            Write NAME@REVISION to pin a commit, tag or branch.
        multi_label: Give each frame its own probability, and predict any number of frames. Then
            `predict` returns an indicator matrix, whose columns are `classes_`.
        label_separator: The mark between the labels in one string of `y`. The default is ";" or
            "|". With "none", every string is one label.

    A text with no known word gets equal probabilities, or with `multi_label` a row of zeros,
    because scikit-learn needs an answer.
    """

    __module__ = "issue_framing"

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
        label_separator: str | None = None,
    ) -> None:
        self.vectors, self.codebook = vectors, codebook
        self.size, self.max_epochs = size, max_epochs
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state
        self.sentence_encoder, self.multi_label = sentence_encoder, multi_label
        self.label_separator = label_separator

    def fit(
        self, X: Iterable[str], y: Any = None, unlabelled: Iterable[str] = ()
    ) -> "FrameClassifier":
        """Train the classifier.

        Args:
            X: The texts, as a list or one column of a data frame.
            y: For each text a label, a list of labels, or None if it has no label. With
                `multi_label` it may be an indicator matrix. With a codebook it may be left out.
            unlabelled: Further texts like those that you will predict. A codebook is fitted to
                these and to all of `X`. Without a codebook, they train a domain adversary.
        """
        engine, multi_label = Engine(device=self.device), bool(self.multi_label)
        settings = ClassifierSettings(
            self.size, self.max_epochs, self.seed(), self.frequent_words, engine, multi_label
        )
        tokens, target = (list(map(tokens_of, _texts(each))) for each in (X, unlabelled))
        codebook = self._codebook()
        given = self._read_y([None] * len(tokens) if y is None else y, codebook)
        check_consistent_length(tokens, given.rows)
        rows = list(map(Post, tokens, given.rows))
        if codebook:
            target = [list(row.tokens) for row in rows if not row.labels] + target
        posts = [row for row in rows if row.labels]
        data = TrainingData(posts, unlabelled=target, codebook=codebook, labels=given.columns)
        model = fit_classifier(data, self._vectors(), settings)
        # These let `load` restore what the trained model does not show.
        model.training |= {
            "classes": [given.own.get(label, label) for label in model.labels],
            "columns": [label for label in given.columns if label in model.labels],
            "parameters": {
                "vectors": self.vectors and Path(self.vectors).name,
                "sentence_encoder": self.sentence_encoder and str(self.sentence_encoder),
                "label_separator": self.label_separator,
            },
        }
        return self._adopt(model)

    def _codebook(self) -> Codebook:
        if not isinstance(self.codebook, Mapping):
            return read_codebook(self.codebook) if self.codebook else {}
        return build_codebook("codebook", tree_entries("codebook", self.codebook))

    def _read_y(self, y: Any, codebook: Codebook) -> GivenLabels:
        given = labels_of(y, list(codebook), codebook, self.multi_label, self.label_separator)
        frames = self.codebook if isinstance(self.codebook, Mapping) else codebook
        # `cross_val_predict` numbers the sorted labels before it calls `fit`. Digits in a string
        # may have been sorted as numbers or as text.
        is_numbered = isinstance(y, np.ndarray) and {*given.own.values()} == {*range(len(frames))}
        if is_numbered and not any(isinstance(x, str) and x.isdecimal() for x in frames):
            names = list(map(str, sorted(frames)))
            rows = [tuple(names[given.own[label]] for label in each) for each in given.rows]
            return GivenLabels(rows, {name: number for number, name in enumerate(names)}, ())
        return given._replace(own={str(frame): frame for frame in frames} | given.own)

    def _vectors(self) -> Vectors:
        if not self.sentence_encoder:
            return word_vectors(self.vectors)
        if self.vectors:
            raise ValueError("give vectors or sentence_encoder, not both")
        return SentenceModel.open(self.sentence_encoder, device=self.device)

    def _adopt(self, model: AnyFrameModel) -> "FrameClassifier":
        classes = model.training.get("classes", model.labels)
        is_mixed = len({isinstance(label, str) for label in classes}) > 1
        # scikit-learn sorts its classes; here numbers come before strings.
        order = sorted(range(len(classes)), key=lambda x: (isinstance(classes[x], str), classes[x]))
        columns = map(model.labels.index, model.training.get("columns", ()))
        self.model_, self.columns_ = model, list(dict.fromkeys([*columns, *order]))
        self.classes_ = np.array(classes, object if is_mixed else None)[self.columns_]
        return self

    def _read(self, path: Path) -> None:
        self._adopt(read_model(path, self.device))

    @classmethod
    def load(
        cls, path: Path | str, sentence_encoder: Path | str | None = None, device: str = "cpu"
    ) -> "FrameClassifier":
        """Open a model from `save`, `issue-framing train` or `issue-framing run --save`.

        The estimator gets the parameters that the model was trained with, as far as the file
        records them. `sentence_encoder` says where the model's encoder is now, if it has moved.
        Calling `fit` again trains our own classifier, even if the file held the paper's model.
        """
        model = load_model(path, sentence_encoder, device)
        training = model.training
        given = {
            "codebook": training.get("codebook") or None,
            "random_state": training.get("seed", 1),
        }
        if isinstance(model.vectors, SentenceModel):
            given["sentence_encoder"] = model.vectors.name
        if isinstance(model, FrameModel):
            given |= training.get("settings", {}) | training.get("parameters", {})
        if sentence_encoder:
            given["sentence_encoder"] = sentence_encoder
        return cls(device=device, multi_label=model.multi_label, **given)._adopt(model)

    def _probabilities(self, X: Iterable[str]) -> np.ndarray:
        return self.model_.probabilities(_texts(X))[:, self.columns_]

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """Return each text's vector in the LSTM that `issue-framing run --save` kept.

        This is the top layer's last hidden state, from which the model predicts.
        """
        check_is_fitted(self)
        if not isinstance(lstm := getattr(self.model_, "system", None), SavedLstm):
            raise ValueError("only an LSTM from `issue-framing run --save` has sentence vectors")
        parts = [lstm.encode(self.model_.tokens(chunk)) for chunk in chunks(_texts(X))]
        return np.concatenate([lstm.encode([]), *parts])

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """Return the share of predictions that are among their text's labels.

        With `multi_label`, return the standard micro-F. A text without a label is left out.
        """
        probabilities, model = self.predict_proba(X), self.model_
        chosen, names = model.choose(probabilities), list(map(str, self.classes_))
        codebook = names if self.codebook else ()
        gold = labels_of(y, names, codebook, model.multi_label, self.label_separator).rows
        hits = [len({*x} & {*compress(names, y)}) for x, y in zip(gold, chosen, strict=True)]
        weights = np.multiply(1 if sample_weight is None else sample_weight, list(map(bool, gold)))
        if not model.multi_label:
            return float(np.average(hits, weights=weights))
        totals = chosen.sum(axis=1) + [sum(not means_no_frame(x) for x in each) for each in gold]
        return float(2 * weights @ hits / (weights @ totals or 1))


def _texts(texts: Any) -> list[str]:
    if isinstance(texts, str) or len(getattr(texts, "shape", ())) > 1:
        raise ValueError(
            'expected a one-dimensional sequence of texts, such as a list or table["text"]'
        )
    return list(map(as_text, texts))
