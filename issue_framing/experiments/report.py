"""`issue-framing tables`: the paper's tables and figures, and the runs that each one needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from embeddings.pretrained import backend
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import Table
from experiment_kit.report.making import TRANSFORMER_PROFILES, PaperReport, Part, make_report
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment
from issue_framing.data.corpora import FILES, Corpora
from issue_framing.experiments import catalogue
from issue_framing.experiments.catalogue import (
    CODEBOOK_ENCODER,
    NO_OVERLAP,
    PAPER_COINS,
    PAPER_SYSTEMS,
    SEARCH_POINTS,
)
from issue_framing.experiments.study import FramingStudy
from issue_framing.experiments.tables import published, systems
from issue_framing.experiments.tables.datasets import DatasetTables
from issue_framing.experiments.tables.figures import figure_2
from issue_framing.settings import Settings

WITHOUT_NEWS = (
    "The paper's news is the Media Frames Corpus, which is licensed and was not in the data "
    "folder. Labelled tweets take its place, so the trained systems cannot be compared with the "
    "published scores."
)
NETWORKS = ("lstm", "multitask", "adversarial")


def table_parts(
    corpora: Corpora, coins: Callable[[], dict[str, float]], left_out: Callable[[], str | None]
) -> list[Part]:
    """List the tables. `coins` and `left_out` are called only after the runs have been made."""

    def counted(name: str, method: Callable[[DatasetTables], Table], *reads: str) -> Part:
        files = [FILES[corpus] for corpus in reads]
        return Part(name, lambda build: method(DatasetTables(build, corpora)), files=files)

    def table_4(build: TableBuilder) -> Table:
        return systems.table_4(build, corpora["forum"].dev)

    without_overlap = [*PAPER_COINS, *(name + NO_OVERLAP for name in PAPER_COINS)]
    return [
        Part("framing-claims", systems.claims, ("forest", *NETWORKS)),
        counted("framing-table-1", DatasetTables.table_1, "forum", "tweets"),
        counted("framing-table-2", DatasetTables.table_2, "forum"),
        counted("framing-table-3", DatasetTables.table_3, *FILES),
        Part("framing-table-4", table_4, NETWORKS, [FILES["forum"]]),
        Part("framing-table-5", systems.table_5, PAPER_SYSTEMS),
        counted("framing-table-6", DatasetTables.table_6, *FILES),
        Part("framing-by-frame", systems.by_frame, ("random", "forest", *NETWORKS)),
        Part("framing-error-reduction", systems.error_reduction, NETWORKS),
        Part(
            "framing-coin-search", lambda build: systems.coin_search(build, coins()), SEARCH_POINTS
        ),
        Part("framing-agreement", systems.agreement),
        counted("framing-overlap", DatasetTables.overlap, "forum", "unlabelled", "quality"),
        Part("framing-no-overlap", systems.without_overlap, without_overlap),
        Part(
            "framing-codebook",
            lambda build: systems.codebook(build, left_out()),
            ("codebook", CODEBOOK_ENCODER),
        ),
    ]


class FramingReport(PaperReport):
    program, section = "issue-framing", "1-framing"
    title, published_runs = "Issue framing (Hartmann et al. 2019)", published.RUNS
    study: FramingStudy

    def __init__(self, options: Options, only: Sequence[str] = ()) -> None:
        self.coins = PAPER_COINS
        super().__init__(FramingStudy(options), only)

    def all_parts(self) -> list[Part]:
        parts = table_parts(
            self.study.corpora, lambda: self.coins, lambda: self.left_out.get(CODEBOOK_ENCODER)
        )
        figure = Part(
            "framing-figure-2",
            lambda build: figure_2(build.results, self.options.out),
            ("random", "forest", *NETWORKS),
        )
        return [self._with_search(part) for part in [*parts, figure]]

    def _with_search(self, part: Part) -> Part:
        """Add the search for the coin weights, if this profile takes them from it."""
        search = catalogue.plan_search(self.options, self.study.has_news)
        decides = search and search[0].settings.max_epochs >= Settings.min_epochs
        if decides and not PAPER_COINS.keys().isdisjoint(part.experiments):
            return replace(part, experiments=[*part.experiments, *SEARCH_POINTS])
        return part

    def stages(self) -> Iterator[list[Experiment]]:
        options, has_news = self.options, self.study.has_news
        yield catalogue.plan_search(options, has_news)
        self.coins = catalogue.coins_to_use(self.study.results)
        yield catalogue.plan_systems(options, has_news, self.coins)
        if self.options.profile in TRANSFORMER_PROFILES and backend.is_installed():
            yield [catalogue.named_experiment(CODEBOOK_ENCODER, options, has_news)]

    def other_experiments(self) -> list[Experiment]:
        options, has_news = self.options, self.study.has_news
        names = (*catalogue.NAMES, CODEBOOK_ENCODER, *SEARCH_POINTS)
        full_size = replace(options, chosen_profile="standard")  # It has the paper's size.
        named = [
            catalogue.named_experiment(name, each, has_news)
            for each in (options, full_size)
            for name in names
            if self.name_and_changes(name) == [name]  # Else the search chose another coin.
        ]
        return [*catalogue.plan_systems(options, has_news, self.coins), *named]

    def name_and_changes(self, name: str) -> list[str]:
        system = name.removesuffix(NO_OVERLAP)
        if self.coins.get(system) == PAPER_COINS.get(system):
            return [name]
        return [name, "--coin", str(self.coins[system])]

    def arguments_for(self, name: str) -> str:
        size = self.study.results.planned[name].settings.hidden_size
        smaller = "" if size == Settings.hidden_size else f" --hidden-size {size}"
        return super().arguments_for(name) + smaller

    def introduction(self) -> list[str]:
        return systems.INTRODUCTION + ([] if self.study.has_news else [WITHOUT_NEWS])


def dry_run(options: Options, only: Sequence[str] = (), training: bool = True) -> dict[str, Any]:
    return FramingReport(options.for_tables(probing=False), only).estimate(training)


def make(options: Options, only: Sequence[str] = (), training: bool = True) -> dict[str, Any]:
    # The probe only keeps our default profile in step with ARCT's, which one table can do without.
    options = options.for_tables(probing=training and not only)
    return make_report(partial(FramingReport, only=only), options, training)
