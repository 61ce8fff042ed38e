"""The network in DyNet: the shared sentence encoder, and one of `models` on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import _dynet as dy
import numpy as np

from arct_dynet.data.inputs import EncodedItem, batches
from arct_dynet.models import MODELS, layer_shapes
from arct_dynet.settings import Settings
from embeddings.encoder.bilstm_max import BiLstmMax
from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.encoder.lstm import WordTable
from experiment_kit.engine import Engine, graphs

# Evaluation puts this many batches of sentences in one graph. More only take more memory.
BATCHES_PER_GRAPH = 8


@dataclass(frozen=True)
class DynetOperations:
    """The models' operations in the current graph."""

    layers: dict[str, graphs.Affine]
    untrained: tuple[str, ...]
    dropout: float

    def drop(self, features: dy.Expression) -> dy.Expression:
        return dy.dropout(features, self.dropout) if self.dropout else features

    def affine(self, layer: str, *parts: dy.Expression) -> dy.Expression:
        return self.layers[layer](self.join(*parts), constant=layer in self.untrained)

    def hidden(self, layer: str, *parts: dy.Expression) -> dy.Expression:
        return self.drop(dy.rectify(self.affine(layer, *parts)))

    def join(self, *parts: dy.Expression) -> dy.Expression:
        return dy.concatenate(list(parts)) if len(parts) > 1 else parts[0]

    product, absolute = staticmethod(dy.cmult), staticmethod(dy.abs)


class ArgumentModel:
    """A part that is trained at a rate of its own has a parameter collection of its own."""

    def __init__(
        self, settings: Settings, matrix: np.ndarray, weights: Weights, engine: Engine
    ) -> None:
        self.settings, self.engine, self.equations = settings, engine, MODELS[settings.model]
        self.collection, self.vector_collection = dy.ParameterCollection(), dy.ParameterCollection()
        tuned_in = self.vector_collection if settings.vector_rate_factor else None
        self.words = WordTable(matrix, tuned_in)
        factor = settings.encoder_rate_factor
        self.encoder_collection = self.collection if factor == 1 else dy.ParameterCollection()
        self.encoder = BiLstmMax(
            self.encoder_collection, under_prefix("encoder.", weights), frozen=factor == 0
        )
        self.layers = {
            x: graphs.Affine(self.collection, weights, x) for x in layer_shapes(settings)
        }
        self.skips_argument = self.equations.argument_cancels and engine.batching == "packed"

    @property
    def fields(self) -> Sequence[str]:
        """The sentences of an item that must be encoded."""
        argument = () if self.skips_argument else self.equations.reads
        return *argument, "warrant0", "warrant1"

    def scores(self, items: Sequence[EncodedItem], dropout: float = 0.0) -> dy.Expression:
        """The two warrants' scores. `items` may be several batches, one after another."""
        do = DynetOperations(self.layers, self.equations.untrained, dropout)
        *sentences, first, second = map(do.drop, self._encode(items))
        if self.skips_argument:
            argument = dy.zeros(self.settings.hidden_size)
        else:
            argument = self.equations.argument(do, sentences)
        return self.equations.scores(do, argument, [first, second])

    def _encode(self, items: Sequence[EncodedItem]) -> list[dy.Expression]:
        """One BiLSTM, max-pooled over time, for every sentence (section 2.1)."""
        fields = [[getattr(item, field) for item in items] for field in self.fields]
        padded, size = [], self.settings.batch_size
        if self.settings.zero_padded:
            # Within a batch, the authors pad each sentence to the longest of its field.
            for field in fields:
                for start in range(0, len(field), size):
                    lengths = [len(sentence) for sentence in field[start : start + size]]
                    padded += [length < max(lengths) for length in lengths]
        return self.encoder.encode(self.words, fields, self.engine.batching, padded)

    def probabilities(self, items: Sequence[EncodedItem]) -> np.ndarray:
        def build(group: Sequence[EncodedItem]) -> dy.Expression:
            return dy.softmax(self.scores(group))

        size = self.settings.batch_size
        groups = batches(items, size * max(1, BATCHES_PER_GRAPH // len(self.fields)))
        return np.concatenate([graphs.forward(self.engine, partial(build, x)) for x in groups])

    def squared_norm(self) -> dy.Expression:
        """‖w‖² over every weight and bias that is trained, in the current graph."""
        parameters = self.encoder.parameters() if self.settings.encoder_rate_factor else []
        for name, layer in self.layers.items():
            if name not in self.equations.untrained:
                parameters += [layer.weight, layer.bias]
        trained = [parameter.expr(update=True) for parameter in parameters]
        if self.words.tuned:
            trained.append(self.words.all_columns())
        return dy.esum([dy.squared_norm(each) for each in trained])

    def weights(self) -> Weights:
        """The present weights as NumPy arrays, with the word vectors if they are tuned."""
        weights = with_prefix("encoder.", self.encoder.weights())
        for layer in self.layers.values():
            weights |= layer.weights()
        if self.words.tuned:
            weights["word_vectors"] = self.words.values()
        return weights
