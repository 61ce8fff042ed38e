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
    graphs.start(engine, seed)
    for_weights, for_coins = np.random.default_rng(seed).spawn(2)
    classes = {name: len(task.labels) for name, task in inputs.tasks.items()}
    if settings.adversarial_probability:
        classes[DOMAIN] = 2
    weights = initial_weights(settings, inputs.matrix.shape[1], classes, for_weights)
    examples = {name: task.train for name, task in inputs.tasks.items()}
    model = FramingModel(settings, inputs.matrix, *weights, engine)
    return model, CoinSampler(settings, examples, inputs.domains, for_coins)


def run(settings: Settings, inputs: Inputs, seed: int, engine: Engine) -> dict[str, Any]:
    model, sampler = set_up(settings, inputs, seed, engine)
    stopping = EarlyStopping(settings.min_epochs, settings.max_epochs, settings.patience)
    history, cpu_seconds = [], 0.0
    while not stopping.finished:
        started = time.process_time()
        loss = fmean(model.train_on(batch) for batch in sampler.epoch())
        on_dev = _probabilities(model, settings.main_task, inputs.target, ["dev"])
        dev = scored_by_probability(inputs.target, on_dev)["dev"]
        cpu_seconds += time.process_time() - started
        history.append({"loss": loss, "dev_micro_f": dev["micro_f"], "dev_macro_f": dev["macro_f"]})
        if stopping.observe(dev["micro_f"]) or (stopping.finished and not stopping.kept_epoch):
            # Probabilities stand in for the kept weights. Only the last ones kept are ever scored.
            kept = _probabilities(model, settings.main_task, inputs.target, target_splits(settings))
            tasks = inputs.tasks if settings.predict_every_task else {}
            splits = ("train", *target_splits(settings))
            by_task = {x: _probabilities(model, x, task, splits) for x, task in tasks.items()}
    return {
        "epochs": stopping.epoch,
        "kept_epoch": stopping.kept_epoch or stopping.epoch,
        "ended_before_minimum": stopping.kept_epoch is None,
        "cpu_seconds": cpu_seconds,
        **scored_by_probability(inputs.target, kept),
        "tasks": {name: scored_by_probability(tasks[name], each) for name, each in by_task.items()},
        "history": history,
    }


def _probabilities(
    model: FramingModel, head: str, task: Task, splits: Sequence[str]
) -> dict[str, np.ndarray]:
    sentences = {split: [each.sentence for each in getattr(task, split)] for split in splits}
    return {split: model.probabilities(head, each) for split, each in sentences.items() if each}
