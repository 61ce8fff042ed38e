"""The gun-violence headlines as a source and a target domain, for docs/own-domains.md."""

from pathlib import Path

import click

from benchmarks import headlines
from benchmarks.scale import data_option
from experiment_kit.user_files import write_rows


@click.command()
@data_option
@click.option("--out", type=Path, required=True, help="The folder to write four tables into.")
def domains(data: Path, out: Path) -> None:
    """Split the headlines by topic. Those that mention a shooting are the target domain."""
    framed, others = (headlines.read(data, x) for x in ("headlines", "headlines-without-a-frame"))
    target = [row for row in framed if "shoot" in row[0].lower()]
    tables = {
        "source": [row for row in framed if row not in target],
        "dev": target[::3],
        "test": [row for number, row in enumerate(target) if number % 3],
        "unlabelled": [row for row in others if "shoot" in row[0].lower()],
    }
    for name, rows in tables.items():
        write_rows(out / f"{name}.csv", ["text", "label"], [[x, "; ".join(y)] for x, y in rows])
        click.echo(f"{name}.csv: {len(rows):,} headlines")
