"""Turning records into cells, and cells into tables that know where they came from."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from experiment_kit.report.content import Cell, Table
from experiment_kit.report.verdicts import covers, judge, not_run, read_published
from experiment_kit.runs.plans import Results
from experiment_kit.runs.records import versions
from experiment_kit.runs.statistics import SIGNIFICANCE, MeanWithMargin, estimate, welch
from experiment_kit.storage.data_folder import DataFolder

KeyPath = tuple[str, ...]  # of a value within a record


@dataclass(frozen=True)
class Builder:
    results: Results
    data: DataFolder
    command: str  # that makes the tables
    command_for: Callable[[str], str]  # that would make an experiment that is not in the profile
    published_runs: float = math.inf  # behind each published mean

    def missing(self, names: Sequence[str], published: str | None = None) -> Cell | None:
        """A cell that says why, if one of these experiments has no record."""
        for name in names:
            if not self.results.records(name):
                if name in self.results.planned:
                    return not_run(f"Every run failed. To try again: {self.command}", published)
                return not_run(f"Not in this profile. To run: {self.command_for(name)}", published)
        return None

    def cell(
        self,
        names: Sequence[str],
        measure: Callable[[], MeanWithMargin],
        published: str | None = None,
        departures: Sequence[str] = (),
        style: str = ".3f",
    ) -> Cell:
        """What `measure` makes of these experiments. `departures` adds to their stand-ins."""
        if cell := self.missing(names, published):
            return cell
        mean, margin = measure()
        text = format(mean, style) + ("" if margin is None else f" ± {margin:{style.lstrip('+')}}")
        seeds = min(len(self.results.records(name)) for name in names)
        if lacking := sum(map(self.results.lacking, names)):
            text += f" ({lacking} failed)"
        cell = Cell(text, mean, margin, seeds, published, experiments=tuple(names))
        if not published:
            return cell
        # A published mean of a few runs varies too, and we take its spread to be ours.
        leeway = margin and margin * math.sqrt(1 + seeds / self.published_runs)
        return self._judged(cell, covers(mean, leeway, published), departures)

    def _judged(self, cell: Cell, agrees: bool | None, departures: Sequence[str]) -> Cell:
        verdict, reason = judge(agrees, [*self.results.stand_ins(*cell.experiments), *departures])
        return replace(cell, verdict=verdict, reason=reason)

    def mean(
        self, name: str, path: KeyPath, published: str | None = None, departures: Sequence[str] = ()
    ) -> Cell:
        values = self.results.values(name, *path)
        return self.cell([name], lambda: estimate(values), published, departures)

    def difference(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        departures: Sequence[str] = (),
        relative_to: Callable[[float], float] | None = None,
    ) -> Cell:
        """The first mean less the second, perhaps as a share of a function of the second."""

        def measure() -> MeanWithMargin:
            ours, base = self.results.values(first, *path), self.results.values(second, *path)
            mean, margin, _ = welch(ours, base)
            whole = (relative_to(estimate(base).mean) or 1) if relative_to else 1
            return MeanWithMargin(mean / whole, margin and margin / whole)

        style = "+.2%" if relative_to else "+.3f"
        return self.cell([first, second], measure, published, departures, style)

    def p_value(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        departures: Sequence[str] = (),
    ) -> Cell:
        """Welch's p. Where a paper's is significant, it is the first that it found better."""
        if cell := self.missing([first, second], published):
            return cell
        test = welch(self.results.values(first, *path), self.results.values(second, *path))
        cell = replace(p_cell(test.p), published=published, experiments=(first, second))
        if not published:
            return cell
        if read_published(published)[0] < SIGNIFICANCE:
            agrees = test.is_significant and test.mean > 0
        else:
            agrees = not test.is_significant
        return self._judged(cell, None if test.p is None else agrees, departures)

    def claim(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        departures: Sequence[str] = (),
    ) -> list[Cell]:
        """Is the first better? The difference, Welch's p, and the answer in words."""
        answer = "–"
        if not self.missing([first, second]):
            test = welch(self.results.values(first, *path), self.results.values(second, *path))
            answer = "holds" if test.mean > 0 else "the reverse holds"
            if not test.is_significant:
                answer = "no test" if test.p is None else "no clear difference"
        difference = self.difference(first, second, path, published, departures)
        return [difference, self.p_value(first, second, path), Cell(answer)]

    def table(
        self,
        name: str,
        title: str,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell | str]],
        notes: Sequence[str] = (),
        files: Sequence[str] = (),
        quotes_data: bool = False,
    ) -> Table:
        """`files` are those that the table reads itself, beside what its experiments read."""
        cells = [[Cell(x) if isinstance(x, str) else x for x in row] for row in rows]
        names = list(dict.fromkeys(x for row in cells for cell in row for x in cell.experiments))
        stand_ins = dict.fromkeys(self.data.stand_ins(files) + self.results.stand_ins(*names))
        checksums = self.data.checksums(files) | self.results.checksums(*names)
        used = [each for name in names for each in self.results.values(name, "versions")]
        details = (list(stand_ins), self.command, checksums, _merged(used or [versions()]))
        return Table(name, title, list(header), cells, list(notes), *details, quotes_data)


def p_cell(p: float | None) -> Cell:
    return Cell("no test" if p is None else format(p, ".2e" if p < 0.001 else ".3f"), p)


def _merged(used: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {name: " and ".join(sorted({each[name] for each in used})) for name in used[0]}
