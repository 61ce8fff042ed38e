"""The steps of `tables`: find or make the runs that some tables need, and then write those."""

import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import REMARK, Figure, Table
from experiment_kit.report.page import publish, read_sections
from experiment_kit.runs import plans
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.study import Study

# These profiles also run our experiments on a transformer, if the extra `pretrained` is installed.
TRANSFORMER_PROFILES = ("standard", "paper")
SEEDS_FOR_A_MISSING_CELL = 3


@dataclass(frozen=True)
class Part:
    """A table or a figure, with the experiments and files that `--only` has to make or fetch."""

    name: str  # The stem of its files.
    make: Callable[[TableBuilder], Table | Figure]
    experiments: Collection[str] = ()
    files: Sequence[str] = ()  # Those that it reads from the data folder itself.


class PaperReport:
    """Makes one paper's section of the report, or just the parts that `only` names.

    Each paper has a subclass, which lists its parts and the experiments of its profiles.
    """

    program: str
    section: str  # Its place in the report and its paper, as in "2-arct".
    title: str
    published_runs: int  # The number of runs behind each of the paper's means.

    def __init__(self, study: Study, only: Sequence[str] = ()) -> None:
        self.study, self.options, self.only = study, study.options, only
        self.left_out: dict[str, str] = {}  # Why each experiment on a transformer was not made.
        parts = self.all_parts()
        for name in only:
            require_one_of("table or figure", name, [part.name for part in parts])
        self.parts = [part for part in parts if not only or part.name in only]
        self.files = list(dict.fromkeys(file for part in self.parts for file in part.files))

    def all_parts(self) -> list[Part]:
        raise NotImplementedError

    def stages(self) -> Iterator[list[Experiment]]:
        """Yield the profile's experiments. A stage may depend on the results of those before it."""
        raise NotImplementedError

    def other_experiments(self) -> list[Experiment]:
        """List all that `run` can make for the tables. If a name repeats, the first counts."""
        raise NotImplementedError

    def introduction(self) -> list[str]:
        raise NotImplementedError

    def name_and_changes(self, name: str) -> list[str]:
        """Return the words after `run` that make this experiment as the tables need it."""
        return [name]

    def arguments_for(self, name: str) -> str:
        """Return the words after `run` that repeat the runs shown, for runs.csv."""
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
        """Describe the runs and downloads that are left, as `--dry-run` shows them."""
        planned = []
        for stage in self.stages() if training else ():
            planned += self._needed(stage)
            self.study.find(self._needed(stage))
        return self.study.estimate(planned, self.files)

    def make(self, training: bool = True) -> dict[str, Any]:
        """Make the missing runs, unless `training` is off, and write the tables and figures."""
        self.study.fetch([], self.files)
        for stage in map(self._needed, self.stages()):
            if training:
                self._train(stage)
            self.study.find(stage)
        self.study.find(self.other_experiments())  # A table shows any cell that has a record.
        if not training:
            self._refuse_to_blank_tables()
        arguments = self.tables_arguments() + ([] if training else ["--no-training"])
        command = self.options.tables_command(self.program, *arguments)
        study, command_for = self.study, cache(self.command_for)
        build = TableBuilder(study.results, study.data, command, command_for, self.published_runs)
        made = [part.make(build) for part in self.parts]
        tables = [each for each in made if isinstance(each, Table)]
        figures = [each for each in made if isinstance(each, Figure)]
        heading = (self.section, self.title, self.introduction())
        return publish(study, *heading, tables, figures, arguments_for=self.arguments_for)

    def _refuse_to_blank_tables(self) -> None:
        """Other data or another profile match no record, and would empty the earlier tables."""
        results = self.study.results
        if any(results.records(name) for part in self.parts for name in part.experiments):
            return
        names = {part.name for part in self.parts}
        for section in read_sections(self.options.out):
            for table in section.tables:
                if table.name in names and section.sources.get(table.name):
                    raise InputError(
                        f"{self.options.out}: no run there matches these options. Give the data "
                        f"and profile that made {table.name} ({table.command}), or another --out"
                    )

    def _train(self, experiments: Sequence[Experiment]) -> None:
        if of_the_paper := [each for each in experiments if not each.needs_transformer]:
            self.study.make(of_the_paper)
        for each in experiments:
            if each.needs_transformer:
                try:
                    self.study.make([each])
                except InputError as error:  # Our addition must not cost the paper its tables.
                    log.warning(f"{each.name} is left out: {error}")
                    self.study.results.planned.pop(each.name, None)
                    self.left_out[each.name] = f"{error}."

    def command_for(self, name: str) -> str:
        """Return the command for one missing cell, with its rough time as a remark."""
        experiment = next(each for each in self.other_experiments() if each.name == name)
        seeds = self.options.seeds or min(experiment.seeds, SEEDS_FOR_A_MISSING_CELL)
        # The user's cap must not lengthen an experiment that has a lower one of its own.
        cap = self.options.max_epochs and min(
            self.options.max_epochs, experiment.settings.max_epochs
        )
        options = replace(self.options, max_epochs=cap)
        command = options.run_command(self.program, self.name_and_changes(name), seeds)
        remark = f"about {_roughly(seeds * experiment.seconds_each)} on one core"
        if seconds := self.study.preparation_seconds(experiment):
            remark += f", and {_roughly(seconds)} once to pre-train the encoder"
        if experiment.needs_transformer:
            remark += ", with the extra “pretrained” installed"
        return command + REMARK + remark


def _roughly(seconds: float) -> str:
    amount, unit = plans.duration(seconds).split()
    return f"{float(amount):.0f} {unit}"


def make_report(
    open_report: Callable[[Options], PaperReport], options: Options, training: bool = True
) -> dict[str, Any]:
    """Make a paper's section, on the sample if the real data is out of reach."""
    if training:
        options = options.or_sample(open_report(options).downloads())
        report = open_report(options)
        log.info(f"{report.title}. {plans.summary(report.estimate())}")
    return open_report(options).make(training)
