"""A sweep of instant runs that fail or stall on request: `python -m tests.toy_sweep FOLDER`."""

import os
import random
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import click

from experiment_kit.cli.program import Program
from experiment_kit.engine import Engine
from experiment_kit.runs.records import Run, RunStore
from experiment_kit.runs.sweeps import Sweep


@dataclass(frozen=True)
class Settings:
    fault: str = ""  # strikes seed 2


def toy(settings, folder, seed, engine):
    """Leaves its process id in `started`, and waits while `stall-<seed>` exists."""
    (folder / "started").mkdir(parents=True, exist_ok=True)
    (folder / "started" / f"{seed}-{os.getpid()}").touch()
    began = time.monotonic()
    while (folder / f"stall-{seed}").exists() and time.monotonic() < began + 60:
        time.sleep(0.02)
    if seed == 2 and settings.fault == "abort":
        print("terminate called", file=sys.stderr, flush=True)
        os.abort()
    if seed == 2 and settings.fault == "memory":
        bytearray(2**60)
    if seed == 2 and settings.fault == "gpu":
        raise RuntimeError("cudaMalloc(&ptr, n)")
    time.sleep(0.2)  # long enough for runs that may overlap to do so
    where = {"gpu": os.getenv("CUDA_VISIBLE_DEVICES"), "began": began, "ended": time.monotonic()}
    return {"score": random.Random(seed).random(), **where}


def runs(folder, fault="", seeds=4):
    from tests.toy_sweep import Settings, toy  # not `__main__`'s, which a child could not unpickle

    return [
        Run(toy, Settings(fault), Engine(), {}, lambda: folder, name="toy", seed=seed)
        for seed in range(1, seeds + 1)
    ]


main = Program("A toy.", {"Commands": ["tests.toy_sweep:sweep"]})


@click.command()
@click.argument("folder", type=Path)
@click.option("--scheduler")
def sweep(folder, scheduler):
    made = Sweep(RunStore(folder / "runs"), 2, scheduler)
    made.make(runs(folder))
    made.raise_failures()


if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
