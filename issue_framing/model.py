"""The paper's network: a shared LSTM with one output layer for each task (section 4)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import _dynet as dy
import numpy as np

from embeddings.encoder.initialisers import Weights, glorot, with_prefix
from embeddings.encoder.lstm import LayerWeights
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine, graphs
from issue_framing.losses import cross_entropy, gradient_reversal
from issue_framing.lstm_encoder import LstmEncoder, initial_layers
from issue_framing.sampler import DOMAIN, Batch
from issue_framing.settings import Settings

EVALUATION_BATCH = 256
# A graph takes about 35 kB for each token. No batch of the paper's corpora comes near this bound.
TOKENS_PER_GRAPH = 16_000
CLIP_NORM = 5.0  # DyNet's default, which stays on as in the authors' code


class Measures(NamedTuple):
    """How a batch's task was doing just before its update."""

    loss: float
    accuracy: float


def graph_sized(sentences: Sequence[Sentence], most: int) -> Iterator[slice]:
    """Cut sentences into stretches of at most `most`, each of which fits into one graph."""
    start, tokens = 0, 0
    for place, sentence in enumerate(sentences):
        if place > start and (place - start == most or tokens + len(sentence) > TOKENS_PER_GRAPH):
            yield slice(start, place)
            start, tokens = place, 0
        tokens += len(sentence)
    yield slice(start, None)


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
        tasks = [name.removesuffix(".weight") for name in heads if name.endswith(".weight")]
        self.heads = {task: graphs.Affine(self.collection, heads, task) for task in tasks}
        if settings.optimizer == "adam":
            self.trainer = graphs.adam(self.collection, settings.learning_rate, CLIP_NORM)
        else:
            self.trainer = dy.SimpleSGDTrainer(self.collection, settings.learning_rate)

    def losses(self, batch: Batch, weight: float = 1.0) -> list[dy.Expression]:
        """The objective times `weight`, the task's own loss, and its scores (section 4)."""
        sentences, gold = zip(*batch.examples, strict=True)
        hidden, head = self.encoder(sentences), self.heads[batch.task]
        if batch.task == DOMAIN:
            scale = self.settings.reversal_scale
            adversary = gradient_reversal(hidden, gold, [head.weight, head.bias], scale=scale)
            return [adversary.objective() * weight, adversary.loss, adversary.scores]
        scores = head(hidden)
        loss = cross_entropy(scores, gold)
        return [loss * weight, loss, scores]

    def compute_gradients(self, batch: Batch) -> Measures:
        """A batch of long texts takes several graphs, whose gradients add up to the batch's."""
        sentences, gold = zip(*batch.examples, strict=True)
        loss, guesses = 0.0, []
        for part in graph_sized(sentences, len(sentences)):
            share = len(sentences[part]) / len(sentences)
            build = partial(self.losses, Batch(batch.task, batch.examples[part]), share)
            _, own_loss, scores = graphs.backward_watching(self.engine, build)
            loss += share * own_loss.item()
            guesses += scores.argmax(axis=1).tolist()
        return Measures(loss, fmean(x in np.ravel(y) for x, y in zip(guesses, gold, strict=True)))

    def train_on(self, batch: Batch) -> Measures:
        measures = self.compute_gradients(batch)
        self.trainer.update()
        return measures

    def probabilities(self, task: str, sentences: Sequence[Sentence]) -> np.ndarray:
        return self.rows(lambda some: dy.softmax(self.heads[task](self.encoder(some))), sentences)

    def rows(
        self, build: Callable[[Sequence[Sentence]], dy.Expression], sentences: Sequence[Sentence]
    ) -> np.ndarray:
        """Compute a vector for each sentence, without training."""
        parts = (sentences[part] for part in graph_sized(sentences, EVALUATION_BATCH))
        return np.concatenate([graphs.forward(self.engine, partial(build, x)) for x in parts])

    def weights(self) -> Weights:
        """The encoder's arrays, and each task's output layer under `heads.<task>`."""
        weights = self.encoder.weights()
        for head in self.heads.values():
            weights |= with_prefix("heads.", head.weights())
        return weights
