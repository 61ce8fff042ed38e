import json
import shutil
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from arct_dynet import protocols
from arct_dynet.applied import model as in_numpy
from arct_dynet.data import negation
from arct_dynet.data.cues import cues
from arct_dynet.data.inputs import batches, encode
from arct_dynet.data.items import Item, read_split
from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.learner import Learner, accuracy
from arct_dynet.models import MODELS, count_parameters
from arct_dynet.settings import Settings
from embeddings.options import VectorChoice
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, RunError
from experiment_kit.storage.data_folder import DataFolder

TINY = Settings(size=6, hidden_size=8, learning_rate=0.02, max_epochs=6, batch_size=8)


@pytest.fixture(scope="module")
def items(sample):
    return {split: read_split(DataFolder(sample), split) for split in ("train", "dev", "test")}


@pytest.fixture(scope="module")
def vectors(sample):
    return VectorChoice(folder=sample).load()


@pytest.fixture(scope="module")
def encoded(items, vectors):
    return encode(items, vectors)


@pytest.fixture
def learner(encoded):
    return lambda batching="packed", **changes: Learner(
        replace(TINY, **changes), encoded, 1, Engine(batching)
    )


def test_compare_passes_and_notices_a_mismatch(cli, reference, tmp_path):
    assert len(cli.json("arct", "compare", "--reference", reference)["cases"]) == 8 + 2 * 6 * 4
    path = shutil.copytree(reference, tmp_path / "copy") / "arct/training.json"
    content = json.loads(path.read_text())
    content["cases"][1]["probe"]["probabilities_after"][0][0] += 0.002
    path.write_text(json.dumps(content))
    cases = cli.json("arct", "compare", "--reference", tmp_path / "copy", status=1)["cases"]
    assert sum(not case["passed"] for case in cases) == 2


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("size", [1, 8])
def test_both_modes_agree_in_loss_and_gradients(learner, encoded, model, size):
    def computed(batching):
        each = learner(batching, model=model, vector_rate_factor=0.1)
        loss, _ = each.optimiser.compute_gradients(encoded.splits["train"][:size], dropout=0.0)
        parameters = [*each.model.collection.parameters_list(), each.model.words.table]
        return np.concatenate([[loss], *(x.grad_as_array().ravel() for x in parameters)])

    np.testing.assert_allclose(computed("packed"), computed("auto"), atol=1e-5)


@pytest.mark.parametrize("model", ["comp", "comp-rw"])
def test_skipping_the_argument_changes_no_probability(learner, encoded, model):
    trained, whole = learner(model=model), learner("auto", model=model)
    assert (trained.model.skips_argument, whole.model.skips_argument) == (True, False)
    list(trained.epochs())
    skipped = trained.model.probabilities(encoded.splits["test"])
    trained.model.skips_argument = False
    assert np.ptp(skipped) > 0.1
    np.testing.assert_allclose(
        trained.model.probabilities(encoded.splits["test"]), skipped, atol=1e-6
    )


@pytest.mark.parametrize("model", MODELS)
def test_only_comp_is_blind_to_the_argument(learner, encoded, model):
    network, test = learner(model=model).model, encoded.splits["test"]
    change = protocols.replace_arguments(network, test, network.probabilities(test))[
        "largest_change"
    ]
    assert change < 1e-6 if MODELS[model].argument_cancels else change > 1e-3


def test_large_evaluation_batches_keep_the_padding_of_small_ones(learner, encoded):
    model, train = learner(model="corr").model, encoded.splits["train"]
    together = model.probabilities(train)
    by_batch = np.concatenate([model.probabilities(batch) for batch in batches(train, 8)])
    np.testing.assert_allclose(together, by_batch, atol=1e-6)
    assert np.abs(together - [model.probabilities([item])[0] for item in train]).max() > 1e-3


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_predicts_as_dynet_does(learner, encoded, items, vectors, model):
    network = learner(model=model, zero_padded=False).model
    saved = in_numpy.WarrantModel(model, network.weights(), vectors, {})
    ours = saved.probabilities(items["train"])
    np.testing.assert_allclose(ours, network.probabilities(encoded.splits["train"]), atol=1e-5)


def test_forking_and_replaying_reach_the_same_kept_epoch(learner, encoded):
    forked = protocols.score_by_forking(first := learner(), encoded)
    assert first.schedule.kept_epoch < first.schedule.epoch
    assert forked | {"replay_is_exact": True} == protocols.score_by_replaying(learner(), encoded, 1)
    assert forked["dev_accuracy"] == max(first.schedule.accuracies)


def test_a_replay_that_drifts_says_so_and_leaves_the_held_out_scores(learner, encoded):
    exact, drifted = (protocols.score_by_replaying(learner(), encoded, seed) for seed in (1, 2))
    changed = {key for key in exact if exact[key] != drifted[key]}
    assert {key for key in changed if "published" not in key} == {"replay_is_exact"}


def test_the_published_protocol_scores_each_batch_before_learning_from_it(learner, encoded):
    test, by_hand, scores = encoded.splits["test"], learner(), []
    published = protocols.published_protocol(learner(), test)
    for batch in batches(by_hand.train, 8) + batches(test, 8):
        scores.append(accuracy(by_hand.model.probabilities(batch), batch))
        by_hand.optimiser.step(batch, dropout=0.0)
    assert list(published.values()) == [fmean(scores[:6]), fmean(scores[6:])]


def test_a_search_never_scores_the_test_set(encoded):
    result = protocols.run(replace(TINY, dev_only=True), encoded, 1, Engine())
    assert [key for key in result if "accuracy" in key] == ["dev_accuracy"]


def test_half_is_drawn_anew_for_each_seed(encoded):
    first, second = (
        Learner(replace(TINY, training_set="half"), encoded, x, Engine()).train for x in (1, 2)
    )
    assert len(first) == len(second) == 24
    assert set(first) != set(second)


def test_divergence_is_noticed(encoded):
    # In a process of its own, because NaN would linger in this one's memory pool.
    with pytest.raises(RunError, match="diverged") as caught:
        call_in_process(
            "arct_dynet.protocols:run", replace(TINY, learning_rate=1e38), encoded, 1, Engine()
        )
    assert "in compute_gradients" in caught.value.details


@pytest.mark.parametrize("change", [{"model": "CORR"}, {"training_set": "Half"}])
def test_an_unknown_model_or_training_set_is_an_error(change):
    with pytest.raises(InputError, match=f"{next(iter(change.values()))}' is no"):
        Settings(**change)


def test_parameter_counts_are_the_papers_and_the_models(learner):
    counts = [
        count_parameters(EXPERIMENTS[name], 300) + 1_632_000
        for name in ("t512fwcomp", "t512fwcompc")
    ]
    assert counts == [6_541_057, 6_543_106]
    assert count_parameters(TINY, 16) == sum(x.size for x in learner().model.weights().values())


def test_the_authors_rates():
    rates = {
        "r100fwcomp": 0.003,
        "t300fwcomp": 0.002,
        "r1024fwcomp": 0.004,
        "t512fwcompcHalf": 0.002,
    }
    rates |= {"t640fwcomprw2": 0.006, "r100fwlin": 0.2, "t2048fwlin": 0.002, "r2048fwlin": 0.003}
    assert {name: EXPERIMENTS[name].learning_rate for name in rates} == rates
    assert (EXPERIMENTS["compX"].size, EXPERIMENTS["compX"].vector_rate_factor) == (2048, 0.01)


def test_unbalancing_moves_negated_answers_and_as_many_others():
    kinds = [Item("", "", "it is not good", "it is good", label) for label in (0, 0, 1, 1, 1)]
    before = [*kinds, kinds[0].swapped()]
    after = negation.unbalance(before)
    assert [x.warrants[x.label] for x in after] == [x.warrants[x.label] for x in before]
    labels = [item.label for item in after]
    assert (labels[:2], sorted(labels[2:5]), labels[5]) == ([1, 1], [0, 0, 1], 1)


def test_cues():
    pairs = [
        ("it is Not", "it is", 0),
        ("it is", "it is not", 1),
        ("is not", "is", 1),
        ("not", "not", 0),
    ]
    assert cues([Item("", "", *pair) for pair in pairs]) == [("not", 3, 2 / 3, 3 / 4)]
