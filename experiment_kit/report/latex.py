"""A table as a LaTeX float that can go straight into a paper."""

import re
import textwrap

from experiment_kit.report.blocks import PAPER, TEXT, Block
from experiment_kit.report.formats import KEY

ESCAPES = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "κ": r"$\kappa$", "λ": r"$\lambda$"}
    | {"–": "--", "—": "---", "“": "``", "”": "''", "‘": "`", "’": "'", "…": r"\dots{}"}
    | {"ß": r"\ss{}", "£": r"\pounds{}", "✓": r"$\surd$", "✗": r"$\times$"}
)

LONGEST_LINE, HEADER_LINE = 50, 14  # Longer cells and headers are wrapped. Both are in characters.
ONE_COLUMN = 50  # A table with longer rows spans both columns of a two-column page.
ROWS_PER_FLOAT = 40  # A longer table would not fit on a page, so it is continued in another float.


def escape_latex(text: str) -> str:
    """Any other character than these could stop pdflatex, so it is shown as its code."""
    escaped = " ".join(text.split()).translate(str.maketrans(ESCAPES))
    return re.sub("[^ -~]", lambda other: f"{{[}}U+{ord(other[0]):04X}{{]}}", escaped)


def _cell(text: str, kind: str) -> str:
    """Escape a cell, and set a figure's minus sign and exponent as mathematics."""
    text = escape_latex(text)
    if kind != TEXT:
        text = re.sub(r"(\d\.\d+)e-0*(\d+)", r"$\1 \\times 10^{-\2}$", re.sub("^-", "$-$", text))
    return rf"\textit{{{text}}}" if kind == PAPER else text


def _column(title: str, kind: str, texts: list[str]) -> tuple[str, str]:
    """Return a column's header and its alignment."""
    side = "l" if kind == TEXT else "r"
    lines = textwrap.wrap(title, HEADER_LINE, break_long_words=False)
    header = r"\\".join(map(escape_latex, lines))
    if len(lines) > 1:
        header = rf"\shortstack[{side}]{{{header}}}"
    return header, "p{22em}" if max(map(len, texts)) > LONGEST_LINE else side


def latex(block: Block) -> str:
    headers, alignments = zip(*(_column(*each) for each in block.columns), strict=True)
    environment = "table*" if max(len("  ".join(x)) for x in block.rows) > ONE_COLUMN else "table"
    # LaTeX numbers the float itself, so the original's number moves to the end.
    title = re.sub(r"(Table \d+): (.+)", r"\2 (\1 of the original paper)", block.title)
    caption = escape_latex(f"{title[0].upper()}{title[1:]}. {block.departures}")
    columns = [[_cell(text, kind) for text in texts] for _, kind, texts in block.columns]
    rows = [" & ".join(row) + r" \\" for row in zip(*columns, strict=True)]
    notes = escape_latex(f"{KEY} {block.note} {block.terms}")
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for start in range(0, len(rows), ROWS_PER_FLOAT):
        lines += [
            rf"\begin{{{environment}}}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{Continued: {caption}}}" if start else rf"\caption{{{caption}}}",
            rf"\label{{tab:{block.name}{f'-from-row-{start + 1}' if start else ''}}}",
            r"\medskip",
            "% Shrink the table if it is wider than the text and graphicx is loaded.",
            r"\providecommand{\resizebox}[3]{#3}%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(alignments)}}}",
            r"\toprule",
            " & ".join(headers) + r" \\",
            r"\midrule",
            *rows[start : start + ROWS_PER_FLOAT],
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"
