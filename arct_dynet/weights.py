"""The layers that each model has, and how they start."""

import math

import numpy as np

from arct_dynet.settings import Settings
from embeddings.initialisers import (
    Weights,
    bilstm_shapes,
    pytorch_bilstm,
    pytorch_layer,
    with_prefix,
)

RELU_GAIN = math.sqrt(2)


def layer_shapes(settings: Settings) -> dict[str, tuple[int, int, float | None]]:
    """Outputs, inputs and Xavier gain of U (`argument`), V (`warrant`) and z, Z or W."""
    sentence, hidden = 2 * settings.size, settings.hidden_size
    if settings.model == "linear":
        return {"classifier": (2, 4 * sentence, 1.0)}
    scores, features = {"corr": (2, 3), "interaction": (1, 3)}.get(settings.model, (1, 2))
    is_reason_only = settings.model == "comp-rw"
    return {
        "argument": (hidden, sentence, None)
        if is_reason_only
        else (hidden, 2 * sentence, RELU_GAIN),
        "warrant": (hidden, sentence, RELU_GAIN),
        "classifier": (scores, features * hidden, 1.0),
    }


def initial_weights(
    settings: Settings, input_size: int, random: np.random.Generator, encoder: Weights | None = None
) -> Weights:
    weights: Weights = {}
    for name, shape in layer_shapes(settings).items():
        weights |= pytorch_layer(random, name, *shape)
    encoder = encoder or pytorch_bilstm(random, input_size, settings.size)
    return weights | with_prefix("encoder.", encoder)


def count_parameters(settings: Settings, input_size: int) -> int:
    """All but the word vectors."""
    encoder = sum(map(math.prod, bilstm_shapes(input_size, settings.size).values()))
    layers = layer_shapes(settings).values()
    return encoder + sum(outputs * (inputs + 1) for outputs, inputs, _ in layers)
