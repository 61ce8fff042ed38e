import _dynet as dy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embeddings.encoder.bilstm_max import BiLstmMax
from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import pytorch_bilstm
from embeddings.encoder.lstm import DYNET_GATES, LayerWeights, Lstm, WordTable
from embeddings.encoder.packing import pack
from embeddings.nli.model import PairClassifier
from embeddings.nli.pretraining import PretrainingRecipe, initial_weights
from experiment_kit.engine import Engine, graphs

MATRIX = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
WEIGHTS = pytorch_bilstm(np.random.default_rng(1), 3, 5)
# Few tokens, so that sentences often repeat and share prefixes.
sentence = st.lists(st.integers(0, 3), min_size=1, max_size=6).map(tuple)
sentences = st.lists(sentence, min_size=1, max_size=7)


@pytest.fixture(autouse=True, scope="module")
def started():
    graphs.start(Engine(), 1)


@given(sentences)
def test_packing_has_one_column_for_each_distinct_prefix(batch):
    steps, tokens, order = pack(batch)
    prefixes, ended = [()], []
    for step in steps:
        pairs = zip(step.parents, step.tokens, strict=True)
        prefixes = [(*prefixes[parent], tokens[token]) for parent, token in pairs]
        assert len(set(prefixes)) == len(prefixes)
        ended += [prefixes[column] for column in step.ending]
    assert [ended[place] for place in order] == batch


@given(sentences, st.sampled_from(["packed", "auto"]))
def test_numpy_to_dynet_and_back(batch, batching):
    encoder, words = BiLstmMax(dy.ParameterCollection(), WEIGHTS), WordTable(MATRIX)
    in_dynet = graphs.forward(Engine(batching), lambda: encoder.encode(words, [batch], batching)[0])
    returned = encoder.weights()
    assert all((returned[name] == WEIGHTS[name]).all() for name in WEIGHTS)
    alone = [bilstm_max(returned, MATRIX, [each])[0] for each in batch]
    np.testing.assert_allclose(in_dynet, alone, atol=1e-5)
    np.testing.assert_allclose(bilstm_max(returned, MATRIX, batch), alone, atol=1e-6)


@pytest.mark.parametrize("batching", ["packed", "auto"])
def test_two_layers_equal_dynets_own_builder(batching):
    collection, words, batch = (
        dy.ParameterCollection(),
        WordTable(MATRIX),
        [(0, 1, 2), (3,), (0, 1)],
    )
    builder = dy.VanillaLSTMBuilder(2, 3, 5, collection)
    arrays = [[each.as_array() for each in layer] for layer in builder.get_parameters()]
    layers = [LayerWeights(inputs, hidden, [bias]) for inputs, hidden, bias in arrays]
    ours = Lstm(collection, layers, DYNET_GATES, max_pooling=False, forget_bias=1.0)

    def theirs():
        outputs = [builder.initial_state().transduce(list(map(words.vector, x))) for x in batch]
        return dy.concatenate_to_batch([each[-1] for each in outputs])

    encoded = graphs.forward(Engine(batching), lambda: ours.encode(words, batch, batching))
    np.testing.assert_allclose(encoded, graphs.forward(Engine(), theirs), atol=1e-6)


def loss_and_gradients(pairs, batching, gpu_operations=False):
    weights = initial_weights(PretrainingRecipe(5, classifier_size=4), 3)
    model = PairClassifier(weights, MATRIX, Engine(batching), tanh=True)
    fields, labels = list(zip(*pairs, strict=True)), [number % 3 for number in range(len(pairs))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "uses_gpu", lambda: gpu_operations)
        loss = graphs.backward(model.engine, lambda: model.loss(fields, labels))
    gradients = [each.grad_as_array().ravel() for each in model.collection.parameters_list()]
    return np.concatenate([[loss], *gradients])


@given(
    st.lists(
        st.tuples(sentence, sentence).filter(
            lambda x: not {*x[0][:1], *x[0][-1:]} & {*x[1][:1], *x[1][-1:]}
        ),
        min_size=1,
        max_size=4,
    )
)
def test_both_modes_and_the_gpus_operations_agree_in_loss_and_gradients(pairs):
    # A pair's sentences start and end differently, or |u − v| would sit on its kink.
    packed = loss_and_gradients(pairs, "packed")
    assert np.abs(packed[1:]).max() > 1e-3
    np.testing.assert_allclose(loss_and_gradients(pairs, "auto"), packed, atol=1e-5)
    np.testing.assert_allclose(loss_and_gradients(pairs, "packed", True), packed, atol=1e-5)
