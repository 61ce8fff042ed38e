"""`arct diff` on logs of the original code, on runs.csv and on results folders."""

import pytest

from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.original import logs
from experiment_kit.report.run_list import run_row, write_run_list
from experiment_kit.runs import departures
from experiment_kit.runs.departures import MADE_UP, OWN_DATA, Departure
from tests.made_up_records import COMMON, arct_run, framing_run, results_of, write_folder

NEAR, FAR = [0.60, 0.61, 0.62], [0.50, 0.51, 0.52]
SUBSET = Departure("fewer pairs", "5", "942,069")


def write_log(path, experiments):
    rows = [f"{name},{score}" for name, scores in experiments.items() for score in scores]
    path.write_text("\n".join(["experiment_name,test_acc", *rows]) + "\n")
    return path


def records_of(scores, name="r100fwcomp", **more):
    usual = COMMON | {"name": name, "settings": vars(EXPERIMENTS[name])}
    return [
        usual | arct_run(score - 0.1, published=score) | {"seed": seed} | more
        for seed, score in enumerate(scores, 1)
    ]


def diff(cli, *arguments, status=0):
    return cli.json("arct", "diff", *arguments, status=status)["experiments"]


def test_two_logs_are_compared_by_welchs_test(cli, tmp_path):
    theirs = write_log(tmp_path / "a.csv", {"r100fwcomp": NEAR})
    (row,) = diff(cli, theirs, write_log(tmp_path / "b.csv", {"r100fwcomp": FAR}), status=1)
    assert (row["verdict"], row["p"]) == ("differs", pytest.approx(0.000255, abs=1e-6))
    assert diff(cli, theirs, theirs)[0]["verdict"] == "no clear difference"
    (row,) = diff(cli, theirs, write_folder(tmp_path, records_of([0.6])))
    assert (row["our_mean"], row["verdict"]) == (0.6, "no test")


def test_rows_that_the_report_sets_aside_are_not_used(cli, tmp_path):
    experiments = {"t512fwcompcHalf": [0.59] * 200 + [0.53, 0.55] * 100 + [0.9] * 23}
    theirs = write_log(tmp_path / "log.csv", experiments)
    ours = write_folder(tmp_path, records_of([0.53, 0.54, 0.55], "t512fwcompcHalf"))
    (row,) = diff(cli, theirs, ours)
    assert (row["original_mean"], row["original_runs"]) == (pytest.approx(0.54), 200)


def test_the_earlier_log_meets_our_held_out_scores_and_loses_its_copies(cli, tmp_path):
    theirs = write_log(
        tmp_path / "log.csv", dict.fromkeys(["t512fwcomp", *logs.EARLIER_COPIES], FAR)
    )
    ours = write_folder(tmp_path, records_of(NEAR, "t512fwcomp") + records_of(NEAR, "compX"))
    (row,) = diff(cli, theirs, ours)
    assert (row["protocol"], row["our_mean"]) == ("held-out", pytest.approx(0.51))
    assert diff(cli, theirs, ours, "--protocol", "published", status=1)[0]["verdict"] == "differs"


@pytest.mark.parametrize(
    ("departure", "has_p", "words"),
    [
        ({"departures": [MADE_UP]}, False, "made-up sample data"),
        ({"departures": [OWN_DATA]}, False, "your own data"),
        ({"departures": [SUBSET]}, True, "5 of the paper's 942,069"),
        ({"settings": {"size": 100, "max_epochs": 3}}, True, "limited to 3 epoch"),
    ],
)
def test_other_data_or_settings_get_no_verdict(cli, tmp_path, departure, has_p, words):
    theirs = write_log(tmp_path / "log.csv", {"r100fwcomp": NEAR})
    ours = write_folder(tmp_path, records_of(FAR, **departure) + records_of(NEAR))
    rows = {row["verdict"]: row for row in diff(cli, theirs, ours)}
    assert {x: row["our_runs"] for x, row in rows.items()} == {
        "not comparable": 3,
        "no clear difference": 3,
    }
    assert (rows["not comparable"]["p"] is not None) == has_p
    assert words in rows["not comparable"]["stand_ins"]


@pytest.mark.parametrize(
    ("theirs", "ours", "verdict", "identical"),
    [
        ([SUBSET], [SUBSET], "no clear difference", 2),
        ([SUBSET], [], "not comparable", 0),
        ([MADE_UP], [MADE_UP], "not comparable", 0),
    ],
)
def test_a_list_of_runs_is_compared_seed_by_seed(cli, tmp_path, theirs, ours, verdict, identical):
    published = [1 / 3, 0.35, 0.36, 0.37]
    rows = list(map(run_row, records_of(published, departures=theirs)))
    rows.append(run_row(COMMON | {"name": "lstm", "seed": 1}))
    write_run_list(tmp_path, rows)
    folder = write_folder(tmp_path, records_of([1 / 3, 0.35, 0.360001], departures=ours))
    (row,) = diff(cli, tmp_path / "runs.csv", folder)
    assert (row["original_runs"], row["verdict"], row["identical_seeds"]) == (4, verdict, identical)


def test_the_text_says_whose_runs_depart_from_the_paper_and_which_seeds_repeat(cli, tmp_path):
    records = records_of(NEAR) + records_of(NEAR, "t100fwcomp")
    write_run_list(tmp_path, map(run_row, records))
    write_folder(tmp_path, records[:2] + records_of(NEAR, "t100fwcomp", departures=[SUBSET]))
    text = " ".join(cli("arct", "diff", tmp_path / "runs.csv", tmp_path).stdout.split())
    assert "no clear difference 2 2 t100fwcomp" in text
    assert "For our runs of t100fwcomp: The transferred encoder was pre-trained on 5" in text


def test_bad_files_are_named(cli, tmp_path):
    good = write_log(tmp_path / "good.csv", {"r100fwcomp": NEAR})
    bad = write_log(tmp_path / "bad.csv", {"r100fwcomp": ["high"]})
    assert "bad.csv, line 2: test_acc is not a score" in cli.error("arct", "diff", bad, good)
    assert "has no run of any experiment" in cli.error("arct", "diff", good, tmp_path)


@pytest.mark.parametrize("program", ["arct", "issue-framing"])
def test_the_list_of_release_1_2_matches_its_records_however_departures_are_worded(
    cli, tests_folder, monkeypatch, program
):
    monkeypatch.setattr(departures, "SENTENCES", {})
    folder = tests_folder / "released/runs-1.2.0"
    rows = cli.json(program, "diff", folder / "runs.csv", folder)["experiments"]
    assert [(row["verdict"], row["identical_seeds"]) for row in rows] == [
        ("no clear difference", 2)
    ] * 2


def test_framing_runs_are_compared_by_their_test_micro_f(cli, tmp_path):
    for name, scores in (("near", NEAR), ("far", FAR)):
        write_folder(tmp_path / name, results_of({"lstm": map(framing_run, scores)})["lstm"])
    paths = tmp_path / "near", tmp_path / "far"
    (row,) = cli.json("issue-framing", "diff", *paths, status=1)["experiments"]
    assert (row["verdict"], row["p"]) == ("differs", pytest.approx(0.000255, abs=1e-6))
