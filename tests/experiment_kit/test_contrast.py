"""Which rows and labels `contrast` scores, against values that were worked out by hand."""

import numpy as np
import pytest

from experiment_kit.runs.statistics import paired_bootstrap
from experiment_kit.user_files import write_rows
from experiment_kit.user_files.contrast import contrast_results

HEADER = ["seed", "split", "item", "text", "gold", "prediction", "stand_ins"]
ITEMS = [("dev", 1, "a; b"), ("dev", 2, "a"), ("test", 1, "a"), ("test", 2, "a")]


@pytest.mark.parametrize(("split", "first", "second"), [("dev", 2 / 3, 0), ("test", 0.5, 1)])
def test_the_chosen_split_is_scored_against_every_gold_label(tmp_path, split, first, second):
    for name, predictions in (("first", "baab"), ("second", "ccaa")):
        rows = [
            [1, role, item, "text", gold, prediction, ""]
            for (role, item, gold), prediction in zip(ITEMS, predictions, strict=True)
        ]
        write_rows(tmp_path / f"{name}.csv", HEADER, rows)
    found = contrast_results(tmp_path / "first.csv", tmp_path / "second.csv", split)
    scores = [found[key] for key in ("first", "second", "difference")]
    assert scores == pytest.approx([first, second, first - second])


def test_a_resample_is_scored_on_its_own_number_of_gold_labels():
    # A quarter of the resamples draw the first item twice, and a quarter the second.
    found = paired_bootstrap(np.ones((1, 2), bool), np.zeros((1, 2), bool), np.array([1, 4]))
    assert found.interval == pytest.approx((1 / 4, 1))
