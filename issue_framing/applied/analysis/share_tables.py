"""A summary of shares as tables, as JSON, and as a sentence for a methods section."""

from typing import Any

import numpy as np

from experiment_kit.user_files import unique_names
from issue_framing.applied.analysis.groups import name_of
from issue_framing.applied.analysis.shares import GroupSummary, Summary

REFERENCES = (
    "Angelopoulos, Bates, Fannjiang, Jordan and Zrnic (2023), Prediction-Powered Inference, "
    "arXiv:2301.09633",
    "Angelopoulos, Duchi and Zrnic (2023), PPI++: Efficient Prediction-Powered Inference, "
    "arXiv:2311.01453",
)
SHARE, DIFFERENCE = ("share", "low", "high"), ("difference", "difference_low", "difference_high")
FIGURES = (*SHARE, "counted", *DIFFERENCE)

ShareTable = tuple[list[str], list[list[Any]]]  # a header and rows


def _plain(figures: np.ndarray) -> Any:
    """A list with an item for each frame, in which None stands for NaN."""
    return np.where(np.isnan(figures), np.array(None), figures).T.tolist()


def wide_table(summary: Summary) -> ShareTable:
    """A row for each group. Corrected shares add their limits, and a last row for all texts."""
    header = [*summary.columns, "rows", "with a frame", *summary.frames]
    if summary.sample:
        header += ["labelled", *(f"{x} {end}" for x in summary.frames for end in ("low", "high"))]
    groups, rows = summary.groups or [summary.overall], []
    for x in [*summary.groups, summary.overall] if summary.sample else groups:
        limits = _plain(x.shares[1:].T.flatten())
        rows.append([*x.group, x.rows, x.framed, *_plain(x.shares[0]), x.labelled, *limits])
    return header, [row[: len(header)] for row in rows]


def _long_table(summary: Summary, names: list[str]) -> ShareTable:
    """A row for each group and frame, with the figures that have these names."""
    rows = []
    for x in [summary.overall, *summary.groups]:
        figures = _plain(np.vstack([x.shares, x.counted, x.differences]))
        for frame, each in zip(summary.frames, figures, strict=True):
            cells = {**vars(x), "frame": frame, **dict(zip(FIGURES, each, strict=True))}
            rows.append([*x.group, *map(cells.get, names)])
    return [*summary.columns, *unique_names(summary.columns, names)], rows


def tidy_table(summary: Summary) -> ShareTable:
    """All the figures, as plotting libraries want them."""
    compared = ["versus", *DIFFERENCE] if summary.has_differences else []
    return _long_table(summary, ["frame", *SHARE, "counted", "rows", "labelled", *compared])


def terminal_tables(summary: Summary) -> list[ShareTable]:
    """The shares, and any differences, in tables that are narrow enough to print."""

    def table(estimate: str, *names: str) -> ShareTable:
        """Only the rows that have an estimate, which comes before its two limits."""
        header, rows = _long_table(summary, list(names))
        rows = [row for row in rows if row[-3] is not None]
        return [*header[:-3], estimate, "95% from", "to"], rows

    tables = [wide_table(summary)]
    if summary.sample:
        tables = [table("corrected", "labelled", "frame", "counted", *SHARE)]
    if summary.has_differences:
        tables.append(table("difference", "versus", "frame", *DIFFERENCE))
    return tables


def summary_json(summary: Summary) -> dict[str, Any]:
    def by_frame(figures: np.ndarray) -> dict[str, Any]:
        return dict(zip(summary.frames, _plain(figures), strict=True))

    def described(group: GroupSummary) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "group": name_of(group.group),
            "rows": group.rows,
            "framed": group.framed,
            "labelled": group.labelled,
            "shares": by_frame(group.shares[0]),
            "intervals": by_frame(group.shares[1:]),
            "counted": by_frame(group.counted),
        }
        if len(summary.columns) > 1:
            facts["by"] = dict(zip(summary.columns, group.group, strict=True))
        if group.versus:
            facts["versus"] = group.versus
            facts["differences"] = {
                frame: {"difference": difference, "interval": limits}
                for frame, (difference, *limits) in by_frame(group.differences).items()
            }
        return facts

    groups = list(map(described, summary.groups or [summary.overall]))
    return {"groups": groups, "overall": described(summary.overall)} | method_facts(summary)


def method_facts(summary: Summary) -> dict[str, Any]:
    return {
        "corrected": bool(summary.sample),
        "share_of": summary.unit,
        "methods": methods(summary),
        "cite": list(REFERENCES) if summary.sample else [],
    }


def methods(summary: Summary) -> str:
    """How these shares were made, in words that fit a methods section."""
    if not summary.sample:
        whole = (
            "the texts that the classifier read" if summary.unit == "texts" else "all frames given"
        )
        return f"Frames were counted as shares of {whole}, with no correction for errors in them."
    sample = f"a random sample of {summary.overall.labelled:,} texts that a coder labelled"
    if summary.sample.is_by_groups:
        sample += ", weighted by the sizes of their groups"
    text = (
        f"Each frame's share of the {summary.texts:,} texts was estimated by prediction-powered "
        "inference (Angelopoulos et al. 2023) with power tuning (Angelopoulos, Duchi and Zrnic "
        f"2023), which corrects the classifier's predictions with {sample}. The 95% intervals for "
        "shares come from a Bayesian bootstrap of the classifier's errors, and refer to these "
        "texts."
    )
    if summary.overall.labelled == summary.texts:
        text = f"Frame shares were counted in a coder's labels for all {summary.texts:,} texts."
    if summary.has_differences:
        text += (
            " The 95% intervals for differences between groups allow for the texts being a sample "
            "from a larger population, and are not adjusted for multiple comparisons."
        )
    if summary.is_clustered:
        text += " Texts from the same cluster, such as an article, were not taken as independent."
    return text
