"""What both scikit-learn estimators share."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted


def as_text(value: Any) -> str:
    """A missing value, None or NaN, is an empty text."""
    return "" if value is None or str(value) == "<NA>" or value != value else str(value)


class Estimator(ClassifierMixin, BaseEstimator):
    """Training runs in a child process, so fitting many times leaks none of DyNet's memory."""

    classes_: np.ndarray
    model_: Any
    random_state: Any

    def _probabilities(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.nan_to_num(self._probabilities(X), nan=1 / len(self.classes_))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: Path | str) -> None:
        """Write the file that the `predict` command reads."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
