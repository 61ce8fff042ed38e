"""`arct contrast`."""

from typing import Any

from experiment_kit.cli import commands
from experiment_kit.cli.contrast import HELP, contrast_options, report_contrast


@commands.command(help=HELP)
@contrast_options
def contrast(**given: Any) -> None:
    from arct_dynet.applied.scoring import TEXT_NAMES
    from experiment_kit.user_files.cleaning import clean, spaced
    from experiment_kit.user_files.contrast import Texts

    texts = Texts(TEXT_NAMES, lambda text: spaced(clean(text)), has_ids=True)
    report_contrast(texts=texts, metric="accuracy", **given)
