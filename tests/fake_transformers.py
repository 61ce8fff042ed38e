"""Stand-ins for the extra `pretrained`: transformers that only count words, in NumPy."""

import json
import os
import re
import zlib
from types import SimpleNamespace

import numpy as np
import pytest

from embeddings.pretrained import backend, models

WIDTH, WINDOW = 64, 40


def words_of(text):
    return re.findall(r"\w+", text.lower())


def mean_vector(words, weights):
    seeds = [zlib.crc32(weights + word.encode()) for word in ["", *words]]
    return np.mean([np.random.default_rng(seed).normal(size=WIDTH) for seed in seeds], axis=0)


class FakeSentenceTransformer:
    """A text's vector is the mean of a random one for each of its first words."""

    window, seen = WINDOW, None

    def __init__(self, name, folder, device):
        self.weights = (folder / "model.safetensors").read_bytes()
        self.labels = list(json.loads((folder / "config.json").read_text())["id2label"].values())
        self.seen.devices.append(device)

    def vocabulary(self):
        return ["▁tax", "police", "##ing"]

    def token_starts(self, texts):
        return [[word.start() for word in re.finditer(r"\w+", text)] for text in texts]

    def encode(self, texts):
        self.seen.texts += texts
        return np.array([mean_vector(words_of(text)[:WINDOW], self.weights) for text in texts])


class FakeCrossEncoder(FakeSentenceTransformer):
    """Shared words speak for entailment, and a "not" on one side alone for contradiction."""

    def lengths(self, pairs):
        return [len(words_of(" ".join(pair))) for pair in pairs]

    def read(self, pairs):
        self.seen.texts += pairs
        logits, means = [], []
        for premise, hypothesis in (map(words_of, pair) for pair in pairs):
            by_label = {
                "entailment": len(set(premise) & set(hypothesis) - {"not"}),
                "contradiction": 2 * (("not" in premise) != ("not" in hypothesis)),
            }
            logits.append([by_label.get(label.lower(), 0.5) for label in self.labels])
            mean = mean_vector((premise + hypothesis)[-WINDOW:], self.weights)
            mean[0] = by_label["contradiction"]
            means.append(mean)
        return np.array(logits, float), np.array(means)


@pytest.fixture
def fake_transformers(monkeypatch, tmp_path, cache):
    """`folder()` makes a model. `texts`, `devices` and `downloads` list what the backend got.

    Any name on the hub is served, at `commit` unless another is asked for. The fake holds in this
    process only.
    """
    state = SimpleNamespace(texts=[], devices=[], downloads=[], commit="c0ffee" + "0" * 34)

    def folder(name="fake", weights=b"", labels=("contradiction", "entailment", "neutral")):
        (path := tmp_path / "transformers" / name).mkdir(parents=True, exist_ok=True)
        (path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels))}))
        (path / "model.safetensors").write_bytes(weights)
        return path

    def download(name, revision):
        state.downloads.append(name)
        return folder(revision or state.commit)

    state.folder = folder
    monkeypatch.setattr(FakeSentenceTransformer, "seen", state)
    monkeypatch.setattr(backend, "is_installed", lambda: True)
    monkeypatch.setattr(backend, "versions", lambda: {"torch": "fake"})
    monkeypatch.setattr(backend, "download", download)
    monkeypatch.setattr(backend, "SentenceTransformer", FakeSentenceTransformer)
    monkeypatch.setattr(backend, "CrossEncoder", FakeCrossEncoder)
    yield state
    models._loaded.cache_clear()


@pytest.fixture
def real_transformers(monkeypatch, cache):
    """Names of small models on the hub. If they are asked for, a lack of them is a failure."""
    if not os.environ.get("FRAMING_ARCT_TEST_PRETRAINED"):
        pytest.skip("FRAMING_ARCT_TEST_PRETRAINED is not set")
    monkeypatch.delenv("FRAMING_ARCT_MIRROR")
    return SimpleNamespace(
        sentences="sentence-transformers/all-MiniLM-L6-v2",
        nli="cross-encoder/nli-deberta-v3-xsmall",
    )
