from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from arct_dynet.classifier.estimator import WarrantClassifier
from experiment_kit.spreadsheets import write_rows

HEADER = ["Claim", "Reason", "Warrant 0", "Warrant 1", "Label"]


def items_that_need_the_claim():
    """The correct warrant is the one on the claim's topic, so warrants alone give 0.5."""
    topics, rows = (["tax", "money", "cost", "jobs"], ["police", "prison", "murder", "crime"]), []
    for number, (money, crime, claim) in enumerate(product(*topics, topics[0] + topics[1])):
        first, second = (money, crime) if number % 3 else (crime, money)
        is_first = (claim in topics[0]) == (first == money)
        rows.append(
            [f"the {claim}", "the town", f"more {first}", f"more {second}", int(not is_first)]
        )
    return rows


@pytest.fixture
def file(tmp_path):
    write_rows(tmp_path / "items.xlsx", HEADER, items_that_need_the_claim())
    return tmp_path / "items.xlsx"


def test_the_default_model_uses_the_argument_and_comp_cannot(cli, file, tmp_path):
    def accuracy(*flags):
        cli(
            "arct",
            "train",
            file,
            "--profile",
            "sample",
            "--size",
            8,
            "--out",
            tmp_path / "m",
            *flags,
        )
        return cli.json("arct", "evaluate", tmp_path / "m", file, "--out", tmp_path)["accuracy"]

    assert accuracy("--model", "comp") == 0.5
    assert accuracy() > 0.9
    text = "id,claim,why,warrant0,warrant1\n07,the tax,the town,more crime,more jobs\n"
    text += "08,,the town,a,the\n"
    rows = cli.json("arct", "predict", tmp_path / "m", "-", "--reason-column", "why", stdin=text)
    assert [(row["id"], row["prediction"]) for row in rows] == [("07", 1), ("08", None)]


def test_the_audit_finds_a_cue_only_where_there_is_one(cli, file):
    found = cli.json("arct", "audit", file)
    assert (found["warrant_only_accuracy"], found["cues"]) == (0.5, [])
    rows = items_that_need_the_claim()
    for row in rows:
        row[2 + row[4]] += " indeed"
    write_rows(file, HEADER, rows)
    found = cli.json("arct", "audit", file)
    assert found["warrant_only_accuracy"] == 1
    assert found["cues"] == [
        {"word": "indeed", "applicability": 128, "productivity": 1, "coverage": 1}
    ]


def test_a_bad_label_names_its_row(cli, file):
    write_rows(file, HEADER, [["a", "b", "c", "d", 0], ["a", "b", "c", "d", 2]])
    assert "items.xlsx, row 3: the label is '2'" in cli.error("arct", "audit", file)


def test_scikit_learn_drives_the_estimator(sample_vectors, tmp_path):
    rows = items_that_need_the_claim()
    items, labels = [row[:4] for row in rows], [row[4] for row in rows]
    estimator = clone(WarrantClassifier(sample_vectors, size=8))
    assert cross_val_score(estimator, items, labels, cv=2).mean() > 0.7
    search = GridSearchCV(estimator, {"model": ["comp", "interaction"]}, cv=2).fit(items, labels)
    assert search.best_params_ == {"model": "interaction"}
    search.best_estimator_.save(tmp_path / "m")
    alone = [WarrantClassifier.load(tmp_path / "m").predict_proba([item])[0] for item in items[:5]]
    np.testing.assert_allclose(search.predict_proba(items)[:5], alone, atol=1e-12)
