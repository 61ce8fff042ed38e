"""The intervals and tests, against values that were worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.runs.statistics import Estimate, estimate, summary, weighted_sum, welch


def test_students_interval():
    assert estimate([1, 2, 3])[:2] == pytest.approx((2, 4.302653 / 3**0.5))
    assert estimate([1, 3])[:2] == pytest.approx((2, 12.706205))
    assert estimate([5]) == (5, None, None)


def test_welch_with_equal_variances():
    # With variances of 1 and n = 3, t = 3 / √(2/3) on 4 degrees of freedom.
    expected = (3, 2.776445 * (2 / 3) ** 0.5, 0.0213116)
    assert welch([4, 5, 6], [1, 2, 3]) == pytest.approx(expected, rel=1e-5)


def test_welch_does_not_pool_the_variances():
    # One side is constant, so t = 3 / √(1/3) on 2 degrees of freedom, and p = 1 − t / √(t² + 2).
    expected = (3, 4.302653 / 3**0.5, 1 - (27 / 29) ** 0.5)
    assert welch([4, 5, 6], [2] * 10) == pytest.approx(expected, rel=1e-5)


def test_welch_needs_two_runs_on_each_side_and_some_variance():
    assert welch([1, 1], [2, 2]) == (-1, 0, None)
    assert welch([1], [2, 4]) == (-2, None, None)
    assert welch([1, 3], [2, 4]).p is not None


def test_significance_is_at_five_percent():
    assert [Estimate(1, 1, p).is_significant for p in (0.049, 0.05, None)] == [True, False, False]


@given(*[st.lists(st.integers(0, 444), min_size=2, max_size=9)] * 2)
def test_the_interval_excludes_zero_just_when_the_test_is_significant(first, second):
    test = welch(first, second)
    assert test.is_significant == (test.p is not None and abs(test.mean) > test.margin)


def test_a_weighted_sum_of_three_means():
    # Each term has a variance of (1/3)² / 3 on 2 degrees of freedom, so their sum 1/9 on 6.
    found = weighted_sum(*((1 / 3, summary([x, x + 1, x + 2])) for x in (0, 3, 6)))
    assert found[:2] == pytest.approx((4, 2.446912 / 3))
