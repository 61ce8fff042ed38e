"""The steps of `tables`: make the runs that a paper's tables need, and then write those."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.report import formats, latex, page, run_list
from experiment_kit.report.blocks import Block, columns_of
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Table
from experiment_kit.report.plots import figure_paths, plot
from experiment_kit.runs import selection
from experiment_kit.runs.departures import MADE_UP, Departure, changed_settings, sentences
from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record, Results
from experiment_kit.runs.study import Study, downloads_of, duration
from experiment_kit.storage.files import write_json, write_text
from experiment_kit.storage.plain_csv import write_csv

SEEDS_FOR_A_MISSING_CELL = 3


class Fact(NamedTuple):
    """Something that tables need to know about the data. It is stored with the records."""

    files: Sequence[str]
    work_out: Callable[[], Any]


@dataclass(frozen=True)
class Paper:
    """One paper's part of the report, for given options."""

    options: Options
    program: str
    heading: Block
    terms: Mapping[str, str]  # A table gets each definition whose pattern it contains.
    published_runs: int  # The number of runs behind each of the paper's means.
    parts: Mapping[str, Callable[[TableBuilder], Table]]
    facts: Mapping[str, Fact]
    catalogue: selection.Catalogue
    # Every experiment as the profile would run it, given the results so far, and those it does run.
    experiments: Callable[[Results], dict[str, Experiment]]
    planned: Collection[str]
    # Departures that a reader must know of, but that cost a run no verdict.
    slight_departures: Callable[[Record], list[Departure]] = lambda record: []
    afterwards: Callable[[Results], None] | None = None  # Writes other files from planned runs.

    def chosen(self, only: Sequence[str]) -> list[str]:
        for name in only:
            require_one_of("table or figure", name, self.parts)
        return [name for name in self.parts if not only or name in only]


class Needs(NamedTuple):
    experiments: list[Experiment]
    facts: dict[str, Fact]
    downloads: list[str]  # for the facts

    @property
    def all_downloads(self) -> list[str]:
        return downloads_of(self.experiments) + self.downloads


def needs_of(paper: Paper, only: Sequence[str], results: Results | None = None) -> Needs:
    """Find out what the chosen tables ask for, by making them from nothing."""
    build, experiments = TableBuilder({}, {}, paper.planned), paper.experiments(results or {})
    for name in paper.chosen(only):
        paper.parts[name](build)
    names = [name for name in paper.planned if not only or name in build.asked]
    names = [first for name in names for first in experiments[name].waits_for] + names
    facts = {name: paper.facts[name] for name in build.asked_facts if name in paper.facts}
    files = paper.options.data.downloadable(file for x in facts.values() for file in x.files)
    return Needs([experiments[name] for name in dict.fromkeys(names)], facts, files)


def gather(paper: Paper, only: Sequence[str], study: Study, training: bool) -> Needs:
    """Make or find the planned runs: first those that wait for none, and our additions last."""
    step = study.make if training else study.find
    experiments = needs_of(paper, only).experiments
    step([x for x in experiments if not x.waits_for and not x.source.needs_transformer])
    needs = needs_of(paper, only, study.results)
    step([each for each in needs.experiments if each.waits_for])
    for each in (x for x in experiments if x.source.needs_transformer):
        try:
            step([each])
        except InputError as error:  # Our addition must not cost the paper its tables.
            log.warning(f"{each.name} is left out: {error}")
    return needs


def from_data(paper: Paper, only: Sequence[str], study: Study, training: bool) -> dict[str, Any]:
    """Make the tables from the planned runs, and from others in the folder on the same data."""
    options, facts, basis = paper.options, {}, dict[str, str]()
    for name, fact in needs_of(paper, only).facts.items():
        value, checksums = fact.work_out(), options.data.checksums(fact.files)
        departures = options.data.departures(fact.files)
        facts[name] = {"value": value, "checksums": checksums, "departures": departures}
        write_json(study.store.folder / selection.FACTS / f"{name}.json", facts[name])
        basis |= checksums
    gather(paper, only, study, training)
    if paper.afterwards:
        paper.afterwards(study.results)
    study.store.folder.mkdir(parents=True, exist_ok=True)
    records, _ = selection.read_stored(study.store.folder)
    records = [x for x in records if x["seed"] <= (options.seeds or x["seed"])]
    results = selection.select(records, paper.catalogue, study.results, basis)
    return write(paper, only, results, facts, study.sweep.failures)


def from_records(paper: Paper, only: Sequence[str], path: Path) -> dict[str, Any]:
    """Make the tables from stored records and facts alone."""
    records, facts = selection.read_stored(path)
    if not records:
        raise InputError(f"{path}: holds no record of a run")
    results = selection.select(records, paper.catalogue, {}, basis := dict[str, str]())
    facts = {name: x for name, x in facts.items() if selection.fits(basis, x["checksums"])}
    heading = replace(paper.heading, records=str(path))
    return write(replace(paper, heading=heading, planned=()), only, results, facts, {})


def write(
    paper: Paper,
    only: Sequence[str],
    results: Results,
    facts: Mapping[str, Any],
    failures: Mapping[str, str],
) -> dict[str, Any]:
    """Write the chosen tables and figures. The report keeps any others that the folder has."""
    out, experiments, blocks = paper.options.out, paper.experiments(results), []
    failed = "".join(f" The run {name} failed: {cause}." for name, cause in failures.items())
    replace(paper.heading, note=paper.heading.note + failed).save(out)
    for name in paper.chosen(only):
        build = TableBuilder(results, facts, paper.planned, paper.published_runs)
        table = paper.parts[name](build)
        blocks.append(block := _block(paper, name, table, build, experiments))
        if table.draw:
            with plot(
                figure_paths(out, name), departures=list(_departures(paper, build))
            ) as figure:
                table.draw(figure)
        else:
            write_text(out / f"tables/{name}.md", formats.markdown(block))
            write_text(out / f"tables/{name}.tex", latex.latex(block))
            write_csv(out / f"tables/{name}.csv", formats.csv_rows(table, block))
        block.save(out)
    page.write_report(out, paper.heading.records)
    return {
        "report": str(out / "report.html"),
        "runs": str(out / run_list.FILE_NAME),
        "sample": any(block.is_made_up for block in blocks),
        "tables": [block.name for block in blocks if not block.is_figure],
        "figures": [block.name for block in blocks if block.is_figure],
    }


def _block(
    paper: Paper, name: str, table: Table, build: TableBuilder, experiments: dict[str, Experiment]
) -> Block:
    departures, inputs = _departures(paper, build), _inputs(build)
    block = Block(
        name,
        [paper.heading.place[0], 1 + list(paper.parts).index(name)],
        table.title,
        table.note,
        list(columns_of(table)),
        is_figure=bool(table.draw),
        quotes_data=table.quotes_data,
        is_made_up=MADE_UP in departures,
        departures="" if table.draw else " ".join(departures.values()),  # A picture has its own.
        inputs=[f"{file} {checksum[:12]}" for file, checksum in inputs],
        claims=build.claims,
        records=paper.heading.records,
    )
    text = f"{table.title} {table.note} {block.columns}"
    block.terms = "\n".join(x for pattern, x in paper.terms.items() if re.search(pattern, text))
    for asked, records in build.asked.items():
        if not records:
            block.commands.append(_command(paper, experiments[asked]))
        for record in records:
            arguments = shlex.join(_arguments(paper, experiments[asked], record["departures"]))
            block.runs.append(run_list.run_row(record, paper.heading.name, arguments))
            block.versions += [" ".join(pair) for pair in record["versions"].items()]
    block.versions = sorted(set(block.versions))
    if any(x in paper.facts and not fact for x, fact in build.asked_facts.items()):
        block.commands.append((f"{paper.program} tables --only {name}", "it reads the data"))
    return block


def _inputs(build: TableBuilder) -> list[tuple[str, str]]:
    origins = [*build.asked_facts.values(), *(each[0] for each in build.asked.values() if each)]
    return sorted({pair for each in origins if each for pair in each["checksums"].items()})


def _departures(paper: Paper, build: TableBuilder) -> dict[Departure, str]:
    """Each departure with its sentence, which names the experiments if it concerns just a few."""
    names = [name for name, records in build.asked.items() if records]
    stated = {name: build.asked[name][0]["departures"] for name in names}
    files = [file for file, _ in _inputs(build)]
    found = [MADE_UP] if paper.options.data.is_sample else []
    found += [*build.data_departures, *(x for each in stated.values() for x in each)]
    found += build.departures
    found += [x for name in names for x in paper.slight_departures(build.asked[name][0])]
    found += [Departure("several inputs", file) for file in files if files.count(file) > 1]
    worded = {}
    for departure in found:
        concerned = [name for name in names if departure in stated[name]]
        is_rare = 0 < len(concerned) < min(4, len(names))
        [sentence] = sentences([departure])
        worded[departure] = f"{sentence[:-1]} ({', '.join(concerned)})." if is_rare else sentence
    return worded


def _arguments(paper: Paper, experiment: Experiment, departures: Sequence[Departure]) -> list[str]:
    """The words after `run` that make this experiment with these settings."""
    words = [experiment.name, *experiment.source.arguments(experiment.settings)]
    for setting, value, _ in departures:
        if setting in paper.catalogue.adjustable(experiment.name):
            words += [f"--{setting.replace('_', '-')}", value]
    return words


def _command(paper: Paper, experiment: Experiment) -> tuple[str, str]:
    """The command that fills a missing cell, and its rough time."""
    seeds = min(experiment.seeds, paper.options.seeds or SEEDS_FOR_A_MISSING_CELL)
    changed = changed_settings(vars(experiment.settings), experiment.usual)
    words = [paper.program, "run", *_arguments(paper, experiment, changed), "--seeds", str(seeds)]
    seconds, _, remark = experiment.source.cost(experiment.settings)
    for flag, value in paper.options.flags().items():
        if flag not in experiment.source.ignores(experiment.settings):
            words += [flag, value]
    return shlex.join(words), f"about {duration(seeds * seconds)} on one core{remark}"
