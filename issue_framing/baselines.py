"""The baselines: a guess, the majority frame, and a random forest (section 5)."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine
from issue_framing.data.inputs import Inputs
from issue_framing.metric import scored, target_splits
from issue_framing.settings import Settings

Predictor = Callable[[list[Sentence]], list[int]]


def _random(settings: Settings, inputs: Inputs, seed: int) -> Predictor:
    random = np.random.default_rng(seed)
    classes = len(inputs.target.labels)
    return lambda sentences: random.integers(classes, size=len(sentences)).tolist()


def _majority(settings: Settings, inputs: Inputs, seed: int) -> Predictor:
    """The paper's majority frame is that of the test set itself."""
    counts = Counter(label for example in inputs.target.test for label in example.classes)
    return lambda sentences: [counts.most_common(1)[0][0]] * len(sentences)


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
    return lambda sentences: forest.predict(list(map(text, sentences))).tolist()


BASELINES = {"random": _random, "majority": _majority, "forest": _forest}


def run(settings: Settings, inputs: Inputs, seed: int, engine: Engine) -> dict[str, Any]:
    started = time.process_time()
    predict = BASELINES[settings.model](settings, inputs, seed)
    predictions = {
        split: predict([example.sentence for example in getattr(inputs.target, split)])
        for split in target_splits(settings)
    }
    cpu_seconds = time.process_time() - started
    return {"epochs": 0, "cpu_seconds": cpu_seconds, **scored(inputs.target, predictions)}
