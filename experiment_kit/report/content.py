"""What a report is made of, whatever its format."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

VERDICTS = ("agrees", "differs", "not comparable", "not run")
AGREES, DIFFERS, NOT_COMPARABLE, NOT_RUN = VERDICTS
VERDICT_RULE = (
    "A cell gives our mean ± half its 95% interval (Student's t) and the number of seeds n. "
    "A published mean of m runs varies too, so for the verdict we widen that interval by "
    "√(1 + n/m). A cell agrees if the published figure, whether rounded or cut off, lies within "
    "it, and differs otherwise, also when ours is higher; few seeds make a wide interval that is "
    "easy to agree with. A count agrees only if equal. A p-value agrees if both lead to the "
    "same conclusion at 0.05. A cell is not comparable if stand-in data or other settings went "
    "into it, and not run if there is no record of it. No published figure fills a cell of ours."
)


@dataclass(frozen=True)
class Cell:
    text: str  # ours
    value: float | None = None
    margin: float | None = None
    seeds: int | None = None
    published: str | None = None
    verdict: str | None = None
    reason: str | None = None  # shown as a footnote
    experiments: tuple[str, ...] = ()


TableRow = list[Cell | str]


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    stand_ins: list[str] = field(default_factory=list)
    command: str = ""
    checksums: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    quotes_data: bool = False  # shows sentences of a corpus, which are not ours to publish

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Table":
        return replace(cls(**stored), rows=[[Cell(**x) for x in row] for row in stored["rows"]])

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]

    @property
    def footnotes(self) -> dict[str, int]:
        reasons = dict.fromkeys(cell.reason for cell in self.cells if cell.reason)
        return {reason: number for number, reason in enumerate(reasons, 1)}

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
    name: str
    title: str
    caption: str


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
    effort: str  # profile, hardware and time

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Section":
        tables = [Table.from_json(table) for table in stored["tables"]]
        figures = [Figure(**figure) for figure in stored["figures"]]
        return replace(cls(**stored), tables=tables, figures=figures)

    @property
    def claims(self) -> list[str]:
        """From the table of claims, whose rows end in a gain, its p and the answer."""
        rows = [
            row for table in self.tables if table.name.endswith("-claims") for row in table.rows
        ]
        return [
            f"{', '.join(cell.text for cell in claim)}: "
            + (NOT_RUN if gain.value is None else f"{answer.text} ({gain.value:+.3f}, p: {p.text})")
            for *claim, gain, p, answer in rows
        ]

    @property
    def tally(self) -> str:
        """A count of sentences agrees easily, so it is kept apart from the scores of runs."""
        cells = [cell for table in self.tables for cell in table.cells if cell.published]
        # A figure that stands in several tables counts once.
        judged = {(x.published, tuple(x.experiments), x.text, x.reason): x for x in cells}.values()
        lines = []
        for title, is_run in (("scores", True), ("counts and recomputed figures", False)):
            cells = [x for x in judged if x.verdict != NOT_RUN and bool(x.experiments) == is_run]
            counts = Counter(cell.verdict for cell in cells)
            lines.append(
                f"Of {len(cells)} published {title}, {counts[AGREES]} agree, {counts[DIFFERS]} "
                f"differ and {counts[NOT_COMPARABLE]} cannot be compared."
            )
        return " ".join([*lines, f"{sum(x.verdict == NOT_RUN for x in judged)} more were not run."])

    @property
    def stand_ins(self) -> list[str]:
        return list(dict.fromkeys(note for table in self.tables for note in table.stand_ins))
