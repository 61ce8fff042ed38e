"""The LSTM that all tasks share (section 4), as a piece that any DyNet script can use."""

from collections.abc import Iterable, Sequence

import _dynet as dy
import numpy as np

from embeddings.encoder.initialisers import Weights, glorot
from embeddings.encoder.lstm import DYNET_GATES, LayerWeights, Lstm, WordTable
from experiment_kit.engine import BATCHING_MODES
from experiment_kit.errors import InputError, require_one_of

FORGET_BIAS = 1.0  # `VanillaLSTMBuilder` adds this to the forget gate, beside the trained bias


def initial_layers(
    input_size: int, hidden_size: int, layers: int, random: np.random.Generator
) -> list[LayerWeights]:
    """Glorot matrices and zero biases, as `VanillaLSTMBuilder` has them."""
    return [
        LayerWeights(
            glorot(random, 4 * hidden_size, hidden_size if depth else input_size),
            glorot(random, 4 * hidden_size, hidden_size),
            [np.zeros(4 * hidden_size)],
        )
        for depth in range(layers)
    ]


class LstmEncoder:
    """Turns each sentence into the last hidden state of an LSTM's top layer.

    It computes what DyNet's `VanillaLSTMBuilder` does, for a batch of sentences of any lengths.
    Call it with the sentences, after `dy.renew_cg()`. The two batching modes share their
    parameters and give the same vectors and gradients, up to rounding.

    Args:
        collection: The `ParameterCollection` to which the LSTM adds its parameters.
        word_vectors: A matrix with one row for each token id.
        hidden_size: The size of each layer, and so of a sentence's vector.
        layers: The number of layers.
        batching: With "packed", each time step is one matrix product for each gate over all
            sentences, and a prefix that sentences share is computed once. This is the faster
            mode. With "auto", each sentence gets a subgraph of its own, as in the authors' code.
            Start the graph with `dy.renew_cg(autobatching=1)` so that DyNet batches them.
        tune_vectors: Whether to add the word vectors to `collection` and train them too.
            Otherwise they stay as they are, even under weight decay.
        seed: A whole number or a NumPy `Generator`, from which the first weights are drawn.
        initial_weights: Weights to start from instead of random ones, in which case they set the
            size and number of the layers. Each layer is `(input_matrix, hidden_matrix, [bias])`,
            with the gates' rows in DyNet's order: input, forget, output, candidate.

    Raises:
        ValueError: If the batching mode is unknown, a size is below 1, or `word_vectors` is not
            a matrix.

    Example:
        encoder = LstmEncoder(collection, word_vectors, hidden_size=100)
        dy.renew_cg()
        features = encoder([[4, 17, 2], [9, 2]])  # a batch of two vectors of size 100
    """

    def __init__(
        self,
        collection: dy.ParameterCollection,
        word_vectors: np.ndarray,
        *,
        hidden_size: int = 100,
        layers: int = 2,
        batching: str = "packed",
        tune_vectors: bool = False,
        seed: int | np.random.Generator = 1,
        initial_weights: Sequence[LayerWeights] | None = None,
    ) -> None:
        require_one_of("batching mode", batching, BATCHING_MODES)
        matrix = np.asarray(word_vectors)
        if matrix.ndim != 2 or matrix.size == 0:
            raise InputError("word_vectors must be a matrix with one row for each token id")
        if hidden_size < 1 or layers < 1:
            raise InputError("hidden_size and layers must be at least 1")
        if initial_weights is None:
            random = np.random.default_rng(seed)
            initial_weights = initial_layers(matrix.shape[1], hidden_size, layers, random)
        self.batching = batching
        self.words = WordTable(matrix, collection if tune_vectors else None)
        self.lstm = Lstm(
            collection,
            [LayerWeights(*layer) for layer in initial_weights],
            DYNET_GATES,
            max_pooling=False,
            forget_bias=FORGET_BIAS,
        )
        self.hidden_size = self.lstm.size

    def __call__(self, sentences: Iterable[Sequence[int]]) -> dy.Expression:
        """Encode sentences in the current graph.

        Args:
            sentences: For each sentence, the ids of its tokens, with no padding.

        Returns:
            A batched expression with one vector of size `hidden_size` for each sentence, in order.

        Raises:
            ValueError: If the batch or a sentence is empty, or an id has no row of word vectors.
        """
        batch = [tuple(map(int, sentence)) for sentence in sentences]
        if not batch or not all(batch):
            raise InputError("a batch needs at least one sentence, and each sentence a token")
        if min(map(min, batch)) < 0 or max(map(max, batch)) >= self.words.count:
            raise InputError(f"token ids must be from 0 to {self.words.count - 1}")
        return self.lstm.encode(self.words, batch, self.batching)

    def weights(self) -> Weights:
        """The present weights as NumPy arrays. Reading them starts a new graph.

        The names are `lstm.0.input`, `lstm.0.hidden` and `lstm.0.bias` for the first layer, and
        so on. Tuned word vectors are under `word_vectors`.
        """
        weights = {}
        for depth, layer in enumerate(self.lstm.layers):
            input_matrix, hidden_matrix, biases = layer.weights()
            weights[f"lstm.{depth}.input"] = input_matrix
            weights[f"lstm.{depth}.hidden"] = hidden_matrix
            weights[f"lstm.{depth}.bias"] = np.sum(biases, axis=0)
        if self.words.tuned:
            weights["word_vectors"] = self.words.values()
        return weights
