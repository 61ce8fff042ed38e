"""What was written against a release must go on working. Never write `released/` again."""

import pickle
import subprocess
import sys
from pathlib import Path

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


def test_helpers_that_only_old_programs_call(tmp_path):
    from issue_framing.classifier.shares import count_shares

    from experiment_kit.spreadsheets import Column, open_sheet
    from issue_framing.classifier.model import mix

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
