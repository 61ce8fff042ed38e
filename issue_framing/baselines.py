"""The baselines: a guess, the majority frame, and a random forest (section 5)."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine
from issue_framing.data.inputs import Inputs
from issue_framing.metric import scored_by_probability, target_splits
from issue_framing.settings import Settings

Predictor = Callable[[list[Sentence]], np.ndarray]  # each label's probability, or 1 for a guess


def _random(settings: Settings, inputs: Inputs, seed: int) -> Predictor:
    random = np.random.default_rng(seed)
    classes = len(inputs.target.labels)
    return lambda sentences: np.eye(classes)[random.integers(classes, size=len(sentences))]


def _majority(settings: Settings, inputs: Inputs, seed: int) -> Predictor:
    """The paper's majority frame is that of the test set itself."""
    counts = Counter(label for example in inputs.target.test for label in example.classes)
    guess = np.eye(len(inputs.target.labels))[counts.most_common(1)[0][0]]
    return lambda sentences: np.tile(guess, (len(sentences), 1))


def _forest(settings: Settings, inputs: Inputs, seed: int) -> Predictor:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    def text(sentence: Sentence) -> str:
        return " ".join(inputs.words[token] for token in sentence)

    train = inputs.tasks[settings.main_task].train
    pairs = [(text(sentence), label) for sentence, classes in train for label in classes]
    forest = make_pipeline(TfidfVectorizer(), RandomForestClassifier(random_state=seed))
    forest.fit(*zip(*pairs, strict=True))
    columns = np.eye(len(inputs.target.labels))[forest.classes_]  # some may have no example
    return lambda sentences: forest.predict_proba(list(map(text, sentences))) @ columns


BASELINES = {"random": _random, "majority": _majority, "forest": _forest}


def run(settings: Settings, inputs: Inputs, seed: int, engine: Engine) -> dict[str, Any]:
    started = time.process_time()
    predict = BASELINES[settings.model](settings, inputs, seed)
    found = {
        split: predict([example.sentence for example in getattr(inputs.target, split)])
        for split in target_splits(settings)
    }
    cpu_seconds = time.process_time() - started
    return {"epochs": 0, "cpu_seconds": cpu_seconds, **scored_by_probability(inputs.target, found)}
