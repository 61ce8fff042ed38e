"""One run of the LSTM, the multi-task model or the adversarial model."""

import time
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from experiment_kit.engine import Engine, graphs
from issue_framing.data.inputs import Inputs, Task
from issue_framing.metric import scored_by_probability, target_splits
from issue_framing.model import FramingModel, initial_weights
from issue_framing.sampler import DOMAIN, CoinSampler
from issue_framing.settings import Settings
from issue_framing.stopping import EarlyStopping


def set_up(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine
) -> tuple[FramingModel, CoinSampler]:
    """The untrained model and the sampler. Each has its own stream of random numbers."""
    graphs.start(engine, seed)
    for_weights, for_coins = np.random.default_rng(seed).spawn(2)
    classes = {name: len(task.labels) for name, task in inputs.tasks.items()}
    if settings.adversarial_probability:
        classes[DOMAIN] = 2
    weights = initial_weights(settings, inputs.matrix.shape[1], classes, for_weights)
    examples = {name: task.train for name, task in inputs.tasks.items()}
    model = FramingModel(settings, inputs.matrix, *weights, engine)
    return model, CoinSampler(settings, examples, inputs.domains, for_coins)


def run(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, *, keep_weights: bool = False
) -> dict[str, Any]:
    """Train until early stopping ends the run, and score the kept epoch.

    With `keep_weights`, the result also holds that epoch's arrays under "weights".
    """
    model, sampler = set_up(settings, inputs, seed, engine)
    stopping = EarlyStopping(settings.min_epochs, settings.max_epochs, settings.patience)
    history, cpu_seconds = [], 0.0
    while not stopping.finished:
        started = time.process_time()
        measures = train_epoch(model, sampler)
        on_dev = _probabilities(model, settings.main_task, inputs.target, ["dev"])
        dev = scored_by_probability(inputs.target, on_dev)["dev"]
        cpu_seconds += time.process_time() - started
        history.append(measures | {"dev_micro_f": dev["micro_f"], "dev_macro_f": dev["macro_f"]})
        if stopping.observe(dev["micro_f"]) or (stopping.finished and not stopping.kept_epoch):
            # Predicting now saves restoring this epoch later. Only the last kept one is scored.
            kept = _probabilities(model, settings.main_task, inputs.target, target_splits(settings))
            tasks = inputs.tasks if settings.predict_every_task else {}
            splits = ("train", *target_splits(settings))
            by_task = {x: _probabilities(model, x, task, splits) for x, task in tasks.items()}
            weights = {"weights": model.weights()} if keep_weights else {}
    return {
        "epochs": stopping.epoch,
        "kept_epoch": stopping.kept_epoch or stopping.epoch,
        "ended_before_minimum": stopping.kept_epoch is None,
        "cpu_seconds": cpu_seconds,
        **scored_by_probability(inputs.target, kept),
        "tasks": {name: scored_by_probability(tasks[name], each) for name, each in by_task.items()},
        "history": history,
        **weights,
    }


def train_epoch(model: FramingModel, sampler: CoinSampler) -> dict[str, Any]:
    """Make one epoch's updates, and return the means of what was measured just before each.

    A task that the coins never chose in this epoch has None for its loss.
    """
    all_losses, domain_accuracies = [], []
    losses: dict[str, list[float]] = {task: [] for task in model.heads}
    for batch in sampler.epoch():
        loss = model.train_on(batch)
        all_losses.append(loss)
        losses[batch.task].append(loss)
        if batch.task == DOMAIN:
            domain_accuracies.append(model.latest_domain_loss.accuracy())
    return {
        "loss": fmean(all_losses),
        "task_losses": {task: fmean(each) if each else None for task, each in losses.items()},
        "domain_accuracy": fmean(domain_accuracies) if domain_accuracies else None,
    }


def _probabilities(
    model: FramingModel, head: str, task: Task, splits: Sequence[str]
) -> dict[str, np.ndarray]:
    sentences = {split: [each.sentence for each in getattr(task, split)] for split in splits}
    return {split: model.probabilities(head, each) for split, each in sentences.items() if each}
