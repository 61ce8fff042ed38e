"""Replaying stored outputs of the original code through our schedule and models."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet.annealing import Annealing
from arct_dynet.data.inputs import EncodedItem
from arct_dynet.data.items import FIELDS
from arct_dynet.learner import Optimiser
from arct_dynet.network import ArgumentModel
from arct_dynet.settings import Settings
from experiment_kit.engine import Engine, graphs
from experiment_kit.reference_checks import Check, largest_error, replay_cases

# Adam amplifies rounding, and DyNet adds its ε before the bias correction, PyTorch after.
RATE_TOLERANCE, UNTRAINED_TOLERANCE, TRAINED_TOLERANCE = 1e-12, 1e-5, 5e-4


def compare(folder: Path, engines: list[Engine]) -> list[Check]:
    checks = replay_cases(folder / "arct/annealing.json", _annealing)
    for engine in engines:
        graphs.start(engine, 1)
        checks += replay_cases(folder / "arct/training.json", partial(_training, engine))
    return checks


def _annealing(case: dict[str, Any]) -> Iterator[Check]:
    schedule, rates, expected = Annealing(case["learning_rate"]), [], case["expected"]
    for accuracy in case["dev_accuracy"]:
        if not schedule.finished:
            rates.append(schedule.rate)
            schedule.observe(accuracy)
    theirs = [*expected["learning_rates"], expected["kept_epoch"]]
    error = largest_error([*rates, schedule.kept_epoch], theirs)
    yield Check("rates and kept epoch", error, RATE_TOLERANCE)


def model_of(case: dict[str, Any], engine: Engine) -> ArgumentModel:
    weights = {name: np.array(values) for name, values in case["initial_weights"].items()}
    settings = Settings(
        model=case["model"],
        size=weights["encoder.weight_hh_l0"].shape[1],
        hidden_size=len(weights.get("warrant.bias", [0])),
        learning_rate=case["learning_rate"],
        vector_rate_factor=case["embedding_learning_rate"] / case["learning_rate"],
        batch_size=max(len(batch["items"]) for batch in [*case["steps"], case["probe"]]),
    )
    return ArgumentModel(settings, np.array(case["embeddings"]), weights, engine)


def items_of(batch: dict[str, Any]) -> list[EncodedItem]:
    rows = ([*(tuple(item[field]) for field in FIELDS), item["label"]] for item in batch["items"])
    return list(map(EncodedItem._make, rows))


def _training(engine: Engine, case: dict[str, Any]) -> Iterator[Check]:
    model, probe = model_of(case, engine), case["probe"]
    optimiser = Optimiser(model)
    before = model.probabilities(items_of(probe))
    losses = [optimiser.step(items_of(step), dropout=0.0)[0] for step in case["steps"]]
    after = model.probabilities(items_of(probe))
    expected_losses = [step["loss"] for step in case["steps"]]
    for name, ours, expected, tolerance in (
        ("probabilities before", before, probe["probabilities_before"], UNTRAINED_TOLERANCE),
        ("first loss", losses[:1], expected_losses[:1], UNTRAINED_TOLERANCE),
        ("losses", losses, expected_losses, TRAINED_TOLERANCE),
        ("probabilities after", after, probe["probabilities_after"], TRAINED_TOLERANCE),
    ):
        yield Check(f"{name} ({engine.batching})", largest_error(ours, expected), tolerance)
