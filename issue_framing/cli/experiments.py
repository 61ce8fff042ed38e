"""`issue-framing run` and `tables`."""

import click

from experiment_kit.cli import commands
from experiment_kit.cli.printing import report_dry_run, report_written
from experiment_kit.cli.single_run import make_and_report, settings_options, user_file_options
from experiment_kit.runs.options import Options
from experiment_kit.runs.variation import Changes
from issue_framing.experiments import catalogue

USER_FILE_HELP = {
    "unlabelled": "Table of texts from the target domain, which the adversarial model needs. "
    "Any labels in it are ignored.",
    "text_column": "Column with the texts. Default: one with a usual name, such as text.",
    "label_column": "Column with the labels. Default: one with a usual name, such as label.",
    "label_separator": "What stands between several labels in one cell. Default: it is detected.",
}


@commands.command()
@click.argument("name")
@commands.run_options(user_file_options("texts", USER_FILE_HELP))
@commands.dry_run_option
@commands.json_option
@click.option(
    "--coin",
    type=commands.Number(0, 1, min_open=True),
    multiple=True,
    help="The paper's coin weight: the probability that an update trains the main task. It is "
    "a shorthand for --main-probability, or for 1 less --adversarial-probability. "
    "Default: 0.5 for multitask and 0.3 for adversarial.",
)
@click.option("--original-case", is_flag=True, help="This is the same as --no-fold-case.")
@settings_options([catalogue.settings_of(name, has_news=True) for name in catalogue.NAMES])
def run(
    name: str,
    options: Options,
    coin: tuple[float, ...],
    original_case: bool,
    changes: Changes,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Train and score one of the paper's models, on its data or on yours.

    \b
    NAME is one of:
      random, majority  a uniform guess, and the most frequent label
      forest            a random forest on tf-idf
      lstm              the paper's LSTM, trained on the source domain alone
      multitask         the LSTM with auxiliary tasks
      adversarial       the LSTM with an adversary that tells the domains apart
      multitask-no-overlap, adversarial-no-overlap
                        the same, with no dev or test text in any training data
      multitask-coin0.3, adversarial-coin0.7 and so on
                        one point of the search for the coin weight, scored on dev
      codebook, codebook-encoder
                        our addition, which needs no labelled sentence

    With --train and --test, the model runs on your own texts and labels. Each setting is the
    paper's unless you give it. A setting given several times makes a grid, whose best point on the
    dev set is then scored on the test set.
    """
    from issue_framing.experiments.single import FramingRun, with_shorthands

    single = FramingRun(name, options, with_shorthands(name, changes, coin, original_case))
    make_and_report(single, name, dry_run, as_json)


@commands.command()
@commands.table_choice_options
@commands.experiment_options
def tables(
    options: Options, only: tuple[str, ...], no_training: bool, dry_run: bool, as_json: bool
) -> None:
    """Regenerate the paper's tables and figures, beside the published ones.

    The paper's own are framing-table-1 to framing-table-6 and framing-figure-2; Table 5 has the
    main results. We add framing-claims, framing-by-frame, framing-error-reduction,
    framing-coin-search, framing-agreement, framing-overlap, framing-no-overlap and
    framing-codebook.
    """
    from issue_framing.experiments import report

    if dry_run:
        report_dry_run(report.dry_run(options, only, not no_training), as_json)
    else:
        report_written(report.make(options, only, not no_training), as_json)
