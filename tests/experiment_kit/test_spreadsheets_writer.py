"""Writing tables, and reading them back."""

import io
import json
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from experiment_kit.errors import InputError
from experiment_kit.user_files import Column, escape_formula, open_sheet, unique_names, write_rows

SUFFIXES = [".csv", ".tsv", ".jsonl", ".json", ".xlsx"]
CELLS = st.text(st.sampled_from(list("ab01 ,;|\t\n\"'\\=-@é’😀\x85\u2028")), max_size=8)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(rows=st.lists(st.tuples(CELLS.filter(str.strip), CELLS).map(list), min_size=1, max_size=5))
def test_round_trip(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    write_rows(path, ["text", "note"], iter(rows))
    if suffix in (".csv", ".tsv"):
        rows = [list(map(escape_formula, row)) for row in rows]
    with open_sheet(path, [Column("text", ("text",))]) as sheet:
        assert (sheet.header, [row.cells for row in sheet]) == (["text", "note"], rows)


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+2", "@user", "\t=1", " =1", "\r1", "＝1"])
def test_formulas_are_defused(cell):
    assert escape_formula(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "-3", "+1.5", "-1e-05", "-0,5", "a=b", "007"])
def test_other_cells_are_left_alone(cell):
    assert escape_formula(cell) == cell


def test_unique_names():
    added = ["prediction", "p", "p"]
    assert unique_names(["Prediction", "prediction_2"], added) == ["prediction_3", "p", "p_2"]


def test_standard_output_is_utf8_in_any_locale(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(output := io.BytesIO(), "ascii"))
    write_rows(None, ["=a", "b"], [["é\rb", None], [["x", "y"], -0.5]])
    assert output.getvalue().decode() == '\'=a,b\n"é\rb",\nx; y,-0.5\n'


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], []),
        ([["=1", None]], [{"a": "=1", "a_2": None}]),
        ([[np.float32(0.5), float("nan")]], [{"a": 0.5, "a_2": None}]),
    ],
)
def test_json_on_standard_output(capsys, rows, expected):
    write_rows(None, ["a", "a"], rows, as_json=True)
    assert json.loads(capsys.readouterr().out) == expected


def test_workbook_holds_no_formula_and_rounds_no_id(tmp_path):
    write_rows(path := tmp_path / "out.xlsx", ["=a", "b", "c", "d"], [["=1", 0.5, 2**60, "a\x1bb"]])
    cells = [(cell.value, cell.data_type) for cell in load_workbook(path).active[2]]
    assert cells == [("=1", "s"), (0.5, "n"), (str(2**60), "s"), ("a b", "s")]
    with pytest.raises(InputError, match="row 2: an Excel cell holds 32,767"):
        write_rows(path, ["a"], [["a" * 40_000]])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    def rows():
        yield ["a"]
        raise InputError("bad row")

    (path := tmp_path / f"out{suffix}").write_text("old")
    with pytest.raises(InputError, match="bad row"):
        write_rows(path, ["text"], rows())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_same_table_gives_the_same_bytes(tmp_path):
    paths = [tmp_path / f"out{suffix}" for suffix in SUFFIXES]

    def written():
        for path in paths:
            write_rows(path, ["text", "share"], [["a", 0.5]])
        return [path.read_bytes() for path in paths]

    first = written()
    time.sleep(2)  # An archive states its times to two seconds.
    assert written() == first


def test_unknown_suffix(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.csv"):
        write_rows(tmp_path / "out.xls", ["text"], [])
