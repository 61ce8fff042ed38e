"""`evaluate`, the two metrics, and the intervals for F."""

import numpy as np
import pytest
from scipy.stats import beta, binomtest
from sklearn.metrics import precision_recall_fscore_support

from issue_framing import score
from issue_framing.applied.standard_metric import standard_scores


def f_intervals(*arguments):
    return standard_scores(*arguments)["intervals"]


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


def test_texts_that_the_model_trained_on_are_left_out(cli, evaluate, sample, tmp_path):
    expected, (*command, file, _, _) = cli.json(*evaluate), evaluate
    seen = (sample / "posts.csv").read_text().splitlines()[1].split(",", 3)[3]
    file.write_text(f"{file.read_text()}{seen.upper()}\n")
    assert cli.json(*evaluate) == expected | {"trained_on": 1}
    assert "trained on all the" in cli.error(*command, sample / "posts.csv", "--out", tmp_path)
    assert "--device has no effect" in cli.error(*evaluate, "--device", "cuda")


def test_a_sheet_that_was_drawn_by_groups_is_weighted(cli, model, tmp_path):
    """The model is right about a group of 90 texts, and wrong about a group of 10."""
    file, sheet = tmp_path / "t.csv", tmp_path / "sheet.csv"
    rows = [f"police prison {n},a" if n < 90 else f"tax money {n},b" for n in range(100)]
    file.write_text("\n".join(["text,site", *rows]))
    cli("issue-framing", "sample", file, "--by", "site", "--size", 20, "--out", sheet)
    sheet.write_text(sheet.read_text().replace(",\n", ",Crime\n"))
    scores = cli.json("issue-framing", "evaluate", model, sheet, "--out", tmp_path)
    assert (scores["micro_f"], scores["standard"]["micro_f"]) == pytest.approx((0.9, 0.9))
    low, high = scores["intervals"]["micro_f"]
    assert (0.55 < low < 0.8, 0.9 < high < 1, scores["weighted"]) == (True, True, True)


def test_a_label_stands_for_a_longer_one_only_if_that_is_from_a_codebook(cli, inputs, tmp_path):
    (file := tmp_path / "t.csv").write_text(
        "text,label\nthe ill doctors,Health\nhigh rents,economy\n"
    )
    (book := tmp_path / "book.txt").write_text(
        "Economy: tax\nCrime: police\nHealth insurance: town"
    )
    train = ("train", inputs / "label-prefix/train.csv", "--profile", "sample")
    for flags, lacking in (((), ["Health"]), (("--codebook", book), [])):
        cli("issue-framing", *train, *flags, "--out", tmp_path / "m")
        scores = cli.json("issue-framing", "evaluate", tmp_path / "m", file, "--out", tmp_path)
        assert scores["lacking"] == lacking


def test_a_multi_label_model_is_scored_on_what_predict_writes(cli, sample, tmp_path):
    model, file = tmp_path / "m", tmp_path / "t.csv"
    file.write_text((sample / "posts.csv").read_text() + "61,,,The tax is too high.,No frame\n")
    cli("issue-framing", "train", file, "--multi-label", "--profile", "sample", "--out", model)
    file.write_text(
        file.read_text().replace(".", " today.").replace("!", " today!").replace("?", " today?")
    )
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
    named = ([tuple(row.nonzero()[0]) for row in x] for x in (gold, chosen))
    scores = standard_scores(*named, range(4), weights := np.arange(40))
    for mean in ("macro", "micro"):
        expected = precision_recall_fscore_support(
            gold, chosen, average=mean, zero_division=0, sample_weight=weights
        )
        assert [scores[f"{mean}_{key}"] for key in "prf"] == pytest.approx(expected[:3])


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
