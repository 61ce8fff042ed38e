"""`issue-framing evaluate`, which scores a saved model on labelled texts."""

from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, Number, device_option
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.errors import log
from experiment_kit.storage.files import check_output
from experiment_kit.user_files import unescape_formula
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.reading import PostReader
from issue_framing.cli.classifier import reader_options

PAPER = "The paper's metric, which scores one prediction against each of a text's gold labels"
STANDARD = "scikit-learn's metric, in which each label of each text is one yes or no"
BOTH = "The paper's metric and scikit-learn's are the same here, and micro-F is the accuracy."

map_option = click.option(
    "--map",
    "renamings",
    multiple=True,
    metavar="OLD=NEW|FILE",
    help="Rename or merge frames, in both the predictions and the gold labels. Give OLD=NEW once "
    "for each frame, or a table with the columns from and to.",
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
@click.option(
    "--sentence-encoder",
    metavar="NAME",
    help="The name or folder of the model's sentence encoder, if it has moved. "
    "Default: where it was during training.",
)
@device_option
@reader_options
@table_options.plot_options
def evaluate(
    model_file: Path,
    file: Path,
    reader: PostReader,
    out: Path,
    plot: Path | None,
    as_json: bool,
    threshold: float | None = None,
    renamings: tuple[str, ...] = (),
    sentence_encoder: str | None = None,
    device: str = "cpu",
) -> None:
    """Score a saved model on labelled texts.

    It prints precision, recall and F for each label of FILE, with 95% intervals for F, and plots
    which labels MODEL confuses.
    """
    from experiment_kit.report.plots import plot_confusion, plot_path
    from issue_framing.applied.analysis import evaluation
    from issue_framing.applied.classifier.loading import check_output_beside, load_model

    plot = plot_path(plot, out, file, "confusion", model_file)
    model = load_model(model_file, sentence_encoder, device)
    check_output_beside(model, plot)
    check_output(plot, renamings)
    frame_map = FrameMap.read(renamings)
    known = [*frame_map.names.values(), *model.labels]
    posts = reader.labelled(file, known, strict=False, scoring=True)
    if seen := sum(model.trained_on(unescape_formula(text) for text, _ in posts) or ()):
        log.warning(f"The model trained on {seen:,} of these texts, so its scores are too high.")
    scores = evaluation.evaluate(model, posts, threshold, frame_map)
    if unknown := scores["lacking"]:
        log.warning(f"The model lacks these labels, so it always misses them: {'; '.join(unknown)}")
    plot_confusion(scores["confusion"], scores["labels"], plot)
    if model.multi_label:
        title = f"{PAPER}\nIt sees only the likeliest frame, and only texts that have a frame."
        parts = [_table(STANDARD, scores["standard"]), _table(title, scores)]
    elif scores["without_prediction"] or any(len(x) != 1 for _, x in posts):
        parts = [_table(PAPER, scores), _table(STANDARD, scores["standard"])]
    else:
        parts = [_table(BOTH, scores)]
    ending = f"{scores['without_prediction']:,} of {scores['rows']:,} texts got no prediction."
    emit(scores | {"plot": str(plot)}, as_json, "\n\n".join([*parts, f"{ending} Plot: {plot}"]))


def _table(title: str, scores: dict[str, Any]) -> str:
    intervals, baseline = scores["intervals"], scores["majority_baseline"]
    rows = [
        [label, *(each[key] for key in "prf"), *intervals["per_class"][label]]
        for label, each in scores["per_class"].items()
    ]
    for mean in ("macro", "micro"):
        rows.append([mean, *(scores[f"{mean}_{key}"] for key in "prf"), *intervals[f"{mean}_f"]])
    table = text_table(["label", "precision", "recall", "F", "95% interval from", "to"], rows)
    majority = (
        "Always answering {label} would give macro-F {macro_f:.3f} and micro-F {micro_f:.3f}."
    )
    return f"{title}\n{table}\n{majority.format(**baseline)}"
