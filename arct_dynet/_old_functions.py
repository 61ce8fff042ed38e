"""Functions of release 1.0.0 as programs then called them. `compatibility.py` points here."""

from pathlib import Path

from arct_dynet.experiments.catalogue import MainExperiments, Profile
from arct_dynet.experiments.report import table_parts
from arct_dynet.experiments.tables import models
from arct_dynet.experiments.tables.figures import figure_1, figure_3
from arct_dynet.original.logs import Log
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import Figure, Table
from experiment_kit.runs.plans import Results

LATER_TABLES = ("arct-training-claims", "arct-kept-epochs", "arct-transformers")


def adversarial(build: TableBuilder, cast: MainExperiments) -> Table:
    return models.adversarial(build, cast)


def claims(build: TableBuilder, cast: MainExperiments) -> Table:
    return models.claims(build, cast)


def other_models(build: TableBuilder, cast: MainExperiments) -> Table:
    return models.other_models(build, cast)


def probe(build: TableBuilder, cast: MainExperiments) -> Table:
    return models.probe(build, cast)


def table_2(build: TableBuilder, cast: MainExperiments) -> Table:
    return models.table_2(build, cast)


def figures(results: Results, cast: MainExperiments, log: Log, out: Path) -> list[Figure]:
    return [figure_1(results, cast, log, out), figure_3(results, cast, log, out)]


def tables(build: TableBuilder, profile: Profile) -> list[Table | Figure]:
    return [part.make(build) for part in table_parts(profile, {}) if part.name not in LATER_TABLES]
