"""Conneau's NLI classifier, and one epoch of training it."""

import math
from collections.abc import Sequence
from functools import partial

import _dynet as dy
import numpy as np

from embeddings.encoder.bilstm_max import BiLstmMax
from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.encoder.lstm import WordTable
from embeddings.nli.corpora import EncodedPairs
from embeddings.nli.recipe import NliInputs, PretrainingRecipe
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine, graphs
from experiment_kit.engine.processes import report_progress

CLIP_NORM = 5.0
EVALUATION_BATCH = 128

Fields = Sequence[Sequence[Sentence]]


class PairClassifier:
    """Says whether a premise entails a hypothesis, contradicts it, or is neutral."""

    def __init__(self, weights: Weights, matrix: np.ndarray, engine: Engine, tanh: bool) -> None:
        self.collection, self.words = dy.ParameterCollection(), WordTable(matrix)
        self.encoder = BiLstmMax(self.collection, under_prefix("encoder.", weights))
        names = ("first", "second", "output")
        self.layers = [graphs.Affine(self.collection, weights, name) for name in names]
        self.engine, self.tanh = engine, tanh

    def scores(self, fields: Fields) -> dy.Expression:
        """[u; v; |u − v|; u ∗ v] through three layers (Conneau et al. 2017, section 3.1)."""
        u, v = self.encoder.encode(self.words, fields, self.engine.batching)
        features = dy.concatenate([u, v, dy.abs(u - v), dy.cmult(u, v)])
        for layer in self.layers[:-1]:
            features = dy.tanh(layer(features)) if self.tanh else layer(features)
        return self.layers[-1](features)

    def loss(self, fields: Fields, labels: list[int]) -> dy.Expression:
        return dy.mean_batches(dy.pickneglogsoftmax_batch(self.scores(fields), labels))

    def accuracy(self, pairs: EncodedPairs) -> float:
        correct = 0
        for start in range(0, len(pairs), EVALUATION_BATCH):
            fields, labels = pairs.batch(slice(start, start + EVALUATION_BATCH))
            scores = graphs.forward(self.engine, partial(self.scores, fields))
            correct += int((scores.argmax(axis=1) == labels).sum())
        return correct / len(pairs)

    def weights(self) -> Weights:
        weights = with_prefix("encoder.", self.encoder.weights())
        for layer in self.layers:
            weights |= layer.weights()
        return weights


def train_epoch(
    recipe: PretrainingRecipe,
    inputs: NliInputs,
    weights: Weights,
    rate: float,
    epoch: int,
    engine: Engine,
    part: slice,
) -> tuple[Weights, float]:
    """Train on `part` of one shuffled pass, and return the new weights and their dev accuracy.

    The accuracy is NaN unless that part ends the pass.
    """
    graphs.start(engine, recipe.seed)
    model = PairClassifier(weights, inputs.matrix, engine, recipe.tanh)
    if recipe.optimizer == "adam":
        trainer = graphs.adam(model.collection, rate)
    else:
        trainer = dy.SimpleSGDTrainer(model.collection, rate)
    trainer.set_clip_threshold(CLIP_NORM)
    order = np.random.default_rng([recipe.seed, epoch]).permutation(len(inputs.train))[part]
    for start in range(0, len(order), recipe.batch_size):
        fields, labels = inputs.train.batch(order[start : start + recipe.batch_size])
        graphs.backward(engine, partial(model.loss, fields, labels))
        trainer.update()
        report_progress(len(labels))
    is_last = part.stop >= len(inputs.train)
    return model.weights(), model.accuracy(inputs.dev) if is_last else math.nan
