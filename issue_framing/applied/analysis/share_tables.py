"""A summary of shares as tables, as JSON, and as a sentence for a methods section."""

from itertools import chain
from typing import Any, NamedTuple

from experiment_kit.user_files import unique_names
from issue_framing.applied.analysis.groups import ALL
from issue_framing.applied.analysis.shares import GroupSummary, Summary

REFERENCES = (
    "Angelopoulos, Bates, Fannjiang, Jordan and Zrnic (2023), Prediction-Powered Inference, "
    "arXiv:2301.09633",
    "Angelopoulos, Duchi and Zrnic (2023), PPI++: Efficient Prediction-Powered Inference, "
    "arXiv:2311.01453",
)


class ShareTable(NamedTuple):
    header: list[str]
    rows: list[list[Any]]


def _group_header(summary: Summary) -> list[str]:
    return summary.grouping.columns or ["group"]


def _group_cells(summary: Summary, group: GroupSummary) -> list[str]:
    if group is summary.overall or not summary.grouping.columns:
        return [ALL] * len(_group_header(summary))
    return list(summary.grouping.values[group.group])


def _overall_and_groups(summary: Summary) -> list[GroupSummary]:
    return [summary.overall, *summary.groups] if summary.grouping.columns else [summary.overall]


def wide_table(summary: Summary) -> ShareTable:
    """A row for each group. Corrected shares add their limits, and a last row for all texts."""
    header = [*_group_header(summary), "rows", "with a frame", *summary.frames]
    groups = list(summary.groups)
    if summary.is_corrected:
        header.append("labelled")
        header += [f"{frame} {end}" for frame in summary.frames for end in ("low", "high")]
        if summary.grouping.columns:
            groups.append(summary.overall)
    rows = []
    for group in groups:
        row = [*_group_cells(summary, group), group.rows, group.framed, *group.shares.values()]
        if summary.is_corrected:
            row += [group.labelled, *chain(*group.intervals.values())]
        rows.append(row)
    return ShareTable(header, rows)


def tidy_table(summary: Summary) -> ShareTable:
    """A row for each group and frame with all its figures, as plotting libraries want it."""
    names = ["frame", "share", "low", "high", "counted", "rows", "labelled"]
    if summary.has_differences:
        names += ["versus", "difference", "difference_low", "difference_high"]
    rows = []
    for group in _overall_and_groups(summary):
        for frame in summary.frames:
            row = [*_group_cells(summary, group), frame, group.shares[frame]]
            row += [*group.intervals[frame], group.counted[frame], group.rows, group.labelled]
            if summary.has_differences:
                difference, limits = group.differences.get(frame, (None, (None, None)))
                row += [group.versus, difference, *limits]
            rows.append(row)
    header = _group_header(summary)
    return ShareTable([*header, *unique_names(header, names)], rows)


def terminal_tables(summary: Summary) -> list[ShareTable]:
    """The shares, and any differences, in tables that are narrow enough to print."""
    header = _group_header(summary)
    shares = wide_table(summary)
    if summary.is_corrected:
        shares = ShareTable(
            [*header, "labelled", "frame", "counted", "corrected", "95% from", "to"], []
        )
        for group in _overall_and_groups(summary):
            for frame in summary.frames if group.rows else ():
                row = [*_group_cells(summary, group), group.labelled, frame, group.counted[frame]]
                if group.labelled:
                    row += [group.shares[frame], *group.intervals[frame]]
                shares.rows.append(row)
    if not summary.has_differences:
        return [shares]
    differences = [
        [*_group_cells(summary, group), group.versus, frame, difference, *limits]
        for group in summary.groups
        for frame, (difference, limits) in group.differences.items()
        if difference is not None
    ]
    header = [*header, "versus", "frame", "difference", "95% from", "to"]
    return [shares, ShareTable(header, differences)]


def summary_json(summary: Summary) -> dict[str, Any]:
    def described(group: GroupSummary) -> dict[str, Any]:
        keys = ("group", "rows", "framed", "labelled", "shares", "intervals", "counted")
        facts = {key: getattr(group, key) for key in keys}
        if len(summary.grouping.columns) > 1:
            values = _group_cells(summary, group)
            facts["by"] = dict(zip(summary.grouping.columns, values, strict=True))
        if group.versus:
            facts["versus"] = group.versus
            facts["differences"] = {
                frame: {"difference": difference, "interval": limits}
                for frame, (difference, limits) in group.differences.items()
            }
        return facts

    return {
        "groups": list(map(described, summary.groups)),
        "overall": described(summary.overall),
        "corrected": summary.is_corrected,
        "share_of": summary.unit,
        "methods": methods(summary),
        "cite": list(REFERENCES) if summary.is_corrected else [],
    }


def methods(summary: Summary) -> str:
    """How these shares were made, in words that fit a methods section."""
    if not summary.is_corrected:
        whole = (
            "the texts that the classifier read" if summary.unit == "texts" else "all frames given"
        )
        return f"Frames were counted as shares of {whole}, with no correction for errors in them."
    if summary.overall.labelled == summary.texts:
        sentences = [
            f"Frame shares were counted in a coder's labels for all {summary.texts:,} texts."
        ]
    else:
        sample = f"a random sample of {summary.overall.labelled:,} texts that a coder labelled"
        if summary.is_weighted:
            sample += ", drawn within groups and weighted by the groups' sizes"
        sentences = [
            f"Each frame's share of the {summary.texts:,} texts was estimated by "
            "prediction-powered inference (Angelopoulos et al. 2023) with power tuning "
            "(Angelopoulos, Duchi and Zrnic 2023), which corrects the classifier's predictions "
            f"with {sample}.",
            "The 95% intervals for shares come from a Bayesian bootstrap of the classifier's "
            "errors, and refer to these texts.",
        ]
    if summary.has_differences:
        sentences.append(
            "The 95% intervals for differences between groups allow for the texts being a sample "
            "from a larger population, and are not adjusted for multiple comparisons."
        )
    return " ".join(sentences)
