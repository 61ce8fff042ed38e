from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from arct_dynet.applied.estimator import WarrantClassifier, items_of
from arct_dynet.applied.fitting import train_and_dev
from arct_dynet.applied.reading import NAMES, ItemReader
from arct_dynet.data.items import Item
from experiment_kit.errors import InputError
from experiment_kit.user_files import ReaderOptions, write_rows

HEADER = ["Claim", "Reason", "Warrant 0", "Warrant 1", "Label"]


def items_that_need_the_claim():
    """The correct warrant is the one on the claim's topic, so warrants alone give 0.5."""
    topics, rows = (["tax", "money", "cost", "jobs"], ["police", "prison", "murder", "crime"]), []
    for number, (money, crime, claim) in enumerate(product(*topics, topics[0] + topics[1])):
        first, second = (money, crime) if number % 3 else (crime, money)
        is_first = (claim in topics[0]) == (first == money)
        rows.append(
            [f"the {claim}", "the town", f"more {first}", f"more {second}", int(not is_first)]
        )
    return rows


@pytest.fixture
def file(tmp_path):
    write_rows(tmp_path / "items.xlsx", HEADER, items_that_need_the_claim())
    return tmp_path / "items.xlsx"


def test_the_default_model_uses_the_argument_and_comp_cannot(cli, file, tmp_path):
    others = [[claim, "a town", *rest] for claim, _, *rest in items_that_need_the_claim()]
    swapped = ["THE TAX!", "the town", "more tax", "more police", 0]
    write_rows(tmp_path / "test.csv", HEADER, [*others, swapped])
    evaluate = ("arct", "evaluate", "--out", tmp_path, tmp_path / "m")

    def accuracy(*flags):
        flags += ("--profile", "sample", "--size", 8, "--out", tmp_path / "m")
        cli("arct", "train", file, *flags)
        scores = cli.json(*evaluate, tmp_path / "test.csv")
        assert (scores["rows"], scores["trained_on"]) == (128, 1)
        return scores["accuracy"]

    assert accuracy("--model", "comp") == 0.5
    assert "trained on all these items" in cli.error(*evaluate, file)
    rows = cli.json("arct", "predict", tmp_path / "m", tmp_path / "test.csv")
    assert [row["trained_on"] for row in rows] == ["no"] * 128 + ["yes"]
    assert accuracy() > 0.9
    text = "id,claim,why,warrant0,warrant1\n07,the tax,the town,more crime,more jobs\n"
    text += "08,,the town,a,the\n"
    rows = cli.json("arct", "predict", tmp_path / "m", "-", "--reason-column", "why", stdin=text)
    assert [(row["id"], row["prediction"]) for row in rows] == [("07", 1), ("08", None)]


def test_the_audit_finds_a_cue_only_where_there_is_one(cli, file):
    found = cli.json("arct", "audit", file)
    assert (found["warrant_only_accuracy"], found["cues"]) == (0.5, [])
    rows = items_that_need_the_claim()
    for row in rows:
        row[2 + row[4]] += " indeed"
    write_rows(file, HEADER, rows)
    found = cli.json("arct", "audit", file)
    assert found["warrant_only_accuracy"] == 1
    assert found["cues"] == [
        {"word": "indeed", "applicability": 128, "productivity": 1, "coverage": 1}
    ]


def test_the_audit_finds_a_cue_in_a_script_without_spaces(cli, file):
    warrants = [(f"他{x}去", f"他不{x}去") for x in "想要会能敢愿肯该常再"]
    write_rows(file, HEADER, [["税", "城", *pair, "01"] for pair in warrants])
    found = cli.json("arct", "audit", file)
    assert (found["warrant_only_accuracy"], found["cues"][0]["word"]) == (1, "不")
    assert found["share_of_label_1"] == 1


def test_a_bad_label_names_its_row(cli, file):
    write_rows(file, HEADER, [["a", "b", "c", "d", 0], ["a", "b", "c", "d", 2]])
    assert "items.xlsx, row 3: the label is '2'" in cli.error("arct", "audit", file)


def test_scikit_learn_drives_the_estimator(sample_vectors, tmp_path):
    rows = items_that_need_the_claim()
    items, labels = [row[:4] for row in rows], [row[4] for row in rows]
    estimator = clone(WarrantClassifier(sample_vectors, size=8))
    assert cross_val_score(estimator, items, labels, cv=2).mean() > 0.7
    search = GridSearchCV(estimator, {"model": ["comp", "interaction"]}, cv=2).fit(items, labels)
    assert search.best_params_ == {"model": "interaction"}
    search.best_estimator_.save(tmp_path / "m")
    alone = [WarrantClassifier.load(tmp_path / "m").predict_proba([item])[0] for item in items[:5]]
    np.testing.assert_allclose(search.predict_proba(items)[:5], alone, atol=1e-12)


class Frame:
    """What the estimator uses of a data frame."""

    def __init__(self, columns, rows):
        self.columns, self.to_numpy = columns, lambda: np.array(rows, object)


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        (["Label", "Warrant 1", "Warrant_0", "REASON", "Claim"], "e d c b a"),
        (["Warrant A", "Warrant B", "Conclusion", "Premise"], "c d a b"),
        (["claim", "why", "left", "right"], "a b c d"),
        ([0, 1, 2, 3], "a b c d"),
    ],
)
def test_columns_are_found_by_name_and_only_else_by_position(columns, order):
    assert items_of(Frame(columns, [order.split()])) == [Item(*"abcd")]


def test_columns_that_fit_neither_way_are_refused():
    assert items_of([dict(zip(HEADER[::-1], "edcba", strict=True))]) == [Item(*"abcd")]
    for rows in (Frame(["Reason", "Claim", "x", "y"], [[*"abcd"]]), [dict.fromkeys("wxyz")]):
        with pytest.raises(ValueError, match="X needs the columns claim, reason"):
            items_of(rows)


def test_boolean_labels_and_the_parameters_survive_saving(cli, sample_vectors, tmp_path):
    rows = items_that_need_the_claim()
    items, labels = [row[:4] for row in rows], np.array([row[4] for row in rows], bool)
    chosen = {"size": np.int64(8), "learning_rate": 0.01, "max_epochs": 3, "frequent_words": 7}
    estimator = WarrantClassifier(str(sample_vectors), random_state=5, **chosen).fit(items, labels)
    estimator.save(tmp_path / "m")
    loaded = WarrantClassifier.load(tmp_path / "m")
    assert loaded.get_params() == estimator.get_params() | {"vectors": sample_vectors.name}
    assert loaded.predict(items).dtype == bool
    assert loaded.score(items, labels) > 0.9
    methods = cli.json("arct", "describe", tmp_path / "m")["methods"]
    for part in ("size 8", "sample.16d", "random weights", "3 epoch(s), with seed 5", "numpy"):
        assert part in methods


@pytest.mark.parametrize("name", ["max_epochs", "size", "learning_rate"])
def test_a_parameter_of_zero_is_named(name):
    with pytest.raises(ValueError, match=f"{name.replace('_', ' ')}: 0"):
        WarrantClassifier(**{name: 0}).fit([[*"abcd"]], [0])


def test_long_items_get_small_batches_and_longer_ones_a_refusal(cli, file, tmp_path, monkeypatch):
    monkeypatch.setattr("arct_dynet.applied.fitting.EPOCH_ITEMS", 1)
    flags = ("--profile", "sample", "--size", 2, "--max-epochs", 1, "--out", tmp_path / "m")
    rows = items_that_need_the_claim()[::6]
    for row in rows[:6]:
        row[1] = "tax " * 1494
    write_rows(file, HEADER, rows)
    assert cli.json("arct", "train", file, *flags)["settings"]["batch_size"] == 5
    write_rows(file, HEADER, [*rows, ["a long one", "tax " * 1996, "a", "b", 0]])
    assert "'a long one' has 2,001 tokens" in cli.error("arct", "train", file, *flags)


def test_a_released_model_ignores_markup_warns_of_other_words_and_is_described(cli, tests_folder):
    model, header = tests_folder / "formats/argument-model-1.safetensors", ",".join(HEADER[:4])
    lines = [header, "the town is good,the shops,people do not stop,people stop"]
    lines.append(
        "<p>the town</p> is&nbsp;good,the sh&#111;ps,people do <i>not</i> stop,people stop"
    )
    rows = cli.json("arct", "predict", model, "-", stdin="\n".join(lines))
    assert [row["p_0"] for row in rows] == pytest.approx([0.468511] * 2, abs=1e-5)
    foreign = "\n".join([header, ",".join(["the cidade precisa muitas lojas"] * 4)])
    assert "knows only 0%" in cli("arct", "predict", model, "-", stdin=foreign).stderr
    assert "records no software versions" in cli.json("arct", "describe", model)["methods"]
    assert "takes none" in cli.error("arct", "predict", model, "-", "--nli-model", "some/nli")


def test_missing_names_the_marks_for_no_label(cli, file):
    write_rows(file, HEADER, [*items_that_need_the_claim(), [*"abcd", -1], [*"abcd", None]])
    assert "the label is '-1'" in cli.error("arct", "audit", file)
    assert cli.json("arct", "audit", file, "--missing", "-1")["items"] == 128


def test_dev_items_are_taken_out_of_the_training_items():
    items = [Item(*row) for row in items_that_need_the_claim()]
    assert train_and_dev(items, [items[0].swapped()], seed=1)[0] == items[1:]
    with pytest.raises(InputError, match="training needs a dev item, and another"):
        train_and_dev(items, items, seed=1)


def test_incomplete_rows_are_skipped_with_a_warning_and_ids_are_kept(tmp_path, caplog):
    rows = [["07", *"abcd", 1], ["08", *"abcd", "NA"], ["09", "", *"bcd", 0]]
    write_rows(tmp_path / "items.csv", ["#id", *HEADER], rows)
    reader = ItemReader(ReaderOptions(), dict.fromkeys(NAMES))
    assert reader.labelled(tmp_path / "items.csv") == [Item(*"abcd", label=1, id="07")]
    (warning,) = (x.message for x in caplog.records if x.levelname == "WARNING")
    assert warning.startswith("Skipped 2 row(s)")
    assert warning.endswith("items.csv, line 3.")
