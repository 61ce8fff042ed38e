"""The steps of `run`: train one experiment or a grid, write its files, and save its model."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.runs import variation
from experiment_kit.runs.outputs import claim_folder
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.study import Study
from experiment_kit.runs.variation import Changes, Outcome
from experiment_kit.storage.files import check_output


class SingleRun:
    """One call of `run`. Each paper has a subclass, which knows its scores and its files."""

    curves: Mapping[str, str]  # a title for each key of an epoch's history that is plotted
    dev_title: str

    def __init__(
        self, study: Study, base: Experiment, changes: Changes, other_inputs: Sequence[Path | str]
    ) -> None:
        """`other_inputs` are the files beside the data and vectors that --save must not replace."""
        self.study, self.base, self.changes = study, base, changes
        self.options = study.options
        if getattr(base.settings, "dev_only", False) and (changes or self.options.save):
            raise InputError(f"{base.name} is a point of a search, and takes no setting or --save")
        data = self.options.user_files.paths if self.options.user_files else []
        check_output(self.options.save, [*data, self.options.vectors, *other_inputs])

    def describe(self, outcome: Outcome, settings: Any) -> None:
        """Fill in the outcome's keys, columns and notes."""
        raise NotImplementedError

    def write_predictions(self, name: str, folder: Path) -> list[Path]:
        raise NotImplementedError

    def model_of(self, experiment: Experiment, weights: Any, training: dict[str, Any]) -> Any:
        """The model that has these weights. It has a method `save`."""
        raise NotImplementedError

    def estimate(self) -> dict[str, Any]:
        plan = variation.estimate(self.study, self.base, self.changes)
        return plan | {"profile": self.options.chosen_profile}  # `run` has none by default

    def make(self) -> Outcome:
        from experiment_kit.report import curves

        self.study.keeps_weights = bool(self.options.save)
        outcome = variation.vary(self.study, self.base, self.changes)
        results, name = outcome.results, outcome.name
        experiment = results.planned.get(name, self.base)
        self.describe(outcome, experiment.settings)
        if not results.records(name) or getattr(experiment.settings, "dev_only", False):
            return outcome
        folder = claim_folder(self.options.out, results, name)
        outcome.files = self.write_predictions(name, folder)
        outcome.files += curves.draw(outcome, folder, self.curves, self.dev_title)
        if self.options.save:
            self._save(outcome, experiment, self.options.save)
        return outcome

    def _save(self, outcome: Outcome, experiment: Experiment, path: Path) -> None:
        best, files = self.study.best_record(outcome.name), self.options.user_files
        # The published protocol goes on training, so its score is not that of this model.
        paths = [keys for keys in outcome.columns.values() if "published" not in keys[0]]
        training = {
            "experiment": outcome.name,
            "seed": best["seed"],
            "kept_epoch": best.get("kept_epoch"),
            "data": files.names() if files else "the paper's data",
            "checksums": best["checksums"],
            "stand_ins": outcome.results.stand_ins(outcome.name),
            "scores": {"_".join(keys): reduce(getitem, keys, best) for keys in paths},
        }
        self.model_of(experiment, self.study.weights_of_best(outcome.name), training).save(path)
        outcome.notes.append(f"The saved model is that of seed {best['seed']}, the best on dev.")
        outcome.files.append(path)
