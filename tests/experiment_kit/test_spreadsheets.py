"""Reading tables as people save them."""

import csv
import datetime
import gzip
import io
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from experiment_kit.errors import InputError
from experiment_kit.user_files import MAX_TEXT_CHARACTERS, Column, ReaderOptions, open_sheet
from experiment_kit.user_files.source import BLOCK

INPUTS = Path(__file__).parents[1] / "inputs"
TEXT = Column("text", ("text", "comment", "posts"), option="--text-column")
LABEL = Column("label", ("label", "frame"), required=False)
TABLE = [["text", "label"], ['It’s "free"; no, really|', "Économie"], ["two\nlines", "007"]]
RUSSIAN = "Правительство снова повысило налоги, и жители города не могут платить за проезд."


def read(path, columns=(TEXT, LABEL), **options):
    with ReaderOptions(**options).open(path, columns) as sheet:
        return sheet, list(sheet)


def table(path, **options):
    sheet, rows = read(path, **options)
    return [sheet.header, *(row.cells for row in rows)]


def texts(path, **options):
    return [row.values["text"] for row in read(path, **options)[1]]


def as_csv(separator=",", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n", **options).writerows(TABLE)
    return stream.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(content, name="posts.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def test_csv_saved_by_excel():
    sheet, rows = read(INPUTS / "posts-excel.csv")
    assert sheet.header == ["Text", "Frame", "Post ID"]
    assert sheet.found == {"text": "Text", "label": "Frame"}
    assert [row.place.split(", ")[-1] for row in rows] == ["line 2", "line 4", "line 6", "line 7"]
    assert rows[0].cells == ["The toll costs £4; nobody can pay that.", "Economic", "007"]
    assert rows[2].values == {"text": "NA", "label": "Political"}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("line_end", "encoding"),
    [("\n", "utf-8"), ("\r", "utf-8"), ("\r", "mac-roman"), ("\n", "utf-16-be"), ("\n", "utf-32")]
    + [("\r\n", name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")],
)
def test_separators_line_ends_and_encodings(save, separator, line_end, encoding):
    assert table(save(as_csv(separator).replace("\n", line_end).encode(encoding))) == TABLE


@pytest.mark.parametrize(
    "content",
    [
        "sep=:\n" + as_csv(":"),
        "Posts\nExported on Monday, by us; all of them\n\n" + as_csv(),
        "Posts,\n,\n" + as_csv() + ",\n\n  \n",
        "\n" * 200 + as_csv(),
        as_csv(quoting=csv.QUOTE_ALL),
        gzip.compress(as_csv().encode()),
        ',text,label,,\n,"It’s ""free""; no, really|",Économie,,\n,"two\nlines",007\n',
        "Exported:,Monday\nBy:,us\n" + as_csv(),
        '"Posts" of 2024\n' + as_csv(),
        'text, label\n"It’s ""free""; no, really|", "Économie"\n"two\nlines", 007',
    ],
)
def test_untidy_files_read_like_a_clean_one(save, content):
    assert table(save(content)) == TABLE


def test_options_override_detection(save):
    assert table(save(as_csv("~")), separator="~") == TABLE
    assert table(save(as_csv("\t")), separator="tab") == TABLE
    assert texts(save("text\nżółć\n".encode("cp1250")), encoding="cp1250") == ["żółć"]
    with pytest.raises(InputError, match="'klingon' is not a known"):
        read(save("text\n"), encoding="klingon")


def test_legacy_encodings(save, caplog):
    caplog.set_level("INFO", "framing_arct")
    assert (texts(save("text\nplain\n")), caplog.text) == (["plain"], "")
    assert texts(save("text\nПривет\n".encode("cp1251"))) == ["Привет"]
    assert "read as Windows-1251. If its accents are wrong" in caplog.text
    assert "znów wzrosły, a płace stoją" in texts(INPUTS / "polish-cp1250.csv")[0]
    assert texts(INPUTS / "posts-cp1252.csv")[0] == "The café’s licence fee doubled."
    late = "text\n" + ("plain " * 200 + "\n") * 1000 + "café\n"
    assert texts(save(late))[-1] == texts(save(late.encode("cp1252")))[-1] == "café"
    assert texts(save(("text\n" + f"{RUSSIAN}\n" * 10).encode("cp1251"))) == [RUSSIAN] * 10


def test_utf_8_whose_first_accent_straddles_two_blocks(save, caplog):
    start = ("text\n" + "plain\n" * BLOCK)[: BLOCK - 1]
    assert (texts(save(start + "é\n"))[-1][-1], caplog.text) == ("é", "")


def test_tab_separated_with_and_without_quoting(save):
    _, rows = read(INPUTS / "nli-open-quote.tsv", [Column("text", ("premise",))])
    expected = ['"Wait for me, she said.', "The shop is shut.", 'He sold 12" records.']
    assert [row.values["text"] for row in rows] == expected
    assert texts(save('text\tlabel\n"Wait\ta\nb\tb\n12"\tc\n')) == ['"Wait', "b", '12"']
    assert texts(save('text\tlabel\n"Yes"\ta\n"No" he said\tb\n')) == ['"Yes"', '"No" he said']
    assert table(save(as_csv("\t"), "posts.txt")) == TABLE


@pytest.mark.parametrize("separator", ",;|")
def test_rows_that_stray_quotes_have_joined_are_refused(save, separator):
    stray = (INPUTS / "stray-quotes.csv").read_text() + '"Two\nlines",Crime\n"Yes, we can",Crime\n'
    with pytest.raises(InputError, match="line 3: a quote joins lines that look like rows"):
        read(save(stray.replace(",", separator)))
    with pytest.raises(InputError, match="line 3: a quote joins"):
        read(INPUTS / "stray-quotes.csv", [LABEL])


@pytest.mark.parametrize("text", ["Dear Sir,\nNo", "Yes, we can\nNo", "It is 1,000\n\nNo", "\nNo"])
def test_a_text_of_several_lines_is_ordinary(save, text):
    assert texts(save(f'text,label\n"{text}",a\n')) == [text.strip()]


def test_one_of_many_texts_of_several_lines_may_look_like_rows(save):
    posts = ["Look\nhere"] * 20 + ["Look\nyes,no"]
    assert texts(save("id,text\n" + "".join(f'1,"{post}"\n' for post in posts))) == posts


@pytest.mark.parametrize("last", ["Total,,7", ",Grand total:,12.5%", "SUM,2,7\n,,"])
def test_a_last_row_of_totals_is_no_data(save, last):
    path = save(f"id,text,label\n,Total,3\n2,Total nonsense,4\n{last}\n")
    assert texts(path) == ["Total", "Total nonsense"]
    assert len(texts(path, header=True)) == 3
    assert texts(save("text,label\nTotal,Economic\n")) == texts(save("text\nTotal\n")) == ["Total"]


def test_one_column(save):
    assert texts(save('text\nYes, we can; no\n"a, b"\n""\n\n')) == ["Yes, we can; no", "a, b", ""]
    assert texts(save('text\n"No," he said\n"Wait\nx\n')) == ['"No," he said', '"Wait', "x"]


def test_plain_lines(save):
    lines = ['"No," he said', "", "comment", "Text, please", "Yes, we can"]
    assert table(save("\n".join(lines), "posts.txt")) == [["text"], *([line] for line in lines)]
    assert texts(save("Text\none\n", "posts.txt")) == ["one"]
    with pytest.raises(InputError, match="no column"):
        read(save("one\ntwo\n", "posts.txt"), [TEXT, Column("label", ("label",))])
    with pytest.raises(InputError, match="the columns are 'id', 'body'"):
        read(save("id,body\n1,one\n", "posts.txt"))


@pytest.mark.parametrize("content", ["id,text\n1,é\n", '{"text": "é"}\n', "é\n"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode()), "ascii"))
    sheet, rows = read("-")
    assert (sheet.name, [row.values for row in rows]) == ("standard input", [{"text": "é"}])


def test_columns_by_name_and_by_choice(save):
    path = save('#Post_ID,Remark,TEXT,"Notes\n(optional)"\n1,a, b\xa0c ,d\n')
    sheet, [row] = read(path, [TEXT, LABEL, Column("id", ("post id",))])
    assert row.values == {"text": "b c", "id": "1"}
    assert sheet.header[-1] == "Notes\n(optional)"
    assert read(path, [Column("text", ("text",), "remark")])[0].found == {"text": "Remark"}
    with pytest.raises(InputError, match="no column 'topic'"):
        read(path, [Column("label", ("text",), "topic", required=False)])


def test_repeated_and_blank_names_lose_nothing(save):
    expected = [["column_1", "text", "note", "note_2", "column_5"], ["0", "a", "b", "c", "d"]]
    assert table(save(",text,note,note,\n0,a,b,c,d\n")) == expected


@pytest.mark.parametrize("is_list", [False, True])
def test_json_keeps_every_key_and_value(save, is_list):
    items = [{"text": "a" * 70_000, "label": ["x", "y"]}, {"text": None}, {"label": 1.0, "n": 7}]
    content = json.dumps(items, indent=2) if is_list else "\n".join(map(json.dumps, items))
    sheet, rows = read(save(content, "posts.json"))
    assert sheet.header == ["text", "label", "n"]
    assert [row.cells[1:] for row in rows] == [[["x", "y"], None], [None, None], [1.0, 7]]
    assert [row.values["label"] for row in rows] == ["x; y", "", "1"]
    assert rows[2].place.endswith("item 3")


def test_half_an_emoji_in_json_is_replaced(save):
    assert texts(save(r'{"text": "cut \ud83d"}')) == ["cut \ufffd"]


def test_workbook(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Read me first"])
    tab = workbook.create_sheet("Data")
    day = datetime.date(2024, 3, 4)
    for row in [["Posts"], [], ["Text", "Label", "Date"], ["007", 1.0, day], [], ["b", 2.5]]:
        tab.append(row)
    tab["D6"] = "a note"
    workbook.save(path := tmp_path / "posts.xlsx")
    sheet, rows = read(path)
    assert sheet.header == ["Text", "Label", "Date", "column_4"]
    assert [row.cells for row in rows] == [
        ["007", "1", "2024-03-04", ""],
        ["b", "2.5", "", "a note"],
    ]
    assert rows[1].place == f"{path}, row 6"
    assert texts(path, sheet="data") == ["007", "b"]
    with pytest.raises(InputError, match="no sheet 'Other'; the sheets are 'Sheet', 'Data'"):
        read(path, sheet="Other")


ERRORS = {
    ": the file is empty": b"\xef\xbb\xbf \n",
    ": not text, nor an .xlsx": bytes(range(256)) * 4,
    ": not text, nor": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500),
    ": damaged, or not an .xlsx": b"PK\x03\x04cut",
    ": the archive is cut off": gzip.compress(b"text\na\n")[:-6],
    ", line 202: not ascii text (a zero byte)": b"text\n" + b"a word\n" * 200 + b"c\0\n",
    ", line 20002: not utf-8 text": b"text\n" + "a café\n".encode() * 20_000 + b"caf\xe9\n",
    ", line 3: a quote opens": 'text,label\na,b\n"Wait,c\nd,e\n',
    ", line 2: a quote opens": 'text,label\n"Wait,c\n"d, e",f\n',
    ", line 2: 1 cell(s), but the header has 2": 'text\tlabel\n"two\nlines"\ta\n"cut',
    ", line 2: 2 cell(s), but the header has 3": "id,text,label\n1,two\nlines,a\n",
    ": either column 'text' or 'text_2' could be meant": "text,text\na,b\n",
    ": 35,000 columns; the limit is 16,384": "text" + ",a name" * 34_999 + "\n" + "a," * 35_000,
    ", item 2: over 50 levels": '{"text": "a"}\n{"text": ' + "[" * 50 + "]" * 50 + "}",
    ", item 1: over 50 levels": '{"text": ' + "[" * 40_000 + "]" * 40_000 + "}",
    ", line 2: 3 cells, but the header has 2": "text,label\nYes, we can,a\n",
    ", line 2: the cell in column 'text' has 100,001": "text\n" + "a" * (MAX_TEXT_CHARACTERS + 1),
    "the columns are 'body', 'kind'; name one with --text-column": "body,kind\na,comment\nb,c\n",
    ", item 2: the object is cut off": '{"text": "a"}\n{"text": "b\n',
    ", item 2: expected a JSON object": '{"text": "a"}\n3\n',
    ", item 2: the list is cut off": '[{"text": "a"},',
}


@pytest.mark.parametrize("message", ERRORS)
def test_bad_files_get_one_clear_line(save, message):
    path = save(ERRORS[message])
    with pytest.raises(InputError) as caught:
        read(path)
    [line] = str(caught.value).splitlines()
    assert line.startswith(str(path))
    assert message in line


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("start", "row", "end"), [("text,label\n", "%s,a\n", ""), ("[", '{"text": "%s"},', "]")]
)
def test_rows_are_streamed(save, start, row, end):
    path = save(start + row % ("word " * 1000) * 4000 + end)
    tracemalloc.start()
    with open_sheet(path, [TEXT]) as sheet:
        count = sum(1 for _ in sheet)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000
    assert peak < path.stat().st_size / 3


@given(
    st.lists(st.lists(st.sampled_from(["", "Yes", "No, never", "comment"]), min_size=1), max_size=9)
)
def test_paragraphs_in_a_cell_are_never_the_header(tmp_path_factory, posts):
    rows = [
        [str(number), "\n".join(["I say", *x, "Bye"]), "comment"] for number, x in enumerate(posts)
    ]
    path = tmp_path_factory.mktemp("forum") / "posts.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", "text", "kind"], *rows])
    assert table(path) == [["id", "text", "kind"], *rows]


def test_a_value_under_an_unnamed_index_is_not_the_header(save):
    path = save(",selftext,kind\n0,Taxes are too high,comment\n1,They are not,comment\n")
    with pytest.raises(InputError, match=r"no column .* the columns are .*selftext"):
        read(path)


def test_the_encoding_settles_what_chardet_misreads():
    with pytest.raises(InputError, match="line 42: not utf-8 text"):
        read(INPUTS / "one-stray-byte.csv", encoding="utf-8")
    assert texts(INPUTS / "two-rows-cp1252.csv", encoding="cp1252")[1] == "Il va à Paris"


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_without_a_header(save, separator):
    path = save("a,\ntext,label\nb,c\n".replace(",", separator))
    _, rows = read(path, [Column("text", (), "1")], header=False)
    assert [row.cells for row in rows] == [["a", ""], ["text", "label"], ["b", "c"]]
    assert texts(save("text\nYes, we can\n"), header=False) == ["text", "Yes, we can"]
