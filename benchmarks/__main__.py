"""The benchmarks' command line. Linux only; `training` and `encoding` need the `bench` extra."""

import click

from benchmarks import domains, frames, labels_on_codebook, scale, shares, speed
from experiment_kit.cli.program import Program

COMMANDS = [
    f"{module.__name__}:{name}"
    for module in (speed, scale, frames, labels_on_codebook, shares, domains)
    for name, value in vars(module).items()
    if isinstance(value, click.Command)
]
main = Program("Measure speed, memory and accuracy on real data.", {"Commands": COMMANDS})

if __name__ == "__main__":
    main()
