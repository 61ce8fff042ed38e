"""Turning records into the cells of one table."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from experiment_kit.report.cells import (
    UNCLEAR,
    Cell,
    covers,
    not_run,
    number,
    p_cell,
    read_published,
)
from experiment_kit.runs.departures import Departure
from experiment_kit.runs.records import Measure, Record, Results, value_of
from experiment_kit.runs.statistics import SIGNIFICANCE, Estimate, summary, weighted_sum

HOLDS, REVERSED = "holds", "the reverse holds"
CLAIM_COLUMNS = ("p (Welch)", "Does the claim hold in our runs?")

Weights = Mapping[str, float]  # of experiments' means, such as 1 and −1 for a difference


class Claim(NamedTuple):
    """One line of the plot of all claims."""

    text: str
    gain: float
    margin: float | None
    published: float | None
    answer: str
    is_held_out: bool  # A second score of the same runs, which shares the first one's line.


@dataclass
class TableBuilder:
    """Makes cells from whichever records there are, and notes all that the table asks for.

    What it asks for tells `--only` what to run, and a reader where the figures come from. Several
    methods take `published`, the paper's figure as it prints it, which then gets a verdict.
    """

    results: Results
    facts: Mapping[str, Any]
    planned: Collection[str] = ()
    published_runs: float = math.inf  # The number of runs behind each published mean.
    asked: Results = field(default_factory=dict)
    asked_facts: dict[str, Any] = field(default_factory=dict)
    data_departures: list[Departure] = field(default_factory=list)  # They concern every cell.
    departures: list[Departure] = field(default_factory=list)  # Any that no record states.
    claims: list[Claim] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return all(map(self.results.get, names))

    def shown(self, names: Iterable[str]) -> list[str]:
        """Return those of these optional rows that have records, or that the profile runs."""
        return [name for name in names if self.has(name) or name in self.planned]

    def records(self, name: str) -> list[Record]:
        return self.asked.setdefault(name, self.results.get(name, []))

    def values(self, name: str, measure: Measure) -> list[Any]:
        return [value_of(record, measure) for record in self.records(name)]

    def fact(self, name: str) -> Any:
        """Return what was worked out from the data, or None if that data was never at hand."""
        if not (fact := self.asked_facts.setdefault(name, self.facts.get(name))):
            return None
        self.data_departures += [Departure(*each) for each in fact["departures"]]
        return fact["value"]

    def best(self, names: Iterable[str], measure: Measure) -> str:
        """Return the experiment with the highest mean, or the first if none has records."""
        return max(names, key=lambda name: fmean(self.values(name, measure) or [-math.inf]))

    def test(self, weights: Weights, measure: Measure) -> Estimate | None:
        """Return None unless every experiment has records."""
        scores = {name: self.values(name, measure) for name in weights}
        if not all(scores.values()):
            return None
        return weighted_sum(*((weights[name], summary(each)) for name, each in scores.items()))

    def exact(self, value: float | None, published: str | None = None, style: str = ",") -> Cell:
        """Make a cell for a figure that no seed affects, such as a count."""
        if value is None:
            return not_run(published)
        agrees = covers(value, 0, published)
        return number(value, None, style).beside(published, agrees, self.data_departures)

    def judged(
        self,
        cell: Cell,
        names: Iterable[str],
        published: str | None,
        agrees: bool | None,
        departures: Sequence[Departure] = (),
    ) -> Cell:
        self.departures += departures
        stated = [each for name in names for each in self.records(name)[0]["departures"]]
        return cell.beside(published, agrees, [*stated, *departures])

    def cell(
        self,
        names: Collection[str],
        found: Estimate | None,
        published: str | None = None,
        departures: Sequence[Departure] = (),
        style: str = ".3f",
    ) -> Cell:
        if not found:
            return not_run(published)
        seeds = [len(self.records(name)) for name in names]
        cell = replace(number(found.mean, found.margin, style), seeds=seeds)
        # A published mean of a few runs varies too, and we take its spread to be ours.
        leeway = found.margin and found.margin * math.sqrt(1 + min(seeds) / self.published_runs)
        agrees = covers(found.mean, leeway, published)
        return self.judged(cell, names, published, agrees, departures)

    def mean(
        self,
        name: str,
        measure: Measure,
        published: str | None = None,
        departures: Sequence[Departure] = (),
        style: str = ".3f",
    ) -> Cell:
        return self.cell([name], self.test({name: 1}, measure), published, departures, style)

    def difference(
        self,
        first: str,
        second: str,
        measure: Measure,
        published: str | None = None,
        whole: float | None = None,
    ) -> Cell:
        """Give the first mean less the second, or that as a percentage of `whole`."""
        share = 1 / (whole or 1)
        found = self.test({first: share, second: -share}, measure)
        return self.cell([first, second], found, published, style="+.2%" if whole else "+.3f")

    def p_value(
        self, first: str, second: str, measure: Measure, published: str | None = None
    ) -> Cell:
        """Give Welch's p. A significant published p is taken to be in favour of `first`."""
        if not (found := self.test({first: 1, second: -1}, measure)):
            return not_run(published)
        agrees = not found.is_significant
        if published and read_published(published)[0] < SIGNIFICANCE:
            agrees = found.is_significant and found.mean > 0
        verdict = None if found.p is None else agrees
        return self.judged(p_cell(found.p), [first, second], published, verdict)

    def claim(
        self,
        text: str,
        weights: Weights,
        measure: Measure,
        published: str | None = None,
        departures: Sequence[Departure] = (),
        *,
        answers: Mapping[str, str] | None = None,
        is_held_out: bool = False,
    ) -> list[Cell]:
        """Test whether a gain is positive. The cells give the gain, Welch's p and the answer.

        `answers` rewords those answers that would mislead for this claim.
        """
        found = self.test(weights, measure)
        gain = self.cell(weights, found, published, departures, "+.3f")
        if not found:
            return [gain, Cell(""), Cell("")]
        answer = "cannot be tested" if found.p is None else UNCLEAR
        if found.is_significant:
            answer = HOLDS if found.mean > 0 else REVERSED
        answer = (answers or {}).get(answer, answer)
        theirs = read_published(published)[0] if published else None
        self.claims.append(Claim(text, found.mean, found.margin, theirs, answer, is_held_out))
        return [gain, p_cell(found.p), Cell(answer)]
