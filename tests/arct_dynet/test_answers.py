"""`arct score` on tables, such as those that `predict` writes."""

import pytest

from experiment_kit.spreadsheets import write_rows

HEADER = ["#id", "claim", "reason", "warrant0", "warrant1", "correctLabelW0orW1"]
# The model chooses warrant 1 for these words, and has nothing to choose by in the last item.
WORDS = ["the town is good", "the shops", "people do not stop", "people stop"]
ITEMS = [["a", *WORDS, 1], ["-b", *WORDS, 0], ["c", *WORDS, 0], ["d", "@qwzx", *WORDS[1:], 1]]


@pytest.fixture
def score(cli):
    return lambda gold, guesses: cli.json("arct", "score", "--gold", gold, "--predictions", guesses)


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
