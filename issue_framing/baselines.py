"""The baselines: a random guess, the majority frame and a random forest (section 5)."""

import time
from collections import Counter
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.bundled import is_word, shared_words
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine
from issue_framing.data.inputs import Inputs
from issue_framing.metric import scored_by_probability, target_splits
from issue_framing.settings import Settings


def predicted_labels(settings: Settings, inputs: Inputs) -> tuple[str, ...]:
    """The labels that a system can predict. A user's test set may have further ones."""
    return inputs.tasks.get(settings.main_task, inputs.target).labels


class RandomGuess:
    """Gives each sentence one of the labels, all of which are equally likely."""

    def __init__(self, settings: Settings, inputs: Inputs, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.classes = len(predicted_labels(settings, inputs))

    def probabilities(self, sentences: list[Sentence]) -> np.ndarray:
        return np.eye(self.classes)[self.random.integers(self.classes, size=len(sentences))]


class Majority:
    """Gives every sentence the most frequent label. The paper counts in the test set itself."""

    def __init__(self, settings: Settings, inputs: Inputs, seed: int) -> None:
        if settings.majority_of == "train":
            examples = inputs.tasks[settings.main_task].train
        else:
            examples = inputs.target.test
        counts = Counter(label for example in examples for label in example.classes)
        [(most_frequent, _)] = counts.most_common(1)
        self.guess = np.eye(len(predicted_labels(settings, inputs)))[most_frequent]

    def probabilities(self, sentences: list[Sentence]) -> np.ndarray:
        return np.tile(self.guess, (len(sentences), 1))

    def weights(self) -> Weights:
        return {"guess": self.guess}


def tf_idf(whole_words: bool, **options: Any) -> Any:
    """The paper's terms are scikit-learn's own, whose pattern cuts words at their vowel signs."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if whole_words:
        options["token_pattern"] = r"\S*\w\S*"
    return TfidfVectorizer(**options)


class Forest:
    """scikit-learn's random forest on the tf-idf vectors of the main task's sentences."""

    def __init__(self, settings: Settings, inputs: Inputs, seed: int) -> None:
        from sklearn.ensemble import RandomForestClassifier

        self.words = inputs.words
        train = inputs.tasks[settings.main_task].train
        pairs = [(self._text(sentence), label) for sentence, classes in train for label in classes]
        texts, labels = zip(*pairs, strict=True)
        terms = None
        if settings.whole_words:  # A user's forest may be shared, so it holds no private word.
            terms = sorted(filter(is_word, shared_words(map(str.split, texts))))
        self.tf_idf = tf_idf(settings.whole_words, vocabulary=terms)
        self.forest = RandomForestClassifier(random_state=seed)
        self.forest.fit(self.tf_idf.fit_transform(texts), labels)
        # The forest has no column for a label without an example; this matrix adds them.
        self.to_all_labels = np.eye(len(predicted_labels(settings, inputs)))[self.forest.classes_]

    def _text(self, sentence: Sentence) -> str:
        return " ".join(self.words[token] for token in sentence)

    def probabilities(self, sentences: list[Sentence]) -> np.ndarray:
        features = self.tf_idf.transform(map(self._text, sentences))
        return self.forest.predict_proba(features) @ self.to_all_labels

    def weights(self) -> Weights:
        """The nodes of all trees, one tree after another.

        A node's two children are numbered within its tree, and a leaf's are −1. `leaves` has the
        labels' probabilities at each leaf, in the order of the nodes.
        """
        trees = [estimator.tree_ for estimator in self.forest.estimators_]
        children = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        leaves = [tree.value[tree.children_left < 0, 0] for tree in trees]
        terms = "\n".join(self.tf_idf.get_feature_names_out())
        return {
            "terms": np.frombuffer(terms.encode(), np.uint8),
            "idf": self.tf_idf.idf_,
            "tree_sizes": np.array([tree.node_count for tree in trees]),
            "children": np.concatenate(children, dtype=np.int32),
            "features": np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            "thresholds": np.concatenate([tree.threshold for tree in trees]),
            "leaves": np.concatenate(leaves) @ self.to_all_labels,
        }


BASELINES: dict[str, Any] = {
    "random": RandomGuess,
    "majority": Majority,
    "forest": Forest,
}


def run(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, *, keep_weights: bool = False
) -> dict[str, Any]:
    """Fit and score a baseline. With `keep_weights`, its arrays are under "weights"."""
    started = time.process_time()
    baseline = BASELINES[settings.model](settings, inputs, seed)
    found = {
        split: baseline.probabilities([each.sentence for each in getattr(inputs.target, split)])
        for split in target_splits(settings)
    }
    result: dict[str, Any] = {"epochs": 0, "cpu_seconds": time.process_time() - started}
    result |= scored_by_probability(inputs.target, found)
    if keep_weights:
        result["weights"] = baseline.weights()
    return result
