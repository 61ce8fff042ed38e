"""Files of every released format must go on opening, and giving what they gave.

The files in `formats/` are tiny models of the made-up sample. Never write them again.
"""

import json
import re

import numpy as np
import pytest
from safetensors.numpy import save_file

from arct_dynet.applied.loading import load_model as load_warrants
from arct_dynet.data.items import Item
from embeddings.encoder.conneau import SentenceEncoder
from experiment_kit.errors import InputError
from experiment_kit.runs.records import RECORD_FORMAT, open_record
from experiment_kit.storage.tensor_files import FORMAT_VERSIONS, load_tensors
from issue_framing import FrameClassifier
from issue_framing.applied.classifier.loading import load_model


@pytest.fixture
def formats(tests_folder):
    return tests_folder / "formats"


def test_every_version_has_a_file(formats):
    newest = FORMAT_VERSIONS | {"run record": RECORD_FORMAT}
    names = {f"{kind} {x}".replace(" ", "-") for kind in newest for x in range(1, newest[kind] + 1)}
    assert {re.sub("-(nli|lstm|forest)$", "", path.stem) for path in formats.iterdir()} == names


@pytest.mark.parametrize(
    ("version", "expected"),
    [(1, [0.362997, 0.394355, 0.690412, 0.409947]), (2, [0.375768, 0.384291, 0.681892, 0.402957])],
)
def test_encoders(formats, sample_vectors, version, expected):
    encoder = SentenceEncoder.load(formats / f"encoder-{version}.safetensors", sample_vectors)
    np.testing.assert_allclose(encoder.encode(["The tax zeppelin."]), [expected], atol=1e-5)


def test_pretraining_state_1(formats):
    tensors, state = load_tensors(formats / "pretraining-state-1.safetensors", "pretraining state")
    assert (len(state["dev_accuracies"]), tensors["best.weight_ih_l0"].shape) == (1, (8, 16))


def test_framing_model_1(formats):
    model = load_model(formats / "framing-model-1.safetensors")
    answers = model.answer(["The police want more money for the prison."])
    assert (model.labels, answers.columns["evidence"]) == (["Money", "Crime"], ["police, prison"])
    np.testing.assert_allclose(answers.probabilities, [[0.217750, 0.782250]], atol=1e-5)


def test_framing_model_2(formats):
    model = load_model(formats / "framing-model-2.safetensors")
    answers = model.answer(["The police want money from small business."])
    assert (model.labels, model.multi_label) == (["Money", "Crime"], True)
    assert answers.columns["evidence"] == ["small business, business"]
    np.testing.assert_allclose(answers.probabilities, [[0.49809, 0.25991]], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("3", "The police want money.", [0.450933, 0.549067]),
        # These two were saved from a run, and the values are those of its record.
        ("3-lstm", "and/or Tax crime", [0.40515, 0.20871, 0.38613]),
        ("3-forest", "and/or Tax crime", [0.24, 0, 0.76]),
    ],
)
def test_framing_model_3(formats, name, text, expected):
    model = FrameClassifier.load(formats / f"framing-model-{name}.safetensors").model_
    np.testing.assert_allclose(model.probabilities([text]), [expected], atol=2e-5)


def test_framing_model_4(formats):
    """From this format on, each character of an unspaced script is a token."""
    model = load_model(formats / "framing-model-4.safetensors")
    found = model.probabilities(["The police want 税收."])
    np.testing.assert_allclose(found, [[0.035978, 0.964022]], atol=1e-5)
    assert model.trained_on(["the tax 税 收", "the tax"]).tolist() == [True, False]


def test_argument_model_4(formats):
    model = load_warrants(formats / "argument-model-4.safetensors")
    item = Item("the tax", "the town", "more jobs", "more 税收")
    assert model.probabilities([item])[0, 0] == pytest.approx(9.9387e-5, rel=1e-3)
    assert model.trained_on([item.swapped(), Item(*"abcd")]).tolist() == [True, False]


@pytest.mark.parametrize(("version", "first"), [(1, 0.468511), (2, 0.491552), (3, 0.569838)])
def test_argument_models(formats, version, first):
    model = load_warrants(formats / f"argument-model-{version}.safetensors")
    item = Item("the town is good", "the shops", "people do not stop", "people stop")
    np.testing.assert_allclose(model.probabilities([item]), [[first, 1 - first]], atol=1e-5)


@pytest.mark.parametrize("version", [2, 3])
def test_argument_models_on_a_transformer(formats, fake_transformers, version):
    model = load_warrants(formats / f"argument-model-{version}-nli.safetensors")
    item = Item("the town is good", "the shops", "people do not stop", "people stop")
    assert model.probabilities([item])[0, 0] == pytest.approx(0.921701, abs=1e-5)


def test_run_record_1(formats):
    record = open_record(formats / "run-record-1.json")
    assert (record["name"], record["test_accuracy"], len(record["history"])) == (
        "r100fwcomp",
        0.7,
        2,
    )


def test_run_record_2(formats):
    record = open_record(formats / "run-record-2.json")
    assert (record["name"], record["departures"][0].kind) == ("majority", "made-up data")


def test_a_file_of_a_newer_version_or_another_kind_is_refused(formats, tmp_path):
    description = json.dumps({"kind": "framing model", "format": 99})
    save_file({"a": np.zeros(1)}, tmp_path / "m", {"framing_arct": description})
    with pytest.raises(InputError, match="format 99 needs a newer release"):
        load_model(tmp_path / "m")
    with pytest.raises(InputError, match="is of kind 'encoder'"):
        load_model(formats / "encoder-1.safetensors")
