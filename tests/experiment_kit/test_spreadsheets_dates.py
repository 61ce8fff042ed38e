"""Dates as people write them."""

from functools import partial

import pytest

from experiment_kit.errors import InputError
from experiment_kit.user_files import period_of

month_of = partial(period_of, period="month")

MARCH = [
    *("2024-03-04", "2024-03", "2024/3/4", "2024年3月4日", "20240304", "03/2024", "3/3/24"),
    *("2024-03-31T23:59:59.123-05:00", "2024-03-04T10:00:00Z", "2024-03-04 10:00:00 +0100"),
    *("3 March 2024", "March 3rd, 2024 at 5pm", "Mar 2024", "4-Mar-24", "25.03.2024 10:15"),
    *("Mon Mar 04 20:19:24 +0000 2024", "Mon, 4 Mar 2024 20:19:24 GMT", "3/25/2024 1:05 PM"),
    *("25MAR2024:10:00:00", "10:00 AM · Mar 25, 2024", "25/Mar/2024:10:00:00 +0000", "03.2024"),
    *("the 25th of March 2024", "March 25,2024", "March 25, 2024, Monday, Late Edition"),
    *("Mon Mar 25 2024 10:00:00 GMT+0100 (Central European Time)", "2024_03_25", "2024년 3월 25일"),
    *("45355", "45355.5", "1709546400", "1709546400.0", "1709546400000"),
]


@pytest.mark.parametrize("value", MARCH)
def test_spellings(value):
    assert month_of([value, ""], day_first=None) == {value: "2024-03", "": ""}


@pytest.mark.parametrize(
    ("other", "day_first", "month"),
    [
        ("25/12/2024", None, "2024-04"),
        ("12/25/2024", None, "2024-03"),
        ("2024-12-01", True, "2024-04"),
        ("2024-12-01", False, "2024-03"),
    ],
)
def test_order_comes_from_the_column_or_the_option(other, day_first, month):
    months = month_of(["03/04/2024", other], day_first=day_first)
    assert months == {"03/04/2024": month, other: "2024-12"}


@pytest.mark.parametrize(
    ("values", "day_first", "message"),
    [
        (["03.04.2024"], None, "'03.04.2024' could be in 2024-04 or 2024-03; give --day-first or"),
        (
            ["25/03/2024", "03/25/2024"],
            None,
            "--day-first, and .* --month-first; write all dates in",
        ),
        (["25/03/2024"], False, "'25/03/2024' is not a date when read with --month-first"),
        (["2024"], None, "'2024' names no month"),
        (["45355", "23380"], None, "'23380' is a count that could start in 1899 .* 1960"),
        (["9025000000000"], None, "is a count that could start in"),
        *(
            ([value], None, f"'{value}' is not a date")
            for value in ["yesterday", "2024-02-30", "3 March", "24-03-25", "wave 1 2020"]
        ),
    ],
)
def test_nothing_is_guessed(values, day_first, message):
    with pytest.raises(InputError, match=message):
        month_of(values, day_first=day_first)


def test_the_t_of_october_does_not_start_a_time():
    values = ["25oct2024", "20241025T1030Z"]
    assert month_of(values, day_first=None) == dict.fromkeys(values, "2024-10")


@pytest.mark.parametrize("value", ["2024-06-25 10:00", "25/06/2024", "June 25, 2024", "45468"])
def test_periods(value):
    names = {"day": "2024-06-25", "month": "2024-06", "quarter": "2024-Q2", "year": "2024"}
    for period, name in names.items():
        assert period_of([value, "NA"], period, day_first=None) == {value: name, "NA": ""}


def test_only_what_changes_the_period_must_be_known():
    assert period_of(["01/02/2024"], "quarter", day_first=None) == {"01/02/2024": "2024-Q1"}
    for value in ("2024-03", "March 2024"):
        with pytest.raises(InputError, match="names no day"):
            period_of([value], "day", day_first=None)


def test_a_column_of_years_is_a_column_of_dates(cli, inputs):
    assert period_of(["2004", "2005.0"], "year", day_first=None) == {
        "2004": "2004",
        "2005.0": "2005",
    }
    command = ("issue-framing", "summarize", inputs / "years.csv", "--by", "year")
    assert "2004" in cli(*command, "--period", "year").stdout
    assert "2004" in cli(*command).stdout


def test_statas_days_are_not_taken_for_excels(cli, inputs):
    error = cli.error("issue-framing", "summarize", inputs / "stata-day-counts.csv", "--by", "date")
    assert "'23380' is a count that could start in" in error
