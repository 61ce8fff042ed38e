"""COMP, CORR, COMP-RW and Linear, and one model of ours in which the argument counts."""

from collections.abc import Callable, Sequence
from functools import partial

import _dynet as dy
import numpy as np

from arct_dynet.inputs import EncodedItem, batches
from arct_dynet.settings import Settings
from arct_dynet.weights import layer_shapes
from embeddings.bilstm_max import BiLstmMax
from embeddings.initialisers import Weights, under_prefix, with_prefix
from embeddings.lstm import WordTable
from experiment_kit import graphs
from experiment_kit.engine import Engine

CLAIM, REASON, WARRANT0, WARRANT1 = range(4)
WARRANT_ONLY_MODELS = ("comp", "comp-rw")
EVALUATION_SENTENCES = 128  # in one graph; more are no faster, and take more memory

Drop = Callable[[dy.Expression], dy.Expression]


class ArgumentModel:
    def __init__(
        self, settings: Settings, matrix: np.ndarray, weights: Weights, engine: Engine
    ) -> None:
        self.settings, self.engine = settings, engine
        self.collection, self.vector_collection = dy.ParameterCollection(), dy.ParameterCollection()
        tuned_in = self.vector_collection if settings.vector_rate_factor else None
        self.words = WordTable(matrix, tuned_in)
        self.encoder = BiLstmMax(self.collection, under_prefix("encoder.", weights))
        self.layers = {
            name: graphs.Affine(self.collection, weights, name) for name in layer_shapes(settings)
        }
        # z·[a; w] = z₁·a + z₂·w, and the softmax cancels the term that both scores share.
        self.skips_argument = settings.model in WARRANT_ONLY_MODELS and engine.batching == "packed"

    @property
    def fields(self) -> Sequence[int]:
        if self.skips_argument:
            return WARRANT0, WARRANT1
        return range(REASON if self.settings.model == "comp-rw" else CLAIM, 4)

    def scores(self, items: Sequence[EncodedItem], dropout: float = 0.0) -> dy.Expression:
        """The two warrants' scores. `items` may be several batches, one after another."""

        def drop(features: dy.Expression) -> dy.Expression:
            return dy.dropout(features, dropout) if dropout else features

        sentences = [drop(vectors) for vectors in self._encode(items)]
        classify = self.layers["classifier"]
        if self.settings.model == "linear":
            return classify(dy.concatenate(sentences))  # W[c; r; w₀; w₁]
        argument = self._argument(sentences[:-2], drop)
        warrants = [drop(dy.rectify(self.layers["warrant"](each))) for each in sentences[-2:]]
        if self.settings.model == "corr":
            return classify(dy.concatenate([argument, *warrants]))  # Z[a; w₀′; w₁′]
        return dy.concatenate([classify(self._features(argument, each)) for each in warrants])

    def _argument(self, sentences: list[dy.Expression], drop: Drop) -> dy.Expression:
        """a = ReLU(U[c; r]), or in COMP-RW ReLU(U r) with U never trained."""
        if self.skips_argument:
            return dy.zeros(self.settings.hidden_size)
        constant = self.settings.model == "comp-rw"
        return drop(
            dy.rectify(self.layers["argument"](dy.concatenate(sentences), constant=constant))
        )

    def _features(self, argument: dy.Expression, warrant: dy.Expression) -> dy.Expression:
        """COMP's [a; w′], or our [w′; a ∗ w′; |a − w′|], from which a does not cancel."""
        if self.settings.model == "interaction":
            return dy.concatenate(
                [warrant, dy.cmult(argument, warrant), dy.abs(argument - warrant)]
            )
        return dy.concatenate([argument, warrant])

    def _encode(self, items: Sequence[EncodedItem]) -> list[dy.Expression]:
        columns = list(zip(*items, strict=True))
        fields = [columns[field] for field in self.fields]
        padded, size = [], self.settings.batch_size
        if self.settings.zero_padded:  # all but the longest of a field, within each batch
            for field in fields:
                for start in range(0, len(field), size):
                    lengths = [len(sentence) for sentence in field[start : start + size]]
                    padded += [length < max(lengths) for length in lengths]
        return self.encoder.encode(self.words, fields, self.engine.batching, padded)

    def probabilities(self, items: Sequence[EncodedItem]) -> np.ndarray:
        def build(group: Sequence[EncodedItem]) -> dy.Expression:
            return dy.softmax(self.scores(group))

        size = self.settings.batch_size
        groups = batches(items, size * max(1, EVALUATION_SENTENCES // (len(self.fields) * size)))
        return np.concatenate(
            [graphs.forward(self.engine, partial(build, each)) for each in groups]
        )

    def weights(self) -> Weights:
        weights = with_prefix("encoder.", self.encoder.weights())
        for layer in self.layers.values():
            weights |= layer.weights()
        return weights
