"""The report as one Markdown document: `python -m experiment_kit.report.document results docs`."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from experiment_kit.report import run_list
from experiment_kit.report.builder import merged_versions
from experiment_kit.report.content import (
    CLAIMS,
    FURTHER,
    OF_THE_PAPER,
    REMARK,
    TO_RUN,
    VERDICT_RULE,
    Section,
    Table,
)
from experiment_kit.report.formats import (
    UNRUN_TITLE,
    escape_markdown,
    markdown_blocks,
    markdown_list,
)
from experiment_kit.report.page import read_sections
from experiment_kit.report.plots import figure_paths
from experiment_kit.storage.files import atomic_path, write_text

FOLDER = click.Path(file_okay=False, path_type=Path)
ORIGIN = (
    "This page sets our results beside the published ones. It is generated from a results folder "
    "by `python -m experiment_kit.report.document results docs`, and its last section says how "
    "that folder was made. [runs.csv](runs.csv) lists every run behind it, and "
    "[Fidelity](fidelity.md) examines where we differ from the papers. Tables that quote a corpus "
    "are only in the folder's `report.html`. In a command, `DATA` stands for your data folder."
)


def _blocks(sections: list[Section]) -> Iterator[str]:
    rule, *verdicts = VERDICT_RULE.splitlines()
    yield from ("# Results", ORIGIN, "## How to read a table", rule, markdown_list(verdicts))
    yield "## Which claims hold"
    for section in sections:
        yield _heading(section)
        yield from map(escape_markdown, section.introduction)
        yield section.tally
        yield from _tables(section, CLAIMS)
    yield "## The papers' tables and figures"
    for section in sections:
        yield _heading(section)
        yield from _tables(section, OF_THE_PAPER)
        for figure in section.figures:
            yield f"#### {figure.title}"
            yield f"![{figure.title}](figures/{figure.name}.png)"
            yield escape_markdown(figure.caption)
    yield "## Further tables"
    for section in sections:
        yield _heading(section)
        yield from _tables(section, FURTHER)
    yield "## Where the results come from"
    for section in sections:
        yield from (_heading(section), escape_markdown(section.effort), _provenance(section))


def _heading(section: Section) -> str:
    return f"### {escape_markdown(section.title)}"


def _tables(section: Section, kind: int) -> Iterator[str]:
    for table in section.tables:
        if table.kind == kind and not table.quotes_data:
            yield f"#### {escape_markdown(table.title)}"
            if table.is_unrun:
                yield f"<details><summary>{UNRUN_TITLE}</summary>"
            yield from markdown_blocks(_for_any_machine(table))
            if table.is_unrun:
                yield "</details>"


def _for_any_machine(table: Table) -> Table:
    """Return the table without the folders of this machine in its commands."""

    def footnote(text: str) -> str:
        if not text.startswith(TO_RUN):
            return text
        line, mark, remark = text.removeprefix(TO_RUN).partition(REMARK)
        return TO_RUN + _without_folders(line) + mark + remark

    rows = [
        [replace(cell, reason="\n".join(map(footnote, cell.reasons)) or None) for cell in row]
        for row in table.rows
    ]
    return replace(table, rows=rows, command=_without_folders(table.command))


def _without_folders(command: str) -> str:
    words = shlex.split(command)
    if words[1:2] not in (["run"], ["tables"]):
        return command
    if "--out" in words:
        place = words.index("--out")
        del words[place : place + 2]
    if "--data" in words:
        words[words.index("--data") + 1] = "DATA"
    return shlex.join(words)


def _provenance(section: Section) -> str:
    """List the commands, checksums and versions of all the section's tables, each once."""
    checksums = {name: value for table in section.tables for name, value in table.checksums.items()}
    # A table without runs has the versions of the machine that drew it, which say little.
    tables = [table for table in section.tables if table.experiments] or section.tables
    versions = merged_versions([table.versions for table in tables])
    merged = (replace(_for_any_machine(x), checksums=checksums, versions=versions) for x in tables)
    return markdown_list(sorted({line for table in merged for line in table.provenance}))


@click.command()
@click.argument("results", type=FOLDER)
@click.argument("target", type=FOLDER)
def main(results: Path, target: Path) -> None:
    """Write results.md, its figures and runs.csv into TARGET, from the report in RESULTS."""
    if not (sections := read_sections(results)):
        raise click.UsageError(f"{results} holds no report. Run ./run_all.sh first.")
    for figure in (figure for section in sections for figure in section.figures):
        source = figure_paths(results, figure.name)[0]
        with atomic_path(target / "figures" / source.name) as copy:
            copy.write_bytes(source.read_bytes())
    run_list.write_run_list(target / run_list.FILE_NAME, run_list.rows_of(sections))
    write_text(target / "results.md", "\n\n".join(filter(None, _blocks(sections))) + "\n")


if __name__ == "__main__":
    main()
