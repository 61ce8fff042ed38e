"""The Conneau encoder in DyNet, for training. `conneau` is the same function in NumPy."""

from collections.abc import Sequence

import _dynet as dy

from embeddings.encoder.initialisers import Weights
from embeddings.encoder.lstm import PYTORCH_GATES, LayerWeights, Lstm, WordTable
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine.graphs import batch_of_scalars, column_selector


class BiLstmMax:
    """The encoder. It takes and returns weights under PyTorch's names, in PyTorch's layout."""

    def __init__(
        self, collection: dy.ParameterCollection, weights: Weights, *, frozen: bool = False
    ) -> None:
        self.directions = {}
        for suffix in ("_l0", "_l0_reverse"):
            biases = [weights["bias_ih" + suffix], weights["bias_hh" + suffix]]
            layer = LayerWeights(
                weights["weight_ih" + suffix], weights["weight_hh" + suffix], biases
            )
            self.directions[suffix] = Lstm(
                collection, [layer], PYTORCH_GATES, max_pooling=True, frozen=frozen
            )

    def parameters(self) -> list[dy.Parameters]:
        return [each for lstm in self.directions.values() for each in lstm.layers[0].parameters()]

    def weights(self) -> Weights:
        weights = {}
        for suffix, lstm in self.directions.items():
            layer = lstm.layers[0].weights()
            weights["weight_ih" + suffix], weights["weight_hh" + suffix] = layer[:2]
            weights["bias_ih" + suffix], weights["bias_hh" + suffix] = layer.biases
        return weights

    def encode(
        self,
        words: WordTable,
        fields: Sequence[Sequence[Sentence]],
        batching: str,
        padded: Sequence[bool] = (),
    ) -> list[dy.Expression]:
        """A batch of vectors for each field (premises, claims, …), all from a single pass.

        `padded` has an entry for each sentence, field after field. Where it is true, the zeros of
        padding enter the maximum, so no value of that sentence's vector is negative.
        """
        sentences = [sentence for field in fields for sentence in field]
        forward, backward = self.directions.values()
        reversed_sentences = [sentence[::-1] for sentence in sentences]
        pooled = dy.concatenate(
            [
                forward.encode(words, sentences, batching),
                backward.encode(words, reversed_sentences, batching),
            ]
        )
        if any(padded):  # max(x, 0) = x + ReLU(−x)
            pooled += dy.cmult(dy.rectify(-pooled), batch_of_scalars(padded))
        size, count = 2 * forward.size, len(fields[0])
        by_field = dy.reshape(pooled, (size * count, len(fields)), batch_size=1)
        return [
            dy.reshape(column_selector([field], len(fields))(by_field), (size,), batch_size=count)
            for field in range(len(fields))
        ]
