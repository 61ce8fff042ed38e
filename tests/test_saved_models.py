"""A saved model gives away no rare word of its texts, and no path."""

import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arct_dynet import WarrantClassifier
from embeddings.vectors.bundled import shared_words
from experiment_kit.user_files import write_rows
from issue_framing import FrameClassifier

SECRETS = [b"5550142", b"tenant4b", b"hidden-folder"]


@pytest.fixture
def folder(tmp_path, inputs, sample_vectors):
    """It holds the private text twice, which is still one text."""
    (folder := tmp_path / "hidden-folder").mkdir()
    lines = (inputs / "private.csv").read_text().splitlines()
    (folder / "posts.csv").write_text("\n".join([*lines, lines[5].upper()]))
    shutil.copy(inputs / "book-plain.txt", folder / "book.txt")
    shutil.copy(sample_vectors, folder / "vectors.txt")
    return folder


def secrets_in(path):
    return [secret for secret in SECRETS if secret in path.read_bytes().lower()]


@pytest.mark.parametrize("with_codebook", [False, True])
@pytest.mark.parametrize("with_encoder", [False, True])
def test_train(cli, fake_transformers, folder, tmp_path, with_codebook, with_encoder):
    flags = (
        ["--sentence-encoder", "tiny"] if with_encoder else ["--vectors", folder / "vectors.txt"]
    )
    flags += ["--codebook", folder / "book.txt"] * with_codebook
    cli("issue-framing", "train", folder / "posts.csv", *flags, "--out", tmp_path / "m")
    assert secrets_in(folder / "posts.csv") == SECRETS[:2]
    assert secrets_in(tmp_path / "m") == []


def test_a_word_of_one_text_is_kept_if_it_has_a_public_vector(fake_transformers, sample_vectors):
    texts, labels = ["tax qwzx xylq", "police xylq murder"], [0, 1]
    on_vectors = FrameClassifier(sample_vectors).fit(texts, labels).model_
    on_encoder = FrameClassifier(sentence_encoder="tiny").fit(texts, labels).model_
    assert set(on_vectors.members["linear"].terms) == {"tax", "police", "murder", "xylq"}
    assert set(on_encoder.members["linear"].terms) == {"tax", "police", "xylq"}


def test_the_estimator(folder, tmp_path):
    with (folder / "posts.csv").open() as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    estimator = FrameClassifier(folder / "vectors.txt", folder / "book.txt")
    estimator.fit(texts, labels).save(tmp_path / "m")
    assert secrets_in(tmp_path / "m") == []


def test_a_run_of_the_lstm(cli, folder, inputs, tmp_path):
    """Tuning gives even an unknown word a vector of its own."""
    flags = ["--train", folder / "posts.csv", "--test", inputs / "dev-new-label.csv"]
    flags += ["--auxiliary-tasks", folder / "posts.csv", "--vectors", folder / "vectors.txt"]
    flags += ["--tune-vectors", "--hidden-size", 2, "--seeds", 1, "--max-epochs", 3]
    cli("issue-framing", "run", "multitask", *flags, "--out", tmp_path, "--save", tmp_path / "m")
    assert secrets_in(tmp_path / "m") == []


def test_arct(cli, folder, tests_folder, tmp_path):
    rows = [
        ["the tax", "the town", f"more {x}", "less crime", 0] for x in ("jobs", "cost", "money")
    ]
    rows.append(["the tax", "ask tenant4b@example.org", "call 5550142", "do not call 5550142", 1])
    header = ["claim", "reason", "warrant0", "warrant1", "label"]
    write_rows(folder / "train.csv", header, rows)
    write_rows(folder / "dev.csv", header, [["a", "the", "more police", "more tax", 1]])
    write_rows(folder / "test.csv", header, [["a", "the", "more court", "more jobs", 1]])
    shutil.copy(tests_folder / "formats/encoder-2.safetensors", folder / "encoder")
    flags = ["--dev", folder / "dev.csv", "--vectors", folder / "vectors.txt", "--max-epochs", 1]
    train = [folder / "train.csv", "--encoder", folder / "encoder", "--out", tmp_path / "trained"]
    cli("arct", "train", *train, *flags)
    flags += ["--train", folder / "train.csv", "--test", folder / "test.csv", "--seeds", 1]
    flags += ["--size", 2, "--vector-rate-factor", 1, "--out", tmp_path]
    cli("arct", "run", "r100fwcomp", *flags, "--save", tmp_path / "run")
    assert secrets_in(tmp_path / "trained") == secrets_in(tmp_path / "run") == []


@given(st.lists(st.lists(st.sampled_from("abcABC"))))
def test_copies_of_a_text_share_no_word(texts):
    copies = [[word.upper() for word in text] for text in texts]
    assert shared_words(texts + copies) == shared_words(texts)
    assert all(sum(x in map(str.lower, text) for text in texts) > 1 for x in shared_words(texts))


def test_saving_keeps_a_file_that_a_person_made(sample_vectors, tests_folder, tmp_path):
    frames = FrameClassifier(sample_vectors).fit(["tax", "prison"], np.arange(2))
    warrants = WarrantClassifier.load(tests_folder / "formats/argument-model-1.safetensors")
    (tmp_path / "labels.csv").write_text("by hand")
    for estimator in (frames, warrants):
        estimator.save(str(tmp_path / "labels.csv"))
    assert [path.read_text() for path in tmp_path.glob("*.earlier-*")] == ["by hand"]
