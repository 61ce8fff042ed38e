"""A whole study on the gun-violence headlines, where people have labelled every text."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.stats import binomtest, hypergeom

from benchmarks.scale import data_option
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import text_table
from experiment_kit.errors import RunError
from experiment_kit.spreadsheets import write_rows
from issue_framing.analysis.correction import TAIL, Correction, model_weight
from issue_framing.data.labels import indicators


@click.command()
@data_option
@click.option("--out", type=PATH, default="results/shares", help="For the study's files.")
@click.option("--draws", type=POSITIVE, default=4000, help="Samples of each size.")
def shares(data: Path, out: Path, draws: int) -> None:
    """Counted and corrected shares against the truth, and how often the intervals hold it."""
    texts, codebook = data / "gun-violence/headlines.csv", data / "gun-violence/codebook.txt"
    model, framed, sheet = out / "frames.model", out / "framed.csv", out / "sheet.csv"
    _run("train", "--codebook", codebook, "--unlabelled", texts, "--data", data, "--out", model)
    _run("predict", model, texts, "--out", framed)
    sheet.unlink(missing_ok=True)
    _run("sample", framed, "--size", 200, "--out", sheet)
    rows, drawn = _read(framed), _read(sheet)
    labels = [tuple(row["label"].split("; ")) for row in rows]
    main_frame = {row["text"]: each[0] for row, each in zip(rows, labels, strict=True)}
    filled = [list((row | {"gold": main_frame[row["text"]]}).values()) for row in drawn]
    write_rows(sheet, list(drawn[0]), filled)
    options = ("--gold", sheet, "--model", model, "--plot", out / "shares.png")
    found = _run("summarize", framed, *options)["overall"]

    frames = list(found["shares"])
    main, every = (indicators([x[:end] for x in labels], frames).astype(float) for end in (1, None))
    counted, estimated = (np.array(list(found[key].values())) for key in ("counted", "shares"))
    limits, truth = np.array(list(found["intervals"].values())).T, main.mean(axis=0)
    table = [*zip(frames, *np.array([truth, counted, estimated, *limits]).tolist(), strict=True)]
    for name, measure in (("mean miss", np.mean), ("worst miss", np.max)):
        table.append((name, None, *(float(measure(abs(x - truth))) for x in (counted, estimated))))
    click.echo(text_table(["main frame", "truth", "counted", "corrected", "from", "to"], table))

    probabilities = np.array([[float(row[f"p_{frame}"]) for frame in frames] for row in rows])
    table = [
        (name, size, *line)
        for name, gold in (("main frame", main), ("every frame", every))
        for size in (100, 200)
        for line in _repeat(gold, probabilities, size, draws)
    ]
    header = ["gold", "labels", "method", "mean miss", "mean width", "coverage", "worst frame's"]
    click.echo(f"\n{text_table(header, table)}")


def _run(*arguments: object) -> Any:
    command = [sys.executable, "-m", "issue_framing", *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode:
        raise RunError(f"{arguments[0]} failed")
    return json.loads(done.stdout)


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def _repeat(gold: np.ndarray, probabilities: np.ndarray, size: int, draws: int) -> list[list[Any]]:
    """Each method's error, width and coverage over many random samples."""
    random, truth, ours, counts = np.random.default_rng(1), gold.mean(axis=0), [], []
    for _ in range(draws):
        sample, rest = np.split(random.permutation(len(gold)), [size])
        seen = gold[sample], probabilities[sample]
        ours.append(Correction(*seen, probabilities[rest], model_weight(*seen)).share_in_file())
        counts.append(gold[sample].sum(axis=0).astype(int))
    possible = range(size + 1)
    exact = [np.array(possible) / size, *_exact(size, len(gold))]
    wilson = [(x / size, *binomtest(x, size).proportion_ci(method="wilson")) for x in possible]
    methods = {
        "corrected": np.array(ours).transpose(1, 0, 2),
        "labels alone, exact": np.array(exact)[:, np.array(counts)],
        "labels alone, Wilson": np.array(wilson).T[:, np.array(counts)],
    }
    lines = []
    for name, (share, low, high) in methods.items():
        held = ((low <= truth) & (truth <= high)).mean(axis=0)
        figures = abs(share - truth).mean(), (high - low).mean(), held.mean(), held.min()
        lines.append([name, *(f"{figure:.2%}" for figure in figures)])
    return lines


def _exact(size: int, texts: int) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's limits for each count in a sample without replacement."""
    totals, counts = np.arange(texts + 1), np.arange(size + 1)[:, None]
    chances = np.exp(hypergeom.logpmf(counts, texts, totals, size))
    at_most = chances.cumsum(axis=0)
    kept = (at_most > TAIL) & (1 - at_most + chances > TAIL)
    return kept.argmax(axis=1) / texts, (texts - kept[:, ::-1].argmax(axis=1)) / texts
