"""Our engines and encoder against each other and against PyTorch."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks import workloads
from embeddings.nli.corpora import locate_nli, read_pairs
from embeddings.options import VectorChoice, vector_options
from embeddings.tokens import tokenize
from embeddings.vectors.vocabulary import Vocabulary, vectors_or_random
from experiment_kit.cli import commands
from experiment_kit.cli.commands import POSITIVE
from experiment_kit.cli.printing import report_checks, text_table
from experiment_kit.engine import BATCHING_MODES, Engine
from experiment_kit.engine.processes import call_in_process

rounds_option = click.option("--rounds", type=POSITIVE, default=3, help="The median is reported.")
steps_option = click.option("--steps", type=POSITIVE, help="Batches per round. Default: an epoch.")


def race(
    names: Sequence[str],
    contenders: Sequence[str],
    choice: VectorChoice,
    steps: int | None,
    rounds: int,
) -> None:
    """Time the contenders in turn, round after round, and print each against the first."""
    sgemm: float = call_in_process("benchmarks.timing:sgemm_gigaflops")
    click.echo(f"sgemm on this core: {sgemm:.0f} GFLOP/s")
    rows = []
    for name in names:
        workload = workloads.load(name, choice.data, choice.load()).first(steps)
        is_comp = name.startswith("comp")
        runners = [each for each in contenders if is_comp or "whole" not in each]
        laps: list[list[Any]] = [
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


@click.command()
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


@click.command()
@click.option("--reference", type=commands.PATH, default="tests/reference")
@steps_option
@rounds_option
@vector_options
def gpu(reference: Path, steps: int | None, rounds: int, choice: VectorChoice) -> None:
    """Check that GPU and CPU both give the original code's outputs, then time both."""
    Engine(device="cuda").check()
    for device in ("cpu", "cuda"):
        engines = [Engine(batching, device) for batching in BATCHING_MODES]
        for function in (
            "issue_framing.original.reference:compare",
            "arct_dynet.original.reference:compare",
        ):
            click.echo(f"{device}, {function}")
            report_checks(call_in_process(function, reference, engines), as_json=False)
    race(workloads.NAMES, ["packed", "auto", "cuda packed", "cuda auto"], choice, steps, rounds)


@click.command()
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
    laps: list[list[Any]] = [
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
