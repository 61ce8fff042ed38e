"""What every saved framing model offers, once it can answer a chunk of texts."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from experiment_kit.user_files.predictions import Answers, in_chunks


class FramePredictor:
    """A subclass has `labels`, and defines `answer`."""

    labels: list[str]

    def answer(
        self, chunk: Iterable[str], threshold: float | None = None, cached: bool = False
    ) -> Answers:
        """All that the model says about texts that are few enough to hold in memory at once."""
        raise NotImplementedError

    def probabilities(self, texts: Iterable[str], cached: bool = True) -> np.ndarray:
        """A column for each of `labels`. A text with no known word gets a row of NaN.

        `cached` lets a sentence encoder keep its features on disk.
        """

        def compute(chunk: list[str]) -> np.ndarray:
            return self.answer(chunk, cached=cached).probabilities

        return in_chunks(compute, list(texts), len(self.labels))

    def choose(self, probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """True for each row's likeliest label, if that reaches `threshold`."""
        is_best = np.arange(len(self.labels)) == probabilities.argmax(axis=1)[:, None]
        return is_best & (probabilities >= (threshold or 0))

    def predict_labels(
        self, texts: Iterable[str], threshold: float | None = None
    ) -> list[tuple[str, ...]]:
        """Each text's labels. It has none if it has no known word, or none reaches `threshold`."""
        chosen = self.choose(self.probabilities(texts), threshold)
        return [tuple(compress(self.labels, row)) for row in chosen]

    def predict(self, texts: Iterable[str], threshold: float | None = None) -> list[str | None]:
        """`predict_labels` as one string for each text, or None."""
        return ["; ".join(labels) or None for labels in self.predict_labels(texts, threshold)]
