"""The benchmarks' command line. Linux only; `training` and `encoding` need the `bench` extra."""

from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks import workloads
from benchmarks.watching import watch
from embeddings.nli import locate_nli, read_pairs
from embeddings.options import VectorChoice, vector_options
from embeddings.tokens import tokenize
from embeddings.vocabulary import Vocabulary, vectors_or_random
from experiment_kit import commands
from experiment_kit.commands import POSITIVE
from experiment_kit.engine import BATCHING_MODES, Engine
from experiment_kit.processes import call_in_process
from experiment_kit.records import open_record
from experiment_kit.spreadsheets import write_rows
from experiment_kit.terminal import text_table
from issue_framing.corpora import Corpora

rounds_option = click.option("--rounds", type=POSITIVE, default=3, help="The median is reported.")
steps_option = click.option("--steps", type=POSITIVE, help="Batches per round. Default: an epoch.")


@click.group(cls=commands.Program)
def main() -> None:
    """Measure speed and memory on real data."""


def race(
    names: Sequence[str],
    contenders: Sequence[str],
    choice: VectorChoice,
    steps: int | None,
    rounds: int,
) -> None:
    """Time the contenders in turn, round after round, and print each against the first."""
    sgemm = call_in_process("benchmarks.timing:sgemm_gigaflops")
    click.echo(f"sgemm on this core: {sgemm:.0f} GFLOP/s")
    rows = []
    for name in names:
        workload = workloads.load(name, choice.data, choice.load()).first(steps)
        is_comp = name.startswith("comp")
        runners = [each for each in contenders if is_comp or "whole" not in each]
        laps = [
            [call_in_process("benchmarks.timing:training", workload, x) for x in runners]
            for _ in range(rounds)
        ]
        for place, runner in enumerate(runners):
            seconds, ratios = (
                median(x[place][0] for x in laps),
                [x[place][0] / x[0][0] for x in laps],
            )
            packed = "packed" in runner
            flops = workloads.lstm_flops(
                workload, packed=packed, skips_argument=is_comp and packed and "whole" not in runner
            )
            rate, ratio = (
                flops / seconds / 1e9,
                f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})",
            )
            timings = [
                round(1000 * seconds / len(workload.batches)),
                ratio,
                f"{rate:.0f} ({rate / sgemm:.0%})",
            ]
            rows.append([name, runner, *timings, round(max(lap[place][1] for lap in laps))])
    header = [
        "workload",
        "engine",
        "ms/step",
        f"time / {contenders[0]}",
        "GFLOP/s (of sgemm)",
        "peak MB",
    ]
    click.echo(text_table(header, rows))


@main.command()
@click.option("--workload", "names", type=click.Choice(workloads.NAMES), multiple=True)
@steps_option
@rounds_option
@vector_options
def training(names: tuple[str, ...], steps: int | None, rounds: int, choice: VectorChoice) -> None:
    """Our two engines and PyTorch, interleaved on one core."""
    race(
        names or workloads.NAMES,
        ["packed", "packed, whole", "auto", "pytorch"],
        choice,
        steps,
        rounds,
    )


@main.command()
@click.option("--reference", type=commands.PATH, default="tests/reference")
@steps_option
@rounds_option
@vector_options
def gpu(reference: Path, steps: int | None, rounds: int, choice: VectorChoice) -> None:
    """Check that GPU and CPU both give the original code's outputs, then time both."""
    Engine(device="cuda").check()
    for device in ("cpu", "cuda"):
        engines = [Engine(batching, device) for batching in BATCHING_MODES]
        for function in ("issue_framing.reference:compare", "arct_dynet.reference:compare"):
            click.echo(f"{device}, {function}")
            commands.report_checks(call_in_process(function, reference, engines), as_json=False)
    race(workloads.NAMES, ["packed", "auto", "cuda packed", "cuda auto"], choice, steps, rounds)


@main.command()
@click.option("--size", type=POSITIVE, default=2048)
@click.option("--sentences", "count", type=POSITIVE, default=512)
@rounds_option
@vector_options
def encoding(size: int, count: int, rounds: int, choice: VectorChoice) -> None:
    """The NumPy encoder against PyTorch's packed LSTM, on distinct SNLI dev sentences."""
    pairs, vocabulary = read_pairs(locate_nli(choice.data).dev, "dev"), Vocabulary()
    texts = sorted({text for pair in pairs for text in pair[:2]})
    chosen = np.random.default_rng(1).permutation(len(texts))[:count]
    sentences = [vocabulary.add_wrapped(tokenize(texts[number])) for number in chosen]
    arguments = (vectors_or_random(vocabulary.words, choice.load()), sentences, size)
    contenders = {"NumPy": None, "PyTorch, batches of 64": 64, "PyTorch, batches of 512": 512}
    laps = [
        [call_in_process("benchmarks.timing:encoding", *arguments, x) for x in contenders.values()]
        for _ in range(rounds)
    ]
    rows = [
        [
            name,
            round(len(sentences) / median(lap[place][0] for lap in laps)),
            median(lap[place][0] / lap[0][0] for lap in laps),
            f"{np.abs(laps[0][place][1] - laps[0][0][1]).max():.0e}",
        ]
        for place, name in enumerate(contenders)
    ]
    click.echo(text_table(["encoder", "sentences/s", "time / NumPy", "largest difference"], rows))


@main.command()
@click.option("--data", type=commands.PATH, envvar="FRAMING_ARCT_DATA", required=True)
@click.option("--many", type=POSITIVE, default=200, help="Runs in the long sweep.")
@click.option("--large", is_flag=True, help="Also the memory of runs at d = 512 and 2048.")
def sweeps(data: Path, many: int, large: bool) -> None:
    """Start-up, two jobs against one, and memory against the number of runs."""
    cases = [("r100fwcomp", 1, 1, 1), ("r100fwcomp", 8, 1, 2), ("r100fwcomp", 8, 2, 2)]
    cases += [("r100fwcomp", 2, 2, 1), ("r100fwcomp", many, 2, 1)]
    cases += (
        [("r512fwcomp", 1, 1, 2), ("r512fwlin", 1, 1, 2), ("r2048fwcomp", 1, 1, 2)] if large else []
    )
    click.echo("experiment    runs  jobs  epochs  seconds  in training  peak MB")
    for name, seeds, jobs, epochs in cases:
        with TemporaryDirectory() as out:
            flags = (
                "--seeds",
                seeds,
                "--jobs",
                jobs,
                "--max-epochs",
                epochs,
                "--data",
                data,
                "--out",
                out,
            )
            seconds, megabytes = watch("arct_dynet", "run", name, *flags)
            trained = sum(
                open_record(path)["cpu_seconds"] for path in Path(out).glob("runs/*.json")
            )
        click.echo(
            f"{name:12}{seeds:6}{jobs:6}{epochs:8}{seconds:9.1f}{trained:13.1f}{megabytes:9.0f}"
        )


@main.command()
@click.option("--data", type=commands.PATH, envvar="FRAMING_ARCT_DATA", required=True)
@click.option("--posts", type=POSITIVE, default=100_000, help="And then ten times as many.")
def predicting(data: Path, posts: int) -> None:
    """Time and memory of `issue-framing predict` against the file's length."""
    texts = [
        example.text for example in Corpora(VectorChoice(folder=data).data)["unlabelled"].train
    ]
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
            click.echo("{:>11,} posts: {:.1f} s, {:.0f} MB".format(count, *usages[-1]))
    click.echo("Ratios: time {:.2f}, memory {:.2f}".format(*np.divide(usages[1], usages[0])))


if __name__ == "__main__":
    main()
