"""Labels as annotation tools export them, and as `predict` writes them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.errors import InputError
from experiment_kit.user_files import ReaderOptions
from issue_framing.applied.labels import labels_of, split_labels, with_full_names
from issue_framing.applied.reading import PostReader


def test_a_known_label_may_hold_the_separator():
    cells = ["A; B", "Cost; benefit", "A; Cost; benefit; B", "A|B, C", ""]
    expected = [("A", "B"), ("Cost; benefit",), ("A", "Cost; benefit", "B"), ("A|B, C",), ()]
    assert split_labels(cells, ";", ["Cost; benefit"]) == expected


def test_whole_numbers_are_equal_by_value(inputs):
    assert split_labels(["01", "1.0", "1", "1.00", "1.1", "1.10", "-01"]) == [
        *[("1",)] * 4,
        *zip(["1.1", "1.10", "-01"]),
    ]
    rows = PostReader(ReaderOptions()).labelled(inputs / "codes/test.csv", ["01", "02", "03"])
    assert [labels for _, labels in rows[:3]] == [("01",), ("02",), ("03",)]


@given(
    st.lists(st.sampled_from(["a", "A", "a b", "07", "7", "7.0; a", "a, 7", "NA"])), st.randoms()
)
def test_the_order_of_cells_changes_no_label(cells, random):
    shuffled = random.sample(cells, len(cells))
    read = [dict(zip(each, split_labels(each), strict=True)) for each in (cells, shuffled)]
    assert read[0] == read[1]


def test_only_a_codebooks_frame_may_be_shortened():
    frames = ["Crime and punishment", "Public opinion", "Public health"]
    assert split_labels(["Crime"], known=frames) == [("Crime",)]
    assert labels_of(["Crime"], frames, (), False, None).rows == [("Crime",)]
    assert with_full_names([("crime", "Public")], frames) == [(frames[0], "Public")]
    assert with_full_names([("Crime",), (frames[0],)], frames) == [("Crime",), (frames[0],)]


def labelled(path):
    return [labels for _, labels in PostReader(ReaderOptions()).labelled(path)]


@pytest.mark.parametrize("name", ["doccano-hash", "labelstudio-choices", "labelstudio-spans"])
def test_exports_give_the_three_labels(inputs, name):
    labels = labelled(inputs / f"{name}.csv")
    assert labels[:30] == labelled(inputs / "posts.csv")
    assert {label for each in labels for label in each} == {"Crime", "Economy", "Health"}
    assert "spans" in name or labels[30:32] == [("Crime", "Economy"), ("Economy", "Health")]


def test_only_accepted_answers_count(inputs):
    reader = PostReader(ReaderOptions())
    accepted = reader.labelled(inputs / "prodigy-reject.jsonl")
    assert len(accepted) == 12
    assert set(accepted) <= set(reader.labelled(inputs / "posts.csv"))


def test_minus_one_is_a_label_unless_it_is_named_as_missing(inputs):
    assert set(labelled(inputs / "unlabelled-minus-one.csv")) == {("0",), ("1",), ("2",), ("-1",)}
    rows = PostReader(ReaderOptions(missing=("-1",))).labelled(inputs / "unlabelled-minus-one.csv")
    assert {labels for _, labels in rows} == {("0",), ("1",), ("2",)}


def test_fasttext_is_refused_by_name(inputs):
    with pytest.raises(InputError, match="fastText's __label__ format"):
        labelled(inputs / "fasttext.txt")


@pytest.mark.parametrize(
    "value",
    [
        *("['A' 'B c']", 'c("A", "B c")', "('A', 'B c')", "{'B c', 'A'}", "A; #N/A; B c"),
        [[0, 4, "A"], [5, 9, "B c"], [10, 12, "A"]],
        [{"start": 0, "label": "A"}, {"start": 5, "label": "B c"}],
        {"A": 1.0, "B c": True, "D": 0},
        [{"result": [{"value": {"choices": ["A", "B c"]}}]}],
    ],
)
def test_lists_and_objects_of_labels(tmp_path, value):
    (path := tmp_path / "posts.jsonl").write_text(json.dumps({"text": "a", "label": value}))
    assert labelled(path) == [("A", "B c")]


def test_lists_without_quotes():
    assert split_labels(["[A, B c]", "[A]", "[]", ""]) == [("A", "B c"), ("A",), (), ()]
    assert split_labels(["[A]", "[B]"]) == [("[A]",), ("[B]",)]


def test_marks_that_may_belong_to_a_label():
    cells = ["C#", "#1", "#metoo", "Topic#1", "(none) yet", "A/B", "A", "B"]
    assert split_labels([*cells, "1#13", "A#B"]) == [*zip(cells), ("1", "13"), ("A", "B")]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["A", '{"rating": 4}'], "item 2: the label '{\"rating\": 4}' is an object with no"),
        (['[{"start": 0, "en'], "item 1: the label .* is cut off or not JSON"),
        (["[0, 1, 0]"], "marks labels by position"),
        ([f"note {min(x, 8)}" for x in range(10)], "9 different labels for 10 texts"),
    ],
)
def test_what_names_no_labels_is_refused(tmp_path, labels, cause):
    path = tmp_path / "posts.jsonl"
    path.write_text("\n".join(json.dumps({"text": "a", "label": label}) for label in labels))
    with pytest.raises(InputError, match=cause):
        labelled(path)


def test_placeholders_and_errors_are_not_trained_on(inputs):
    assert len(PostReader(ReaderOptions()).texts(inputs / "reddit-removed.jsonl")) == 3
    assert labelled(inputs / "merged.xlsx") == [("Economic",), ("Crime",)]


@pytest.mark.parametrize(
    ("gold", "flags"),
    [
        ("1 5 6 7", ()),
        ("Economic Legality Policy Crime", ()),
        ("a c d e", ("--classes", "a;b;c;d;e")),
    ],
)
def test_indices_keep_their_meaning_when_gold_lacks_a_class(cli, tmp_path, gold, flags):
    (tmp_path / "gold.csv").write_text("\n".join(["label", *gold.split()]))
    (tmp_path / "t.predictions").write_text("0\n2\n3\n1\n")
    files = ("--gold", tmp_path / "gold.csv", "--predictions", tmp_path / "t.predictions")
    assert cli.json("issue-framing", "score", *files, *flags)["micro_f"] == 0.75
    assert not flags or "--classes" in cli.error("issue-framing", "score", *files)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_score_reads_what_predict_wrote(cli, tests_folder, tmp_path, suffix):
    gold, out = tmp_path / "gold.csv", tmp_path / f"out{suffix}"
    gold.write_text(
        "text,label\n@ann the police and prison,Crime\n-the tax\x0band money,Money\n"
        f"the police and prison,Money\n{'qwzx ' * 3_000},Money\n"
    )
    model = tests_folder / "formats/framing-model-1.safetensors"
    cli("issue-framing", "predict", model, gold, "--out", out)
    for truth in (gold, out):
        scores = cli.json("issue-framing", "score", "--gold", truth, "--predictions", out)
        assert scores["micro_f"] == 0.5


def test_thousands_and_hashes_stay_within_a_label():
    cells = ["1,000", "2,000", "pro#gun", "anti#gun"]
    assert split_labels(cells) == [*zip(cells)]
    assert split_labels(["1, 100", "1", "100", "5,6"]) == [
        ("1", "100"),
        ("1",),
        ("100",),
        ("5", "6"),
    ]
    assert split_labels(["A#B", "A#C", "A", "B"])[:2] == [("A", "B"), ("A#C",)]
    assert split_labels(["A; B", "1,2", "[1]"], "none") == [("A; B",), ("1,2",), ("[1]",)]


def test_a_mark_for_a_missing_label_is_a_label_only_where_that_is_known():
    assert split_labels(["NA", "EU", "?", "None"]) == [(), ("EU",), (), ("None",)]
    assert split_labels(["NA", "+", "-"], known=["NA"]) == [("NA",), ("+",), ("-",)]
    assert split_labels(["NA", "Skip", ""], missing=["skip"]) == [("NA",), (), ()]
    given = labels_of(["NA", "EU", None, float("nan"), ""], [], (), False, None)
    assert given.rows == [("NA",), ("EU",), (), (), ()]


def test_both_ways_of_storing_an_accent_give_one_label():
    assert split_labels(["Santé", "Sante\u0301", "Santé"]) == [("Santé",)] * 3
    assert split_labels(["Ｔａｘ", "Tax"]) == [("Tax",)] * 2


def one_hot(path, names):
    reader = PostReader.from_options(ReaderOptions(), None, list(names), None)
    return [row.labels for row in reader.rows(path)]


def test_a_column_for_each_label(inputs, tmp_path):
    labels = one_hot(inputs / "one-hot.csv", ["economy", "Crime", "Health"])
    assert (len(labels), labels[:2]) == (24, [("Crime",), ("Economy",)])
    assert set(labels) == {("Economy",), ("Crime",), ("Health",)}
    (path := tmp_path / "t.csv").write_text("text,A,B\na,TRUE,1.0\nb,0,0\nc,,NA\nd,,x\n")
    assert one_hot(path, "AB") == [("A", "B"), ("No frame",), (), ("B",)]
    path.write_text("text,A,B\na,1,0.4\n")
    with pytest.raises(InputError, match="line 2: column 'B' must hold 0 or 1"):
        one_hot(path, "AB")


def test_annotators_who_disagree_on_one_task_are_refused(tmp_path):
    answers = [{"result": [{"value": {"choices": [label]}}]} for label in "AB"]
    (path := tmp_path / "t.json").write_text(json.dumps([{"text": "a", "label": answers}]))
    with pytest.raises(InputError, match=r"item 1: the label .* annotators who disagree"):
        labelled(path)
    answers[1]["was_cancelled"] = True
    path.write_text(json.dumps([{"text": "a", "label": answers}]))
    assert labelled(path) == [("A",)]
