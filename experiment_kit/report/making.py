"""The steps of `tables`: find or make the runs that some tables need, and then write those."""

import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.report.builder import Builder
from experiment_kit.report.content import REMARK, Figure, Table
from experiment_kit.report.page import publish
from experiment_kit.runs import plans
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.study import Study

TRANSFORMER_PROFILES = ("standard", "paper")  # which also run our additions, given the extra
SEEDS_FOR_A_MISSING_CELL = 3


@dataclass(frozen=True)
class Part:
    """A table or a figure, with all that it reads."""

    name: str  # its file's stem
    make: Callable[[Builder], Table | Figure]
    experiments: Collection[str] = ()
    files: Sequence[str] = ()  # of the data folder


class PaperReport:
    """One paper's section of the report. With `only`, just the parts of those names."""

    program: str
    section: str
    title: str
    published_runs: int  # behind each of the paper's means

    def __init__(self, study: Study, only: Sequence[str] = ()) -> None:
        self.study, self.options, self.only = study, study.options, only
        self.left_out: dict[str, str] = {}  # why an experiment on a transformer could not be made
        parts = self.all_parts()
        for name in only:
            require_one_of("table or figure", name, [part.name for part in parts])
        self.parts = [part for part in parts if not only or part.name in only]
        self.files = list(dict.fromkeys(file for part in self.parts for file in part.files))

    def all_parts(self) -> list[Part]:
        raise NotImplementedError

    def stages(self) -> Iterator[list[Experiment]]:
        """The profile's experiments. A stage may depend on the results of those before it."""
        raise NotImplementedError

    def other_experiments(self) -> list[Experiment]:
        """All that `run` can make for these tables. Of two with one name, the first counts."""
        raise NotImplementedError

    def introduction(self) -> list[str]:
        raise NotImplementedError

    def name_and_changes(self, name: str) -> list[str]:
        """The words after `run` that make this experiment as the tables have it."""
        return [name]

    def arguments_for(self, name: str) -> str:
        words, experiment = self.name_and_changes(name), self.study.results.planned[name]
        if any(each.startswith("at most") for each in experiment.departures):
            words += ["--max-epochs", str(experiment.settings.max_epochs)]
        return shlex.join(words)

    def tables_arguments(self) -> list[str]:
        return [word for name in self.only for word in ("--only", name)]

    def _needed(self, experiments: Sequence[Experiment]) -> list[Experiment]:
        names = {name for part in self.parts for name in part.experiments}
        return [each for each in experiments if not self.only or each.name in names]

    def downloads(self) -> list[str]:
        planned = [each for stage in self.stages() for each in self._needed(stage)]
        return self.study.all_downloads(planned, self.files)

    def estimate(self, training: bool = True) -> dict[str, Any]:
        planned = []
        for stage in self.stages() if training else ():
            planned += self._needed(stage)
            self.study.find(self._needed(stage))
        return self.study.estimate(planned, self.files)

    def make(self, training: bool = True) -> dict[str, Any]:
        self.study.fetch([], self.files)
        for stage in map(self._needed, self.stages()):
            if training:
                self._train(stage)
            self.study.find(stage)
        self.study.find(self.other_experiments())  # a table shows any cell that has a record
        arguments = self.tables_arguments() + ([] if training else ["--no-training"])
        command = self.options.tables_command(self.program, *arguments)
        study = self.study
        build = Builder(study.results, study.data, command, self.command_for, self.published_runs)
        made = [part.make(build) for part in self.parts]
        tables = [each for each in made if isinstance(each, Table)]
        figures = [each for each in made if isinstance(each, Figure)]
        heading = (self.section, self.title, self.introduction())
        return publish(study, *heading, tables, figures, arguments_for=self.arguments_for)

    def _train(self, experiments: Sequence[Experiment]) -> None:
        if of_the_paper := [each for each in experiments if not each.needs_transformer]:
            self.study.make(of_the_paper)
        for each in experiments:
            if each.needs_transformer:
                try:
                    self.study.make([each])
                except InputError as error:  # which must not cost the paper its tables
                    log.warning(f"{each.name} is left out: {error}")
                    self.study.results.planned.pop(each.name, None)
                    self.left_out[each.name] = f"{error}."

    def command_for(self, name: str) -> str:
        """The command for one missing cell, and its rough time."""
        experiment = next(each for each in self.other_experiments() if each.name == name)
        seeds = self.options.seeds or min(experiment.seeds, SEEDS_FOR_A_MISSING_CELL)
        command = self.options.run_command(self.program, self.name_and_changes(name), seeds)
        seconds = seeds * experiment.seconds_each
        seconds += self.study.preparation_seconds(experiment)
        extra = ", with the extra “pretrained” installed" if experiment.needs_transformer else ""
        return f"{command}{REMARK}about {plans.duration(seconds)} on one core{extra}"


def make_report(
    open_report: Callable[[Options], PaperReport], options: Options, training: bool = True
) -> dict[str, Any]:
    """Make a paper's section, on the sample if the real data is out of reach."""
    if training:
        options = options.or_sample(open_report(options).downloads())
        report = open_report(options)
        log.info(f"{report.title}. {plans.summary(report.estimate())}")
    return open_report(options).make(training)
