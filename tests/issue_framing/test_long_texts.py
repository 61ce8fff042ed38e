import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.user_files import ReaderOptions
from experiment_kit.user_files.cleaning import clean
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.classifier.sentences import sentences_of
from issue_framing.applied.reading import PostReader

ARTICLE = "The tax costs money. Prison and police!\n\nMore tax\n\nQwzx. The tax, again."


@pytest.fixture
def predict(cli, sample_vectors, tmp_path):
    texts, labels = ["the tax", "more money", "the prison", "more police"], "EECC"
    FrameClassifier(sample_vectors).fit(texts, list(labels)).save(tmp_path / "m")
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), ("a", ARTICLE), ("b", ""), ("c", "Police.")])
    return lambda x: cli.json("issue-framing", "predict", tmp_path / "m", tmp_path / "t.csv", x)


def test_sentences_end_where_a_reader_would_end_them():
    text = 'Mr. Li paid $3.50 in the U.S. today. "Why?" No one\nknows.<p>Title</p>The end'
    assert sentences_of(text) == [
        "Mr. Li paid $3.50 in the U.S. today.",
        '"Why?"',
        "No one knows.",
        "Title",
        "The end",
    ]


@given(st.text("aB.!?\"' \né。…", max_size=60))
def test_sentences_lose_nothing(text):
    assert "".join("".join(sentences_of(text)).split()) == "".join(clean(text).split())


def test_a_row_for_each_sentence(predict):
    rows = predict("--by-sentence")
    assert [list(row.values())[:5] for row in rows] == [
        ["a", 1, 1, "The tax costs money.", "E"],
        ["a", 1, 2, "Prison and police!", "C"],
        ["a", 1, 3, "More tax", "E"],
        ["a", 1, 4, "Qwzx.", None],
        ["a", 1, 5, "The tax, again.", "E"],
        ["b", 2, 1, "", None],
        ["c", 3, 1, "Police.", "C"],
    ]


def test_predict_marks_the_rows_that_the_model_trained_on(cli, sample_vectors, tmp_path):
    FrameClassifier(sample_vectors).fit([ARTICLE, "Police."], ["E", "C"]).save(tmp_path / "m")
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text"], [ARTICLE.upper()], ["NA"], ["The tax. Police."]])

    def marks(*flags):
        rows = cli.json("issue-framing", "predict", tmp_path / "m", tmp_path / "t.csv", *flags)
        return [row["trained_on"] for row in rows]

    assert marks() == ["yes", "no", "no"]
    assert marks("--by-sentence") == ["yes"] * 5 + ["no", "no", "yes"]


def test_a_sample_of_sentences_is_not_read_from_a_column_with_the_whole_text(
    predict, cli, tmp_path
):
    (tmp_path / "t.csv").write_text("text,full_text\nThe tax…,The tax rose. More police.\n")
    arguments = (tmp_path / "m", tmp_path / "t.csv", "--by-sentence", "--out", tmp_path / "s.csv")
    cli.json("issue-framing", "predict", *arguments)
    assert PostReader(ReaderOptions()).texts(tmp_path / "s.csv") == [
        "The tax rose.",
        "More police.",
    ]


def test_each_text_gets_its_share_of_every_frame(predict):
    rows = predict("--sentence-shares")
    assert rows[0]["text"] == ARTICLE
    assert [(row["sentences"], row["share_C"], row["share_E"]) for row in rows] == [
        (4, 0.25, 0.75),
        (None, None, None),
        (1, 1, 0),
    ]
