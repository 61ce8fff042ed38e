"""`arct run --model package.module:Class`."""

import sys

import pytest

from arct_dynet.models import MODELS

PRODUCT = """
from arct_dynet import Model


class Product(Model):
    def shapes(self, sentence, hidden):
        return super().shapes(sentence, hidden) | {"classifier": (1, hidden, 1.0)}

    def scores(self, do, argument, warrants):
        features = [do.product(argument, do.hidden("warrant", each)) for each in warrants]
        return do.join(*(do.affine("classifier", each) for each in features))
"""
RUN = ("arct", "run", "r100fwcomp", "--profile", "sample", "--seeds", 1, "--max-epochs", 1)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package in the working folder, which each command imports anew, as a new process would."""

    def write(**modules):
        for name, code in modules.items():
            (tmp_path / f"mine/{name}.py").write_text(code)
        for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
            del sys.modules[name]

    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    ours = set(MODELS)
    yield write
    for name in MODELS.keys() - ours:
        del MODELS[name]


def test_a_class_is_trained_and_a_changed_one_gets_new_records(cli, package, tmp_path):
    def largest_change():
        (run,) = cli.json(*RUN, "--size", 4, "--model", "mine.models:Mine")["runs"]
        return run["probe"]["largest_change"], len(list(tmp_path.glob("results/runs/*.json")))

    package(base=PRODUCT, models="from .base import Product\nclass Mine(Product): pass\n")
    change, records = largest_change()
    assert (change > 1e-5, records, largest_change()) == (True, 1, (change, 1))
    package(
        base=PRODUCT.replace(
            'do.product(argument, do.hidden("warrant", each))', 'do.hidden("warrant", each)'
        )
    )
    assert largest_change() == (0, 2)


def test_a_changed_function_that_the_class_calls_gets_new_records(cli, package):
    def largest_change(mixed):
        models = "from mine.tools import mix\n" + PRODUCT.replace("do.product(", "mix(do, ")
        package(models=models, tools=f"def mix(do, argument, warrant): return {mixed}\n")
        (run,) = cli.json(*RUN, "--size", 4, "--model", "mine.models:Product")["runs"]
        return run["probe"]["largest_change"]

    assert largest_change("do.product(argument, warrant)") > 1e-5
    assert largest_change("warrant") == 0


def test_what_cannot_work_is_refused(cli, package):
    package(models=PRODUCT)
    assert "never names code" in cli.error(*RUN, "--model", "mine.models:Product", "--save", "m")
    assert "no attribute 'Sum'" in cli.error(*RUN, "--model", "mine.models:Sum")
    assert "not a subclass of arct_dynet.Model" in cli.error(*RUN, "--model", "pathlib:Path")
    assert "'product' is none of comp" in cli.error(*RUN, "--model", "product")
