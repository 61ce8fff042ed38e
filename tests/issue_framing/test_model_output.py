"""What kind of model wrote a file of predictions, and which of its columns are frames."""

import csv

import numpy as np
import pytest

from experiment_kit.user_files import Column, Sheet, open_sheet
from experiment_kit.user_files.predictions import Answers, write_predictions
from issue_framing.applied.model_output import read_predicted


def kind_and_frames(text, column="prediction"):
    header, *rows = csv.reader(text.splitlines())
    sheet = Sheet("table", header, enumerate(rows), [Column("frame", (), column)])
    found = read_predicted(sheet, sheet)
    return found.multi_label, "".join(found.frames)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("prediction,p_A,p_B,p_C\nA,.7,.2,.1\nB,.1,.9,0", (False, "ABC")),
        ("prediction,p_A,p_B,p_C\nA,.34,.33,.34\n,.33,.33,.33\n,,,", (False, "ABC")),
        ("prediction,p_A,p_B,p_C\nA,.9,.099999,.000001", (False, "ABC")),
        ("p_x,prediction,p_A,p_B,trained_on,p_y\n.5,A,.7,.3,no,.4", (False, "AB")),
        ("prediction,p_A,p_B\nA,.9123,.2312\nB,.0511,.9013", (True, "AB")),
        ("prediction,p_A,p_B,p_value\nA; B,.6,.4,.5\nA,.9,.1,.5", (True, "AB")),
        ("prediction,p_A,p_B,model_kind\nA,.9,.1,multi-label\n,,,", (True, "AB")),
        ("prediction,p_A,p_B,model_kind\nA,.9,.1,the user's own", (False, "AB")),
        ("prediction\nA; B", (True, "AB")),
        ("prediction,p_A.b,p_c\nA b,.9,.1\nC,.2,.8", (False, "A bC")),
        ("prediction,p_-1,p_1\n-1,.9,.1\n1,.2,.8", (False, "-11")),
        ("prediction,p_-1,p_0,p_1_2\n0,.1,.8,.1", (False, "-101")),
        ("prediction,p_a,p_a_2\na,.9,.1", (False, "aa_2")),
        ("p_A,p_B,prediction\n.9,.1,A", (False, "AB")),
        ("prediction,p_A,p_B\nA,.9,.1\nC,.5,.5", (False, "AC")),
        ("prediction,p_NA,p_A; B\nNA,.9,.1\nA; B,.1,.9", (False, "NAA; B")),
        ("prediction\nA|B", (False, "A|B")),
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
