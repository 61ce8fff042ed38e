"""`run` on the user's own files, and the models that it saves."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

import arct_dynet
import issue_framing
from experiment_kit.runs.departures import OWN_DATA
from experiment_kit.runs.records import open_record
from experiment_kit.storage.data_folder import SAMPLE_FOLDER
from issue_framing.applied.classifier.texts import tokens_of

NAMES = {"1": "Money", "13": "Politics", "5": "Law", "6": "Policy", "7": "Crime"}
VECTORS = SAMPLE_FOLDER / "vectors/sample.16d.txt"
SMALL = ("--seeds", 1, "--max-epochs", 3, "--hidden-size", 8, "--vectors", VECTORS)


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
def texts(sample, tmp_path):
    """The sample's corpora as spreadsheets, with options that name no data folder."""
    sets = {
        "train": split_of(sample, "splits_80_20_notest.json", "train"),
        "dev": split_of(sample, "dev_test.json", "dev"),
        "test": split_of(sample, "dev_test.json", "test"),
    }
    flags = ["--out", tmp_path / "out"]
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
    assert ["on your own data" in each for each in own["stand_ins"]] == [True]
    assert not mirror.requests
    assert len(list(tmp_path.glob("out/experiments/*/items.csv"))) == 2


@pytest.mark.parametrize("name", ["lstm", "adversarial", "forest"])
def test_a_saved_model_gives_the_test_predictions_of_its_run(cli, texts, tmp_path, name):
    flags = ["--seeds", 2, "--save", tmp_path / "model"]
    flags += [] if name == "forest" else [*SMALL[2:], "--unlabelled", tmp_path / "test.csv"]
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
    dev = {
        x["text"].lstrip("'").replace(" ", "")
        for x in read(found["files"][0])
        if x["split"] == "dev"
    }
    train = {"".join(tokens_of(x["text"])) for x in read(tmp_path / "train.csv")}
    assert len(dev) > 4
    assert dev < train


def test_the_majority_label_and_a_label_that_training_lacks(cli, texts, tmp_path):
    train = [("text", "label"), *((f"text {x}", "A" if x < 8 else "B") for x in range(12))]
    test = [("text", "label"), ("one", "A"), ("two", "B"), ("three", "B"), ("four", "C")]
    files = ["--train", write(tmp_path / "a.csv", train), "--test", write(tmp_path / "b.csv", test)]
    result = cli("issue-framing", "run", "majority", *files, "--out", tmp_path, "--json")
    assert json.loads(result.stdout)["runs"][0]["test"]["micro_f"] == 0.25  # A, as in training
    assert "1 label(s) count as missed, as the training file lacks 'C'" in result.stderr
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
    assert "a data folder is read with the paper's five frames alone" in said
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
    found = cli.json(
        "arct", "run", name, *without(items, "--seeds"), "--seeds", 1, "--data", sample
    )
    rows = [row for row in read(found["files"][0]) if row["split"] == "test"]
    accuracy = np.mean([row["gold"] == row["prediction"] for row in rows])
    assert (len(rows), accuracy) == (16, found["runs"][0]["test_accuracy"])
    assert OWN_DATA in open_record(next(tmp_path.glob("out/runs/*.json")))["departures"]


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
    same = [*without(texts, "--dev"), "--dev", tmp_path / "test.csv"]
    assert "every row is also in the test set" in cli.error(*framing, "lstm", *same)
    for extra in ("--unlabelled", "--train"):
        assert extra in cli.error(*framing, "forest", *texts, extra, tmp_path / "test.csv")
    for command in ((*framing, "forest", *texts), ("arct", "run", "r100fwcomp", *items)):
        assert "no input is one" in cli.error(*command, "--sheet", "pilot")
    assert "authors' unbalanced set" in cli.error("arct", "run", "t100fwcompN", *items)


def test_an_auxiliary_file_is_read_like_the_others_and_never_replaced(cli, texts, tmp_path):
    rows = [("satz", "rahmen"), *((f"@bob word {x}", "AB"[x % 2]) for x in range(8))]
    task, flags = write(tmp_path / "task.csv", rows), [*without(texts, "--dev"), *SMALL]
    for name in ("train.csv", "test.csv"):
        write(tmp_path / name, [rows[0], *(x.values() for x in read(tmp_path / name))])
    flags += ["--text-column", "satz", "--label-column", "rahmen", "--auxiliary-tasks", task]
    command = ("issue-framing", "run", "multitask", *flags)
    content = task.read_bytes()
    cli(*command, "--save", task)
    assert (tmp_path / "task.earlier-1.csv").read_bytes() == content
    assert str(tmp_path).encode() not in task.read_bytes()


def test_the_adversarys_target_is_not_its_source(cli, tmp_path):
    sizes = {"train": 12, "dev": 4, "test": 6}
    splits = {
        name: {"seq": [f"{name} {x}" for x in range(size)], "label": [["a"], ["b"]] * (size // 2)}
        for name, size in sizes.items()
    }
    (path := tmp_path / "all.json").write_text(json.dumps(splits))
    files = [word for role in (*sizes, "unlabelled") for word in (f"--{role}", path)]
    said = cli("issue-framing", "run", "adversarial", *files, "--dry-run").stderr
    assert "10 unlabelled texts that the training file does not have" in said


def test_a_saved_model_answers_whatever_its_run_answered(cli, items, sample, tmp_path):
    with (sample / "arct/dev-full.txt").open(encoding="utf-8") as file:
        rows = [row | {"claim": "qwzx"} for row in csv.DictReader(file, delimiter="\t")]
    test = write(tmp_path / "test.csv", [rows[0].keys(), *(row.values() for row in rows)])
    flags = [
        *without(items, "--test"),
        "--test",
        test,
        "--no-zero-padded",
        "--save",
        tmp_path / "model",
    ]
    runs = cli.json("arct", "run", "r100fwcomp", *flags)["runs"]
    run = max(runs, key=lambda each: each["dev_accuracy"])
    scores = cli.json("arct", "evaluate", tmp_path / "model", test)
    assert scores["accuracy"] == run["test_accuracy"] > 0


def only_record(out):
    (path,) = out.glob("runs/*.json")
    return open_record(path)


def test_no_model_trains_on_a_dev_or_test_text(cli, inputs, sample, tmp_path):
    rows = [list(row.values()) for row in read(inputs / "posts.csv")]
    header = list(read(inputs / "posts.csv")[0])
    test = write(tmp_path / "test.csv", [header, *([x.upper() for x in row] for row in rows[:20])])
    rest = write(tmp_path / "rest.csv", [header, *rows[20:]])

    def run(train, task):
        flags = ["--train", train, "--test", test, "--auxiliary-tasks", task, *SMALL]
        found = cli.json(
            "issue-framing", "run", "multitask", *flags, "--out", tmp_path / train.stem
        )
        return found, only_record(tmp_path / train.stem)["probabilities"]

    leaky, probabilities = run(inputs / "posts.csv", inputs / "posts.csv")
    assert probabilities == run(rest, rest)[1]
    assert "left out 20 row(s) that the dev or test set has too" in str(leaky["warnings"])
    assert re.search(r"posts.csv: left out 2\d dev or test text", str(leaky["warnings"]))

    with (sample / "arct/train-full.txt").open(encoding="utf-8") as file:
        items = write(tmp_path / "items.csv", list(csv.reader(file, delimiter="\t"))[:11])
    flags = ["--train", sample / "arct/train-full.txt", "--test", items, "--size", 4, *SMALL]
    found = cli.json("arct", "run", "r100fwcomp", *flags, "--out", tmp_path)
    assert "left out 10 row(s)" in str(found["warnings"])


def test_whole_numbers_are_the_same_label_however_they_are_spelled(inputs, tmp_path):
    files = {role: inputs / "codes" / f"{role}.csv" for role in ("train", "test")}
    (run,) = issue_framing.run("majority", **files, seeds=1, out=tmp_path)
    assert (len(run["test"]["per_class"]), run["test"]["micro_f"]) == (3, pytest.approx(1 / 3))


@pytest.mark.parametrize("folder", ["unspaced", "vowel-signs"])
def test_the_forest_learns_whatever_the_script(inputs, tmp_path, folder):
    files = {role: inputs / folder / f"{role}.csv" for role in ("train", "test")}
    (run,) = issue_framing.run("forest", **files, seeds=1, out=tmp_path)
    assert run["test"]["micro_f"] > 0.9


def test_an_argument_run_learns_from_a_script_without_spaces(cli, tmp_path):
    (vectors := tmp_path / "vectors.txt").write_text("他 1 0\n不 0 1\n", "utf-8")
    header = ["claim", "reason", "warrant0", "warrant1", "label"]
    for role, verbs in (("train", "想要会能敢愿肯该常再又也"), ("test", "就才都还")):
        pairs = [(f"他{x}{y}", f"他不{x}{y}") for x in verbs for y in "去来"]
        rows = [["税", "城", *(x[::-1] if n % 2 else x), 1 - n % 2] for n, x in enumerate(pairs)]
        write(tmp_path / f"{role}.csv", [header, *rows])
    files = {role: tmp_path / f"{role}.csv" for role in ("train", "test")}
    options = {"seeds": 1, "size": 8, "vectors": vectors, "out": tmp_path}
    (run,) = arct_dynet.run("r100fwcomp", **files, **options, save=tmp_path / "model")
    saved = cli.json("arct", "evaluate", tmp_path / "model", files["test"], "--out", tmp_path)
    assert run["test_accuracy"] == saved["accuracy"] == 1


@pytest.mark.parametrize("name", ["lstm", "lstm-fewer-updates", "adversarial-no-reversal"])
def test_every_lstm_gets_a_probe_from_unlabelled_texts(cli, texts, tmp_path, name):
    command = ("issue-framing", "run", name, *texts, *SMALL)
    (run,) = cli.json(*command, "--unlabelled", tmp_path / "test.csv")["runs"]
    assert 0.3 < run["domain_probe_accuracy"] <= 1
    if name == "lstm":
        (without_it,) = cli.json(*command)["runs"]
        assert (without_it["domain_probe_accuracy"], without_it["test"]) == (None, run["test"])


def test_run_cleans_a_users_texts_as_predict_does(cli, texts, tmp_path):
    def probabilities(out):
        cli("issue-framing", "run", "lstm", *without(texts, "--out"), *SMALL, "--out", out)
        return only_record(out)["probabilities"]

    plain = probabilities(tmp_path / "plain")
    for role in ("train", "test"):
        rows = [
            (f"<p>{x['text']}</p> https://example.org/a", x["label"])
            for x in read(tmp_path / f"{role}.csv")
        ]
        write(tmp_path / f"{role}.csv", [("text", "label"), *rows])
    assert probabilities(tmp_path / "marked up") == plain


def test_the_dry_run_allows_for_the_length_of_the_texts(tmp_path):
    def seconds(words):
        rows = [(f"{x} " + "word " * words, "AB"[x % 2]) for x in range(50)]
        train = write(tmp_path / "a.csv", [("text", "label"), *rows[:40]])
        test = write(tmp_path / "b.csv", [("text", "label"), *rows[40:]])
        plan = issue_framing.run("lstm", train=train, test=test, out=tmp_path, dry_run=True)
        return plan["estimated_cpu_seconds"]

    assert seconds(1500) > 30 * seconds(20)
