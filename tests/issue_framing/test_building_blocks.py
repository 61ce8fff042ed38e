"""The public pieces, used as in a user's own script: with no `Settings` and no `Engine`."""

import subprocess
import sys
from collections import Counter

import _dynet as dy
import numpy as np
import pytest

from experiment_kit.engine import Engine, graphs
from issue_framing.losses import gradient_reversal
from issue_framing.lstm_encoder import LstmEncoder
from issue_framing.sampler import WeightedCoinSampler

MATRIX = np.random.default_rng(0).normal(size=(5, 3))
SENTENCES = [[0, 1, 2], np.array([3]), (0, 1, 4, 4)]
SCRIPT = """
import sys
{first}
{second}
collection = dy.ParameterCollection()
vectors = [[1, 0], [0, 1]]
encoder = LstmEncoder(collection, vectors, hidden_size=3, layers=1, batching=sys.argv[1])
layer = [collection.add_parameters((2, 3), init=0), collection.add_parameters(2, init=0)]
trainer = dy.SimpleSGDTrainer(collection, 1)
sampler = WeightedCoinSampler(
    dict(main=[0] * 9), domains=([[0]] * 3, [[1]] * 3), adversarial_probability=1, batch_size=4
)
for _, examples in sampler.epoch():
    sentences, domains = zip(*examples)
    dy.renew_cg(autobatching=int(sys.argv[1] == "auto"))
    adversary = gradient_reversal(encoder(sentences), domains, layer, scale=0)
    print(adversary.accuracy())
    adversary.objective().backward()
    trainer.update()
"""
OURS = "from issue_framing import LstmEncoder, WeightedCoinSampler, gradient_reversal"


@pytest.fixture(autouse=True, scope="module")
def started():
    graphs.start(Engine(), 1)


@pytest.mark.parametrize(
    ("batching", "first", "second"),
    [("packed", "import dynet as dy", OURS), ("auto", OURS, "import dynet as dy")],
)
def test_a_script_may_import_dynet_before_or_after_us(batching, first, second):
    command = [sys.executable, "-c", SCRIPT.format(first=first, second=second), batching]
    accuracies = subprocess.check_output(command, text=True).split()
    assert (len(accuracies), accuracies[0], accuracies[-1]) == (7, "0.5", "1.0")


@pytest.mark.parametrize("batching", ["packed", "auto"])
@pytest.mark.parametrize("autobatching", [0, 1])
def test_a_deep_classifier_gets_the_gradients_of_a_reversal_layer(batching, autobatching):
    def classifier(features, first, second):
        hidden = dy.tanh(dy.affine_transform([dy.zeros(6), first, features]))
        return dy.affine_transform([dy.zeros(3), second, hidden])

    def gradients(objective, batching, autobatching):
        collection, random = dy.ParameterCollection(), np.random.default_rng(1)
        encoder = LstmEncoder(collection, MATRIX, hidden_size=4, batching=batching)
        layers = [graphs.add_parameter(collection, random.normal(size=x)) for x in ((6, 4), (3, 6))]
        dy.renew_cg(autobatching=autobatching)
        objective(encoder(SENTENCES), layers).backward()
        return np.concatenate([x.grad_as_array().ravel() for x in collection.parameters_list()])

    def ours(features, layers):
        scale = np.float32(0.3)
        adversary = gradient_reversal(
            features, [2, 0, 1], layers, scale=scale, classifier=classifier
        )
        return adversary.objective()

    def dynets(features, layers):
        flipped = dy.scale_gradient(dy.flip_gradient(features), 0.3)
        scores = classifier(flipped, *(layer.expr(update=True) for layer in layers))
        return dy.mean_batches(dy.pickneglogsoftmax_batch(scores, [2, 0, 1]))

    expected = gradients(dynets, "packed", 0)
    assert np.abs(expected[:48]).max() > 1e-3
    np.testing.assert_allclose(gradients(ours, batching, autobatching), expected, atol=1e-6)


def test_the_encoder_follows_its_seed_or_its_given_weights():
    def encoded(**options):
        encoder = LstmEncoder(dy.ParameterCollection(), MATRIX, **options)
        dy.renew_cg()
        return encoder(SENTENCES).npvalue().tolist(), encoder.weights()

    first, weights = encoded(hidden_size=4, layers=1, seed=2)
    layer = weights["lstm.0.input"], weights["lstm.0.hidden"], [weights["lstm.0.bias"]]
    assert first == encoded(initial_weights=[layer])[0] != encoded(hidden_size=4, layers=1)[0]


@pytest.mark.parametrize("batching", ["packed", "auto"])
@pytest.mark.parametrize(
    ("sentences", "cause"),
    [([], "at least one"), ([[1], []], "a token"), ([[5]], "0 to 4"), ([[-1]], "0 to 4")],
)
def test_sentences_that_cannot_be_encoded(batching, sentences, cause):
    encoder = LstmEncoder(dy.ParameterCollection(), MATRIX, hidden_size=2, batching=batching)
    with pytest.raises(ValueError, match=cause):
        encoder(sentences)


def test_each_sentence_needs_a_domain():
    dy.renew_cg()
    with pytest.raises(ValueError, match=r"3 sentence\(s\), but 2 domain"):
        gradient_reversal(dy.zeros(2, batch_size=3), [0, 1], [])


def test_the_sampler_takes_any_examples_and_shuffles_them_in_each_epoch():
    sampler = WeightedCoinSampler(
        {"letters": "abcdefgh", "numbers": np.arange(8)},
        main_probability=0.8,
        batch_size=4,
        updates_per_epoch=1000,
    )
    first, second = list(sampler.epoch()), list(sampler.epoch())
    assert Counter(task for task, _ in first)["letters"] == pytest.approx(800, abs=40)
    batches, later = (
        {"".join(examples) for task, examples in epoch if task == "letters"}
        for epoch in (first, second)
    )
    assert sorted("".join(batches)) == list("abcdefgh")
    assert batches != later


@pytest.mark.parametrize(
    ("tasks", "options", "cause"),
    [
        ({}, {}, "at least one task"),
        ({"a": [1], "b": []}, {}, "'b' has no examples"),
        ({"domain": [1]}, {}, "the adversary's name"),
        ({"a": [1]}, {"main_task": "b"}, "'b' is none of a"),
        ({"a": [1]}, {"adversarial_probability": 0.5}, "needs sentences of the source"),
        ({"a": [1]}, {"main_probability": 70}, "from 0 to 1"),
        ({"a": [1]}, {"batch_size": 0}, "batch_size must"),
    ],
)
def test_a_sampler_that_cannot_work_is_refused(tasks, options, cause):
    with pytest.raises(ValueError, match=cause):
        WeightedCoinSampler(tasks, **options)
