"""Writing a paper's tables into the results folder, and the one page that shows both papers."""

import base64
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from jinja2 import StrictUndefined, Template

from experiment_kit.errors import InputError, log
from experiment_kit.report import run_list
from experiment_kit.report.content import OF_THE_PAPER, VERDICT_RULE, Figure, Section, Table
from experiment_kit.report.formats import COMMANDS_TITLE, UNRUN_TITLE, footnote_marks, save_table
from experiment_kit.report.plots import figure_paths
from experiment_kit.report.stand_ins import MADE_UP, sentences
from experiment_kit.runs.plans import Results, duration
from experiment_kit.runs.study import Study
from experiment_kit.storage.files import locked, read_json, write_json, write_text

TableOrFigure = TypeVar("TableOrFigure", bound=Table | Figure)


def publish(
    study: Study,
    name: str,
    title: str,
    introduction: list[str],
    tables: list[Table],
    figures: list[Figure],
    arguments_for: Callable[[str], str] = str,
) -> dict[str, Any]:
    """Write some or all of a paper's tables, and bring report.html and runs.csv up to date.

    Tables and figures that the folder already holds stay in the report unless they are given
    again. `name` is the section's place and its paper, as in "2-arct". `arguments_for` gives the
    words after `run` that repeat an experiment.
    """
    out, results = study.options.out, study.results
    section = Section(
        name, title, introduction, study.data.is_sample, tables, figures, results.failures, ""
    )
    section = _with_runs(section, results, arguments_for)
    with locked(out / "sections" / ".lock"):
        for table in tables:
            save_table(table, out / "tables")
        sections = {each.name: each for each in read_sections(out)}
        section = _added_to(sections.get(name, section), section)
        write_json(out / "sections" / f"{name}.json", asdict(section))
        ordered = [each for _, each in sorted((sections | {name: section}).items())]
        run_list.write_run_list(out / run_list.FILE_NAME, run_list.rows_of(ordered))
        write_text(out / "report.html", render(out, ordered))
    return {
        "report": str(out / "report.html"),
        "runs": str(out / run_list.FILE_NAME),
        "sample": study.data.is_sample,
        "tables": [table.name for table in tables],
        "figures": [figure.name for figure in figures],
        "failures": results.failures,
        "tracebacks": results.tracebacks,
    }


def _with_runs(section: Section, results: Results, arguments_for: Callable[[str], str]) -> Section:
    """Note which runs are behind each of the section's tables and figures."""
    paper = section.name.split("-", 1)[-1]
    parts: list[Table | Figure] = [*section.tables, *section.figures]
    sources = {
        part.name: [digest for x in part.experiments for digest in results.values(x, "digest")]
        for part in parts
    }
    runs = {}
    for name in {name for part in parts for name in part.experiments if results.records(name)}:
        arguments, stand_ins = arguments_for(name), results.stand_ins(name)
        for record in results.records(name):
            runs[record["digest"]] = run_list.run_row(paper, record, arguments, stand_ins)
    return replace(section, runs=runs, sources=sources)


def _added_to(old: Section, new: Section) -> Section:
    """Return the new section, with those tables and figures of the old one that it lacks."""
    tables = _merged(old.tables, new.tables)
    tables.sort(key=lambda table: (table.kind, table.name if table.kind == OF_THE_PAPER else ""))
    figures = sorted(_merged(old.figures, new.figures), key=lambda figure: figure.name)
    sources, known = old.sources | new.sources, old.runs | new.runs
    runs = {digest: known[digest] for digests in sources.values() for digest in digests}
    caveats = sentences(note for table in tables for note in table.stand_ins)
    caveats += [row["stand_ins"] for row in runs.values()]
    return replace(
        new,
        is_sample=new.is_sample or any(MADE_UP in caveat for caveat in caveats),
        tables=tables,
        figures=figures,
        effort=_effort(runs.values()),
        runs=runs,
        sources=sources,
    )


def _merged(old: Sequence[TableOrFigure], new: Sequence[TableOrFigure]) -> list[TableOrFigure]:
    if {part.name for part in old} <= {part.name for part in new}:
        return list(new)
    return list({part.name: part for part in (*old, *new)}.values())


def _effort(runs: Collection[run_list.RunRow]) -> str:
    if not runs:
        return ""

    def every(column: str) -> str:
        return " and ".join(sorted({row[column] for row in runs}))

    seconds = duration(sum(row["cpu_seconds"] for row in runs))
    return (
        f"The runs behind these results, {len(runs):,} in all, are listed in runs.csv. Training "
        f"and scoring on dev took {seconds} of CPU time on {every('processor')} (DyNet "
        f"{every('dynet')}, device {every('device')}, {every('batching')} batching)."
    )


def read_sections(out: Path) -> list[Section]:
    sections = []
    for path in sorted((out / "sections").glob("*.json")):
        try:
            sections.append(Section.from_json(read_json(path)))
        except (InputError, KeyError, TypeError):
            log.warning(f"{path} is damaged and left out. The `tables` command writes it again.")
    return sections


def render(out: Path, sections: list[Section]) -> str:
    """Return the report as one HTML page that needs no other file."""

    def image(name: str) -> str:
        path = figure_paths(out, name)[0]
        return base64.b64encode(path.read_bytes()).decode() if path.exists() else ""

    style: Any = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True}
    source = Path(__file__).with_name("page.html.jinja").read_text("utf-8")
    return Template(source, undefined=StrictUndefined, **style).render(
        sections=sections,
        rule=VERDICT_RULE.splitlines(),
        unrun_title=UNRUN_TITLE,
        commands_title=COMMANDS_TITLE,
        image=image,
        marks=footnote_marks,
        sentences=sentences,
    )
