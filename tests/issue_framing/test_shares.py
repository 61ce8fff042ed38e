import csv
import json
import random
import re
from collections import Counter

import numpy as np
import pytest
from openpyxl import load_workbook

from experiment_kit.user_files import write_rows
from issue_framing import FrameClassifier
from issue_framing import summarize as summarize_in_python
from issue_framing.applied.analysis.correction import Correction, difference, model_weight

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
    assert "they are biased by its errors" in found["said"]


def test_sorting_either_file_and_excel_change_nothing(cli, summarize, draw, file, posts, tmp_path):
    rows = draw()
    expected = summarize(write(tmp_path / "a.csv", with_gold(posts, rows)), "--gold-column", "gold")
    assert not re.search("sure of|trained|wide", expected["said"])
    cli("issue-framing", "sample", file, "--size", 200, "--out", tmp_path / "s.xlsx")
    book = load_workbook(tmp_path / "s.xlsx")
    cells = sorted(book.active.iter_rows(min_row=2, values_only=True), key=lambda row: row[3])
    book.active.delete_rows(2, 200)
    for row in cells:
        book.active.append([*row[:4], f" {posts[int(row[1])]['frame'].lower()}"])
    book.save(tmp_path / "s.xlsx")
    random.Random(1).shuffle(posts)
    found = summarize(write(file, posts), "--gold", tmp_path / "s.xlsx")
    assert not re.search("unfilled|was drawn|lacks", found["said"])
    assert found["overall"]["shares"] == pytest.approx(expected["overall"]["shares"])
    assert found["overall"]["intervals"] == expected["overall"]["intervals"]


def test_stopping_early_is_fine_and_skipping_is_not(summarize, draw, file, tmp_path):
    rows, sheet = draw(), tmp_path / "gold.csv"
    found = summarize(file, "--gold", write(sheet, [*rows[:150], rows[150] | {"gold": ""}]))
    assert (found["overall"]["labelled"], "unfilled" in found["said"]) == (150, False)
    found = summarize(
        file, "--gold", write(sheet, [*(x | {"gold": ""} for x in rows[:10]), *rows[10:]])
    )
    assert found["overall"]["labelled"] == 190
    assert "10 drawn rows were left unfilled or deleted" in found["said"]
    later = summarize(file, "--gold", write(sheet, rows[10:]))  # The top may have been trained on.
    assert (later["overall"]["shares"], later["warnings"]) == (found["overall"]["shares"], [])
    low, high = later["overall"]["intervals"]["Cost"]
    assert found["overall"]["intervals"]["Cost"] == pytest.approx([0.95 * low, 0.95 * high + 0.05])
    assert "5 drawn rows" in summarize(file, "--gold", write(sheet, rows[:5] + rows[10:]))["said"]


def test_an_uncertain_sheet_never_passes_as_random(cli, draw, file, posts, tmp_path):
    rows, sheet = draw("--uncertain", size=50), tmp_path / "random.csv"
    margins = [np.ptp(sorted(row[f"p_{x}"] for x in FRAMES)[1:]) for row in posts]
    assert [int(row["id"]) for row in rows] == np.argsort(margins)[:50].tolist()

    def refusal(rows):
        return cli.error("issue-framing", "summarize", file, "--gold", write(sheet, rows))

    assert "line 2: has no sample_key from a random" in refusal(rows)
    assert "drawn with --uncertain" in refusal(draw() + rows)
    edited = [x | {"sample_key": x["sample_key"].replace("uncertain", "random")} for x in rows]
    assert "the key has been edited" in refusal(edited)
    assert "give --gold-column" in refusal([{"id": x["id"], "gold": x["gold"]} for x in rows])
    merged, command = with_gold(posts, rows), ("summarize", file, "--gold-column", "gold")
    write(file, [row | {"sample_key": rows[0]["sample_key"]} for row in merged])
    assert "drawn with --uncertain" in cli.error("issue-framing", *command)


def test_a_sheet_that_does_not_fit_is_refused(cli, draw, file, posts, tmp_path):
    rows, sheet = draw(), tmp_path / "gold.csv"

    def refusal(rows, *options):
        return cli.error("issue-framing", "summarize", file, "--gold", write(sheet, rows), *options)

    assert "fill them in first" in refusal([row | {"gold": ""} for row in rows])
    assert "line 202: has no sample_key" in refusal([*rows, rows[0] | {"sample_key": ""}])
    assert "another row labels" in refusal([*rows, rows[0] | {"gold": "Other"}])
    assert "either --gold or" in refusal(rows, "--gold-column", "frame")
    write(file, posts[1:])
    assert "was not drawn from the texts" in refusal(rows)


def test_groups_with_few_labels_or_none(summarize, posts, file):
    labelled = [x for x in posts[2:600] if x["group"] == "north" or x["id"] < 12]
    write(file, with_gold(posts, [row | {"gold": row["frame"]} for row in labelled]))
    found = summarize(file, "--gold-column", "gold", "--by", "group")
    _, south, tiny = found["groups"]
    assert "No label shows the model's errors in tiny" in found["said"]
    assert min(high - low for low, high in south["intervals"].values()) > 0.5
    assert (tiny["shares"], tiny["intervals"]["Cost"]) == (tiny["counted"], [0, 1])


def test_a_file_labelled_whole_gives_the_share_of_texts_with_each_frame(summarize, file):
    file.write_text("text,prediction,gold,id\nv,A,A; B,1\nw,,B,2\nx,A,No frame,3\ny,B,b,4\n,,,5\n")
    found = summarize(file, "--gold-column", "gold")
    assert found["overall"]["shares"] == {"B": 0.75, "A": 0.25, "No frame": 0.25}
    assert found["overall"]["intervals"]["B"] == [0.75, 0.75]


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


def test_labels_that_the_model_trained_on_speak_only_for_such_rows(cli, summarize, file):
    """The model knows its 200 training texts, and errs on half of the other 800."""

    def rows(labelled):
        return [
            {"text": f"post {n}", "gold": ("AB"[n % 2] if n >= 200 else "A") * (n in labelled)}
            | {"prediction": "A", "trained_on": "yes" if n < 200 else "no"}
            for n in range(1000)
        ]

    for trained in (200, 100, 20):
        write(file, rows({*range(trained), *range(200, 280)}))
        assert summarize(file, "--gold-column", "gold")["overall"]["shares"]["A"] == pytest.approx(
            0.6
        )
    write(file, rows({0, *range(200, 500)}))  # One stray row must not stand for all 200.
    assert np.ptp(summarize(file, "--gold-column", "gold")["overall"]["intervals"]["A"]) < 0.11
    command = ("issue-framing", "summarize", file, "--gold-column", "gold")
    write(file, rows(range(150)))
    assert "trained on all 150 labelled texts" in cli.error(*command)


def test_a_second_sample_does_not_draw_the_training_rows_again(cli, summarize, sample, tmp_path):
    posts, model, framed = sample / "posts.csv", tmp_path / "m", tmp_path / "framed.csv"
    frames = {row["id"]: row["frame"] for row in read(posts)}

    def filled(file, name):
        cli("issue-framing", "sample", file, "--size", 20, "--out", tmp_path / name)
        return write(
            tmp_path / name, [x | {"gold": frames[x["id"]]} for x in read(tmp_path / name)]
        )

    first = filled(posts, "first.csv")
    cli("issue-framing", "train", first, "--profile", "sample", "--out", model)
    cli("issue-framing", "predict", model, posts, "--out", framed)
    second = filled(framed, "second.csv")
    assert list(read(second)[0]) == ["sample_key", "id", "date", "group", "text", "gold"]
    assert len({row["id"] for row in read(first) + read(second)}) > 28
    expected = summarize(framed, "--gold", second)["overall"]
    command = ("issue-framing", "summarize", framed, "--gold", first)
    assert "trained on all 20" in cli.error(*command)
    write(framed, [dict(list(row.items())[:-1]) for row in read(framed)])  # as releases up to 1.2.0
    assert "trained on all 20" in cli.error(*command, "--model", model)
    assert summarize(framed, "--gold", second, "--model", model)["overall"] == expected


@pytest.mark.parametrize("name", ["framed", "sorted"])
def test_copies_of_a_text_keep_their_own_labels(cli, summarize, inputs, tmp_path, name):
    framed, sheet = inputs / f"copies/{name}.csv", inputs / "copies/sheet.csv"
    for dropped in ((), ("id",), ("site",)):
        rows = [{key: row[key] for key in row if key not in dropped} for row in read(sheet)]
        found = summarize(framed, "--gold", write(tmp_path / "gold.csv", rows), "--by", "site")
        assert [group["shares"]["A"] for group in found["groups"]] == [1, 0]
    rows = [{key: row[key] for key in ("sample_key", "text", "gold")} for row in read(sheet)]
    command = ("issue-framing", "summarize", framed, "--gold", write(tmp_path / "gold.csv", rows))
    assert "which copy was drawn" in cli.error(*command, "--by", "site")
    assert summarize(*command[2:])["overall"]["labelled"] == 20


def test_sentences_of_one_article_are_not_independent(cli, summarize, inputs, file):
    def margin(path, *flags):
        found = summarize(
            path, "--by", "site", "--versus", "south", "--gold-column", "gold", *flags
        )
        return np.ptp(found["groups"][0]["differences"]["A"]["interval"]) / 2

    assert margin(inputs / "sentences.csv") == pytest.approx(0.4, abs=0.03)
    file.write_text((inputs / "sentences.csv").read_text().replace("text_number", "article"))
    assert margin(file) == pytest.approx(0.1, abs=0.01)
    assert margin(file, "--cluster", "article") == margin(inputs / "sentences.csv")
    options = {"gold_column": "gold", "versus": "south", "cluster": "article"}
    row = summarize_in_python(file, "site", **options)[2]
    assert row["difference_high"] - row["difference_low"] == pytest.approx(0.8, abs=0.06)
    assert "need --gold" in cli.error("issue-framing", "summarize", file, "--cluster", "article")


def test_whole_articles_that_were_labelled_count_as_few(summarize, inputs, file):
    rows = read(inputs / "sentences.csv")
    write(
        file,
        [x | {"gold": x["gold"] * (int(x["text_number"]) <= 8), "prediction": "A"} for x in rows],
    )
    alone = summarize(file, "--gold-column", "gold", "--cluster", "sentence")["overall"]
    together = summarize(file, "--gold-column", "gold")["overall"]
    assert together["shares"] == alone["shares"]
    assert np.ptp(together["intervals"]["A"]) > 3 * np.ptp(alone["intervals"]["A"])


@pytest.mark.parametrize(
    ("name", "share", "interval"),
    [("plain", 0.195202, [0.05, 0.4]), ("by-group", 0.231970, [0.033333, 0.466667])],
)
def test_sheets_of_release_1_2_give_what_they_gave(summarize, inputs, name, share, interval):
    found = summarize(inputs / "sheet/framed.csv", "--gold", inputs / f"sheet-1.2.0/{name}.csv")
    assert found["overall"]["shares"]["Crime"] == pytest.approx(share, abs=1e-6)
    assert found["overall"]["intervals"]["Crime"] == pytest.approx(interval, abs=1e-6)


def test_marks_for_a_missing_label_may_be_named(summarize, file):
    file.write_text("prediction,gold\nNA,NA\nEU,skip\nEU,EU\nskip,\n")
    found = summarize(file, "--gold-column", "gold", "--missing", "skip")["overall"]
    assert (found["labelled"], found["counted"]) == (2, {"EU": 2 / 3, "NA": 1 / 3})
    assert [x["share"] for x in summarize_in_python(file, missing="skip")] == [2 / 3, 1 / 3]


def test_a_map_merges_predictions_probabilities_and_gold(cli, summarize, draw, file, tmp_path):
    sheet, table = write(tmp_path / "gold.csv", draw()), tmp_path / "map.csv"
    table.write_text("From;To\ncrime;Law\nRights;law\nTypo;Law\n")
    for gold in ((), ("--gold", sheet)):
        cost = summarize(file, *gold)["overall"]["shares"]["Cost"]
        found = summarize(file, *gold, "--map", table, "--map", "Cost = Money")
        assert found["overall"]["shares"] == pytest.approx({"Money": cost, "Law": 1 - cost})
        assert "do not occur: typo" in found["said"]
    command = ("issue-framing", "summarize", file, "--map")
    assert "'cost' exactly one new name" in cli.error(*command, "Cost=A", "--map", "cost=B")
    assert "'Cost' exactly one new name" in cli.error(*command, "Cost=")
    assert "The labels are Cost; Crime; Rights" in cli.error(*command, "Cos=Money")


def difference_from_the_rows(posts, sheet, frame):
    """North less south, with one λ for both, worked out without reading any file."""
    gold, model = np.array([(x["frame"] == frame, x[f"p_{frame}"]) for x in posts]).T[:, :, None]
    drawn = np.isin(np.arange(900), [int(row["id"]) for row in sheet])
    weight, shares = model_weight(gold[drawn], model[drawn]), []
    for group in ("north", "south"):
        own = np.array([row["group"] == group for row in posts])
        correction = Correction(gold[own & drawn], model[own & drawn], model[own & ~drawn], weight)
        shares.append(correction.share_in_population())
    return np.ravel(difference(*shares))


def test_versus_gives_each_other_group_its_differences(cli, summarize, draw, posts, file, tmp_path):
    sheet = draw()
    command = (file, "--gold", write(tmp_path / "gold.csv", sheet), "--by", "group")
    north, south, tiny = summarize(*command, "--versus", "South")["groups"]
    assert "differences" not in south
    for frame in FRAMES:
        found, (low, high) = north["differences"][frame], north["differences"][frame]["interval"]
        assert found["difference"] == north["shares"][frame] - south["shares"][frame]
        # The groups are alike, and the texts being a sample adds to the uncertainty in the file.
        in_file = np.hypot(*(np.ptp(group["intervals"][frame]) for group in (north, south)))
        assert low < 0 < high and high - low > 1.03 * in_file
        expected = difference_from_the_rows(posts, sheet, frame)
        assert [found["difference"], low, high] == pytest.approx(expected, abs=1e-6)
    assert (tiny["labelled"], tiny["differences"]["Cost"]["interval"]) == (0, [-1, 1])
    said = cli(
        "issue-framing", "summarize", *command, "--versus", "south", "--out", tmp_path
    ).stdout
    cost = north["differences"]["Cost"]
    figures = " +".join(f"{x:.3f}" for x in (cost["difference"], *cost["interval"]))
    assert re.search(f"north +south +Cost +{figures}", said)
    assert "allow for the texts being a sample" in " ".join(said.split())


def test_versus_without_labels_bounds_nothing_and_needs_a_group(cli, summarize, file):
    file.write_text("g,prediction\na,X\na,Y\nb,X\n")
    found = summarize(file, "--by", "g", "--versus", "a")
    assert found["groups"][1]["differences"]["Y"] == {"difference": -0.5, "interval": [-1, 1]}
    command = ("issue-framing", "summarize", file, "--versus", "c")
    assert "one of its groups: a, b" in cli.error(*command, "--by", "g")
    assert "needs --by" in cli.error(*command)


def test_the_methods_sentence_says_what_was_done(summarize, draw, file, tmp_path):
    found = summarize(file, "--gold", write(tmp_path / "gold.csv", draw()))
    assert "of the 900 texts was estimated by prediction-powered inference" in found["methods"]
    assert "random sample of 200 texts" in found["methods"]
    assert not re.search("weighted|differences", found["methods"])
    assert "Angelopoulos" in found["cite"][0]
    counted = summarize(file)
    assert ("no correction" in counted["methods"], counted["cite"]) == (True, [])


@pytest.fixture
def unequal(tmp_path):
    """A model that knows nothing, on 900 texts with 10% Cost and 100 texts with 90%."""
    rows = [
        {"id": n, "group": "big" if n < 900 else "small", "half": n % 2, "text": f"post {n}"}
        | {"frame": "Cost" if n < 90 or n >= 910 else "Crime", "prediction": "Crime"}
        for n in range(1000)
    ]
    return write(tmp_path / "unequal.csv", rows), rows


def drawn_by_group(cli, unequal, size):
    (file, rows), sheet = unequal, unequal[0].with_name("by.csv")
    cli("issue-framing", "sample", file, "--by", "group", "--size", size, "--out", sheet)
    return [x | {"gold": rows[int(x["id"])]["frame"]} for x in read(sheet)]


def test_sample_by_takes_turns_among_the_groups(cli, unequal):
    rows = drawn_by_group(cli, unequal, 101)
    groups = [row["group"] for row in rows]
    assert groups == groups[:2] * 50 and set(groups) == {"big", "small"}
    more = drawn_by_group(cli, unequal, 300)
    assert [x["id"] for x in more[:100]] == [x["id"] for x in rows]
    assert Counter(row["group"] for row in more) == {"big": 200, "small": 100}
    command = ("sample", unequal[0], "--by", "group", "--out", unequal[0].with_name("x.csv"))
    assert "too small for 2 groups" in cli.error("issue-framing", *command, "--size", 1)


def test_overall_shares_weight_a_sample_that_was_drawn_by_groups(cli, summarize, unequal, tmp_path):
    (file, posts), rows = unequal, drawn_by_group(cli, unequal, 120)[:111]
    sheet = write(tmp_path / "gold.csv", rows)
    found = summarize(file, "--gold", sheet, "--by", "group")
    big, small = (group["shares"]["Cost"] for group in found["groups"])
    assert found["overall"]["shares"]["Cost"] == pytest.approx(0.9 * big + 0.1 * small)
    low, high = found["overall"]["intervals"]["Cost"]
    assert low < 0.18 < high < 0.35
    assert "weighted by the sizes of their groups" in found["methods"]
    assert summarize(file, "--gold", sheet)["overall"] == found["overall"]
    halves = summarize(file, "--gold", sheet, "--by", "half")["groups"]
    assert [x["intervals"]["Cost"][0] < 0.18 < x["intervals"]["Cost"][1] for x in halves] == [
        True
    ] * 2

    joined = write(tmp_path / "joined.csv", with_gold(posts, rows))
    guessed = summarize(joined, "--gold-column", "gold", "--by", "group")
    assert guessed["overall"]["shares"] == pytest.approx(found["overall"]["shares"])
    keys = {int(row["id"]): row["sample_key"] for row in rows}
    write(joined, [x | {"sample_key": keys.get(x["id"])} for x in with_gold(posts, rows)])
    keyed = summarize(joined, "--gold-column", "gold")["overall"]
    assert keyed["shares"] == pytest.approx(found["overall"]["shares"])


def test_a_draw_by_groups_needs_every_group_and_no_other_rows(cli, unequal, tmp_path):
    (file, _), rows, sheet = unequal, drawn_by_group(cli, unequal, 40), tmp_path / "gold.csv"
    command = ("issue-framing", "summarize", file, "--gold", sheet)
    write(sheet, [row for row in rows if row["group"] == "big"])
    assert "has 1,000 texts, but the groups of the labelled rows had 900" in cli.error(*command)
    cli("issue-framing", "sample", file, "--size", 60, "--out", tmp_path / "plain.csv")
    write(sheet, [*rows, read(tmp_path / "plain.csv")[-1] | {"gold": "Crime"}])
    assert "not all from one draw by groups" in cli.error(*command)


@pytest.mark.parametrize(("frame", "written"), [("Other", "No frame"), ("No frame", "other")])
def test_other_and_no_frame_are_one(summarize, file, frame, written):
    lines = (
        f"a,Cost,.8,.2,Cost\nb,{frame},.3,.7,{written}\nc,Cost,.6,.4,{frame}\nd,Cost,.9,.1,none\n"
    )
    file.write_text(f"text,prediction,p_Cost,p_{frame},gold\n{lines}")
    found = summarize(file, "--gold-column", "gold")
    assert found["overall"]["shares"] == {frame: 0.75, "Cost": 0.25}
    renamed = summarize(file, "--gold-column", "gold", "--map", f"{frame}=Rest")
    assert renamed["overall"]["shares"] == {"Rest": 0.75, "Cost": 0.25}


def test_a_model_with_both_other_and_no_frame_keeps_them_apart(summarize, file):
    file.write_text("text,prediction,gold\na,Other,Other\nb,No frame,No frame\n")
    shares = summarize(file, "--gold-column", "gold")["overall"]["shares"]
    assert shares == {"Other": 0.5, "No frame": 0.5}


def test_groups_that_differ_by_case_are_one(summarize, inputs):
    groups = summarize(inputs / "groups-by-case.csv", "--by", "region", "--versus", "NORTH")[
        "groups"
    ]
    assert [(x["group"], x["rows"]) for x in groups] == [("North", 18), ("South", 6)]


def test_years_are_dates_if_the_period_is_a_year(summarize, inputs, file):
    for flags in ((), ("--period", "year")):
        assert (
            summarize(inputs / "years.csv", "--by", "year", *flags)["groups"][0]["group"] == "2004"
        )
    file.write_text("site,year,prediction\na,2004,X\na,2006.0,X\n")
    found = summarize(file, "--by", "site", "--by", "year", "--period", "year")
    assert [group["group"] for group in found["groups"]] == ["a / 2004", "a / 2006"]


DATES = "date,outlet,prediction\n2023-12-30,a,X\n2023-12-31,b,Y\n2024-04-02,a,X\n2024-04-02,b,X\n"


@pytest.mark.parametrize(
    ("period", "rows"),
    [
        ("day", {"2023-12-30": 1, "2023-12-31": 1, "2024-04-02": 2}),
        ("month", {"2023-12": 2, "2024-04": 2}),
        ("quarter", {"2023-Q4": 2, "2024-Q2": 2}),
        ("year", {"2023": 2, "2024": 2}),
    ],
)
def test_dates_are_grouped_by_period(summarize, file, period, rows):
    file.write_text(DATES)
    groups = summarize(file, "--by", "date", "--period", period)["groups"]
    assert [(group["group"], group["rows"]) for group in groups] == list(rows.items())


def test_two_columns_are_crossed_and_compared_within_periods(cli, summarize, file, tmp_path):
    file.write_text(DATES)
    command = (file, "--by", "outlet", "--by", "date", "--period", "year")
    groups = summarize(*command, "--versus", "a")["groups"]
    assert [(x["group"], x.get("versus"), x["shares"]["X"]) for x in groups] == [
        ("a / 2023", None, 1),
        ("a / 2024", None, 1),
        ("b / 2023", "a / 2023", 0),
        ("b / 2024", "a / 2024", 1),
    ]
    assert groups[2]["by"] == {"outlet": "b", "date": "2023"}
    assert groups[2]["differences"]["X"]["difference"] == -1
    table = read(tmp_path / "framed-by-outlet-date.shares.csv")
    assert list(table[2].items())[:3] == [("outlet", "b"), ("date", "2023"), ("rows", "1")]
    groups = summarize(*command, "--versus", "b / 2023")["groups"]
    assert [x.get("versus") for x in groups] == ["b / 2023", "b / 2023", None, "b / 2023"]
    refused = ("issue-framing", "summarize", file)
    assert "needs --by" in cli.error(*refused, "--period", "day")
    assert "column 'outlet'" in cli.error(*refused, "--by", "outlet", "--period", "day")


def test_eleven_years_are_drawn_whole_on_a_time_axis(cli, file, tmp_path, monkeypatch):
    months = np.delete(np.arange("2010-01", "2021-01", dtype="datetime64[M]"), [5, 6, 7])
    rows = [
        {"date": f"{month}-15", "text": f"{month} {n}", "prediction": "AAB"[n]}
        | {"gold": "BA"[n] if n < 2 else ""}
        for month in months
        for n in range(3)
    ]
    figures = []
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda x, *_, **__: figures.append(x))
    flags = ("--by", "date", "--gold-column", "gold", "--out", tmp_path)
    groups = cli.json("issue-framing", "summarize", write(file, rows), *flags)["groups"]
    assert [group["rows"] for group in groups] == [3] * 129
    panel = figures[0].axes[0]
    dates, shares = map(np.array, panel.lines[1].get_data())
    assert list(dates[~np.isnan(shares)]) == list(months)
    assert np.flatnonzero(np.isnan(shares)).tolist() == [5, 6, 7]
    assert len(panel.collections[0].get_paths()) == 2  # the band, on either side of the gap


def test_day_counts_of_unknown_origin_are_refused(cli, inputs):
    command = ("issue-framing", "summarize", inputs / "stata-day-counts.csv", "--by", "date")
    assert "1960" in cli.error(*command)


def test_the_function_gives_the_commands_tidy_table(summarize, draw, file, posts, tmp_path):
    rows, tidy = draw(), tmp_path / "tidy.json"
    sheet = write(tmp_path / "gold.csv", rows)
    found = summarize(file, "--gold", sheet, "--by", "group", "--versus", "south", "--tidy", tidy)
    table = summarize_in_python(file, by="group", gold=sheet, versus="south")
    assert table == json.loads(tidy.read_text())
    assert table == summarize_in_python(posts, ["group"], gold=rows, versus="south")
    assert [row["group"] for row in table[::3]] == ["(all)", "north", "south", "tiny"]
    north = found["groups"][0]
    (low, high), compared = north["intervals"]["Crime"], north["differences"]["Crime"]
    assert table[3] == {
        "group": "north",
        "frame": "Crime",
        "share": north["shares"]["Crime"],
        "low": low,
        "high": high,
        "counted": north["counted"]["Crime"],
        "rows": 599,
        "labelled": north["labelled"],
        "versus": "south",
        "difference": compared["difference"],
        **dict(zip(("difference_low", "difference_high"), compared["interval"], strict=True)),
    }
    merged = summarize_in_python(posts, map={"cost": "All", "Crime": "All", "Rights": "All"})
    assert [(row["frame"], row["share"]) for row in merged] == [("All", 1)]
    with pytest.raises(ValueError, match="a list of mappings or a path"):
        summarize_in_python({"prediction": ["A"]})


def test_from_a_data_frame_of_texts_to_corrected_shares(cli, tests_folder, sample, tmp_path):
    pandas = pytest.importorskip("pandas")
    model = tests_folder / "formats/framing-model-2.safetensors"
    posts = pandas.read_csv(sample / "posts.csv", parse_dates=["date"])
    posts["gold"] = posts["frame"].sample(40, random_state=1)
    posts.loc[3, "text"], posts.loc[4, "date"] = None, pandas.NaT
    options = {"by": "date", "period": "quarter", "gold_column": "gold", "versus": "2024-Q1"}
    found = summarize_in_python(posts, classifier=FrameClassifier.load(model), **options)
    posts.to_csv(tmp_path / "posts.csv", index=False)
    cli("issue-framing", "predict", model, tmp_path / "posts.csv", "--out", tmp_path / "p.csv")
    expected = pandas.DataFrame(summarize_in_python(tmp_path / "p.csv", **options))
    pandas.testing.assert_frame_equal(found, expected, atol=1e-4)
    assert list(found["date"].unique()) == ["(all)", "2024-Q1", "2024-Q2", "(blank)"]
    assert "prediction-powered" in found.attrs["methods"]


def test_slipped_keys_are_refused_and_an_edited_text_is_not(cli, summarize, inputs, tmp_path):
    framed, filled = inputs / "sheet/framed.csv", inputs / "sheet/filled.csv"
    command = ("issue-framing", "summarize", framed, "--gold")
    error = cli.error(*command, inputs / "sheet/keys-slipped.csv")
    assert "line 24: the text belongs to another sample_key" in error
    rows = read(filled)
    rows[0]["text"], rows[1]["text"] = rows[1]["text"], rows[0]["text"]
    assert "line 2: " in cli.error(*command, write(tmp_path / "swapped.csv", rows))
    rows = read(filled)
    rows[2]["text"] += " (sic)"
    found = summarize(framed, "--gold", write(tmp_path / "edited.csv", rows))
    assert found["overall"] == summarize(framed, "--gold", filled)["overall"]


@pytest.mark.parametrize(
    ("place", "value"), [(11, 0.3), (11, 0.004), (11, 12), (11, "n.s."), (6, 0.3)]
)
def test_a_users_p_value_is_no_frame(summarize, inputs, file, place, value):
    rows = [list(row.items()) for row in read(inputs / "sheet/framed.csv")]
    write(file, [dict([*row[:place], ("p_value", value), *row[place:]]) for row in rows])
    for gold in ((), ("--gold", inputs / "sheet/filled.csv")):
        expected = summarize(inputs / "sheet/framed.csv", *gold)
        for path in (file, inputs / "extra-p-column.csv"):
            found = summarize(path, *gold)
            assert (found["overall"], found["share_of"]) == (
                expected["overall"],
                expected["share_of"],
            )


def test_several_predicted_frames_show_that_a_model_is_multi_label(summarize, inputs):
    found = summarize(inputs / "two-frames-multi-label.csv")
    assert (found["overall"]["shares"], found["share_of"]) == ({"Money": 1, "Crime": 0.5}, "texts")


@pytest.mark.parametrize("rename", [str.upper, str.lower, lambda x: x.replace("_", " ").title()])
def test_columns_that_a_statistics_program_renamed_are_still_read(cli, inputs, file, rename):
    def renamed(name):
        return [{rename(x): y for x, y in row.items()} for row in read(inputs / name)]

    gold = inputs / "sheet/filled.csv"
    expected = summarize_in_python(inputs / "sheet/framed.csv", gold=gold)
    assert summarize_in_python(renamed("sheet/framed.csv"), gold=gold) == expected
    found = summarize_in_python(renamed("two-frames-multi-label.csv"))
    assert [row["share"] for row in found] == [1, 0.5]
    sheet = file.with_name("s.csv")
    write(file, renamed("sheet/framed.csv"))
    cli("issue-framing", "sample", file, "--size", 1, "--out", sheet)
    assert " ".join(read(sheet)[0]).lower() == "sample_key id date group text gold"


def test_predictions_that_a_pandas_user_added_are_corrected(posts, draw):
    pandas = pytest.importorskip("pandas")
    rows = [row | {"wave": 1.0 + row["id"] % 2} for row in with_gold(posts, draw())]
    table = pandas.DataFrame(rows).replace({"gold": {"": None, "NA": pandas.NA}})
    table = table.astype({"prediction": "category"}).sample(frac=1, random_state=1)
    found = summarize_in_python(table, "wave", gold_column="gold", versus=table["wave"].min())
    expected = summarize_in_python(rows, "wave", gold_column="gold", versus=1)
    pandas.testing.assert_frame_equal(found, pandas.DataFrame(expected))
    assert found["versus"].dropna().tolist() == ["1"] * 3


def test_a_seed_draws_the_rows_that_it_drew_in_release_1_1(cli, inputs, tmp_path):
    sheet = tmp_path / "sheet.csv"
    cli(
        "issue-framing",
        "sample",
        inputs / "sheet/framed.csv",
        "--size",
        40,
        "--seed",
        1,
        "--out",
        sheet,
    )
    assert read(sheet) == [row | {"gold": ""} for row in read(inputs / "sheet/filled.csv")]


def test_texts_without_a_frame_count_even_if_the_probabilities_were_deleted(summarize, tmp_path):
    cells = [("Cost", "multi-label"), ("Cost; Crime", "multi-label"), *[("", "multi-label")] * 2]
    rows = [{"text": "a", "prediction": x, "model_kind": y} for x, y in [*cells, ("", "")]]
    found = summarize(write(tmp_path / "kind.csv", rows))
    assert found["overall"]["shares"] == {"Cost": 0.5, "Crime": 0.25}


def test_tiny_p_values_are_no_frame(summarize, posts, tmp_path):
    rows = [row | {"p_value": 1e-8} for row in posts]
    found = summarize(write(tmp_path / "p.csv", rows), "--gold-column", "frame")
    assert sorted(found["overall"]["shares"]) == FRAMES
