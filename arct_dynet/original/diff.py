"""`arct diff`: comparing two sets of runs, experiment by experiment.

Each set is a log of the original code, a runs.csv of this package, or a results folder.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.original import logs
from arct_dynet.settings import Settings
from experiment_kit.errors import InputError, log
from experiment_kit.report.builder import UNCLEAR
from experiment_kit.report.content import DIFFERS, NO_TEST, NOT_COMPARABLE
from experiment_kit.report.stand_ins import MADE_UP, ON_OWN_DATA, sentences
from experiment_kit.runs.records import Record, build_of, family_of, open_record
from experiment_kit.runs.statistics import welch
from experiment_kit.storage.corpus_files import delimited_rows

SCORES = {"published": "published_protocol_test_accuracy", "held-out": "test_accuracy"}


@dataclass
class Runs:
    """The runs of one experiment that differ only in their seeds."""

    experiment: str
    stand_ins: str = ""  # Sentences on how they depart from the paper.
    scores: list[float] = field(default_factory=list)
    seeds: list[str] = field(default_factory=list)  # Empty for a log of the original code.
    note: str = ""  # Which rows of a log were used, if not all.

    @property
    def is_on_other_data(self) -> bool:
        return MADE_UP in self.stand_ins or ON_OWN_DATA in self.stand_ins


def diff(original: Path, ours: Path, protocol: str | None = None) -> list[dict[str, Any]]:
    """Return a row for each experiment that both have. The protocol defaults to the report's."""
    if protocol is None:
        is_earlier = any(
            _is_log(x) and logs.is_earlier_log(logs.read_log(x)) for x in (original, ours)
        )
        protocol = "held-out" if is_earlier else "published"
    reference, rows = _read(original, SCORES[protocol]), []
    for our_runs in _read(ours, SCORES[protocol]):
        for their_runs in reference:
            if their_runs.experiment == our_runs.experiment:
                rows.append(_compared(their_runs, our_runs) | {"protocol": protocol})
    if not rows:
        raise InputError(f"{ours}: has no run of any experiment in {original}")
    return rows


def _compared(theirs: Runs, ours: Runs) -> dict[str, Any]:
    test = welch(ours.scores, theirs.scores)
    p = None if theirs.is_on_other_data or ours.is_on_other_data else test.p
    if ours.is_on_other_data or ours.stand_ins != theirs.stand_ins:
        verdict = NOT_COMPARABLE
    elif p is None:
        verdict = NO_TEST
    else:
        verdict = DIFFERS if test.is_significant else UNCLEAR
    # Between two sets of this package's runs, the same seed should give the very same score.
    their_scores = dict(zip(theirs.seeds, theirs.scores, strict=False))
    pairs = zip(ours.seeds, ours.scores, strict=False)
    repeated = [score == their_scores[seed] for seed, score in pairs if seed in their_scores]
    if verdict == NOT_COMPARABLE:
        repeated = []
    return {
        "experiment": ours.experiment,
        "original_mean": fmean(theirs.scores),
        "original_runs": len(theirs.scores),
        "our_mean": fmean(ours.scores),
        "our_runs": len(ours.scores),
        "p": p,
        "verdict": verdict,
        "stand_ins": ours.stand_ins,
        "original_stand_ins": theirs.stand_ins,
        "shared_seeds": len(repeated),
        "identical_seeds": sum(repeated),
        "note": " ".join(dict.fromkeys(filter(None, (theirs.note, ours.note)))),
    }


def _is_log(path: Path) -> bool:
    if path.is_dir():
        return False
    _, first_row = next(delimited_rows(path, separator=",", quoted=True))
    return "experiment" not in first_row or "experiment_name" in first_row


def _read(path: Path, score: str) -> list[Runs]:
    if path.is_dir():
        return _from_records(path, score)
    return _from_log(path) if _is_log(path) else _from_run_list(path, score)


def _from_log(path: Path) -> list[Runs]:
    """Read a log of the original code, and set aside the rows that the report sets aside."""
    whole = logs.read_log(path)
    if logs.is_earlier_log(whole):
        copies = ", ".join(logs.EARLIER_COPIES)
        log.info(f"{path}: {copies} are left out, as their rows are copies of other experiments'.")
        whole = logs.without_copies(whole)
    found = []
    for name, scores in logs.runs_behind_the_paper(whole).items():
        rows, note = logs.rows_behind_the_paper(name, len(whole[name])), ""
        if rows.start:
            note = (
                f"Of {name}, the log's rows {rows.start + 1} to {rows.stop} are used, as the "
                "authors' earlier rows repeat their runs on the full data."
            )
        elif len(rows) < len(whole[name]):
            note = f"As in the report, only {len(rows)} of the log's rows count for an experiment."
        found.append(Runs(name, scores=scores, note=note))
    return found


def _from_run_list(path: Path, score: str) -> list[Runs]:
    groups: dict[tuple[str, ...], Runs] = {}
    columns = ("experiment", "seed", score)
    for place, row in delimited_rows(path, columns, separator=",", quoted=True):
        if row[score].strip():  # Framing runs and searches have no such score.
            name, stand_ins = row["experiment"].strip(), row.get("stand_ins", "").strip()
            rest = (row.get(x, "") for x in ("run_arguments", "vectors", "dynet", "batching"))
            runs = groups.setdefault((name, stand_ins, *rest), Runs(name, stand_ins))
            runs.scores.append(logs.read_accuracy(place, row, score))
            runs.seeds.append(row["seed"].strip())
    return list(groups.values())


def _from_records(folder: Path, score: str) -> list[Runs]:
    """Read a results folder. Runs of one name stay apart if anything but their seeds differs."""
    groups: dict[str, Runs] = {}
    for path in sorted((folder / "runs" if (folder / "runs").is_dir() else folder).glob("*.json")):
        try:
            record = open_record(path)
        except InputError as error:
            log.warning(f"{error}, so it is left out.")
            continue
        if record.get(score) is not None:
            record = record | {"name": _name_in_the_tables(record)}
            parts = ("name", "settings", "checksums", "engine", "method_revision")
            stand_ins = _stand_ins(record)
            key = str([build_of(record), stand_ins, *(record[part] for part in parts)])
            runs = groups.setdefault(key, Runs(record["name"], stand_ins))
            runs.scores.append(record[score])
            runs.seeds.append(str(record["seed"]))
    return list(groups.values())


def _name_in_the_tables(record: Record) -> str:
    """Changed settings may be just those of a named experiment, whose cell the run then fills."""
    if record["name"] not in EXPERIMENTS and not record.get("own_data"):
        for name, settings in EXPERIMENTS.items():
            is_related = family_of(name) == family_of(record["name"])
            if is_related and asdict(Settings()) | record["settings"] == asdict(settings):
                return name
    return record["name"]


def _stand_ins(record: Record) -> str:
    if record.get("own_data"):
        return ON_OWN_DATA
    phrases, usual = list(record["stand_ins"]), EXPERIMENTS.get(record["name"])
    if usual and (cap := record["settings"]["max_epochs"]) < usual.max_epochs:
        phrases.append(f"at most {cap} epoch(s)")
    return " ".join(sentences(phrases))
