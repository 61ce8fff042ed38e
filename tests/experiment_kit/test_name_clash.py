"""Other things that are called `embeddings`."""

import os
import subprocess
import sys

import pytest

CHECK = "import issue_framing"


@pytest.fixture
def python(tests_folder, tmp_path):
    """Run Python in the test's folder, with the project last on its path, as after an install."""

    def run(*words):
        path = os.pathsep.join([str(tmp_path / "site-packages"), str(tests_folder.parent)])
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}, "text": True}
        return subprocess.run([sys.executable, *words], capture_output=True, **options)

    return run


def write(path, text="raise SystemExit('it was run')"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_data_folder_hides_nothing(python, tmp_path):
    write(tmp_path / "embeddings/glove.txt")
    done = python("-c", f"{CHECK}; from embeddings import word_vectors")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        ("embeddings.py", "embeddings.py: hides this project's own package `embeddings`; rename"),
        ("embeddings/__init__.py", "embeddings: hides this project's own package"),
        ("site-packages/embeddings/__init__.py", "pip uninstall embeddings"),
    ],
)
def test_what_hides_the_package_is_named_and_not_run(python, tmp_path, file, advice):
    write(tmp_path / file)
    last_line = python("-c", CHECK).stderr.splitlines()[-1]
    assert last_line.startswith("ImportError: ") and advice in last_line
    done = python("-m", "arct_dynet", "--help")
    assert (done.returncode, len(done.stderr.splitlines()), advice in done.stderr) == (2, 1, True)

    start = "from experiment_kit.name_clash import embeddings_command as main; main()"
    write(tmp_path / "bin/embeddings", f"import sys; sys.path.insert(0, '.'); {start}")
    done = python("bin/embeddings", "--help")
    assert (done.returncode, len(done.stderr.splitlines()), advice in done.stderr) == (2, 1, True)


def test_a_package_that_was_installed_over_ours_is_warned_of(python, tmp_path):
    for name in ("__init__.py", "encoder/conneau.py"):
        write(tmp_path / "site-packages/embeddings" / name)
    done = python("-c", CHECK)
    assert (done.returncode, "installed over ours" in done.stderr) == (0, True)
