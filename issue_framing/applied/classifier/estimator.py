"""The frame classifier as a scikit-learn estimator."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from embeddings.options import word_vectors
from embeddings.pretrained import SentenceModel
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.engine import Engine
from experiment_kit.user_files.estimators import Estimator, as_text
from experiment_kit.user_files.predictions import chunks
from issue_framing.applied.classifier.codebook import (
    SHIPPED_NAME,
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
from issue_framing.applied.labels import Labels, indicator_matrix, labels_of, means_no_frame
from issue_framing.applied.reading import warn_of_doubtful_labels
from issue_framing.applied.standard_metric import standard_f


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
    because scikit-learn needs an answer. The trained `model_` abstains on such a text.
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
        gold, columns, classes = self._read_y([None] * len(tokens) if y is None else y, codebook)
        if len(gold) != len(tokens):
            raise ValueError(f"X has {len(tokens):,} texts, but y has {len(gold):,} entries")
        warn_of_doubtful_labels([(f"y[{at}]", x) for at, x in enumerate(gold)], codebook)
        rows = list(map(Post, tokens, gold))
        if codebook:
            target = [list(row.tokens) for row in rows if not row.labels] + target
        posts = [row for row in rows if row.labels]
        data = TrainingData(posts, unlabelled=target, codebook=codebook, labels=columns)
        model = fit_classifier(data, self._vectors(), settings)
        # These let `load` restore what the trained model does not show. None of them is a path.
        parameters: dict[str, Any] = {
            "vectors": self.vectors and Path(self.vectors).name,
            "sentence_encoder": self.sentence_encoder,
            "label_separator": self.label_separator,
        }
        if isinstance(self.codebook, Mapping):
            parameters["codebook"] = {str(frame): x for frame, x in self.codebook.items()}
        elif self.codebook == SHIPPED_NAME:
            parameters["codebook"] = SHIPPED_NAME
        model.training |= {
            "classes": [classes.get(label, label) for label in model.labels],
            "columns": columns,
            "parameters": json.loads(json.dumps(parameters, default=_plain)),
        }
        return self._adopt(model)

    def _codebook(self) -> Codebook:
        if not isinstance(self.codebook, Mapping):
            return read_codebook(self.codebook) if self.codebook else {}
        return build_codebook("codebook", tree_entries("codebook", self.codebook))

    def _read_y(self, y: Any, codebook: Codebook) -> tuple[list[Labels], list[str], dict[str, Any]]:
        """Return each text's labels and an indicator matrix's columns, as the model names them.

        The third value maps each such name to the user's own, which may be shorter or a number.
        """
        y, columns = y if hasattr(y, "ndim") else list(y), []
        if (matrix := indicator_matrix(y)) is not None:
            frames = [frame for frame in codebook if not means_no_frame(frame)]
            names = getattr(y, "columns", frames or range(matrix.shape[1]))
            columns = [name for name in names if not means_no_frame(str(name))]
        gold, given = (
            labels_of(y, known, self.multi_label, columns, self.label_separator)
            for known in (list(codebook), [])
        )
        # pandas turns the code 7 into 7.0 when its column has a gap.
        name_of = {x: str(x).removesuffix(".0") for x in chain(*gold) if isinstance(x, float)}
        # `cross_val_predict` numbers the labels in alphabetical order before it calls `fit`.
        is_numbered = isinstance(y, np.ndarray) and {*chain(*gold)} == {*range(len(codebook))}
        if is_numbered and "0" not in codebook:
            name_of = dict(enumerate(sorted(codebook)))
        named = [tuple(name_of.get(label, str(label)) for label in each) for each in gold]
        keys = self.codebook if isinstance(self.codebook, Mapping) else ()
        classes = {str(label): label for label in chain(keys, columns)}
        for ours, theirs in zip(named, given, strict=True):
            if len(ours) == len(theirs):
                classes.update(zip(ours, theirs, strict=True))
        return named, list(map(str, columns)), classes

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
        if isinstance(codebook := given["codebook"], Mapping):  # JSON turns numbers into strings
            numbers = {str(label): label for label in training.get("classes", ())}
            given["codebook"] = {numbers.get(x, x): seeds for x, seeds in codebook.items()}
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
        chosen, classes = model.choose(probabilities), self.classes_.tolist()
        by_name = {str(label): label for label in classes}  # 7 and "7" are one label
        given = labels_of(
            y, list(by_name), model.multi_label, classes, self.label_separator, bool(self.codebook)
        )
        gold = [{by_name.get(str(label), label) for label in each} for each in given]
        if not any(gold):
            raise ValueError("y has no label to score against")
        weights = np.multiply(1 if sample_weight is None else sample_weight, list(map(bool, gold)))
        unknown = {x for x in chain(*gold) if x not in classes and not means_no_frame(str(x))}
        truth = np.array([[x in each for x in [*classes, *unknown]] for each in gold])
        chosen = np.pad(chosen, [(0, 0), (0, len(unknown))])
        if model.multi_label:
            return standard_f(truth, chosen, weights)["micro_f"]
        return float(np.average((truth & chosen).any(axis=1), weights=weights))


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, Iterable) else str(value)


def _texts(texts: Any) -> list[str]:
    if isinstance(texts, str) or len(getattr(texts, "shape", ())) > 1:
        raise ValueError(
            'expected a one-dimensional sequence of texts, such as a list or table["text"]'
        )
    return list(map(as_text, texts))
