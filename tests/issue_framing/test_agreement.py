"""`agreement` and `score` on files whose rows must first be paired."""

import csv
import random
from itertools import chain, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from experiment_kit.user_files import write_rows
from issue_framing.applied.analysis.agreement import agreement, alpha, kappa, reliability

# The four observers of Krippendorff's usual example. The `krippendorff` package, 0.9.0, gives this.
CODERS, ALPHA = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."], 0.743421052631579
COMMAND = ("issue-framing", "agreement")
POSTS = [
    ("The toll makes every trip cost more.", "Economy"),
    ("Two men were arrested after the robbery.", "Crime"),
    ("The clinic has too few nurses.", "Health"),
    ("Rents went up while wages stayed flat.", "Economy"),
    ("A thief was sent to prison for a year.", "Crime"),
    ("Doctors warn that the flu is spreading.", "Health"),
]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def columns(names):
    return [word for name in names for word in ("--column", name)]


def score(gold, predictions):
    return "issue-framing", "score", "--gold", gold, "--predictions", predictions


@pytest.fixture
def save(tmp_path):
    return lambda name, header, rows: write(tmp_path / f"{name}.csv", header, rows)


def singles(letters):
    return [() if letter == "." else tuple(letter) for letter in letters]


# The statistics.


def test_kappa_and_f_of_two_coders():
    scores = agreement(singles("AAAABBBCC.A"), singles("AAABBBCCCA."))
    assert scores["sentences"] == 9
    assert scores["kappa"] == pytest.approx((7 / 9 - 27 / 81) / (1 - 27 / 81))
    assert scores["kappa_by_label"] == pytest.approx({"A": 10 / 13, "B": 1 / 2, "C": 8 / 11})
    assert scores["macro_f_first_as_gold"] == pytest.approx((6 / 7 + 2 / 3 + 4 / 5) / 3)


def test_with_several_labels_kappa_is_the_mean_over_labels_and_f_depends_on_who_is_gold():
    scores = agreement(singles(["AB", "A", "B", "B"]), singles("AABA"))
    assert scores["kappa_by_label"] == pytest.approx({"A": 0.5, "B": 0.2})
    assert scores["kappa"] == pytest.approx(0.35)
    assert scores["macro_f_first_as_gold"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert scores["macro_f_second_as_gold"] == pytest.approx((4 / 5 + 2 / 3) / 2)


def test_kappa_of_several_coders_is_the_mean_over_the_pairs_that_overlap():
    scores = reliability([singles("AABB...."), singles("ABBBAABB"), singles("....AABB")])
    assert {x["coders"]: x["kappa"] for x in scores["pairs"]} == {(1, 2): 0.5, (2, 3): 1}
    assert scores["kappa"] == 0.75


def test_what_is_undefined_is_null_and_left_out_of_a_mean(cli, inputs):
    command = (*COMMAND, inputs / "undefined-kappa.csv")
    scores = cli.json(*command, *columns("abc"))
    assert (scores["kappa"], [pair["kappa"] for pair in scores["pairs"]]) == (0, [None, 0])
    scores = cli.json(*command, *columns("ab"))
    assert (scores["alpha"], scores["kappa"], scores["alpha_by_label"]) == (None, None, {"X": None})
    assert "α undefined\nCohen's κ undefined" in cli(*command, *columns("ab")).stdout


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_kappa_is_scikit_learns(pairs):
    is_defined = len(set(chain(*pairs))) > 1
    expected = pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True))) if is_defined else None
    assert kappa(pairs) == expected


def test_alpha_of_columns_with_missing_labels(cli, tmp_path):
    lines = [",".join(unit).replace(".", "") for unit in zip(*CODERS, strict=True)]
    table = "\n".join(["a,b,c,d", *lines])
    scores = cli.json(*COMMAND, "-", *columns("abcd"), stdin=table)
    assert (scores["coders"], scores["sentences"], len(scores["pairs"])) == (4, 11, 6)
    assert scores["alpha"] == pytest.approx(ALPHA)
    assert "a --column for each" in cli.error(*COMMAND, tmp_path / "all.csv")


def test_alpha_of_files_that_lack_rows(cli, save):
    files = [
        save(name, "gold,id", sorted((x, unit) for unit, x in enumerate(labels) if x != "."))
        for name, labels in enumerate(CODERS)
    ]
    assert cli.json(*COMMAND, *files)["alpha"] == pytest.approx(ALPHA)
    result = cli(*COMMAND, *files)
    assert "4 coders" in result.stdout
    assert "1 rows match no other coder's row" in result.stderr
    files[0].write_text("gold,id\n1,0\n2,0\n")
    assert "the id '0' is repeated" in cli.error(*COMMAND, *files)


def test_with_several_labels_alpha_is_the_mean_over_labels(cli, tmp_path):
    (tmp_path / "a.txt").write_text("A; B\nA\nB\nB\n")
    (tmp_path / "b.txt").write_text("B; A\nA; B\nB\nB\n")
    scores = cli.json(*COMMAND, tmp_path / "a.txt", tmp_path / "b.txt")
    assert (scores["alpha_by_label"], scores["alpha"]) == ({"A": 1, "B": 0}, 0.5)


@given(st.lists(st.lists(st.integers(0, 3), min_size=2), min_size=1))
def test_alpha_ignores_order_and_is_1_only_without_dissent(units):
    assert alpha(units) == pytest.approx(alpha([unit[::-1] for unit in units[::-1]]))
    assert (alpha(units) in (1, None)) == all(len(set(unit)) == 1 for unit in units)


# Pairing.


@pytest.mark.parametrize(
    ("folder", "rows", "said"),
    [
        ("sheets-sorted", 40, "paired by sample_key."),
        ("ids-rounded", 40, "paired by text."),
        ("ids-renumbered", 40, "paired by text."),
    ],
)
def test_coders_who_agree_on_everything(cli, inputs, folder, rows, said):
    for files in permutations((inputs / folder).iterdir()):
        scores = cli.json(*COMMAND, *files)
        assert (scores["alpha"], scores["kappa"], scores["sentences"]) == (1, 1, rows)
        assert cli.json(*score(*files))["micro_f"] == 1
        assert said in cli(*COMMAND, *files).stderr


def numbered(identifier=str, text=str):
    return [(identifier(n), text(post), label) for n, (post, label) in enumerate(POSTS, 8)]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("id,text,label", numbered(lambda n: f"{n:03}")),
        ("id,text,label", numbered(float)),
        ("id,text,label", numbered(lambda n: n + 100)),
        ("id,text,label", numbered(lambda n: n + 1)),
        ("id,text,label", numbered(lambda n: "" if n == 9 else n)),
        ("id,text,label", numbered(lambda n: n // 2)),
        ("id,text,label", numbered(text=str.upper)),
        ("id,comment,label", numbered(text=lambda text: "not sure about this")),
        ("number,text,label", numbered(text=lambda text: text.replace(".", "．"))),
    ],
)
def test_damaged_ids_and_texts(cli, save, header, rows):
    files = save("a", "id,text,label", numbered()), save("b", header, rows[::-1])
    scores = cli.json(*COMMAND, *files)
    assert (scores["alpha"], scores["sentences"]) == (1, 6)


def test_keys_under_other_names_must_be_named(cli, inputs, save):
    rows = [(n, label) for n, _, label in numbered()]
    files = save("a", "item,label", rows), save("b", "Item,label", rows[::-1])
    assert "do not match by sample_key, id or text" in cli.error(*COMMAND, *files)
    assert cli.json(*COMMAND, *files, "--id-column", "item")["alpha"] == 1
    workbooks = (inputs / "coders-other-order").iterdir()
    assert cli.json(*COMMAND, *workbooks, "--id-column", "Segment")["alpha"] == 1


def test_only_ids_with_the_same_name_are_compared_and_they_must_agree(cli, save):
    rows = [(n, label) for n, _, label in numbered()]
    first = save("a", "id,post_id,label", [(21 - int(n), n, label) for n, label in rows])
    assert cli.json(*COMMAND, first, save("b", "post_id,label", rows))["alpha"] == 1
    second = save("b", "id,post_id,label", [(n, n, label) for n, label in rows])
    assert "id and post_id pair different rows" in cli.error(*COMMAND, first, second)


@pytest.mark.parametrize("edit", [lambda x: x[::-1], lambda x: x.replace("flu", "influenza")])
def test_equal_ids_of_different_texts_are_refused_unless_the_user_insists(cli, save, edit):
    files = save("a", "id,text,label", numbered()), save("b", "id,text,label", numbered(text=edit))
    for command in ((*COMMAND, *files), score(*files)):
        assert "stands beside different texts; name the column" in cli.error(*command)
    assert cli.json(*COMMAND, *files, "--id-column", "id")["alpha"] == 1
    assert cli.json(*score(*files), "--by-position")["micro_f"] == 1
    assert "no column 'unit'" in cli.error(*COMMAND, *files, "--id-column", "unit")


def test_copies_of_a_text_are_paired_only_if_their_order_cannot_matter(cli, save):
    gold = save("gold", "text,label", [("yes", "A"), ("yes", "B"), ("no", "B")])
    steady = save("steady", "text,label", [("no", "B"), ("yes", "A"), ("yes", "A")])
    assert cli.json(*score(gold, steady))["micro_f"] == pytest.approx(2 / 3)
    varied = save("varied", "text,label", [("yes", "B"), ("yes", "A"), ("no", "B")])
    assert "line 3: the text 'yes' is repeated" in cli.error(*score(gold, varied))
    fewer = save("fewer", "text,label", [("yes", "A"), ("no", "B")])
    assert "the text 'yes' is repeated" in cli.error(*COMMAND, gold, fewer)


def test_an_articles_id_and_a_sentence_may_identify_a_row_together(cli, save):
    rows = [(1, "yes", "A"), (1, "no", "B"), (2, "yes", "B"), (2, "no", "A")]
    files = save("a", "id,text,label", rows), save("b", "id,text,label", rows[::-1])
    assert cli.json(*COMMAND, *files)["alpha"] == 1


def test_only_a_bare_list_is_paired_by_position_unasked(cli, save):
    keyed, bare = save("a", "id,label", [(1, "A"), (2, "B")]), save("c", "label", ["A", "B"])
    assert cli.json(*COMMAND, keyed, bare)["alpha"] == 1
    other = save("b", "id,label", [(2, "B"), (1, "A")])
    assert "--by-position" in cli.error(*COMMAND, keyed, other, bare)
    assert "3 rows, but" in cli.error(*COMMAND, keyed, save("d", "label", "ABA"))


@pytest.mark.parametrize(
    ("headers", "row", "cause"),
    [
        (("id", "id"), lambda n: ["1.23457E+18"], "is repeated"),
        (("id", "item"), lambda n: [f"post-{n}"], "do not match"),
        (("article,part", "article,part"), lambda n: divmod(int(n), 2), "do not match"),
    ],
)
def test_files_with_no_usable_key_are_refused(cli, save, headers, row, cause):
    rows = [(*row(n), label) for n, _, label in numbered()]
    files = save("a", f"{headers[0]},label", rows), save("b", f"{headers[1]},label", rows)
    for order in permutations(files):
        assert cause in cli.error(*COMMAND, *order)
    assert cli.json(*COMMAND, *files, "--by-position")["alpha"] == 1


def test_rows_that_keep_their_number_by_chance_do_not_stand_for_the_file(cli, save):
    copied = [*POSTS, (POSTS[0][0], "Crime")]
    tables = [[(n, *row) for n, row in enumerate(x)] for x in (copied, copied[::-1])]
    files = save("a", "id,text,label", tables[0]), save("b", "id,text,label", tables[1])
    assert "different texts" in cli.error(*COMMAND, *files)


def test_score_needs_the_same_items_in_both_files(cli, save):
    whole, part = save("a", "id,text,label", numbered()), save("b", "id,text,label", numbered()[1:])
    for files in permutations([whole, part]):
        assert "a.csv, line 2: this item is not in" in cli.error(*score(*files))


def test_rows_with_no_text_or_no_id_do_not_stop_a_score(cli, save):
    rows = [("", "A"), ("yes", "A"), ("", "B")]
    guesses = save("b", "text,prediction,note", [("yes", "A", "x"), ("", "", "x"), ("", "", "x")])
    assert cli.json(*score(save("a", "text,label", rows), guesses))["micro_f"] == 1 / 3
    with_note = save("a", "id,text,label", [("", "Coded in May", ""), *numbered()])
    assert cli.json(*score(with_note, save("b", "id,text,label", numbered())))["micro_f"] == 1


LABELS = st.sampled_from(["Crime", "crime", "Health", "Health care", "Tax", "NA", ""])


@settings(max_examples=25)
@given(
    units=st.lists(st.tuples(LABELS, LABELS, LABELS), max_size=8),
    key=st.sampled_from(["sample_key", "id", "text"]),
    seed=st.integers(0, 1000),
)
def test_no_order_of_files_or_keyed_rows_changes_a_result(cli, tmp_path_factory, units, key, seed):
    folder, shuffler = tmp_path_factory.mktemp("orders"), random.Random(seed)
    units = list(enumerate([("Tax", "Tax", "Crime"), ("Crime", "Tax", "Crime"), *units]))

    def results(shuffle):
        files = []
        for coder in range(3):
            rows = [(f"unit {number}", labels[coder]) for number, labels in units]
            shuffle(rows)
            files.append(write(folder / f"{coder}.csv", f"{key},label", rows))
        scores = cli.json(*score(*files[:2]))
        shuffle(files)
        found = cli.json(*COMMAND, *files)
        return scores, found["alpha_by_label"], [found[x] for x in ("alpha", "kappa", "sentences")]

    before, after = results(lambda items: None), results(shuffler.shuffle)
    assert after[0] == before[0]
    assert after[1] == pytest.approx(before[1])
    assert after[2] == pytest.approx(before[2])


# Layouts and labels.


@pytest.mark.parametrize("mark", ["#", "NA", "n/a", "n.a.", "?", "??", ".", "-", "---", "#N/A"])
def test_marks_for_a_missing_label(cli, inputs, tmp_path, mark):
    file = tmp_path / "marked.csv"
    file.write_text((inputs / "missing-mark.csv").read_text().replace("#", mark))
    scores = cli.json(*COMMAND, file, *columns("abc"))
    assert (scores["alpha"], list(scores["alpha_by_label"])) == (1, ["1", "2", "3"])
    assert f"{mark!r} is read as a missing label" in scores["warnings"][0]


def test_the_user_may_name_the_marks(cli, save):
    file = save("both", "label,pred", [("NA", "NA"), ("EU", "EU"), ("-99", "EU"), ("EU", "-99.0")])
    scores = cli.json(*COMMAND, file, *columns(["label", "pred"]), "--missing=-99")
    assert (scores["alpha_by_label"], scores["warnings"]) == ({"EU": 1, "NA": 1}, [])
    assert cli.json(*score(file, file), "--missing=-99")["micro_f"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_first_row_of_labels_is_not_lost_as_the_header(cli, inputs, tmp_path, suffix):
    first, *rows = csv.reader((inputs / "no-header.csv").read_text().splitlines())
    write_rows(file := tmp_path / f"coders{suffix}", first, rows)
    command = (*COMMAND, file, *columns("12"))
    assert "give --no-header" in cli.error(*command)
    scores = cli.json(*command, "--no-header")
    assert (scores["sentences"], scores["alpha"]) == (10, pytest.approx(0.568, abs=5e-4))
    write_rows(file, ["1", "2"], [first, *rows])
    assert cli.json(*command, "--header") == scores


def test_a_row_for_each_text_and_coder(cli, inputs, save):
    command = (*COMMAND, inputs / "coders-long.csv", "--coder-column", "coder_id")
    scores = cli.json(*command, "--unit-column", "post_id")
    assert (scores["alpha"], scores["coder_names"]) == (pytest.approx(0.712, abs=5e-4), ["1", "2"])
    assert cli.json(*command) == scores
    rows = [
        (unit, x, y) for x, row in zip("wxyz", CODERS, strict=True) for unit, y in enumerate(row)
    ]
    flags = ("--coder-column", "who", "--unit-column", "unit", "--column", "value")
    found = cli.json(*COMMAND, save("long", "unit,who,value", rows[::-1]), *flags)
    assert found["alpha"] == pytest.approx(ALPHA)
    twice = save("long", "unit,who,value", [*rows, (0, "w", 2)])
    assert "the unit '0' is repeated" in cli.error(*COMMAND, twice, *flags)


def test_labels_that_begin_alike_stay_apart_unless_they_are_mapped(cli, inputs):
    files = inputs / "label-prefix/a.csv", inputs / "label-prefix/b.csv"
    scores = cli.json(*COMMAND, *files)
    assert scores["alpha"] == pytest.approx(0.233, abs=5e-4)
    assert "Only one coder uses 'Support', 'Support withdrawn'" in scores["warnings"][0]
    assert cli.json(*score(*files))["micro_f"] == 0.5
    merged = ("--map", "support withdrawn=Support")
    assert cli.json(*COMMAND, *files, *merged)["alpha"] == 1
    assert cli.json(*score(*files), *merged)["macro_f"] == 1
    assert cli.json(*COMMAND, *(inputs / "labels-alike").iterdir())["kappa"] == pytest.approx(1 / 3)


def test_codes_whose_zeros_a_spreadsheet_dropped(cli, save):
    files = save("a", "label", zip(["01", "02", "10"])), save("b", "label", zip([1, 2, 10]))
    for order in permutations(files):
        assert cli.json(*COMMAND, *order)["alpha_by_label"] == {"01": 1, "02": 1, "10": 1}
        assert cli.json(*score(*order))["macro_f"] == 1


def test_a_predicted_label_that_gold_lacks_is_named(cli, save):
    file = save("both", "label,pred", [("Crime", "Crime"), ("Tax", "skip"), ("Tax", "Tax")])
    scores = cli.json(*score(file, file))
    assert (scores["micro_f"], scores["macro_f"]) == pytest.approx((2 / 3, (1 + 2 / 3) / 3))
    assert "skip. They are always wrong" in scores["warnings"][0]


def test_predictions_for_texts_that_the_model_trained_on_do_not_count(cli, save):
    """The first model is right only about its training texts. The second trained on none."""
    header = "id,gold,prediction,trained_on,prediction_2,trained_on_2"
    cells = zip("ABABAB", "ABABBA", ["yes"] * 2 + ["no"] * 4, strict=True)
    rows = [(number, *each, each[1], "no") for number, each in enumerate(cells)]
    file, first = save("framed", header, rows), ("--prediction-column", "prediction")
    assert cli.json(*score(file, file), *first)["micro_f"] == 2 / 4
    assert cli.json(*score(file, file))["micro_f"] == 4 / 6
    found = cli.json(*COMMAND, file, *columns(["gold", "prediction"]))
    assert (found["sentences"], found["kappa"]) == (4, 0)
    file = save("framed", header, rows[:3])  # No text with the label B is left.
    assert cli.json(*score(file, file), *first)["macro_f"] == 1
    file = save("framed", header, rows[:2])
    assert "trained on all the labelled texts" in cli.error(*score(file, file), *first)


def test_coders_may_be_named_like_labels(cli, save):
    def command(*names):
        return *COMMAND, save("both", ",".join(names), ["AA", "BB", "AB"]), *columns(names)

    assert "both a column's name and a label" in cli.error(*command("A", "Z"))
    assert cli.json(*command("A", "B"), "--header")["sentences"] == 3
    assert cli.json(*command("a", "b"))["sentences"] == 3


def test_a_models_column_is_not_taken_for_a_coders(cli, save):
    files = [save(x, "id,prediction,gold", [(1, "A", x), (2, "B", "A")]) for x in "AB"]
    assert "has both predictions and labels" in cli.error(*COMMAND, *files)
    assert cli.json(*COMMAND, *files, "--column", "gold")["kappa"] == 0


def test_row_numbers_do_not_contradict_ids(cli, save):
    rows = [(f"post{number}", label) for number, (_, label) in enumerate(POSTS)]
    first = save("a", "row,id,label", [(n, *row) for n, row in enumerate(rows)])
    second = save("b", "row,id,label", [(n, *row) for n, row in enumerate(rows[::-1])])
    assert cli.json(*COMMAND, first, second)["alpha"] == 1


def test_a_models_other_is_the_golds_no_frame_unless_gold_has_both(cli, save):
    gold = save("gold", "id,gold", enumerate(["No frame", "Tax", "No frame", "Tax"]))
    model = save("model", "id,prediction", enumerate(["Other", "Tax", "Other", "Tax"]))
    both = save("both", "id,gold", enumerate(["No frame", "Tax", "Other", "Tax"]))
    assert cli.json(*score(gold, model))["macro_f"] == 1
    assert cli.json(*score(both, model))["micro_f"] == 0.75


def test_options_that_would_be_ignored_are_refused(cli, inputs):
    long = (*COMMAND, inputs / "coders-long.csv", "--coder-column", "coder_id")
    assert "at most one --column" in cli.error(*long, "--second-column", "frame")
    wide = (*COMMAND, inputs / "missing-mark.csv")
    assert "--id-column has no effect" in cli.error(*wide, *columns("ab"), "--id-column", "c")
    assert "do not occur: 4" in cli.error(*wide, *columns("ab"), "--map", "4=3")
    command = score(inputs / "posts.csv", inputs / "posts.csv")
    assert "--classes has no effect" in cli.error(*command, "--classes", "A;B")
    assert "--split has no effect" in cli.error(*command, "--split", "dev")
    assert "--data has no effect" in cli.error(*command, "--data", inputs)
    assert "against itself" in cli.error(*command)
