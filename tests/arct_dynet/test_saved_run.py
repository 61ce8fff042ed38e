"""The paper's own models, saved from a run."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from arct_dynet import WarrantClassifier, protocols
from arct_dynet.applied.loading import load_model
from arct_dynet.applied.model import from_run
from arct_dynet.data.inputs import EncodedItem, encode
from arct_dynet.data.items import FIELDS, Item
from arct_dynet.models import MODELS
from arct_dynet.network import ArgumentModel
from embeddings.vectors.vocabulary import END, START, arct_boundaries
from experiment_kit.engine import Engine
from experiment_kit.user_files import write_rows
from tests.arct_dynet.toy_run import SETTINGS, toy_inputs, toy_items, toy_vectors

FACTS = {"experiment": "toy", "seed": 1, "scores": {"test_accuracy": 0.75}}


@pytest.fixture
def saved(tmp_path):
    def save(inputs=None, **changes):
        settings, inputs = replace(SETTINGS, max_epochs=2, **changes), inputs or toy_inputs()
        result = protocols.run(settings, inputs, 1, Engine(), keep_weights=True)
        from_run(settings, inputs, result["weights"], toy_vectors(), FACTS).save(tmp_path / "m")
        return load_model(tmp_path / "m"), result

    return save


@pytest.mark.parametrize("kept", [(START, END), (END,), ()])
@pytest.mark.parametrize("factor", [0.0, 1.0])
def test_without_padding_a_saved_model_gives_the_predictions_of_its_run(saved, kept, factor):
    """The warrants get a word with no vector, which learns one if the vectors are tuned."""
    items = {
        split: [replace(item, warrant0=f"zeppelin {item.warrant0}") for item in each]
        for split, each in toy_items().items()
    }
    boundaries = {token: arct_boundaries(toy_vectors())[token] * 2 for token in kept}
    inputs = encode(items, toy_vectors(), boundaries)
    model, result = saved(inputs, model="corr", zero_padded=False, vector_rate_factor=factor)
    found = model.probabilities(items["test"])
    np.testing.assert_allclose(found, result["probabilities"]["test"], atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_every_item_is_predicted_as_if_its_batch_held_a_longer_one(saved, name):
    model, result = saved(model=name)
    test, inputs = toy_items()["test"], toy_inputs()
    settings = replace(SETTINGS, model=name, batch_size=100)
    network = ArgumentModel(settings, inputs.matrix, result["weights"], Engine())
    longer = EncodedItem(*[(0,) * 50] * 4, label=0)
    together = model.probabilities(test)
    padded = network.probabilities([longer, *inputs.splits["test"]])[1:]
    np.testing.assert_allclose(together, padded, atol=1e-5)
    np.testing.assert_allclose([model.probabilities([x])[0] for x in test], together, atol=1e-12)
    assert np.abs(replace(model, zero_padded=False).probabilities(test) - together).max() > 1e-4


def test_words_that_the_run_never_saw_have_their_vectors(saved):
    unseen = next(x for x in toy_vectors().words() if x.isalpha() and x not in toy_inputs().words)
    items = [Item("the", "the", word, word) for word in (unseen, "dirigible")]
    assert np.isnan(saved()[0].probabilities(items)[:, 0]).tolist() == [False, True]


def test_the_commands_and_the_estimator_take_it(cli, saved, tmp_path):
    model, _ = saved(vector_rate_factor=0.1, encoder_rate_factor=0.0, training_set="half")
    test = toy_items()["test"]
    write_rows(tmp_path / "test.csv", [*FIELDS, "label"], [[*x.texts, x.label] for x in test])
    files, expected = (tmp_path / "m", tmp_path / "test.csv"), model.probabilities(test)
    predicted = cli.json("arct", "predict", *files)
    assert [row["p_1"] for row in predicted] == pytest.approx(expected[:, 1], abs=1e-6)
    accuracy = np.mean(expected.argmax(axis=1) == [item.label for item in test])
    assert cli.json("arct", "evaluate", *files, "--out", tmp_path)["accuracy"] == accuracy
    estimator = pickle.loads(pickle.dumps(WarrantClassifier.load(tmp_path / "m")))
    np.testing.assert_allclose(estimator.predict_proba([item.texts for item in test]), expected)
    assert (estimator.model, estimator.size) == ("comp", 4)
    methods = cli.json("arct", "describe", tmp_path / "m")["methods"]
    for part in (
        "tuned word vectors",
        "stayed frozen",
        "24 labelled items",
        "treats every sentence as padded",
        "experiment toy, with seed 1",
        "test accuracy 0.750",
    ):
        assert part in methods
