"""A classifier adds up the scores of its members. Each predicts in NumPy, from its arrays alone."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, pairwise
from typing import Any

import numpy as np

from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import Weights, under_prefix
from embeddings.vectors.bundled import is_word, shared_words
from embeddings.vectors.table import unit_rows
from issue_framing.applied.classifier.texts import Texts, Tokens
from issue_framing.applied.labels import indicators

MAX_TERMS = 50_000
MAX_TERM_WEIGHTS = 1_000_000  # bounds terms × labels, since the solver keeps some 30 copies
BEST_WORDS = 2
SEEDLESS_SCORE = 1.0  # in standard deviations
UNSEEN_SCORE = -4.0  # without a codebook, a label that has no example stays unlikely

Gold = Sequence[Sequence[int]]


@dataclass
class Member:
    arrays: Weights

    def scores(self, texts: Texts) -> np.ndarray:
        """A row for each text and a column for each label."""
        raise NotImplementedError


class Standardised(Member):
    """Similarities on one scale for all frames: in standard deviations from their common mean.

    A scale for each frame would make all frames about equally common. A frame without seeds always
    scores `SEEDLESS_SCORE`, so it leads where no other stands out.
    """

    def similarities(self, texts: Texts) -> np.ndarray:
        raise NotImplementedError

    def standardised(self, texts: Texts, has_seeds: Sequence[bool], factors: Any = 1) -> Member:
        """Each frame's similarities are first multiplied by its entry in `factors`."""
        found = (self.similarities(texts) * factors)[:, has_seeds]
        self.arrays["mean"] = np.where(has_seeds, found.mean() / factors, -SEEDLESS_SCORE)
        self.arrays["spread"] = np.where(has_seeds, max(found.std(), 1e-3) / factors, 1)
        return self

    def scores(self, texts: Texts) -> np.ndarray:
        return (self.similarities(texts) - self.arrays["mean"]) / self.arrays["spread"]


class Seeds(Standardised):
    """A frame's score is the mean of a text's two best cosine similarities to its seeds.

    Vectors are centred first, or every word would resemble every other.
    """

    @classmethod
    def fit(cls, seeds: Sequence[Sequence[np.ndarray]], texts: Texts) -> Member:
        """For each seed of each frame, `seeds` has a matrix with the vectors of its words."""
        centre = texts.mean_vector()
        # A frame without single words gets the centre, which resembles nothing once subtracted.
        words = [[seed[0] for seed in each if len(seed) == 1] or [centre] for each in seeds]
        arrays = {
            "centre": centre,
            "seeds": unit_rows(np.concatenate(words) - centre),
            "starts": np.cumsum([0, *map(len, words[:-1])]),
        }
        if found := [(frame, x) for frame, each in enumerate(seeds) for x in each if len(x) > 1]:
            frames, phrases = zip(*found, strict=True)
            arrays["phrases"] = unit_rows(np.concatenate(phrases) - centre)
            arrays["phrase_ends"] = np.cumsum(list(map(len, phrases)))
            arrays["phrase_frames"] = np.array(frames)
        # A phrase takes one of the two places, so it counts twice if no word can take the other.
        factors = np.array([1 if 1 in map(len, each) else BEST_WORDS for each in seeds])
        return cls(arrays).standardised(texts, list(map(bool, seeds)), factors)

    def _matches(self, texts: Texts) -> tuple[np.ndarray, dict[int, list[tuple[float, str]]]]:
        """Each word's similarity to each frame's nearest seed word, and each text's best runs."""
        arrays, words = self.arrays, unit_rows(texts.matrix - self.arrays["centre"])
        blocks = np.split(arrays["seeds"], arrays["starts"][1:])
        similarities = np.column_stack([(words @ block.T).max(axis=1) for block in blocks])
        return similarities, self._best_runs(texts, words) if "phrases" in arrays else {}

    def _best_runs(self, texts: Texts, vectors: np.ndarray) -> dict[int, list[tuple[float, str]]]:
        """For each frame that has phrases, each text's run of words that is most like one of them.

        A run is as like a phrase as its least alike word is to the word in that place. So "minimum
        salary" is near "minimum wage", and "our house" is far from "white house".
        """
        # All texts in a row, each ended by an empty word, which like an unknown one matches none.
        ended = [[*filter(is_word, tokens), ""] for tokens in texts.tokens]
        words, bounds = list(chain(*ended)), np.cumsum([0, *map(len, ended)])
        ids = np.array([texts.ids.get(word, -1) for word in words], int)
        phrases = np.split(self.arrays["phrases"], self.arrays["phrase_ends"])
        frames, runs = self.arrays["phrase_frames"], {}
        for frame in set(frames):
            best, lengths = np.full(len(ids), -1.0), np.zeros_like(ids)
            for phrase in compress(phrases, frames == frame):
                cosines = np.pad(phrase @ vectors.T, [(0, 0), (0, 1)], constant_values=-1)
                worst = np.min([row[np.roll(ids, -at)] for at, row in enumerate(cosines)], axis=0)
                lengths[worst > best] = len(phrase)
                best = np.maximum(best, worst)
            starts = [start + best[start:end].argmax() for start, end in pairwise(bounds)]
            runs[frame] = [(best[at], " ".join(words[at : at + lengths[at]])) for at in starts]
        return runs

    def similarities(self, texts: Texts) -> np.ndarray:
        of_words, runs = self._matches(texts)
        scores = np.zeros((len(texts.tokens), of_words.shape[1]))
        for number, sentence in enumerate(texts.sentences):
            if sentence:
                best = np.sort(of_words[list(set(sentence))], axis=0)[-BEST_WORDS:]
                for frame in runs:  # the run takes the place of the weaker word, if it is better
                    best[0, frame] = max(best[0, frame], runs[frame][number][0])
                scores[number] = best.mean(axis=0)
        return scores

    def evidence(self, texts: Texts, chosen: np.ndarray) -> list[str]:
        """The words of each text that make up its scores for the frames that are `chosen`."""
        (of_words, runs), found = self._matches(texts), []
        for number, tokens in enumerate(texts.tokens):
            words, shown = {texts.ids[x]: x for x in tokens if x in texts.ids and is_word(x)}, []
            for frame in np.flatnonzero(chosen[number]).tolist():
                matches = list(zip(of_words[list(words), frame], words.values(), strict=True))
                if frame in runs:
                    matches.append(runs[frame][number])
                ranked = sorted((-cosine, word) for cosine, word in matches if cosine and word)
                shown += [word for _, word in ranked[:BEST_WORDS]]
            found.append(", ".join(dict.fromkeys(shown)))
        return found


class Prototypes(Standardised):
    """With a sentence encoder: the cosine of a whole text to the mean of a frame's seeds."""

    @classmethod
    def fit(cls, seeds: Sequence[np.ndarray], texts: Texts) -> Member:
        centre = texts.centre()
        means = np.array([each.mean(axis=0) if len(each) else centre for each in seeds])
        member = cls({"centre": centre, "prototypes": unit_rows(means - centre)})
        return member.standardised(texts, [len(each) > 0 for each in seeds])

    def similarities(self, texts: Texts) -> np.ndarray:
        return texts.summaries(self.arrays["centre"]) @ self.arrays["prototypes"].T


class Regression(Member):
    """Logistic regression on tf-idf and one vector for the text, which needs few examples."""

    @classmethod
    def untrained(cls, texts: Texts, classes: int, public: Container[str]) -> "Regression":
        """A regression whose features suit these texts, but which has no weights yet.

        Its terms are saved, so each must be in two different texts, or be among the `public` words.
        """
        lowered = [dict.fromkeys(map(str.lower, tokens)) for tokens in texts.tokens]
        counts, shared = Counter(chain(*lowered)), shared_words(texts.tokens)
        terms = [term for term, _ in counts.most_common() if term in shared or term in public]
        terms = terms[: min(MAX_TERMS, MAX_TERM_WEIGHTS // classes)]
        idf = 1 + np.log([(1 + len(lowered)) / (1 + counts[term]) for term in terms])
        stored = np.frombuffer("\n".join(terms).encode(errors="replace"), np.uint8)
        return cls({"terms": stored, "idf": idf, "centre": texts.centre()})

    def fitted(
        self,
        texts: Texts,
        gold: Gold,
        classes: int,
        strength: float,
        balanced: bool,
        multi_label: bool,
    ) -> "Regression":
        """Learn from the labels alone. `strength` is scikit-learn's C."""
        from experiment_kit.user_files.regression import logistic_regression

        features = self.features(texts)
        weighting = "balanced" if balanced else None
        regression = logistic_regression(strength, max_iter=300, class_weight=weighting)
        weight, bias = np.zeros((classes, features.shape[1])), np.full(classes, UNSEEN_SCORE)
        if multi_label:
            for label, holds in enumerate(indicators(gold, range(classes)).T):
                if holds.all():
                    bias[label] = -UNSEEN_SCORE
                elif holds.any():
                    regression.fit(features, holds)
                    weight[label], bias[label] = regression.coef_[0], regression.intercept_[0]
        else:
            pairs = [(row, label) for row, labels in enumerate(gold) for label in labels]
            rows, labels = map(list, zip(*pairs, strict=True))
            regression.fit(features[rows], labels, sample_weight=[1 / len(gold[x]) for x in rows])
            # Two labels share one row of coefficients.
            signs = np.array([-0.5, 0.5]) if len(regression.classes_) == 2 else np.ones(1)
            weight[regression.classes_] = regression.coef_ * signs[:, None]
            bias[regression.classes_] = regression.intercept_ * signs
        return Regression(self.arrays | {"weight": weight, "bias": bias})

    @cached_property
    def terms(self) -> dict[str, int]:
        terms = self.arrays["terms"].tobytes().decode().splitlines()
        return {term: column for column, term in enumerate(terms)}

    @cached_property
    def learnt_words(self) -> set[str]:
        """The terms that have a weight. A term that is only in unlabelled texts has none."""
        has_weight = np.count_nonzero(self.arrays["weight"], axis=0)
        return set(filter(is_word, compress(self.terms, has_weight)))

    def _tf_idf(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """A text's columns and their values, as scikit-learn computes them with `sublinear_tf`."""
        counts = Counter(self.terms[x] for x in map(str.lower, tokens) if x in self.terms)
        columns = np.fromiter(counts, int)
        return columns, unit_rows((1 + np.log([*counts.values()])) * self.arrays["idf"][columns])

    def features(self, texts: Texts, divisor: float = 1) -> Any:
        """A sparse matrix with each text's tf-idf, and then its vector over `divisor`."""
        from scipy import sparse  # which only training needs

        columns, values = zip(*map(self._tf_idf, texts.tokens), strict=True)
        parts = np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        tf_idf = sparse.csr_array(parts, (len(columns), len(self.terms)))
        return sparse.hstack([tf_idf, texts.summaries(self.arrays["centre"]) / divisor], "csr")

    def scores(self, texts: Texts) -> np.ndarray:
        weight, summaries = self.arrays["weight"].T, texts.summaries(self.arrays["centre"])
        of_terms = [values @ weight[columns] for columns, values in map(self._tf_idf, texts.tokens)]
        return of_terms + summaries @ weight[len(self.terms) :] + self.arrays["bias"]


class Network(Member):
    """A BiLSTM-max with one output layer, which learns word order given enough examples."""

    def scores(self, texts: Texts) -> np.ndarray:
        encoded = bilstm_max(under_prefix("encoder.", self.arrays), *texts.sequences())
        return encoded @ self.arrays["main.weight"].T + self.arrays["main.bias"]


MEMBERS: dict[str, type[Member]] = {
    "seeds": Seeds,
    "prototypes": Prototypes,
    "linear": Regression,
    "network": Network,
    "codebook_linear": Regression,
    "codebook_network": Network,
}
