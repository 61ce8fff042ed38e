"""The one page that holds every paper's section."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from experiment_kit.errors import InputError, log
from experiment_kit.report.content import VERDICT_RULE, Figure, Section, Table
from experiment_kit.report.formats import save_table
from experiment_kit.report.plots import figure_paths
from experiment_kit.runs.plans import Study, duration
from experiment_kit.storage.files import locked, read_json, write_json, write_text


def publish(
    study: Study,
    name: str,
    title: str,
    introduction: list[str],
    tables: list[Table],
    figures: list[Figure],
) -> dict[str, Any]:
    """Write a paper's tables, and the page with whichever sections the folder holds by now."""
    out, failures = study.options.out, study.results.failures
    details = (study.data.is_sample, tables, figures, failures, _effort(study))
    with locked(out / "sections" / ".lock"):
        for table in tables:
            save_table(table, out / "tables")
        section = Section(name, title, introduction, *details)
        write_json(out / "sections" / f"{name}.json", asdict(section))
        write_text(out / "report.html", render(out, read_sections(out)))
    return {
        "report": str(out / "report.html"),
        "sample": study.data.is_sample,
        "tables": [table.name for table in tables],
        "figures": [figure.name for figure in figures],
        "failures": failures,
        "tracebacks": study.results.tracebacks,
    }


def _effort(study: Study) -> str:
    records = [record for each in study.results.found.values() for record in each]
    seconds = duration(sum(record["cpu_seconds"] for record in records))
    processors = " and ".join(sorted({record["processor"] for record in records})) or "no machine"
    engine = study.options.engine
    return (
        f"Profile {study.options.profile}: {len(records):,} runs, {seconds} of CPU time in "
        f"training and dev scoring, "
        f"on {processors} ({engine.device}, {engine.batching} batching)."
    )


def read_sections(out: Path) -> list[Section]:
    sections = []
    for path in sorted((out / "sections").glob("*.json")):
        try:
            sections.append(Section.from_json(read_json(path)))
        except (InputError, KeyError, TypeError):
            log.warning(f"{path}: damaged and left out; its `tables` command writes it again.")
    return sections


def render(out: Path, sections: list[Section]) -> str:
    def image(name: str) -> str:
        path = figure_paths(out, name)[0]
        return base64.b64encode(path.read_bytes()).decode() if path.exists() else ""

    style: Any = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True}
    source = Path(__file__).with_name("page.html.jinja").read_text("utf-8")
    template = Template(source, undefined=StrictUndefined, **style)
    return template.render(sections=sections, rule=VERDICT_RULE, image=image)
