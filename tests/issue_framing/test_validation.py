"""`evaluate` and `agreement`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from issue_framing.analysis.agreement import alpha
from issue_framing.analysis.evaluation import f_intervals
from issue_framing.metric import standard_scores

# The four observers of Krippendorff's usual example. The `krippendorff` package, 0.9.0, gives this.
CODERS, ALPHA = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."], 0.743421052631579


@pytest.fixture(scope="module")
def model(cli, sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    cli("issue-framing", "train", sample / "posts.csv", "--profile", "sample", "--out", path)
    return path


@pytest.fixture
def evaluate(model, tmp_path):
    (tmp_path / "t.csv").write_text(
        "text,label\npolice murder,Crime; Political\ntax money,Economic; Political\n"
        "police prison,Crime\ntax cost,Crime\n"
    )
    return "issue-framing", "evaluate", model, tmp_path / "t.csv", "--out", tmp_path


def test_evaluate_gives_both_metrics_and_the_majority_baseline(cli, evaluate):
    scores = cli.json(*evaluate)
    assert (scores["micro_p"], scores["standard"]["micro_p"]) == (3 / 6, 3 / 4)
    assert scores["majority_baseline"] == pytest.approx(
        {"label": "Crime", "micro_f": 3 / 6, "macro_f": 2 / 9}
    )
    assert scores["standard"]["majority_baseline"]["micro_f"] == pytest.approx(6 / 10)
    for each in (scores, scores["standard"]):
        for key in ("micro_f", "macro_f"):
            assert 0 < each["intervals"][key][0] < each[key] < each["intervals"][key][1] < 1
    text = cli(*evaluate).stdout
    assert 0 == text.index("The paper's metric") < text.index("scikit-learn's metric")


def test_evaluate_abstains_and_merges(cli, evaluate):
    scores = cli.json(*evaluate, "--threshold", 1)
    assert (scores["without_prediction"], scores["micro_f"]) == (4, 0)
    scores = cli.json(*evaluate, "--map", "Political=Crime", "--map", "Economic=Money")
    assert (scores["labels"], scores["lacking"]) == (["Crime", "Money"], [])
    assert scores["confusion"] == [[2, 2], [0, 1]]


def test_a_multi_label_model_is_scored_on_what_predict_writes(cli, sample, tmp_path):
    model, file = tmp_path / "m", tmp_path / "t.csv"
    file.write_text((sample / "posts.csv").read_text() + "61,,,The tax is too high.,No frame\n")
    cli("issue-framing", "train", file, "--multi-label", "--profile", "sample", "--out", model)
    rows = cli.json("issue-framing", "predict", model, file, "--threshold", 0.1)
    predicted = [set(row["prediction"].split("; ")) - {""} for row in rows]
    gold = [set(row["frame"].split("; ")) - {"No frame"} for row in rows]
    hits = sum(len(x & y) for x, y in zip(gold, predicted, strict=True))
    scores = cli.json(
        "issue-framing", "evaluate", model, file, "--threshold", 0.1, "--out", tmp_path
    )
    assert max(map(len, predicted)) > 1
    assert scores["standard"]["micro_p"] == pytest.approx(hits / sum(map(len, predicted)))
    assert scores["standard"]["micro_r"] == pytest.approx(hits / sum(map(len, gold)))
    tops = [max(scores["labels"], key=lambda label: row[f"p_{label}"]) for row in rows]
    right = sum(top in each for top, each in zip(tops, gold, strict=True))
    assert scores["micro_f"] == pytest.approx(right / sum(map(len, gold)))


@pytest.mark.parametrize(("right", "texts"), [(10, 10), (0, 20), (70, 100)])
def test_the_interval_of_accuracy_is_clopper_and_pearsons(right, texts):
    guesses = [("A",)] * right + [("B",)] * (texts - right)
    found = f_intervals([("A",)] * texts, guesses, ["A", "B"])["micro_f"]
    assert found == pytest.approx(list(binomtest(right, texts).proportion_ci()), abs=0.015)


def test_standard_scores_of_a_lone_label():
    scores = standard_scores([("A",), ("A",), ()], [("A",), (), ()], ["A"])
    assert (scores["micro_p"], scores["macro_r"]) == (1, 0.5)


def test_alpha_of_columns_with_missing_labels(cli, tmp_path):
    lines = [",".join(unit).replace(".", "") for unit in zip(*CODERS, strict=True)]
    (tmp_path / "all.csv").write_text("\n".join(["a,b,c,d", *lines]))
    columns = [word for name in "abcd" for word in ("--column", name)]
    scores = cli.json("issue-framing", "agreement", tmp_path / "all.csv", *columns)
    assert (scores["coders"], scores["sentences"], len(scores["pairs"])) == (4, 11, 6)
    assert scores["alpha"] == pytest.approx(ALPHA)
    assert "a --column for each" in cli.error("issue-framing", "agreement", tmp_path / "all.csv")


def test_alpha_of_files_that_lack_rows(cli, tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(4)]
    for file, labels in zip(files, CODERS, strict=True):
        lines = sorted(f"{x},{number}" for number, x in enumerate(labels) if x != ".")
        file.write_text("\n".join(["gold,id", *lines]))
    assert cli.json("issue-framing", "agreement", *files)["alpha"] == pytest.approx(ALPHA)
    assert "4 coders" in cli("issue-framing", "agreement", *files).stdout
    files[0].write_text("gold,id\n1,0\n2,0\n")
    assert "the id '0' is repeated" in cli.error("issue-framing", "agreement", *files)


def test_with_several_labels_alpha_is_the_mean_over_labels(cli, tmp_path):
    (tmp_path / "a.txt").write_text("A; B\nA\nB\nB\n")
    (tmp_path / "b.txt").write_text("B; A\nA; B\nB\nB\n")
    scores = cli.json("issue-framing", "agreement", tmp_path / "a.txt", tmp_path / "b.txt")
    assert (scores["alpha_by_label"], scores["alpha"]) == ({"A": 1, "B": 0}, 0.5)


@given(st.lists(st.lists(st.integers(0, 3), min_size=2), min_size=1))
def test_alpha_ignores_order_and_is_1_only_without_dissent(units):
    assert alpha(units) == pytest.approx(alpha([unit[::-1] for unit in units[::-1]]))
    assert (alpha(units) == 1) == all(len(set(unit)) == 1 for unit in units)
