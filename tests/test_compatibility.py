"""What was written against a release must go on working. Never write `released/` again."""

import inspect
import pickle
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest

RELEASED = Path(__file__).with_name("released")
EVERY_NAME = """
import importlib, sys
for module, *names in map(str.split, sys.stdin):
    found = importlib.import_module(module)
    print(*(f"{module}:{name}" for name in names if not hasattr(found, name)))
"""


@pytest.mark.parametrize("order", [1, -1])
def test_every_released_module_and_name_imports(order):
    lines = (RELEASED / "names-1.0.0.txt").read_text().splitlines()[::order]
    command = [sys.executable, "-c", EVERY_NAME]
    missing = subprocess.check_output(command, input="\n".join(lines), text=True).splitlines()
    assert missing == [""] * 153


def test_every_released_argument_keeps_its_name_and_place():
    changed = []
    for place, *then in map(str.split, (RELEASED / "arguments-1.0.0.txt").read_text().splitlines()):
        if callable(found := resolve_name(place)):
            parameters = inspect.signature(found).parameters.values()
            now = [x for x in parameters if x.name != "self" and "VAR" not in x.kind.name]
            added = [x.name for x in now[len(then) :] if x.default is x.empty]
            if [x.name for x in now[: len(then)]] != then or added:
                changed.append(place)
    assert changed == []


def test_an_old_path_is_the_new_module_itself():
    from issue_framing.tables.systems import table_5

    from experiment_kit import downloads as old
    from experiment_kit.storage import downloads as new
    from issue_framing.experiments.tables import systems

    assert (old, table_5) == (new, systems.table_5)
    with pytest.raises(ImportError):
        from experiment_kit.downloads import never_was  # noqa: F401


def test_renamed_methods_keywords_and_helpers(tmp_path):
    from arct_dynet.transfer import Encoders
    from experiment_kit.applying import log_softmax
    from experiment_kit.records import RunStore
    from experiment_kit.sweeps import Chore, Sweep

    done = []
    Sweep(RunStore(tmp_path)).make([], chores=[Chore("a chore", 1, done.append)])
    assert len(done) == 1
    assert Encoders.chores is Encoders.pretraining_work
    np.testing.assert_allclose(np.exp(log_softmax(np.zeros((2, 4)))), 0.25)


def test_tables_take_their_old_keywords(tmp_path):
    from arct_dynet.report import tables
    from arct_dynet.tables.models import table_2
    from experiment_kit.data import DataFolder
    from experiment_kit.plans import Results

    from arct_dynet.experiments import PROFILES, Cast
    from experiment_kit.report.builder import Builder

    build = Builder(Results(), DataFolder.choose(None, "sample"), "", lambda name: name, 200)
    assert table_2(build=build, cast=Cast.of(PROFILES["standard"])).name == "arct-table-2"
    assert len(tables(build, PROFILES["standard"])) == 14
    assert build.mean("lstm", ("test",), "0.5", unlike=["less data"]).verdict == "not run"


def test_helpers_that_only_old_programs_call(tmp_path):
    from issue_framing.classifier.shares import count_shares

    from experiment_kit.spreadsheets import Column, open_sheet
    from experiment_kit.spreadsheets.dates import checked, month_of_count
    from issue_framing.classifier.model import mix

    assert (checked("24", 3), checked("2024", "2", "30")) == ("2024-03", None)
    assert month_of_count("45376") == "2024-03"
    mixed = mix({"linear": np.log([[1, 9]])}, {"linear": 0.5})
    np.testing.assert_allclose(np.exp(mixed), [[0.25, 0.75]])
    (tmp_path / "t.csv").write_text("group,frame\na,X\na,Y\nb,X\n")
    with open_sheet(tmp_path / "t.csv", [Column(x, (x,)) for x in ("group", "frame")]) as sheet:
        assert count_shares(sheet, None, None).of("a") == [0.5, 0.5]


def test_pickled_estimators_give_the_answers_that_they_gave():
    frames, warrants = (
        pickle.loads((RELEASED / f"{kind}-classifier-1.0.0.pickle").read_bytes())
        for kind in ("frame", "warrant")
    )
    item = ("the town is good", "the shops", "people do not stop", "people stop")
    assert frames.predict_proba(["The police want more money."])[0, 0] == pytest.approx(0.795075)
    assert warrants.predict_proba([item])[0, 0] == pytest.approx(0.468511, abs=1e-5)
    assert (frames.get_params()["size"], warrants.get_params()["size"]) == (2, 100)
