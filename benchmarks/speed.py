"""Our engines and encoder against each other and against PyTorch."""

from collections.abc import Mapping, Sequence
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
from experiment_kit.engine import BATCHING_MODES, DEVICES, Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError
from experiment_kit.reference_checks import Check

HERE = Path(__file__).parents[1]
ENGINES = ("packed, whole", "auto", "pytorch")

rounds_option = click.option("--rounds", type=POSITIVE, default=3, help="The median is reported.")
steps_option = click.option("--steps", type=POSITIVE, help="Batches per round. Default: an epoch.")


def race(
    names: Sequence[str],
    contenders: Mapping[str, Path],
    choice: VectorChoice,
    steps: int | None,
    rounds: int,
) -> None:
    """Time the contenders, each from its own checkout, and print each against the first."""
    sgemm: float = call_in_process("benchmarks.timing:sgemm_gigaflops")
    click.echo(f"sgemm on this core: {sgemm:.0f} GFLOP/s")
    rows, first = [], next(iter(contenders))
    for name in names:
        workload = workloads.load(name, choice.data, choice.load()).first(steps)
        is_comp = name.startswith("comp")
        runners = {x: path for x, path in contenders.items() if is_comp or "whole" not in x}
        results: dict[str, tuple[np.ndarray, float]] = call_in_process(
            "benchmarks.timing:training", workload, runners, rounds
        )
        for runner, (laps, peak) in results.items():
            seconds, ratios, packed = median(laps), laps / results[first][0], "packed" in runner
            flops = workloads.lstm_flops(
                workload, packed=packed, skips_argument=is_comp and packed and "whole" not in runner
            )
            rate = flops / seconds / 1e9
            timings = [
                round(1000 * seconds / len(workload.batches)),
                f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})",
                f"{rate:.0f} ({rate / sgemm:.0%})",
            ]
            rows.append([name, runner, *timings, round(peak)])
    header = [
        "workload",
        "engine",
        "ms/step",
        f"time / {first}",
        "GFLOP/s (of sgemm)",
        "peak MB",
    ]
    click.echo(text_table(header, rows))


@click.command()
@click.option("--workload", "names", type=click.Choice(workloads.NAMES), multiple=True)
@click.option(
    "--engine",
    "engines",
    type=click.Choice(("packed", *ENGINES)),
    multiple=True,
    help="What to time beside the packed engine. Default: all.",
)
@click.option(
    "--against",
    type=commands.PATH,
    help="Another checkout, such as a release's, whose packed engine to time as well.",
)
@steps_option
@rounds_option
@vector_options
def training(
    names: tuple[str, ...],
    engines: tuple[str, ...],
    against: Path | None,
    steps: int | None,
    rounds: int,
    choice: VectorChoice,
) -> None:
    """Our two engines and PyTorch, interleaved on one core."""
    contenders = dict.fromkeys(["packed", *(engines or ENGINES)], HERE)
    if against:
        if not (against / "benchmarks" / "ours.py").is_file():
            raise InputError(f"--against {against}: not a checkout; it has no benchmarks/ours.py")
        contenders["packed, other checkout"] = against.resolve()
    race(names or workloads.NAMES, contenders, choice, steps, rounds)


def check_device(device: str, reference: Path) -> None:
    """Replay both papers' stored outputs and train with dropout, in both batching modes."""
    engines = [Engine(batching, device) for batching in BATCHING_MODES]
    checks: list[Check] = call_in_process("benchmarks.dropout:check", engines)
    for paper in ("issue_framing", "arct_dynet"):
        checks += call_in_process(f"{paper}.original.reference:compare", reference, engines)
    click.echo(f"On {device}:")
    report_checks(checks, as_json=False)


@click.command()
@commands.reference_option
@steps_option
@rounds_option
@vector_options
def gpu(reference: Path, steps: int | None, rounds: int, choice: VectorChoice) -> None:
    """Check the CPU and the GPU against the original code and with dropout, then time both."""
    Engine(device="cuda").check()
    for device in DEVICES:
        check_device(device, reference)
    contenders = dict.fromkeys(["packed", "auto", "cuda packed", "cuda auto"], HERE)
    race(workloads.NAMES, contenders, choice, steps, rounds)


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
