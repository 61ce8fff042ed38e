"""docs/own-domains.md, run as written. Its commands run in this process, which is quicker."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest


def run_line(cli, line, variables):
    """Expand variables and wildcards as a shell would, and return what the command printed."""
    if assignment := re.fullmatch(r'(\w+)="?(.*?)"?', line):
        variables.update([assignment.groups()])
        return ""
    program, *words = (
        expanded
        for word in shlex.split(Template(line).substitute(variables))
        for expanded in (sorted(Path().glob(word)) if "*" in word else [word])
    )
    if program != "cp":
        return cli(program, *words).stdout
    for source in words[:-1]:
        shutil.copy(source, words[-1])
    return ""


def rows_of(name):
    with Path(name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_page_runs_as_written(cli, tests_folder, tmp_path, monkeypatch):
    (tmp_path / "experiment_kit").symlink_to(tests_folder.parent / "experiment_kit")
    monkeypatch.chdir(tmp_path)
    page, printed = (tests_folder.parent / "docs/own-domains.md").read_text("utf-8"), ""
    variables = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            printed += "".join(run_line(cli, line, variables) for line in code.splitlines())
        else:
            Path("mine.py").write_text(code)
            subprocess.run([sys.executable, "mine.py"], check=True)

    assert printed.count("domain probe") == 4
    differences = re.findall(r"On (\w+), (\S+) against (\S+): (\S+) in (\S+)", printed)
    assert [(x[0], x[4]) for x in differences] == [
        ("dev", "micro-F"),
        ("test", "micro-F"),
        ("test", "macro-F"),
    ]
    for _, first, second, difference, _ in differences:
        assert float(first) - float(second) == pytest.approx(float(difference), abs=0.0015)
    hits = [row["prediction"] in row["frame"].split("; ") for row in rows_of("labelled.csv")]
    assert (len(hits), sum(hits) > 30) == (60, True)
    assert "made-up word vectors" in cli.json("arct", "describe", "comp.model")["methods"]
    assert [row["prediction"] in ("0", "1") for row in rows_of("chosen.csv")] == [True] * 20
    own = ("arct", "run", "r100fwcomp", "--model", "mine:Product", "--profile", "sample")
    assert "mine:Product" in cli(*own, "--seeds", 1, "--max-epochs", 1).stdout


def test_the_example_network_learns_the_target_domain(tests_folder):
    command = [sys.executable, "docs/examples/adversarial_network.py"]
    printed = subprocess.check_output(command, cwd=tests_folder.parent, text=True)
    assert float(re.search(r"Accuracy on the target domain: (\S+)", printed)[1]) > 0.8


def test_the_test_file_may_give_the_unlabelled_texts_in_the_authors_layout_too(
    cli, sample, tmp_path
):
    source, target = sample / "framing/splits_80_20_notest.json", sample / "framing/dev_test.json"
    command = ["issue-framing", "run", "adversarial", "--train", source, "--test", target]
    command += ["--profile", "sample", "--seeds", 1, "--max-epochs", 1, "--out", tmp_path]
    cli(*command, "--unlabelled", target, "--save", tmp_path / "model")
    assert cli.json("issue-framing", "describe", tmp_path / "model")["unlabelled"] == 25 + 40
    (tmp_path / "empty.json").write_text(json.dumps({"train": {"seq": [" "]}}))
    assert "empty.json: no texts" in cli.error(*command, "--unlabelled", tmp_path / "empty.json")
