"""The whole report, as one HTML page and as one Markdown page, from the blocks of both papers."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from experiment_kit.report import run_list
from experiment_kit.report.blocks import Block, read_blocks
from experiment_kit.report.claims_plot import plot_claims
from experiment_kit.report.formats import COMMANDS_TITLE, KEY, escape_markdown, markdown_paragraphs
from experiment_kit.report.plots import figure_paths
from experiment_kit.runs.study import duration
from experiment_kit.storage.files import locked, write_text

CLAIMS = (
    "Each dot is our gain with its 95% interval, and each cross is the paper's gain. A claim of a "
    "gain holds if the interval lies to the right of zero. A claim that nothing changes is met if "
    "the interval includes zero."
)
VERDICTS = (
    "Ours agrees with the paper's figure if that figure, whether rounded or cut off, lies within "
    "our interval (Student's t). The paper's mean of m runs varies too, so we first widen the "
    "interval of our n runs by √(1 + n/m). With few runs it is wide and easy to agree with. A "
    "count agrees only if it is equal, and a p-value if both lead to the same conclusion at 0.05. "
    "Figures cannot be compared if our data or settings were not the paper's, or if we have only "
    "one run. We never put a published figure in place of ours."
)
ORIGIN = (
    "This page is written by `./run_all.sh`, and [runs.csv](runs.csv) lists every run behind it. "
    "Tables that quote a corpus are only in `report.html`."
)


def write_report(out: Path, records: str) -> None:
    """Make report.html, results.md and runs.csv from the folder's blocks of these `records`."""
    with locked(out / "sections" / ".lock"):
        blocks = [block for block in read_blocks(out) if block.records == records]
        runs = run_list.write_run_list(out, [row for block in blocks for row in block.runs])
        opening = []
        if any(block.claims for block in blocks):
            plot_claims(figure_paths(out, "claims"), blocks)
            opening = [Block("claims", [0, 0], "Which claims hold", CLAIMS, is_figure=True)]
        blocks = [*opening, *_with_each_term_once(blocks), *_closing(blocks, runs)]
        write_text(out / "report.html", _html(out, blocks))
        write_text(out / "results.md", "\n\n".join(filter(None, _markdown(blocks))) + "\n")


def _with_each_term_once(blocks: Sequence[Block]) -> Iterator[Block]:
    seen: set[str] = set()
    for block in blocks:
        terms = block.terms.splitlines()
        yield replace(block, terms=" ".join(term for term in terms if term not in seen))
        seen.update(terms)


def _closing(blocks: Sequence[Block], runs: Sequence[dict[str, Any]]) -> list[Block]:
    def every(column: str) -> str:
        return " and ".join(sorted({run[column] for run in runs if run[column]})) or "none"

    inputs = sorted({each for block in blocks for each in block.inputs})
    versions = sorted({each for block in blocks for each in block.versions})
    origin = Block("origin", [0, 0], "Where the results come from", "")
    origin.inputs, origin.versions = inputs, versions
    origin.note = (
        f"The {len(runs):,} runs took {duration(sum(run['cpu_seconds'] for run in runs))} of CPU "
        f"time to train, without pre-training. Processor: {every('processor')}. Device: "
        f"{every('device')}. Batching: {every('batching')}. Word vectors: {every('vectors')}. "
        f"{origin.provenance}"
    )
    return [Block("verdicts", [0, 0], "When a figure agrees", f"{KEY} {VERDICTS}"), origin]


def _markdown(blocks: Sequence[Block]) -> Iterator[str]:
    yield from ("# Results", ORIGIN)
    for block in blocks:
        if not block.quotes_data:
            yield f"{'###' if block.place[1] else '##'} {escape_markdown(block.title)}"
            yield from markdown_paragraphs(block)


def _html(out: Path, blocks: Sequence[Block]) -> str:
    """The page needs no other file."""

    def image(name: str) -> str:
        path = figure_paths(out, name)[0]
        return base64.b64encode(path.read_bytes()).decode() if path.exists() else ""

    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html.jinja")
    return page.render(blocks=blocks, image=image, commands_title=COMMANDS_TITLE)
