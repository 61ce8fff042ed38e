"""`issue-framing run`: one system, on the paper's data or the user's, perhaps with changes."""

from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

from embeddings.vectors.table import load_vectors
from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.runs.keywords import as_flag, from_keywords, values_of
from experiment_kit.runs.options import Options
from experiment_kit.runs.outputs import ITEMS_FILE, ItemRow, write_items
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.single import SingleRun
from experiment_kit.runs.variation import Changes, Outcome, points_of, separate_epoch_cap
from issue_framing.applied.user_corpora import SOURCE
from issue_framing.experiments import catalogue
from issue_framing.experiments.study import FramingStudy, uses_word_vectors
from issue_framing.settings import Settings

USER_KEYS = ("unlabelled", "text_column", "label_column", "label_separator")


def run(
    name: str, *, coin: Any = None, original_case: bool = False, dry_run: bool = False, **given: Any
) -> Any:
    """Run one system as `issue-framing run NAME --json` does, and return a mapping for each seed.

    Keywords are spelled as the options are, such as `seeds`, `out`, `hidden_size`, `train`, `test`
    and `save`. Several values for a setting make a grid, of which the winner's runs are returned.
    With `dry_run`, the result is instead a mapping that describes the work that is left.
    """
    options, changes = from_keywords([Settings], given, USER_KEYS)
    coins = [] if coin is None else values_of("coin", coin, float)
    original_case = as_flag("original_case", original_case)
    single = FramingRun(name, options, with_shorthands(name, changes, coins, original_case))
    return single.estimate() if dry_run else single.make().runs()


def with_shorthands(name: str, changes: Changes, coins: Any, original_case: bool) -> Changes:
    """`--coin` and `--original-case` are turned into the settings that they stand for."""
    if original_case:
        if True in changes.get("fold_case", []):
            raise InputError("--original-case is the opposite of --fold-case; give only one")
        changes = changes | {"fold_case": [False]}
    if not coins:
        return changes
    if (system := str(name).removesuffix(catalogue.NO_OVERLAP)) not in catalogue.PAPER_COINS:
        raise InputError(f"--coin: {name} tosses no coin")
    for coin in coins:
        if not isinstance(coin, float) or not 0 < coin <= 1:
            raise InputError(f"coin: {coin!r} is not a number that is above 0 and at most 1")
    setting, values = "main_probability", list(coins)
    if system == "adversarial":
        setting, values = "adversarial_probability", [round(1 - coin, 9) for coin in coins]
    if setting in changes:
        raise InputError(f"--coin sets --{setting.replace('_', '-')}; give only one of them")
    return changes | {setting: values}


class FramingRun(SingleRun):
    curves = {"loss": "Training loss", "dev_micro_f": "Dev micro-F"}  # noqa: RUF012
    dev_title = "Dev macro-F"
    study: FramingStudy

    def __init__(self, name: str, options: Options, changes: Changes) -> None:
        if name not in list(catalogue.SEARCH_POINTS):
            require_one_of("experiment", name, [*catalogue.NAMES, catalogue.CODEBOOK_ENCODER])
        options, changes = separate_epoch_cap(options, changes, Settings.max_epochs)
        if "auxiliary_tasks" in changes:
            tasks = [tuple(map(_task, each)) for each in changes["auxiliary_tasks"]]
            changes = changes | {"auxiliary_tasks": tasks}
        study = FramingStudy(options)
        at_full_size = not options.chosen_profile or "hidden_size" in changes
        base = catalogue.named_experiment(name, options, study.has_news, at_full_size=at_full_size)
        base = replace(base, seeds=options.seeds or base.seeds)
        if options.user_files:
            base = _on_user_data(base, study, changes)
        _check(name, base, changes, study)
        if options.save:
            from issue_framing.applied.classifier.paper_model import check_can_be_saved

            check_can_be_saved(base.settings)
        task_files = [task for each in changes.get("auxiliary_tasks", []) for task in each]
        super().__init__(study, base, changes, task_files)

    def describe(self, outcome: Outcome, settings: Settings) -> None:
        outcome.keys = ("dev",) if settings.dev_only else ("dev", "test")
        outcome.columns = {
            f"{split} {average}-F": (split, f"{average}_f")
            for split in outcome.keys
            for average in ("macro", "micro")
        }
        outcome.data_notes = self.study.corpora.notes
        records = outcome.results.records(outcome.name)
        if any(record.get("ended_before_minimum") for record in records):
            outcome.notes.append(
                f"Training ended before epoch {settings.min_epochs}, so the last model was kept."
            )

    def write_predictions(self, name: str, folder: Path) -> list[Path]:
        corpora, path = self.study.corpora, folder / ITEMS_FILE
        target = corpora["forum"]
        names = {label: corpora.label_names.get(label, label) for label in target.labels}
        rows = {
            split: [
                ItemRow(str(number), {"text": text}, [names[label] for label in labels])
                for number, (text, labels) in enumerate(getattr(target, split), 1)
            ]
            for split in ("dev", "test")
        }
        labels = list(names.values())
        write_items(path, self.study.results, name, rows, labels, itemgetter("predictions"))
        return [path]

    def model_of(self, experiment: Experiment, weights: Any, training: dict[str, Any]) -> Any:
        from issue_framing.applied.classifier.paper_model import from_run

        vectors = load_vectors(self.study.vectors) if uses_word_vectors(experiment) else None
        if names := self.study.corpora.label_names:
            training = training | {"label_names": dict(names)}
        inputs = self.study.source(experiment).inputs()
        return from_run(experiment.settings, inputs, weights, vectors, training)


def _task(name: str) -> str:
    if name not in ("tweets", "quality") and not Path(name).is_file():
        raise InputError(f"{name}: no such file, nor one of the tasks tweets and quality")
    return name if name in ("tweets", "quality") else str(Path(name).resolve())


def _on_user_data(base: Experiment, study: FramingStudy, changes: Changes) -> Experiment:
    if base.settings.model == "codebook":
        raise InputError(
            f"{base.name} uses the paper's five frames; for your own codebook and texts, "
            "use `issue-framing train --codebook`"
        )
    settings = replace(base.settings, main_task=SOURCE, majority_of="train")
    if settings.auxiliary_tasks and "auxiliary_tasks" not in changes:
        study.corpora.notes.tell(
            "The auxiliary task is the paper's, the quality of forum arguments. "
            "To use a labelled file of your own, give --auxiliary-tasks FILE."
        )
    has_adversary = any(changes.get("adversarial_probability", [settings.adversarial_probability]))
    if study.options.user_files and study.options.user_files.unlabelled and not has_adversary:
        log.info(f"{base.name} has no adversary, and so makes no use of --unlabelled.")
    elif has_adversary:
        study.corpora["unlabelled"]  # which says now, before any download, if it is missing
    seconds = catalogue.estimated_seconds(settings, len(study.corpora[SOURCE].train))
    name = base.name + study.corpora.name_suffix
    return replace(base, name=name, settings=settings, seconds_each=seconds)


def _check(name: str, base: Experiment, changes: Changes, study: FramingStudy) -> None:
    """A change that could do nothing is refused, or a grid would find that nothing matters."""
    points = [replace(base.settings, **point) for point in points_of(changes)]
    main_tasks = ["news", "tweets"] if study.has_news else ["tweets"]
    for point in points:
        require_one_of(
            "main task", point.main_task, [SOURCE] if study.options.user_files else main_tasks
        )
        if len({point.main_task, *point.auxiliary_tasks}) <= len(point.auxiliary_tasks):
            raise InputError(
                f"auxiliary tasks: one is named twice, or is {point.main_task}, the main one"
            )
    unused = {
        "main_probability": not any(point.auxiliary_tasks for point in points),
        "reversal_scale": not any(point.adversarial_probability for point in points),
    }
    if base.settings.model != "lstm":
        used = {"fold_case", "max_epochs"}  # which have always been accepted for every system
        if base.settings.model == "forest":
            used.add("main_task")
        unused = {setting: setting not in used for setting in changes}
    for setting in changes:
        if unused.get(setting):
            raise InputError(f"{name} makes no use of the setting {setting.replace('_', ' ')}")
