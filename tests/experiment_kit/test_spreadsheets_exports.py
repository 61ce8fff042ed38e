"""Tables as survey tools, social media and Excel export them."""

import datetime
import json
import zipfile
from dataclasses import replace

import pytest
from openpyxl import Workbook, load_workbook

from experiment_kit.errors import InputError
from experiment_kit.user_files import Column, ReaderOptions, open_sheet
from experiment_kit.user_files import columns as header_code
from issue_framing.applied.labels import PREDICTION_NAMES
from issue_framing.applied.reading import LABEL, TEXT

GROUP = Column("group", ("group", "condition"))


def values(path, columns=(TEXT,), **options):
    with ReaderOptions(**options).open(path, columns) as sheet:
        return [value for row in sheet for value in row.values.values()]


@pytest.fixture
def save(tmp_path):
    def save(content, name="posts.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


def test_reddits_selftext_is_the_text(save):
    assert values(save("selftext\nTaxes rose\ncomment\nNo\n")) == ["Taxes rose", "comment", "No"]


@pytest.mark.parametrize(
    "content",
    [
        "reply\nTaxes rose\ncomment\nNo\n",
        "reply,kind\nTaxes rose,text\nNo,link\n",
        "reply,score\nTaxes rose,1\ncomment,\nNo,2\n",
        "reply,kind\nTaxes rose,link\n\nNo,comment\nYes,comment\n",
    ],
)
def test_a_post_is_never_taken_for_the_header(save, content):
    with pytest.raises(InputError, match=f"the columns are '{content[:5]}"):
        values(save(content))


@pytest.mark.parametrize("top", ["My posts\n\ncomment", "My posts\ntext", "# a\n# b\ncomment"])
def test_a_title_may_stand_above_one_column(save, top):
    assert values(save(f"{top}\nTaxes rose\n")) == ["Taxes rose"]


def test_commas_in_plain_lines(save):
    lines = ["About 1,000 police came", "It cost $2,500 a day", "Prices rose 1,5 percent"]
    assert values(save("\n".join(lines), "posts.txt")) == lines
    assert values(save("text,please\nno,thanks"), separator="none") == ["text,please", "no,thanks"]


def test_many_columns_cost_in_line_with_their_number(save, monkeypatch):
    calls, simplified = [], header_code.simplified
    monkeypatch.setattr(header_code, "simplified", lambda x: calls.append(x) or simplified(x))
    rows = [["text", *(f"Q{x}" for x in range(600))], *[["Hi", *["Agree", ""] * 300]] * 20]
    assert values(save("\n".join(map(",".join, rows)))) == ["Hi"] * 20
    assert len(calls) < 20 * 600 * len(rows)


def test_further_header_rows_are_no_answers(inputs, save):
    columns = [GROUP, Column("text", (), "Q1")]
    assert values(inputs / "qualtrics.csv", columns[:1]) == ["A", "B"] * 3
    for content in (
        "ResponseId,group,Q1\nResponse ID,Group,Why?\nR_1,A,No\n",
        "Respondent,group,Q1\n,Response,Open-Ended Response\n1,A,No\n",
    ):
        assert sorted(values(save(content), columns)) == ["A", "No"]
    assert values(save("id,text\n1,a\n\ufeffid,text\n2,b\n")) == ["a", "b"]


def test_the_whole_of_a_cut_off_tweet_is_read(inputs):
    path = inputs / "tweets-extended.jsonl"
    whole = json.loads(path.read_text().splitlines()[1])["text"]
    assert values(path) == [whole, whole]
    chosen = Column("text", TEXT.names, "extended_tweet.full_text", fuller=TEXT.fuller)
    with open_sheet(path, [chosen]) as sheet:
        rows = list(sheet)
    assert [row.values["text"] for row in rows] == [whole, ""]
    assert sheet.header == ["id", "created_at", "text", "truncated", "extended_tweet"]
    assert len(rows[0].cells) == 5


def test_a_fuller_column_completes_the_texts_unless_one_is_chosen(save):
    path = save("text,full_text\nTax…,Taxes rose\n,Rents rose\nNo,No way\n")
    assert values(path) == ["Taxes rose", "Rents rose", "No"]
    assert values(path, [replace(TEXT, chosen="text")]) == ["Tax…", "", "No"]


PREDICTION = Column("label", PREDICTION_NAMES, option="--prediction-column")


@pytest.mark.parametrize(
    ("header", "column", "found"),
    [
        ("label,prediction", LABEL, "label"),
        ("label,gold,prediction", PREDICTION, "prediction"),
        ("prediction,prediction_2", PREDICTION, "prediction_2"),
        ("label,y_pred", PREDICTION, "y_pred"),
        ("body,selftext", TEXT, "body"),
        ("body,sentence_number,sentence", TEXT, "sentence"),
        ("text,segment", TEXT, "text"),
        ("label,gold", replace(LABEL, chosen="gold"), "gold"),
        ("label,gold", replace(LABEL, chosen_elsewhere="gold"), "gold"),
        ("label,id", replace(LABEL, chosen_elsewhere="gold"), "label"),
        ("label,gold", LABEL, None),
        ("Label,label", LABEL, None),
        ("pred,predicted,label", PREDICTION, None),
        ("text,body", TEXT, None),
        ("comment,quotation", TEXT, None),
    ],
)
def test_a_column_is_read_only_if_no_other_could_be_meant(save, header, column, found):
    path = save(f"{header}\n{header.replace(',', ' cell,')} cell\n")
    if found:
        assert values(path, [column]) == [f"{found} cell"]
    else:
        with pytest.raises(InputError, match=f"could be meant; name one with {column.option}"):
            values(path, [column])


def test_a_column_that_is_chosen_for_one_role_is_no_rival_for_another(save):
    columns = [LABEL, Column("gold", (), "gold")]
    assert values(save("label,gold\na,b\n"), columns) == ["b", "a"]


def test_two_sheets_with_the_wanted_columns_are_refused(inputs, tmp_path):
    with pytest.raises(InputError, match="sheets 'pilot' and 'final' have the wanted columns"):
        values(inputs / "two-tabs.xlsx")
    workbook = load_workbook(inputs / "two-tabs.xlsx")
    workbook.active, workbook["pilot"].sheet_state = 1, "hidden"
    workbook.save(tmp_path / "hidden.xlsx")
    final = [row[0] for row in workbook["final"].values][1:]
    assert values(inputs / "two-tabs.xlsx", sheet="final") == final
    assert values(tmp_path / "hidden.xlsx") == final


def test_a_sheet_needs_a_workbook(cli, inputs):
    command = ("issue-framing", "agreement", "--sheet", "final")
    assert "no input is one" in cli.error(*command, inputs / "posts.csv", inputs / "private.csv")
    assert "no sheet 'final'" in cli.error(*command, inputs / "posts.csv", inputs / "typed.xlsx")


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_an_option_that_fits_no_table_is_refused(cli, inputs, tests_folder, command):
    start = ("arct", command, tests_folder / "formats/argument-model-1.safetensors")
    for option in ("--encoding=cp1252", "--separator=;"):
        assert "no effect on an .xlsx workbook" in cli.error(*start, inputs / "typed.xlsx", option)
    assert "no input is one" in cli.error(*start, inputs / "posts.csv", "--sheet=final")


def test_an_encoding_may_be_meant_for_the_codebook(cli, inputs, tmp_path):
    (book := tmp_path / "book.txt").write_text("Économie: tax\nCrime: police\n", "cp1252")
    flags = ("--codebook", book, "--encoding=cp1252", "--profile=sample", "--out", tmp_path / "m")
    cli("issue-framing", "train", *flags, "--unlabelled", inputs / "typed.xlsx")
    assert "Économie" in cli("issue-framing", "describe", tmp_path / "m").stdout


def edited(source, target, *changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            part = old.read(name)
            for before, after in changes:
                part = part.replace(before, after)
            new.writestr(name, part)
    return target


def test_a_formula_needs_a_saved_value(inputs, tmp_path):
    unsaved, path = inputs / "unsaved-formulas.xlsx", tmp_path / "book.xlsx"
    zeros, computed = (b"<v />", b"<v>0</v>"), (b'fullCalcOnLoad="1"', b"")
    for changes in ([], [computed], [zeros], [(b"<v />", b"")]):
        with pytest.raises(InputError, match="cell B17: a formula with no saved value; open"):
            values(edited(unsaved, path, *changes))
    assert values(edited(unsaved, path, zeros, computed), [LABEL])[-1] == "0"
    assert values(edited(unsaved, path, (b"><f>", b' t="str"><f>'), computed), [LABEL])[-1] == ""


def test_a_workbook_that_unpacks_to_far_more_than_its_size_is_refused(inputs, tmp_path):
    padding = (b"<sheetData>", b"<sheetData>" + b" " * 50_000_000)
    with pytest.raises(InputError, match="above 50 MB, the limit is 100 times its packed size"):
        values(edited(inputs / "merged.xlsx", tmp_path / "book.xlsx", padding))


def test_merged_cells_belong_to_each_row_and_errors_are_empty(inputs):
    assert values(inputs / "merged.xlsx", [GROUP]) == ["g1"] * 4
    assert values(inputs / "merged.xlsx", [LABEL]) == ["Economic", "Crime", "", ""]


def test_merged_headers_and_tall_rows_are_not_repeated(tmp_path):
    tab = (workbook := Workbook()).active
    for row in [["text", "group"], [], ["a", "g1"], [], ["b"], ["c"]]:
        tab.append(row)
    for cells in ("A1:A2", "B1:B2", "A3:A4", "B3:B5"):
        tab.merge_cells(cells)
    workbook.save(path := tmp_path / "posts.xlsx")
    assert values(path, [TEXT, GROUP]) == ["a", "g1", "b", "g1", "c", ""]


def test_a_far_empty_cell_adds_no_columns_or_rows(inputs, tmp_path):
    workbook = load_workbook(inputs / "far-empty-cell.xlsx")
    workbook.active["A1048576"].number_format = "0.0"
    workbook.save(tmp_path / "deep.xlsx")
    for path in (inputs / "far-empty-cell.xlsx", tmp_path / "deep.xlsx"):
        with open_sheet(path, [TEXT]) as sheet:
            rows = [sheet.header, *(row.cells for row in sheet)]
        assert rows == [["text", "label"], ["The tax is high", "a"]]


def test_numbers_and_dates_keep_their_types(cli, inputs, tests_folder, tmp_path):
    model = tests_folder / "formats/framing-model-1.safetensors"
    cli("issue-framing", "predict", model, inputs / "typed.xlsx", "--out", tmp_path / "out.xlsx")
    before, after = (
        [[(x.value, x.number_format) for x in row[:5]] for row in load_workbook(path).active]
        for path in (inputs / "typed.xlsx", tmp_path / "out.xlsx")
    )
    assert after == before
    assert [value for value, _ in after[1][:2]] == [1, datetime.datetime(2024, 1, 1)]


def test_half_an_emoji_in_a_key_is_replaced(save):
    with open_sheet(save('{"text": "a", "cut \\ud83d": 1}'), [TEXT]) as sheet:
        assert sheet.header == ["text", "cut \ufffd"]


def test_a_coders_comments_are_not_taken_for_the_texts(inputs):
    with pytest.raises(InputError, match="'Comment' or 'Segment' could be meant; name"):
        values(inputs / "qda-comment.xlsx")
    segments = values(inputs / "qda-comment.xlsx", [replace(TEXT, chosen="Segment")])
    assert (len(segments), segments[0]) == (24, "Vandals were caught and jailed.")
