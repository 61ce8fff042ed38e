"""What both scikit-learn estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from experiment_kit.storage.files import replacing


def as_text(value: Any) -> str:
    """A missing value, None or NaN, is an empty text."""
    return "" if value is None or str(value) == "<NA>" or value != value else str(value)


def bytes_of(model: Any) -> bytes:
    with file_holding(b"") as path:
        model.save(path)
        return path.read_bytes()


@contextmanager
def file_holding(content: bytes) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        yield path


class Estimator(ClassifierMixin, BaseEstimator):
    """Training runs in a child process, so fitting many times leaks none of DyNet's memory.

    A pickle holds the parameters and the bytes of the model's file. A subclass gives its public
    module as `__module__`, so that a pickle names nothing that may move.
    """

    classes_: np.ndarray
    model_: Any
    random_state: Any

    def _read(self, path: Path) -> None:
        """Take the model from its file, and leave any transformer to be found on first use."""
        raise NotImplementedError

    def _probabilities(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        unreadable = 0 if self.model_.multi_label else 1 / len(self.classes_)
        return np.nan_to_num(self._probabilities(X), nan=unreadable)

    def predict(self, X: Any) -> np.ndarray:
        """Return a label for each row, or for a multi-label model an indicator matrix."""
        probabilities = self.predict_proba(X)
        if self.model_.multi_label:
            return self.model_.choose(probabilities).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def save(self, path: Path | str) -> None:
        """Write the file that `predict` reads. Any other file of that name is kept beside it."""
        check_is_fitted(self)
        with replacing(Path(path)):
            self.model_.save(path)

    def __getstate__(self) -> dict[str, Any]:
        file = {"model_file": bytes_of(self.model_)} if hasattr(self, "model_") else {}
        return self.get_params() | file

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle lacks the parameters that came later.
        self.__dict__.update(type(self)().get_params(), **state)
        if content := self.__dict__.pop("model_file", None):
            with file_holding(content) as path:
                self._read(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.classifier_tags.multi_label = getattr(self, "multi_label", False)
        return tags
