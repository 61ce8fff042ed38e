"""A table or a figure as plain text, ready for any format, and the report's store of them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from experiment_kit.report.cells import AGREES, DIFFERS, Table
from experiment_kit.storage.files import read_json, write_json

MARKS = {AGREES: " ✓", DIFFERS: " ✗"}
TEXT, OURS, PAPER = "text", "ours", "paper"  # The kinds of column.


@dataclass
class Block:
    name: str  # The stem of its files.
    place: list[int]  # Its paper's place in the report, and its own, which is 0 for the heading.
    title: str
    note: str
    columns: list[tuple[str, str, list[str]]] = field(default_factory=list)  # title, kind, texts
    is_figure: bool = False
    quotes_data: bool = False
    is_made_up: bool = False
    terms: str = ""  # Definitions, of which the whole report gives each only once.
    departures: str = ""
    commands: list[tuple[str, str]] = field(default_factory=list)  # with a remark on each
    inputs: list[str] = field(default_factory=list)  # Each file with its checksum.
    versions: list[str] = field(default_factory=list)
    claims: list[Any] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)  # Its rows of runs.csv.
    records: str = ""  # The value of --records, if it shows other runs than the folder's own.

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(texts for _, _, texts in self.columns), strict=True))

    @property
    def provenance(self) -> str:
        data, versions = "; ".join(self.inputs), ", ".join(self.versions)
        return f"Data: {data or 'none'}. Versions of the runs: {versions or 'none'}."

    def save(self, out: Path) -> None:
        write_json(out / "sections" / str(self.place[0]) / f"{self.name}.json", asdict(self))


def read_blocks(out: Path) -> list[Block]:
    """The blocks of both papers, as the latest call of `tables` that made each one left it."""
    blocks = [Block(**read_json(path)) for path in out.glob("sections/*/*.json")]
    return sorted(blocks, key=lambda block: block.place)


def columns_of(table: Table) -> Iterator[tuple[str, str, list[str]]]:
    """The paper's figures get a column beside ours, and the numbers of runs come last."""
    rows = table.cells
    for title, cells in zip(table.header, zip(*rows, strict=True), strict=False):
        has_figures = any(cell.value is not None for cell in cells)
        yield title, OURS if has_figures else TEXT, [cell.text for cell in cells]
        if any(cell.published for cell in cells):
            theirs = [(x.published or "") + MARKS.get(x.verdict or "", "") for x in cells]
            yield "Paper", PAPER, theirs
    runs = [dict.fromkeys(str(count) for cell in row for count in cell.seeds) for row in rows]
    if any(runs):
        yield "Runs", OURS, list(map(", ".join, runs))
