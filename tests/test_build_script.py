"""What can be checked of scripts/build_dynet_cuda.sh with no compiler and no network."""

import os
import re
import subprocess
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SCRIPT = Path(__file__).parents[1] / "scripts/build_dynet_cuda.sh"
WITHOUT = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
import issue_framing.original.reference, arct_dynet.original.reference, benchmarks.dropout
import embeddings.encoder.reference
for package in ("issue_framing", "arct_dynet", "embeddings"):
    sys.argv = [package, "compare", "--help"]
    try:
        runpy.run_module(package, run_name="__main__")
    except SystemExit as end:
        assert not end.code
"""


def with_dependencies(names):
    for name in names:
        yield canonicalize_name(name)
        needs = map(Requirement, requires(name) or [])
        yield from with_dependencies(x.name for x in needs if not x.marker or x.marker.evaluate())


def test_the_kit_holds_all_that_the_checks_import():
    listed = re.search(r"CHECK_LIBRARIES=\((.*)\)", SCRIPT.read_text())[1].split()
    present = {*with_dependencies(listed), "dynet38", "framing-arct-dynet"}
    absent = {
        module
        for module, names in packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, names))
    } - {"tests", "benchmarks", *sys.stdlib_module_names}
    assert "spacy" in absent
    command = [sys.executable, "-c", WITHOUT, " ".join(absent)]
    result = subprocess.run(command, cwd=SCRIPT.parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--install", "a.whl", "--arch", "90"], "take no other option"),
        (["--gather"], "needs a value"),
        (["--jobs", "0"], "positive integer"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, words, cause):
    environment = os.environ | {"PYTHON": sys.executable}
    result = subprocess.run(
        [SCRIPT, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert cause in result.stderr
