"""`run` on the user's own files, and the models that it saves."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import arct_dynet
import issue_framing
from experiment_kit.runs.records import open_record

NAMES = {"1": "Money", "13": "Politics", "5": "Law", "6": "Policy", "7": "Crime"}
SMALL = ("--seeds", 1, "--max-epochs", 3, "--hidden-size", 8)


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def read(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def split_of(sample, file, split):
    content = json.loads((sample / "framing" / file).read_text())[split]
    pairs = zip(content["seq"], content["label"], strict=True)
    rows = [(text, [x for x in labels if x in NAMES]) for text, labels in pairs]
    return [(text, labels) for text, labels in rows if labels]


@pytest.fixture
def texts(sample, sample_vectors, tmp_path):
    """The sample's corpora as spreadsheets, with options that name no data folder."""
    sets = {
        "train": split_of(sample, "splits_80_20_notest.json", "train"),
        "dev": split_of(sample, "dev_test.json", "dev"),
        "test": split_of(sample, "dev_test.json", "test"),
    }
    flags = ["--vectors", sample_vectors, "--out", tmp_path / "out"]
    for role, rows in sets.items():
        cells = [(text, "; ".join(NAMES[x] for x in labels)) for text, labels in rows]
        flags += [f"--{role}", write(tmp_path / f"{role}.csv", [("text", "label"), *cells])]
    return flags


@pytest.fixture
def items(sample, sample_vectors, tmp_path):
    train, dev = sample / "arct/train-full.txt", sample / "arct/dev-full.txt"
    flags = [
        "--vectors",
        sample_vectors,
        "--out",
        tmp_path / "out",
        "--train",
        train,
        "--test",
        dev,
    ]
    return [*flags, "--seeds", 2, "--max-epochs", 2, "--size", 4]


def without(flags, flag):
    place = flags.index(flag)
    return flags[:place] + flags[place + 2 :]


def test_exported_corpora_give_the_built_in_scores_and_download_nothing(
    cli, texts, sample, mirror, tmp_path
):
    (own,) = cli.json("issue-framing", "run", "forest", *texts, "--seeds", 1)["runs"]
    (built_in,) = issue_framing.run("forest", data=sample, seeds=1, out=tmp_path / "out")
    assert own["test"]["micro_f"] == pytest.approx(built_in["test"]["micro_f"], abs=0.05)
    assert set(own["test"]["per_class"]) == set(NAMES.values())
    assert own["stand_ins"] == ["your own data for the paper's"]
    assert not mirror.requests
    assert len(list(tmp_path.glob("out/experiments/*/items.csv"))) == 2


@pytest.mark.parametrize("name", ["lstm", "adversarial", "forest"])
def test_a_saved_model_gives_the_test_predictions_of_its_run(cli, texts, tmp_path, name):
    flags = ["--unlabelled", tmp_path / "test.csv", "--seeds", 2, "--save", tmp_path / "model"]
    flags += [] if name == "forest" else SMALL[2:]
    found = cli.json("issue-framing", "run", name, *texts, *flags)
    best = max(found["runs"], key=lambda run: run["dev"]["macro_f"])["seed"]
    rows = [x for x in read(found["files"][0]) if (x["seed"], x["split"]) == (str(best), "test")]
    predict = ("issue-framing", "predict", tmp_path / "model", tmp_path / "test.csv")
    cli(*predict, "--out", tmp_path / "framed.csv")
    framed = read(tmp_path / "framed.csv")
    assert [x["prediction"] for x in framed] == [x["prediction"] for x in rows]
    theirs, ours = ([float(x["p_Crime"]) for x in each] for each in (framed, rows))
    np.testing.assert_allclose(theirs, ours, atol=2e-3)


def test_a_finished_run_is_trained_again_for_the_same_model(cli, items, tmp_path):
    command = ("arct", "run", "r100fwcomp", *items)
    assert "trained again" not in cli(*command, "--save", tmp_path / "first").stderr
    assert "trained again" in cli(*command, "--save", tmp_path / "second").stderr
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert "r100fwcomp" in cli("arct", "describe", tmp_path / "first").stdout


def test_the_dev_set_is_split_off_the_training_file(cli, texts, tmp_path):
    found = cli.json("issue-framing", "run", "forest", *without(texts, "--dev"), "--seeds", 1)
    assert "split off as the dev set" in found["notes"][0]
    dev = {
        x["text"].lstrip("'").replace(" ", "")
        for x in read(found["files"][0])
        if x["split"] == "dev"
    }
    train = {x["text"].replace(" ", "") for x in read(tmp_path / "train.csv")}
    assert len(dev) > 4
    assert dev < train


def test_the_majority_label_and_a_label_that_training_lacks(cli, texts, tmp_path):
    train = [("text", "label"), *((f"text {x}", "A" if x < 8 else "B") for x in range(12))]
    test = [("text", "label"), ("one", "A"), ("two", "B"), ("three", "B"), ("four", "C")]
    files = ["--train", write(tmp_path / "a.csv", train), "--test", write(tmp_path / "b.csv", test)]
    result = cli("issue-framing", "run", "majority", *files, "--out", tmp_path, "--json")
    assert json.loads(result.stdout)["runs"][0]["test"]["micro_f"] == 0.25  # A, as in training
    assert "which count as errors: 'C' (1)" in result.stderr
    write(tmp_path / "b.csv", test[:2])
    said = cli("issue-framing", "run", "majority", *files, "--out", tmp_path).stderr
    assert "no text has the label(s) 'B'" in said


def test_contrast_takes_labels_as_they_are_written(cli, tmp_path):
    train = [
        ("text", "label"),
        *((f"text {x}", "-law; order" if x < 8 else "B") for x in range(12)),
    ]
    test = [("text", "label"), ("one", "-law; order"), ("two", "B")]
    files = ["--train", write(tmp_path / "a.csv", train), "--test", write(tmp_path / "b.csv", test)]
    flags = ["--label-separator", "none", "--out", tmp_path]
    path = cli.json("issue-framing", "run", "majority", *files, *flags)["files"][0]
    shown = cli("issue-framing", "contrast", path, path).stdout
    assert "0.500 against 0.500" in shown
    assert "are on your own data" in shown


def test_files_without_a_header(cli, tmp_path):
    train = write(tmp_path / "a.csv", [(f"text {x}", "A" if x < 8 else "B") for x in range(12)])
    test = write(tmp_path / "b.csv", [("one", "A"), ("two", "B"), ("three", "B"), ("four", "B")])
    flags = ["--no-header", "--text-column", 1, "--label-column", 2, "--out", tmp_path]
    found = cli.json("issue-framing", "run", "majority", "--train", train, "--test", test, *flags)
    assert found["runs"][0]["test"]["micro_f"] == 0.25


def test_nine_labels_in_the_authors_layout(cli, data, tmp_path):
    def split(count):
        return {"seq": [f"word{x % 9} {count} {x}" for x in range(count)]} | {
            "label": [[str(x % 9 + 1)] for x in range(count)]
        }

    train, target = data / "framing/splits_80_20_notest.json", data / "framing/dev_test.json"
    train.write_text(json.dumps({"train": split(45)}))
    target.write_text(json.dumps({"dev": split(9), "test": split(18)}))
    (data / "MADE_UP").unlink()
    command = ("issue-framing", "run", "forest", "--seeds", 1, "--out", tmp_path)
    said = cli(*command, "--data", data).stderr
    assert "the labels 2, 3, 4, 8, 9 were dropped, and 15 of 27 sentences were left out" in said
    (run,) = cli.json(*command, "--train", train, "--dev", target, "--test", target)["runs"]
    assert (len(run["test"]["per_class"]), run["test"]["micro_f"]) == (9, 1)


def test_other_data_never_replaces_a_result(cli, data, tmp_path):
    def files():
        flags = ("--data", data, "--out", tmp_path, "--seeds", 1)
        return cli.json("issue-framing", "run", "forest", *flags)["files"]

    first, tweets = files(), data / "framing/splits_80_20_notest.json"
    original = tweets.read_text()
    tweets.write_text(original + "\n")
    assert files() != first
    tweets.write_text(original)
    assert files() == first


@pytest.mark.parametrize("name", ["r100fwlin", "r100fwinter", "t100fwcompc"])
def test_arct_models_run_on_the_users_items(cli, items, sample, tmp_path, name):
    found = cli.json("arct", "run", name, *items, "--seeds", 1, "--data", sample)
    rows = [row for row in read(found["files"][0]) if row["split"] == "test"]
    accuracy = np.mean([row["gold"] == row["prediction"] for row in rows])
    assert (len(rows), accuracy) == (16, found["runs"][0]["test_accuracy"])
    assert open_record(next(tmp_path.glob("out/runs/*.json")))["own_data"]


def test_a_transformer_runs_on_the_users_items(fake_transformers, sample, tmp_path):
    files = {"train": sample / "arct/train-full.txt", "test": sample / "arct/dev-full.txt"}
    (run,) = arct_dynet.run("nli-head", **files, out=tmp_path)
    rows = read(next(tmp_path.glob("experiments/*/items.csv")))
    assert run["test_accuracy"] == np.mean([x["gold"] == x["prediction"] for x in rows])
    assert run["adversarial_test_accuracy"] is None


def test_what_cannot_work_is_refused(cli, texts, items, tmp_path):
    framing = ("issue-framing", "run")
    assert "needs --test" in cli.error(*framing, "lstm", *without(texts, "--test"))
    assert "--unlabelled" in cli.error(*framing, "adversarial", *texts)
    assert "train --codebook" in cli.error(*framing, "codebook", *texts)
    assert "is also an input" in cli.error(*framing, "lstm", *texts, "--save", tmp_path / "dev.csv")
    assert "no model may be chosen" in cli.error(
        *framing, "lstm", *texts, "--dev", tmp_path / "test.csv"
    )
    assert "authors' unbalanced set" in cli.error("arct", "run", "t100fwcompN", *items)


def test_an_auxiliary_file_is_read_like_the_others_and_never_replaced(cli, texts, tmp_path):
    rows = [("satz", "rahmen"), *((f"@bob word {x}", "AB"[x % 2]) for x in range(8))]
    task, flags = write(tmp_path / "task.csv", rows), [*without(texts, "--dev"), *SMALL]
    for name in ("train.csv", "test.csv"):
        write(tmp_path / name, [rows[0], *(x.values() for x in read(tmp_path / name))])
    flags += ["--text-column", "satz", "--label-column", "rahmen", "--auxiliary-tasks", task]
    command = ("issue-framing", "run", "multitask", *flags)
    assert "is also an input" in cli.error(*command, "--save", task)
    assert "8 labelled texts in columns 'satz' and 'rahmen'" in cli(*command).stderr


def test_the_adversarys_target_is_not_its_source(cli, texts, tmp_path):
    sizes = {"train": 12, "dev": 4, "test": 6}
    splits = {
        name: {"seq": [f"{name} {x}" for x in range(size)], "label": [["a"], ["b"]] * (size // 2)}
        for name, size in sizes.items()
    }
    (path := tmp_path / "all.json").write_text(json.dumps(splits))
    files = [word for role in (*sizes, "unlabelled") for word in (f"--{role}", path)]
    said = cli("issue-framing", "run", "adversarial", *texts, *files, "--dry-run").stderr
    assert "the 10 unlabelled texts are those of its dev and test splits" in said


def test_a_saved_model_answers_whatever_its_run_answered(cli, items, sample, tmp_path):
    with (sample / "arct/dev-full.txt").open(encoding="utf-8") as file:
        rows = [row | {"claim": "qwzx"} for row in csv.DictReader(file, delimiter="\t")]
    test = write(tmp_path / "test.csv", [rows[0].keys(), *(row.values() for row in rows)])
    flags = [*items, "--test", test, "--seeds", 1, "--no-zero-padded", "--save", tmp_path / "model"]
    (run,) = cli.json("arct", "run", "r100fwcomp", *flags)["runs"]
    scores = cli.json("arct", "evaluate", tmp_path / "model", test)
    assert scores["accuracy"] == run["test_accuracy"] > 0
