"""A table as a LaTeX float that can go straight into a paper."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from experiment_kit.report.content import (
    DIFFERS,
    NO_TEST,
    NO_VALUE,
    NOT_COMPARABLE,
    NOT_RUN,
    TO_RUN,
    Cell,
    Table,
)
from experiment_kit.report.stand_ins import sentences
from experiment_kit.report.verdicts import TOO_FEW_RUNS

ESCAPES = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "κ": r"$\kappa$", "λ": r"$\lambda$"}
    | {"–": "--", "—": "---", "“": "``", "”": "''", "‘": "`", "’": "'", "…": r"\dots{}"}
    | {"ß": r"\ss{}", "£": r"\pounds{}"}
)
# The accents that pdflatex can set with any font encoding, as Unicode's combining marks.
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))

FIGURE = re.compile(rf"[\d.{NO_VALUE}]*|{NO_TEST}")  # A text that is set like a number.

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


def _number(text: str) -> str:
    """Escape a figure, and set its minus sign and exponent as mathematics."""
    if match := re.fullmatch(r"(\d\.\d+)e-0*(\d+)", text):
        return rf"${match[1]} \times 10^{{-{match[2]}}}$"
    return escape_latex(re.sub(r"^-(?=\d)", "−", text))


@dataclass(frozen=True)
class _Column:
    """One column of the float. A column of the table that has published figures makes two."""

    title: str
    texts: list[str]
    is_numeric: bool = True
    group: str = ""  # The title above both "Ours" and "Paper".
    daggers: frozenset[int] = frozenset()  # The rows that differ from the paper.

    @property
    def text_width(self) -> int:
        return max(map(len, self.texts))

    @property
    def width(self) -> int:
        return max([self.text_width, *map(len, self._title_lines())])

    def _title_lines(self) -> list[str]:
        width = max(min(self.text_width, LONGEST_LINE), HEADER_LINE)
        return textwrap.wrap(self.title, width, break_long_words=False, break_on_hyphens=False)

    @property
    def alignment(self) -> str:
        if self.is_numeric:
            return "r"
        return "p{22em}" if self.text_width > LONGEST_LINE else "l"

    @property
    def header(self) -> str:
        if len(lines := self._title_lines()) < 2:
            return escape_latex(self.title)
        side = "raggedleft" if self.is_numeric else "raggedright"
        em = 0.3 + 0.58 * max(map(len, lines))
        return rf"\parbox[b]{{{em:.1f}em}}{{\{side}\strut {escape_latex(self.title)}\strut}}"

    def cell(self, row: int) -> str:
        if not self.is_numeric:
            return escape_latex(self.texts[row])
        return _number(self.texts[row]) + (r"\rlap{$^\dagger$}" if row in self.daggers else "")


def _columns(table: Table) -> list[_Column]:
    columns = []
    for title, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        ours = [cell.text for cell in cells]
        is_numeric = any(cell.value is not None for cell in cells) or all(
            map(FIGURE.fullmatch, ours)
        )
        if any(cell.published for cell in cells):
            daggers = frozenset(row for row, cell in enumerate(cells) if cell.verdict == DIFFERS)
            columns.append(_Column("Ours", ours, is_numeric, title, daggers))
            columns.append(_Column("Paper", [x.published or "" for x in cells], is_numeric, title))
        else:
            columns.append(_Column(title, ours, is_numeric))
    if any(cell.seeds for cell in table.cells):
        columns.append(_Column("Runs", _runs(table)))
    return columns


def _runs(table: Table) -> list[str]:
    """Give each row's number of runs: one number, or else one for each column of scores."""
    counted = [
        i for i, cells in enumerate(zip(*table.rows, strict=True)) if any(map(_is_mean, cells))
    ]
    texts = []
    for row in table.rows:
        counts = [row[place].runs for place in counted if row[place].text]
        if not counts:  # The row has only differences, which count both their experiments.
            counts = [cell.runs.replace(" and ", ", ") for cell in row]
        distinct = set(counts) - {""}
        if len(distinct) > 1:
            texts.append(", ".join(count or NO_VALUE for count in counts))
        else:
            texts.append("".join(distinct))
    return texts


def _is_mean(cell: Cell) -> bool:
    return bool(cell.seeds) and len(cell.experiments) < 2


def _header(columns: Sequence[_Column]) -> Iterator[str]:
    groups, rules = [], []
    for number, column in enumerate(columns, 1):
        if not column.group:
            groups.append("")
        elif column.title == "Ours":
            groups.append(rf"\multicolumn{{2}}{{c}}{{{escape_latex(column.group)}}}")
            rules.append(rf"\cmidrule(lr){{{number}-{number + 1}}}")
    if rules:
        yield " & ".join(groups) + r" \\"
        yield " ".join(rules)
    yield " & ".join(column.header for column in columns) + r" \\"


def _caption(table: Table) -> str:
    # LaTeX numbers the float itself, so the original's number moves to the end.
    title = table.title
    if match := re.fullmatch(r"(Table \d+): (.+)", title):
        title = f"{match[2][0].upper()}{match[2][1:]} ({match[1]} of the original paper)"
    return " ".join([f"{title}.", *_departures(table)])


def _departures(table: Table) -> list[str]:
    """Return the table's stand-ins, and whatever else keeps a cell from being compared."""
    reasons = [x for cell in table.cells if cell.verdict == NOT_COMPARABLE for x in cell.reasons]
    return [x for x in sentences([*table.stand_ins, *reasons]) if x != TOO_FEW_RUNS]


def _notes(table: Table) -> list[str]:
    """Return what stands below the table: all that is neither in the caption nor a command."""
    in_caption = _departures(table)
    footnotes = [x for x in table.footnotes if x not in in_caption and not x.startswith(TO_RUN)]
    return [*table.terms, *table.notes, *footnotes]


def _key(table: Table, runs: Sequence[str]) -> Iterator[str]:
    """Explain the signs that this table uses."""
    if any(cell.seeds and cell.margin is not None for cell in table.cells):
        yield r"Our figures are means over runs, $\pm$ half the 95\% interval."
    if any(", " in text for text in runs):
        yield "Where numbers of runs differ, they are listed in the order of the row."
    if DIFFERS in table.verdicts:
        yield r"$^\dagger$Differs from the paper's figure."
    if NOT_RUN in table.verdicts:
        yield "A dash marks a figure that we do not have."


def latex(table: Table) -> str:
    columns = _columns(table)
    is_wide = sum(column.width + 2 for column in columns) > ONE_COLUMN
    environment = "table*" if is_wide else "table"
    runs = columns[-1].texts if columns[-1].title == "Runs" else []
    notes = " ".join([*_key(table, runs), *map(escape_latex, _notes(table))])
    comments = [r"Needs \usepackage{booktabs,graphicx}.", f"Made by: {table.command}"]
    comments += [reason for reason in table.footnotes if reason.startswith(TO_RUN)]
    lines = [f"% {' '.join(comment.split())}" for comment in comments]
    for part, start in enumerate(range(0, len(table.rows), ROWS_PER_FLOAT), 1):
        rows = range(start, min(start + ROWS_PER_FLOAT, len(table.rows)))
        caption = _caption(table) if part == 1 else f"Continued: {_caption(table)}"
        label = table.name if part == 1 else f"{table.name}-part-{part}"
        lines += [
            rf"\begin{{{environment}}}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{escape_latex(caption)}}}",
            rf"\label{{tab:{label}}}",
            r"\medskip",
            "% Shrink the table if it is wider than the text and graphicx is loaded.",
            r"\providecommand{\resizebox}[3]{#3}%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(column.alignment for column in columns)}}}",
            r"\toprule",
            *_header(columns),
            r"\midrule",
            *(" & ".join(column.cell(row) for column in columns) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
        ]
        if notes:
            lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
        lines.append(rf"\end{{{environment}}}")
    return "\n".join(lines) + "\n"
