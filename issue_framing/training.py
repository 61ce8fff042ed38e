"""One run of the LSTM, the multi-task model or the adversarial model."""

import time
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from experiment_kit.engine import Engine, graphs
from issue_framing import probe
from issue_framing.data.inputs import Inputs, Task
from issue_framing.metric import scored_by_probability, target_splits
from issue_framing.model import FramingModel, initial_weights
from issue_framing.sampler import DOMAIN, Batch, WeightedCoinSampler
from issue_framing.settings import Settings
from issue_framing.stopping import EarlyStopping


def sampler_of(
    settings: Settings, inputs: Inputs, random: np.random.Generator
) -> WeightedCoinSampler:
    return WeightedCoinSampler(
        {name: task.train for name, task in inputs.tasks.items()},
        main_task=settings.main_task,
        auxiliary_tasks=settings.auxiliary_tasks,
        main_probability=settings.main_probability,
        domains=inputs.domains,
        adversarial_probability=settings.adversarial_probability,
        batch_size=settings.batch_size,
        updates_per_epoch=settings.updates_per_epoch,
        seed=random,
    )


def untrained_model(
    settings: Settings, inputs: Inputs, random: np.random.Generator, engine: Engine
) -> FramingModel:
    classes = {name: len(task.labels) for name, task in inputs.tasks.items()}
    if settings.adversarial_probability:
        classes[DOMAIN] = 2
    weights = initial_weights(settings, inputs.matrix.shape[1], classes, random)
    return FramingModel(settings, inputs.matrix, *weights, engine)


def run(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, *, keep_weights: bool = False
) -> dict[str, Any]:
    """Train until early stopping ends the run, and score the kept epoch.

    With `keep_weights`, the result also holds that epoch's arrays under "weights".
    """
    graphs.start(engine, seed)
    # Each use has its own stream of random numbers, so that none changes another.
    for_weights, for_coins, for_skipping, for_probe = np.random.default_rng(seed).spawn(4)
    model = untrained_model(settings, inputs, for_weights, engine)
    sampler = sampler_of(settings, inputs, for_coins)
    stopping = EarlyStopping(settings.min_epochs, settings.max_epochs, settings.patience)
    probed = probe.equal_samples(inputs.domains, for_probe)
    history, cpu_seconds = [], 0.0
    while not stopping.finished:
        started = time.process_time()
        made = (x for x in sampler.epoch() if for_skipping.random() < settings.update_probability)
        measures = train_epoch(model, made)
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
            vectors = [model.rows(model.encoder, sentences) for sentences in probed]
            weights = {"weights": model.weights()} if keep_weights else {}
    return {
        "epochs": stopping.epoch,
        "kept_epoch": stopping.kept_epoch or stopping.epoch,
        "ended_before_minimum": stopping.kept_epoch is None,
        "cpu_seconds": cpu_seconds,
        **scored_by_probability(inputs.target, kept),
        "domain_probe_accuracy": probe.accuracy(*vectors) if probed else None,
        "tasks": {name: scored_by_probability(tasks[name], each) for name, each in by_task.items()},
        "history": history,
        **weights,
    }


def train_epoch(model: FramingModel, batches: Iterable[Batch]) -> dict[str, Any]:
    """Make one epoch's updates, and return the means of what was measured just before each.

    A task that the coins never chose in this epoch has None for its loss.
    """
    steps = [(batch.task, model.train_on(batch)) for batch in batches]

    def mean(measure: str, *tasks: str) -> float | None:
        values = [getattr(measures, measure) for task, measures in steps if task in tasks]
        return fmean(values) if values else None

    return {
        "loss": mean("loss", *model.heads),
        "task_losses": {task: mean("loss", task) for task in model.heads},
        "domain_accuracy": mean("accuracy", DOMAIN),
    }


def _probabilities(
    model: FramingModel, head: str, task: Task, splits: Sequence[str]
) -> dict[str, np.ndarray]:
    sentences = {split: [each.sentence for each in getattr(task, split)] for split in splits}
    return {split: model.probabilities(head, each) for split, each in sentences.items() if each}
