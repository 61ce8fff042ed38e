"""These run when FRAMING_ARCT_DATA names a folder with the real data."""

import csv
from statistics import fmean

import pytest

from arct_dynet.data import authors_vectors, negation
from arct_dynet.data.items import read_split
from arct_dynet.experiments.tables import published
from arct_dynet.original import logs
from experiment_kit.report.builder import TableBuilder
from experiment_kit.runs.statistics import welch
from experiment_kit.storage.data_folder import DataFolder
from issue_framing.data.corpora import Corpora
from issue_framing.experiments.tables import datasets


def test_the_framing_counts_are_the_papers(real_data):
    facts = datasets.facts(Corpora(DataFolder(real_data)))
    build = TableBuilder(
        {}, {x: {"value": y.work_out(), "departures": []} for x, y in facts.items()}
    )
    assert [row[2].value for row in datasets.table_2(build).cells] == [78, 96, 234, 166, 186]
    rows = {row[0].text: row[1:] for row in datasets.table_6(build).cells}
    assert [cell.value for cell in rows["Tweets, five frames"]] == [630, 80, 73, 300, 137, 27, 174]
    del rows["News"]
    assert [x.verdict for row in rows.values() for x in row if x.verdict] == ["agrees"] * 19
    overlap = [[cell.value for cell in row[1:]] for row in datasets.overlap(build).cells]
    assert overlap == [[171, 289], [119, 135]]


def test_the_arct_sets(real_data):
    sizes = {"train": 1210, "dev": 316, "test": 444, "unbalanced": 1210, "adversarial test": 888}
    assert {split: len(read_split(DataFolder(real_data), split)) for split in sizes} == sizes
    negated = negation.negations(read_split(DataFolder(real_data), "train"))
    assert negated.any(axis=1).mean() == pytest.approx(0.706, abs=0.005)


def test_the_authors_submission_and_log(cli, real_data):
    scores = cli.json(
        "arct",
        "score",
        "--gold",
        real_data / logs.GOLD,
        "--predictions",
        real_data / logs.SUBMISSION,
    )
    assert scores["accuracy"] == 262 / 444
    log = {x.experiment: x.scores for x in logs.runs_of(logs.read_log(real_data / logs.PAPER_LOG))}
    assert f"{welch(log['t512fwcomp'], log['r512fwcomp']).p:.2e}" == "9.68e-41"


def test_our_runs_are_not_tested_against_copied_rows(real_data):
    earlier = logs.read_log(real_data / logs.EARLIER_LOG)
    kept = [tuple(runs) for name, runs in earlier.items() if name not in logs.EARLIER_COPIES]
    assert len(set(kept)) == len(kept) == len(set(map(tuple, earlier.values())))


def test_our_tokens_are_just_the_authors_vocabulary(real_data):
    rows = authors_vectors.read_vocabulary(real_data / "arct/vocab.pkl")
    items = [
        x for split in ("train", "dev", "test") for x in read_split(DataFolder(real_data), split)
    ]
    tokens = {x for item in items for text in item.texts for x in authors_vectors.tokenize(text)}
    assert tokens == set(rows) - {"<PAD>", "<S>", "</S>"}
    assert (len(rows), rows["<S>"], rows["</S>"]) == (5439, 4562, 5413)


def test_the_true_corr_half_figures_are_the_logs(real_data):
    with (real_data / logs.PAPER_LOG).open() as file:
        rows = [x for x in csv.DictReader(file) if x["experiment_name"] == "t512fwcompcHalf"]

    def figures(runs):
        train, test = (fmean(float(run[key]) for run in runs) for key in ("train_acc", "test_acc"))
        return f"{train:.4f}", f"{test:.4f}", f"{train / test - 1:.2%}"

    assert figures(rows[200:400]) == published.TABLE_2["CORR", "half"]
    assert published.PRINTED_CORR_HALF.startswith(", ".join(figures(rows[:403])[:2]))
