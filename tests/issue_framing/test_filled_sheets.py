"""No command writes over a person's labels."""

import csv
import shutil

import pytest
from openpyxl import load_workbook

from experiment_kit.user_files import write_rows


@pytest.fixture
def commands(inputs, tests_folder):
    """Each lacks only the name of the file to write."""
    framed, model = (
        inputs / "sheet/framed.csv",
        tests_folder / "formats/framing-model-1.safetensors",
    )
    return {
        "sample": ("issue-framing", "sample", framed, "--size", 40, "--out"),
        "predict": ("issue-framing", "predict", model, framed, "--out"),
        "summarize": ("issue-framing", "summarize", framed, "--tidy"),
    }


CHANGES = {
    "nothing": lambda text: text,
    "gold renamed": lambda text: text.replace(",gold", ",my label"),
    "gold named as a hidden column": lambda text: text.replace(",gold", ",frame"),
    "both renamed": lambda text: text.replace(",gold", ",Anna").replace("sample_key", "key"),
    "gold unnamed": lambda text: text.replace(",gold", ""),
    "keys deleted": lambda text: "\n".join(x.partition(",")[2] for x in text.splitlines()),
    "a title above": lambda text: f"Coded by me\n\n{text}",
    "an open quote": lambda text: f'{text}"and\n',
}


@pytest.mark.parametrize("command", ["sample", "predict", "summarize"])
@pytest.mark.parametrize("change", [*CHANGES, "a note", "xlsx"])
def test_a_filled_sheet_is_never_overwritten(cli, commands, inputs, tmp_path, command, change):
    sheet, text = tmp_path / "sheet.csv", (inputs / "sheet/filled.csv").read_text()
    if change == "a note":
        shutil.copyfile(inputs / "sheet/with-a-note.csv", sheet)
    elif change == "xlsx":
        header, *rows = csv.reader(text.splitlines())
        write_rows(sheet := tmp_path / "sheet.xlsx", header, rows)
    else:
        sheet.write_text(CHANGES[change](text))
    before = sheet.read_bytes()
    assert "choose another output file" in cli.error(*commands[command], sheet)
    assert sheet.read_bytes() == before


def test_an_untouched_sheet_may_be_drawn_again_unless_it_has_another_tab(cli, commands, tmp_path):
    sheet = tmp_path / "sheet.xlsx"
    cli(*commands["sample"], sheet)
    cli(*commands["sample"], sheet, "--size", 5)
    book = load_workbook(sheet)
    assert book.active.max_row == 6
    book.copy_worksheet(book.active)["F2"] = "Crime"
    book.save(sheet)
    assert "several tabs" in cli.error(*commands["sample"], sheet)


def test_predictions_are_replaced_until_a_person_adds_labels(cli, commands, inputs, tmp_path):
    out, (*predict, _, _) = tmp_path / "out.csv", commands["predict"]
    cli(*predict, inputs / "sheet/filled.csv", "--out", out)
    cli(*commands["predict"], out)
    header, *rows = out.read_text().splitlines()
    assert len(rows) == 60
    out.write_text("\n".join([f"{header},gold", *rows[:-1], f"{rows[-1]},Crime"]))
    assert "a person's labels" in cli.error(*commands["predict"], out)


def test_labels_in_a_column_that_came_empty_from_r_are_kept(cli, tmp_path):
    posts, sheet = tmp_path / "posts.csv", tmp_path / "sheet.csv"
    posts.write_text("text,Anna\none post,NA\nanother post,NA\n")
    command = ("issue-framing", "sample", posts, "--size", 2, "--out", sheet)
    cli(*command)
    sheet.write_text(sheet.read_text().replace("NA", "Crime"))
    assert "in column 'Anna'" in cli.error(*command)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_labels_in_a_partly_filled_column_of_the_input_are_kept(cli, tmp_path, suffix):
    posts, sheet = tmp_path / "posts.csv", tmp_path / f"sheet.{suffix}"
    write_rows(posts, ["text", "topic"], [[f"@post {n}", "Tax" * (n % 2)] for n in range(20)])
    command = ("issue-framing", "sample", posts, "--size", 10, "--out", sheet)
    cli(*command)
    cli(*command, "--seed", 2)
    write_rows(sheet, ["sample_key", "text", "topic", "gold"], [["key", "@post 0", "Tax", ""]])
    assert "labels or notes in column 'topic'" in cli.error(*command)


def test_a_gold_column_that_was_inserted_before_the_predictions_is_kept(cli, commands, tmp_path):
    out, labelled = tmp_path / "out.csv", tmp_path / "labelled.csv"
    write_rows(out, ["text", "gold", "prediction"], [["a tax", "Tax", "Crime"]])
    assert "would be lost" in cli.error(*commands["predict"], out)
    write_rows(labelled, ["text", "gold"], [["a tax", "Tax"]])
    cli(*commands["predict"][:-2], labelled, "--out", out)
    assert "p_" in out.read_text()
