import csv
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

from embeddings.pretrained import backend
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.classifier.loading import load_model

CODEBOOK = {"Economic": "tax, cost*, small business", "Crime": "police, prison, murder"}
PROBES = "The tax will cost us.\n?!\nA murder, and the police came.\n"


@pytest.fixture
def posts(sample):
    with (sample / "posts.csv").open() as file:
        return [(row["text"], row["frame"]) for row in csv.DictReader(file)]


@pytest.fixture
def train(cli, fake_transformers, tmp_path):
    """There are no word vectors here, and none can be downloaded."""
    flags = ("--sentence-encoder", fake_transformers.folder(), "--out", tmp_path / "m")
    return lambda *arguments: cli("issue-framing", "train", *arguments, *flags)


def test_a_codebook_is_enough_and_shows_its_words(cli, train, sample, tmp_path):
    (book := tmp_path / "book.txt").write_text("".join(f"{x}: {y}\n" for x, y in CODEBOOK.items()))
    train("--codebook", book, "--unlabelled", sample / "posts.csv")
    rows = cli.json("issue-framing", "predict", tmp_path / "m", "-", stdin=PROBES)
    assert [row["prediction"] for row in rows] == ["Economic", None, "Crime"]
    assert set(rows[2]["evidence"].split(", ")) == {"murder", "police"}
    assert set(load_model(tmp_path / "m").members) == {"seeds", "prototypes", "codebook_linear"}


def test_predict_leaves_nothing_on_disk_and_encodes_a_word_once(
    cli, train, fake_transformers, cache, sample, tmp_path, monkeypatch
):
    train("--codebook", "policy-frames", "--unlabelled", sample / "posts.csv")
    predict = ("issue-framing", "predict", tmp_path / "m", "-")
    (stored,) = cache.glob("features/*.sqlite")
    before, texts = stored.read_bytes(), ["A zeppelin tax.", "Zeppelin police!", "The zeppelin"]
    monkeypatch.setattr("experiment_kit.user_files.predictions.CHUNK_ROWS", 1)
    rows = cli.json(*predict, stdin="\n".join(texts))
    assert (stored.read_bytes(), fake_transformers.texts.count("zeppelin")) == (before, 1)
    together = load_model(tmp_path / "m").probabilities(texts)[:, 0]
    assert [row["p_Economic"] for row in rows] == pytest.approx(together, abs=1e-6)


def test_without_a_codebook_only_whole_texts_are_encoded(train, fake_transformers, sample, posts):
    train(sample / "posts.csv")
    assert sorted(fake_transformers.texts) == sorted({text for text, _ in posts})


def test_auxiliary_tasks_and_the_adversary_train_a_network(
    train, sample, posts, tmp_path, monkeypatch
):
    monkeypatch.setattr("issue_framing.applied.classifier.fitting.NETWORK_SHARES", [1])
    file = sample / "posts.csv"
    said = train(file, "--auxiliary", file, "--unlabelled", file, "--device", "cuda").stderr
    assert "Network, epoch 2" in said
    assert FrameClassifier.load(tmp_path / "m").score(*zip(*posts, strict=True)) > 0.9


def test_the_device_reaches_the_transformer(cli, train, fake_transformers, sample, tmp_path):
    train(sample / "posts.csv", "--device", "cuda")
    assert fake_transformers.devices == ["cuda"]
    cli("issue-framing", "predict", tmp_path / "m", "-", "--device", "cuda", stdin=PROBES)
    assert set(fake_transformers.devices) == {"cuda"}
    cli("issue-framing", "predict", tmp_path / "m", "-", stdin=PROBES)
    assert fake_transformers.devices[-1] == "cpu"


def test_a_model_refuses_another_encoder(cli, train, fake_transformers, sample, tmp_path):
    train(sample / "posts.csv")
    predict = ("issue-framing", "predict", tmp_path / "m", sample / "posts.csv")
    before = cli.json(*predict)
    moved = shutil.copytree(fake_transformers.folder(), tmp_path / "moved")
    fake_transformers.folder(weights=b"other")
    assert "is at revision" in cli.error(*predict)
    assert cli.json(*predict, "--sentence-encoder", moved) == before


def test_a_folder_stands_for_a_pinned_name_on_the_hub(cli, fake_transformers, sample, tmp_path):
    posts, model, commit = sample / "posts.csv", tmp_path / "m", "a" * 40
    cli("issue-framing", "train", posts, "--sentence-encoder", f"tiny@{commit}", "--out", model)
    assert cli.json("issue-framing", "describe", model)["sentence_encoder"]["revision"] == commit
    predict = ("issue-framing", "predict", model, posts, "--sentence-encoder")
    expected = cli.json(*predict, "tiny")
    fake_transformers.downloads.clear()
    assert cli.json(*predict, fake_transformers.folder("copy")) == expected
    assert "files differ" in cli.error(*predict, fake_transformers.folder("other", b"other"))
    assert fake_transformers.downloads == []


def test_without_the_extra_a_model_can_only_be_described(cli, train, sample, tmp_path, monkeypatch):
    train(sample / "posts.csv")
    monkeypatch.setattr(backend, "is_installed", lambda: False)
    assert "pip install" in cli.error(
        "issue-framing", "predict", tmp_path / "m", sample / "posts.csv"
    )
    facts = cli.json("issue-framing", "describe", tmp_path / "m")
    assert facts["sentence_encoder"]["revision"] in facts["methods"]


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_estimator_and_spacy_take_an_encoder(fake_transformers, posts, tmp_path, multi_label):
    import spacy

    texts, labels = zip(*posts, strict=True)
    codebook = CODEBOOK | {"Legality": "court", "Policy": "ban", "Political": "vote"}
    estimator = FrameClassifier(None, codebook, sentence_encoder="tiny", multi_label=multi_label)
    estimator = pickle.loads(pickle.dumps(clone(estimator).fit(texts, labels)))
    assert estimator.score(texts, labels) > 0.9
    estimator.save(tmp_path / "m")
    loaded, recorded = FrameClassifier.load(tmp_path / "m"), fake_transformers.commit
    assert (loaded.get_params(), loaded.model_.vectors.revision) == (
        estimator.get_params() | {"codebook": estimator.model_.training["codebook"]},
        recorded,
    )
    alone = [loaded.predict_proba([text])[0] for text in texts[:5]]
    np.testing.assert_allclose(estimator.predict_proba(texts)[:5], alone, atol=1e-12)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("issue_framing", config={"model": str(tmp_path / "m"), "device": "cuda"})
    cats = pipeline(texts[0]).cats
    assert [cats[label] for label in loaded.classes_] == pytest.approx(alone[0])
    assert fake_transformers.devices[-1] == "cuda"


@pytest.mark.pretrained
def test_a_real_encoder_knows_words_that_are_in_no_codebook(real_transformers, inputs):
    with (inputs / "posts.csv").open() as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    estimator = FrameClassifier(
        codebook=inputs / "book-plain.txt", sentence_encoder=real_transformers.sentences
    )
    probes = ["Inflation eats our savings.", "A burglar was jailed.", "Her surgeon cured her."]
    assert estimator.fit(texts).predict(probes).tolist() == ["Economy", "Crime", "Health"]
    with (inputs / "phrase-probes.csv").open() as file:
        probes, frames = zip(*list(csv.reader(file))[2:], strict=True)
    estimator.set_params(codebook=inputs / "book-phrases.txt").fit(texts)
    assert estimator.predict(probes).tolist() == list(frames)


def test_a_long_text_is_encoded_whole_and_sentence_by_sentence(fake_transformers):
    text = "The tax isn't low. " * 15 + "So it ends"
    FrameClassifier(sentence_encoder="tiny").fit([text, "One. Two."], [0, 1])
    assert set(fake_transformers.texts) - {""} == {"The tax isn't low.", "So it ends", "One. Two."}


TWO_PROCESSES = """
import sys, numpy as np, spacy, torch
torch.set_num_threads(2)
nlp, texts = spacy.blank("en"), ["A burglar was jailed.", "Taxes will rise. " * 20] * 4
nlp.add_pipe("issue_framing", config={"model": sys.argv[1]})
one, two = ([x.cats["Crime"] for x in nlp.pipe(texts, n_process=n, batch_size=2)] for n in (1, 2))
np.testing.assert_allclose(one, two, atol=1e-5)
assert one[0] > 0.5 > one[1]
"""


def test_spacy_predicts_in_two_processes(real_transformers, tmp_path):
    """A worker that is forked after PyTorch has started its threads must not wait for them."""
    estimator = FrameClassifier(sentence_encoder=real_transformers.sentences)
    estimator.fit(["the tax", "the prison"], ["Money", "Crime"]).save(tmp_path / "m")
    subprocess.run([sys.executable, "-c", TWO_PROCESSES, tmp_path / "m"], check=True, timeout=600)
