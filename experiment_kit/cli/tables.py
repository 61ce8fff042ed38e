"""What both papers' `tables` commands share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, Decorator
from experiment_kit.cli.ignored import refuse_given
from experiment_kit.cli.printing import emit
from experiment_kit.cli.sweep_options import report_dry_run, sweep_options
from experiment_kit.errors import log
from experiment_kit.runs.options import Options
from experiment_kit.runs.study import Study, with_downloads, work_left
from experiment_kit.storage.downloads import DownloadError

if TYPE_CHECKING:
    from experiment_kit.report.making import Paper


def tables_options(**more: Decorator) -> Decorator:
    return commands.stack(
        click.option(
            "--only",
            metavar="NAME",
            multiple=True,
            help="Make just this table or figure, with just the runs and downloads that it needs. "
            "It may be given several times. Default: all of them.",
        ),
        click.option(
            "--records",
            type=PATH,
            help="Make the tables from this results folder or archive of records alone, such as "
            "docs/records.tar.xz. That needs no data, network or training.",
        ),
        click.option(
            "--no-training",
            is_flag=True,
            help="Read the data, but make no run: show only those that the results folder holds.",
        ),
        sweep_options(
            "How much to run, from least to most: sample (made-up data, a minute), quick (small "
            "models, 3 seeds), authors (the papers' sizes, 3 seeds, half an hour), standard (5 or "
            "10 seeds, hours) or paper (200 seeds, weeks). Default: authors if the ARCT authors' "
            "files can be had, or else quick.",
            max_epochs=commands.max_epochs_option,
            **more,
        ),
    )


def make_tables(
    papers_part: Callable[[Options], "Paper"],
    add_ours: str,
    options: Options,
    only: Sequence[str],
    records: Path | None,
    no_training: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """`add_ours` names the function that adds our own tables. It is imported only if needed."""
    from experiment_kit.report import making

    study = Study(options)

    @cache
    def paper_of(options: Options) -> "Paper":
        paper = papers_part(options)
        return paper if only and set(only) <= set(paper.parts) else resolve_name(add_ours)(paper)

    def wanted(options: Options) -> list[str]:
        needs = making.needs_of(paper_of(options), only)
        return needs.downloads if no_training else needs.all_downloads

    if records:
        options_given = click.get_current_context().params.keys()
        refuse_given(options_given - {"records", "only", "out", "as_json"}, "with --records")
        paper = paper_of(Options(out=options.out, chosen_profile="standard"))
        return _report(making.from_records(paper, only, records), study, as_json)
    needs = making.gather(paper_of(options), only, study, training=False)
    plan = study.estimate([] if no_training else needs.experiments, needs.downloads)
    plan["profile"] = options.profile
    if dry_run:
        return report_dry_run(plan, as_json)
    if not no_training:
        log.info(f"{paper_of(options).heading.title}. {work_left(plan)}")
    try:
        options = with_downloads(options, wanted)
    except DownloadError as error:
        if no_training or options.folder or options.chosen_profile or options.vectors:
            raise
        log.warning(f"{error}. So this runs the made-up SAMPLE, whose scores mean nothing.")
        options = replace(options, chosen_profile="sample")
    study = Study(options)
    return _report(
        making.from_data(paper_of(options), only, study, not no_training), study, as_json
    )


def _report(summary: dict[str, Any], study: Study, as_json: bool) -> None:
    summary["failures"] = study.sweep.failures
    counts = f"{len(summary['tables'])} table(s) and {len(summary['figures'])} figure(s)"
    marking = " on SAMPLE data" if summary["sample"] else ""
    emit(summary, as_json, f"Wrote {counts}{marking}: open {summary['report']}")
    study.sweep.raise_failures()
