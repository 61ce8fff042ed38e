"""Tables for the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Floats get three decimals; text stays as it is, even if it looks like a number."""
    from tabulate import tabulate

    cells = [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    return tabulate(cells, header, disable_numparse=True)
