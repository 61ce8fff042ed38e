"""The argument model as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet.classifier.fitting import fit
from arct_dynet.classifier.model import WarrantModel
from arct_dynet.data.items import FIELDS, Item, parse_label
from arct_dynet.experiments.catalogue import USER_DEFAULTS
from embeddings.options import word_vectors
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.classifiers.estimators import Estimator, as_text
from experiment_kit.engine import Engine


class WarrantClassifier(Estimator):
    """Each row of `X` is (claim, reason, warrant0, warrant1), or has those keys; `y` is 0 or 1.

    `vectors` and `encoder` are as on the command line. An item of which a text has no known word
    gets equal probabilities.
    """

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
    ) -> None:
        self.vectors, self.model, self.encoder, self.size = vectors, model, encoder, size
        self.learning_rate, self.max_epochs = learning_rate, max_epochs
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state

    def fit(self, X: Any, y: Any) -> "WarrantClassifier":
        items = [
            replace(item, label=parse_label(f"y[{number}]", label))
            for number, (item, label) in enumerate(zip(_items(X), y, strict=True))
        ]
        chosen = {x: getattr(self, x) for x in ("model", "size", "learning_rate", "max_epochs")}
        vectors = word_vectors(self.vectors)
        self.model_ = fit(
            *(items, [], vectors, replace(USER_DEFAULTS, **chosen)),
            encoder_file=Path(self.encoder) if self.encoder else None,
            frequent_words=self.frequent_words,
            seed=self.seed(),
            engine=Engine(device=self.device),
        )
        self.classes_ = np.arange(2)
        return self

    @classmethod
    def load(cls, path: Path | str) -> "WarrantClassifier":
        estimator = cls()
        estimator.model_, estimator.classes_ = WarrantModel.load(path), np.arange(2)
        return estimator

    def _probabilities(self, X: Any) -> np.ndarray:
        return self.model_.probabilities(_items(X))


def _items(rows: Any) -> list[Item]:
    if hasattr(rows, "columns"):  # a data frame
        rows = (rows[list(FIELDS)] if set(FIELDS) <= set(rows.columns) else rows).to_numpy()
    items = []
    for row in rows:
        texts = [row[field] for field in FIELDS] if isinstance(row, Mapping) else row
        if isinstance(texts, str) or len(texts) != len(FIELDS):
            raise ValueError(f"each row of X must hold {', '.join(FIELDS)}")
        claim, reason, first, second = map(as_text, texts)
        items.append(Item(claim, reason, first, second))
    return items
