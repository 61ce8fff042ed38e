"""Replaying stored outputs of the original code through our metric, stopping rule and model."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.lstm import LayerWeights
from experiment_kit.engine import Engine, graphs
from experiment_kit.reference_checks import Check, largest_error, replay_cases
from issue_framing.data.inputs import Labelled
from issue_framing.metric import score
from issue_framing.model import FramingModel
from issue_framing.sampler import Batch
from issue_framing.settings import Settings
from issue_framing.stopping import EarlyStopping

METRIC_TOLERANCE, TRAINING_TOLERANCE = 1e-9, 1e-4


def compare(folder: Path, engines: list[Engine]) -> list[Check]:
    checks = replay_cases(folder / "framing/metrics.json", _metric)
    checks += replay_cases(folder / "framing/stopping.json", _stopping)
    for engine in engines:
        graphs.start(engine, 1)
        checks += replay_cases(folder / "framing/training.json", partial(_training, engine))
    return checks


def _metric(case: dict[str, Any]) -> Iterator[Check]:
    ours, expected = score(case["gold"], case["predicted"], case["labelset"]), case["expected"]
    cells = product(case["labelset"], "prf")
    pairs = [(ours["per_class"][x][key], expected["per_class"][x][key]) for x, key in cells]
    for average in ("micro", "macro"):
        pairs += [(ours[f"{average}_{key}"], expected[average][key]) for key in "prf"]
    yield Check("P, R, F", largest_error(*zip(*pairs, strict=True)), METRIC_TOLERANCE)


def _stopping(case: dict[str, Any]) -> Iterator[Check]:
    stopping = EarlyStopping(case["min_epochs"], case["max_epochs"], case["patience"])
    for dev_score in case["dev_micro_f"]:
        if not stopping.finished:
            stopping.observe(dev_score)
    expected = [case["expected"]["epochs_run"], case["expected"]["kept_epoch"] or 0]
    yield Check("epochs", largest_error([stopping.epoch, stopping.kept_epoch or 0], expected), 0)


def _training(engine: Engine, case: dict[str, Any]) -> Iterator[Check]:
    start = _weights(case["initial_weights"])
    model = FramingModel(Settings(), np.array(case["embeddings"]), *start, engine)
    losses, norms, steps, probe = [], [], case["steps"], case["probe"]
    for step in steps:
        examples = list(map(Labelled, map(tuple, step["sequences"]), step["labels"]))
        losses.append(model.compute_gradients(Batch(step["task"], examples)).loss)
        gradients = [each.grad_as_array().ravel() for each in model.collection.parameters_list()]
        norms.append(np.linalg.norm(np.concatenate(gradients)))
        model.trainer.update()
    heads = {name: x for head in model.heads.values() for name, x in head.weights().items()}
    final = _flat([layer.weights() for layer in model.encoder.lstm.layers], heads)
    probabilities = model.probabilities(probe["head"], list(map(tuple, probe["sequences"])))
    for name, ours, expected in (
        ("losses", losses, [step["loss"] for step in steps]),
        ("gradient norms", norms, [step["gradient_norm"] for step in steps]),
        ("final weights", final, _flat(*_weights(case["final_weights"]))),
        ("probabilities", probabilities, probe["probabilities"]),
    ):
        error = largest_error(ours, expected)
        yield Check(f"{name} ({engine.batching})", error, TRAINING_TOLERANCE)


def _weights(stored: dict[str, Any]) -> tuple[list[LayerWeights], dict[str, np.ndarray]]:
    layers = [
        LayerWeights(np.array(layer["input"]), np.array(layer["hidden"]), [np.array(layer["bias"])])
        for layer in stored["lstm"]
    ]
    parts = product(stored["heads"].items(), ("weight", "bias"))
    heads = {f"{task}.{part}": np.array(head[part]) for (task, head), part in parts}
    return layers, heads


def _flat(layers: list[LayerWeights], heads: dict[str, np.ndarray]) -> np.ndarray:
    arrays = [array for layer in layers for array in (layer.input, layer.hidden, *layer.biases)]
    return np.concatenate([each.ravel() for each in arrays + [heads[x] for x in sorted(heads)]])
