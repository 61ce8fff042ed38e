"""`diff`: comparing two sets of runs, experiment by experiment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from experiment_kit.report.cells import DIFFERS, NO_TEST, NOT_COMPARABLE, UNCLEAR
from experiment_kit.report.run_list import departures_of, run_row
from experiment_kit.runs import selection
from experiment_kit.runs.departures import MADE_UP, OWN_DATA, Departure, sentences
from experiment_kit.runs.statistics import welch
from experiment_kit.storage.corpus_files import delimited_rows
from experiment_kit.storage.files import expecting


@dataclass
class Runs:
    """The runs of one experiment that differ only in their seeds."""

    experiment: str
    departures: Sequence[Departure] = ()
    scores: list[float] = field(default_factory=list)
    seeds: list[str] = field(default_factory=list)  # Empty for a log of the original code.


def read_runs(path: Path, catalogue: selection.Catalogue, score: str) -> list[Runs]:
    """Read a runs.csv, a results folder or an archive of records."""
    if path.suffix.lower() == ".csv":
        rows = delimited_rows(path, ("experiment", "seed", score), separator=",", quoted=True)
        apart = ("experiment", "stand_ins", "run_arguments", "vectors", "dynet", "batching")
        keyed = [(str(list(map(row.get, apart))), place, row) for place, row in rows]
    else:
        records = map(catalogue.identified, selection.read_stored(path)[0])
        distinct = (record for group in selection.grouped(records) for record in group)
        keyed = [(selection.group_of(record), str(path), run_row(record)) for record in distinct]
    groups: dict[str, Runs] = {}
    for key, place, row in keyed:
        if row[score] not in ("", None):  # The other paper's runs and searches have no such score.
            with expecting(f"{place}: not a row of a runs.csv"):
                runs = groups.setdefault(key, Runs(row["experiment"], departures_of(row)))
                runs.scores.append(float(row[score]))
                runs.seeds.append(str(row["seed"]))
    return list(groups.values())


def compared(theirs: Runs, ours: Runs) -> dict[str, Any]:
    test, both = welch(ours.scores, theirs.scores), {*theirs.departures, *ours.departures}
    verdict = NO_TEST if test.p is None else DIFFERS if test.is_significant else UNCLEAR
    # Between two sets of this package's runs, the same seed should give the very same score.
    their_scores = dict(zip(theirs.seeds, theirs.scores, strict=False))
    pairs = zip(ours.seeds, ours.scores, strict=False)
    repeated = [score == their_scores[seed] for seed, score in pairs if seed in their_scores]
    is_on_other_data = bool(both & {MADE_UP, OWN_DATA})
    if is_on_other_data or {x[:2] for x in ours.departures} != {x[:2] for x in theirs.departures}:
        verdict, repeated = NOT_COMPARABLE, []
    return {
        "experiment": ours.experiment,
        "original_mean": fmean(theirs.scores),
        "original_runs": len(theirs.scores),
        "our_mean": fmean(ours.scores),
        "our_runs": len(ours.scores),
        "p": None if is_on_other_data else test.p,
        "verdict": verdict,
        "stand_ins": " ".join(sentences(ours.departures)),
        "original_stand_ins": " ".join(sentences(theirs.departures)),
        "shared_seeds": len(repeated),
        "identical_seeds": sum(repeated),
    }
