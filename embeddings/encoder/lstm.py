"""The one LSTM behind both papers and NLI pre-training, in both batching modes."""

from collections.abc import Sequence
from typing import NamedTuple

import _dynet as dy
import numpy as np

from embeddings.encoder.packing import pack
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine.graphs import add_parameter, column_selector, values_of

DYNET_GATES = ("input", "forget", "output", "candidate")
PYTORCH_GATES = ("input", "forget", "candidate", "output")

Gates = list[dy.Expression]  # in the order of `DYNET_GATES`


class LayerWeights(NamedTuple):
    """The four gates' rows, stacked. PyTorch trains two biases and adds them."""

    input: np.ndarray
    hidden: np.ndarray
    biases: Sequence[np.ndarray]


class State(NamedTuple):
    hidden: dy.Expression
    cell: dy.Expression


class WordTable:
    """Word vectors, which are trained if a collection is given for them.

    Frozen ones get a collection of their own, or weight decay would shrink them.
    """

    def __init__(self, matrix: np.ndarray, tuned_in: dy.ParameterCollection | None = None) -> None:
        self.count, self.dimension = matrix.shape
        self.tuned = tuned_in is not None
        self.collection = dy.ParameterCollection() if tuned_in is None else tuned_in
        self.table = self.collection.add_lookup_parameters(matrix.shape, init=0)
        for row, values in enumerate(matrix):
            self.table.init_row(row, values.tolist())

    def vector(self, token: int) -> dy.Expression:
        return dy.lookup(self.table, token, update=self.tuned)

    def columns(self, tokens: list[int]) -> dy.Expression:
        batch = dy.lookup_batch(self.table, tokens, update=self.tuned)
        return dy.reshape(batch, (self.dimension, len(tokens)), batch_size=1)

    def all_columns(self) -> dy.Expression:
        return self.columns(list(range(self.count)))

    def values(self) -> np.ndarray:
        """The present matrix. It is read through a new graph, to include pending weight decay."""
        dy.renew_cg(autobatching=0)
        columns = self.all_columns().npvalue().reshape(self.dimension, self.count)
        return np.ascontiguousarray(columns.T, np.float32)


class Layer:
    """The parameters of one layer.

    Each gate has its own matrix, because slicing a stacked one costs more than four small products.
    """

    def __init__(
        self,
        collection: dy.ParameterCollection,
        weights: LayerWeights,
        gate_order: Sequence[str],
        forget_bias: float,
    ) -> None:
        def per_gate(stacked: np.ndarray) -> list[dy.Parameters]:
            parts = dict(zip(gate_order, np.split(stacked, 4), strict=True))
            return [add_parameter(collection, parts[gate]) for gate in DYNET_GATES]

        self.gate_order, self.forget_bias = gate_order, forget_bias
        self.input, self.hidden = per_gate(weights.input), per_gate(weights.hidden)
        self.biases = [per_gate(bias) for bias in weights.biases]

    def parameters(self) -> list[dy.Parameters]:
        return [gate for gates in (self.input, self.hidden, *self.biases) for gate in gates]

    def weights(self) -> LayerWeights:
        def stacked(gates: list[dy.Parameters]) -> np.ndarray:
            parts = dict(zip(DYNET_GATES, gates, strict=True))
            return np.concatenate([values_of(parts[gate]) for gate in self.gate_order])

        biases = [stacked(bias) for bias in self.biases]
        return LayerWeights(stacked(self.input), stacked(self.hidden), biases)


class LayerInGraph:
    """A layer's equations, with its parameters loaded into the current graph."""

    def __init__(self, layer: Layer, frozen: bool = False) -> None:
        self.input = [parameter.expr(update=not frozen) for parameter in layer.input]
        self.hidden = [parameter.expr(update=not frozen) for parameter in layer.hidden]
        sums = [
            dy.esum([bias[gate].expr(update=not frozen) for bias in layer.biases])
            for gate in range(4)
        ]
        sums[DYNET_GATES.index("forget")] += layer.forget_bias
        # Autobatching sends a wrong gradient to an operand that many nodes share if the operand
        # was itself computed in a batch, as these sums are. A reshape is never batched.
        self.bias = [dy.reshape(bias, bias.dim()[0]) for bias in sums]

    def project(self, inputs: dy.Expression) -> Gates:
        """Wx + b for each gate."""
        pairs = zip(self.bias, self.input, strict=True)
        return [dy.affine_transform([bias, weight, inputs]) for bias, weight in pairs]

    def step(self, inputs: dy.Expression, previous: State | None) -> State:
        if previous is None:
            return _cell(self.project(inputs), None)
        gates = [
            dy.affine_transform([bias, weight, inputs, recurrent, previous.hidden])
            for bias, weight, recurrent in zip(self.bias, self.input, self.hidden, strict=True)
        ]
        return _cell(gates, previous)

    def step_projected(self, gates: Gates, previous: State | None) -> State:
        """The same as `step`, given what `project` makes of the inputs."""
        if previous is not None:
            gates = [
                dy.affine_transform([gate, recurrent, previous.hidden])
                for gate, recurrent in zip(gates, self.hidden, strict=True)
            ]
        return _cell(gates, previous)


def _cell(gates: Gates, previous: State | None) -> State:
    """c = i ∗ g + f ∗ c′ and h = o ∗ tanh c. Before the first token, the state is all zeros."""
    input_gate, forget_gate, output_gate, candidate = gates
    cell = dy.cmult(dy.logistic(input_gate), dy.tanh(candidate))
    if previous is not None:
        cell += dy.cmult(dy.logistic(forget_gate), previous.cell)
    return State(dy.cmult(dy.logistic(output_gate), dy.tanh(cell)), cell)


class Lstm:
    """Reads sentences from left to right, and gives one vector for each.

    That is the top layer's last output or, with `max_pooling`, the maximum of its outputs over
    time. No gradient is computed for the weights of a `frozen` LSTM.
    """

    def __init__(
        self,
        collection: dy.ParameterCollection,
        layers: Sequence[LayerWeights],
        gate_order: Sequence[str],
        *,
        max_pooling: bool,
        forget_bias: float = 0.0,
        frozen: bool = False,
    ) -> None:
        self.layers = [Layer(collection, weights, gate_order, forget_bias) for weights in layers]
        self.size = layers[-1].hidden.shape[1]
        self.max_pooling, self.frozen = max_pooling, frozen

    def encode(
        self, words: WordTable, sentences: Sequence[Sentence], batching: str
    ) -> dy.Expression:
        """A batch with one vector for each sentence."""
        layers = [LayerInGraph(layer, self.frozen) for layer in self.layers]
        if batching == "packed":
            return self._packed(layers, words, sentences)
        return dy.concatenate_to_batch(
            [self._one_sentence(layers, words, each) for each in sentences]
        )

    def _one_sentence(
        self, layers: list[LayerInGraph], words: WordTable, sentence: Sentence
    ) -> dy.Expression:
        """A subgraph for this sentence alone, which DyNet's autobatching merges with others."""
        sequence = [words.vector(token) for token in sentence]
        for layer in layers:
            state = None
            for time, inputs in enumerate(sequence):
                state = layer.step(inputs, state)
                sequence[time] = state.hidden
        return dy.emax(sequence) if self.max_pooling else sequence[-1]

    def _packed(
        self, layers: list[LayerInGraph], words: WordTable, sentences: Sequence[Sentence]
    ) -> dy.Expression:
        """All sentences at once, as matrices with a column for each distinct prefix."""
        steps, tokens, order = pack(sentences)
        projected = layers[0].project(words.columns(tokens))
        states: list[State] = []
        ended, pooled, width = [], None, 1
        for step in steps:
            from_parents = column_selector(step.parents, width)
            width = len(step.parents)
            before: list[State | None] = [State(*map(from_parents, state)) for state in states]
            before = before or [None] * len(layers)
            read = column_selector(step.tokens, len(tokens))
            states = [layers[0].step_projected([read(gate) for gate in projected], before[0])]
            for layer, state in zip(layers[1:], before[1:], strict=True):
                states.append(layer.step(states[-1].hidden, state))
            output = states[-1].hidden
            if self.max_pooling and pooled is not None:
                output = _maximum(output, from_parents(pooled), (self.size, width))
            pooled = output
            if step.ending:
                ended.append(column_selector(step.ending, width)(pooled))
        in_order = column_selector(order, len(sentences))(dy.concatenate_cols(ended))
        return dy.reshape(in_order, (self.size,), batch_size=len(sentences))


def _maximum(left: dy.Expression, right: dy.Expression, shape: tuple[int, int]) -> dy.Expression:
    if shape[1] == 1:  # `bmax` takes a vector and a one-column matrix for different shapes
        left, right = dy.reshape(left, shape), dy.reshape(right, shape)
    return dy.bmax(left, right)
