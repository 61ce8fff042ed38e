"""From a table of predictions to a summary of shares, for the command and for Python."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions, Row, Sheet
from experiment_kit.user_files.cells import as_text, is_missing, is_placeholder
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.analysis.gold import rows_of_sheet, weighted_sample
from issue_framing.applied.analysis.groups import Grouping
from issue_framing.applied.analysis.sampling import GOLD
from issue_framing.applied.analysis.share_tables import method_facts, tidy_table
from issue_framing.applied.analysis.shares import Summary, summarize_rows
from issue_framing.applied.label_files import SAMPLE_KEY, labels_of_rows
from issue_framing.applied.labels import PREDICTION_NAMES, label_key, with_full_names
from issue_framing.applied.model_output import PredictedRows, read_predicted
from issue_framing.applied.reading import TEXT

if TYPE_CHECKING:
    from issue_framing.applied.classifier.estimator import FrameClassifier
    from issue_framing.applied.classifier.loading import AnyFrameModel


def summarize(
    table: Any,
    by: str | Sequence[str] | None = None,
    *,
    classifier: "FrameClassifier | None" = None,
    gold: Any = None,
    gold_column: str | None = None,
    versus: object = None,
    period: str | None = None,
    month: bool | None = None,
    day_first: bool | None = None,
    model: Path | str | None = None,
    map: Mapping[str, str] | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
    cluster: str | None = None,
    missing: str | Sequence[str] = (),
) -> Any:
    """Estimate each frame's share of the texts, as the command `issue-framing summarize` does.

    Args:
        table: A pandas data frame, a list of mappings, or the path of a file. It holds the
            output of `predict`, or just the texts if `classifier` is given.
        by: The column whose values or dates make the groups, or several columns to cross.
        classifier: A fitted `FrameClassifier`, which then predicts the frames of the texts.
        gold: A filled sheet from `sample`, in any of the forms that `table` may have.
        gold_column: In place of `gold`, a column of `table` that a person has filled in for a
            random sample of the rows. Without either, the shares are not corrected.
        versus: The group whose shares are subtracted from those of each other group.
        period: How dates are grouped: "day", "month" (the default), "quarter" or "year".
        month: With False, each value of `by` is a group even if it is a date.
        day_first: Whether 03/04/2024 is the third of April, if the dates leave that open.
        model: The file of the model that made the predictions. It says which texts the model
            trained on, if `table` has no column `trained_on`.
        map: New names for frames. Frames that get the same name are merged.
        label_column: The column of predictions, if it is not `prediction`.
        text_column: The column of texts, if it has no usual name such as `text`.
        cluster: The column whose equal values mark rows that are not independent, such as the
            sentences of one article. The default is `text_number`, if there is such a column.
        missing: The marks that mean that a row has no label, in place of the usual ones.

    Returns:
        A row for each group and frame, as a data frame if `table` is one, and otherwise as a list
        of dictionaries. The group "(all)" comes first. After the columns of `by` come `frame`,
        `share`, its 95% limits `low` and `high`, the uncorrected share `counted`, and the numbers
        of `rows` and of `labelled` rows. With `versus` there are also `versus`, `difference`,
        `difference_low` and `difference_high`. A data frame's `attrs` hold `methods` and `cite`.
    """
    if classifier and (model or label_column):
        raise InputError("a classifier makes the predictions, so give no model or label_column")
    names = {label_key(str(old)): str(new) for old, new in (map or {}).items()}
    summary = summarize_table(
        table,
        Grouping(_each(by), month, period, day_first),
        reading=ReaderOptions(missing=_each(missing)),
        frame_map=FrameMap(names, is_table=True),
        cluster=cluster,
        gold=gold,
        gold_column=gold_column,
        versus=None if versus is None else as_text(_plain(versus)),
        model=model,
        predictor=classifier and classifier.model_,
        label_column=label_column,
        text_column=text_column,
    )
    header, rows = tidy_table(summary)
    if not _is_data_frame(table):
        return [dict(zip(header, row, strict=True)) for row in rows]
    result = type(table)(rows, columns=header)
    result.attrs = method_facts(summary)
    return result


def summarize_table(
    table: Any,
    grouping: Grouping,
    *,
    reading: ReaderOptions,
    frame_map: FrameMap,
    gold: Any,
    gold_column: str | None,
    versus: str | None,
    model: Path | str | None,
    label_column: str | None,
    text_column: str | None,
    cluster: str | None,
    predictor: "AnyFrameModel | None" = None,
) -> Summary:
    """Read the predictions or let a `predictor` make them, and correct them if there are labels."""
    has_labels = gold is not None or bool(gold_column)
    if gold is not None and gold_column:
        raise InputError("give either --gold or --gold-column")
    if (model or cluster) and not has_labels:
        raise InputError(
            "--model and --cluster bear on intervals, which need --gold or --gold-column"
        )

    columns = grouping.columns()
    if not predictor:
        columns.append(Column("frame", PREDICTION_NAMES, label_column, "--label-column"))
    if gold_column:
        columns += [Column("gold", (), gold_column, "--gold-column"), SAMPLE_KEY]
    if has_labels or predictor or text_column:
        needs_text = gold is not None or bool(model or predictor)
        columns.append(replace(TEXT, chosen=text_column, required=needs_text))
        columns.append(Column("cluster", ("text_number",), cluster, "--cluster", required=False))
    with _open_table(table, "the table", columns, reading) as sheet:
        stream = sheet.rows_of_any_length()
        rows = list(stream) if has_labels else []  # Counting alone keeps no row in memory.
        predicted = read_predicted(sheet, rows or stream, reading.missing)
    if predictor:
        predicted = _predicted_by(predictor, predicted)
    column = sheet.found.get("frame", "prediction")
    if not any(predicted.labels):
        raise InputError(f"{sheet.name}: no row has a frame in column {column!r}")
    if column == sheet.found.get("gold"):
        raise InputError(f"{sheet.name}: column {column!r} cannot be both prediction and gold")
    groups = grouping.apply(sheet, predicted)
    if not has_labels:
        log.warning(
            f"These shares are counts of column {column!r}. If a model filled it, they are biased "
            "by its errors. To correct them, label a random `sample` and give it as --gold."
        )
        renamed = frame_map.among(predicted.frames, predicted.multi_label, predicted.codebook)
        return summarize_rows(predicted.mapped(renamed), groups, versus)

    if model:
        from issue_framing.applied.classifier.loading import read_model

        predictor = read_model(model)
    if predictor:
        seen = predictor.trained_on(predicted.values["text"])
        predicted = replace(predicted, trained_on=predicted.trained_on | seen)
    clusters, filled = _clusters(rows), sheet
    given = {number: rows[number] for number in np.flatnonzero(predicted.has_text()).tolist()}
    if gold is not None:
        text = replace(TEXT, chosen_elsewhere=sheet.found["text"], required=False)
        kinds = groups.numbers + (0 if clusters is None else len(groups.names) * clusters)
        with _open_table(gold, "the gold sheet", [SAMPLE_KEY, GOLD, text], reading) as filled:
            given = rows_of_sheet(filled, predicted, sheet.header, rows, kinds.tolist())
    known = [*predicted.frames, *frame_map.names]
    labels = labels_of_rows(list(given.values()), "gold", known, reading.missing)
    labels = with_full_names(labels, predicted.codebook)
    if not any(labels):
        raise InputError(f"{filled.name}: no row has a gold label; fill them in first")
    renamed = frame_map.among(
        chain(predicted.frames, *labels), predicted.multi_label, predicted.codebook
    )
    gold_labels = {row: renamed(each) for row, each in zip(given, labels, strict=True) if each}
    sample = weighted_sample(predicted, groups, given, gold_labels)
    return summarize_rows(predicted.mapped(renamed), groups, versus, sample, clusters)


def _predicted_by(model: "AnyFrameModel", rows: PredictedRows) -> PredictedRows:
    """The same rows with the predictions that `predict` would write for their texts."""
    given = model.probabilities("" if is_placeholder(x) else x for x in rows.values["text"])
    return replace(
        rows,
        labels=[tuple(compress(model.labels, chosen)) for chosen in model.choose(given)],
        frames=list(model.labels),
        probabilities=np.nan_to_num(given),
        was_read=~np.isnan(given).any(axis=1),
        multi_label=model.multi_label,
        codebook=model.codebook,
    )


def _clusters(rows: Sequence[Row]) -> np.ndarray | None:
    """A number for each row's cluster, unless each row stands alone, as one with no value does."""
    cells = ((row.place, row.values.get("cluster", "")) for row in rows)
    keys = [place if is_missing(cell) else label_key(cell) for place, cell in cells]
    distinct, clusters = np.unique(np.array(keys, object), return_inverse=True)
    return clusters if len(distinct) < len(rows) else None


def _each(given: Any) -> tuple[str, ...]:
    """An argument that is None, one value or several, as the command line would give it."""
    return tuple(map(str, [given] if isinstance(given, str | int) else given or ()))


def _is_data_frame(table: Any) -> bool:
    """Recognised without importing pandas, which is optional."""
    return hasattr(table, "columns") and hasattr(table, "notna")


def _open_table(
    table: Any, name: str, columns: Sequence[Column], reading: ReaderOptions
) -> AbstractContextManager[Sheet]:
    if isinstance(table, str | os.PathLike):
        return reading.open(Path(table), columns)
    if _is_data_frame(table):
        table = table.astype(object).where(table.notna(), None).to_dict("records")
    records = list(table)
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError(f"{name} must be a pandas data frame, a list of mappings or a path")
    header = list(dict.fromkeys(chain(*records)))
    rows = ([_plain(record.get(key)) for key in header] for record in records)
    return nullcontext(Sheet(name, list(map(str, header)), enumerate(rows, 1), columns, "row"))


def _plain(cell: Any) -> Any:
    """A NumPy number or array, as the value that a JSON file would hold."""
    if getattr(getattr(cell, "dtype", None), "kind", "M") != "M":  # dates are read from their text
        return cell.tolist()
    return cell
