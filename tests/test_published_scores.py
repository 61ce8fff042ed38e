"""The scores that we publish follow from the runs that we publish."""

import csv
import re
from statistics import fmean

import pytest

README_ROW = re.compile(r"^\|.*\(`([\w-]+)`\) \| (\d+) \| ([\d.]+) \| ([\d.]+) \|", re.MULTILINE)
README_COLUMNS = {
    "framing": ("test_micro_f", "test_macro_f"),
    "arct": ("test_accuracy", "published_protocol_test_accuracy"),
}


@pytest.fixture(scope="module")
def project(tests_folder):
    return tests_folder.parent


@pytest.fixture(scope="module")
def runs(project):
    with (project / "docs/runs.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_readmes_scores_are_the_means_of_the_listed_runs(project, runs):
    shown = README_ROW.findall((project / "README.md").read_text("utf-8"))
    assert {"lstm", "adversarial", "r100fwcomp", "t512fwcomp"} <= {row[0] for row in shown}
    for name, seeds, *scores in shown:
        listed = [run for run in runs if run["experiment"] == name]
        assert [int(run["seed"]) for run in listed] == list(range(1, int(seeds) + 1))
        columns = README_COLUMNS[listed[0]["paper"]]
        assert scores == [f"{fmean(float(run[x]) for run in listed):.3f}" for x in columns]


def test_every_run_is_of_the_dynet_that_the_constraints_name(project, runs):
    constraints = (project / "constraints.txt").read_text("utf-8")
    assert {run["dynet"] for run in runs} == set(re.findall(r"(?i)dynet38==(\S+)", constraints))


def test_the_published_page_is_what_the_records_make(project, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for program in ("issue-framing", "arct"):
        cli(program, "tables", "--records", project / "docs/records.tar.xz")
    for name in ("results.md", "runs.csv"):
        made, published = (x / name for x in (tmp_path / "results", project / "docs"))
        assert made.read_text("utf-8") == published.read_text("utf-8")


def test_a_report_never_mixes_published_runs_with_the_folders_own(project, cli, tmp_path):
    tables = ("issue-framing", "tables", "--out", tmp_path, "--only")
    cli(*tables, "framing-controls", "--records", project / "docs/records.tar.xz")
    assert "## Test micro-F of each model" in (tmp_path / "results.md").read_text("utf-8")
    cli(*tables, "framing-table-2", "--profile", "sample")
    titles = re.findall("### (.*)", (tmp_path / "results.md").read_text("utf-8"))
    assert titles == ["Table 2: frames in the forum test set"]


def test_the_readmes_time_for_the_default_run_is_the_estimate(project, cli, cache, tmp_path):
    flags = ("tables", "--dry-run", "--jobs", 2, "--out", tmp_path)
    seconds = sum(cli.json(x, *flags)["estimated_seconds"] for x in ("issue-framing", "arct"))
    stated = re.search(
        r"about (\d+) minutes on 2 cores", (project / "README.md").read_text("utf-8")
    )
    assert int(stated[1]) == pytest.approx(seconds / 60, rel=0.15)
