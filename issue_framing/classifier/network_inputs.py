"""The classifier's material as token ids, for the process that trains the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Sentence
from issue_framing.classifier.recipe import Post, TrainingData
from issue_framing.classifier.texts import Texts
from issue_framing.data.inputs import Labelled

NETWORK_TOKENS = 512  # of each training text


@dataclass(frozen=True)
class NetworkInputs:
    matrix: np.ndarray
    classes: dict[str, int]
    tasks: dict[str, list[Labelled]]  # the first is called "main"
    dev: list[Labelled]
    target: list[Sentence]  # if there are any, an adversary tells them from the main task's


def network_inputs(
    material: TrainingData, labels: list[str], vectors: WordVectors
) -> NetworkInputs:
    texts = Texts([tokens[:NETWORK_TOKENS] for tokens in material.texts()], vectors)
    sentences = iter(texts.sentences)  # taken below in the order of `TrainingData.texts`

    def take(posts: Sequence[Post], names: list[str]) -> list[Labelled]:
        examples = [Labelled(next(sentences), tuple(map(names.index, x.labels))) for x in posts]
        return [example for example in examples if example.sentence]

    tasks, classes = {"main": take(material.labelled, labels)}, {"main": len(labels)}
    dev = take(material.dev or (), labels)
    for number, posts in enumerate(material.auxiliary):
        names = sorted({label for post in posts for label in post.labels})
        if examples := take(posts, names):
            tasks[f"auxiliary{number}"], classes[f"auxiliary{number}"] = examples, len(names)
    target = list(filter(None, sentences))
    return NetworkInputs(texts.matrix.astype(np.float32), classes, tasks, dev, target)
