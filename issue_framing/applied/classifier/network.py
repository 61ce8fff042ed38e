"""Training the classifier's network, a max-pooled BiLSTM, with the paper's coins and adversary.

This module imports DyNet, so only the process that trains the network imports it.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain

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


def parts_of(sentence: Sentence) -> list[Sentence]:
    """Split a long text into as few equal parts as will fit. An empty text has no part."""
    count = math.ceil(len(sentence) / NETWORK_TOKENS)
    return [tuple(part.tolist()) for part in np.array_split(sentence, count)] if count else []


def binary_cross_entropy(scores: dy.Expression, gold: Gold) -> dy.Expression:
    """The mean over texts of the sum of each label's own loss."""
    (classes, *_), _ = scores.dim()
    flat = dy.inputVector(np.where(indicators(gold, range(classes)), 1.0, -1.0).ravel().tolist())
    signs = dy.reshape(flat, (classes,), batch_size=len(gold))
    return graphs.logistic_loss(dy.cmult(signs, scores)) / len(gold)


class TrainableNetwork:
    def __init__(
        self,
        settings: ClassifierSettings,
        matrix: np.ndarray,
        classes: dict[str, int],
        random: np.random.Generator,
    ) -> None:
        self.engine, self.collection = settings.engine, dy.ParameterCollection()
        self.words, self.multi_label = WordTable(matrix.astype(np.float32)), settings.multi_label
        weights = pytorch_bilstm(random, matrix.shape[1], settings.size)
        self.encoder = BiLstmMax(self.collection, weights)
        self.heads = {
            task: graphs.Affine(
                self.collection, pytorch_layer(random, task, count, 2 * settings.size), task
            )
            for task, count in (classes | {DOMAIN: 2}).items()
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


def train_network(
    settings: ClassifierSettings,
    data: TrainingData,
    labels: list[str],
    matrix: np.ndarray,
    sequences: Sequence[Sentence],
) -> tuple[Weights, int]:
    """The weights with the lowest dev loss, and the number of epochs.

    `sequences` has the rows of `matrix` for each of `data.texts()`, in that order. If any are
    unlabelled, an adversary tells them from the main task's. The rate halves whenever the dev loss
    fails to fall.
    """
    texts = map(parts_of, sequences)

    def take(posts: Sequence[Post], names: list[str]) -> list[Labelled]:
        return [Labelled(part, post.classes(names)) for post in posts for part in next(texts)]

    main, dev = take(data.labelled, labels), take(data.dev or (), labels)
    tasks, classes = {"main": main}, {"main": len(labels)}
    for number, posts in enumerate(data.auxiliary):
        names = sorted({label for post in posts for label in post.labels})
        if examples := take(posts, names):
            tasks[str(number)], classes[str(number)] = examples, len(names)
    target = list(chain(*texts))

    graphs.start(settings.engine, settings.seed)
    random = np.random.default_rng(settings.seed)
    model = TrainableNetwork(settings, matrix, classes, random)
    sampler = WeightedCoinSampler(
        tasks,
        main_task="main",
        main_probability=MAIN_PROBABILITY,
        domains=([example.sentence for example in main], target),
        adversarial_probability=ADVERSARIAL_PROBABILITY if target else 0.0,
        batch_size=BATCH_SIZE,
        updates_per_epoch=min(max(len(main) // BATCH_SIZE, FEWEST_UPDATES), MOST_UPDATES),
        seed=random,
    )
    trainer = graphs.adam(model.collection, RATE, CLIP_NORM)
    lowest, stale = math.inf, 0
    for epoch in range(1, settings.max_epochs + 1):
        for batch in sampler.epoch():
            graphs.backward(settings.engine, partial(model.loss, batch, DROPOUT))
            trainer.update()
        loss = model.mean_loss(dev)
        report_progress(f"Network, epoch {epoch}: dev loss {loss:.3f}")
        if loss < lowest:
            lowest, stale = loss, 0
            best = with_prefix("encoder.", model.encoder.weights()) | model.heads["main"].weights()
        elif (stale := stale + 1) == PATIENCE:
            break
        else:
            trainer.learning_rate /= 2
    return best, epoch
