"""How pre-training connects Conneau's classifier, its optimiser and its schedule."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import under_prefix
from embeddings.nli.corpora import EncodedPairs, Pair, locate_nli
from embeddings.nli.model import PairClassifier, train_epoch
from embeddings.nli.pretraining import Pretraining, initial_weights
from embeddings.nli.recipe import NliInputs, PretrainingRecipe
from embeddings.vectors.sources import GLOVE_840B, locate_vectors
from embeddings.vectors.vocabulary import Vocabulary
from experiment_kit.engine import Engine, graphs
from experiment_kit.storage.data_folder import DataFolder

RECIPE = PretrainingRecipe(3, "sgd", classifier_size=4, batch_size=4)
WEIGHTS = initial_weights(RECIPE, 5)
WHOLE = slice(0, 10)


@pytest.fixture(scope="module")
def pairs():
    graphs.start(Engine(), 1)
    words, vocabulary = ["tax", "court", "town", "shop", "park"], Vocabulary()
    train = [Pair(f"the {x}", f"no {y}", len(x + y) % 3) for x in words for y in words[:2]]
    dev = [Pair("the tax", "no tax", label) for label in (0, 0, 0, 0, 1, 1, 2)]
    encoded = EncodedPairs(train, vocabulary), EncodedPairs(dev, vocabulary)
    matrix = np.random.default_rng(0).normal(size=(len(vocabulary.words), 5)).astype(np.float32)
    return NliInputs(matrix, *encoded)


def scores_in_numpy(weights, matrix, fields, tanh=False):
    u, v = (bilstm_max(under_prefix("encoder.", weights), matrix, each) for each in fields)
    features = np.hstack([u, v, np.abs(u - v), u * v])
    for layer in ("first", "second", "output"):
        features = features @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
        if tanh and layer != "output":
            features = np.tanh(features)
    return features


def flat(weights):
    return np.concatenate([weights[name].ravel() for name in WEIGHTS])


def test_the_defaults_are_conneaus():
    expected = PretrainingRecipe(8, "sgd", 0.1, 20, classifier_size=512, tanh=False, batch_size=64)
    assert PretrainingRecipe(8).completed(942_069) == expected


@pytest.mark.parametrize("tanh", [False, True])
def test_the_scores_and_the_loss_are_conneaus_equations(pairs, tanh):
    fields, labels = pairs.train.batch(np.arange(10))
    model = PairClassifier(WEIGHTS, pairs.matrix, Engine(), tanh)
    scores = scores_in_numpy(WEIGHTS, pairs.matrix, fields, tanh)
    found = graphs.forward(Engine(), lambda: model.scores(fields))
    np.testing.assert_allclose(found, scores, atol=1e-6)
    losses = np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(10), labels]
    loss = graphs.backward(Engine(), lambda: model.loss(fields, labels))
    assert loss == pytest.approx(losses.mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("tanh", "growth", "is_clipped"), [(False, 1, False), (True, 1, False), (False, 6, True)]
)
def test_a_step_of_sgd_is_the_rate_times_the_clipped_gradient(pairs, tanh, growth, is_clipped):
    weights = {name: values * growth for name, values in WEIGHTS.items()}
    model = PairClassifier(weights, pairs.matrix, Engine(), tanh)
    graphs.backward(Engine(), lambda: model.loss(*pairs.train.batch(np.arange(10))))
    gradients = [each.grad_as_array().ravel() for each in model.collection.parameters_list()]
    norm = np.linalg.norm(np.concatenate(gradients))
    recipe = replace(RECIPE, batch_size=10, tanh=tanh)
    after, _ = train_epoch(recipe, pairs, weights, 0.3, 1, Engine(), WHOLE)
    assert (norm > 5) == is_clipped
    step = np.linalg.norm(flat(after) - flat(weights))
    assert step == pytest.approx(0.3 * min(norm, 5), rel=1e-4)


def test_a_first_step_of_adam_moves_every_array_by_the_rate(pairs):
    recipe = replace(RECIPE, optimizer="adam", batch_size=10)
    after, _ = train_epoch(recipe, pairs, WEIGHTS, 0.01, 1, Engine(), WHOLE)
    steps = [np.abs(after[name] - WEIGHTS[name]).max() for name in WEIGHTS]
    assert steps == pytest.approx([0.01] * len(WEIGHTS), rel=0.01)


def test_each_epoch_and_seed_takes_all_pairs_in_its_own_order(pairs, monkeypatch):
    def order(seed, epoch):
        taken = []
        watched = SimpleNamespace(batch=pairs.train.batch)
        monkeypatch.setattr(
            pairs.train, "batch", lambda rows: taken.append(list(rows)) or watched.batch(rows)
        )
        train_epoch(replace(RECIPE, seed=seed), pairs, WEIGHTS, 0.1, epoch, Engine(), WHOLE)
        monkeypatch.undo()
        assert list(map(len, taken)) == [4, 4, 2]
        return tuple(np.concatenate(taken).tolist())

    orders = [order(1, 1), order(1, 2), order(2, 1)]
    assert len(set(orders)) == 3
    assert all(sorted(each) == list(range(10)) for each in orders)


def test_an_epoch_ends_with_its_accuracy_on_all_of_dev(pairs, monkeypatch):
    monkeypatch.setattr("embeddings.nli.model.EVALUATION_BATCH", 3)
    weights, accuracy = train_epoch(RECIPE, pairs, WEIGHTS, 0.1, 1, Engine(), WHOLE)
    fields, labels = pairs.dev.batch(np.arange(7))
    guesses = scores_in_numpy(weights, pairs.matrix, fields).argmax(axis=1)
    assert accuracy == np.mean(guesses == labels)


def test_each_epoch_gets_the_last_weights_and_the_scheduled_rate(sample, tmp_path):
    data, calls = DataFolder(sample), []

    def scripted(function, recipe, inputs, weights, rate, epoch, *_, **__):
        calls.append((weights["first.bias"][0], rate, len(inputs.train), len(inputs.dev)))
        return {name: x * 0 + epoch for name, x in weights.items()}, [0.6, 0.5, 0.7][epoch - 1]

    recipe = replace(RECIPE, max_epochs=3, max_pairs=20)
    job = Pretraining(recipe, locate_nli(data), locate_vectors(None, data, GLOVE_840B), Engine())
    job.run(tmp_path / "encoder", scripted)
    np.testing.assert_allclose(calls[1:], [(1, 0.099, 20, 30), (2, 0.02 * 0.99**2, 20, 30)])


def test_encoders_that_release_1_1_cached_keep_their_key():
    files = SimpleNamespace(checksums=lambda: {"snli": "a"})
    vectors = SimpleNamespace(checksum=lambda: "b")
    recipe = PretrainingRecipe(100, "adam", None, 2, 75_000)
    assert Pretraining(recipe, files, vectors, Engine()).key() == "820141811c963062"
