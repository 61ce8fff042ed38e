import ast
import re
import subprocess
import sys
from importlib import import_module

import pytest

LAYERS = {"experiment_kit": 0, "embeddings": 1, "issue_framing": 2, "arct_dynet": 2}
LEAVES = (
    "issue_framing.applied",
    "arct_dynet.applied",
    "experiment_kit.user_files",
    "embeddings.pretrained",
)
PRETRAINED = {"huggingface_hub", "sentence_transformers", "torch", "transformers"}


def full_imports_of(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
    return imported


def imports_of(path):
    return {name.split(".")[0] for name in full_imports_of(path)}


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
        assert not re.findall(rf"{paper}\.(experiments|cli)\b", path.read_text("utf-8"))


@pytest.mark.parametrize("package", LAYERS)
def test_only_the_command_lines_and_the_public_names_import_a_leaf(tests_folder, package):
    project, importers = tests_folder.parent, []
    for path in (project / package).rglob("*.py"):
        module = ".".join(path.relative_to(project).with_suffix("").parts)
        may_import = module.startswith((*LEAVES, f"{package}.cli", f"{package}.__init__"))
        if not may_import and any(name.startswith(LEAVES) for name in full_imports_of(path)):
            importers.append(module)
    assert importers == []


def test_work_on_the_papers_data_loads_no_leaf(tmp_path):
    flags = f"--profile sample --seeds 1 --max-epochs 1 --out {tmp_path}"
    commands = [
        f"issue_framing run adversarial {flags}",
        f"issue_framing tables --only framing-table-4 {flags}",
        f"issue_framing diff {tmp_path}/runs.csv {tmp_path}",
        "issue_framing compare",
        f"arct_dynet run t100fwcomp {flags}",
        f"arct_dynet tables --only arct-table-1 {flags}",
        f"arct_dynet diff {tmp_path}/runs.csv {tmp_path}",
        "arct_dynet compare",
        "embeddings compare",
    ]
    script = (
        "import importlib, sys\n"
        "for package, *words in map(str.split, sys.argv[1:]):\n"
        "    importlib.import_module(package + '.cli').main(words, standalone_mode=False)\n"
        "print('Loaded:', *sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *commands], text=True)
    loaded = printed.rpartition("Loaded:")[2].split()
    assert "arct_dynet.experiments.tables.models" in loaded
    assert [name for name in loaded if name.startswith(LEAVES)] == []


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
