"""The three scorers that a classifier combines. Each predicts in NumPy, from its arrays alone."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import Weights, under_prefix
from embeddings.vectors.bundled import is_word
from experiment_kit.classifiers.regression import logistic_regression
from issue_framing.classifier.texts import Texts, unit_rows

MAX_TERMS = 50_000
BEST_WORDS = 2

Gold = Sequence[Sequence[int]]


class Member:
    def __init__(self, arrays: Weights) -> None:
        self.arrays = arrays

    def scores(self, texts: Texts) -> np.ndarray:
        """A row for each text and a column for each label."""
        raise NotImplementedError


class Seeds(Member):
    """A frame's score is the mean of a text's two best cosine similarities to its seed words.

    Vectors are centred first, or every word would resemble every other. Scores are standardised
    frame by frame, or the frame with the most everyday seeds would win.
    """

    @classmethod
    def fit(cls, seeds: Sequence[np.ndarray], texts: Texts) -> "Seeds":
        centre = texts.mean_vector()
        starts = np.cumsum([0, *map(len, seeds)])[:-1]
        centred = unit_rows(np.concatenate(seeds) - centre)
        arrays = {"centre": centre, "seeds": centred, "starts": starts}
        raw = cls(arrays)._raw_scores(texts)
        return cls(arrays | {"mean": raw.mean(axis=0), "spread": np.maximum(raw.std(axis=0), 1e-3)})

    def _similarities(self, texts: Texts) -> np.ndarray:
        """Of each word to each frame's nearest seed."""
        cosines = unit_rows(texts.matrix - self.arrays["centre"]) @ self.arrays["seeds"].T
        return np.maximum.reduceat(cosines, self.arrays["starts"], axis=1)

    def _raw_scores(self, texts: Texts) -> np.ndarray:
        similarities = self._similarities(texts)
        scores = np.zeros((len(texts), similarities.shape[1]))
        for row, sentence in zip(scores, texts.sentences, strict=True):
            if sentence:
                best = np.sort(similarities[list(set(sentence))], axis=0)[-BEST_WORDS:]
                row[:] = best.sum(axis=0) / len(best)
        return scores

    def scores(self, texts: Texts) -> np.ndarray:
        return (self._raw_scores(texts) - self.arrays["mean"]) / self.arrays["spread"]

    def evidence(self, texts: Texts, frames: Sequence[int]) -> list[list[str]]:
        """The words of each text that make up its score for the given frame."""
        similarities, found = self._similarities(texts), []
        for tokens, frame in zip(texts.tokens, frames, strict=True):
            words = {texts.ids[x]: x for x in tokens if x in texts.ids and is_word(x)}
            ranked = sorted(zip(-similarities[list(words), frame], words.values(), strict=True))
            found.append([word for _, word in ranked[:BEST_WORDS]])
        return found


def _lower(tokens: Sequence[str]) -> list[str]:
    return [token.lower() for token in tokens]


class Linear(Member):
    """Logistic regression on tf-idf and the mean word vector, which needs few examples."""

    @classmethod
    def fit(
        cls, texts: Texts, gold: Gold, classes: int, strength: float, balanced: bool = False
    ) -> "Linear":
        counted = TfidfVectorizer(analyzer=_lower, max_features=MAX_TERMS).fit(texts.tokens)
        terms = counted.get_feature_names_out()
        stored = np.frombuffer("\n".join(terms).encode(errors="replace"), np.uint8)
        arrays = {"terms": stored, "idf": counted.idf_, "centre": texts.mean_vector()}
        features = sparse.hstack(cls(arrays)._features(texts), format="csr")
        rows, labels = zip(*((row, x) for row, each in enumerate(gold) for x in each), strict=True)
        weighting = "balanced" if balanced else None
        regression = logistic_regression(strength, max_iter=300, class_weight=weighting)
        regression.fit(features[list(rows)], labels, sample_weight=[1 / len(gold[x]) for x in rows])
        # A label without examples stays unlikely; two labels share one row of coefficients.
        weight, bias = np.zeros((classes, features.shape[1])), np.full(classes, -4.0)
        signs = np.array([-0.5, 0.5]) if len(regression.classes_) == 2 else np.ones(1)
        weight[regression.classes_] = regression.coef_ * signs[:, None]
        bias[regression.classes_] = regression.intercept_ * signs
        return cls(arrays | {"weight": weight, "bias": bias})

    @cached_property
    def terms(self) -> dict[str, int]:
        terms = self.arrays["terms"].tobytes().decode().split("\n")
        return {term: column for column, term in enumerate(terms)}

    @cached_property
    def _vectoriser(self) -> TfidfVectorizer:
        vectoriser = TfidfVectorizer(analyzer=_lower, vocabulary=self.terms, sublinear_tf=True)
        vectoriser.idf_ = self.arrays["idf"]
        return vectoriser

    def _features(self, texts: Texts) -> tuple[sparse.csr_array, np.ndarray]:
        tf_idf = sparse.csr_array(self._vectoriser.transform(texts.tokens or [[]]))[: len(texts)]
        return tf_idf, unit_rows(texts.counts @ (texts.matrix - self.arrays["centre"]))

    def scores(self, texts: Texts) -> np.ndarray:
        tf_idf, means = self._features(texts)
        for_terms, for_means = np.split(self.arrays["weight"], [tf_idf.shape[1]], axis=1)
        return tf_idf @ for_terms.T + means @ for_means.T + self.arrays["bias"]


class Network(Member):
    """A BiLSTM-max with one output layer, which learns word order given enough examples."""

    def scores(self, texts: Texts) -> np.ndarray:
        encoded = bilstm_max(under_prefix("encoder.", self.arrays), texts.matrix, texts.sentences)
        return encoded @ self.arrays["main.weight"].T + self.arrays["main.bias"]


MEMBERS: dict[str, type[Member]] = {"seeds": Seeds, "linear": Linear, "network": Network}
