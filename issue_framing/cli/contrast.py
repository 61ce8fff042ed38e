"""`issue-framing contrast`."""

from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.contrast import HELP, contrast_options, report_contrast


@commands.command(help=HELP)
@contrast_options
@click.option(
    "--metric",
    type=click.Choice(["micro-f", "macro-f"]),
    default="micro-f",
    help="Which of the paper's scores to compare.",
)
def contrast(**given: Any) -> None:
    from experiment_kit.user_files.contrast import Texts
    from issue_framing.applied.classifier.texts import tokens_of
    from issue_framing.applied.labels import TEXT_NAMES
    from issue_framing.data.corpora import bare

    texts = Texts({"text": TEXT_NAMES}, lambda text: bare("".join(tokens_of(text))), has_ids=False)
    report_contrast(texts=texts, **given)
