"""The frame classifier's held-out accuracy and CPU time, beside those of other methods."""

import logging
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import click
import numpy as np
from sklearn.metrics import f1_score

from benchmarks import frame_rivals, headlines
from benchmarks.headlines import Examples, Split
from benchmarks.scale import data_option
from embeddings.nli.corpora import locate_nli, read_pairs
from embeddings.pretrained import NliModel, SentenceModel
from experiment_kit.cli.commands import POSITIVE
from experiment_kit.cli.printing import text_table
from experiment_kit.errors import log
from experiment_kit.storage.data_folder import DataFolder
from issue_framing.applied.classifier.codebook import read_codebook
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.labels import indicators
from issue_framing.data.corpora import Corpora

UNLABELLED = 500  # texts for a codebook, the labelled ones among them
ARTICLE_DRAWS, NLI_TEXTS = 3, 150

Method = Callable[[Examples, Sequence[str]], Sequence[Any]]  # from a shuffled pool, for texts

part_option = click.option(
    "--part", type=click.Choice(["dev", "test"]), default="test", help="The texts to score on."
)
draws_option = click.option(
    "--draws", type=POSITIVE, default=10, help="The number of sets of labels to try."
)
encoder_option = click.option("--sentence-encoder", "name", default="all-MiniLM-L6-v2")


def use(data: Path) -> None:
    os.environ["FRAMING_ARCT_DATA"] = str(data)
    log.setLevel(logging.ERROR)


def ours(count: int, **parameters: Any) -> Method:
    def method(pool: Examples, texts: Sequence[str]) -> Sequence[Any]:
        estimator, (examples, labels) = FrameClassifier(**parameters), zip(*pool, strict=True)
        unlabelled = examples[count:UNLABELLED] if estimator.codebook else ()
        estimator.fit(examples[:count], labels[:count] or None, unlabelled)
        return list(estimator.predict(texts))

    return method


def rival(count: int, function: Method) -> Method:
    return lambda pool, texts: function(pool[:count], texts)


@contextmanager
def empty_cache() -> Iterator[None]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, FRAMING_ARCT_CACHE=folder):
        yield


def standard_f(gold: np.ndarray, chosen: np.ndarray, average: str) -> float:
    """scikit-learn's F for two indicator matrices, over the labels that occur in either."""
    occurring = np.flatnonzero((gold | chosen).any(axis=0))
    return float(f1_score(gold, chosen, labels=occurring, average=average))


def measure(method: Method, split: Split, draws: int) -> list[Any]:
    """Return the `MEASURES`. Scores are means over the draws, and the time is that of the first."""
    (texts, gold), accuracies, macro_fs, seconds = zip(*split.held_out, strict=True), [], [], []
    for seed in range(draws):
        started = sum(os.times()[:4])
        guesses = method(split.draw(seed), texts)
        seconds.append(sum(os.times()[:4]) - started)
        labels = sorted({*guesses, *chain(*gold)})
        truth, chosen = indicators(gold, labels), indicators([[x] for x in guesses], labels)
        accuracies.append((truth & chosen).any(axis=1).mean())
        macro_fs.append(standard_f(truth, chosen, "macro"))
    spread = float(np.std(accuracies, ddof=1)) if draws > 1 else None
    accuracy, macro_f = np.mean([accuracies, macro_fs], axis=1).tolist()
    return [draws, accuracy, spread, macro_f, round(seconds[0], 1)]


MEASURES = ["draws", "accuracy", "sd", "macro-F", "CPU seconds"]


@click.command()
@data_option
def learning(data: Path) -> None:
    """Held-out accuracy of `issue-framing train`'s defaults, against a regression on tf-idf."""
    tweets, files = Corpora(DataFolder(data))["tweets"], locate_nli(DataFolder(data))
    # The largest labelled set at hand: an NLI label can partly be told from the hypothesis alone.
    train: Any = [(x.hypothesis, (x.label,)) for path in files.train for x in read_pairs(path)]
    dev: Any = [(x.hypothesis, (x.label,)) for x in read_pairs(files.dev, "dev")]
    use(data)
    rows = [
        [task, size, name, *measure(method, split, 5 if size <= 100 else 1)]
        for task, split, sizes in (
            ("tweet frames", Split(tweets.train, tweets.dev), [20, 100, len(tweets.train)]),
            ("NLI hypotheses", Split(train, dev), [5000, len(train)]),
        )
        for size in sizes
        for name, method in (("ours", ours(size)), ("tf-idf", rival(size, frame_rivals.tf_idf)))
    ]
    click.echo(text_table(["task", "examples", "method", *MEASURES], rows))


@click.command()
@data_option
@part_option
@draws_option
@encoder_option
@click.option("--nli-model", default="cross-encoder/nli-deberta-v3-xsmall")
@click.option("--slow", is_flag=True, help="Also measure SetFit and zero-shot NLI.")
def frames(data: Path, part: str, draws: int, name: str, nli_model: str, slow: bool) -> None:
    """The main frame of gun-violence headlines, from 0, 20 and 100 labels. Needs `pretrained`.

    The slow methods get one draw, and zero-shot NLI only some of the texts.
    """
    use(data)
    split = Split(*map(headlines.main_frames, headlines.split(data, part, "headlines")))
    codebook, encoder = read_codebook(data / "gun-violence/codebook.txt"), SentenceModel.open(name)
    encoder.vectors(["Loading the weights is not timed."], cached=False)
    rows = []

    def add(title: str, count: int, method: Method, times: int, on: Split = split) -> None:
        with empty_cache():
            rows.append([title, count, *measure(method, on, times)])
        click.echo(rows[-1], err=True)

    for count, book in ((0, codebook), *product((20, 100), (codebook, None))):
        method = ours(count, codebook=book, sentence_encoder=name)
        add("ours, with the codebook" if book else "ours", count, method, draws)
    for count in (20, 100):
        add("regression on tf-idf", count, rival(count, frame_rivals.tf_idf), draws)
        on_vectors = partial(frame_rivals.on_vectors, encoder)
        add("regression on the encoder", count, rival(count, on_vectors), draws)
    if slow:
        add("SetFit", 20, rival(20, partial(frame_rivals.setfit, encoder)), 1)
        (nli := NliModel.open(nli_model)).read([("Loading", "is not timed.")], cached=False)
        zero_shot = partial(frame_rivals.zero_shot, nli, list(codebook))
        some = Split((), split.held_out[:NLI_TEXTS])
        add(f"zero-shot NLI, on {NLI_TEXTS} texts", 0, lambda _, texts: zero_shot(texts), 1, some)
    click.echo(text_table(["method", "labels", *MEASURES], rows))


@click.command()
@data_option
@click.option("--sentence-encoder", "name", default="paraphrase-multilingual-MiniLM-L12-v2")
def german(data: Path, name: str) -> None:
    """How often the English codebook, with no label, names a true frame of a German headline."""
    use(data)
    rows = headlines.read(data, "headlines-german")
    commonest = Counter(label for _, labels in rows for label in labels).most_common(1)[0][1]
    method = ours(0, codebook=data / "gun-violence/codebook.txt", sentence_encoder=name)
    _, accuracy, *_ = measure(method, Split(rows, rows), 1)
    click.echo(f"{accuracy:.3f}; the commonest frame has {commonest / len(rows):.3f}")


PLAIN_ENCODER = """import sys; from sentence_transformers import SentenceTransformer
texts = open(sys.argv[2], encoding="utf-8").read().splitlines()
SentenceTransformer(sys.argv[1], device="cpu").encode(texts)"""
PLAIN_SPACY = "import spacy; spacy.blank('en')('One row.')"


def cpu_seconds(*arguments: object) -> float:
    """The CPU time of a Python process with these arguments, from its start to its end."""
    before, command = sum(os.times()[2:4]), [sys.executable, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return sum(os.times()[2:4]) - before


@click.command()
@data_option
@click.option("--sentence-encoder", "name", help="Use this encoder in place of word vectors.")
@click.option("--rounds", type=POSITIVE, default=5)
def overhead(data: Path, name: str | None, rounds: int) -> None:
    """The CPU time of `predict` with a codebook's model, against that of a plain script.

    With an encoder, both read 2,400 new sentences. With word vectors, `predict` reads one row, and
    the script only starts spaCy. They take turns, each with an empty feature cache.
    """
    use(data)
    texts = list(dict.fromkeys(x.text for x in Corpora(DataFolder(data))["unlabelled"].train))
    estimator = FrameClassifier(codebook="policy-frames", sentence_encoder=name)
    with TemporaryDirectory() as folder:
        model, file, out = (Path(folder, each) for each in ("model", "texts.txt", "out.csv"))
        estimator.fit(texts[-1000:]).save(model)
        file.write_text("\n".join(texts[: 2400 if name else 1]), "utf-8")
        ours = ("-m", "issue_framing", "predict", model, file, "--out", out, "--overwrite")
        plain = ("-c", PLAIN_ENCODER, name, file) if name else ("-c", PLAIN_SPACY)
        with empty_cache():
            seconds = np.array([[cpu_seconds(*ours), cpu_seconds(*plain)] for _ in range(rounds)])
    ratios = seconds[:, 0] / seconds[:, 1]
    click.echo("predict {:.2f} s, the plain script {:.2f} s".format(*np.median(seconds, axis=0)))
    click.echo(f"Ratio {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})")


@click.command("multi-label")
@data_option
@part_option
@draws_option
@encoder_option
def multi_label(data: Path, part: str, draws: int, name: str) -> None:
    """Standard micro-F with any number of frames: on headlines, and on stand-ins for articles."""
    use(data)
    split = headlines.split(data, part, "headlines", "headlines-without-a-frame")
    names = sorted(read_codebook(data / "gun-violence/codebook.txt"))
    methods: dict[str, Method] = {
        "ours: word vectors": ours(1000, multi_label=True),
        "ours: encoder": ours(1000, multi_label=True, sentence_encoder=name),
        "a regression on tf-idf for each": lambda pool, texts: list(
            frame_rivals.tf_idf_for_each(pool, texts, names)
        ),
    }
    articles = headlines.articles(split.held_out, 200, 0)
    tasks = {
        "1,000 headlines": (split.held_out, [split.draw(seed)[:1000] for seed in range(draws)]),
        "300 stand-in articles": (
            articles,
            [headlines.articles(split.pool, 300, 1 + seed) for seed in range(ARTICLE_DRAWS)],
        ),
    }
    rows = []
    for (task, (held_out, pools)), title in product(tasks.items(), methods):
        texts = [text for text, _ in held_out]
        gold = [[frame in labels for frame in names] for _, labels in held_out]
        scores = [f1_score(gold, methods[title](x, texts), average="micro") for x in pools]
        rows.append(
            [task, title, len(pools), float(np.mean(scores)), float(np.std(scores, ddof=1))]
        )
        click.echo(rows[-1], err=True)
    click.echo(text_table(["trained on", "method", "draws", "micro-F", "sd"], rows))
