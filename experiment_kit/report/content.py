"""What a report is made of, whatever its format: cells, tables, figures and sections."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from experiment_kit.report.stand_ins import sentences

VERDICTS = ("agrees", "differs", "not comparable", "not run")
AGREES, DIFFERS, NOT_COMPARABLE, NOT_RUN = VERDICTS
TALLY_WORDS = {
    AGREES: "agree with",
    DIFFERS: "differ from",
    NOT_COMPARABLE: "cannot be compared with",
}
# The first line is a paragraph, and each further line an item of a list.
VERDICT_RULE = (
    "A cell gives the mean of our n runs ± half its 95% interval (Student's t). Where the paper "
    "has a figure, it stands below ours with one of these verdicts on the two figures.\n"
    "“Agrees” means that the paper's figure, whether rounded or cut off, lies within our interval. "
    "The paper's mean of m runs varies too, so we first widen the interval by √(1 + n/m), with the "
    "smaller n if there are two. With few runs the interval is wide and easy to agree with. A "
    "count agrees only if it is equal, and a p-value if both lead to the same conclusion at 0.05.\n"
    "“Differs” means that the paper's figure lies outside that interval, on either side.\n"
    "“Not comparable” means that our data or settings were not the paper's, or that there are too "
    "few runs. A footnote says which.\n"
    "“Not run” means that we have no run for the cell. Its footnote gives the command that fills "
    "it. We never put a published figure in place of ours."
)
# A footnote that gives the command for a missing cell reads "To run: COMMAND  # remark".
TO_RUN, REMARK = "To run: ", "  # "
NO_VALUE, NO_TEST = "–", "no test"

CLAIMS, OF_THE_PAPER, FURTHER = range(3)  # The kinds of table, in the order of the report.


@dataclass(frozen=True)
class Cell:
    text: str  # Our figure as it is printed, or a row's label.
    value: float | None = None
    margin: float | None = None
    seeds: int | None = None  # Of the experiment that has the fewest.
    published: str | None = None
    verdict: str | None = None
    reason: str | None = None  # Each of its lines is shown as a footnote.
    experiments: tuple[str, ...] = ()
    unequal_seeds: tuple[int, ...] = ()  # Of each experiment, if they are not all the same.

    @property
    def reasons(self) -> list[str]:
        return self.reason.splitlines() if self.reason else []

    @property
    def runs(self) -> str:
        """The number of runs as it is printed, such as "5" or "10 and 5"."""
        return " and ".join(map(str, self.unequal_seeds)) or str(self.seeds or "")


TableRow = list[Cell | str]


class CellCommand(NamedTuple):
    """What to type to fill a missing cell."""

    footnote: int
    line: str
    remark: str  # Such as the time that it takes.


@dataclass(frozen=True)
class Table:
    name: str  # The stem of its files.
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    stand_ins: list[str] = field(default_factory=list)  # As the records store them.
    command: str = ""
    checksums: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    quotes_data: bool = False  # It shows sentences of a corpus, which are not ours to publish.
    # Definitions for a reader of this table alone. The whole report has them in its introduction.
    terms: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Table":
        return replace(cls(**stored), rows=[[Cell(**x) for x in row] for row in stored["rows"]])

    @property
    def kind(self) -> int:
        if self.name.endswith("-claims"):
            return CLAIMS
        return OF_THE_PAPER if "-table-" in self.name else FURTHER

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]

    @property
    def experiments(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self.cells for name in cell.experiments))

    @property
    def is_unrun(self) -> bool:
        """Tell whether the table lacks all of our figures. The report then folds it away."""
        has_figures = any(cell.value is not None for cell in self.cells)
        return NOT_RUN in self.verdicts and not has_figures and not self.quotes_data

    @property
    def footnotes(self) -> dict[str, int]:
        """Each footnote with its number. The commands for missing cells come last."""
        reasons = dict.fromkeys(reason for cell in self.cells for reason in cell.reasons)
        ordered = sorted(reasons, key=lambda reason: reason.startswith(TO_RUN))
        return {reason: number for number, reason in enumerate(ordered, 1)}

    @property
    def explanations(self) -> list[str]:
        """The numbered footnotes, apart from the commands."""
        return [
            f"({n}) {text}" for text, n in self.footnotes.items() if not text.startswith(TO_RUN)
        ]

    @property
    def commands(self) -> list[CellCommand]:
        """The commands that would fill the missing cells."""
        commands = []
        for text, number in self.footnotes.items():
            if text.startswith(TO_RUN):
                line, _, remark = text.removeprefix(TO_RUN).partition(REMARK)
                commands.append(CellCommand(number, line, remark))
        return commands

    @property
    def caveats(self) -> list[str]:
        """The stand-ins that no footnote states."""
        return [text for text in sentences(self.stand_ins) if text not in self.footnotes]

    @property
    def verdicts(self) -> dict[str, int]:
        counts = Counter(cell.verdict for cell in self.cells)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    @property
    def provenance(self) -> list[str]:
        checksums = "; ".join(f"{name} {_short(value)}" for name, value in self.checksums.items())
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        return [f"Command: {self.command}", f"Data: {checksums or 'none'}", f"Versions: {versions}"]


def _short(checksum: str) -> str:
    return checksum[:12] if len(checksum) >= 64 else checksum


@dataclass(frozen=True)
class Figure:
    name: str  # The stem of its files.
    title: str
    caption: str
    experiments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Section:
    """One paper's part of the report."""

    name: str
    title: str
    introduction: list[str]
    is_sample: bool
    tables: list[Table]
    figures: list[Figure]
    failures: dict[str, str]
    effort: str  # A sentence on the number of runs, their time and the hardware.
    # The rows of runs.csv under their records' digests, and the digests behind each table or
    # figure. They are kept here so that making one table leaves the others' rows as they were.
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)
    sources: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Section":
        tables = [Table.from_json(table) for table in stored["tables"]]
        figures = [Figure(**figure) for figure in stored["figures"]]
        return replace(cls(**stored), tables=tables, figures=figures)

    @property
    def claims(self) -> list[str]:
        """A line for each row of the tables of claims, which end in a gain, its p and an answer."""
        lines = []
        for row in (row for table in self.tables if table.kind == CLAIMS for row in table.rows):
            *first_cells, gain, p, answer = row
            claim = ", ".join(x.text for x in first_cells if not (x.experiments or x.verdict))
            if gain.verdict == NOT_RUN:
                lines.append(f"{first_cells[0].text}: {NOT_RUN}")
            elif gain.value is not None:
                test = "" if p.value is None else f", p = {p.text}"
                lines.append(f"{claim}: {answer.text} ({gain.value:+.3f}{test}, n = {gain.runs})")
        return list(dict.fromkeys(lines))

    @property
    def tally(self) -> str:
        """Count the verdicts. Counts of data agree easily, so they are kept apart from scores."""
        tables = [table for table in self.tables if not table.quotes_data]  # Those hold examples.
        cells = [cell for table in tables for cell in table.cells if cell.published]
        # A figure that stands in several tables counts once.
        distinct = {(x.published, tuple(x.experiments), x.text, x.reason): x for x in cells}
        scores = Counter(x.verdict for x in distinct.values() if x.experiments)
        others = Counter(x.verdict for x in distinct.values() if not x.experiments)
        lines = []
        for title, counts in (("scores", scores), ("counts and recomputed figures", others)):
            if found := [f"{words} {counts[x]}" for x, words in TALLY_WORDS.items() if counts[x]]:
                listed = " and ".join(filter(None, (", ".join(found[:-1]), found[-1])))
                lines.append(f"Of the paper's {title}, ours {listed}.")
        if missing := scores[NOT_RUN] + others[NOT_RUN]:
            lines.append(f"We have no figure of our own for {missing} of the paper's.")
        return " ".join(lines)

    @property
    def stand_ins(self) -> list[str]:
        return list(dict.fromkeys(note for table in self.tables for note in table.stand_ins))
