"""Running one system, as the paper has it or with changed settings."""

from dataclasses import replace
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError, require_one_of
from experiment_kit.runs import items
from experiment_kit.runs.options import Options
from experiment_kit.runs.variation import Changes, Outcome, from_keywords, take_cap, vary
from issue_framing.data.corpora import FRAME_NAMES, Corpora
from issue_framing.experiments import catalogue, codebook_encoder
from issue_framing.experiments.study import FramingStudy
from issue_framing.settings import Settings

COLUMNS = {
    f"{split} {average}-F": (split, f"{average}_f")
    for split, average in product(("dev", "test"), ("macro", "micro"))
}
CURVES = {"loss": "Training loss", "dev_micro_f": "Dev micro-F"}


def run(name: str, *, coin: Any = None, **given: Any) -> list[dict[str, Any]]:
    """As `issue-framing run NAME --json`: one mapping for each seed.

    Keywords are spelled as the options are: `seeds`, `data`, `out`, `hidden_size` and so on. A
    list of values makes a grid, of which the winner's runs are returned.
    """
    options, changes = from_keywords([Settings], given)
    coins = [] if coin is None else coin if isinstance(coin, list | tuple) else [coin]
    return run_one(name, options, with_coins(name, changes, coins)).runs()


def with_coins(name: str, changes: Changes, coins: Any) -> Changes:
    """The paper's one weight, the chance of the main task, is another setting in each system."""
    if not coins:
        return changes
    if (system := name.removesuffix(catalogue.NO_OVERLAP)) not in catalogue.PAPER_COINS:
        raise InputError(f"--coin: {name} tosses no coin")
    setting, values = "main_probability", list(coins)
    if system == "adversarial":
        setting, values = "adversarial_probability", [round(1 - coin, 9) for coin in coins]
    if setting in changes:
        raise InputError(f"--coin sets --{setting.replace('_', '-')}; give only one of them")
    return changes | {setting: values}


def run_one(name: str, options: Options, changes: Changes) -> Outcome:
    require_one_of("experiment", name, [*catalogue.NAMES, codebook_encoder.NAME])
    if name == codebook_encoder.NAME:
        results = codebook_encoder.run_alone(options, changes)
        outcome = Outcome(results, name, keys=("dev", "test"), columns=COLUMNS)
        if results.records(name):
            _write_files(outcome, options)
        return outcome
    study = FramingStudy(options := take_cap(options, changes, Settings.max_epochs))
    settings = catalogue.settings_of(name, study.has_news)
    profile = catalogue.PROFILES[options.profile]
    if options.chosen_profile and "hidden_size" not in changes:
        settings = catalogue.sized(settings, profile)
    if "auxiliary_tasks" in changes:
        changes["auxiliary_tasks"] = [tuple(map(_task, x)) for x in changes["auxiliary_tasks"]]
    _check(name, settings, changes, study.has_news)
    base = catalogue.experiment(name, settings, options, profile.seeds)
    outcome = vary(base, changes, study.make, study.results, ("dev", "macro_f"))
    outcome.keys, outcome.columns = ("dev", "test"), COLUMNS
    if records := study.results.records(outcome.name):
        if any(record.get("ended_before_minimum") for record in records):
            minimum = records[0]["settings"]["min_epochs"]
            outcome.notes.append(f"It ended before epoch {minimum}, so the last model was kept.")
        _write_files(outcome, options)
    return outcome


def _task(name: str) -> str:
    if name not in ("tweets", "quality") and not Path(name).is_file():
        raise InputError(f"{name}: no such file, nor one of the tasks tweets and quality")
    return name if name in ("tweets", "quality") else str(Path(name).resolve())


def _check(name: str, settings: Settings, changes: Changes, has_news: bool) -> None:
    """A change that could do nothing is refused, or a grid would find that nothing matters."""
    points = [
        replace(settings, **dict(zip(changes, x, strict=True))) for x in product(*changes.values())
    ]
    for point in points:
        require_one_of("main task", point.main_task, ["news"] * has_news + ["tweets"])
        if len({point.main_task, *point.auxiliary_tasks}) <= len(point.auxiliary_tasks):
            raise InputError(
                f"auxiliary tasks: one is named twice, or is {point.main_task}, the main one"
            )
    unused = {
        "main_probability": not any(point.auxiliary_tasks for point in points),
        "reversal_scale": not any(point.adversarial_probability for point in points),
    }
    if settings.model != "lstm":
        # These two have always been accepted for every system.
        used = {"fold_case", "max_epochs", *["main_task"] * (settings.model == "forest")}
        unused = {setting: setting not in used for setting in changes}
    for setting in changes:
        if unused.get(setting):
            raise InputError(f"{name} makes no use of the setting {setting.replace('_', ' ')}")


def _write_files(outcome: Outcome, options: Options) -> None:
    from experiment_kit.report import curves

    shown = {
        split: [
            items.Shown(str(number), {"text": text}, [FRAME_NAMES[label] for label in labels])
            for number, (text, labels) in enumerate(
                getattr(Corpora(options.data)["forum"], split), 1
            )
        ]
        for split in ("dev", "test")
    }
    table = options.out / "experiments" / outcome.name / items.FILE_NAME
    names = list(FRAME_NAMES.values())
    items.write_items(table, outcome.results, outcome.name, shown, names, itemgetter("predictions"))
    outcome.files = [table, *curves.draw(outcome, table.parent, CURVES, "Dev macro-F")]
