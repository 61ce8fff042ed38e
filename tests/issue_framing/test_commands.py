import csv
import json
import shutil

import pytest

from experiment_kit.runs.options import Options
from experiment_kit.runs.records import open_record
from issue_framing.applied import our_experiments
from issue_framing.data.corpora import bare
from issue_framing.experiments.source import FramingSource
from issue_framing.settings import Settings

TWEETS = "framing/splits_80_20_notest.json"


@pytest.fixture
def run(cli, data, tmp_path):
    def run(name, *flags, out="out"):
        common = ("--data", data, "--out", tmp_path / out)
        common += () if name in ("majority", "forest") else ("--max-epochs", 3)
        return cli.json("issue-framing", "run", name, *common, *flags)

    return run


def test_results_do_not_depend_on_the_number_of_jobs(run):
    one, two = (run("adversarial", "--seeds", 2, "--jobs", x, out=f"out{x}") for x in (1, 2))
    assert [x["test"] for x in one["runs"]] == [x["test"] for x in two["runs"]]
    assert one["runs"][0]["test"] != one["runs"][1]["test"]
    assert [(x["seed"], x["epochs"]) for x in one["runs"]] == [(1, 3), (2, 3)]
    assert "Trained on tweets" in one["stand_ins"][1]
    assert "the last model was kept" in one["notes"][0]


def test_baselines_and_codebook(run, sample):
    gold = json.loads((sample / "framing/dev_test.json").read_text())["test"]["label"]
    labels = [label for each in gold for label in each]
    names = ("majority", "forest", "codebook")
    scores = {name: run(name, "--seeds", 1)["runs"][0]["test"]["micro_f"] for name in names}
    assert scores["majority"] == pytest.approx(max(map(labels.count, labels)) / len(labels))
    assert min(scores["forest"], scores["codebook"]) > 0.6


def test_a_changed_data_file_makes_a_new_run(run, data, tmp_path):
    run("forest", "--seeds", 1)
    (data / TWEETS).write_text((data / TWEETS).read_text() + "\n")
    run("forest", "--seeds", 1)
    assert len(list(tmp_path.glob("out/runs/*.json"))) == 2


def test_no_evaluation_sentence_is_trained_on_once_overlap_is_removed(sample):
    source = FramingSource(Options(sample))
    held_out = {bare(x.text) for x in source.corpora["forum"].dev + source.corpora["forum"].test}

    def overlap(remove):
        tasks = {"auxiliary_tasks": ("quality",), "adversarial_probability": 0.5}
        inputs = source.run(Settings(main_task="tweets", remove_overlap=remove, **tasks)).inputs()
        sentences = [x.sentence for x in inputs.tasks["quality"].train] + inputs.domains[1]
        return sum(bare(" ".join(inputs.words[x] for x in each)) in held_out for each in sentences)

    assert (overlap(False), overlap(True)) == (16, 0)
    codebook = our_experiments.experiments(Options(sample), "sample")["codebook"]
    posts = codebook.source.run(codebook.settings).inputs().material.unlabelled
    assert not {bare(" ".join(post)) for post in posts} & held_out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "empty"),
        ('{"train": {"seq": ["a', "line 1, column 20: cut off"),
        ("[1]", "not laid out like the authors' files"),
        ('{"train": {"seq": ["a"], "label": []}}', "shorter"),
        ('{"train": {"seq": ["a", 5], "label": [["1"], ["1"]]}}', "must be a string"),
        ('{"train": {"seq": ["a"], "label": ["13"]}}', "its labels a list"),
        ('{"train": {"seq": [], "label": []}}', "no sentences"),
        ('{"train": {"seq": ["a"], "label": [["99"]]}}', "no sentence has one of the labels"),
    ],
)
def test_a_bad_data_file(cli, data, tmp_path, content, cause):
    (data / TWEETS).unlink()
    if content is not None:
        (data / TWEETS).write_text(content)
    error = cli.error("issue-framing", "run", "lstm", "--data", data, "--out", tmp_path / "out")
    assert TWEETS in error
    assert cause in error


@pytest.mark.parametrize("form", ["prepared", "split files"])
def test_news_becomes_the_main_task(cli, run, data, tmp_path, form):
    if form == "prepared":
        corpus = data / "framing/made_up_media_frames.json"
        cli("issue-framing", "prepare-mfc", corpus, "--out", data / "framing/news.jsonl")
    else:
        for issue in ("immigration_1", "immigration_2"):
            shutil.copy(data / TWEETS, data / f"framing/{issue}.json")
        (data / "framing/smoking_tweets.json").write_text(
            '{"train": {"seq": ["a"], "label": [["1"]]}}'
        )
    assert "tweets" not in str(run("multitask", "--seeds", 1)["stand_ins"])
    settings = open_record(next(tmp_path.glob("out/runs/*.json")))["settings"]
    assert (settings["main_task"], settings["auxiliary_tasks"]) == ("news", ["tweets", "quality"])
    assert len(FramingSource(Options(data)).corpora["news"].train) == (
        72 if form == "prepared" else 60
    )


def test_agreement(cli, tmp_path):
    (tmp_path / "a.txt").write_text("1\n1\n5\n5\n")
    (tmp_path / "b.csv").write_text("Text;Frame\nw;1\nx;5\ny;5\nz;5.0\n")
    scores = cli.json("issue-framing", "agreement", tmp_path / "a.txt", tmp_path / "b.csv")
    assert scores["kappa"] == pytest.approx((0.75 - 0.5) / (1 - 0.5))
    assert scores["macro_f_first_as_gold"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    (tmp_path / "a.txt").write_text("1\n")
    assert "4 rows, but" in cli.error(
        "issue-framing", "agreement", tmp_path / "a.txt", tmp_path / "b.csv"
    )


def test_score_takes_labels_or_class_indices(cli, sample, tmp_path):
    gold = json.loads((sample / "framing/dev_test.json").read_text())["test"]["label"]
    indices = "".join(f"{['1', '13', '5', '6', '7'].index(each[0])}\n" for each in gold)
    (tmp_path / "codes.txt").write_text("".join(f"{each[0]}\n" for each in gold))
    (tmp_path / "testing.predictions").write_text(indices)
    (tmp_path / "indices.txt").write_text(indices)
    command = ("issue-framing", "score", "--data", sample, "--predictions")
    for name in ("codes.txt", "testing.predictions"):
        assert cli.json(*command, tmp_path / name)["micro_f"] == pytest.approx(40 / 44)
    assert "class indices need" in cli.error(*command, tmp_path / "indices.txt")


@pytest.fixture
def original(cli, data, tmp_path):
    shutil.copy(data / "vectors/sample.16d.txt", data / "glove.6B.16d.aligned.txt")
    (tmp_path / "config.ini").write_text(
        f"[Dirs]\nglovedir = {data}\nresultdir = {tmp_path}\n[Files]\n"
        "dialogue_datasplit = ${Dirs:glovedir}/framing/dev_test.json\n"
        "dialogue_unlabeled = ${Dirs:glovedir}/framing/dialogue_unlabeled.json\n"
        "dialogueslidermean_datasplit = ${Dirs:glovedir}/framing/dialogue_slidermean_binary.json\n"
        + "".join(f"{x}_datasplit = {data / TWEETS}\n" for x in ("tweets", "smoking", "samesex"))
    )
    common = (
        "--config",
        tmp_path / "config.ini",
        "--input_dim",
        16,
        "--hidden_dim",
        8,
        "--num_epochs",
        3,
    )
    return lambda script, flags, **options: cli(
        "issue-framing", "original", script, *common, *flags.split(), **options
    )


def test_original_mtl_writes_the_authors_files(original, sample, tmp_path):
    result = original(
        "mtl",
        "--exp_id a --aux_tasks dialogueslidermean --concat smoking samesex --eval_set dialogue "
        "--prediction_layer samesex#smoking --early_stopping --min_epochs 1 "
        "--retrain --update_rnn True",
    )
    assert result.stderr.count("has no effect") == 2
    assert len((tmp_path / "a/development.predictions").read_text().split()) == 25 + 2 * 12 + 10
    rows = list(
        csv.reader((tmp_path / "a/development.results").read_text().splitlines(), delimiter="\t")
    )
    assert " ".join(rows[0]) == (
        "Task Class p_train r_train f_train p_dev r_dev f_dev "
        "final_epoch train_loss best_dev_f params"
    )
    assert [row[1] for row in rows[1:8]] == ["1", "13", "5", "6", "7", "micro_avg", "macro_avg"]
    gold = json.loads((sample / "framing/dev_test.json").read_text())["dev"]["label"]
    indices = map(int, (tmp_path / "a/development.predictions").read_text().split())
    hits = sum(rows[1 + index][1] in each for each, index in zip(gold, indices, strict=False))
    assert rows[6][2:5] == ["-"] * 3
    assert [float(rows[6][x]) for x in (7, 10)] == pytest.approx([hits / sum(map(len, gold))] * 2)
    assert [rows[x][0] for x in (1, 9, 17)] == ["dialogue", "samesex#smoking", "dialogueslidermean"]


def test_original_keeps_every_frame_under_eval_set_all(original, data, tmp_path):
    original("mtl", "--exp_id a --aux_tasks tweets --eval_set all")
    rows = [x.split("\t") for x in (tmp_path / "a/development.results").read_text().splitlines()]
    labels = {x for each in json.loads((data / TWEETS).read_text())["train"]["label"] for x in each}
    assert {"1", "13", "5", "6", "7"} < labels <= {row[1] for row in rows if row[0] == "tweets"}


def test_original_adversarial_and_diff(original, cli, tmp_path):
    flags = "--setting testing --aux_tasks tweets --src_domain tweets --trg_domain dialogue"
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        original("adversarial", f"{flags} --prob_adv 0.3 --exp_id {name} --seed {seed}")
    for file, count in (("testing.predictions", 40), ("testing.results", 2 * 7 * 3)):
        a, b, c = (tmp_path / name / file for name in "abc")
        assert cli.json("issue-framing", "diff", a, b)["compared"] == count
        assert cli.json("issue-framing", "diff", a, c, status=1)["differing"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--aux_tasks immigration", "config.ini: No option 'immigration_datasplit' in section"),
        ("--aux_tasks dialogueslidermean", "with the target's labels"),
        ("--aux_tasks tweets --batch_size 0", "--batch_size"),
    ],
)
def test_original_refuses_bad_flags(original, flags, cause):
    assert cause in original("mtl", flags, status=2).stderr


def test_label_files_are_matched_by_id_and_keep_their_gaps(cli, tmp_path):
    def agreement(first, second, **options):
        (tmp_path / "a.csv").write_text(first)
        (tmp_path / "b.csv").write_text(second)
        return cli(
            "issue-framing", "agreement", tmp_path / "a.csv", tmp_path / "b.csv", **options
        ).output

    assert "κ 1.000" in agreement("id,label\n1,A\n2,B\n", "id,label\n2,B\n1,A\n")
    assert "κ 1.000" in agreement("label\nA\n\nB\nA\nB\nA\n", "label\nA\nB\nB\nA\n\nA\n")
    assert "do not match" in agreement("id,label\n1,A\n2,B\n", "id,label\n1,A\n3,B\n", status=2)
