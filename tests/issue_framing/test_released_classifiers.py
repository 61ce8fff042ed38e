"""Estimators that release 1.1.0 pickled must give the answers that they gave then.

They were trained on the made-up sample. Never write these files again.
"""

import pickle

import numpy as np
import pytest

PROBES = ["The police want money from small business.", "The court heard the vote."]


@pytest.fixture
def released(tests_folder):
    def load(name):
        return pickle.loads((tests_folder / f"released/{name}-1.1.0.pickle").read_bytes())

    return load


def test_with_a_codebook_a_regression_and_a_network(released):
    estimator = released("frame-classifier")
    expected = [
        [0.063320, 0.930037, 0.002839, 0.002348, 0.001456],
        [0.009959, 0.010628, 0.561564, 0.026357, 0.391491],
    ]
    np.testing.assert_allclose(estimator.predict_proba(PROBES), expected, atol=1e-5)
    assert estimator.predict(PROBES).tolist() == ["Economic", "Legality"]
    assert estimator.score(PROBES, ["Crime; Economic", "Political"]) == 0.5
    assert estimator.get_params()["size"] == 2


def test_with_several_labels(released):
    estimator = released("multi-label-classifier")
    expected = [
        [0.356696, 0.989165, 0.004738, 0.003382, 0.002003],
        [0.003606, 0.002651, 0.763102, 0.021785, 0.658512],
    ]
    np.testing.assert_allclose(estimator.predict_proba(PROBES), expected, atol=1e-5)
    assert estimator.predict(PROBES).tolist() == [[1, 1, 0, 0, 0], [0, 0, 1, 0, 1]]


def test_with_a_sentence_encoder(released, fake_transformers):
    expected = [
        [0.143837, 0.852666, 0.000331, 0.002761, 0.000405],
        [0.005854, 0.002147, 0.701983, 0.006376, 0.283640],
    ]
    found = released("encoder-classifier").predict_proba(PROBES)
    np.testing.assert_allclose(found, expected, atol=1e-5)
