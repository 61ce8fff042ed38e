"""Pickles of every release open through `upgrade`, and give the answers that they gave then.

The files in `released/` were trained on the made-up sample. Never write them again.
"""

import pickle
import pickletools
import re

import joblib
import numpy as np
import pytest
import spacy

from issue_framing import FrameClassifier

TEXTS = ["The police want money from small business.", "The court heard the vote."]
ITEMS = [
    ("the town is good", "the shops", "people do not stop", "people stop"),
    ("the tax is bad", "the money", "jobs matter", "jobs do not matter"),
]
# Until 1.2.0, these two characters were one token.
TEXTS_1_2 = [TEXTS[0], "The court heard the vote 税收."]
ITEMS_1_2 = [ITEMS[0], ("the tax is bad", "the money", "jobs matter 税收", "jobs do not matter")]
# The inputs, the first class's probabilities, and the predictions.
RELEASED = {
    "frame-classifier-1.0.0": (["The police want more money."], [0.795075], None),
    "warrant-classifier-1.0.0": (ITEMS[:1], [0.468511], [1]),
    "frame-classifier-1.1.0": (TEXTS, [0.063320, 0.009959], ["Economic", "Legality"]),
    "multi-label-classifier-1.1.0": (
        TEXTS,
        [0.356696, 0.003606],
        [[1, 1, 0, 0, 0], [0, 0, 1, 0, 1]],
    ),
    "encoder-classifier-1.1.0": (TEXTS, [0.143837, 0.005854], ["Economic", "Legality"]),
    "warrant-classifier-1.1.0": (ITEMS, [0.772653, 0.267763], [False, True]),
    "pipeline-1.2.0": (TEXTS_1_2, [0.874177, 0.623943], [7, 7]),
    "encoder-classifier-1.2.0": (TEXTS_1_2, [0.940923, 0.377708], [[1, 1], [1, 0]]),
    "lstm-classifier-1.2.0": (TEXTS_1_2, [0.254147, 0.242517], ["5", "5"]),
    "forest-classifier-1.2.0": (TEXTS_1_2, [0.73, 0.55], ["1", "1"]),
    "warrant-classifier-1.2.0": (ITEMS_1_2, [0.941185, 0.021836], [False, True]),
    "run-warrant-classifier-1.2.0": (ITEMS_1_2, [0.569838, 0.4786], [0, 1]),
    "nli-warrant-classifier-1.2.0": (ITEMS_1_2, [0.646679, 0.289901], [0, 1]),
}


@pytest.fixture
def upgraded(cli, tests_folder, tmp_path):
    def upgrade(name):
        program = "arct" if "warrant" in name else "issue-framing"
        cli(program, "upgrade", tests_folder / f"released/{name}.pickle", tmp_path / "new")
        return (tmp_path / "new").read_bytes()

    return upgrade


def our_modules(content):
    words = {x for _, x, _ in pickletools.genops(content) if isinstance(x, str)}
    return {x for x in words if re.fullmatch(r"(issue_fr|arct_|embeddings|experiment_)[\w.]*", x)}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", RELEASED)
def test_an_upgraded_pickle_answers_as_before(upgraded, fake_transformers, name):
    given, probabilities, predictions = RELEASED[name]
    content = upgraded(name)
    assert our_modules(content) in ({"issue_framing"}, {"arct_dynet"})
    estimator = pickle.loads(content)
    np.testing.assert_allclose(estimator.predict_proba(given)[:, 0], probabilities, atol=1e-5)
    assert predictions in (None, estimator.predict(given).tolist())


def test_the_parameters_survive_and_later_ones_get_their_defaults(upgraded):
    frames = pickle.loads(upgraded("frame-classifier-1.0.0"))
    warrants = pickle.loads(upgraded("warrant-classifier-1.0.0"))
    assert (frames.size, frames.multi_label) == (2, False)
    assert (warrants.size, warrants.nli_model) == (100, None)


def test_a_spacy_component_is_upgraded_with_its_model(upgraded):
    content = upgraded("spacy-component-1.2.0")
    assert our_modules(content) == {"issue_framing.applied.classifier.spacy_component"}
    doc = pickle.loads(content)(spacy.blank("en")(TEXTS[0]))
    assert doc.cats["7"] == pytest.approx(0.874177, abs=1e-5)


def test_a_new_pickle_holds_the_parameters_and_the_model_file(sample_vectors, tmp_path):
    estimator = FrameClassifier(sample_vectors, size=0)
    assert estimator.__getstate__() == estimator.get_params()
    estimator.fit(["the tax", "the prison"], [7, 10]).save(tmp_path / "m")
    file = {"model_file": (tmp_path / "m").read_bytes()}
    assert estimator.__getstate__() == estimator.get_params() | file


def test_a_file_from_joblib_is_read_and_another_is_refused(cli, sample_vectors, tmp_path):
    estimator = FrameClassifier(sample_vectors).fit(["the tax", "the prison"], [7, 10])
    joblib.dump({"model": estimator, "scores": np.arange(3)}, tmp_path / "old.gz")
    cli("issue-framing", "upgrade", tmp_path / "old.gz", tmp_path / "new")
    assert joblib.load(tmp_path / "new")["model"].predict(["murder"]).tolist() == [10]
    estimator.save(tmp_path / "m")
    assert "m: cannot be opened" in cli.error("arct", "upgrade", tmp_path / "m", tmp_path / "x")
    assert "also an input" in cli.error("arct", "upgrade", tmp_path / "new", tmp_path / "new")
