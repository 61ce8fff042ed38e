import csv
import json
import random
import re

import numpy as np
import pytest
from openpyxl import load_workbook

from experiment_kit.spreadsheets import write_rows

FRAMES = ["Cost", "Crime", "Rights"]


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def write(path, rows):
    write_rows(path, list(rows[0]), [list(row.values()) for row in rows])
    return path


@pytest.fixture
def posts():
    """900 rows on which a model overrates Cost. `frame` is the truth, and `tiny` has two rows."""
    generator, rows = np.random.default_rng(1), []
    for number in range(900):
        truth = generator.choice(3, p=[0.3, 0.5, 0.2])
        odds = np.exp(generator.normal(size=3) + 2 * np.eye(3)[truth] + [1.5, 0, 0])
        group = "tiny" if number < 2 else "north" if number % 3 else "south"
        row = {"id": number, "group": group, "text": f"@post {number}", "frame": FRAMES[truth]}
        row["prediction"] = FRAMES[odds.argmax()]
        rows.append(row | {f"p_{x}": y for x, y in zip(FRAMES, odds / odds.sum(), strict=True)})
    return rows


@pytest.fixture
def file(posts, tmp_path):
    return write(tmp_path / "framed.csv", posts)


@pytest.fixture
def draw(cli, file, posts, tmp_path):
    def filled_sheet(*options, size=200):
        cli("issue-framing", "sample", file, "--size", size, "--out", tmp_path / "s.csv", *options)
        return [x | {"gold": posts[int(x["id"])]["frame"]} for x in read(tmp_path / "s.csv")]

    return filled_sheet


@pytest.fixture
def summarize(cli, tmp_path, monkeypatch):
    """The JSON, with what was said beside it as `said`. Only one test needs the plots."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())

    def run(*arguments):
        result = cli("issue-framing", "summarize", *arguments, "--out", tmp_path, "--json")
        return json.loads(result.stdout) | {"said": result.stderr}

    return run


def with_gold(posts, sheet):
    labels = {int(row["id"]): row["gold"] for row in sheet}
    return [row | {"gold": labels.get(row["id"], "NA" if row["id"] % 2 else "")} for row in posts]


def test_a_sheet_hides_predictions_and_earlier_labels(draw, tmp_path):
    first = draw(size=20)
    rows = read(tmp_path / "s.csv")
    assert list(rows[0]) == ["sample_key", "id", "group", "text", "gold"]
    assert ({x["gold"] for x in rows}, len({x["id"] for x in rows})) == ({""}, 20)
    assert [x["id"] for x in draw(size=30)][:20] == [x["id"] for x in first]
    assert [x["id"] for x in draw("--seed", 2, size=20)] != [x["id"] for x in first]
    assert len(draw(size=5000)) == 900


def test_sample_keeps_a_filled_sheet(cli, draw, file, tmp_path):
    sheet = write(tmp_path / "s.csv", rows := draw())
    assert "already holds" in cli.error(
        "issue-framing", "sample", file, "--size", 9, "--out", sheet
    )
    assert read(sheet) == rows


def test_corrected_shares_hold_the_truth_that_counts_miss(cli, draw, file, posts, tmp_path):
    sheet = write(tmp_path / "gold.csv", draw())
    command = ("issue-framing", "summarize", file, "--gold", sheet, "--out", tmp_path)
    found = cli.json(*command, "--by", "group")
    north, south, _ = found["groups"]
    for each in (north, south, found["overall"]):
        truth = [x["frame"] for x in posts if each["group"] in (x["group"], "(all)")]
        for frame, (low, high) in each["intervals"].items():
            assert low < truth.count(frame) / len(truth) < high < low + 0.25
        assert each["counted"]["Cost"] > each["intervals"]["Cost"][1]
    table = read(tmp_path / "framed-by-group.shares.csv")
    assert list(table[0])[:7] == [
        "group",
        "rows",
        "with a frame",
        "Crime",
        "Cost",
        "Rights",
        "labelled",
    ]
    assert [row["group"] for row in table] == ["north", "south", "tiny", "(all)"]
    assert [float(table[1][f"Cost {x}"]) for x in ("low", "high")] == south["intervals"]["Cost"]
    cli(*command, "--plot", tmp_path / "all.svg")
    assert "Corrected, with 95% interval" in (tmp_path / "all.svg").read_text()


def test_without_labels_shares_are_counts_and_say_so(summarize, file, posts):
    found = summarize(file)
    [group] = found["groups"]
    assert group["shares"]["Cost"] == sum(x["prediction"] == "Cost" for x in posts) / 900
    assert (group["intervals"]["Cost"], found["corrected"]) == ([0, 1], False)
    assert "the model's counts, and may be biased" in found["said"]


def test_sorting_either_file_and_excel_change_nothing(cli, summarize, draw, file, posts, tmp_path):
    rows = draw()
    expected = summarize(write(tmp_path / "a.csv", with_gold(posts, rows)), "--gold-column", "gold")
    assert not re.search("sure of|trained|few", expected["said"])
    cli("issue-framing", "sample", file, "--size", 200, "--out", tmp_path / "s.xlsx")
    book = load_workbook(tmp_path / "s.xlsx")
    cells = sorted(book.active.iter_rows(min_row=2, values_only=True), key=lambda row: row[3])
    book.active.delete_rows(2, 200)
    for row in cells:
        book.active.append([*row[:4], f" {posts[int(row[1])]['frame'].lower()}"])
    book.save(tmp_path / "s.xlsx")
    random.Random(1).shuffle(posts)
    found = summarize(write(file, posts), "--gold", tmp_path / "s.xlsx")
    assert not re.search("unfilled|not those drawn|lacks", found["said"])
    assert found["overall"]["shares"] == pytest.approx(expected["overall"]["shares"])
    assert found["overall"]["intervals"] == expected["overall"]["intervals"]


def test_stopping_early_is_fine_and_skipping_is_not(summarize, draw, file, tmp_path):
    rows, sheet = draw(), tmp_path / "gold.csv"
    found = summarize(file, "--gold", write(sheet, [*rows[:150], rows[150] | {"gold": ""}]))
    assert (found["overall"]["labelled"], "unfilled" in found["said"]) == (150, False)
    found = summarize(file, "--gold", write(sheet, [rows[0] | {"gold": ""}, *rows[10:]]))
    assert found["overall"]["labelled"] == 190
    assert "10 rows were left unfilled or deleted" in found["said"]
    assert "5.0% further off" in found["said"]
    slipped = [x | {"text": y["text"]} for x, y in zip(rows, rows[::-1], strict=True)]
    assert (
        "200 texts are not those drawn" in summarize(file, "--gold", write(sheet, slipped))["said"]
    )


def test_an_uncertain_sheet_never_passes_as_random(cli, draw, file, posts, tmp_path):
    rows, sheet = draw("--uncertain", size=50), tmp_path / "random.csv"
    margins = [np.ptp(sorted(row[f"p_{x}"] for x in FRAMES)[1:]) for row in posts]
    assert [int(row["id"]) for row in rows] == np.argsort(margins)[:50].tolist()

    def refusal(rows):
        return cli.error("issue-framing", "summarize", file, "--gold", write(sheet, rows))

    assert "line 2: drawn with --uncertain" in refusal(rows)
    assert "drawn with --uncertain" in refusal(draw() + rows)
    edited = [x | {"sample_key": x["sample_key"].replace("uncertain", "random")} for x in rows]
    assert "the key has been edited" in refusal(edited)
    assert "no column 'sample_key'" in refusal([{"id": x["id"], "gold": x["gold"]} for x in rows])
    merged, command = with_gold(posts, rows), ("summarize", file, "--gold-column", "gold")
    write(file, merged)
    assert "most uncertain ones" in cli.error("issue-framing", *command)
    write(file, [row | {"sample_key": rows[0]["sample_key"]} for row in merged])
    assert "drawn with --uncertain" in cli.error("issue-framing", *command)


def test_a_sheet_that_does_not_fit_is_refused(cli, draw, file, posts, tmp_path):
    rows, sheet = draw(), tmp_path / "gold.csv"

    def refusal(rows, *options):
        return cli.error("issue-framing", "summarize", file, "--gold", write(sheet, rows), *options)

    assert "fill it in first" in refusal([row | {"gold": ""} for row in rows])
    assert "line 202: has no key" in refusal([*rows, rows[0] | {"sample_key": ""}])
    assert "another row labels" in refusal([*rows, rows[0] | {"gold": "Other"}])
    assert "either --gold or" in refusal(rows, "--gold-column", "frame")
    write(file, posts[1:])
    assert "was not drawn from the texts" in refusal(rows)


def test_groups_with_few_labels_or_none(summarize, posts, file):
    labelled = [x for x in posts[2:600] if x["group"] == "north" or x["id"] < 12]
    write(file, with_gold(posts, [row | {"gold": row["frame"]} for row in labelled]))
    found = summarize(file, "--gold-column", "gold", "--by", "group")
    _, south, tiny = found["groups"]
    assert "to say much: south has 3." in found["said"]
    assert "Too few labels (none) to correct tiny" in found["said"]
    assert min(high - low for low, high in south["intervals"].values()) > 0.5
    assert (tiny["shares"], tiny["intervals"]["Cost"]) == (tiny["counted"], [0, 1])


def test_a_file_labelled_whole_gives_the_share_of_texts_with_each_frame(summarize, file):
    file.write_text("text,prediction,gold,id\nv,A,A; B,1\nw,,B,2\nx,A,No frame,3\ny,B,b,4\n,,,5\n")
    found = summarize(file, "--gold-column", "gold")
    assert found["overall"]["shares"] == {"B": 0.75, "A": 0.25, "No frame": 0.25}
    assert found["overall"]["intervals"]["B"] == [0.75, 0.75]
    assert "leave out 1 rows without a text" in found["said"]


def test_rows_without_a_prediction_still_count(summarize, posts, draw, file, tmp_path):
    sheet = write(tmp_path / "gold.csv", draw())
    unread = dict.fromkeys(["prediction", *(f"p_{frame}" for frame in FRAMES)])
    write(file, [row | unread if row["frame"] == "Crime" else row for row in posts])
    low, high = summarize(file, "--gold", sheet)["overall"]["intervals"]["Crime"]
    assert low < sum(row["frame"] == "Crime" for row in posts) / 900 < high < low + 0.15


def test_multi_label_shares_are_of_the_texts_read(summarize, file):
    file.write_text("g,prediction,p_A,p_B\nx,A; B,.9,.8\nx,A,.9,.1\nx,,.1,.1\nx,,,\ny,,.1,.2\n")
    found = summarize(file, "--by", "g")
    assert [x["shares"] for x in found["groups"]] == [{"A": 2 / 3, "B": 1 / 3}, {"A": 0, "B": 0}]
    file.write_text(
        "prediction,p_A,p_B,gold\nA; B,.9,.8,A; B\nA,.9,.1,No frame\n,.1,.1,B\n,,,none\n"
    )
    assert summarize(file, "--gold-column", "gold")["overall"]["shares"] == {"B": 0.5, "A": 0.25}
    file.write_text("g,label\nx,A; B\nx,A\nx,B\nx,\n")
    assert summarize(file, "--by", "g")["groups"][0]["shares"] == {"A": 0.5, "B": 0.5}


def test_the_newest_probabilities_are_read_even_with_decimal_commas(cli, file, tmp_path):
    file.write_text(
        "text;prediction;p_A;p_B;prediction_2;p_A_2;p_B_2;evidence\n"
        "old;A;0,5;0,5;A;0,9;0,1;x\nnew;A;0,9;0,1;B;0,4;0,6;y\n"
    )
    cli("issue-framing", "sample", file, "--size", 1, "--uncertain", "--out", tmp_path / "s.csv")
    assert [list(row.values())[1:] for row in read(tmp_path / "s.csv")] == [["new", ""]]
    file.write_text("p_A,p_B,text,prediction\n.9,.1,sure,A\n.4,.6,unsure,B\n")
    cli("issue-framing", "sample", file, "--size", 1, "--uncertain", "--out", tmp_path / "s.csv")
    assert read(tmp_path / "s.csv")[0]["text"] == "unsure"
    file.write_text("text,prediction\na,A\nb,B\n")
    command = ("sample", file, "--size", 1, "--uncertain", "--out", tmp_path / "s.csv")
    assert "needs the p_… columns" in cli.error("issue-framing", *command)


def test_signs_that_the_model_trained_on_the_sample(summarize, posts, file):
    write(file, with_gold(posts, [row | {"gold": row["prediction"]} for row in posts[:100]]))
    assert "agrees with 100 of 100 labels" in summarize(file, "--gold-column", "gold")["said"]
    surest = [row | {"gold": row["frame"]} for row in posts if row["p_Cost"] > 0.8]
    write(file, with_gold(posts, surest))
    assert "more sure of the labelled rows" in summarize(file, "--gold-column", "gold")["said"]


def test_the_model_says_what_it_trained_on(cli, summarize, sample, file, tmp_path):
    rows, model = read(sample / "posts.csv"), tmp_path / "m"
    cli("issue-framing", "train", write(file, rows[:30]), "--profile", "sample", "--out", model)
    for start, warned in ((25, True), (30, False)):
        marked = [x | {"gold": x["frame"] * (n >= start)} for n, x in enumerate(rows)]
        cli("issue-framing", "predict", model, write(file, marked), "--out", tmp_path / "p.csv")
        said = summarize(tmp_path / "p.csv", "--gold-column", "gold", "--model", model)["said"]
        assert ("trained on 5 of the labelled texts" in said, "model trained" in said) == (
            warned,
        ) * 2


def test_a_map_merges_predictions_probabilities_and_gold(cli, summarize, draw, file, tmp_path):
    sheet, table = write(tmp_path / "gold.csv", draw()), tmp_path / "map.csv"
    table.write_text("From;To\ncrime;Law\nRights;law\nTypo;Law\n")
    for gold in ((), ("--gold", sheet)):
        cost = summarize(file, *gold)["overall"]["shares"]["Cost"]
        found = summarize(file, *gold, "--map", table, "--map", "Cost = Money")
        assert found["overall"]["shares"] == pytest.approx({"Money": cost, "Law": 1 - cost})
        assert "do not occur: typo" in found["said"]
    command = ("issue-framing", "summarize", file, "--map")
    assert "already become 'A'" in cli.error(*command, "Cost=A", "--map", "cost=B")
    assert "the new one are needed" in cli.error(*command, "Cost=")


@pytest.mark.parametrize(
    ("column", "values", "warns"),
    [
        ("when", ["24-03-25", "24-04-01"], True),
        ("Datum", ["3. März 2024", "5 de marzo de 2024"], True),
        ("created_at", ["vor 3 Tagen", "Mär 24"], True),
        ("date", ["2023", "2024"], False),
        ("time", ["before", "t1"], False),
        ("wave", ["w10 2020", "18-24"], False),
    ],
)
def test_dates_that_cannot_be_read_get_a_warning(summarize, file, column, values, warns):
    write(file, [{column: value, "prediction": "A"} for value in values])
    found = summarize(file, "--by", column)
    assert {each["group"] for each in found["groups"]} == set(values)
    assert ("looks like dates" in found["said"]) == warns
    assert "looks like dates" not in summarize(file, "--by", column, "--no-month")["said"]
