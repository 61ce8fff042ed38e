"""Which of a folder's records the tables show."""

from dataclasses import asdict, replace

import pytest

from experiment_kit.runs.departures import MADE_UP, OWN_DATA, Departure
from experiment_kit.runs.selection import select
from issue_framing.experiments.catalogue import CATALOGUE, paper_settings
from tests.made_up_records import results_of

NAMED = paper_settings(has_news=False)


def group(name, seeds=2, based_on=None, checksum="real", departures=(), **changes):
    settings = asdict(replace(NAMED[based_on or name], **changes))
    record = {"settings": settings, "checksums": {"data": checksum}, "departures": [*departures]}
    return results_of({name: [record] * seeds})[name]


def shown(*groups, planned=None):
    results = select([x for each in groups for x in each], CATALOGUE, planned or {}, {})
    return {name: (len(runs), runs[0]["departures"]) for name, runs in results.items()}


def test_a_run_is_known_by_its_settings_and_a_profiles_changes_are_departures():
    assert shown(
        group("adversarial-reversal_scale=0.0", based_on="adversarial", reversal_scale=0.0),
        group("lstm", hidden_size=32),
    ) == {
        "adversarial-no-reversal": (2, []),
        "lstm": (2, [Departure("hidden_size", "32", "100")]),
    }


@pytest.mark.parametrize(
    "other",
    [
        group("lstm-layers=1", based_on="lstm", layers=1),
        group("lstm-adversarial_probability=0.7", based_on="lstm", adversarial_probability=0.7),
        group("multitask-update_probability=0.1", based_on="multitask", update_probability=0.1),
        group("lstm-posts-1a2b3c", based_on="lstm", departures=[OWN_DATA]),
        group("multitask-x-dev", based_on="multitask", main_probability=0.55, dev_only=True),
    ],
)
def test_a_users_own_experiment_fills_no_cell(other):
    assert shown(other) == {}


def test_the_planned_runs_come_first_and_then_real_data_and_the_most_seeds():
    few, capped = group("lstm"), group("lstm", 3, max_epochs=1)
    assert shown(few, capped)["lstm"][0] == 3
    assert shown(few, capped, planned={"lstm": few[:1]})["lstm"] == (2, [])
    assert shown(few, group("lstm", 9, checksum="sample", departures=[MADE_UP])) == {
        "lstm": (2, [])
    }


def test_runs_on_other_data_are_not_mixed_in_and_are_counted(caplog):
    assert list(shown(group("lstm", 3), group("forest", checksum="other"))) == ["lstm"]
    assert list(shown(group("lstm", 3, main_task="news"), group("forest"))) == ["lstm"]
    assert "2 run(s) are on other data" in caplog.text
