"""The benchmarks' command line. Linux only; `training` and `encoding` need the `bench` extra."""

import click

from benchmarks import frames, labels_on_codebook, scale, shares, speed
from experiment_kit.cli.program import Program


@click.group(cls=Program)
def main() -> None:
    """Measure speed and memory on real data."""


main.add_commands_of(speed, scale, frames, labels_on_codebook, shares)

if __name__ == "__main__":
    main()
