"""`evaluate`, the two metrics, and the intervals for F."""

import numpy as np
import pytest
from scipy.stats import beta, binomtest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from issue_framing import score
from issue_framing.applied.analysis.evaluation import f_intervals
from issue_framing.applied.standard_metric import standard_f, standard_scores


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


def test_the_intervals_of_each_label_and_of_their_mean():
    gold = [("A",)] * 40 + [("B",)] * 60
    guesses = [("A",)] * 30 + [("B",)] * 65 + [("A",)] * 5
    found = f_intervals(gold, guesses, ["A", "B"])
    assert found == f_intervals(gold[::-1], guesses[::-1], ["A", "B"])
    # F = 2x / (1 + x), where x is the share of hits among a label's hits and errors.
    for label, hits in (("A", 30), ("B", 55)):
        shares = beta.ppf(0.025, hits, 15 + 2), beta.ppf(0.975, hits + 1, 15)
        assert found["per_class"][label] == pytest.approx(
            [2 * x / (1 + x) for x in shares], abs=0.01
        )
    draws = np.random.default_rng(1).dirichlet([30, 55, 15], 20_000).T
    macro = np.mean([2 * hits / (2 * hits + draws[2]) for hits in draws[:2]], axis=0)
    low, high = np.quantile(macro, [0.025, 0.975])
    assert low - 0.025 < found["macro_f"][0] < low - 0.004
    assert high < found["macro_f"][1] < high + 0.012


def test_the_standard_scores_are_scikit_learns():
    gold, chosen = np.random.default_rng(0).random((2, 40, 4)) < [0.6, 0.3, 0.1, 0]
    scores = standard_scores(*([row.nonzero()[0] for row in x] for x in (gold, chosen)), range(4))
    weights = np.arange(40)
    for mean in ("macro", "micro"):
        expected = precision_recall_fscore_support(gold, chosen, average=mean, zero_division=0)
        assert [scores[f"{mean}_{key}"] for key in "prf"] == pytest.approx(expected[:3])
        # The fourth label never occurs, so `standard_f` leaves it out of the mean.
        weighted = f1_score(gold[:, :3], chosen[:, :3], average=mean, sample_weight=weights)
        assert standard_f(gold, chosen, weights)[f"{mean}_f"] == pytest.approx(weighted)
    assert standard_f(gold[:, 3:], chosen[:, 3:]) == {"macro_f": 0, "micro_f": 0}


def test_the_papers_metric_counts_each_gold_label():
    scores = score([["A", "B"], ["A"], ["B"], ["B"]], ["A", "A", "B", None], ["A", "B", "C"])
    assert scores["per_class"]["A"] == pytest.approx({"p": 2 / 3, "r": 1, "f": 0.8})
    assert scores["per_class"]["B"] == pytest.approx({"p": 1, "r": 1 / 3, "f": 0.5})
    assert (scores["macro_f"], scores["micro_f"]) == pytest.approx((1.3 / 3, 0.6))


@pytest.mark.parametrize(
    "gold",
    [["Crime", "Tax"], np.array(["Crime", "Tax"]), [("Crime",), "Tax"], [{"Crime"}, ["Tax"]]],
)
def test_a_gold_label_need_not_be_in_a_list(gold):
    scores = score(gold, ["Crime", "Tax"], ["Crime", "Tax"])
    assert scores["macro_f"] == scores["micro_f"] == 1
    assert score([1, 5, None], np.array([1, 1, 1]), [1, 5])["micro_f"] == 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["A"], ["A"], "AB"), "labels must be a sequence"),
        ((["A"], ["A", "B"], ["A"]), "gold has 1 sentences, but predicted has 2"),
        ((["A"], [["A", "B"]], ["A"]), "one prediction for a sentence"),
        ((["5"], [5], ["5"]), "use one type"),
        ((["A"], ["A"], []), "labels is empty"),
    ],
)
def test_score_refuses_what_it_would_misread(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        score(*arguments)
