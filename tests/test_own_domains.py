"""docs/own-domains.md, run as written. Its commands run in this process, which is quicker."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def run_line(cli, line):
    """Expand wildcards as a shell would, and return what the command printed."""
    program, *words = (
        expanded
        for word in shlex.split(line)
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


def test_the_page_runs_and_saves_the_model_that_is_better_on_dev(
    cli, tests_folder, tmp_path, monkeypatch
):
    (tmp_path / "experiment_kit").symlink_to(tests_folder.parent / "experiment_kit")
    monkeypatch.chdir(tmp_path)
    page, printed = (tests_folder.parent / "docs/own-domains.md").read_text("utf-8"), ""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            printed += "".join(run_line(cli, line) for line in code.splitlines())
        else:
            printed += subprocess.check_output([sys.executable, "-c", code], text=True)

    adversarial, lstm = map(float, re.search(r"On dev, (\S+) against (\S+):", printed).groups())
    assert lstm > adversarial
    assert "The model is the LSTM of" in printed
    hits = [row["prediction"] in row["frame"].split("; ") for row in rows_of("labelled.csv")]
    assert (len(hits), sum(hits) > 30) == (60, True)
    assert len(re.findall(r"\{'source': \S+, 'domain': 0\.\d+\} 0\.\d+", printed)) == 15
    assert "made-up word vectors" in cli.json("arct", "describe", "comp.model")["methods"]
    assert [row["prediction"] in ("0", "1") for row in rows_of("chosen.csv")] == [True] * 20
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
