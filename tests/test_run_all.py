"""`run_all.sh`, with commands that only note how they were called."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

NOTE_CALL = """#!/bin/sh
printf '%s|' "${0##*/}" "$@" >> calls; echo >> calls
echo "\\"${0##*/}\\""
case ${0##*/} in issue-framing) exit "${FRAMING_STATUS:-0}";; esac
"""


@pytest.fixture
def run_all(tests_folder, tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("run_all.sh", "setup.cfg"):
        shutil.copy(tests_folder.parent / name, tmp_path)
    shutil.copy(tmp_path / "setup.cfg", tmp_path / ".venv/installed")
    for name in ("issue-framing", "arct", "python", "pip", "ruff", "mypy", "pytest"):
        (tmp_path / ".venv/bin" / name).write_text(NOTE_CALL)
        (tmp_path / ".venv/bin" / name).chmod(0o755)

    def run_all(*words, **variables):
        (tmp_path / "calls").write_text("")
        options = {"cwd": tmp_path, "env": os.environ | variables, "text": True}
        done = subprocess.run(["./run_all.sh", *words], capture_output=True, **options)
        return done, [x.split("|")[:-1] for x in (tmp_path / "calls").read_text().splitlines()]

    return run_all


@pytest.mark.parametrize("encoder", [["--encoder", "my file"], ["--encoder=my file"]])
def test_both_papers_get_the_options_and_only_arct_the_encoder(run_all, encoder):
    done, calls = run_all("--data", "a $b", *encoder, "--json")
    assert calls[-2:] == [
        ["issue-framing", "tables", "--data", "a $b", "--json"],
        ["arct", "tables", "--data", "a $b", *encoder, "--json"],
    ]
    assert json.loads(done.stdout) == {"issue_framing": "issue-framing", "arct": "arct"}


@pytest.mark.parametrize(("status", "last"), [(0, "arct"), (1, "arct"), (2, "issue-framing")])
def test_only_bad_input_stops_the_second_paper(run_all, status, last):
    done, calls = run_all("--profile", "sample", FRAMING_STATUS=str(status))
    assert (done.returncode, calls[-1][0]) == (status, last)


def test_an_extra_is_installed_once(run_all):
    first, again = (run_all("--scheduler", "tcp://127.0.0.1:1")[1] for _ in range(2))
    assert first[0][-1].endswith("[cluster]")
    assert again == first[1:]


def test_windows_is_pointed_to_wsl(run_all, cli, monkeypatch):
    done, calls = run_all(OSTYPE="msys")
    assert (done.returncode, calls, "WSL" in done.stderr) == (2, [], True)
    monkeypatch.setattr("experiment_kit.errors.sys", SimpleNamespace(platform="win32"))
    assert "use WSL" in cli.error("arct", "run", "r100fwcomp")


def test_the_test_command(run_all):
    _, calls = run_all("--test", "-k", "one")
    assert [call[0] for call in calls] == ["python", "ruff", "ruff", "mypy", "pytest"]
    assert calls[-1][-2:] == ["-k", "one"]
