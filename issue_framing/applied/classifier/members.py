"""A classifier adds up the scores of its members. Each predicts in NumPy, from its arrays alone."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import Weights, under_prefix
from embeddings.vectors.bundled import is_word
from experiment_kit.user_files.regression import logistic_regression
from issue_framing.applied.classifier.phrases import PhraseMatches
from issue_framing.applied.classifier.texts import Texts, unit_rows
from issue_framing.applied.labels import indicators

MAX_TERMS = 50_000
MAX_TERM_WEIGHTS = 1_000_000  # bounds terms × labels, since the solver keeps some 30 copies
BEST_WORDS = 2
SEEDLESS_SCORE = 1.0  # in standard deviations
UNSEEN_SCORE = -4.0  # without a codebook, a label that has no example stays unlikely

Gold = Sequence[Sequence[int]]


class Member:
    def __init__(self, arrays: Weights) -> None:
        self.arrays = arrays

    def scores(self, texts: Texts) -> np.ndarray:
        """A row for each text and a column for each label."""
        raise NotImplementedError


class Standardised(Member):
    """Scores are standardised frame by frame, or the frame with the most everyday seeds would win.

    A frame without seeds always scores `SEEDLESS_SCORE`, so it leads where no other stands out.
    """

    def _raw_scores(self, texts: Texts) -> np.ndarray:
        raise NotImplementedError

    def standardise(self, texts: Texts, has_seeds: Sequence[bool]) -> None:
        raw = self._raw_scores(texts)
        self.arrays["mean"] = np.where(has_seeds, raw.mean(axis=0), -SEEDLESS_SCORE)
        self.arrays["spread"] = np.where(has_seeds, np.maximum(raw.std(axis=0), 1e-3), 1)

    def scores(self, texts: Texts) -> np.ndarray:
        return (self._raw_scores(texts) - self.arrays["mean"]) / self.arrays["spread"]


class Seeds(Standardised):
    """A frame's score is the mean of a text's two best cosine similarities to its seeds.

    Vectors are centred first, or every word would resemble every other.
    """

    @classmethod
    def fit(
        cls,
        seeds: Sequence[np.ndarray],
        texts: Texts,
        phrases: Sequence[tuple[int, np.ndarray]] = (),
    ) -> "Seeds":
        """`seeds` has a matrix for each frame. A phrase is its frame and its words' vectors."""
        centre = texts.mean_vector()
        # A frame without seeds gets the centre, which resembles nothing once it is subtracted.
        blocks = [each if len(each) else centre[None] for each in seeds]
        starts = np.cumsum([0, *map(len, blocks)])[:-1]
        arrays = {"centre": centre, "seeds": unit_rows(np.concatenate(blocks) - centre)}
        frames = [frame for frame, _ in phrases]
        if phrases:
            arrays["phrases"] = unit_rows(np.concatenate([x for _, x in phrases]) - centre)
            arrays["phrase_ends"] = np.cumsum([len(words) for _, words in phrases])
            arrays["phrase_frames"] = np.array(frames)
        member = cls(arrays | {"starts": starts})
        member.standardise(texts, [len(x) > 0 or frame in frames for frame, x in enumerate(seeds)])
        return member

    def _matches(self, texts: Texts) -> tuple[np.ndarray, PhraseMatches]:
        """Each word's similarity to each frame's nearest seed word, and the same for phrases."""
        arrays, words = self.arrays, unit_rows(texts.matrix - self.arrays["centre"])
        blocks = np.split(arrays["seeds"], arrays["starts"][1:])
        similarities = np.column_stack([(words @ block.T).max(axis=1) for block in blocks])
        phrases = np.split(arrays.get("phrases", []), arrays.get("phrase_ends", []))[:-1]
        frames = arrays.get("phrase_frames", np.zeros(0)).tolist()
        return similarities, PhraseMatches(texts, words, zip(frames, phrases, strict=True))

    def _raw_scores(self, texts: Texts) -> np.ndarray:
        similarities, phrases = self._matches(texts)
        scores = np.zeros((len(texts), similarities.shape[1]))
        for number, sentence in enumerate(texts.sentences):
            if sentence:
                best = np.sort(similarities[list(set(sentence))], axis=0)[-BEST_WORDS:]
                for frame, found in phrases.similarities.items():
                    best[:, frame] = np.sort([*best[:, frame], found[number]])[1:]
                scores[number] = best.sum(axis=0) / len(best)
        return scores

    def evidence(self, texts: Texts, frames: Sequence[int]) -> list[list[str]]:
        """The words of each text that make up its score for the given frame."""
        return self.evidence_for_each(texts, [[frame] for frame in frames])

    def evidence_for_each(self, texts: Texts, frames: Gold) -> list[list[str]]:
        """As `evidence`, with any number of frames for each text."""
        (similarities, phrases), found = self._matches(texts), []
        for number, (tokens, chosen) in enumerate(zip(texts.tokens, frames, strict=True)):
            words, shown = {texts.ids[x]: x for x in tokens if x in texts.ids and is_word(x)}, []
            for frame in chosen:
                pairs = zip(similarities[list(words), frame], words.values(), strict=True)
                matches = [*pairs, *phrases.best(number, frame)]
                ranked = sorted((-cosine, word) for cosine, word in matches if cosine)
                shown += [word for _, word in ranked[:BEST_WORDS]]
            found.append(list(dict.fromkeys(shown)))
        return found


class Prototypes(Standardised):
    """With a sentence encoder: the cosine of a whole text to the mean of a frame's seeds."""

    @classmethod
    def fit(cls, seeds: Sequence[np.ndarray], texts: Texts) -> "Prototypes":
        centre = texts.centre()
        means = np.array([each.mean(axis=0) if len(each) else centre for each in seeds])
        member = cls({"centre": centre, "prototypes": unit_rows(means - centre)})
        member.standardise(texts, [len(each) > 0 for each in seeds])
        return member

    def _raw_scores(self, texts: Texts) -> np.ndarray:
        return texts.summaries(self.arrays["centre"]) @ self.arrays["prototypes"].T


def _lower(tokens: Sequence[str]) -> list[str]:
    return [token.lower() for token in tokens]


class Regression(Member):
    """Logistic regression on tf-idf and one vector for the text, which needs few examples."""

    @classmethod
    def untrained(cls, texts: Texts, classes: int) -> "Regression":
        """A regression whose features suit these texts, but which has no weights yet."""
        most_terms = min(MAX_TERMS, MAX_TERM_WEIGHTS // classes)
        counted = TfidfVectorizer(analyzer=_lower, max_features=most_terms).fit(texts.tokens)
        terms = counted.get_feature_names_out()
        stored = np.frombuffer("\n".join(terms).encode(errors="replace"), np.uint8)
        return cls({"terms": stored, "idf": counted.idf_, "centre": texts.centre()})

    @classmethod
    def fit(
        cls,
        texts: Texts,
        gold: Gold,
        classes: int,
        strength: float,
        balanced: bool = False,
        multi_label: bool = False,
    ) -> "Regression":
        """Learn from the labels alone. `strength` is scikit-learn's C."""
        untrained = cls.untrained(texts, classes)
        features = sparse.hstack(untrained.features(texts), format="csr")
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
        return cls(untrained.arrays | {"weight": weight, "bias": bias})

    @cached_property
    def terms(self) -> dict[str, int]:
        terms = self.arrays["terms"].tobytes().decode().split("\n")
        return {term: column for column, term in enumerate(terms)}

    @cached_property
    def learnt_terms(self) -> set[str]:
        """The terms that have a weight. A term that is only in unlabelled texts has none."""
        return set(compress(self.terms, np.count_nonzero(self.arrays["weight"], axis=0)))

    @cached_property
    def _vectoriser(self) -> TfidfVectorizer:
        vectoriser = TfidfVectorizer(analyzer=_lower, vocabulary=self.terms, sublinear_tf=True)
        vectoriser.idf_ = self.arrays["idf"]
        return vectoriser

    def features(self, texts: Texts) -> tuple[sparse.csr_array, np.ndarray]:
        tf_idf = sparse.csr_array(self._vectoriser.transform(texts.tokens or [[]]))[: len(texts)]
        return tf_idf, texts.summaries(self.arrays["centre"])

    def scores(self, texts: Texts) -> np.ndarray:
        tf_idf, means = self.features(texts)
        for_terms, for_means = np.split(self.arrays["weight"], [tf_idf.shape[1]], axis=1)
        return tf_idf @ for_terms.T + means @ for_means.T + self.arrays["bias"]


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
