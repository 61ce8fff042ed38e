"""One run: train, return to the kept epoch, and score it under both protocols.

The held-out protocol scores the kept model as it is. The published protocol is that of the
authors' code, which goes on training on each test batch just after scoring it.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np

from arct_dynet import probe
from arct_dynet.data.inputs import EncodedItem, Inputs, batches
from arct_dynet.learner import Learner, accuracy
from arct_dynet.network import ArgumentModel
from arct_dynet.settings import Settings
from experiment_kit.engine import Engine
from experiment_kit.engine.snapshots import Snapshot


def run(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, *, keep_weights: bool = False
) -> dict[str, Any]:
    """Train and score one seed.

    With `keep_weights`, the result also holds the kept epoch's arrays under "weights". They are
    copied before the published protocol changes the model.
    """
    learner = Learner(settings, inputs, seed, engine, keep_weights=keep_weights)
    if settings.dev_only:
        list(learner.epochs())
        scores = {}
    elif engine.device == "cpu":
        scores = score_by_forking(learner, inputs)
    else:
        scores = score_by_replaying(learner, inputs, seed)
    weights = {"weights": learner.kept_weights} if keep_weights else {}
    return {
        "epochs": learner.schedule.epoch,
        "kept_epoch": learner.schedule.kept_epoch,
        "cpu_seconds": learner.cpu_seconds,
        "dev_accuracy": max(learner.schedule.accuracies),
        "history": learner.history,
        **scores,
        **weights,
    }


def score_by_forking(learner: Learner, inputs: Inputs) -> dict[str, Any]:
    """Fork the process at each epoch to keep, and let the last of those copies do the scoring."""
    with ExitStack() as latest:
        for is_kept in learner.epochs():
            if is_kept:
                latest.close()
                snapshot = Snapshot(partial(score_kept, learner, inputs))
                latest.callback(snapshot.discard)
        return snapshot.resume()


def score_by_replaying(learner: Learner, inputs: Inputs, seed: int) -> dict[str, Any]:
    """A GPU's state cannot be forked, so train again from the same seed up to the kept epoch.

    A replay may drift, so only the published protocol, which needs Adam's state, relies on it.
    """
    for is_kept in learner.epochs():
        if is_kept:
            scores = held_out(learner, inputs)
    again, kept = learner, learner.schedule.kept_epoch
    if kept < learner.schedule.epoch:
        again = Learner(learner.settings, inputs, seed, learner.model.engine)
        list(islice(again.epochs(), kept))
    scores["replay_is_exact"] = again.history == learner.history[:kept]
    return scores | published_protocol(again, inputs.splits["test"])


def score_kept(learner: Learner, inputs: Inputs) -> dict[str, Any]:
    # The published protocol changes the model, so it has to come last.
    return held_out(learner, inputs) | published_protocol(learner, inputs.splits["test"])


def held_out(learner: Learner, inputs: Inputs) -> dict[str, Any]:
    """The scores and predictions of the model as it is now, with no update."""
    model, test = learner.model, inputs.splits["test"]
    probabilities, on_dev = model.probabilities(test), model.probabilities(learner.dev)
    scores = {
        "dev_accuracy": learner.schedule.accuracies[-1],
        "train_accuracy": accuracy(model.probabilities(learner.train), learner.train),
        "test_accuracy": accuracy(probabilities, test),
        "predictions": probabilities.argmax(axis=1).tolist(),
        "dev_predictions": on_dev.argmax(axis=1).tolist(),
        "probabilities": {"dev": on_dev.round(6).tolist(), "test": probabilities.round(6).tolist()},
        "probe": replace_arguments(model, test, probabilities),
    }
    if adversarial := inputs.splits.get("adversarial test"):
        probabilities = model.probabilities(adversarial)
        scores["adversarial_test_accuracy"] = accuracy(probabilities, adversarial)
    return scores


def replace_arguments(
    model: ArgumentModel, items: Sequence[EncodedItem], before: np.ndarray
) -> dict[str, float]:
    pairs = probe.with_strangers(items)
    probed = [item._replace(claim=other.claim, reason=other.reason) for item, other in pairs]
    # The argument must really be computed here, or the probe would prove nothing.
    skips, model.skips_argument = model.skips_argument, False
    after = model.probabilities(probed)
    model.skips_argument = skips
    return probe.changes(before, after, accuracy(after, items))


def published_protocol(learner: Learner, test: Sequence[EncodedItem]) -> dict[str, float]:
    """Score as the authors' code does: by its training step, which learns from every batch."""

    def score_while_training(items: Sequence[EncodedItem]) -> float:
        groups = batches(items, learner.settings.batch_size)
        return fmean(learner.optimiser.step(batch, dropout=0.0)[1] for batch in groups)

    return {
        "published_protocol_train_accuracy": score_while_training(learner.train),
        "published_protocol_test_accuracy": score_while_training(test),
    }
