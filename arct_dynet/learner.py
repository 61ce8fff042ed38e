"""Training a model with Adam under the authors' annealing."""

import time
from collections.abc import Iterator, Sequence
from statistics import fmean

import _dynet as dy
import numpy as np

from arct_dynet.annealing import Annealing
from arct_dynet.data.inputs import EncodedItem, Inputs, batches
from arct_dynet.models import initial_weights
from arct_dynet.network import ArgumentModel
from arct_dynet.settings import Settings
from embeddings.encoder.initialisers import Weights
from experiment_kit.engine import Engine, graphs
from experiment_kit.engine.processes import report_progress


def accuracy(probabilities: np.ndarray, items: Sequence[EncodedItem]) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == [item.label for item in items]))


class Optimiser:
    """Adam for the model, and another for its word vectors if they are tuned."""

    def __init__(self, model: ArgumentModel) -> None:
        self.model, factor = model, model.settings.vector_rate_factor
        self.trainers = [(graphs.adam(model.collection, 1.0), 1.0)]
        if factor:
            self.trainers.append((graphs.adam(model.vector_collection, 1.0), factor))
        self.set_rate(model.settings.learning_rate)

    def set_rate(self, rate: float) -> None:
        for trainer, factor in self.trainers:
            trainer.learning_rate = rate * factor

    def compute_gradients(
        self, batch: Sequence[EncodedItem], dropout: float
    ) -> tuple[float, float]:
        """The batch's mean cross-entropy (section "System Description"), and its accuracy."""
        labels, scores = [item.label for item in batch], []

        def objective() -> dy.Expression:
            scores.append(self.model.scores(batch, dropout))
            return dy.mean_batches(dy.pickneglogsoftmax_batch(scores[-1], labels))

        loss = graphs.backward(self.model.engine, objective)
        return loss, accuracy(scores[-1].npvalue().reshape(2, len(batch)).T, batch)

    def step(self, batch: Sequence[EncodedItem], dropout: float) -> tuple[float, float]:
        """Update on a batch, and return its loss and accuracy from just before."""
        measures = self.compute_gradients(batch, dropout)
        for trainer, _ in self.trainers:
            trainer.update()
        return measures


class Learner:
    """A model as it trains. The same arguments always give the same course of training."""

    def __init__(self, settings: Settings, inputs: Inputs, seed: int, engine: Engine) -> None:
        graphs.start(engine, seed)
        for_weights, self.random = np.random.default_rng(seed).spawn(2)
        weights = initial_weights(settings, inputs.matrix.shape[1], for_weights, inputs.encoder)
        self.settings = settings
        self.model = ArgumentModel(settings, inputs.matrix, weights, engine)
        self.optimiser = Optimiser(self.model)
        self.schedule = Annealing(settings.learning_rate, settings.max_epochs)
        self.train, self.dev = inputs.splits["train"], inputs.splits["dev"]
        if settings.training_set == "half":
            self.train = self._shuffled()[: max(1, len(self.train) // 2)]
        self.history: list[dict[str, float]] = []
        self.cpu_seconds = 0.0

    def _shuffled(self) -> list[EncodedItem]:
        return [self.train[number] for number in self.random.permutation(len(self.train))]

    def epochs(self) -> Iterator[bool]:
        """Train to the end, and say after each epoch whether it is the one to keep so far."""
        while not self.schedule.finished:
            started, rate = time.process_time(), self.schedule.rate
            items = self._shuffled() if self.settings.shuffle else self.train
            groups, dropout = batches(items, self.settings.batch_size), self.settings.dropout
            loss = fmean(self.optimiser.step(batch, dropout)[0] for batch in groups)
            dev_accuracy = accuracy(self.model.probabilities(self.dev), self.dev)
            is_kept = self.schedule.observe(dev_accuracy)
            self.optimiser.set_rate(self.schedule.rate)
            self.history.append({"rate": rate, "loss": loss, "dev_accuracy": dev_accuracy})
            self.cpu_seconds += time.process_time() - started
            yield is_kept


def best_weights(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine
) -> tuple[Weights, list[float]]:
    """The kept epoch's weights, and every epoch's dev accuracy."""
    learner = Learner(settings, inputs, seed, engine)
    for is_kept in learner.epochs():
        report_progress((learner.schedule.epoch, learner.schedule.accuracies[-1]))
        if is_kept:
            weights = learner.model.weights()
    return weights, learner.schedule.accuracies
