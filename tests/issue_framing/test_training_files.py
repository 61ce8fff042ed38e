"""Training files and labels in the forms in which users bring them."""

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_predict

from experiment_kit.user_files import ReaderOptions
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.reading import PostReader

ONE_HOT = ("--label-column", "Economy", "--label-column", "Crime", "--label-column", "Health")
TEXTS = ["the tax", "more money", "the prison", "more police"]


@pytest.fixture
def train(cli, tmp_path):
    flags = ("--profile", "sample", "--out", tmp_path / "m")
    return lambda *arguments: cli.json("issue-framing", "train", *arguments, *flags)


def test_a_column_for_each_label(cli, train, inputs, tmp_path):
    file = inputs / "one-hot.csv"
    trained = train(file, *ONE_HOT)
    assert trained["examples"] == 24
    assert trained["label_counts"] == {"Economy": 8, "Crime": 8, "Health": 8}
    (other := tmp_path / "t.csv").write_text("text,Economy,Crime,Health\nthe police,0,1,0\n")
    command = ("issue-framing", "evaluate", tmp_path / "m", other, *ONE_HOT, "--out", tmp_path)
    assert cli.json(*command)["confusion"] == [[1]]


def test_a_dev_file_may_have_a_new_label(inputs):
    reader = PostReader(ReaderOptions())
    data = reader.training_data(
        inputs / "posts.csv", inputs / "dev-new-label.csv", None, [], None, {}
    )
    assert [post.labels for post in data.dev] == [*zip(["Economy", "Crime", "Health", "Sport"])]


def test_such_columns_are_matched_to_the_codebook(tmp_path):
    (file := tmp_path / "t.csv").write_text("text,crime,Tax\na,1,0\nb,1,1\nc,0,0\nd,,\n")
    reader = PostReader.from_options(ReaderOptions(), None, ["crime", "Tax"], None)
    assert [(x.text, x.labels) for x in reader.rows(file, (), ["Crime and punishment", "Tax"])] == [
        ("a", ("Crime and punishment",)),
        ("b", ("Crime and punishment", "Tax")),
        ("c", ("No frame",)),
        ("d", ()),
    ]


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ("the cost,Moeny\n", "line 2: the label 'Moeny' has only one example"),
        ("Type the post,Which frame?\n", "line 2: the label 'Which frame?' has only one example"),
        ("", None),
    ],
)
def test_a_label_that_may_be_a_slip_is_named_with_its_line(tmp_path, caplog, extra, warning):
    rows = "the tax,Money\nthe price,Money\nthe police,Crime\nthe prison,Crime\n"
    (file := tmp_path / "t.csv").write_text(f"text,label\n{extra}{rows}")
    PostReader(ReaderOptions()).labelled(file)
    warnings = [x.message for x in caplog.records if x.levelname == "WARNING"]
    assert [warning in message for message in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("first", "second", "separator"),
    [
        ("1,000", "2,000", None),
        ("anti#gun", "pro#gun", None),
        ("1,2", "a;b|c", "none"),
        ("pro", "pro#gun", "none"),
    ],
)
def test_the_estimator_keeps_a_label_whole(sample_vectors, tmp_path, first, second, separator):
    labels = [first, first, second, second]
    estimator = FrameClassifier(sample_vectors, label_separator=separator)
    estimator.fit(TEXTS, labels).save(tmp_path / "m")
    loaded = FrameClassifier.load(tmp_path / "m")
    assert (loaded.classes_.tolist(), loaded.label_separator) == ([first, second], separator)
    assert (loaded.predict(TEXTS).tolist(), loaded.score(TEXTS, labels)) == (labels, 1)


def test_the_estimator_splits_at_a_separator_of_ones_own(sample_vectors):
    estimator = FrameClassifier(sample_vectors, label_separator="/")
    assert estimator.fit(TEXTS, ["a/b", "a", "c;d", "b"]).classes_.tolist() == ["a", "b", "c;d"]


def test_a_coders_comment_is_not_taken_for_the_text(cli, train, inputs, tmp_path):
    file, flags = inputs / "qda-comment.xlsx", ("--profile", "sample", "--out", tmp_path / "m")
    assert "--text-column" in cli.error("issue-framing", "train", file, *flags)
    assert train(file, "--text-column", "Segment")["examples"] == 24


def test_many_wildcards_do_not_hide_a_warning(sample_vectors, caplog):
    codebook = {"Money": ["tax", *(f"mone{x}*" for x in range(300))], "Crime": ["prison"]}
    with caplog.at_level("INFO", "framing_arct"):
        FrameClassifier(sample_vectors, codebook).fit(TEXTS * 2)
    assert sum("stands for" in message for message in caplog.messages) == 30
    assert len(caplog.messages) < 40


@pytest.mark.parametrize("dtype", ["object", "string", "category"])
def test_the_estimator_takes_the_columns_of_a_data_frame(sample_vectors, dtype):
    pandas = pytest.importorskip("pandas")
    columns = {"text": [*TEXTS, None, "the town"], "frame": ["A", "A", "B", "B", "A", None]}
    table = pandas.DataFrame(columns, index=[9, 7, 5, 3, 1, 0], dtype=dtype)
    estimator = FrameClassifier(sample_vectors).fit(table["text"], table["frame"])
    assert estimator.model_.training["label_counts"] == {"A": 2, "B": 2}
    assert estimator.predict(table["text"])[:4].tolist() == ["A", "A", "B", "B"]
    assert estimator.predict_proba(table["text"])[4].tolist() == [0.5, 0.5]
    assert estimator.score(table["text"], table["frame"]) == 1
    with pytest.raises(ValueError, match=r'table\["text"\]'):
        estimator.predict(table)


@pytest.mark.parametrize("dtype", ["float", "Int64"])
def test_codes_in_a_column_with_gaps_match_the_codebook(sample_vectors, dtype):
    codes = pytest.importorskip("pandas").Series([1, None, 7, None], dtype=dtype)
    estimator = FrameClassifier(sample_vectors, {1: "tax, money", 7: "prison, police"})
    assert estimator.fit(TEXTS, codes).predict(TEXTS).tolist() == [1, 1, 7, 7]
    assert estimator.score(TEXTS, codes) == 1


def test_labels_in_lists_are_matched_to_the_codebook(sample_vectors):
    codebook = {"Money matters": "tax, money", "Crime": "prison, police"}
    estimator = FrameClassifier(sample_vectors, codebook)
    y = [["money"], ["money"], ["crime"], ["crime"]]
    assert estimator.fit(TEXTS, y).predict(TEXTS).tolist() == ["money", "money", "crime", "crime"]


def test_cross_val_predict_keeps_each_code_with_its_seeds(sample_vectors):
    """It numbers the labels by value, but as text, 13 would come before 7."""
    texts, y = TEXTS * 4, [7, 7, 13, 13] * 4
    estimator = FrameClassifier(sample_vectors, {7: "tax, money", 13: "prison, police"})
    found = cross_val_predict(estimator, texts, y, cv=KFold(2), method="predict_proba")
    np.testing.assert_allclose(found[:8], estimator.fit(texts[8:], y[8:]).predict_proba(texts[:8]))
    estimator.set_params(codebook={"7": "tax, money", "13": "prison, police"})
    with pytest.raises(ValueError, match="'0' is not in the codebook"):
        cross_val_predict(estimator, texts, y, cv=KFold(2), method="predict_proba")


def test_a_data_frame_of_indicators_names_the_labels(sample_vectors):
    table = pytest.importorskip("pandas").get_dummies(["Tax", "Tax", "Crime", "Crime"])
    estimator = FrameClassifier(sample_vectors, multi_label=True).fit(
        TEXTS, table[["Tax", "Crime"]]
    )
    assert estimator.classes_.tolist() == ["Tax", "Crime"]
    assert estimator.predict(TEXTS).tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]
    assert estimator.score(TEXTS, table) == 1


@pytest.mark.parametrize(("frame", "label"), [("Other", "No frame"), ("No frame", "Other")])
def test_other_and_no_frame_are_one_label(train, tmp_path, frame, label):
    (book := tmp_path / "book.txt").write_text(f"Money: tax, cost\nCrime: police\n{frame}\n")
    (file := tmp_path / "t.csv").write_text(f"text,label\ntax,Money\nrain,{label}\nbees,{frame}\n")
    trained = train(file, "--codebook", book)
    assert trained["labels"] == ["Money", "Crime", frame]
    assert trained["label_counts"] == {frame: 2, "Money": 1}
