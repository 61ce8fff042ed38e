"""The confusion plot of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from experiment_kit.report.plots import plot, wrapped

ANNOTATED_LABELS = 25


def plot_confusion(confusion: Sequence[Sequence[int]], labels: Sequence[str], path: Path) -> None:
    """`confusion` has a row for each gold label and a column for each prediction."""
    counts = np.array(confusion)
    side = min(3.5 + 0.45 * len(labels), 20)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    with plot([path], (side, side)) as figure:
        axes, names = figure.subplots(), list(map(wrapped, labels))
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Predicted", ylabel="Gold")
        if len(labels) <= ANNOTATED_LABELS:
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if shares[row, column] > 0.55 else "black"
                axes.text(column, row, str(count), ha="center", va="center", color=colour)
