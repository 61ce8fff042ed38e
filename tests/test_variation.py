"""Changing settings, grids, the table of items, and `contrast`."""

import csv
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import arct_dynet
import issue_framing
from arct_dynet.applied.nli_experiments import NliSettings
from arct_dynet.settings import Settings as ArctSettings
from experiment_kit.errors import InputError
from experiment_kit.runs.records import open_record
from experiment_kit.runs.settings import variable_fields
from issue_framing.settings import ADAM
from issue_framing.settings import Settings as FramingSettings


def records(out):
    return [open_record(path) for path in sorted(out.glob("runs/*.json"))]


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("program", "kind"), [("arct", ArctSettings), ("issue-framing", FramingSettings)]
)
def test_every_setting_is_an_option(cli, program, kind):
    internal = {
        "dev_only",
        "predict_every_task",
        "majority_of",
        "whole_words",
        *["model"] * (kind is FramingSettings),
    }
    assert set(variable_fields(kind)) == set(kind.__dataclass_fields__) - internal
    shown = cli(program, "run", "--help").stdout
    assert [x for x in variable_fields(kind) if f"--{x.replace('_', '-')} " not in shown] == []


def test_a_grid_is_chosen_on_dev_and_only_its_winner_sees_the_test_set(cli, tmp_path):
    flags = [
        "--profile",
        "sample",
        "--seeds",
        "1",
        "--max-epochs",
        "3",
        "--size",
        "4",
        "--no-zero-padded",
    ]
    rates = ("--learning-rate", 1e-9, "--learning-rate", 0.01)
    found = cli.json("arct", "run", "r100fwcomp", *flags, *rates, "--out", tmp_path)
    assert found["changed"] == {"size": 4, "zero_padded": False, "learning_rate": 0.01}
    assert found["grid"][0]["dev_mean"] < found["grid"][1]["dev_mean"]
    assert found["grid"][1]["dev"] == [found["runs"][0]["dev_accuracy"]]
    scored = [x["settings"]["learning_rate"] for x in records(tmp_path) if "test_accuracy" in x]
    assert (scored, len(records(tmp_path))) == ([0.01], 3)
    assert "“learning rate” is 0.01 instead of 0.003" in str(found["stand_ins"])

    table, *pictures = map(Path, found["files"])
    assert [path.read_bytes()[1:4] for path in pictures] == [b"PNG"] * 2
    for split in ("dev", "test"):
        chosen = [row for row in rows(table) if row["split"] == split]
        hits = [row["gold"] == row["prediction"] for row in chosen]
        assert fmean(hits) == pytest.approx(found["runs"][0][f"{split}_accuracy"])
        assert all(float(row[f"p_{row['prediction']}"]) >= 0.5 for row in chosen)

    (tmp_path / "log.csv").write_text("experiment_name,test_acc\nr100fwcomp,0.6\n")
    assert "has no run of any" in cli.error("arct", "diff", tmp_path / "log.csv", tmp_path)
    keywords = {"profile": "sample", "seeds": 1, "max_epochs": 3, "size": 4, "zero_padded": False}
    again = arct_dynet.run("r100fwcomp", learning_rate=[1e-9, 0.01], out=tmp_path, **keywords)
    assert again == found["runs"]
    assert again[0]["changed"] == found["changed"]
    assert "made-up sample data" in again[0]["stand_ins"][0]


def test_a_users_file_is_an_auxiliary_task(sample, tmp_path):
    def record_of(**given):
        keywords = {"data": sample, "seeds": 1, "max_epochs": 2, "hidden_size": 4}
        issue_framing.run("lstm", out=tmp_path / str(len(given)), **keywords, **given)
        (record,) = records(tmp_path / str(len(given)))
        return record

    alone, helped = record_of(), record_of(auxiliary_tasks=[sample / "posts.csv"])
    assert alone["history"] != helped["history"]
    assert ("your posts.csv" in helped["checksums"], str(sample) in str(helped)) == (True, False)
    assert (helped["settings"]["hidden_size"], "/" in helped["name"]) == (4, False)


def test_run_takes_the_size_that_tables_has_in_a_profile(cli, sample, tmp_path):
    flags = ("--data", sample, "--seeds", 1, "--max-epochs", 1, "--out", tmp_path)
    for profile in ([], ["--profile", "quick"]):
        cli("issue-framing", "run", "lstm", *flags, *profile)
    assert sorted(x["settings"]["hidden_size"] for x in records(tmp_path)) == [32, 100]


def test_contrast_gives_the_difference_in_micro_f_and_the_items(cli, tmp_path):
    scores = [
        issue_framing.run(name, profile="sample", seeds=1, out=tmp_path)[0]["test"]["micro_f"]
        for name in ("forest", "majority")
    ]
    forest, majority = (tmp_path / "experiments" / name for name in ("forest", "majority"))
    found = cli.json("issue-framing", "contrast", forest, majority, "--out", tmp_path / "apart.csv")
    assert [found["first"], found["second"]] == pytest.approx(scores)
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    pairs = zip(rows(forest / "items.csv"), rows(majority / "items.csv"), strict=True)
    apart = [
        x["text"] for x, y in pairs if x["split"] == "test" and x["prediction"] != y["prediction"]
    ]
    assert [row["text"] for row in rows(tmp_path / "apart.csv")] == apart
    same = cli.json("issue-framing", "contrast", forest, forest / "items.csv")
    assert (same["interval"], same["disagreements"]) == ([0, 0], [])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("arct run r100fwcomp --dropout 1", "0<=x<1"),
        ("arct run r100fwcomp --penalty 1", "has no setting penalty"),
        ("issue-framing run forest --hidden-size 5", "makes no use of --hidden-size"),
        ("issue-framing run multitask --coin 0.9 --main-probability 0.2", "give only one"),
        ("issue-framing run lstm --reversal-scale 2", "makes no use"),
        ("issue-framing run lstm --auxiliary-tasks tweets", "the main one"),
        ("issue-framing run lstm --auxiliary-tasks absent.csv", "absent.csv: no such file"),
        ("issue-framing run forest --max-epochs 5", "makes no use of --max-epochs"),
        ("issue-framing run forest --batching auto", "makes no use of --batching"),
        ("arct run nli-head --vectors glove.6B.100d", "makes no use of --vectors"),
        ("arct run nli-head --seeds 5", "makes no use of --seeds"),
        ("issue-framing run random --save model", "makes no use of --save"),
        ("issue-framing run lstm --seeds 1 --seeds 2", "--seeds is given twice"),
        ("arct run r100fwcomp --pretraining-seed 2", "makes no use of --pretraining-seed"),
        ("arct tables --records results", "--profile has no effect with --records"),
        ("issue-framing run lstm --main-task news", "is none of tweets"),
    ],
)
def test_a_change_that_cannot_work_is_refused(cli, words, cause):
    assert cause in cli.error(*words.split(), "--profile", "sample")


@pytest.mark.parametrize(
    "given",
    [
        {"max_epochs": 0},
        {"size": 2.5},
        {"size": "large"},
        {"size": {"a": 1}},
        {"size": np.ones((2, 2))},
        {"model": [["comp"]]},
        {"dropuot": 0.1},
        {"shuffle": "no"},
        {"seeds": 0},
        {"seeds": [1, 2]},
    ],
)
def test_python_refuses_bad_keywords(given):
    with pytest.raises(InputError, match=next(iter(given)).replace("_", "-")):
        arct_dynet.run("r100fwcomp", profile="sample", **given)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({"coin": np.array([0.2, 0.4])}, ["main_probability=0.2-dev", "main_probability=0.4-dev"]),
        ({"coin": {0.4, 0.2}}, ["main_probability=0.2-dev", "main_probability=0.4-dev"]),
        ({"coin": "0.2"}, ["main_probability=0.2"]),
        ({"layers": np.int64(1), "seeds": np.int64(1)}, ["layers=1"]),
        ({"auxiliary_tasks": "none"}, ["auxiliary_tasks=none"]),
        ({"original_case": True}, ["fold_case=False"]),
    ],
)
def test_python_takes_the_options_spellings_and_numpy_values(tmp_path, given, names):
    plan = issue_framing.run("multitask", profile="sample", out=tmp_path, dry_run=True, **given)
    planned = [row["name"].removeprefix("multitask-") for row in plan["experiments"]]
    assert planned[: len(names)] == names


@pytest.mark.parametrize("coin", ["heads", 0, [0.5, None], np.array([2.0])])
def test_python_refuses_a_bad_coin(coin):
    with pytest.raises(InputError, match="coin"):
        issue_framing.run("adversarial", profile="sample", coin=coin)


def test_adam_brings_its_own_defaults_to_its_point_of_a_grid(tmp_path):
    keywords = {"profile": "sample", "seeds": 1, "max_epochs": 1, "patience": 2, "out": tmp_path}
    issue_framing.run("lstm", optimizer=["sgd", "adam"], **keywords)
    trials = {x["settings"]["optimizer"]: x["settings"] for x in records(tmp_path)}
    assert {name: trials["adam"][name] for name in ADAM} == ADAM | {"patience": 2}
    assert (trials["sgd"]["learning_rate"], trials["sgd"]["batch_size"]) == (0.1, 128)


def test_a_trial_never_replaces_the_files_of_a_full_run(cli, tmp_path):
    def items(epochs):
        flags = ("--profile", "sample", "--seeds", 1, "--max-epochs", epochs, "--out", tmp_path)
        path = Path(cli.json("issue-framing", "run", "lstm", *flags)["files"][0])
        return path, path.read_bytes()

    (full, content), (trial, _) = items(3), items(1)
    assert (full.parent.name, trial != full, full.read_bytes()) == ("lstm", True, content)
    assert items(3) == (full, content)


def test_the_help_has_the_defaults_of_the_transformers_experiments(cli):
    shown = "".join(cli("arct", "run", "--help").stdout.split())
    assert f"Default:{NliSettings.penalty}." in shown
    assert f"Default:{NliSettings.nli_model}." in shown
