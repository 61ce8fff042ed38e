"""The experiments on a pre-trained transformer, which is a stand-in here."""

import csv

import numpy as np
import pytest
from scipy.special import expit

from arct_dynet.applied import nli_experiments as pretrained
from arct_dynet.applied.nli_scores import (
    HeadSettings,
    WarrantDifferences,
    train_head,
    warrant_differences,
)
from arct_dynet.data.items import Item, read_split
from embeddings.pretrained import NliModel, backend
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.records import open_record
from experiment_kit.storage.data_folder import DataFolder


def test_each_warrant_is_read_alone_and_by_the_same_weights(fake_transformers):
    model = NliModel.open(fake_transformers.folder())
    item = Item("buses help", "Fares are low!", "buses help us", "they do not")
    found = warrant_differences(model, [item, item.swapped()])
    assert set(fake_transformers.texts) == {
        ("Fares are low! Buses help us.", "Buses help."),
        ("Fares are low! They do not.", "Buses help."),
    }
    assert found.entailment.tolist() == [-4, 4]
    assert (found.means[0] == -found.means[1]).all()


def test_the_head_reaches_the_minimum_of_its_loss():
    random = np.random.default_rng(0)
    means, labels = random.normal(size=(50, 20)) * range(1, 21), random.integers(2, size=50)
    train = WarrantDifferences(np.zeros(50), means, labels)
    head = call_in_process(train_head, HeadSettings(penalty=0.3), train, Engine())
    squares = np.mean(means**2, axis=0)
    pull_of_penalty = 0.3 * 20 * (squares + squares.mean() / 50) * head
    pull_of_labels = means.T @ (labels - expit(means @ head))
    np.testing.assert_allclose(pull_of_labels, pull_of_penalty, atol=0.02)


def test_an_item_and_its_negated_copy_are_one_observation():
    correct = np.array([True, False, True, True])
    assert pretrained.margin(correct, "abcd") == pytest.approx(3.182 * 0.25, abs=1e-3)
    assert pretrained.margin(np.tile(correct, 2), "abcdabcd") == pretrained.margin(correct, "abcd")


def test_run_scores_both_test_sets(cli, fake_transformers, sample, tmp_path):
    flags = ("--profile", "sample", "--out", tmp_path)
    (zero_shot,) = cli.json("arct", "run", "nli-zero-shot", *flags, "--device", "cuda")["runs"]
    assert fake_transformers.devices == ["cuda"]
    found, train, adversarial = (
        warrant_differences(pretrained.DEFAULT_MODEL, read_split(DataFolder(sample), x))
        for x in ("test", "negated train", "adversarial test")
    )
    assert zero_shot["test_accuracy"] == np.mean((found.entailment > 0) == found.labels)
    answers = ("--predictions", tmp_path / "answers/nli-zero-shot/answer.txt")
    scored = cli.json("arct", "score", "--gold", sample / "arct/test-labels.txt", *answers)
    assert scored["accuracy"] == zero_shot["test_accuracy"]

    summary = cli.json("arct", "run", "nli-head-negated", *flags)
    (negated,) = summary["runs"]
    chosen = adversarial.means @ call_in_process(train_head, HeadSettings(), train, Engine()) > 0
    assert negated["adversarial_test_accuracy"] == np.mean(chosen == adversarial.labels) > 0.5
    assert negated["probe"]["changed_predictions"] > 0.1
    assert "cues of its own" in summary["notes"][1]
    assert "made-up sample" in summary["stand_ins"][0]


def table_of(cli, data, out, profile):
    flags = ("--data", data, "--out", out, "--profile", profile)
    cli("arct", "tables", "--only", "arct-transformers", *flags)
    with (out / "tables/arct-transformers.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_table_has_our_runs_or_says_why_not(
    cli, fake_transformers, monkeypatch, data, tmp_path
):
    def verdicts(profile):
        return [row["Dev: verdict"] for row in table_of(cli, data, tmp_path, profile)]

    assert verdicts("quick") == ["not run"] * 3
    with monkeypatch.context() as patch:
        patch.setattr(backend, "is_installed", lambda: False)
        assert verdicts("standard") == ["not run"] * 3
        assert "the extra “pretrained”" in (tmp_path / "tables/arct-transformers.md").read_text()

    (data / "arct-adversarial/train-adv-negated.csv").unlink()
    _, head, negated = table_of(cli, data, tmp_path, "standard")
    (record,) = map(open_record, tmp_path.glob("runs/nli-head-1-*"))
    for title, name in (("Original test", "test"), ("Adversarial test", "adversarial_test")):
        assert float(head[title]) == record[f"{name}_accuracy"]
    assert negated["Dev: verdict"] == "not run"
