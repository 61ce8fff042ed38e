"""What `predict` does with each row, whatever the model."""

import json

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from experiment_kit.user_files import Column, open_sheet, predictions
from experiment_kit.user_files.predictions import Answers, Model, write_predictions

ENGLISH = "The police want more money for the prison"
PORTUGUESE = "O governo aumentou os impostos e as famílias não conseguem pagar a renda"


@pytest.fixture
def predict(cli, tests_folder):
    def predict(file, *flags, program="issue-framing"):
        kind = "argument" if program == "arct" else "framing"
        model = tests_folder / f"formats/{kind}-model-1.safetensors"
        result = cli(program, "predict", model, file, "--json", *flags)
        return json.loads(result.stdout), result.stderr

    return predict


@pytest.mark.parametrize(
    ("name", "texts", "placeholders", "rows"),
    [("reddit-removed.jsonl", 3, 6, 9), ("r-missing-text.csv", 1, 4, 6)],
)
def test_a_placeholder_keeps_its_row_and_is_counted(
    predict, inputs, name, texts, placeholders, rows
):
    found, said = predict(inputs / name)
    assert [bool(row["prediction"]) for row in found] == [True] * texts + [False] * (rows - texts)
    assert f"{placeholders} with a placeholder for a text" in said


def test_markup_changes_no_prediction_and_stays_in_the_output(predict, inputs):
    rows, _ = predict(inputs / "entities.csv")
    assert [row["p_Crime"] for row in rows[0:10:2]] == [row["p_Crime"] for row in rows[1:10:2]]
    assert rows[8]["p_Crime"] is not None
    assert rows[8]["text"] == "<p>Doctors warn of flu</p>"


def test_an_overlong_cell_costs_only_its_own_prediction(predict, tmp_path):
    (path := tmp_path / "posts.csv").write_text(f"text\n{ENGLISH}\n{'tax ' * 30_000}\n")
    rows, said = predict(path)
    assert [(len(x["text"]), x["prediction"]) for x in rows] == [(41, "Crime"), (120_000, None)]
    assert "1 predicted, 1 with an overlong text" in said


@pytest.mark.parametrize("program", ["issue-framing", "arct"])
@pytest.mark.parametrize(("text", "warnings"), [("people stop the town", 0), (PORTUGUESE, 1)])
def test_another_language_is_warned_of_once(
    predict, tmp_path, monkeypatch, program, text, warnings
):
    monkeypatch.setattr(predictions, "CHUNK_ROWS", 2)
    lines = ["text,claim,reason,warrant0,warrant1", *[",".join([text] * 5)] * 6]
    (path := tmp_path / "posts.csv").write_text("\n".join(lines))
    assert predict(path, program=program)[1].count("knows only 0% of the words") == warnings


def test_any_number_of_labels_and_further_columns(tmp_path, capsys):
    shares = np.array([[0.9, 0.8], [0.9, 0.6], [0.1, 0.2], [0.6, 0.1], [np.nan, np.nan]])
    answers = Answers(shares, [False, True, False, False, True], columns={"note": list("vwxyz")})
    (path := tmp_path / "posts.txt").write_text("a\nNA\nb\nc\nd\ne\n")
    with open_sheet(path, [Column("text", ("text",))]) as sheet:
        options = {"as_json": True, "threshold": 0.7, "multi_label": True}
        write_predictions(sheet, lambda _: answers, ["A", "B"], None, **options)
    rows = json.loads(capsys.readouterr().out)
    assert [row["prediction"] for row in rows] == ["A; B", None, "A", "", "", None]
    assert [row["trained_on"] for row in rows] == ["no", "no", "yes", "no", "no", "yes"]
    assert [row["note"] for row in rows] == ["v", None, "w", "x", "y", None]


def test_chunks_are_bounded_by_characters_and_run_on_one_thread():
    class Counting(Model):
        labels = "AB"

        def answer(self, texts, cached):
            threads = max(x["num_threads"] for x in threadpool_info() if "numpy" in x["filepath"])
            return Answers(np.tile([len(texts), threads], (len(texts), 1)))

    with threadpool_limits(2):
        assert Counting().probabilities(["a" * 100_000] * 7).tolist() == [[5, 1]] * 5 + [[2, 1]] * 2


@pytest.mark.parametrize("program", ["issue-framing", "arct"])
def test_a_plot_does_not_replace_the_model(cli, inputs, tmp_path, program):
    (model := tmp_path / "m.png").write_text("weights")
    flags = (model, inputs / "posts.csv", "--plot", model)
    assert "is also an input" in cli.error(program, "evaluate", *flags)
    assert model.read_text() == "weights"
