"""How near corrected shares and their differences come to a truth that is known."""

import csv
import json
import subprocess
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.special import expit, logit
from scipy.stats import binomtest, hypergeom

from benchmarks import headlines
from benchmarks.scale import data_option
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import text_table
from experiment_kit.errors import RunError, log
from experiment_kit.user_files import write_rows
from issue_framing import FrameClassifier, summarize
from issue_framing.applied.analysis.correction import (
    TAIL,
    Correction,
    Interval,
    difference,
    model_weight,
)
from issue_framing.applied.labels import indicators

MODELS = ("useless", "fair", "overconfident", "seldom misses", "seldom invents")
# A model of one kind in both groups, and two whose errors differ between the groups.
MODEL_PAIRS = [*((kind, kind) for kind in MODELS), MODELS[:2], MODELS[3:]]
SHARE_PAIRS = ((0.01, 0.01), (0.005, 0.05), (0.3, 0.02), (0.5, 0.4))
# For each of the two groups, how many texts are labelled and how many there are.
SIZE_PAIRS = (((30, 300),) * 2, ((100, 1000),) * 2, ((400, 2000),) * 2, ((30, 200), (200, 250)))
ARTICLE_SHARES = ((0.05, 0.05), (0.3, 0.3), (0.3, 0.05), (0.5, 0.4))
CORRELATIONS = (0, 0.2, 0.5, 1)  # between the labels of two sentences of one article
LABELLED = ("100 random sentences", "10 whole articles", "everything")
BATCH = 50  # Draws are estimated side by side, as the columns of a matrix.
COMPARED = ["method", "coverage", "worst case's", "mean width", "mean miss"]

# A group's labels, the model's probabilities for those texts, and those for its other texts.
Group = tuple[np.ndarray, np.ndarray, np.ndarray]

draws_option = click.option(
    "--draws", type=POSITIVE, default=4000, help="The number of samples to draw in each case."
)
ppi_option = click.option(
    "--ppi",
    is_flag=True,
    help="Also estimate the differences with the package ppi-python, which you must install.",
)


@click.command()
@data_option
@click.option("--out", type=PATH, default="results/shares", help="The folder to write to.")
@draws_option
@ppi_option
def shares(data: Path, out: Path, draws: int, ppi: bool) -> None:
    """Run a study on the gun-violence headlines, and compare its shares with people's labels."""
    texts, codebook = data / "gun-violence/headlines.csv", data / "gun-violence/codebook.txt"
    model, framed, sheet = out / "frames.model", out / "framed.csv", out / "sheet.csv"
    _run("train", "--codebook", codebook, "--unlabelled", texts, "--data", data, "--out", model)
    _run("predict", model, texts, "--out", framed, "--overwrite")
    _run("sample", framed, "--size", 200, "--seed", 1, "--out", sheet, "--overwrite")
    rows, drawn = _read(framed), _read(sheet)
    labels = [tuple(row["label"].split("; ")) for row in rows]
    main_frame = {row["text"]: each[0] for row, each in zip(rows, labels, strict=True)}
    filled = [list((row | {"gold": main_frame[row["text"]]}).values()) for row in drawn]
    write_rows(sheet, list(drawn[0]), filled)
    options = ("--gold", sheet, "--plot", out / "shares.png", "--overwrite")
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

    in_first = np.array(["shooting" in row["text"].lower() for row in rows])
    cases = [
        _resample(gold, model, in_first, draws, ppi)
        for gold, model in zip(main.T, probabilities.T, strict=True)
    ]
    click.echo("\nHeadlines with 'shooting' less the others, with 100 of 500 labelled in each:")
    click.echo(text_table(COMPARED, _over_cases(cases)))


@click.command()
@draws_option
@ppi_option
def differences(draws: int, ppi: bool) -> None:
    """Simulate two groups, and count how often the interval holds their true difference."""
    table = []
    for sizes in SIZE_PAIRS:
        cases = [
            _simulate(sizes, models, truths, draws, ppi)
            for models, truths in product(MODEL_PAIRS, SHARE_PAIRS)
        ]
        name = " and ".join(f"{size} of {texts}" for size, texts in dict.fromkeys(sizes))
        table += [[name, *line] for line in _over_cases(cases)]
    click.echo(text_table(["labelled", *COMPARED], table))


@click.command()
@draws_option
@click.option("--articles", type=POSITIVE, default=30, help="The number of articles in a group.")
def clusters(draws: int, articles: int) -> None:
    """Simulate two groups of articles, whose sentences have similar frames and model errors."""
    table = []
    for labelled in LABELLED:
        cases = [
            simulate_articles(articles, labelled, correlation, truths, draws)
            for correlation, truths in product(CORRELATIONS, ARTICLE_SHARES)
        ]
        table += [[labelled, *line] for line in _over_cases(cases)]
    click.echo(text_table(["labelled in a group", *COMPARED], table))


@click.command()
@data_option
@click.option("--draws", type=POSITIVE, default=100, help="The number of times to draw the labels.")
def label_budget(data: Path, draws: int) -> None:
    """Spend 600 labels on the shares alone, or half of them on training a model first."""
    log.setLevel("ERROR")
    texts, labels = zip(*headlines.main_frames(headlines.read(data, "headlines")), strict=True)
    frames = sorted({label for [label] in labels})
    truth = dict(zip(frames, indicators(labels, frames).mean(axis=0), strict=True))
    vectors = str(next((data / "vectors").glob("glove*")))
    found: dict[str, list[tuple[float, float, bool]]] = {}
    for seed in range(draws):
        order = np.random.default_rng(seed).permutation(len(texts))
        model = FrameClassifier(vectors, size=0, random_state=seed)
        model.fit([texts[row] for row in order[:300]], [labels[row][0] for row in order[:300]])
        for name, classifier, given in (
            ("600 with no model", None, order[:600]),
            ("300 to train, and the other 300 as gold", model, order[300:600]),
            ("300 to train, and all 600 as gold", model, order[:600]),
        ):
            gold = {row: labels[row][0] for row in given}
            # A prediction that never varies gets no weight, which leaves the labels alone.
            table = [
                {"text": text, "gold": gold.get(row), "prediction": frames[0]}
                for row, text in enumerate(texts)
            ]
            for row in summarize(table, classifier=classifier, gold_column="gold"):
                share, low, high = truth[row["frame"]], row["low"], row["high"]
                figures = abs(row["share"] - share), high - low, low <= share <= high
                found.setdefault(name, []).append(figures)
    lines = []
    for name, each in found.items():
        misses = np.reshape(each, (draws, -1, 3))[:, :, 0].mean(axis=1)
        miss, width, coverage = np.mean(each, axis=0)
        error = misses.std() / draws**0.5
        lines.append([name, *(f"{figure:.2%}" for figure in (miss, error, width, coverage))])
    click.echo(text_table(["labels", "mean miss", "its error", "mean width", "coverage"], lines))


def simulate_articles(
    articles: int, labelled: str, correlation: float, truths: Sequence[float], draws: int
) -> dict[str, np.ndarray]:
    """Every draw makes new labels for both groups. An article has 15 sentences on average."""
    random = np.random.default_rng(1)
    differences, shares = list[dict[str, Interval]](), list[dict[str, Interval]]()
    for start in range(0, draws, BATCH):
        groups, in_file, columns = [], [], min(BATCH, draws - start)
        for truth in truths:
            article = np.repeat(
                np.arange(articles), 1 + random.negative_binomial(3, 3 / 17, articles)
            )
            # Some sentences take their article's label, and the model errs alike in an article.
            own, common = (random.random((x, columns)) < truth for x in (len(article), articles))
            follows = random.random(own.shape) < correlation**0.5
            gold = np.where(follows, common[article], own).astype(float)
            noise = random.normal(size=own.shape) + random.normal(size=common.shape)[article]
            model = expit(2 * (noise / 2**0.5 + 2 * gold) - 2 + logit(np.mean(truths)))
            rows = np.arange(len(article))
            size = {LABELLED[0]: 100, LABELLED[1]: (article < 10).sum()}.get(labelled, len(rows))
            rows = random.permutation(rows) if labelled == LABELLED[0] else rows
            groups.append(
                (gold[rows[:size]], model[rows[:size]], model[rows[size:]], article[rows])
            )
            in_file.append(gold.mean(axis=0))
        weight = model_weight(*(np.vstack([group[part] for group in groups]) for part in (0, 1)))
        differences.append({})
        shares.append({})
        for name, is_clustered in (("with --cluster", True), ("without", False)):
            both = [
                Correction(*x[:3], weight, None, x[3] if is_clustered else None) for x in groups
            ]
            found = difference(*(each.share_in_population() for each in both))
            differences[-1][f"difference, {name}"] = found
            share = both[0].share_in_file(by_clusters=labelled != LABELLED[0])
            shares[-1][f"share, {name}"] = Interval(*(np.array(share) - in_file[0]).round(12))
    return _judge(differences, truths[0] - truths[1]) | _judge(shares, 0)


def made_up_probabilities(
    kind: str, gold: np.ndarray, random: np.random.Generator, share: float | np.ndarray
) -> np.ndarray:
    """What a model of this kind says. The fair one is calibrated if the frame has this `share`."""
    noise = random.normal(size=gold.shape)
    match kind:
        case "useless":
            return expit(noise)
        case "fair":
            return expit(2 * (noise + 2 * gold) - 2 + logit(share))
        case "overconfident":
            return expit(6 * (noise + 2 * gold) - 4)
        case "seldom misses":
            return gold * (noise < 1.5)
        case "seldom invents":
            return np.maximum(gold, noise > 2)
    raise ValueError(kind)


def _simulate(
    sizes: Sequence[tuple[int, int]],
    models: Sequence[str],
    truths: Sequence[float],
    draws: int,
    ppi: bool,
) -> dict[str, np.ndarray]:
    """Every draw makes new texts for both groups."""
    random, batches = np.random.default_rng(1), []
    for start in range(0, draws, BATCH):
        groups = []
        for (size, texts), kind, truth in zip(sizes, models, truths, strict=True):
            gold = (random.random((texts, min(BATCH, draws - start))) < truth).astype(float)
            model = made_up_probabilities(kind, gold, random, np.mean(truths).item())
            groups.append((gold[:size], model[:size], model[size:]))
        batches.append(_estimate_difference(groups, ppi))
    return _judge(batches, truths[0] - truths[1])


def _resample(
    gold: np.ndarray, model: np.ndarray, in_first: np.ndarray, draws: int, ppi: bool
) -> dict[str, np.ndarray]:
    """The real texts of each group are the population, from which a study's texts are drawn."""
    random, batches = np.random.default_rng(1), []
    for start in range(0, draws, BATCH):
        groups = []
        for members in (in_first, ~in_first):
            rows = random.choice(np.flatnonzero(members), (500, min(BATCH, draws - start)))
            groups.append((gold[rows[:100]], model[rows[:100]], model[rows[100:]]))
        batches.append(_estimate_difference(groups, ppi))
    return _judge(batches, gold[in_first].mean() - gold[~in_first].mean())


def _estimate_difference(groups: Sequence[Group], ppi: bool) -> dict[str, Interval]:
    weight = model_weight(*(np.vstack([group[part] for group in groups]) for part in (0, 1)))
    ours = difference(*(Correction(*group, weight).share_in_population() for group in groups))
    if not ppi:
        return {"ours": ours}
    # For symmetric intervals, `difference` just adds the two variances.
    return {"ours": ours, "ppi-python": difference(*map(_ppi_share, groups))}


def _ppi_share(group: Group) -> Interval:
    from ppi_py import ppi_mean_ci

    # It finds no λ for a model that never varies. Any λ then gives the same, so add a trace.
    gold, *model = group
    traces = (1e-9 * (np.arange(len(each)) % 2)[:, None] for each in model)
    varied = (each + trace for each, trace in zip(model, traces, strict=True))
    low, high = ppi_mean_ci(gold, *varied, alpha=2 * TAIL, lam_optim_mode="element")
    return Interval((low + high) / 2, low, high)


def _judge(batches: Sequence[dict[str, Interval]], truth: float) -> dict[str, np.ndarray]:
    """Each method's coverage, mean width and mean miss."""
    figures = {}
    for method in batches[0]:
        estimate, low, high = np.hstack([batch[method] for batch in batches])
        held = (low <= truth) & (truth <= high)
        figures[method] = np.mean([held, high - low, abs(estimate - truth)], axis=1)
    return figures


def _over_cases(cases: Sequence[dict[str, np.ndarray]]) -> list[list[str]]:
    lines = []
    for method in cases[0]:
        coverage, width, miss = np.array([case[method] for case in cases]).T
        figures = coverage.mean(), coverage.min(), width.mean(), miss.mean()
        lines.append([method, *(f"{figure:.2%}" for figure in figures)])
    return lines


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
