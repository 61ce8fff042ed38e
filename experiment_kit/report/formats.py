"""Saving a table as Markdown, CSV and LaTeX. Whatever its cells hold stays text."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tabulate import tabulate

from experiment_kit.report.content import NO_VALUE, NOT_RUN, Cell, CellCommand, Table
from experiment_kit.report.latex import latex
from experiment_kit.report.stand_ins import sentences
from experiment_kit.storage.files import write_text
from experiment_kit.user_files import write_rows

CSV_PARTS = ("95% margin", "seeds", "published", "verdict", "reason")
COMMANDS_TITLE = "The command for each cell that was not run"
UNRUN_TITLE = "Nothing in this table was run. Show its cells, and how to fill them."


def save_table(table: Table, folder: Path) -> None:
    write_text(folder / f"{table.name}.md", markdown(table))
    write_text(folder / f"{table.name}.tex", latex(table))
    header, *rows = csv_rows(table)
    write_rows(folder / f"{table.name}.csv", header, rows)


def footnote_marks(cell: Cell, table: Table) -> str:
    """Return the numbers of a cell's footnotes, as in " (1, 3)"."""
    numbers = sorted(table.footnotes[reason] for reason in cell.reasons)
    return f" ({', '.join(map(str, numbers))})" if numbers else ""


def cell_lines(cell: Cell, table: Table) -> list[str]:
    """Return a line for our figure and, if the paper has one, a line for that and the verdict."""
    marks = footnote_marks(cell, table)
    ours = cell.text + (f", n = {cell.runs}" if cell.runs else "")
    if not cell.published:
        return [(NOT_RUN if cell.verdict == NOT_RUN else ours) + marks]
    if cell.verdict == NOT_RUN:
        return [NOT_RUN + marks, f"paper: {cell.published}"]
    return [ours, f"paper: {cell.published}, {cell.verdict}{marks}"]


def remarks(table: Table) -> list[str]:
    """Return the paragraphs that stand below a table, apart from commands for missing cells."""
    paragraphs = [" ".join(table.caveats), *table.notes, *table.explanations]
    return [paragraph for paragraph in paragraphs if paragraph]


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def markdown_list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def markdown_code(text: str) -> str:
    """Set text as code, between more backticks than it holds in a row."""
    text = text.replace("\n", " ")
    if longest := max(map(len, re.findall("`+", text)), default=0):
        text = f" {text} "
    fence = "`" * (longest + 1)
    return fence + text + fence


def _command_item(command: CellCommand) -> str:
    remark = f" ({escape_markdown(command.remark)})" if command.remark else ""
    return f"- ({command.footnote}) {markdown_code(command.line)}{remark}"


def markdown_blocks(table: Table) -> Iterator[str]:
    """Yield the grid of a table and its notes, with the commands folded away."""
    rows = [
        ["<br>".join(map(escape_markdown, cell_lines(cell, table))) for cell in row]
        for row in table.rows
    ]
    grid = tabulate(rows, list(map(escape_markdown, table.header)), "github", disable_numparse=True)
    yield re.sub(r"-{4,}(?=\|)", "---", re.sub(" {2,}", " ", grid))
    yield from map(escape_markdown, remarks(table))
    if table.commands:
        yield f"<details><summary>{COMMANDS_TITLE}</summary>"
        yield "\n".join(map(_command_item, table.commands))
        yield "</details>"


def markdown(table: Table, heading: str = "#") -> str:
    title = f"{heading} {escape_markdown(table.title)}"
    provenance = "<sub>" + "<br>".join(map(escape_markdown, table.provenance)) + "</sub>"
    terms = list(table.terms)
    if any(cell.seeds for row in table.rows for cell in row):
        terms.append("A mean of n runs is given ± half its 95% interval.")
    blocks = [title, escape_markdown(" ".join(terms)), *markdown_blocks(table), provenance]
    return "\n\n".join(filter(None, blocks)) + "\n"


def csv_rows(table: Table) -> Iterator[list[Any]]:
    """Yield the header and the rows in full precision, with a column for each part of a figure."""
    columns = zip(*table.rows, strict=True)
    detailed = [any(cell.seeds or cell.verdict for cell in column) for column in columns]
    header = []
    for name, is_detailed in zip(table.header, detailed, strict=True):
        header.append(name)
        if is_detailed:
            header += [f"{name}: {part}" for part in CSV_PARTS]
    yield [*header, "stand-in", "provenance"]
    for row in table.rows:
        values: list[Any] = []
        for cell, is_detailed in zip(row, detailed, strict=True):
            is_number = cell.value is not None or cell.text == NO_VALUE
            values.append(cell.value if is_number else cell.text)
            if is_detailed:
                reasons = " ".join(cell.reasons)
                values += [cell.margin, cell.seeds, cell.published, cell.verdict, reasons]
        yield [*values, " ".join(sentences(table.stand_ins)), " | ".join(table.provenance)]
