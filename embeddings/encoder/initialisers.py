"""Initial weights, drawn in NumPy so that a seed means the same on every device."""

import numpy as np

Weights = dict[str, np.ndarray]


def uniform(random: np.random.Generator, bound: float, *shape: int) -> np.ndarray:
    return (random.random(shape, np.float32) * 2 - 1) * np.float32(bound)


def glorot(random: np.random.Generator, outputs: int, inputs: int, gain: float = 1.0) -> np.ndarray:
    return uniform(random, gain * (6 / (outputs + inputs)) ** 0.5, outputs, inputs)


def pytorch_layer(
    random: np.random.Generator, name: str, outputs: int, inputs: int, gain: float | None = None
) -> Weights:
    """`nn.Linear`: U(±1/√inputs), or with a `gain` a Xavier-uniform matrix."""
    bound = inputs**-0.5
    if gain is None:
        weight = uniform(random, bound, outputs, inputs)
    else:
        weight = glorot(random, outputs, inputs, gain)
    return {f"{name}.weight": weight, f"{name}.bias": uniform(random, bound, outputs)}


def bilstm_shapes(inputs: int, size: int) -> dict[str, tuple[int, ...]]:
    """PyTorch's names and shapes for a one-layer bidirectional LSTM."""
    rows = 4 * size
    shapes = {"weight_ih": (rows, inputs), "weight_hh": (rows, size)}
    return {
        f"{name}_l0{direction}": shapes.get(name, (rows,))
        for direction in ("", "_reverse")
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    }


def pytorch_bilstm(random: np.random.Generator, inputs: int, size: int) -> Weights:
    shapes = bilstm_shapes(inputs, size)
    return {name: uniform(random, size**-0.5, *shape) for name, shape in shapes.items()}


def with_prefix(prefix: str, weights: Weights) -> Weights:
    return {prefix + name: values for name, values in weights.items()}


def under_prefix(prefix: str, weights: Weights) -> Weights:
    chosen = (name for name in weights if name.startswith(prefix))
    return {name.removeprefix(prefix): weights[name] for name in chosen}
