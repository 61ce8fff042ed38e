"""Running one experiment, as it is or with changed settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arct_dynet.data.items import FIELDS, read_split
from arct_dynet.experiments import catalogue, pretrained
from arct_dynet.experiments.study import ArctStudy, splits_of
from arct_dynet.settings import Settings
from experiment_kit.errors import InputError
from experiment_kit.runs import items
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record
from experiment_kit.runs.settings import variable_fields
from experiment_kit.runs.variation import Changes, Outcome, changed, from_keywords, take_cap, vary

COLUMNS = {
    "dev": "dev_accuracy",
    "test, held out": "test_accuracy",
    "test, published protocol": "published_protocol_test_accuracy",
}
KEYS = ("train_accuracy", "published_protocol_train_accuracy", "probe", "encoder")
CURVES = {"loss": "Training loss", "dev_accuracy": "Dev accuracy"}


def run(name: str, *, encoder: Path | str | None = None, **given: Any) -> list[dict[str, Any]]:
    """As `arct run NAME --json`: one mapping for each seed.

    Keywords are spelled as the options are: `seeds`, `data`, `out`, `dropout` and so on. A list of
    values makes a grid, of which the winner's runs are returned.
    """
    options, changes = from_keywords([Settings, pretrained.NliSettings], given)
    return run_one(name, options, changes, [Path(encoder)] if encoder else []).runs()


def run_one(
    name: str, options: Options, changes: Changes, encoder_files: Sequence[Path] = ()
) -> Outcome:
    if not (settings := catalogue.EXPERIMENTS.get(name) or pretrained.EXPERIMENTS.get(name)):
        raise InputError(f"{name}: no such experiment; `arct run --help` lists them")
    options = take_cap(options, changes, settings.max_epochs)
    if foreign := [each for each in changes if each not in variable_fields(settings)]:
        raise InputError(f"{name} has no setting {foreign[0].replace('_', ' ')}")
    if name in pretrained.EXPERIMENTS:
        outcome, splits = _on_a_transformer(name, options, changes), {"test": "test"}
    else:
        outcome = _of_the_paper(name, options, changes, encoder_files)
        planned = outcome.results.planned.get(outcome.name)
        splits = dict(splits_of(planned.settings)) if planned else {}
    if outcome.results.records(outcome.name):
        _write_files(outcome, options, {x: splits[x] for x in ("dev", "test") if x in splits})
    return outcome


def _of_the_paper(
    name: str, options: Options, changes: Changes, encoder_files: Sequence[Path]
) -> Outcome:
    study = ArctStudy(options, encoder_files)
    base = catalogue.experiment(name, options, catalogue.PROFILES[options.profile].seeds)
    outcome = vary(base, changes, study.make, study.results, ("dev_accuracy",))
    study.write_answers(outcome.name, options.out / "answers" / outcome.name / "answer.txt")
    columns = dict(COLUMNS)
    if outcome.changed.get("adversarial_test", base.settings.adversarial_test):
        columns["adversarial test"] = "adversarial_test_accuracy"
    outcome.keys = [*columns.values(), *KEYS]
    outcome.columns = {title: (key,) for title, key in columns.items()}
    return outcome


def _on_a_transformer(name: str, options: Options, changes: Changes) -> Outcome:
    if any(len(values) > 1 for values in changes.values()):
        raise InputError(f"{name}: takes one value for each setting, not a grid")
    point = {setting: value for setting, (value,) in changes.items()}
    planned = changed(pretrained.experiment(name, options, options.seeds or 1), point)
    results = pretrained.run_alone(planned, options).results
    notes = pretrained.caveats(planned.settings)
    return Outcome(results, planned.name, point, [], pretrained.KEYS, pretrained.COLUMNS, notes)


def _write_files(outcome: Outcome, options: Options, splits: dict[str, str]) -> None:
    from experiment_kit.report import curves

    def predictions_of(record: Record) -> dict[str, list[int]]:
        return {x: record["dev_predictions" if x == "dev" else "predictions"] for x in splits}

    shown = {
        role: [
            items.Shown(item.id, dict(zip(FIELDS, item.texts, strict=True)), [str(item.label)])
            for item in read_split(options.data, split)
        ]
        for role, split in splits.items()
    }
    table = options.out / "experiments" / outcome.name / items.FILE_NAME
    items.write_items(table, outcome.results, outcome.name, shown, ("0", "1"), predictions_of)
    outcome.files = [table, *curves.draw(outcome, table.parent, CURVES, "Dev accuracy")]
