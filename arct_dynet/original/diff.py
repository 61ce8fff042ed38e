"""Comparing a `results.csv` of the original code with our records, or with another such file."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from arct_dynet.original.logs import read_log
from arct_dynet.settings import Settings
from experiment_kit.errors import InputError, log
from experiment_kit.runs.records import open_record
from experiment_kit.runs.statistics import welch

SCORES = {"published": "published_protocol_test_accuracy", "held-out": "test_accuracy"}

Group = tuple[str, str, list[float]]  # an experiment, how ours is unlike the paper's, its scores


def diff(original: Path, ours: Path, protocol: str) -> list[dict[str, Any]]:
    theirs, rows = read_log(original), []
    if ours.is_dir():
        groups = _recorded(ours, SCORES[protocol])
    else:
        groups = [(name, "", scores) for name, scores in read_log(ours).items()]
    for name, notes, scores in groups:
        if name in theirs:
            test = welch(scores, theirs[name])
            verdict = "differs" if test.is_significant else "no clear difference"
            row = {"experiment": name, **_mean("original", theirs[name]), **_mean("our", scores)}
            verdict = "no test" if test.p is None else verdict
            rows.append(row | {"p": test.p, "verdict": verdict, "stand_ins": notes})
    if not rows:
        raise InputError(f"{ours}: has no run of any experiment in {original}")
    return rows


def _mean(whose: str, scores: list[float]) -> dict[str, Any]:
    return {f"{whose}_mean": fmean(scores), f"{whose}_runs": len(scores)}


def _recorded(folder: Path, score: str) -> list[Group]:
    """Runs of one name stay apart if anything but their seeds differs."""
    groups = defaultdict(list)
    for path in sorted((folder / "runs" if (folder / "runs").is_dir() else folder).glob("*.json")):
        try:
            record = open_record(path)
        except InputError as error:
            log.warning(f"{error}; left out.")
            continue
        if score in record:
            cap = record["settings"]["max_epochs"]
            capped = [f"at most {cap} epoch(s)"] if cap < Settings.max_epochs else []
            notes = record["stand_ins"] + capped
            rest = str([record[x] for x in ("settings", "checksums", "engine", "method_revision")])
            groups[record["name"], "; ".join(notes), rest].append(record[score])
    return [(name, notes, scores) for (name, notes, _), scores in groups.items()]
