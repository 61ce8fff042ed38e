"""Training a model with Adam, epoch by epoch (section 2.2)."""

import time
from collections.abc import Iterator, Sequence
from statistics import fmean

import _dynet as dy
import numpy as np

from arct_dynet.annealing import SCHEDULES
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
    """One Adam for each part of the model that has its own multiple of the learning rate."""

    def __init__(self, model: ArgumentModel) -> None:
        self.model, settings = model, model.settings
        parts = [(model.collection, 1.0), (model.vector_collection, settings.vector_rate_factor)]
        if model.encoder_collection is not model.collection:
            parts.append((model.encoder_collection, settings.encoder_rate_factor))
        self.trainers = [(graphs.adam(part, 1.0), factor) for part, factor in parts if factor]
        self.set_rate(settings.learning_rate)

    def set_rate(self, rate: float) -> None:
        for trainer, factor in self.trainers:
            trainer.learning_rate = rate * factor

    def compute_gradients(
        self, batch: Sequence[EncodedItem], dropout: float
    ) -> tuple[float, float]:
        """Return the batch's mean cross-entropy (section 2.1), and its accuracy."""
        labels, l2 = [item.label for item in batch], self.model.settings.l2

        def build() -> list[dy.Expression]:
            scores = self.model.scores(batch, dropout)
            loss = dy.mean_batches(dy.pickneglogsoftmax_batch(scores, labels))
            # The gradient of this penalty is λw. DyNet's own weight decay would bypass Adam.
            objective = loss + self.model.squared_norm() * (l2 / 2) if l2 else loss
            return [objective, loss, scores]

        _, loss, scores = graphs.backward_watching(self.model.engine, build)
        return loss.item(), accuracy(scores, batch)

    def step(self, batch: Sequence[EncodedItem], dropout: float) -> tuple[float, float]:
        """Update on a batch, and return its loss and accuracy from just before."""
        measures = self.compute_gradients(batch, dropout)
        for trainer, _ in self.trainers:
            trainer.update()
        return measures


class Learner:
    """A model as it trains. The same arguments always give the same course of training.

    With `keep_weights`, `kept_weights` holds a copy of the weights of the epoch to keep.
    """

    def __init__(
        self,
        settings: Settings,
        inputs: Inputs,
        seed: int,
        engine: Engine,
        *,
        keep_weights: bool = False,
    ) -> None:
        graphs.start(engine, seed)
        for_weights, self.random = np.random.default_rng(seed).spawn(2)
        weights = initial_weights(settings, inputs.matrix.shape[1], for_weights, inputs.encoder)
        self.settings = settings
        self.model = ArgumentModel(settings, inputs.matrix, weights, engine)
        self.optimiser = Optimiser(self.model)
        self.schedule = SCHEDULES[settings.schedule](settings.learning_rate, settings.max_epochs)
        self.train, self.dev = inputs.splits["train"], inputs.splits["dev"]
        if settings.training_set == "half":
            self.train = self._shuffled()[: max(1, len(self.train) // 2)]
        self.history: list[dict[str, float]] = []
        self.cpu_seconds = 0.0
        self.keep_weights = keep_weights
        self.kept_weights: Weights = {}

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
            if is_kept and self.keep_weights:
                self.kept_weights = self.model.weights()
            yield is_kept


def best_weights(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine
) -> tuple[Weights, list[float]]:
    """The kept epoch's weights, and every epoch's dev accuracy."""
    learner = Learner(settings, inputs, seed, engine, keep_weights=True)
    for _ in learner.epochs():
        report_progress((learner.schedule.epoch, learner.schedule.accuracies[-1]))
    return learner.kept_weights, learner.schedule.accuracies
