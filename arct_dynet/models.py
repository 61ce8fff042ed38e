"""The paper's models, one class each.

Each turns the encoded claim c, reason r and warrants w₀, w₁ into two scores. The equations are
written once, against `Operations`: `network` trains them in DyNet, and saved models use NumPy.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from embeddings.encoder import initialisers
from embeddings.encoder.initialisers import Weights

Vector = Any  # a batch of vectors, in DyNet or in NumPy
Shapes = dict[str, tuple[int, int, float | None]]  # each layer's outputs, inputs and Xavier gain

RELU_GAIN = math.sqrt(2)


class Architecture(Protocol):
    """The part of a run's settings that decides the shapes of its weights."""

    @property
    def model(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def hidden_size(self) -> int: ...


class Operations(Protocol):
    """What a model may do with vectors. A layer takes the concatenation of its `parts`."""

    def affine(self, layer: str, *parts: Vector) -> Vector:
        """W[parts] + b."""

    def hidden(self, layer: str, *parts: Vector) -> Vector:
        """ReLU(W[parts] + b), with dropout in training."""

    def join(self, *parts: Vector) -> Vector: ...
    def product(self, left: Vector, right: Vector) -> Vector: ...
    def absolute(self, vector: Vector) -> Vector: ...


class Model:
    """The equations on top of the shared sentence encoder. Subclass it for a model of your own.

    A subclass defines `scores`, and adds to `shapes` each layer that it uses there. It may compute
    with the `Operations` that it is given, and with + and −.
    """

    reads: ClassVar[tuple[str, ...]] = ("claim", "reason")  # the argument's sentences
    untrained: ClassVar[tuple[str, ...]] = ()  # layers that keep their initial weights
    # Whether the softmax cancels the argument, which then need not be computed.
    argument_cancels: ClassVar[bool] = False

    def shapes(self, sentence: int, hidden: int) -> Shapes:
        """The shapes of U and V, for sentence vectors and hidden layers of these sizes."""
        return {
            "argument": (hidden, len(self.reads) * sentence, RELU_GAIN),
            "warrant": (hidden, sentence, RELU_GAIN),
        }

    def argument(self, do: Operations, sentences: Sequence[Vector]) -> Vector:
        """a = ReLU(U[c; r]) (section 2.1)."""
        return do.hidden("argument", *sentences)

    def scores(self, do: Operations, argument: Vector, warrants: Sequence[Vector]) -> Vector:
        raise NotImplementedError


class Comp(Model):
    """sᵢ = z·[a; wᵢ′], where wᵢ′ = ReLU(V wᵢ) (section 2.1).

    That is z₁·a + z₂·wᵢ′, and the softmax cancels the term that both scores share.
    """

    argument_cancels = True

    def shapes(self, sentence: int, hidden: int) -> Shapes:
        return super().shapes(sentence, hidden) | {"classifier": (1, 2 * hidden, 1.0)}

    def scores(self, do: Operations, argument: Vector, warrants: Sequence[Vector]) -> Vector:
        features = [do.hidden("warrant", each) for each in warrants]
        return do.join(*(do.affine("classifier", argument, each) for each in features))


class Corr(Model):
    """s = Z[a; w₀′; w₁′]: both warrants at once (section 3.2)."""

    def shapes(self, sentence: int, hidden: int) -> Shapes:
        return super().shapes(sentence, hidden) | {"classifier": (2, 3 * hidden, 1.0)}

    def scores(self, do: Operations, argument: Vector, warrants: Sequence[Vector]) -> Vector:
        return do.affine("classifier", argument, *(do.hidden("warrant", x) for x in warrants))


class CompRW(Comp):
    """COMP with a = ReLU(U r), and U never trained (section 3.3)."""

    reads, untrained = ("reason",), ("argument",)

    def shapes(self, sentence: int, hidden: int) -> Shapes:
        return super().shapes(sentence, hidden) | {"argument": (hidden, sentence, None)}


class LinearBaseline(Model):
    """s = W[c; r; w₀; w₁]: the transfer baseline of Conneau et al. (2017, section 4)."""

    def shapes(self, sentence: int, hidden: int) -> Shapes:
        return {"classifier": (2, 4 * sentence, 1.0)}

    def argument(self, do: Operations, sentences: Sequence[Vector]) -> Vector:
        return do.join(*sentences)

    def scores(self, do: Operations, argument: Vector, warrants: Sequence[Vector]) -> Vector:
        return do.affine("classifier", argument, *warrants)


class Interaction(Model):
    """sᵢ = z·[wᵢ′; a ∗ wᵢ′; |a − wᵢ′|], from which a does not cancel. Ours, not the paper's."""

    def shapes(self, sentence: int, hidden: int) -> Shapes:
        return super().shapes(sentence, hidden) | {"classifier": (1, 3 * hidden, 1.0)}

    def scores(self, do: Operations, argument: Vector, warrants: Sequence[Vector]) -> Vector:
        features = [do.hidden("warrant", each) for each in warrants]
        parts = [(x, do.product(argument, x), do.absolute(argument - x)) for x in features]
        return do.join(*(do.affine("classifier", *each) for each in parts))


MODELS = {
    "comp": Comp(),
    "corr": Corr(),
    "comp-rw": CompRW(),
    "linear": LinearBaseline(),
    "interaction": Interaction(),
}


def layer_shapes(settings: Architecture) -> Shapes:
    return MODELS[settings.model].shapes(2 * settings.size, settings.hidden_size)


def initial_weights(
    settings: Architecture,
    input_size: int,
    random: np.random.Generator,
    encoder: Weights | None = None,
) -> Weights:
    """Random weights, drawn as in the authors' code. A given `encoder` is transferred."""
    weights: Weights = {}
    for name, shape in layer_shapes(settings).items():
        weights |= initialisers.pytorch_layer(random, name, *shape)
    encoder = encoder or initialisers.pytorch_bilstm(random, input_size, settings.size)
    return weights | initialisers.with_prefix("encoder.", encoder)


def count_parameters(settings: Architecture, input_size: int) -> int:
    """The number of weights and biases, not counting the word vectors."""
    encoder = sum(map(math.prod, initialisers.bilstm_shapes(input_size, settings.size).values()))
    layers = layer_shapes(settings).values()
    return encoder + sum(outputs * (inputs + 1) for outputs, inputs, _ in layers)
