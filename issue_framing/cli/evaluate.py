"""`issue-framing evaluate`, which scores a saved model on labelled texts."""

from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, Number
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.errors import log
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.reading import PostReader
from issue_framing.cli.classifier import encoder_options, open_model, reader_options

PAPER = "The paper's metric, which scores a text's likeliest frame against each of its gold labels"
STANDARD = "scikit-learn's metric, in which each label of each text is one yes or no"
BOTH = "The paper's metric and scikit-learn's are the same here, and micro-F is the accuracy."

map_option = click.option(
    "--map",
    "renamings",
    multiple=True,
    metavar="OLD=NEW|FILE",
    help="Rename or merge labels, wherever they occur. Give OLD=NEW once for each label, or "
    "a table with the columns from and to.",
)


@commands.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@click.option(
    "--threshold",
    type=Number(0, 1),
    help="Give no prediction when its probability is below this. Default: as for predict.",
)
@map_option
@encoder_options
@reader_options
@table_options.plot_options
def evaluate(
    model_file: Path,
    file: Path,
    reader: PostReader,
    out: Path,
    plot: Path | None,
    as_json: bool,
    threshold: float | None,
    renamings: tuple[str, ...],
    sentence_encoder: str | None,
    device: str,
) -> None:
    """Score a saved model on labelled texts.

    It prints precision, recall and F for each label of FILE, with 95% intervals for F, and plots
    which labels MODEL confuses. Texts that MODEL trained on are left out.
    """
    from experiment_kit.user_files.plots import plot_confusion, plot_path
    from issue_framing.applied.analysis import evaluation

    plot = plot_path(plot, out, file, "confusion", model_file)
    model = open_model(model_file, sentence_encoder, device)
    frame_map = FrameMap.read(renamings)
    rows = reader.rows(file, [*model.labels, *frame_map.names], model.codebook)
    scores = evaluation.evaluate(model, rows, threshold, frame_map)
    if lacking := "; ".join(scores["lacking"]):
        log.warning(
            f"The model lacks these labels, so it always misses them: {lacking}. If they are its "
            "frames by other names, give --map."
        )
    plot_confusion(scores["confusion"], scores["labels"], plot)
    parts = [_table(PAPER, scores), _table(STANDARD, scores["standard"])]
    if scores["intervals"] == scores["standard"]["intervals"]:
        parts = [_table(BOTH, scores)]
    ending = (
        "{without_prediction:,} of {rows:,} texts got no prediction. {trained_on:,} more were left "
        "out, because the model trained on them."
    ).format(**scores)
    if scores["weighted"]:
        ending += " The scores weight each text by the size of the group that it was drawn from."
    emit(scores | {"plot": str(plot)}, as_json, "\n\n".join([*parts, f"{ending} Plot: {plot}"]))


def score_rows(scores: dict[str, Any]) -> list[list[Any]]:
    """A row with precision, recall and F for each label, and then for the two means."""
    rows = [[label, *(each[key] for key in "prf")] for label, each in scores["per_class"].items()]
    return rows + [[x, *(scores[f"{x}_{key}"] for key in "prf")] for x in ("macro", "micro")]


def _table(title: str, scores: dict[str, Any]) -> str:
    intervals, baseline = scores["intervals"], scores["majority_baseline"]
    limits = [*intervals["per_class"].values(), intervals["macro_f"], intervals["micro_f"]]
    rows = [row + each for row, each in zip(score_rows(scores), limits, strict=True)]
    table = text_table(["label", "precision", "recall", "F", "95% interval from", "to"], rows)
    majority = (
        "Always answering {label} would give macro-F {macro_f:.3f} and micro-F {micro_f:.3f}."
    )
    return f"{title}\n{table}\n{majority.format(**baseline)}"
