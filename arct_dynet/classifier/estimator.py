"""The argument model as a scikit-learn estimator."""

from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from arct_dynet.classifier.estimator_items import items_of, labels_of
from arct_dynet.classifier.fitting import fit
from arct_dynet.classifier.loading import AnyModel, load_model
from arct_dynet.classifier.nli_model import NliWarrantModel, fit_nli
from arct_dynet.classifier.nli_scores import HeadSettings
from arct_dynet.data.items import Item
from arct_dynet.experiments.catalogue import USER_DEFAULTS
from embeddings.options import word_vectors
from embeddings.pretrained import NliModel
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.classifiers.estimators import Estimator
from experiment_kit.engine import Engine

SETTINGS = ("model", "size", "learning_rate", "max_epochs")


class WarrantClassifier(Estimator):
    """Each row of `X` is (claim, reason, warrant0, warrant1), or has those keys; `y` is 0 or 1.

    `vectors`, `encoder` and `nli_model` are as on the command line. With `nli_model`, `y` may be
    left out, and of the rest only `max_epochs`, `device` and `random_state` count. An item of
    which a text has no known word gets equal probabilities.
    """

    nli_model: Path | str | None = None  # for estimators pickled before this was a parameter

    def __init__(
        self,
        vectors: str | None = None,
        model: str = USER_DEFAULTS.model,
        encoder: Path | str | None = None,
        size: int = USER_DEFAULTS.size,
        learning_rate: float = USER_DEFAULTS.learning_rate,
        max_epochs: int = USER_DEFAULTS.max_epochs,
        frequent_words: int = FREQUENT_WORDS,
        device: str = "cpu",
        random_state: int | None = 1,
        nli_model: Path | str | None = None,
    ) -> None:
        self.vectors, self.model, self.encoder, self.size = vectors, model, encoder, size
        self.learning_rate, self.max_epochs = learning_rate, max_epochs
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state
        self.nli_model = nli_model

    def fit(self, X: Any, y: Any = None) -> "WarrantClassifier":
        for name, least in (("size", 1), ("max_epochs", 1), ("frequent_words", 0)):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        check_scalar(
            self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither"
        )
        if y is None and not self.nli_model:
            raise ValueError("y is needed, unless nli_model is given")
        items, (labels, classes) = items_of(X), ([], [0, 1]) if y is None else labels_of(y)
        if y is not None and len(labels) != len(items):
            raise ValueError(f"X has {len(items)} rows, but y has {len(labels)}")
        labelled = [replace(item, label=x) for item, x in zip(items, labels, strict=False)]
        model = self._fit_nli(labelled) if self.nli_model else self._fit_lstm(labelled)
        model.training["classes"] = classes
        return self._adopt(model)

    def _fit_lstm(self, items: list[Item]) -> AnyModel:
        # As plain numbers, since a search may pass NumPy's and the model's file holds JSON.
        chosen = {name: np.asarray(getattr(self, name)).item() for name in SETTINGS}
        settings = replace(USER_DEFAULTS, **chosen)
        model = fit(
            *(items, [], word_vectors(self.vectors), settings),
            encoder_file=Path(self.encoder) if self.encoder else None,
            frequent_words=int(self.frequent_words),
            seed=self.seed(),
            engine=Engine(device=self.device),
        )
        model.training["vectors"] = self.vectors and str(self.vectors)
        return model

    def _fit_nli(self, items: list[Item]) -> AnyModel:
        transformer = NliModel.open(str(self.nli_model), device=Engine(device=self.device).device)
        settings = HeadSettings(max_epochs=int(self.max_epochs))
        return fit_nli(items, [], transformer, settings, seed=self.seed())

    def _adopt(self, model: AnyModel) -> "WarrantClassifier":
        self.model_, self.classes_ = model, np.array(model.training.get("classes", [0, 1]))
        return self

    @classmethod
    def load(
        cls, path: Path | str, nli_model: Path | str | None = None, device: str = "cpu"
    ) -> "WarrantClassifier":
        """With the parameters that it was trained with, as far as the file records them.

        `nli_model` says where its transformer is now.
        """
        model = load_model(path, nli_model, device)
        recorded = {"random_state": model.training.get("seed", 1)} | model.training
        recorded |= recorded.get("settings", {})
        names = [*SETTINGS, "vectors", "encoder", "frequent_words", "random_state"]
        if isinstance(model, NliWarrantModel):
            names = ["nli_model", "max_epochs", "random_state"]
            recorded["nli_model"] = model.transformer.name
        return cls(device=device, **{x: recorded[x] for x in names if x in recorded})._adopt(model)

    def _probabilities(self, X: Any) -> np.ndarray:
        return self.model_.probabilities(items_of(X))
