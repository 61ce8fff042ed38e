"""`arct score` on tables, such as those that `predict` writes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arct_dynet.applied.scoring import score_answers
from arct_dynet.data.answers import write_answers
from experiment_kit.user_files import write_rows

HEADER = ["#id", "claim", "reason", "warrant0", "warrant1", "correctLabelW0orW1"]
# The model chooses warrant 1 for these words, and has nothing to choose by in the last item.
WORDS = ["the town is good", "the shops", "people do not stop", "people stop"]
ITEMS = [["a", *WORDS, 1], ["-b", *WORDS, 0], ["c", *WORDS, 0], ["d", "@qwzx", *WORDS[1:], 1]]


@pytest.fixture
def score(cli):
    def scores(gold, guesses):
        found = cli.json("arct", "score", "--gold", gold, "--predictions", guesses)
        assert found.pop("warnings") == []
        return found

    return scores


@pytest.mark.parametrize("first_column", [0, 1], ids=["with ids", "without"])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx"])
def test_gold_is_never_read_from_predictions(
    cli, score, tests_folder, tmp_path, suffix, first_column
):
    gold, chosen = tmp_path / "gold.jsonl", tmp_path / f"chosen{suffix}"
    write_rows(gold, HEADER[first_column:], [item[first_column:] for item in ITEMS])
    model = tests_folder / "formats/argument-model-1.safetensors"
    cli("arct", "predict", model, gold, "--out", chosen)
    expected = {"accuracy": 0.25, "correct": 1, "total": 4}
    assert score(chosen, chosen) == score(gold, chosen) == expected


def test_rows_without_ids_are_matched_by_their_texts(cli, score, tmp_path):
    (gold := tmp_path / "gold.csv").write_text("claim,label\na,0\nb,1\nc,\n")
    (guesses := tmp_path / "p.csv").write_text("claim,prediction,prediction_2\nb,0,1\nc,0,0\na,1,0")
    assert score(gold, guesses) == {"accuracy": 1, "correct": 2, "total": 2}
    assert "--label-column" in cli.error("arct", "score", "--gold", guesses, "--predictions", gold)
    guesses.write_text("claim,prediction\nb,1\nc,0\nz,0\n")
    error = cli.error("arct", "score", "--gold", gold, "--predictions", guesses)
    assert "gold.csv, line 2: this item is not in" in error


def test_marks_for_no_label_and_whole_numbers(cli, tmp_path):
    (file := tmp_path / "t.csv").write_text("id,label,prediction\na,01,1.0\nb,-1,0\nc,0,-1\n")
    command = ("arct", "score", "--gold", file, "--predictions", file)
    assert "line 3: the label is '-1', not 0 or 1" in cli.error(*command)
    assert "(1/2)" in cli(*command, "--missing=-1").stdout


def test_items_that_the_model_trained_on_are_left_out(cli, score, tmp_path):
    header = "id,label,prediction,trained_on,prediction_2,trained_on_2\n"
    (file := tmp_path / "t.csv").write_text(header + "a,0,0,yes,0,yes\nb,1,1,yes,0,no\n")
    assert score(file, file) == {"accuracy": 0, "correct": 0, "total": 1}
    command = ("arct", "score", "--gold", file, "--predictions", file)
    assert "trained on all" in cli.error(*command, "--prediction-column", "prediction")


def test_renumbered_ids_do_not_outrank_the_texts(cli, score, tmp_path):
    (gold := tmp_path / "gold.csv").write_text("id,claim,label\n1,yes,0\n2,no,1\n3,maybe,NA\n")
    (guesses := tmp_path / "p.csv").write_text("id,claim,prediction\n1,no,1\n2,yes,0\n3,maybe,1\n")
    assert score(gold, guesses) == {"accuracy": 1, "correct": 2, "total": 2}
    guesses.write_text("prediction\n0\n0\n0\n")
    result = cli("arct", "score", "--gold", gold, "--predictions", guesses)
    assert "(1/2)" in result.stdout
    assert "paired by position" in result.stderr


@given(st.permutations(range(6)), st.permutations(range(6)))
def test_the_order_of_rows_with_ids_does_not_matter(tmp_path_factory, gold_order, other_order):
    gold, guesses = (tmp_path_factory.mktemp("answers") / "answer.txt" for _ in range(2))
    write_answers(gold, {f"item{x}": x % 2 for x in gold_order}, "gold")
    write_answers(guesses, {f"item{x}": int(x > 2) for x in other_order}, "ours")
    assert score_answers(gold, guesses)["correct"] == score_answers(guesses, gold)["correct"] == 4
