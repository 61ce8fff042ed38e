"""A table as Markdown and as CSV. Whatever its cells hold stays text."""

import re
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from experiment_kit.report.blocks import PAPER, TEXT, Block
from experiment_kit.report.cells import NOT_RUN, Table

CSV_PARTS = ("95% margin", "seeds", "published", "verdict", "reason")
COMMANDS_TITLE = "How to fill the cells that were not run"
KEY = (
    "Our figures are means over runs, ± half the 95% interval. The paper's figure is marked ✓ if "
    "ours agrees with it and ✗ if ours differs, and has no mark if they cannot be compared."
)


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def markdown_paragraphs(block: Block) -> Iterator[str]:
    """Yield a block's picture or grid, and what stands beneath it. Some may be empty."""
    if block.is_figure:
        yield f"![{escape_markdown(block.title)}](figures/{block.name}.png)"
    columns = [
        [
            escape_markdown(title),
            "---" if kind == TEXT else "--:",
            *(f"*{x}*" if x and kind == PAPER else x for x in map(escape_markdown, texts)),
        ]
        for title, kind, texts in block.columns
    ]
    yield "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
    yield escape_markdown(f"{block.note} {block.terms}")
    if block.departures:
        yield f"**Departures from the paper.** {escape_markdown(block.departures)}"
    if block.commands:
        yield f"<details><summary>{COMMANDS_TITLE}</summary>"
        # An indented block is code, whatever it holds.
        yield indent("\n".join(f"{line}  # {remark}" for line, remark in block.commands), "    ")
        yield "</details>"


def markdown(block: Block) -> str:
    origin = f"<sub>{KEY} {escape_markdown(block.provenance)}</sub>"
    paragraphs = [f"# {escape_markdown(block.title)}", *markdown_paragraphs(block), origin]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def csv_rows(table: Table, block: Block) -> Iterator[tuple[Any, ...]]:
    """Return the header and the rows in full precision, with a column for each part of a figure."""
    columns: list[Any] = []
    for title, cells in zip(table.header, zip(*table.cells, strict=True), strict=True):
        ours = [x.text if x.value is None and x.verdict != NOT_RUN else x.value for x in cells]
        columns.append([title, *ours])
        if any(cell.seeds or cell.verdict for cell in cells):
            parts = [
                (x.margin, min(x.seeds, default=None), x.published, x.verdict, x.reason)
                for x in cells
            ]
            columns += zip([f"{title}: {part}" for part in CSV_PARTS], *parts, strict=True)
    for title, text in (("stand-in", block.departures), ("provenance", block.provenance)):
        columns.append([title, *[text] * len(table.rows)])
    return zip(*columns, strict=True)
