"""The framing paper's part of the report."""

from functools import partial

from experiment_kit.report.blocks import Block
from experiment_kit.report.making import Paper
from experiment_kit.runs.departures import Departure
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record
from issue_framing.experiments import catalogue
from issue_framing.experiments.source import FramingSource
from issue_framing.experiments.tables import datasets, published, systems

HEADING = Block(
    "framing",
    [1, 0],
    "Issue framing (Hartmann et al. 2019)",
    "The task is to give each sentence of a discussion forum one of five frames, with no labelled "
    "forum sentence to train on. The LSTM learns from labelled texts of another domain alone. The "
    "multi-task model shares that LSTM with auxiliary tasks, and the adversarial model trains it "
    "against a classifier that tells the two domains apart. The paper's figures are means of "
    "three runs.",
)
TERMS = {
    "[Mm]icro-F": "A system predicts one frame, and the authors' precision (P), recall (R) and F "
    "count each of a sentence's gold frames on its own, so no system can reach 1.",
}
PARTS = {
    "framing-claims": systems.claims,
    "framing-controls": systems.controls,
    "framing-table-1": datasets.table_1,
    "framing-table-2": datasets.table_2,
    "framing-table-3": datasets.table_3,
    "framing-table-4": systems.table_4,
    "framing-table-5": systems.table_5,
    "framing-table-6": datasets.table_6,
    "framing-figure-2": systems.figure_2,
    "framing-by-frame": systems.by_frame,
    "framing-error-reduction": systems.error_reduction,
    "framing-coin-search": systems.coin_search,
    "framing-agreement": datasets.agreement,
    "framing-overlap": datasets.overlap,
    "framing-no-overlap": systems.without_overlap,
}


def _single_task(record: Record) -> list[Departure]:
    is_single = len(record["settings"]["auxiliary_tasks"]) == 1
    return [Departure("one auxiliary task")] if is_single else []


def paper(options: Options) -> Paper:
    source = FramingSource(options)
    return Paper(
        options,
        "issue-framing",
        HEADING,
        TERMS,
        published.RUNS,
        PARTS,
        datasets.facts(source.corpora),
        catalogue.CATALOGUE,
        partial(catalogue.with_chosen_coins, source),
        catalogue.planned(options.profile),
        _single_task,
    )
