"""A common look for plots, and saving them with their caveats."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from experiment_kit.errors import log
from experiment_kit.runs.departures import Departure, sentences
from experiment_kit.storage.files import atomic_path

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"]
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 10,
    "svg.fonttype": "none",
    "text.parse_math": False,  # A $ in a user's label is a dollar sign.
}
LABEL_WIDTH, LABEL_LINES = 30, 3  # In characters and lines.


def wrapped(label: str) -> str:
    """Break a label into lines. A very long one loses its middle, as ends often tell it apart."""
    lines = textwrap.wrap(label, LABEL_WIDTH)
    if len(lines) > LABEL_LINES:
        lines = [*lines[: LABEL_LINES - 1], "…" + " ".join(label.split())[1 - LABEL_WIDTH :]]
    return "\n".join(lines)


@contextmanager
def plot(
    paths: Sequence[Path],
    size: tuple[float, float] = (7.5, 4),
    departures: Sequence[Departure] = (),
) -> Iterator[Figure]:
    """Yield a figure to draw on, print the departures below it, and save it to each path."""
    with rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure(size, layout="constrained")
        yield figure
        if departures:
            caveat = textwrap.fill(" ".join(sentences(departures)), int(size[0] * 15))
            figure.supxlabel(caveat, fontsize=8, color="#8a4b00")
        for path in paths:
            with atomic_path(path) as temporary:
                figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=130)
    if any("missing from" in str(warning.message) for warning in caught):
        log.warning(
            f"{paths[0]}: the font lacks some characters of the labels. "
            "A plot saved as .svg uses your viewer's fonts instead."
        )


def figure_paths(out: Path, name: str) -> list[Path]:
    return [out / "figures" / f"{name}.{suffix}" for suffix in ("png", "pdf")]
