"""`contrast`, against values that were worked out by hand."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import issue_framing
from experiment_kit.user_files import write_rows
from experiment_kit.user_files.contrast import bootstrap, scores

HEADER = ["seed", "split", "item", "text", "gold", "prediction", "stand_ins"]
ITEMS = [("dev", 1, "a; b"), ("dev", 2, "a"), ("test", 1, "a"), ("test", 2, "b")]


def write_ours(path, *seeds, items=ITEMS):
    rows = [
        [seed, split, item, f"It ’s text {split} {item} .", gold, prediction, ""]
        for seed, predictions in enumerate(seeds, 1)
        for (split, item, gold), prediction in zip(items, predictions, strict=True)
    ]
    write_rows(path, HEADER, rows)
    return path


@pytest.mark.parametrize(("split", "first", "second"), [("dev", 2 / 3, 0), ("test", 0.5, 1)])
def test_the_chosen_split_is_scored_against_every_gold_label(cli, tmp_path, split, first, second):
    paths = write_ours(tmp_path / "a.csv", "baaa"), write_ours(tmp_path / "b.csv", "cbab")
    found = cli.json("issue-framing", "contrast", *paths, "--split", split)
    assert [found[x] for x in ("first", "second", "difference")] == pytest.approx(
        [first, second, first - second]
    )


def test_another_programs_table_is_paired_by_its_raw_texts_on_either_side(cli, tmp_path):
    ours, theirs = write_ours(tmp_path / "a.csv", "aaaa", "aaab"), tmp_path / "b.csv"
    theirs.write_text("id,Text,y_pred\n1,It's text test 2.,B\n2,It's text test 1.,\n")
    found = cli.json("issue-framing", "contrast", theirs, ours)
    assert (found["first"], found["second"], found["seeds"]) == (0.5, 0.75, [1, 2])
    assert [(x["item"], x["first"]) for x in found["disagreements"]] == [("1", ""), ("2", "B")]
    found = cli.json("issue-framing", "contrast", ours, theirs, "--metric", "macro-f")
    assert (found["first"], found["second"]) == pytest.approx(((1 / 3 + 1) / 2, 0.5))

    theirs.write_text("text,prediction\nIt's text test 2.,b\n")
    assert "both files must hold the same" in cli.error("issue-framing", "contrast", ours, theirs)
    theirs.write_text("text,prediction\nIt's text test 2.,1\nIt's text test 1.,0\n")
    assert "predicts '0', which is no label" in cli.error("issue-framing", "contrast", ours, theirs)


def test_a_label_by_another_name_is_not_counted_as_wrong(cli, tmp_path):
    items = [("test", number, label) for number, label in enumerate("abb")]
    ours, theirs = write_ours(tmp_path / "a.csv", "abb", items=items), tmp_path / "b.csv"

    def contrast(*predictions):
        rows = [[f"It's text test {x}.", y] for x, y in enumerate(predictions)]
        write_rows(theirs, ["text", "prediction"], rows)
        return "issue-framing", "contrast", ours, theirs

    assert "'bee', which is no label, and never 'b'" in cli.error(*contrast("a", "bee", "bee"))
    assert cli.json(*contrast("a", "b", "unsure"))["second"] == pytest.approx(2 / 3)


def test_one_run_of_each_claims_no_interval_over_seeds(cli, tmp_path):
    one, two = (
        write_ours(tmp_path / "a.csv", "aaaa"),
        write_ours(tmp_path / "b.csv", "aaab", "aabb"),
    )
    assert "seeds" not in cli("issue-framing", "contrast", one, one).stdout
    assert "over items and seeds" in cli("issue-framing", "contrast", two, two).stdout


def test_arct_takes_a_table_of_ids_and_predictions(cli, tmp_path):
    flags = ("--profile", "sample", "--seeds", 1, "--max-epochs", 1, "--size", 4, "--out", tmp_path)
    found = cli.json("arct", "run", "r100fwcomp", *flags)
    with open(found["files"][0], encoding="utf-8") as file:  # noqa: PTH123
        rows = [[x["item"], x["gold"]] for x in csv.DictReader(file) if x["split"] == "test"]
    write_rows(tmp_path / "theirs.csv", ["id", "guess"], rows[::-1])
    paths = found["files"][0], tmp_path / "theirs.csv"
    contrasted = cli.json("arct", "contrast", *paths, "--prediction-column", "guess")
    assert (contrasted["first"], contrasted["second"]) == (found["runs"][0]["test_accuracy"], 1)


def test_the_interval_is_over_paired_items(cli, tmp_path):
    # Of 400 items, the first alone gets 60 right and the second alone 20. So the difference is
    # 0.1, with a variance of (0.2 − 0.1²) / 400. Unpaired, it would be much larger.
    items, paths = [("test", number, "a") for number in range(400)], []
    for name, right in (("first", range(200)), ("second", range(60, 220))):
        predictions = ["a" if number in right else "b" for number in range(400)]
        paths.append(write_ours(tmp_path / f"{name}.csv", predictions, items=items))
    found, margin = cli.json("issue-framing", "contrast", *paths), 1.96 * (0.19 / 400) ** 0.5
    assert (found["first"], found["second"]) == (0.5, 0.4)
    assert found["interval"] == pytest.approx([0.1 - margin, 0.1 + margin], abs=0.004)


def test_the_bootstrap_also_resamples_the_seeds():
    # Each seed gets all items right or all wrong, so the seeds are the only source of variance.
    gold = np.ones((5, 1))
    [found] = bootstrap(gold, [[gold, 0 * gold] * 50], "micro-f")
    expected = (0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05)
    assert np.percentile(found[1:], [2.5, 97.5]) == pytest.approx(expected, abs=0.011)


def test_three_seeds_of_one_system_seldom_seem_to_beat_three_others():
    # With so many items, the seeds are the main source of variance.
    random, gold, found = np.random.default_rng(0), np.ones((400, 1)), 0
    for _ in range(60):
        shares = random.normal(0.5, 0.15, (2, 3, 1, 1))
        first, second = bootstrap(gold, np.linspace(0, 1, 400)[:, None] < shares, "micro-f")
        low, high = np.percentile((first - second)[1:], [2.5, 97.5])
        found += not low <= 0 <= high
    assert found <= 3


@given(st.lists(st.tuples(st.sets(st.integers(0, 3), min_size=1), st.integers(0, 3)), min_size=1))
def test_both_scores_are_the_papers(items):
    gold, guesses = zip(*items, strict=True)
    papers = issue_framing.score(gold, guesses, range(4))
    matrices = np.array([[x in each for x in range(4)] for each in gold]), np.eye(4)[list(guesses)]
    for mean in ("micro", "macro"):
        [ours] = scores(np.ones((1, len(items))), *matrices, f"{mean}-f")
        assert ours == pytest.approx(papers[f"{mean}_f"])
