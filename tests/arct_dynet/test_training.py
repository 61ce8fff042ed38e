"""How a run connects its settings, the optimiser, the schedule and the two protocols."""

from dataclasses import replace
from itertools import chain

import _dynet as dy
import numpy as np
import pytest

from arct_dynet import protocols
from arct_dynet.annealing import SteadyDecay
from arct_dynet.applied.model import scores
from arct_dynet.data.inputs import EncodedItem
from arct_dynet.learner import Learner, Optimiser, accuracy
from arct_dynet.models import initial_weights
from arct_dynet.network import ArgumentModel
from arct_dynet.settings import Settings
from embeddings.encoder.initialisers import pytorch_bilstm, under_prefix
from experiment_kit.engine import Engine
from tests.arct_dynet.toy_run import SETTINGS, toy_inputs


def learner(batching="packed", seed=1, **changes):
    return Learner(replace(SETTINGS, **changes), toy_inputs(), seed, Engine(batching))


@pytest.fixture
def steps(monkeypatch):
    """The batch and the trainers' rates of every update."""
    made, step = [], Optimiser.step

    def watching(self, batch, dropout):
        made.append((batch, [trainer.learning_rate for trainer, _ in self.trainers]))
        return step(self, batch, dropout)

    monkeypatch.setattr(Optimiser, "step", watching)
    return made


def test_the_defaults_are_the_papers():
    papers = {"model": "comp", "size": 512, "hidden_size": 512, "zero_padded": True}
    papers |= {"learning_rate": 0.003, "dropout": 0.1, "batch_size": 16, "shuffle": False}
    papers |= {"vector_rate_factor": 0, "encoder_rate_factor": 1, "l2": 0, "schedule": "annealing"}
    assert {name: getattr(Settings(), name) for name in papers} == papers


def test_every_trainer_anneals_when_dev_accuracy_stalls(steps):
    trained = learner(vector_rate_factor=0.1, encoder_rate_factor=0.5)
    rates, accuracies = [0.02], []
    for _ in trained.epochs():
        accuracies.append(accuracy(trained.model.probabilities(trained.dev), trained.dev))
        has_stalled = len(accuracies) > 1 and accuracies[-1] <= accuracies[-2]
        rates.append(rates[-1] * (0.2 if has_stalled else 1))
    assert len(accuracies) == 5
    assert rates[4] < rates[0]
    assert [epoch["dev_accuracy"] for epoch in trained.history] == accuracies
    expected = np.outer(np.repeat(rates[:5], 6), [1, 0.1, 0.5])
    np.testing.assert_allclose([used for _, used in steps], expected, rtol=1e-6)


def test_the_steady_schedule_halves_the_rate_whatever_dev_says(steps):
    list(learner(schedule="steady", max_epochs=3).epochs())
    assert [rates[0] for _, rates in steps[::6]] == pytest.approx([0.02, 0.01, 0.005])
    schedule = SteadyDecay(0.003)
    while not schedule.finished:
        schedule.observe(0.7 if schedule.epoch == 3 else 0.6)
    assert (schedule.epoch, schedule.kept_epoch) == (9, 4)


def test_dropout_follows_the_encoder_and_each_relu_in_training_only(monkeypatch):
    dropped, dropout = [], dy.dropout

    def watching(features, probability):
        dropped.append((features.dim()[0][0], probability))
        return dropout(features, probability)

    monkeypatch.setattr(dy, "dropout", watching)
    trained = learner(model="corr", dropout=0.3, max_epochs=1)
    list(trained.epochs())
    protocols.score_kept(trained, toy_inputs())
    assert dropped == ([(8, 0.3)] * 4 + [(6, 0.3)] * 3) * 6


def test_the_seed_decides_the_weights_and_the_dropout_masks():
    def first_loss(seed):
        start = learner().model.weights()
        seeded = learner(seed=seed)
        model = ArgumentModel(SETTINGS, toy_inputs().matrix, start, Engine())
        return Optimiser(model).step(seeded.train[:8], 0.5)[0]

    assert first_loss(1) == first_loss(1) != first_loss(2)
    first, second = (learner(seed=seed).model.weights()["warrant.weight"] for seed in (1, 2))
    assert (first != second).all()


@pytest.mark.parametrize("shuffle", [False, True])
def test_an_epoch_takes_every_item_once_and_in_file_order_unless_shuffled(steps, shuffle):
    list(learner(shuffle=shuffle, max_epochs=2).epochs())
    train, batches = toy_inputs().splits["train"], [batch for batch, _ in steps]
    first, second = list(chain(*batches[:6])), list(chain(*batches[6:]))
    assert sorted(first) == sorted(second) == sorted(train)
    assert (first == train, first == second) == (not shuffle, not shuffle)


def test_a_transferred_encoder_is_the_one_that_training_starts_from():
    encoder = pytorch_bilstm(np.random.default_rng(7), 16, 4)
    model = Learner(SETTINGS, replace(toy_inputs(), encoder=encoder), 1, Engine()).model
    found = under_prefix("encoder.", model.weights())
    assert all((found[name] == encoder[name]).all() for name in encoder)


def test_gradients_are_not_clipped_and_updates_of_word_vectors_are_dense():
    trained = learner(vector_rate_factor=1.0)
    assert all(trainer.get_clip_threshold() <= 0 for trainer, _ in trained.optimiser.trainers)
    first, second = trained.train[0], trained.train[7]
    word = min({*first.warrant0, *first.warrant1} - {*second.warrant0, *second.warrant1})
    trained.optimiser.step([first], 0.0)
    before = trained.model.words.values()[word]
    trained.optimiser.step([second], 0.0)  # Adam's momentum moves the absent word too
    assert (trained.model.words.values()[word] != before).all()


@pytest.mark.parametrize("batching", ["packed", "auto"])
@pytest.mark.parametrize("factor", [0.0, 0.1, 1.0])
def test_each_part_moves_at_its_own_rate(batching, factor):
    """The first step of Adam moves a weight by the rate, unless its gradient is about 0."""
    trained = learner(batching, model="corr", encoder_rate_factor=factor, vector_rate_factor=0.5)
    before = trained.model.weights()
    trained.optimiser.step(trained.train[:8], 0.0)
    for name, after in trained.model.weights().items():
        part_factor = {"encoder": factor, "word_vectors": 0.5}.get(name.split(".")[0], 1)
        assert np.abs(after - before[name]).max() == pytest.approx(0.02 * part_factor, rel=0.01)


@pytest.mark.parametrize("batching", ["packed", "auto"])
def test_l2_adds_a_multiple_of_each_trained_weight_to_its_gradient(batching):
    def computed(l2):
        trained = learner(batching, model="corr", l2=l2, vector_rate_factor=0.1)
        parameters = [*trained.model.collection.parameters_list(), trained.model.words.table]
        loss, _ = trained.optimiser.compute_gradients(trained.train[:8], 0.0)
        gradients = np.concatenate([each.grad_as_array().ravel() for each in parameters])
        return loss, gradients, np.concatenate([each.as_array().ravel() for each in parameters])

    (plain_loss, plain, weights), (loss, penalised, _) = computed(0.0), computed(0.3)
    assert loss == pytest.approx(plain_loss)
    np.testing.assert_allclose(penalised, plain + 0.3 * weights, atol=1e-6)


@pytest.mark.parametrize("batching", ["packed", "auto"])
def test_what_is_frozen_stays_so_under_l2(batching):
    trained = learner(batching, model="comp-rw", l2=0.1, encoder_rate_factor=0.0, max_epochs=1)
    before = trained.model.weights()
    list(trained.epochs())
    after = trained.model.weights()
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
    assert changed == {"warrant", "classifier"}
    assert (trained.model.words.values() == toy_inputs().matrix).all()


@pytest.mark.parametrize("dev_only", [False, True])
def test_the_weights_and_held_out_scores_are_those_of_the_kept_epoch(dev_only):
    settings, splits = replace(SETTINGS, dev_only=dev_only), toy_inputs().splits
    result = protocols.run(settings, toy_inputs(), 3, Engine(), keep_weights=True)
    assert result["kept_epoch"] < result["epochs"]
    again = learner(seed=3, max_epochs=result["kept_epoch"])
    list(again.epochs())
    assert all((x == result["weights"][name]).all() for name, x in again.model.weights().items())
    for split in ("dev",) if dev_only else splits:
        probabilities = again.model.probabilities(splits[split])
        assert result[f"{split}_accuracy"] == accuracy(probabilities, splits[split])
    if not dev_only:
        np.testing.assert_allclose(result["probabilities"]["test"], probabilities, atol=1e-6)


def test_the_published_protocol_leaves_the_last_epochs_weights_alone():
    settings = replace(SETTINGS, max_epochs=1)  # so that it runs in this very process
    scored, unscored = (
        protocols.run(each, toy_inputs(), 1, Engine(), keep_weights=True)["weights"]
        for each in (settings, replace(settings, dev_only=True))
    )
    assert all((scored[name] == unscored[name]).all() for name in unscored)
    assert "weights" not in protocols.run(settings, toy_inputs(), 1, Engine())


def test_each_score_of_a_record_comes_from_its_own_set():
    splits = toy_inputs().splits
    flipped = [item._replace(label=1 - item.label) for item in splits["test"]]
    inputs = replace(toy_inputs(), splits=splits | {"adversarial test": flipped})
    result = protocols.run(replace(SETTINGS, max_epochs=2), inputs, 1, Engine())
    for split, key in (("dev", "dev_predictions"), ("test", "predictions")):
        gold = [item.label for item in splits[split]]
        assert result[key] == np.argmax(result["probabilities"][split], axis=1).tolist()
        assert result[f"{split}_accuracy"] == np.mean(np.equal(result[key], gold))
    assert result["test_accuracy"] != 0.5
    assert result["adversarial_test_accuracy"] == pytest.approx(1 - result["test_accuracy"])


def test_the_published_protocol_learns_from_the_training_set_and_then_the_test_set(steps):
    trained = learner(max_epochs=1)
    list(trained.epochs())
    steps.clear()
    protocols.score_kept(trained, toy_inputs())
    splits = toy_inputs().splits
    assert [item for batch, _ in steps for item in batch] == splits["train"] + splits["test"]


def test_the_probe_replaces_both_the_claim_and_the_reason():
    probed, items = [], [EncodedItem((x,), (x, x), (0,), (1,), 0) for x in (2, 3)]
    model = learner(model="corr").model
    model.probabilities = lambda given: probed.extend(given) or np.eye(2)
    protocols.replace_arguments(model, items, np.eye(2))
    assert probed == items[::-1]


@pytest.mark.parametrize(
    ("model", "layer", "bound"),
    [
        ("comp", "argument", 2**0.5 * (6 / (300 + 200)) ** 0.5),
        ("comp", "warrant", 2**0.5 * (6 / (300 + 100)) ** 0.5),
        ("comp", "classifier", (6 / (1 + 600)) ** 0.5),
        ("corr", "classifier", (6 / (2 + 900)) ** 0.5),
        ("linear", "classifier", (6 / (2 + 400)) ** 0.5),
        ("comp-rw", "argument", 100**-0.5),
    ],
)
def test_the_first_weights_are_as_wide_as_the_authors(model, layer, bound):
    weights = initial_weights(Settings(model, 50, 300), 4, np.random.default_rng(0))
    assert np.abs(weights[f"{layer}.weight"]).max() == pytest.approx(bound, rel=0.02)
    assert np.abs(weights["encoder.weight_hh_l0"]).max() == pytest.approx(50**-0.5, rel=0.02)


def test_the_interaction_model_multiplies_and_subtracts():
    # Each layer passes its last input on, so a = 2 and the warrants are 3 and 7.
    matrices = {"argument": [[0, 1]], "warrant": [[1]], "classifier": [[1, 10, 1000]]}
    weights = {f"{name}.weight": np.array(matrix) for name, matrix in matrices.items()}
    weights |= {f"{name}.bias": np.zeros(1) for name in matrices}
    found = scores("interaction", weights, [np.array([[x]]) for x in (9, 2, 3, 7)])
    assert found.tolist() == [[3 + 60 + 1000, 7 + 140 + 5000]]
