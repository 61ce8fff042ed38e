"""How time, memory and accuracy change with the amount of work."""

import os
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.experiments.source import ArctSource
from benchmarks.watching import watch
from embeddings.encoder.files import Encoder
from embeddings.encoder.initialisers import pytorch_bilstm
from embeddings.nli.corpora import ALL_TRAINING_PAIRS, LABELS, locate_nli, read_pairs
from embeddings.options import VectorChoice
from experiment_kit.cli import commands
from experiment_kit.cli.commands import POSITIVE
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import open_record
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.user_files import write_rows
from issue_framing.data.corpora import Corpora

data_option = click.option("--data", type=commands.PATH, envvar="FRAMING_ARCT_DATA", required=True)


@click.command()
@data_option
@click.option("--many", type=POSITIVE, default=200, help="Runs in the long sweep.")
def sweeps(data: Path, many: int) -> None:
    """Start-up, two jobs against one, and memory against the number of runs."""
    started = time.monotonic()
    inputs = ArctSource(Options(data)).run(EXPERIMENTS["r100fwcomp"]).inputs()
    click.echo(f"Loading spaCy and tokenising, once a sweep: {time.monotonic() - started:.1f} s")
    for name in ("r100fwcomp", "r512fwcomp"):
        started = time.monotonic()
        call_in_process("benchmarks.ours:start_only", EXPERIMENTS[name], inputs)
        click.echo(f"Starting a run of {name}: {time.monotonic() - started:.1f} s")
    for seeds, jobs, epochs in ((8, 1, 2), (8, 2, 2), (2, 2, 1), (many, 2, 1)):
        watch_run(
            data, "r100fwcomp", f"--seeds={seeds}", f"--jobs={jobs}", f"--max-epochs={epochs}"
        )


def watch_run(data: Path, name: str, *flags: str) -> None:
    with TemporaryDirectory() as out:
        usage = watch("arct_dynet", "run", name, *flags, "--data", data, "--out", out)
        trained = sum(open_record(path)["cpu_seconds"] for path in Path(out).glob("runs/*.json"))
    click.echo(f"{name} {' '.join(flags)}: {usage}; {trained:.1f} s of CPU time in training")


@click.command()
@click.argument("names", type=click.Choice(list(EXPERIMENTS)), nargs=-1, metavar="NAME...")
@data_option
@click.option("--epochs", type=POSITIVE, default=2, help="From 2 on, a kept epoch is forked.")
def single(names: tuple[str, ...], data: Path, epochs: int) -> None:
    """Time and memory of one short ARCT run. A transferred encoder is a random one here."""
    for name in names:
        with TemporaryDirectory() as folder:
            flags, settings = ["--seeds=1", f"--max-epochs={epochs}"], EXPERIMENTS[name]
            if settings.transfer:
                dimension = VectorChoice(folder=data).load().dimension
                weights = pytorch_bilstm(np.random.default_rng(1), dimension, settings.size)
                Encoder(weights).save(Path(folder) / "random")
                flags.append(f"--encoder={folder}/random")
            watch_run(data, name, *flags)


@click.command()
@data_option
@click.option("--posts", type=POSITIVE, default=100_000, help="And then ten times as many.")
def predicting(data: Path, posts: int) -> None:
    """Time and memory of `issue-framing predict` against the file's length."""
    texts = [example.text for example in Corpora(DataFolder(data))["unlabelled"].train]
    with TemporaryDirectory() as folder:
        model, file, out = (Path(folder) / name for name in ("model", "posts.csv", "out.csv"))
        write_rows(file, ["text"], ([text] for text in texts))
        watch(
            "issue_framing",
            "train",
            "--codebook",
            "policy-frames",
            "--unlabelled",
            file,
            "--data",
            data,
            "--out",
            model,
        )
        usages = []
        for count in (posts, 10 * posts):
            # Each post gets a word of its own, as real ones keep bringing new words.
            rows = enumerate(islice(cycle(texts), count))
            write_rows(
                file, ["id", "text"], ([number, f"{text} w{number}"] for number, text in rows)
            )
            usages.append(watch("issue_framing", "predict", model, file, "--out", out))
            click.echo(f"{count:>11,} posts: {usages[-1]}")
    click.echo("Ratios: time {:.2f}, memory {:.2f}".format(*np.divide(usages[1], usages[0])))


@click.command()
@data_option
@click.option("--words", type=POSITIVE, default=2_196_017, help="As many as GloVe 840B has.")
@click.option("--pairs", type=POSITIVE, default=ALL_TRAINING_PAIRS)
def loading(data: Path, words: int, pairs: int) -> None:
    """Memory for made-up files of the size of GloVe 840B, and of SNLI and MultiNLI together."""
    numbers = np.random.default_rng(1).normal(0, 0.4, (1000, 300))
    rows = [" ".join(f"{number:.5g}" for number in row) for row in numbers]
    files = locate_nli(DataFolder(data))
    real = [pair for path in files.train for pair in read_pairs(path)]
    with TemporaryDirectory() as folder:
        os.environ["FRAMING_ARCT_CACHE"] = folder
        vectors, train = Path(folder) / "vectors.txt", Path(folder) / "train.tsv"
        with vectors.open("w") as file:
            file.writelines(f"w{number} {rows[number % 1000]}\n" for number in range(words))
        wanted = [f"w{number}" for number in range(0, words, 500)]
        for state in ("parsing", "cached"):
            usage = watch("embeddings", "lookup", "--vectors", vectors, *wanted)
            click.echo(f"{vectors.stat().st_size / 1e9:.1f} GB of vectors, {state}: {usage}")
        with train.open("w", encoding="utf-8") as file:
            file.write("label\tpremise\thypothesis\n")
            for number, (first, second, label) in enumerate(islice(cycle(real), pairs)):
                # A word of their own keeps the copies apart, and enlarges the vocabulary.
                word = f"w{number % 100_000}"
                file.write(f"{LABELS[label]}\t{first} {word}\t{second} {word}\n")
        flags = ("--train", train, "--dev", files.dev, "--vectors", vectors, "--max-epochs", 1)
        usage = watch(
            "embeddings", "pretrain", "--size", 8, "--out", Path(folder) / "encoder", *flags
        )
        click.echo(f"An epoch at d = 8 on {pairs:,} pairs: {usage}")
