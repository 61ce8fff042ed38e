"""`arct run`: one experiment, on the task's items or the user's, perhaps with changes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arct_dynet.applied import nli_experiments as pretrained
from arct_dynet.data.items import FIELDS
from arct_dynet.experiments import catalogue
from arct_dynet.experiments.study import ArctStudy
from arct_dynet.settings import Settings
from experiment_kit.errors import InputError
from experiment_kit.runs.keywords import from_keywords, values_of
from experiment_kit.runs.options import Options
from experiment_kit.runs.outputs import ITEMS_FILE, ItemRow, write_items
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.records import Record
from experiment_kit.runs.settings import variable_fields
from experiment_kit.runs.single import SingleRun
from experiment_kit.runs.variation import Changes, Outcome, points_of, separate_epoch_cap

USER_KEYS = tuple(f"{name}_column" for name in (*FIELDS, "label"))
COLUMNS = {
    "dev": "dev_accuracy",
    "test, held out": "test_accuracy",
    "test, published protocol": "published_protocol_test_accuracy",
}
KEYS = ("train_accuracy", "published_protocol_train_accuracy", "probe", "encoder")
TASK_ITEMS = 1210  # in the training set that our estimates of time are for


def run(name: str, *, encoder: Any = None, dry_run: bool = False, **given: Any) -> Any:
    """Run one experiment as `arct run NAME --json` does, and return a mapping for each seed.

    Keywords are spelled as the options are, such as `seeds`, `out`, `dropout`, `train`, `test` and
    `save`. Several values for a setting make a grid, of which the winner's runs are returned.
    With `dry_run`, the result is instead a mapping that describes the work that is left.
    """
    options, changes = from_keywords([Settings, pretrained.NliSettings], given, USER_KEYS)
    encoder_files = [Path(str(each)) for each in values_of("encoder", encoder, str) if each]
    single = ArctRun(name, options, changes, encoder_files)
    return single.estimate() if dry_run else single.make().runs()


class ArctRun(SingleRun):
    curves = {"loss": "Training loss", "dev_accuracy": "Dev accuracy"}  # noqa: RUF012
    dev_title = "Dev accuracy"
    study: ArctStudy

    def __init__(
        self, name: str, options: Options, changes: Changes, encoder_files: Sequence[Path] = ()
    ) -> None:
        known: dict[str, Any] = {
            **catalogue.EXPERIMENTS,
            **catalogue.SEARCH_POINTS,
            **pretrained.EXPERIMENTS,
        }
        if not isinstance(name, str) or name not in known:
            raise InputError(f"{name}: no such experiment; `arct run --help` explains the names")
        options, changes = separate_epoch_cap(options, changes, known[name].max_epochs)
        if foreign := [each for each in changes if each not in variable_fields(known[name])]:
            raise InputError(f"{name} has no setting {foreign[0].replace('_', ' ')}")
        if name in pretrained.EXPERIMENTS:
            if len(points_of(changes)) > 1:
                raise InputError(f"{name}: takes one value for each setting, not a grid")
            if options.save:
                raise InputError(
                    f"--save: to keep a model like {name}, use `arct train --nli-model`"
                )
            base = pretrained.experiment(name, options, options.seeds or 1)
        else:
            base = catalogue.experiment(name, options, catalogue.PROFILES[options.profile].seeds)
        study = ArctStudy(options, encoder_files)
        if options.user_files:
            base = _on_user_data(base, study, changes)
        super().__init__(study, base, changes, encoder_files)

    def describe(self, outcome: Outcome, settings: Any) -> None:
        outcome.data_notes = self.study.sets.notes
        if self.base.needs_transformer:
            outcome.keys, outcome.columns = pretrained.KEYS, dict(pretrained.COLUMNS)
            if self.options.user_files:
                del outcome.columns["adversarial test"]
            outcome.notes += pretrained.caveats(settings)
            return
        columns = {"dev": COLUMNS["dev"]} if settings.dev_only else dict(COLUMNS)
        if settings.adversarial_test:
            columns["adversarial test"] = "adversarial_test_accuracy"
        outcome.keys = [*columns.values(), *KEYS]
        outcome.columns = {title: (key,) for title, key in columns.items()}
        if self.options.user_files:
            outcome.notes.append(
                "Report the held-out score. The published protocol is how the authors' code "
                "scores: it trains on each test batch after scoring it."
            )

    def write_predictions(self, name: str, folder: Path) -> list[Path]:
        study, path = self.study, folder / ITEMS_FILE
        splits = dict(study.splits(study.results.planned[name]))
        roles = ["test"] if self.base.needs_transformer else ["dev", "test"]

        def predictions_of(record: Record) -> dict[str, list[int]]:
            return {x: record["dev_predictions" if x == "dev" else "predictions"] for x in roles}

        rows = {
            role: [
                ItemRow(item.id, dict(zip(FIELDS, item.texts, strict=True)), [str(item.label)])
                for item in study.sets[splits[role]]
            ]
            for role in roles
        }
        write_items(path, study.results, name, rows, ("0", "1"), predictions_of)
        study.write_answers(name, self.options.out / "answers" / folder.name / "answer.txt")
        return [path]

    def model_of(self, experiment: Experiment, weights: Any, training: dict[str, Any]) -> Any:
        from arct_dynet.applied.model import from_run

        inputs = self.study.source(experiment).inputs()
        return from_run(experiment.settings, inputs, weights, self.study.vectors.table, training)


def _on_user_data(base: Experiment, study: ArctStudy, changes: Changes) -> Experiment:
    for training_set in changes.get("training_set", [base.settings.training_set]):
        if training_set in ("unbalanced", "adversarial", "negated"):
            raise InputError(
                f"{base.name} would train on the authors' {training_set} set, not on --train; "
                "choose an experiment whose name does not end in N, Adv or -negated"
            )
    if any(changes.get("adversarial_test", [])):
        raise InputError("--adversarial-test is the task's own test set; give yours with --test")
    settings = base.settings
    if not base.needs_transformer:
        settings = replace(settings, adversarial_test=False)
    seconds = base.seconds_each * len(study.sets["train"]) / TASK_ITEMS
    name = base.name + study.sets.name_suffix
    return replace(base, name=name, settings=settings, seconds_each=seconds)
