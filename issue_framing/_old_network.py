"""The classifier's network as release 1.0.0 offered it. It stands apart, as it imports DyNet."""

import numpy as np

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.table import WordVectors
from issue_framing.classifier import network
from issue_framing.classifier.inputs import ClassifierSettings, TrainingData
from issue_framing.classifier.network import NetworkInputs, TrainableNetwork
from issue_framing.classifier.texts import Texts


class Classifier(TrainableNetwork):
    def __init__(
        self, recipe: ClassifierSettings, inputs: NetworkInputs, random: np.random.Generator
    ) -> None:
        super().__init__(recipe, inputs, random)


def train(recipe: ClassifierSettings, inputs: NetworkInputs) -> Weights:
    return network.train_network(recipe, inputs)


def network_inputs(
    material: TrainingData, labels: list[str], vectors: WordVectors
) -> NetworkInputs:
    texts = Texts(list(material.texts()), vectors)
    return network.number_examples(material, labels, texts.matrix, texts.sentences)
