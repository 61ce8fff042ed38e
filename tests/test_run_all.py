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


@pytest.mark.parametrize("words", [["--help"], ["--profile", "sample", "-h"]])
def test_help_describes_the_script_and_installs_nothing(run_all, tmp_path, words):
    shutil.rmtree(tmp_path / ".venv")
    done, _ = run_all(*words)
    assert (done.returncode, (tmp_path / ".venv").exists()) == (0, False)
    assert done.stdout.startswith("Usage: ./run_all.sh")
    for topic in ("--only", "--no-training", "--test", "PYTHON=", "constraints.txt"):
        assert topic in done.stdout


def test_each_name_goes_to_its_own_paper(run_all):
    _, calls = run_all("--only", "arct-a", "--only=framing-b", "--only=arct-c", "--no-training")
    assert calls == [
        ["issue-framing", "tables", "--only", "framing-b", "--no-training"],
        ["arct", "tables", "--only", "arct-a", "--only", "arct-c", "--no-training"],
    ]


@pytest.mark.parametrize(
    ("name", "program", "idle"),
    [("framing-table-5", "issue-framing", "arct"), ("arct-table-1", "arct", "issue_framing")],
)
def test_a_paper_without_a_name_is_not_started(run_all, name, program, idle):
    done, calls = run_all("--only", name, "--json")
    assert calls == [[program, "tables", "--only", name, "--json"]]
    assert (done.returncode, json.loads(done.stdout)[idle]) == (0, None)
    assert run_all("--only", name)[0].stdout == f'"{program}"\n'


@pytest.mark.parametrize("words", [["--only", "table-5"], ["--only="], ["--only"]])
def test_other_names_are_refused(run_all, words):
    done, calls = run_all("--only", "arct-table-1", *words)
    assert (done.returncode, calls, len(done.stderr.splitlines())) == (2, [], 1)
    assert "framing-" in done.stderr


FAKE_PYTHON = """#!/bin/sh
case "$1 $2 $3" in
    -c*) echo VERSION ;;
    "-m venv"*) cp -R commands "$3/bin" && cp "$0" "$3/bin/python" ;;
    "-m pip install") exit "${PIP_STATUS:-0}" ;;
esac
"""


@pytest.fixture
def python(run_all, tmp_path):
    """Takes .venv away, and makes Pythons that only say their version and copy the commands."""
    (tmp_path / ".venv/bin").rename(tmp_path / "commands")
    shutil.rmtree(tmp_path / ".venv")

    def python(version):
        (path := tmp_path / f"python{version}").write_text(FAKE_PYTHON.replace("VERSION", version))
        path.chmod(0o755)
        return str(path)

    return python


@pytest.mark.parametrize("version", ["2.7", "3.1", "3.9", "3.15", ""])
def test_an_unsupported_python_leaves_nothing_behind(run_all, python, tmp_path, version):
    done, _ = run_all(PYTHON=python(version))
    assert (done.returncode, (tmp_path / ".venv").exists()) == (2, False)
    assert "3.10 to 3.14" in done.stderr and "PYTHON=python3.12 ./run_all.sh" in done.stderr
    assert run_all(PYTHON=python("3.14"))[0].returncode == 0


def test_an_environment_that_never_finished_is_made_again(run_all, python, tmp_path):
    assert run_all(PYTHON=python("3.10"), PIP_STATUS="1")[0].returncode == 2
    (leftover := tmp_path / ".venv/half-a-package").touch()
    assert (run_all(PYTHON=python("3.10"))[0].returncode, leftover.exists()) == (0, False)
    leftover.touch()
    assert run_all("--test", PYTHON=python("3.10"), PIP_STATUS="1")[0].returncode == 2
    assert (run_all(PYTHON=python("3.10"))[0].returncode, leftover.exists()) == (0, True)


@pytest.mark.parametrize(("version", "is_kept"), [("3.9", False), ("3.11", False), ("3.12", True)])
def test_an_environment_from_elsewhere_is_kept_if_it_fits(
    run_all, python, tmp_path, version, is_kept
):
    (tmp_path / ".venv").mkdir()
    subprocess.run([python(version), "-m", "venv", ".venv"], cwd=tmp_path, check=True)
    (package := tmp_path / ".venv/package").touch()
    assert (run_all(PYTHON=python("3.12"))[0].returncode, package.exists()) == (0, is_kept)


def test_an_environment_whose_python_has_gone_is_made_again(run_all, python, tmp_path):
    run_all(PYTHON=python("3.11"))
    (tmp_path / ".venv/bin/python").unlink()
    done, _ = run_all(PYTHON=python("3.12"))
    assert (done.returncode, "made again" in done.stderr) == (0, True)
