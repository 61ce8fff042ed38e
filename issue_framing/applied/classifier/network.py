"""Training the classifier's network, a max-pooled BiLSTM, with the paper's coins and adversary.

This module imports DyNet, so only the process that trains the network imports it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import _dynet as dy
import numpy as np

from embeddings.encoder.bilstm_max import BiLstmMax
from embeddings.encoder.initialisers import Weights, pytorch_bilstm, pytorch_layer, with_prefix
from embeddings.encoder.lstm import WordTable
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import graphs
from experiment_kit.engine.processes import report_progress
from issue_framing.applied.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.applied.classifier.members import Gold
from issue_framing.applied.labels import indicators
from issue_framing.data.inputs import Labelled
from issue_framing.losses import cross_entropy, gradient_reversal
from issue_framing.sampler import DOMAIN, Batch, WeightedCoinSampler

RATE, CLIP_NORM, DROPOUT, BATCH_SIZE, PATIENCE = 0.003, 5.0, 0.3, 32, 3
MAIN_PROBABILITY, ADVERSARIAL_PROBABILITY, REVERSAL_SCALE = 0.7, 0.2, 0.1
# The dev loss is measured after each epoch, so its updates are bounded whatever the data's size.
FEWEST_UPDATES, MOST_UPDATES = 20, 1000
NETWORK_TOKENS = 512  # a longer training text is split, and each part has its labels


@dataclass(frozen=True)
class NetworkInputs:
    matrix: np.ndarray
    classes: dict[str, int]
    tasks: dict[str, list[Labelled]]  # the first is called "main"
    dev: list[Labelled]
    target: list[Sentence]  # if there are any, an adversary tells them from the main task's


def number_examples(
    data: TrainingData, labels: list[str], matrix: np.ndarray, sequences: Sequence[Sentence]
) -> NetworkInputs:
    """`sequences` has the rows of `matrix` for each of `data.texts()`, in that order."""
    texts = map(_parts, sequences)

    def take(posts: Sequence[Post], names: list[str]) -> list[Labelled]:
        golds = [tuple(names.index(x) for x in post.labels if x in names) for post in posts]
        return [Labelled(part, gold) for gold in golds for part in next(texts)]

    tasks, classes = {"main": take(data.labelled, labels)}, {"main": len(labels)}
    dev = take(data.dev or (), labels)
    for number, posts in enumerate(data.auxiliary):
        names = sorted({label for post in posts for label in post.labels})
        if examples := take(posts, names):
            tasks[f"auxiliary{number}"], classes[f"auxiliary{number}"] = examples, len(names)
    target = [part for parts in texts for part in parts]
    return NetworkInputs(matrix.astype(np.float32), classes, tasks, dev, target)


def _parts(sentence: Sentence) -> list[Sentence]:
    """Split a long text into as few equal parts as will fit. An empty text has no part."""
    count, length = math.ceil(len(sentence) / NETWORK_TOKENS), len(sentence)
    return [
        sentence[length * part // count : length * (part + 1) // count] for part in range(count)
    ]


def binary_cross_entropy(scores: dy.Expression, gold: Gold) -> dy.Expression:
    """The mean over texts of the sum of each label's own loss."""
    (classes, *_), _ = scores.dim()
    flat = dy.inputVector(np.where(indicators(gold, range(classes)), 1.0, -1.0).ravel().tolist())
    signs = dy.reshape(flat, (classes,), batch_size=len(gold))
    return graphs.logistic_loss(dy.cmult(signs, scores)) / len(gold)


class TrainableNetwork:
    def __init__(
        self, settings: ClassifierSettings, inputs: NetworkInputs, random: np.random.Generator
    ) -> None:
        self.engine, self.collection = settings.engine, dy.ParameterCollection()
        self.words, self.multi_label = WordTable(inputs.matrix), settings.multi_label
        weights = pytorch_bilstm(random, inputs.matrix.shape[1], settings.size)
        self.encoder = BiLstmMax(self.collection, weights)
        self.heads = {
            task: graphs.Affine(
                self.collection, pytorch_layer(random, task, count, 2 * settings.size), task
            )
            for task, count in (inputs.classes | {DOMAIN: 2}).items()
        }

    def loss(self, batch: Batch, dropout: float) -> dy.Expression:
        sentences, gold = zip(*batch.examples, strict=True)
        (hidden,) = self.encoder.encode(self.words, [sentences], self.engine.batching)
        hidden = dy.dropout(hidden, dropout) if dropout else hidden
        if batch.task == DOMAIN:
            layer = [self.heads[DOMAIN].weight, self.heads[DOMAIN].bias]
            return gradient_reversal(hidden, gold, layer, scale=REVERSAL_SCALE).objective()
        is_multi_label = self.multi_label and batch.task == "main"
        measure = binary_cross_entropy if is_multi_label else cross_entropy
        return measure(self.heads[batch.task](hidden), gold)

    def mean_loss(self, examples: Sequence[Labelled]) -> float:
        parts = [examples[at : at + BATCH_SIZE] for at in range(0, len(examples), BATCH_SIZE)]
        builds = [partial(self.loss, Batch("main", part), 0) for part in parts]
        losses = [graphs.forward(self.engine, build) for build in builds]
        return float(np.average(np.ravel(losses), weights=list(map(len, parts))))

    def weights(self) -> Weights:
        return with_prefix("encoder.", self.encoder.weights()) | self.heads["main"].weights()


def train_network(settings: ClassifierSettings, inputs: NetworkInputs) -> Weights:
    """The weights with the lowest dev loss. The rate halves whenever that fails to fall."""
    graphs.start(settings.engine, settings.seed)
    random = np.random.default_rng(settings.seed)
    model, sampler = TrainableNetwork(settings, inputs, random), _sampler(inputs, random)
    trainer = graphs.adam(model.collection, RATE, CLIP_NORM)
    lowest, stale = math.inf, 0
    for _ in range(settings.max_epochs):
        for batch in sampler.epoch():
            graphs.backward(settings.engine, partial(model.loss, batch, DROPOUT))
            trainer.update()
        report_progress(loss := model.mean_loss(inputs.dev))
        if loss < lowest:
            lowest, stale, best = loss, 0, model.weights()
        elif (stale := stale + 1) == PATIENCE:
            break
        else:
            trainer.learning_rate /= 2
    return best


def _sampler(inputs: NetworkInputs, random: np.random.Generator) -> WeightedCoinSampler:
    main = inputs.tasks["main"]
    return WeightedCoinSampler(
        inputs.tasks,
        main_task="main",
        main_probability=MAIN_PROBABILITY,
        domains=([example.sentence for example in main], inputs.target),
        adversarial_probability=ADVERSARIAL_PROBABILITY if inputs.target else 0.0,
        batch_size=BATCH_SIZE,
        updates_per_epoch=min(max(len(main) // BATCH_SIZE, FEWEST_UPDATES), MOST_UPDATES),
        seed=random,
    )
