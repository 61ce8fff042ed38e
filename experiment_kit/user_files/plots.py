"""Plots about a user's file: where they go, and the confusion matrix."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.report.plots import plot, wrapped
from experiment_kit.storage.files import check_output

MOST_LABELS = 40  # A confusion matrix with more could not be read.


def plot_path(
    chosen: Path | None, folder: Path, source: Path, subject: str, *other_inputs: Path | None
) -> Path:
    """Choose where the plot about a user's file goes. It never overwrites one of the inputs."""
    if chosen and chosen.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{chosen}: the name of a plot must end in .png, .pdf or .svg")
    stem = "input" if str(source) == "-" else source.stem
    path = chosen or folder / (re.sub(r"[^\w.]+", "-", f"{stem}-{subject}") + ".png")
    check_output(path, [source, *other_inputs])
    return path


def plot_confusion(confusion: Sequence[Sequence[int]], labels: Sequence[str], path: Path) -> None:
    """Plot a matrix that has a row for each gold label and a column for each prediction."""
    counts = np.array(confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    title = "A darker cell holds a larger share of its row"
    if len(labels) > MOST_LABELS:
        title += f". Only the {MOST_LABELS} commonest of {len(labels):,} labels are shown."
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_LABELS])
    counts, shares = counts[kept][:, kept], shares[kept][:, kept]
    names = [wrapped(labels[place]) for place in kept]
    # Sizes are in inches: a cell fits a label of three lines, and the margin fits the widest.
    widest = max(len(line) for name in names for line in name.split("\n"))
    side = 2.5 + 0.09 * widest + 0.57 * len(names)
    with plot([path], (side, side)) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Predicted label", ylabel="Gold label")
        axes.set_title(title, fontsize=9)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
