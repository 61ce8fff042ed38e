"""Plots about a user's file: where they go, and the confusion matrix."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.report.plots import plot, wrapped
from experiment_kit.storage.files import check_output

# A confusion matrix prints its counts up to the first number of labels, and pools the rarest
# labels beyond the second.
ANNOTATED_LABELS, MOST_LABELS = 25, 40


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
    counts, labels = _pool_rare_labels(np.array(confusion), labels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [wrapped(label) for label in labels]
    if len(set(names)) < len(names):
        names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    # Sizes are in inches: a cell fits the tallest label, and the margin fits the widest.
    widest = max(len(line) for name in names for line in name.split("\n"))
    tallest = max(name.count("\n") + 1 for name in names)
    side = 2.5 + 0.09 * widest + len(names) * max(0.45, 0.19 * tallest)
    with plot([path], (side, side)) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        # Slanted labels of several lines would run into each other.
        slant = 45 if tallest == 1 else 90
        style: Any = {"rotation": slant, "rotation_mode": "anchor", "ha": "right", "va": "center"}
        axes.set_xticks(range(len(names)), names, **style)
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Predicted label", ylabel="Gold label")
        axes.set_title("A darker cell holds a larger share of its row", fontsize=9)
        if len(names) <= ANNOTATED_LABELS:
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if shares[row, column] > 0.55 else "black"
                size = 10 if counts.max() < 10_000 else 7
                axes.text(column, row, str(count), ha="center", va="center", c=colour, size=size)


def _pool_rare_labels(counts: np.ndarray, labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """With too many labels to read, give the rarest ones a single row and column."""
    if len(labels) <= MOST_LABELS:
        return counts, list(labels)
    by_frequency = np.argsort(-(counts.sum(axis=0) + counts.sum(axis=1)), kind="stable")
    kept, pooled = np.sort(by_frequency[: MOST_LABELS - 1]), by_frequency[MOST_LABELS - 1 :]
    counts = np.vstack([counts[kept], counts[pooled].sum(axis=0)])
    counts = np.column_stack([counts[:, kept], counts[:, pooled].sum(axis=1)])
    return counts, [*(labels[place] for place in kept), f"({len(pooled):,} rarer labels)"]
