"""Where `--out` may point, and what is left when writing is cut short."""

import gzip
import os
import pty
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from experiment_kit.storage import files
from experiment_kit.user_files import write_rows

ROWS = (["text"], [["a"]])


@pytest.fixture
def python(tests_folder, tmp_path):
    """Run a script whose temporary folder is the test's."""

    def run(script, *arguments, **options):
        command = [sys.executable, "-c", script, *arguments]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        options = {"stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.run(command, cwd=tests_folder.parent, env=environment, **options)

    return run


@pytest.fixture
def commands(inputs, tests_folder, tmp_path):
    """Each lacks only the name of the file to write."""
    framed, posts = inputs / "sheet/framed.csv", inputs / "posts.csv"
    model = tests_folder / "formats/framing-model-1.safetensors"
    run = ("run", "lstm", "--profile", "sample", "--seeds", 1, "--max-epochs", 1, "--jobs", 1)
    for name, label in (("a.csv", "A"), ("b.csv", "B")):
        header = ["seed", "split", "item", "text", "gold", "prediction", "stand_ins"]
        rows = [[1, "test", 1, "A text", "A", label, ""], [1, "test", 2, "More", "B", "B", ""]]
        write_rows(tmp_path / name, header, rows)
    return {
        "contrast": ("contrast", tmp_path / "a.csv", tmp_path / "b.csv", "--out"),
        "predict": ("predict", model, posts, "--out"),
        "train": ("train", posts, "--profile", "sample", "--out"),
        "sample": ("sample", framed, "--size", 10, "--out"),
        "summarize": ("summarize", framed, "--tidy"),
        "run": (*run, "--out", tmp_path / "results", "--save"),
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("predict", "posts.csv"),
        ("predict", "two-tabs.xlsx"),
        ("train", "two-tabs.xlsx"),
        ("sample", "two-tabs.xlsx"),
        ("summarize", "posts.csv"),
        ("run", "posts.csv"),
        ("contrast", "two-tabs.xlsx"),
    ],
)
def test_a_file_that_is_replaced_is_kept_once(cli, commands, inputs, tmp_path, command, name):
    (folder := tmp_path / "mine").mkdir()
    out = Path(shutil.copy(inputs / name, folder))
    copy = out.with_stem(f"{out.stem}.earlier-1")
    assert f"kept as {copy}" in cli("issue-framing", *commands[command], out).stderr
    written = out.read_bytes()
    cli("issue-framing", *commands[command], out)
    assert copy.read_bytes() == (inputs / name).read_bytes() != written
    out.write_text("mine")
    cli("issue-framing", *commands[command], out, "--overwrite")
    assert (out.read_bytes(), set(folder.iterdir())) == (written, {out, copy})


def test_each_earlier_version_has_its_own_copy_and_a_failure_leaves_none(tmp_path):
    out = tmp_path / "out.csv"
    for version in "abc":
        with files.replacing(out):
            files.write_text(out, version)
    with pytest.raises(KeyboardInterrupt), files.replacing(out):
        raise KeyboardInterrupt
    held = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert held == {"out.earlier-1.csv": "a", "out.earlier-2.csv": "b", "out.csv": "c"}


def test_a_model_replaces_a_model_without_a_copy(cli, commands, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    out = shutil.copyfile(commands["predict"][1], folder / "model")
    cli("issue-framing", *commands["train"], out)
    assert list(folder.iterdir()) == [out]


def test_a_link_is_written_through_and_the_mode_is_kept(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to("real")
    write_rows(link, *ROWS)
    assert (link.is_symlink(), real.read_text()) == (True, "text\na\n")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert set(tmp_path.iterdir()) == {real, link}


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (usual := tmp_path / "usual").touch()
    files.write_text(new := tmp_path / ("n" * 255), "")
    assert new.stat().st_mode == usual.stat().st_mode


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        files.check_output(pipe, [])
        write_rows(pipe, *ROWS)
        assert (reader.read(), pipe.is_fifo()) == ("text\na\n", True)


def test_a_device_is_written_to_and_stays_a_device():
    ours, theirs = pty.openpty()
    files.write_text(terminal := Path(os.ttyname(theirs)), "hello")
    assert (os.read(ours, 5), terminal.is_char_device()) == (b"hello", True)
    os.close(ours)
    os.close(theirs)


def test_an_open_descriptor_keeps_what_it_has(tmp_path):
    (path := tmp_path / "log").write_text("earlier\n")
    with path.open("a") as stream:
        write_rows(Path(f"/dev/fd/{stream.fileno()}"), *ROWS)
    assert path.read_text() == "earlier\ntext\na\n"


KILLED = """
import os, sys
from pathlib import Path
from experiment_kit.user_files import Column, open_sheet, write_rows

def rows(sheet):
    yield from (row.cells for row in sheet)
    os.kill(os.getpid(), 9)

with open_sheet(sys.argv[1], [Column("text", ("text",))]) as sheet:
    write_rows(Path(sys.argv[2]), sheet.header, rows(sheet))
"""


def test_a_killed_process_leaves_neither_output_nor_unpacked_input(python, tmp_path):
    (source := tmp_path / "posts.csv.gz").write_bytes(gzip.compress(b"text\n" + b"a\n" * 500))
    assert python(KILLED, source, tmp_path / "out.csv").returncode == -9
    assert [file for file in tmp_path.iterdir() if file.suffix != ".partial"] == [source]


def test_the_next_write_clears_away_what_has_lain_still(tmp_path, monkeypatch):
    (litter := tmp_path / ".out[1].csv.0123abcd.partial").touch()
    write_rows(out := tmp_path / "out[1].csv", *ROWS)
    assert litter.exists()
    monkeypatch.setattr(files, "ABANDONED_AFTER_SECONDS", -1)
    write_rows(out, *ROWS)
    assert list(tmp_path.iterdir()) == [out]


FULL_DISK = """
import resource, sys
from pathlib import Path
import openpyxl
from experiment_kit.errors import InputError
from experiment_kit.user_files import write_rows

for room, rows in [(100, 1), (2000, 1), (2000, 50), (20_000, 2000)]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        write_rows(Path(sys.argv[1]), ["text"], [["a text"]] * rows)
    except InputError as error:
        print(error, file=sys.stderr)
"""


def test_a_full_disk_gets_one_line_and_spares_the_old_workbook(python, tmp_path):
    (out := tmp_path / "out.xlsx").write_text("old")
    assert python(FULL_DISK, out).stderr == f"{out}: cannot be written: File too large\n" * 4
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
