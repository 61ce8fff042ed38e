"""The backend itself. These run only under FRAMING_ARCT_TEST_PRETRAINED, and may download."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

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
    assert SentenceModel.open(model.name) == model.reopen() == model
    vectors = model.vectors(TEXTS)
    expected = SentenceTransformer(str(folder), local_files_only=True).encode(TEXTS)
    assert vectors == pytest.approx(expected, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_jobs_limit_the_threads_of_pytorch(real_transformers, cli, monkeypatch, tmp_path):
    import torch

    usual, seen, vectors = torch.get_num_threads(), [], SentenceModel.vectors

    def watched(*arguments, **options):
        seen.append(torch.get_num_threads())
        return vectors(*arguments, **options)

    monkeypatch.setattr(SentenceModel, "vectors", watched)
    torch.set_num_threads(2)
    flags = ("--profile", "sample", "--seeds", 1, "--jobs", 1, "--out", tmp_path)
    cli("issue-framing", "run", "codebook-encoder", *flags)
    assert (set(seen), torch.get_num_threads()) == ({1}, 2)
    torch.set_num_threads(usual)


def test_the_number_of_threads_is_left_to_the_environment(real_transformers, tests_folder):
    script = "import sys; from embeddings.pretrained import SentenceModel as S\n"
    script += "assert 'tax' in S.open(sys.argv[1]).words()\n"
    script += "import torch; print(torch.get_num_threads())"
    for threads in "12":
        name = real_transformers.sentences
        assert run_script(tests_folder, script, name, OMP_NUM_THREADS=threads) == threads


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
    with pytest.raises(InputError, match="copy: is no NLI model, as it lacks classifier"):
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


def test_a_copy_of_the_hubs_files_is_the_same_model(real_transformers, tmp_path):
    model = SentenceModel.open(real_transformers.sentences)
    assert SentenceModel.open(f"{model.name}@{model.revision}") == model
    assert SentenceModel.open(f"{model.name}@main") == model
    snapshot = backend.download(model.name, model.revision)
    copy = shutil.copytree(snapshot, tmp_path / "copy")
    (copy / "data_config.json").unlink(missing_ok=True)  # sentence-transformers does not fetch it
    for recorded in (model, SentenceModel(model.name, model.revision)):
        assert recorded.reopen(copy).name == str(copy)
    assert SentenceModel.open(copy).reopen(model.name) == model


def test_a_cached_model_opens_behind_a_proxy_that_refuses(real_transformers, tests_folder):
    model, refused = SentenceModel.open(real_transformers.sentences), []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            refused.append(self.path)
            self.send_error(403)

    script = "import sys; from embeddings.pretrained import SentenceModel as S\n"
    script += "print(S.open(sys.argv[1]).reopen().revision)"
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        settings = {"https_proxy": address, "HTTPS_PROXY": address}
        said = run_script(tests_folder, script, model.name, **settings)
        proxy.shutdown()
    assert (said, bool(refused)) == (model.revision, True)


FORK = """
import multiprocessing, sys, torch
from embeddings.pretrained import SentenceModel

def encode():
    return model.vectors(["Taxes will rise. " * 20] * 2 + ["A dog barks."], cached=False)

torch.set_num_threads(2)
model = SentenceModel.open(sys.argv[1])
expected = encode()
with multiprocessing.get_context("fork").Pool(1) as pool:
    found = pool.apply_async(encode).get(60)
print(abs(found - expected).max() < 1e-5, torch.get_num_threads())
"""


def test_a_forked_worker_does_not_hang(real_transformers, tests_folder):
    """spaCy's `nlp.pipe(texts, n_process=2)` forks like this."""
    assert run_script(tests_folder, FORK, real_transformers.sentences) == "True 2"


def run_script(tests_folder, script, *arguments, **variables):
    command = [sys.executable, "-c", script, *arguments]
    options = {"cwd": tests_folder.parent, "env": os.environ | variables, "text": True}
    return subprocess.check_output(command, **options).strip()
