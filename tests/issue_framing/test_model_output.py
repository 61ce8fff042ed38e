"""What kind of model wrote a file of predictions, and which of its columns are frames."""

import csv

import numpy as np
import pytest

from experiment_kit.user_files import Column, open_sheet
from experiment_kit.user_files.predictions import Answers, write_predictions
from issue_framing.applied.model_output import read_model_output


def kind_and_frames(text, column="prediction"):
    header, *rows = csv.reader(text.splitlines())
    labels = [list(filter(None, row[header.index(column)].split("; "))) for row in rows]
    found = read_model_output(header, column, rows, labels)
    return found.multi_label, "".join(found.frames)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("prediction,p_A,p_B,p_C\nA,.7,.2,.1\nB,.1,.9,0", (False, "ABC")),
        ("prediction,p_A,p_B,p_C\nA,.34,.33,.34\n,.33,.33,.33\n,,,", (False, "ABC")),
        ("prediction,p_A,p_B,p_C\nA,.9,.099999,.000001", (False, "ABC")),
        ("prediction,p_A,p_B,p_x,p_y\nA,.7,.3,.05,.4\nA,.6,.4,.01,.1", (False, "AB")),
        ("prediction,p_A,p_B\nA,.9123,.1312\nB,.0511,.9013", (True, "AB")),
        ("prediction,p_A,p_B,p_x\nA; B,.9,.4,.5\nA,.9,.1,.5", (True, "AB")),
        ("prediction,p_A,p_B,model_kind\nA,.9,.1,multi-label\n,,,", (True, "AB")),
        ("prediction,p_A,p_B,model_kind\nA,.9,.1,the user's own", (False, "AB")),
        ("prediction\nA; B", (True, "")),
        ("prediction,p_A.b,p_c\nA b,.9,.1\nC,.2,.8", (False, "A bC")),
        ("prediction,p_-1,p_1\n-1,.9,.1\n1,.2,.8", (False, "-11")),
    ],
)
def test_the_kind_and_the_frames(text, expected):
    assert kind_and_frames(text) == expected


def test_each_prediction_keeps_the_kind_of_its_own_model(tmp_path):
    (tmp_path / "0.csv").write_text("text\ntax\n")
    for number, multi_label in enumerate([False, True, False, True]):
        with open_sheet(tmp_path / f"{number}.csv", [Column("text", ("text",))]) as sheet:
            out, answers = tmp_path / f"{number + 1}.csv", Answers(np.array([[0.9, 0.1]]))
            write_predictions(sheet, lambda _, x=answers: x, "AB", out, multi_label=multi_label)
    columns = ["prediction", "prediction_2", "prediction_3", "prediction_4"]
    found = [kind_and_frames(out.read_text(), column) for column in columns]
    assert found == [(False, "AB"), (True, "AB")] * 2
