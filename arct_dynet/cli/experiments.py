"""`arct run` and `tables`."""

from pathlib import Path

import click

from arct_dynet.applied import nli_experiments as pretrained
from arct_dynet.experiments import catalogue
from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import report_dry_run, report_written
from experiment_kit.cli.single_run import make_and_report, settings_options, user_file_options
from experiment_kit.runs.options import Options
from experiment_kit.runs.variation import Changes

USER_FILE_HELP = {
    f"{name}_column": f"Column with {content}. Default: one with a usual name, such as {name}."
    for name, content in {
        "claim": "the claims",
        "reason": "the reasons",
        "warrant0": "the first warrants",
        "warrant1": "the second warrants",
        "label": "the number of the correct warrant, 0 or 1",
    }.items()
}

encoder_option = click.option(
    "--encoder",
    "encoder_files",
    type=PATH,
    multiple=True,
    help="File of the sentence encoder to transfer. Default: the published one if it can be had, "
    "or else one is pre-trained here, once.",
)


@commands.command()
@click.argument("name")
@commands.run_options(user_file_options("items", USER_FILE_HELP))
@encoder_option
@commands.dry_run_option
@commands.json_option
@settings_options([*catalogue.EXPERIMENTS.values(), *pretrained.EXPERIMENTS.values()])
def run(
    name: str,
    options: Options,
    encoder_files: tuple[Path, ...],
    changes: Changes,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Train and score one of the paper's models, on its data or on yours.

    \b
    NAME is the authors' own. Their best model, t512fwcomp, reads like this:
      t      the sentence encoder is transferred from natural language inference
             (NLI); with r it starts at random
      512    its size d: 100, 300, 512, 1024 or 2048
      fw     the word vectors are frozen
      comp   the model: COMP scores each warrant on its own; lin is a linear layer

    \b
    These exist for t100 and t512:
      …fwcompc              CORR, which reads both warrants together
      …fwcompHalf           COMP on half of the items; CORR is …fwcompcHalf
      …fwcompN, …fwcompcN   on the authors' set in which negations are unbalanced
      …NRule                on such a set that we build by the paper's rule
      …fwcompAdv            on the adversarial set, in which claims are negated
      …fwcomp-frozen, -encoder0.1, -encoder0.01, -l2-0.1, -l2-0.01, -l2-0.001,
      -steady, -tuned-vectors     the changes of the paper's section 2.2

    \b
    Other names:
      t640fwcomprw2, t100fwcomprw2   COMP-RW, which is COMP without the claim
      compX, compX100                the shared task's submission, and a small copy
      r100fwcomp-epochs1, -epochs2   stopped after that epoch; also for r512
      t100fwcomp-rate0.001-dropout0.1 and so on: one point of the search
      r100fwinter, r100fwinterAdv    our model that also reads claim and reason
      nli-zero-shot, nli-head, nli-head-negated
                                     our models on a pre-trained transformer

    With --train and --test, the model runs on your own items. Each setting is the experiment's
    unless you give it. A setting given several times makes a grid, whose best point on the dev set
    is then scored on the test set.
    """
    from arct_dynet.experiments.single import ArctRun

    make_and_report(ArctRun(name, options, changes, encoder_files), name, dry_run, as_json)


@commands.command()
@commands.table_choice_options
@commands.experiment_options
@encoder_option
def tables(
    options: Options,
    encoder_files: tuple[Path, ...],
    only: tuple[str, ...],
    no_training: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Regenerate the paper's tables and figures, beside the published ones.

    The paper's own are arct-table-1, arct-table-2, arct-figure-1 and arct-figure-3. We add
    arct-claims, arct-training-claims, arct-other-models, arct-search, arct-sizes, arct-parameters,
    arct-negation, arct-protocols, arct-probe, arct-adversarial, arct-cues, arct-against-logs,
    arct-kept-epochs, arct-recomputed and arct-transformers.
    """
    from arct_dynet.experiments import report

    if dry_run:
        report_dry_run(report.dry_run(options, encoder_files, only, not no_training), as_json)
    else:
        report_written(report.make(options, encoder_files, only, not no_training), as_json)
