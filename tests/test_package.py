import ast
import re
import subprocess
import sys
from importlib import import_module

import pytest

LAYERS = {"experiment_kit": 0, "embeddings": 1, "issue_framing": 2, "arct_dynet": 2}
PRETRAINED = {"huggingface_hub", "sentence_transformers", "torch", "transformers"}


def imports_of(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            imported.add(node.module.split(".")[0])
        elif isinstance(node, ast.Import):
            imported |= {alias.name.split(".")[0] for alias in node.names}
    return imported


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(tests_folder, package):
    imported = set()
    for path in (tests_folder.parent / package).rglob("*.py"):
        is_backend = path.match("embeddings/pretrained/backend.py")
        imported |= imports_of(path) - (PRETRAINED if is_backend else set())
    assert not imported & {*PRETRAINED, "dynet", "benchmarks"}
    assert {name for name in imported if LAYERS.get(name, -1) >= LAYERS[package]} == {package}


@pytest.mark.parametrize("paper", ["issue_framing", "arct_dynet"])
def test_the_paper_imports_nothing_that_is_built_on_it(tests_folder, paper):
    for path in (tests_folder.parent / paper).glob("[!_]*.py"):
        assert not re.findall(rf"{paper}\.(experiments|classifier|cli)\b", path.read_text("utf-8"))


@pytest.mark.parametrize("package", ["issue_framing", "arct_dynet", "embeddings"])
def test_the_exports_are_the_documented_ones(tests_folder, package):
    page, module = (tests_folder.parent / "docs/api.md").read_text("utf-8"), import_module(package)
    assert set(re.findall(rf"^\| `{package}\.(\w+)", page, re.MULTILINE)) == set(module.__all__)
    assert [getattr(module, name).__name__ for name in module.__all__] == module.__all__


@pytest.mark.parametrize("package", ["issue_framing", "arct_dynet", "embeddings"])
def test_help_imports_nothing_heavy(package):
    command = [sys.executable, "-X", "importtime", "-m", package, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "compare" in result.stdout
    assert "click" in modules
    assert not modules & {"_dynet", "spacy", "sklearn", "scipy", "matplotlib", "requests"}
    assert not modules & PRETRAINED


def test_no_dynet_banner_reaches_the_user(tmp_path):
    flags = ["--profile", "sample", "--seeds", "1", "--max-epochs", "1", "--out", tmp_path]
    command = [sys.executable, "-m", "issue_framing", "run", "lstm", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "micro-F" in result.stdout
    assert "[dynet]" not in result.stdout + result.stderr
