"""The paper's network: a shared LSTM with one output layer for each task (section 4)."""

from collections.abc import Mapping, Sequence
from functools import partial

import _dynet as dy
import numpy as np

from embeddings.encoder.initialisers import Weights, glorot
from embeddings.encoder.lstm import DYNET_GATES, LayerWeights, Lstm, WordTable
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine, graphs
from issue_framing.losses import cross_entropy, domain_losses
from issue_framing.sampler import DOMAIN, Batch
from issue_framing.settings import Settings

EVALUATION_BATCH = 256


def initial_weights(
    settings: Settings, input_size: int, classes: Mapping[str, int], random: np.random.Generator
) -> tuple[list[LayerWeights], Weights]:
    """Glorot matrices and zero biases, as `VanillaLSTMBuilder` has them."""
    size, heads = settings.hidden_size, Weights()
    layers = [
        LayerWeights(
            glorot(random, 4 * size, size if depth else input_size),
            glorot(random, 4 * size, size),
            [np.zeros(4 * size)],
        )
        for depth in range(settings.layers)
    ]
    for task, count in classes.items():
        heads |= {f"{task}.weight": glorot(random, count, size), f"{task}.bias": np.zeros(count)}
    return layers, heads


class FramingModel:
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
        self.words = WordTable(matrix, self.collection if settings.tune_vectors else None)
        self.lstm = Lstm(self.collection, layers, DYNET_GATES, max_pooling=False, forget_bias=1.0)
        tasks = [name.removesuffix(".weight") for name in heads if name.endswith(".weight")]
        self.heads = {task: graphs.Affine(self.collection, heads, task) for task in tasks}
        # DyNet's default clipping of the gradient norm at 5 is part of the recipe.
        self.trainer = dy.SimpleSGDTrainer(self.collection, settings.learning_rate)

    def encode(self, sentences: Sequence[Sentence]) -> dy.Expression:
        """The top layer's last hidden state, which all tasks share (section 4)."""
        return self.lstm.encode(self.words, sentences, self.engine.batching)

    def losses(self, batch: Batch) -> list[dy.Expression]:
        """The terms to minimise, of which the first is the loss to report."""
        sentences, gold = zip(*batch.examples, strict=True)
        hidden, head = self.encode(sentences), self.heads[batch.task]
        if batch.task == DOMAIN:
            return domain_losses(head, hidden, gold, self.settings.reversal_scale)
        return [cross_entropy(head(hidden), gold)]

    def compute_gradients(self, batch: Batch) -> float:
        terms: list[dy.Expression] = []

        def objective() -> dy.Expression:
            terms[:] = self.losses(batch)
            return dy.esum(terms)

        graphs.backward(self.engine, objective)
        return terms[0].scalar_value()

    def train_on(self, batch: Batch) -> float:
        loss = self.compute_gradients(batch)
        self.trainer.update()
        return loss

    def probabilities(self, task: str, sentences: Sequence[Sentence]) -> np.ndarray:
        def build(start: int) -> dy.Expression:
            hidden = self.encode(sentences[start : start + EVALUATION_BATCH])
            return dy.softmax(self.heads[task](hidden))

        starts = range(0, len(sentences), EVALUATION_BATCH)
        return np.concatenate([graphs.forward(self.engine, partial(build, at)) for at in starts])
