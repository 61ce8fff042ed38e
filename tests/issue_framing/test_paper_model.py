"""The paper's own models, saved from a run."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError
from experiment_kit.user_files import write_rows
from issue_framing import FrameClassifier, baselines, training
from issue_framing.applied.classifier.description import describe
from issue_framing.applied.classifier.loading import load_model
from issue_framing.applied.classifier.paper_model import from_run
from issue_framing.data.corpora import Example
from tests.issue_framing.answers import predictions
from tests.issue_framing.toy_run import FORUM, NEWS, SETTINGS, VECTORS, toy_inputs

SYSTEMS = {
    "lstm": {},
    "multi-task": {"auxiliary_tasks": ("quality",), "layers": 1},
    "adversarial": {"adversarial_probability": 0.5, "layers": 3},
    "tuned": {"tune_vectors": True, "weight_decay": 0.01},
    "original case": {"fold_case": False},
    "cut short": {"min_epochs": 80},
    "forest": {"model": "forest"},
    "whole words": {"model": "forest", "whole_words": True},
    "majority": {"model": "majority", "majority_of": "train"},
}
FACTS = {
    "experiment": "toy",
    "seed": 1,
    "data": {"train": "news.csv"},
    "stand_ins": ["Made-up data."],
    "scores": {"test_micro_f": 0.25},
    "label_names": {"1": "Economic", "5": "Legality", "7": "Crime"},
}
TEXTS = [example.text for example in FORUM.test]


@pytest.fixture
def saved(tmp_path):
    def save(system, news=NEWS, forum=FORUM):
        settings = replace(SETTINGS, **SYSTEMS[system])
        inputs = toy_inputs(settings, news, forum)
        run = training.run if settings.model == "lstm" else baselines.run
        result = run(settings, inputs, 1, Engine(), keep_weights=True)
        vectors = VECTORS if settings.model == "lstm" else None
        from_run(settings, inputs, result["weights"], vectors, FACTS).save(tmp_path / "m")
        return load_model(tmp_path / "m"), result

    return save


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_saved_model_gives_the_predictions_of_its_run(saved, system):
    model, result = saved(system)
    probabilities = model.probabilities(TEXTS)
    np.testing.assert_allclose(probabilities, result["probabilities"]["test"], atol=2e-5)
    assert predictions(model, TEXTS) == [model.labels[x] for x in result["predictions"]["test"]]
    assert model.labels == ["Economic", "Legality", "Crime"]
    alone = [model.probabilities([text])[0] for text in TEXTS[:6]]
    np.testing.assert_allclose(alone, probabilities[:6], atol=1e-12)


@pytest.mark.parametrize("system", ["lstm", "forest", "majority"])
def test_a_new_text_is_tokenised_and_needs_a_known_word(saved, system):
    model, _ = saved(system)
    raw, spaced = model.probabilities(["the police, today!", "the police , today !"])
    assert raw.tolist() == spaced.tolist()
    assert predictions(model, ["", "?!"]) == [None, None]
    assert predictions(model, ["dirigible"]) == ["Crime" if system == "majority" else None]
    assert model.probabilities([]).shape == (0, 3)


@pytest.mark.parametrize(("system", "folds"), [("lstm", True), ("original case", False)])
def test_words_that_the_run_never_saw_have_their_vectors(saved, system, folds):
    texts = ["the budget", "the judge", "the Judge", "the dirigible"]
    budget, judge, capital, unknown = saved(system)[0].probabilities(texts).tolist()
    assert budget != judge != unknown
    assert capital == (judge if folds else unknown)


@pytest.mark.parametrize("system", ["lstm", "forest", "majority"])
def test_the_labels_are_those_of_training(saved, system):
    news = replace(NEWS, train=tuple(x for x in NEWS.train if x.labels != ("5",)))
    forum = replace(FORUM, labels=(*FORUM.labels, "new"), dev=(Example("tax", ("new",)),))
    model, result = saved(system, news, forum)
    assert model.labels == ["Economic", "Legality", "Crime"]
    np.testing.assert_allclose(
        model.probabilities(TEXTS), result["probabilities"]["test"], atol=2e-5
    )


def test_a_model_knows_whose_labels_it_has_seen(saved):
    texts = [NEWS.train[0].text.upper(), FORUM.dev[0].text, FORUM.test[-1].text]
    assert saved("lstm")[0].trained_on(texts).tolist() == [True, True, False]
    assert saved("forest")[0].trained_on(texts).tolist() == [True, False, False]


def test_the_commands_and_the_estimator_take_it(cli, saved, tmp_path):
    model, _ = saved("adversarial")
    rows = [[x.text, FACTS["label_names"][x.labels[0]]] for x in FORUM.test]
    write_rows(tmp_path / "test.csv", ["text", "label"], rows)
    files, expected = (tmp_path / "m", tmp_path / "test.csv"), model.probabilities(TEXTS)
    predicted = cli.json("issue-framing", "predict", *files)
    assert [row["p_Crime"] for row in predicted] == pytest.approx(expected[:, 2], abs=1e-6)
    scores = cli.json("issue-framing", "evaluate", *files, "--out", tmp_path)
    assert scores["rows"] == np.sum(~model.trained_on(TEXTS))
    estimator = pickle.loads(pickle.dumps(FrameClassifier.load(tmp_path / "m")))
    assert estimator.predict(TEXTS).tolist() == predictions(model, TEXTS)
    methods = cli.json("issue-framing", "describe", tmp_path / "m")["methods"]
    for part in (
        "the LSTM of Hartmann et al. (2019), with 3 layer(s) of 5 units",
        "an adversarial update trained it",
        "40 labelled texts",
        "on 30 unlabelled texts",
        "experiment toy, with seed 1",
        "news.csv (train)",
        "Made-up data",
        "test micro-F 0.250",
    ):
        assert part in methods


def test_a_model_says_whether_dev_chose_its_epoch(saved):
    assert "epoch was chosen by micro-F on 24 dev" in describe(saved("lstm")[0])["methods"]
    methods = describe(saved("cut short")[0])["methods"]
    assert "after epoch 4, before early stopping began" in methods
    assert "chosen" not in methods


def test_a_tree_with_a_loop_is_refused(saved):
    model, _ = saved("forest")
    model.system.weights["children"] = model.system.weights["children"] * 0
    with pytest.raises(InputError, match="the model is damaged"):
        model.probabilities(TEXTS)


def test_transform_gives_the_vectors_from_which_the_lstm_predicts(saved, tmp_path):
    model, result = saved("adversarial")
    estimator = FrameClassifier.load(tmp_path / "m")
    vectors, weights = estimator.transform(TEXTS), model.system.weights
    found = softmax(vectors @ weights["output.weight"].T + weights["output.bias"], axis=1)
    np.testing.assert_allclose(found, result["probabilities"]["test"], atol=2e-5)
    assert [estimator.transform(x).shape for x in ([], ["", None])] == [(0, 5), (2, 5)]
    saved("forest")
    with pytest.raises(ValueError, match="only an LSTM"):
        FrameClassifier.load(tmp_path / "m").transform(TEXTS)


@pytest.mark.parametrize("cleans", [False, True])
def test_a_model_keeps_the_treatment_of_its_run(saved, monkeypatch, cleans):
    monkeypatch.setitem(FACTS, "cleans_texts", cleans)
    model, _ = saved("forest")
    assert (model.tokens(["<b>tax</b> @me 税收"]) == [["tax", "税", "收"]]) == cleans


def test_a_forest_keeps_the_pattern_of_its_run(saved):
    """The words differ only in their vowel signs, which scikit-learn's own pattern drops."""
    examples = tuple(
        Example(f"{x} {n}{y}", (y,)) for x, y in (("दिल", "1"), ("दाल", "7")) for n in "abc"
    )
    model, _ = saved("whole words", replace(NEWS, train=examples))
    assert predictions(model, ["दिल", "दाल"]) == ["Economic", "Crime"]
