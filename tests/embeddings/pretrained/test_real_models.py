"""The backend itself. These run only under FRAMING_ARCT_TEST_PRETRAINED, and may download."""

import json
import shutil

import numpy as np
import pytest

from embeddings.pretrained import NliModel, SentenceModel, backend, folders
from experiment_kit.errors import InputError

TEXTS = ["Taxes will rise.", "The levy is going up.", "A dog barks."]


def test_vectors_are_those_of_the_library_and_need_no_network(
    real_transformers, monkeypatch, free_port
):
    from sentence_transformers import SentenceTransformer

    model = SentenceModel.open(real_transformers.sentences)
    folder = backend.download(model.name, model.revision)
    assert sum((folder / name).stat().st_size for name in folders.needed_files(folder)) < 100e6
    monkeypatch.setenv("FRAMING_ARCT_MIRROR", f"http://127.0.0.1:{free_port}")
    assert SentenceModel.open(model.name) == SentenceModel.open(model.name, model.revision) == model
    vectors = model.vectors(TEXTS)
    expected = SentenceTransformer(str(folder), local_files_only=True).encode(TEXTS)
    assert vectors == pytest.approx(expected, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_the_end_of_a_long_text_counts(real_transformers):
    model = SentenceModel.open(real_transformers.sentences)
    start, end = "Taxes will rise. " * 70, "A dog barks at night. " * 45
    whole, first, last = model.vectors([start + end, start, end])
    assert min(whole @ first, whole @ last) > first @ last + 0.4


def test_a_folder_serves_and_a_damaged_one_gets_one_line(real_transformers, tmp_path):
    source = SentenceModel.open(real_transformers.sentences)
    folder = shutil.copytree(backend.download(source.name, source.revision), tmp_path / "copy")
    assert SentenceModel.open(folder).vectors(TEXTS) == pytest.approx(source.vectors(TEXTS))
    config = json.loads((folder / "config.json").read_text())
    config["id2label"] = dict(enumerate(["entailment", "neutral", "contradiction"]))
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="copy: lacks the weights classifier"):
        NliModel.open(folder).read([("a", "b")])
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match=r"copy: cannot be loaded \([^\n]*\)$"):
        SentenceModel.open(folder).vectors(TEXTS)


def test_the_mirror_stands_for_the_hub(real_transformers, mirror):
    with pytest.raises(InputError, match=r"fetched from http://127\.0\.0\.1[^\n]*the model$"):
        NliModel.open("nobody/nothing")
    assert any("nobody/nothing" in path for path in mirror.requests)


def test_inferences(real_transformers, caplog):
    model = NliModel.open(real_transformers.nli)
    hypotheses = ["Someone eats.", "The man eats with his sister.", "Nobody eats."]
    pairs = [("A man eats a pizza.", hypothesis) for hypothesis in hypotheses]
    together = model.read(pairs)
    assert together.logits.argmax(axis=1).tolist() == [0, 1, 2]
    for whole, alone in zip(together, model.read(pairs[:1], cached=False), strict=True):
        assert whole[:1] == pytest.approx(alone, abs=1e-4)
    long = [("It rains. " * 200 + f"A man {verb}.", "Someone eats.") for verb in ("eats", "fasts")]
    assert not np.allclose(*model.read(long).logits, atol=0.01)
    assert "2 pair(s) of texts are too long" in caplog.text


def test_cuda_is_used_or_refused(real_transformers):
    import torch

    model = SentenceModel.open(real_transformers.sentences, device="cuda")
    if torch.cuda.is_available():
        model.vectors(TEXTS)
        assert torch.cuda.max_memory_allocated() > 80e6
    else:
        with pytest.raises(InputError, match="PyTorch finds no GPU"):
            model.vectors(TEXTS)
