"""`issue-framing tables`: make a profile's runs, then the paper's section of the report."""

from typing import Any

from experiment_kit.errors import log
from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Table
from experiment_kit.report.page import publish
from experiment_kit.runs import plans
from experiment_kit.runs.options import Options
from issue_framing.data.corpora import Corpora
from issue_framing.experiments import codebook_encoder
from issue_framing.experiments.catalogue import PAPER_COINS, coins_to_use, plan_search, plan_systems
from issue_framing.experiments.study import FramingStudy
from issue_framing.experiments.tables import published, systems
from issue_framing.experiments.tables.datasets import DatasetTables
from issue_framing.experiments.tables.figures import figure_2

TITLE = "Issue framing (Hartmann et al. 2019)"
TASK = (
    "Give each sentence of a discussion forum one of five frames, without a labelled forum "
    "sentence to train on. The published figures are means of three runs."
)
WITHOUT_NEWS = (
    "The paper's main task, the Media Frames Corpus, is licensed and not in this data folder. "
    "Tweets take its place, so the trained systems cannot be compared with the published scores."
)


def _whole_plan(study: FramingStudy) -> list[plans.Experiment]:
    options, has_news = study.options, study.has_news
    return plan_search(options, has_news) + plan_systems(options, has_news, PAPER_COINS)


def _estimate(study: FramingStudy) -> dict[str, Any]:
    planned = _whole_plan(study) + codebook_encoder.plan(study.options)
    return plans.dry_run(planned, [], study.downloads(_whole_plan(study)), study.options)


def dry_run(options: Options) -> dict[str, Any]:
    return _estimate(FramingStudy(options.for_tables(probing=False)))


def make(options: Options) -> dict[str, Any]:
    study = FramingStudy(options := options.for_tables())
    study = FramingStudy(options := options.or_sample(study.downloads(_whole_plan(study))))
    log.info(f"Issue framing. {plans.summary(_estimate(study))}")
    study.make(plan_search(options, study.has_news))
    coins = coins_to_use(study.results)
    study.make(plan_systems(options, study.has_news, coins))
    left_out = codebook_encoder.add_to_report(study)
    command = options.tables_command("issue-framing")
    in_full = options.command("issue-framing", "tables", "--profile", "standard")
    build = Builder(study.results, study.data, command, lambda _: in_full, published.RUNS)
    introduction = [TASK] if study.has_news else [TASK, WITHOUT_NEWS]
    figures = [figure_2(study.results, options.out)]
    made = tables(build, study.corpora, coins, left_out)
    return publish(study, "1-framing", TITLE, introduction, made, figures)


def tables(
    build: Builder, corpora: Corpora, coins: dict[str, float], left_out: str | None = None
) -> list[Table]:
    datasets = DatasetTables(build, corpora)
    return [
        systems.claims(build),
        datasets.table_1(),
        datasets.table_2(),
        datasets.table_3(),
        systems.table_4(build, corpora["forum"].dev),
        systems.table_5(build),
        datasets.table_6(),
        systems.by_frame(build),
        systems.error_reduction(build),
        systems.coin_search(build, coins),
        systems.agreement(build),
        datasets.overlap(),
        systems.without_overlap(build),
        systems.codebook(build, left_out),
    ]
