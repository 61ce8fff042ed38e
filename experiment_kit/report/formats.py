"""A table as Markdown, CSV and LaTeX. Whatever its cells hold stays text."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tabulate import tabulate

from experiment_kit.report.content import Cell, Table
from experiment_kit.spreadsheets import write_rows
from experiment_kit.storage.files import write_text

LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "κ": r"$\kappa$", "*": "{*}"}
)
CSV_PARTS = ("95% margin", "seeds", "published", "verdict", "reason")


def save_table(table: Table, folder: Path) -> None:
    write_text(folder / f"{table.name}.md", markdown(table))
    write_text(folder / f"{table.name}.tex", latex(table))
    header, *rows = csv_rows(table)
    write_rows(folder / f"{table.name}.csv", header, rows)


def cell_lines(cell: Cell, table: Table, footnotes: Mapping[str, int] | None = None) -> list[str]:
    lines = [cell.text + (f", n = {cell.seeds}" if cell.seeds else "")]
    if cell.published:
        lines.append(f"paper: {cell.published}")
    if cell.verdict:
        numbers = footnotes or table.footnotes
        lines.append(cell.verdict + (f" ({numbers[cell.reason]})" if cell.reason else ""))
    return lines


def remarks(table: Table) -> list[str]:
    return [
        *([f"Stand-in: {'; '.join(table.stand_ins)}."] if table.stand_ins else []),
        *table.notes,
        *(f"({number}) {reason}" for reason, number in table.footnotes.items()),
    ]


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def markdown_grid(table: Table, footnotes: Mapping[str, int] | None = None) -> str:
    rows = [
        ["<br>".join(map(escape_markdown, cell_lines(cell, table, footnotes))) for cell in row]
        for row in table.rows
    ]
    grid = tabulate(rows, list(map(escape_markdown, table.header)), "github", disable_numparse=True)
    return re.sub(r"-{4,}(?=\|)", "---", re.sub(" {2,}", " ", grid))


def markdown(table: Table, heading: str = "#") -> str:
    grid = markdown_grid(table)
    provenance = "<sub>" + "<br>".join(map(escape_markdown, table.provenance)) + "</sub>"
    title = f"{heading} {escape_markdown(table.title)}"
    return "\n\n".join([title, grid, *map(escape_markdown, remarks(table)), provenance]) + "\n"


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_ESCAPES)


def latex(table: Table) -> str:
    def stacked(cell: Cell) -> str:
        lines = [escape_latex(line) for line in cell_lines(cell, table)]
        return lines[0] if len(lines) == 1 else r"\shortstack[l]{" + r"\\".join(lines) + "}"

    widths = [max(len(cell.text) for cell in column) for column in zip(*table.rows, strict=True)]
    columns = "".join(r"p{0.45\linewidth}" if width > 50 else "l" for width in widths)
    lines = [
        r"\begin{table}\centering\footnotesize",
        rf"\caption{{{escape_latex(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}\hline",
        " & ".join(map(escape_latex, table.header)) + r" \\ \hline",
        *(" & ".join(map(stacked, row)) + r" \\" for row in table.rows),
        r"\hline\end{tabular}",
        *(rf"\par\raggedright {escape_latex(text)}" for text in remarks(table) + table.provenance),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def csv_rows(table: Table) -> Iterator[list[Any]]:
    """Full precision, with a column for each part of a figure."""
    columns = zip(*table.rows, strict=True)
    detailed = [any(cell.seeds or cell.verdict for cell in column) for column in columns]
    header = []
    for name, is_detailed in zip(table.header, detailed, strict=True):
        header += [name, *(f"{name}: {part}" for part in CSV_PARTS if is_detailed)]
    yield [*header, "stand-in", "provenance"]
    for row in table.rows:
        values: list[Any] = []
        for cell, is_detailed in zip(row, detailed, strict=True):
            values.append(cell.value if cell.value is not None or cell.text == "–" else cell.text)
            if is_detailed:
                values += [cell.margin, cell.seeds, cell.published, cell.verdict, cell.reason]
        yield [*values, "; ".join(table.stand_ins), " | ".join(table.provenance)]
