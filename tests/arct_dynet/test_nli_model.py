"""Users' argument models on an NLI transformer, which is a stand-in except in the last test."""

import pickle
import shutil
from itertools import product

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from arct_dynet import WarrantClassifier
from embeddings.pretrained import backend
from experiment_kit.user_files import write_rows

HEADER = ["claim", "reason", "warrant0", "warrant1", "label"]
CLAIMS = ("it is good", "it is not good")


def rows_against_the_zero_shot_model():
    """The correct warrant is the one that the stand-in takes to contradict the claim."""
    things = ["tax", "bus", "park", "court", "shop", "road", "wall", "ferry", "dog", "map"]
    rows = []
    for thing, claim, first in product(things, (0, 1), (0, 1)):
        warrants = [f"the {thing} helps", f"the {thing} does not help"][:: 1 - 2 * first]
        rows.append([CLAIMS[claim], f"we have a {thing}", *warrants, int(claim == first)])
    return rows


ROWS = rows_against_the_zero_shot_model()
ITEMS, LABELS = [row[:4] for row in ROWS], [row[4] for row in ROWS]


@pytest.fixture
def file(tmp_path):
    write_rows(tmp_path / "items.csv", HEADER, ROWS)
    return tmp_path / "items.csv"


@pytest.fixture
def train(cli, tmp_path):
    return lambda *flags: cli.json("arct", "train", *flags, "--out", tmp_path / "m")


def test_a_head_learns_what_zero_shot_gets_wrong(cli, fake_transformers, train, file, tmp_path):
    trained = train(file, "--nli-model", "some/nli")
    assert (trained["dev_accuracy"], trained["zero_shot_dev_accuracy"]) == (1, 0)
    scores = cli.json("arct", "evaluate", tmp_path / "m", file, "--out", tmp_path)
    assert (scores["accuracy"], scores["rows"], scores["trained_on"]) == (1, 8, 32)
    facts = cli.json("arct", "describe", tmp_path / "m")
    assert facts["nli_model"] == {"name": "some/nli", "revision": fake_transformers.commit}
    assert "trained on 32 labelled items" in facts["methods"]
    assert "on 8 held-out items was 1.000" in facts["methods"]


def test_no_label_is_needed(cli, fake_transformers, train, file, tmp_path):
    assert train("--nli-model", "some/nli", "--dev", file)["dev_accuracy"] == 0
    refused = ("arct", "train", "--nli-model", "some/nli", "--out", tmp_path / "other")
    assert "--size has no effect with --nli-model" in cli.error(*refused, "--size", 9)
    assert "--max-epochs has no effect without" in cli.error(*refused, "--max-epochs", 9)
    write_rows(file, HEADER[:4], ITEMS)
    assert "--label-column" in cli.error(*refused, file)
    rows = cli.json("arct", "predict", tmp_path / "m", file)
    assert [1 - row["prediction"] for row in rows] == LABELS
    assert "with no training" in cli.json("arct", "describe", tmp_path / "m")["methods"]
    assert "or --nli-model" in cli.error("arct", "train", "--out", tmp_path / "m")


def test_predict_cleans_abstains_and_keeps_nothing(cli, fake_transformers, train, cache, tmp_path):
    train("--nli-model", "some/nli")
    text = "claim,reason,warrant0,warrant1\nfish & chips,a,it is not,chips\n"
    text += "<b>fish</b> &amp; chips,a,it is&nbsp;not,chips\nfish,?!,b,c\n"
    plain, escaped, empty = cli.json(
        "arct", "predict", tmp_path / "m", "-", "--device", "cuda", stdin=text
    )
    assert plain["p_1"] == escaped["p_1"] == pytest.approx(1 / (1 + np.exp(-0.2 * 3)), abs=1e-6)
    assert empty["prediction"] is None
    assert fake_transformers.devices[-1] == "cuda"
    assert not (cache / "features").exists()


def test_a_model_keeps_to_its_revision(cli, fake_transformers, train, file, tmp_path, monkeypatch):
    folder, predict = fake_transformers.folder(), ("arct", "predict", tmp_path / "m", file)
    train("--nli-model", folder)
    before = cli.json(*predict)
    moved = shutil.move(folder, tmp_path / "moved")
    assert "m: its --nli-model" in cli.error(*predict)
    assert cli.json(*predict, "--nli-model", moved) == before
    other = fake_transformers.folder("other", b"other weights")
    assert "other: is at revision" in cli.error(*predict, "--nli-model", other)
    monkeypatch.setattr(backend, "is_installed", lambda: False)
    assert "needs the extra `pretrained`" in cli.error(*predict)
    assert "frozen NLI transformer" in cli("arct", "describe", tmp_path / "m").stdout


def test_the_estimator(fake_transformers, tmp_path):
    estimator = WarrantClassifier(nli_model="some/nli", max_epochs=50, random_state=3)
    assert estimator.fit(ITEMS).score(ITEMS, LABELS) == 0
    assert cross_val_score(estimator, ITEMS, LABELS, cv=2).tolist() == [1, 1]
    expected = estimator.fit(ITEMS, LABELS).predict_proba(ITEMS)
    estimator.save(tmp_path / "m")
    for again in (WarrantClassifier.load(tmp_path / "m"), pickle.loads(pickle.dumps(estimator))):
        assert again.get_params() == estimator.get_params()
        np.testing.assert_allclose(again.predict_proba(ITEMS[:1]), expected[:1], atol=1e-6)


def test_a_real_model_reads_the_claim(cli, real_transformers, train, sample, tmp_path):
    warrants = "cheap things are good for people,cheap things are bad for people"
    text = f"{','.join(HEADER[:4])}\n" + "".join(
        f"Buses are {verdict} for people,Buses are cheap,{warrants}\n"
        for verdict in ("good", "bad")
    )
    for given in ([], [sample / "arct/dev-full.txt"]):
        train(*given, "--nli-model", real_transformers.nli)
        rows = cli.json("arct", "predict", tmp_path / "m", "-", stdin=text)
        assert [row["prediction"] for row in rows] == [0, 1]


def test_a_folder_may_stand_for_the_pinned_model_of_the_hub(
    cli, fake_transformers, train, file, tmp_path
):
    train("--nli-model", f"some/nli@{fake_transformers.commit}")
    recorded = cli.json("arct", "describe", tmp_path / "m")["nli_model"]
    assert recorded == {"name": "some/nli", "revision": fake_transformers.commit}
    copy = shutil.copytree(backend.download(*recorded.values()), tmp_path / "copy")
    predict = ("arct", "predict", tmp_path / "m", file)
    expected = cli.json(*predict)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(backend, "download")  # the saved model alone must vouch for the folder
        assert cli.json(*predict, "--nli-model", copy) == expected
