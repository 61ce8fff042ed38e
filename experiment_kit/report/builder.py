"""Turning records into cells, and cells into tables that know where they came from."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from experiment_kit.report.content import NO_TEST, NO_VALUE, TO_RUN, Cell, Table
from experiment_kit.report.verdicts import TOO_FEW_RUNS, covers, judge, not_run, read_published
from experiment_kit.runs.plans import Results
from experiment_kit.runs.records import versions
from experiment_kit.runs.statistics import SIGNIFICANCE, MeanWithMargin, estimate, welch
from experiment_kit.storage.data_folder import DataFolder

KeyPath = tuple[str, ...]  # The keys that lead to a value within a record.

HOLDS, REVERSED = "holds", "the reverse holds"
UNCLEAR, UNTESTED = "no clear difference", "cannot be tested"
CLAIM_COLUMNS = ("p (Welch)", "Does the claim hold in our runs?")
CLAIM_RULE = "A claim holds if our gain is positive and Welch's test gives p < 0.05."
TWO_QUESTIONS = (
    "“Holds” is thus about our own runs alone. Whether our gain agrees in size with the paper's, "
    "or can be compared with it at all, is a separate question."
)


@dataclass(frozen=True)
class TableBuilder:
    """Makes the cells of tables from whichever records there are.

    Several methods take `published`, the paper's figure as it prints it, which gets a verdict, and
    `departures`, any ways in which the cell departs from the paper that its records do not state.
    """

    results: Results
    data: DataFolder
    command: str  # The command that makes the tables.
    command_for: Callable[[str], str]  # Gives the command that runs one experiment, and its time.
    published_runs: float = math.inf  # The number of runs behind each published mean.

    def has(self, *names: str) -> bool:
        """Tell whether each of these experiments has a record."""
        return all(map(self.results.records, names))

    def missing(self, names: Sequence[str], published: str | None = None) -> Cell | None:
        """If any of these experiments has no record, return a cell that says how to run it."""
        absent = [name for name in names if not self.has(name)]
        if not absent:
            return None
        reasons = self._failures(absent) + [TO_RUN + self.command_for(name) for name in absent]
        return not_run("\n".join(reasons), published)

    def _failures(self, names: Sequence[str]) -> list[str]:
        """Return a sentence for each of these experiments of which a run failed."""
        lines = []
        for name in names:
            failures = self.results.failures.items()
            if causes := [cause for run, cause in failures if run.startswith(f"{name} seed ")]:
                count = f"{len(causes)} run" + ("s" if len(causes) > 1 else "")
                start = f"{count} of {name}" if self.has(name) else f"Every run of {name}"
                lines.append(f"{start} failed ({' '.join(causes[0].split())}).")
        return lines

    def cell(
        self,
        names: Sequence[str],
        measure: Callable[[], MeanWithMargin],
        published: str | None = None,
        departures: Sequence[str] = (),
        style: str = ".3f",
    ) -> Cell:
        """Make a cell of what `measure` computes from these experiments, if all have records."""
        if cell := self.missing(names, published):
            return cell
        mean, margin = measure()
        seeds = tuple(len(self.results.records(name)) for name in names)
        cell = replace(
            number_cell(mean, margin, min(seeds), names, style),
            published=published,
            reason="\n".join(self._failures(names)) or None,
            unequal_seeds=seeds if len(set(seeds)) > 1 else (),
        )
        if not published:
            return cell
        # A published mean of a few runs varies too, and we take its spread to be ours.
        leeway = margin and margin * math.sqrt(1 + min(seeds) / self.published_runs)
        return self._judged(cell, covers(mean, leeway, published), departures)

    def _judged(self, cell: Cell, agrees: bool | None, departures: Sequence[str]) -> Cell:
        verdict, reason = judge(agrees, [*self.results.stand_ins(*cell.experiments), *departures])
        reasons = "\n".join(filter(None, (reason, cell.reason)))
        return replace(cell, verdict=verdict, reason=reasons or None)

    def mean(
        self, name: str, path: KeyPath, published: str | None = None, departures: Sequence[str] = ()
    ) -> Cell:
        values = self.results.values(name, *path)
        return self.cell([name], lambda: estimate(values), published, departures)

    def best(self, names: Iterable[str], path: KeyPath) -> str | None:
        """Return the experiment with the highest mean, of those that have records."""
        scores = {name: self.results.values(name, *path) for name in names if self.has(name)}
        return max(scores, key=lambda name: fmean(scores[name]), default=None)

    def difference(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        departures: Sequence[str] = (),
        relative_to: Callable[[float], float] | None = None,
    ) -> Cell:
        """Give the first mean less the second, divided by `relative_to(second)` if that is set."""

        def measure() -> MeanWithMargin:
            ours, base = self.results.values(first, *path), self.results.values(second, *path)
            mean, margin, _ = welch(ours, base)
            whole = (relative_to(fmean(base)) or 1) if relative_to else 1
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
        """Give Welch's p. A significant published p is taken to be in favour of `first`."""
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
        """Test whether the first is better. The cells give its gain, Welch's p and the answer."""
        gain = self.difference(first, second, path, published, departures)
        if not self.has(first, second):
            return [gain, Cell(NO_VALUE), Cell(NO_VALUE)]
        test = welch(self.results.values(first, *path), self.results.values(second, *path))
        if test.p is None:
            answer = Cell(UNTESTED, reason=TOO_FEW_RUNS)
        elif not test.is_significant:
            answer = Cell(UNCLEAR)
        else:
            answer = Cell(HOLDS if test.mean > 0 else REVERSED)
        return [gain, self.p_value(first, second, path), answer]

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
        """Make a table. `files` are the data files that it reads itself, rather than its runs."""
        cells = [[Cell(x) if isinstance(x, str) else x for x in row] for row in rows]
        table = Table(name, title, list(header), cells, list(notes), quotes_data=quotes_data)
        names = table.experiments
        stand_ins = self.data.stand_ins(files) + self.results.stand_ins(*names)
        used = [each for name in names for each in self.results.values(name, "versions")]
        return replace(
            table,
            stand_ins=list(dict.fromkeys(stand_ins)),
            command=self.command,
            checksums=self.data.checksums(files) | self.results.checksums(*names),
            versions=merged_versions(used or [versions()]),
        )


def number_cell(
    value: float,
    margin: float | None = None,
    seeds: int | None = None,
    experiments: Sequence[str] = (),
    style: str = ".3f",
) -> Cell:
    text = format(value, style)
    if margin is not None:
        text += f" ± {margin:{style.lstrip('+')}}"
    return Cell(text, value, margin, seeds, experiments=tuple(experiments))


def p_cell(p: float | None) -> Cell:
    if p is None:
        return Cell(NO_TEST)
    if p < 0.001:
        return Cell(f"{p:.2e}", p)
    # A p that would print as 0.050 gets another digit, to show on which side it lies.
    return Cell(f"{p:.4f}" if round(p, 3) == SIGNIFICANCE else f"{p:.3f}", p)


def merged_versions(used: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """List every version of each package, as in "1.1.0 and 1.2.0". A list may be merged again."""
    found: dict[str, set[str]] = {}
    for each in used:
        for package, version in each.items():
            found.setdefault(package, set()).update(version.split(" and "))
    return {package: " and ".join(sorted(each)) for package, each in found.items()}
