"""The classifier's material as token ids, for the process that trains the network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embeddings.vectors.vocabulary import Sentence
from issue_framing.classifier.encoded_texts import Vectors, read
from issue_framing.classifier.recipe import Post, TrainingData
from issue_framing.data.inputs import Labelled

NETWORK_TOKENS = 512  # a longer training text is split, and each part has its labels


@dataclass(frozen=True)
class NetworkInputs:
    matrix: np.ndarray
    classes: dict[str, int]
    tasks: dict[str, list[Labelled]]  # the first is called "main"
    dev: list[Labelled]
    target: list[Sentence]  # if there are any, an adversary tells them from the main task's


def network_inputs(material: TrainingData, labels: list[str], vectors: Vectors) -> NetworkInputs:
    matrix, sequences = read(material.texts(), vectors).sequences()
    texts = map(_parts, sequences)  # taken below in the order of `TrainingData.texts`

    def take(posts: Sequence[Post], names: list[str]) -> list[Labelled]:
        golds = [tuple(names.index(x) for x in post.labels if x in names) for post in posts]
        return [Labelled(part, gold) for gold in golds for part in next(texts)]

    tasks, classes = {"main": take(material.labelled, labels)}, {"main": len(labels)}
    dev = take(material.dev or (), labels)
    for number, posts in enumerate(material.auxiliary):
        names = sorted({label for post in posts for label in post.labels})
        if examples := take(posts, names):
            tasks[f"auxiliary{number}"], classes[f"auxiliary{number}"] = examples, len(names)
    target = [part for parts in texts for part in parts]
    return NetworkInputs(matrix.astype(np.float32), classes, tasks, dev, target)


def _parts(sentence: Sentence) -> list[Sentence]:
    """As few as will do, of like length. An empty sentence has none."""
    count, length = math.ceil(len(sentence) / NETWORK_TOKENS), len(sentence)
    return [
        sentence[length * part // count : length * (part + 1) // count] for part in range(count)
    ]
