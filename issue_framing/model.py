"""The paper's network: a shared LSTM with one output layer for each task (section 4)."""

from collections.abc import Mapping, Sequence
from functools import partial

import _dynet as dy
import numpy as np

from embeddings.encoder.initialisers import Weights, glorot, with_prefix
from embeddings.encoder.lstm import LayerWeights
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine, graphs
from issue_framing.losses import DomainLoss, cross_entropy, gradient_reversal
from issue_framing.lstm_encoder import LstmEncoder, initial_layers
from issue_framing.sampler import DOMAIN, Batch
from issue_framing.settings import Settings

EVALUATION_BATCH = 256


def initial_weights(
    settings: Settings, input_size: int, classes: Mapping[str, int], random: np.random.Generator
) -> tuple[list[LayerWeights], Weights]:
    """The LSTM's layers, and an output layer for each task with that many `classes`."""
    size, heads = settings.hidden_size, Weights()
    layers = initial_layers(input_size, size, settings.layers, random)
    for task, count in classes.items():
        heads |= {f"{task}.weight": glorot(random, count, size), f"{task}.bias": np.zeros(count)}
    return layers, heads


class FramingModel:
    """The network and its optimiser. `heads` holds each task's output layer."""

    latest_domain_loss: DomainLoss  # of the last domain batch, until the next graph replaces it

    def __init__(
        self,
        settings: Settings,
        matrix: np.ndarray,
        layers: Sequence[LayerWeights],
        heads: Weights,
        engine: Engine,
    ) -> None:
        self.settings, self.engine = settings, engine
        self.collection = dy.ParameterCollection()
        self.collection.set_weight_decay(settings.weight_decay)
        self.encoder = LstmEncoder(
            self.collection,
            matrix,
            batching=engine.batching,
            tune_vectors=settings.tune_vectors,
            initial_weights=layers,
        )
        self.words, self.lstm = self.encoder.words, self.encoder.lstm
        tasks = [name.removesuffix(".weight") for name in heads if name.endswith(".weight")]
        self.heads = {task: graphs.Affine(self.collection, heads, task) for task in tasks}
        # As in the authors' code, DyNet's default of clipping the gradient norm at 5 stays on.
        self.trainer = dy.SimpleSGDTrainer(self.collection, settings.learning_rate)

    def encode(self, sentences: Sequence[Sentence]) -> dy.Expression:
        """The top layer's last hidden state, which all tasks share (section 4)."""
        return self.encoder(sentences)

    def losses(self, batch: Batch) -> list[dy.Expression]:
        """The terms to minimise, of which the first is the loss to report."""
        sentences, gold = zip(*batch.examples, strict=True)
        hidden, head = self.encode(sentences), self.heads[batch.task]
        if batch.task != DOMAIN:
            return [cross_entropy(head(hidden), gold)]
        scale = self.settings.reversal_scale
        adversary = gradient_reversal(hidden, gold, [head.weight, head.bias], scale=scale)
        self.latest_domain_loss = adversary
        return [adversary.loss, adversary.reversed_loss]

    def compute_gradients(self, batch: Batch) -> float:
        terms: list[dy.Expression] = []

        def objective() -> dy.Expression:
            terms[:] = self.losses(batch)
            return dy.esum(terms)

        graphs.backward(self.engine, objective)
        return terms[0].scalar_value()

    def train_on(self, batch: Batch) -> float:
        """Make one update, and return the batch's loss from just before it."""
        loss = self.compute_gradients(batch)
        self.trainer.update()
        return loss

    def probabilities(self, task: str, sentences: Sequence[Sentence]) -> np.ndarray:
        def build(start: int) -> dy.Expression:
            hidden = self.encode(sentences[start : start + EVALUATION_BATCH])
            return dy.softmax(self.heads[task](hidden))

        starts = range(0, len(sentences), EVALUATION_BATCH)
        return np.concatenate([graphs.forward(self.engine, partial(build, at)) for at in starts])

    def weights(self) -> Weights:
        """The encoder's arrays, and each task's output layer under `heads.<task>`."""
        weights = self.encoder.weights()
        for head in self.heads.values():
            weights |= with_prefix("heads.", head.weights())
        return weights
