"""The intervals and tests, against values that were worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.runs.statistics import Difference, estimate, paired_bootstrap, welch


def test_students_interval():
    assert estimate([1, 2, 3]) == pytest.approx((2, 4.302653 / 3**0.5))
    assert estimate([1, 3]) == pytest.approx((2, 12.706205))
    assert estimate([5]) == (5, None)


def test_welch_with_equal_variances():
    # With variances of 1 and n = 3, t = 3 / √(2/3) on 4 degrees of freedom.
    expected = (3, 2.776445 * (2 / 3) ** 0.5, 0.0213116)
    assert welch([4, 5, 6], [1, 2, 3]) == pytest.approx(expected, rel=1e-5)


def test_welch_does_not_pool_the_variances():
    # One side is constant, so t = 3 / √(1/3) on 2 degrees of freedom, and p = 1 − t / √(t² + 2).
    expected = (3, 4.302653 / 3**0.5, 1 - (27 / 29) ** 0.5)
    assert welch([4, 5, 6], [2] * 10) == pytest.approx(expected, rel=1e-5)


def test_welch_needs_two_runs_on_each_side_and_some_variance():
    assert welch([1, 1], [2, 2]) == (-1, None, None)
    assert welch([1], [2, 4]) == (-2, None, None)
    assert welch([1, 3], [2, 4]).p is not None


def test_significance_is_at_five_percent():
    assert [Difference(1, 1, p).is_significant for p in (0.049, 0.05, None)] == [True, False, False]


@given(*[st.lists(st.integers(0, 444), min_size=2, max_size=9)] * 2)
def test_the_interval_excludes_zero_just_when_the_test_is_significant(first, second):
    test = welch(first, second)
    assert test.is_significant == (test.margin is not None and abs(test.mean) > test.margin)


def test_contrast_gives_a_95_percent_interval_over_paired_items(cli, tmp_path):
    # Of 400 items, the first alone gets 60 right and the second alone 20. So the difference is
    # 0.1, with a variance of (0.2 − 0.1²) / 400. Unpaired, it would be much larger.
    right = {"first": range(200), "second": range(60, 220)}
    for name, items in right.items():
        rows = [f"1,test,{item},text,a,{'a' if item in items else 'b'}," for item in range(400)]
        lines = ["seed,split,item,text,gold,prediction,stand_ins", *rows]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")
    found = cli.json("arct", "contrast", tmp_path / "first.csv", tmp_path / "second.csv")
    margin = 1.96 * (0.19 / 400) ** 0.5
    assert (found["first"], found["second"]) == (0.5, 0.4)
    assert found["interval"] == pytest.approx([0.1 - margin, 0.1 + margin], abs=0.004)


def test_the_bootstrap_also_resamples_the_seeds():
    # Each seed gets all items right or all wrong, so the seeds are the only source of variance.
    first, second = np.repeat([[True], [False]] * 50, 5, axis=1), np.zeros((1, 5), bool)
    found = paired_bootstrap(first, second, np.ones(5))
    assert found.interval == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.011)


def test_the_bootstrap_counts_every_gold_label():
    found = paired_bootstrap(np.ones((2, 6), bool), np.zeros((3, 6), bool), np.full(6, 2))
    assert (found.first, found.second, *found.interval) == pytest.approx((0.5, 0, 0.5, 0.5))
