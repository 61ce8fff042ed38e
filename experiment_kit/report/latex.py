"""A table as a LaTeX float that can go straight into a paper."""

import re
import textwrap
import unicodedata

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
# The accents that pdflatex can set with any font encoding, as Unicode's combining marks.
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))

# Widths are counted in characters.
ONE_COLUMN = 50  # A wider table spans both columns of a two-column page.
LONGEST_LINE = 50  # A column with a longer text is wrapped.
HEADER_LINE = 12  # A header is wrapped to its column's width, or at least to this.
ROWS_PER_FLOAT = 40  # A longer table would not fit on a page, so it is continued in another float.


def escape_latex(text: str) -> str:
    return "".join(map(_escaped, unicodedata.normalize("NFC", " ".join(text.split()))))


def _escaped(character: str) -> str:
    if character in ESCAPES:
        return ESCAPES[character]
    if character.isascii() and character.isprintable():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, marks = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and marks in ACCENTS:
        return f"\\{ACCENTS[marks]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"  # The character itself would stop pdflatex.


def _cell(text: str, kind: str) -> str:
    """Escape a cell, and set a figure's minus sign and exponent as mathematics."""
    text = escape_latex(text)
    if kind != TEXT:
        text = re.sub(r"(\d\.\d+)e-0*(\d+)", r"$\1 \\times 10^{-\2}$", re.sub("^-", "$-$", text))
    return rf"\textit{{{text}}}" if kind == PAPER else text


def _column(title: str, kind: str, texts: list[str]) -> tuple[str, str, int]:
    """Return a column's header, which is wrapped if it is long, its alignment and its width."""
    width = min(max(map(len, texts)), LONGEST_LINE)
    lines = textwrap.wrap(title, max(width, HEADER_LINE), break_long_words=False)
    header, widest = escape_latex(title), max(map(len, lines))
    if len(lines) > 1:
        side = "raggedright" if kind == TEXT else "raggedleft"
        header = rf"\parbox[b]{{{0.3 + 0.58 * widest:.1f}em}}{{\{side}\strut {header}\strut}}"
    alignment = "r" if kind != TEXT else "p{22em}" if width == LONGEST_LINE else "l"
    return header, alignment, max(width, widest) + 2


def latex(block: Block) -> str:
    headers, alignments, widths = zip(*(_column(*each) for each in block.columns), strict=True)
    environment = "table*" if sum(widths) > ONE_COLUMN else "table"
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
