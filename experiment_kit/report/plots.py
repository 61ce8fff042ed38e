"""A common look for figures, and saving them with their caveats attached."""

import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import atomic_path, check_output

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"]
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 10,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a user's $ is a dollar sign
}


def plot_path(
    chosen: Path | None, folder: Path, source: Path, subject: str, *other_inputs: Path | None
) -> Path:
    """Where the plot about a user's file goes, which is never over one of the inputs."""
    if chosen and chosen.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{chosen}: the name of a plot must end in .png, .pdf or .svg")
    stem = "input" if str(source) == "-" else source.stem
    path = chosen or folder / (re.sub(r"[^\w.]+", "-", f"{stem}-{subject}") + ".png")
    check_output(path, [source, *other_inputs])
    return path


def wrapped(label: str) -> str:
    return textwrap.fill(label, 30, max_lines=3, placeholder="…")


@contextmanager
def plot(
    paths: Sequence[Path], size: tuple[float, float] = (7.5, 4), stand_ins: Sequence[str] = ()
) -> Iterator[Figure]:
    """Yield a figure to draw on, and save it to each path."""
    with rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure(size, layout="constrained")
        yield figure
        if stand_ins:
            caveat = textwrap.fill(f"Stand-in: {'; '.join(stand_ins)}.", int(size[0] * 15))
            figure.supxlabel(caveat, fontsize=8, color="#8a4b00")
        for path in paths:
            with atomic_path(path) as temporary:
                figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=130)
    if any("missing from" in str(warning.message) for warning in caught):
        log.warning(f"{paths[0]}: the font lacks some characters; an .svg plot uses your viewer's.")


def figure_paths(out: Path, name: str) -> list[Path]:
    return [out / "figures" / f"{name}.{suffix}" for suffix in ("png", "pdf")]
