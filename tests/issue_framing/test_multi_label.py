import csv

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_score

from experiment_kit.errors import InputError
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.classifier.loading import load_model
from tests.issue_framing.answers import predictions

CODEBOOK = {"Money": "tax, cost, money", "Crime": "police, prison, murder"}
PROBES = ["the tax", "the police", "the tax and the police", "the rain"]
FRAMES = [("Money",), ("Crime",), ("Money", "Crime"), ()]


@pytest.fixture(scope="module")
def examples():
    """A quarter each about money, crime, both and neither."""
    random, texts = np.random.default_rng(0), []
    for frames in FRAMES * 20:
        words = [random.choice(CODEBOOK[frame].split(", ")) for frame in frames]
        texts.append(" ".join([*words, *random.choice(["the", "rain", "and", "town", "bees"], 2)]))
    return texts, FRAMES * 20


@pytest.fixture
def file(examples, tmp_path):
    with (path := tmp_path / "posts.csv").open("w", newline="") as stream:
        rows = [(x, "; ".join(frames) or "No frame") for x, frames in zip(*examples, strict=True)]
        csv.writer(stream).writerows([("text", "label"), *rows])
    return path


def test_a_text_gets_any_number_of_frames(cli, file, tmp_path):
    (book := tmp_path / "book.txt").write_text("Money: tax, cost\nCrime: police, prison\n")
    flags = ("--multi-label", "--codebook", book, "--profile", "sample", "--out", tmp_path / "m")
    trained = cli.json("issue-framing", "train", file, *flags)
    assert trained["labels"] == ["Money", "Crime"]
    assert trained["dev"]["micro_f"] > 0.9

    def predict(*flags):
        text = "\n".join([*PROBES, "qwzx"])
        return cli.json("issue-framing", "predict", tmp_path / "m", "-", *flags, stdin=text)

    rows = predict()
    assert [row["prediction"] for row in rows] == ["Money", "Crime", "Money; Crime", "", None]
    assert [row["p_Money"] is None for row in rows] == [False] * 4 + [True]
    assert rows[2]["p_Money"] + rows[2]["p_Crime"] > 1.2
    assert {"tax", "police"} <= set(rows[2]["evidence"].split(", "))
    assert predict("--threshold", 0)[3]["prediction"] == "Money; Crime"
    model = load_model(tmp_path / "m")
    assert predictions(model, PROBES) == ["Money", "Crime", "Money; Crime", None]


def test_the_network_learns_several_labels_at_once(examples, sample_vectors):
    texts, frames = examples
    estimator = FrameClassifier(sample_vectors, size=16, max_epochs=15, multi_label=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("issue_framing.applied.classifier.fitting.NETWORK_SHARES", [1])
        estimator.fit(texts, frames, unlabelled=texts)
    assert list(estimator.model_.members) == ["network"]
    assert estimator.score(texts, frames) > 0.95


def test_the_estimator_takes_and_gives_indicator_matrices(examples, sample_vectors, tmp_path):
    texts, frames = examples
    matrix = np.array([[x in each for x in ("Money", "Unused", "Crime")] for each in frames], int)
    estimator = FrameClassifier(sample_vectors, multi_label=True)
    assert cross_val_score(estimator, texts, matrix, cv=KFold(2), scoring="f1_micro").mean() > 0.8
    estimator.fit(texts, matrix).save(tmp_path / "m")
    loaded = FrameClassifier.load(tmp_path / "m")
    assert loaded.predict([*PROBES, "qwzx"]).tolist() == [*matrix[:4].tolist(), [0, 0, 0]]
    shuffled = np.roll(matrix, 1, axis=0)
    expected = f1_score(shuffled, loaded.predict(texts), average="micro")
    assert loaded.score(texts, shuffled) == pytest.approx(expected)


def test_columns_keep_the_order_of_the_codebook(examples, sample_vectors):
    texts, frames = examples
    matrix = [[int(frame in each) for frame in CODEBOOK] for each in frames]
    estimator = FrameClassifier(sample_vectors, CODEBOOK, multi_label=True).fit(texts, matrix)
    assert estimator.classes_.tolist() == ["Money", "Crime"]
    assert estimator.predict(PROBES).tolist() == matrix[:4]


def test_a_codebook_alone_gives_any_number_of_frames(examples, sample_vectors):
    texts = [*examples[0], *["the rain and the bees"] * 240]
    estimator = FrameClassifier(sample_vectors, CODEBOOK, multi_label=True).fit(texts)
    probes = ["tax money", "police prison", "tax money police prison", "the rain"]
    assert predictions(estimator.model_, probes) == ["Money", "Crime", "Money; Crime", None]


def test_no_frame_may_stand_beside_a_codebook(cli, file, tmp_path):
    (book := tmp_path / "book.txt").write_text("Money: tax, cost\nCrime: police, prison\n")
    flags = ("--codebook", book, "--profile", "sample", "--out", tmp_path / "m")
    cli("issue-framing", "train", file, *flags)
    model, probes = load_model(tmp_path / "m"), ["tax cost", "police prison", "the rain"]
    assert predictions(model, probes) == ["Money", "Crime", "No frame"]
    assert model.answer(probes).columns["evidence"][2] == ""
    book.write_text(book.read_text() + "Other\n")
    cli("issue-framing", "train", "--unlabelled", file, *flags)
    assert predictions(load_model(tmp_path / "m"), probes) == ["Money", "Crime", "Other"]


def test_any_other_frame_needs_seeds_or_examples(examples, sample_vectors):
    estimator = FrameClassifier(sample_vectors, CODEBOOK | {"Weather": []})
    with pytest.raises(InputError, match="'Weather' has no seed word and no labelled example"):
        estimator.fit(examples[0])
    estimator.fit(examples[0], [frames or "Weather" for frames in examples[1]])
    assert estimator.predict(["the rain"]).tolist() == ["Weather"]
    with pytest.raises(InputError, match="'Monye' is not in the codebook"):
        estimator.fit(["tax", "rain"], ["Monye", "Weather"])
