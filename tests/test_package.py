import ast
import subprocess
import sys

import pytest

LAYERS = {"experiment_kit": 0, "embeddings": 1, "issue_framing": 2, "arct_dynet": 2}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(tests_folder, package):
    imported = set()
    for path in (tests_folder.parent / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
            elif isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
    assert not imported & {"torch", "dynet", "benchmarks"}
    assert {name for name in imported if LAYERS.get(name, -1) >= LAYERS[package]} == {package}


@pytest.mark.parametrize("package", ["issue_framing", "arct_dynet", "embeddings"])
def test_help_imports_nothing_heavy(package):
    command = [sys.executable, "-X", "importtime", "-m", package, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "compare" in result.stdout
    assert "click" in modules
    assert not modules & {"_dynet", "spacy", "sklearn", "scipy", "matplotlib", "requests"}


def test_no_dynet_banner_reaches_the_user(tmp_path):
    flags = ["--profile", "sample", "--seeds", "1", "--max-epochs", "1", "--out", tmp_path]
    command = [sys.executable, "-m", "issue_framing", "run", "lstm", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "micro-F" in result.stdout
    assert "[dynet]" not in result.stdout + result.stderr
