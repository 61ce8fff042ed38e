"""A table's rows with their frames, read from the output of `predict` or predicted here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Row, Sheet, is_placeholder
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.labels import Labels, indicators, labels_in, means_no_frame
from issue_framing.applied.model_output import ModelOutputReader

if TYPE_CHECKING:
    from issue_framing.applied.classifier.loading import AnyFrameModel


@dataclass(frozen=True)
class PredictedRows:
    name: str  # of the file
    values: dict[str, list[str]]  # the sheet's wanted columns, by role
    labels: list[Labels]
    frames: list[str]
    probabilities: np.ndarray  # of `frames`; where the file has none, 1 for a predicted frame
    was_read: np.ndarray  # by the model, which may still have given the row no frame
    multi_label: bool

    def with_text(self) -> np.ndarray:
        """The numbers of the rows that a person could label."""
        if "text" not in self.values:
            return np.arange(len(self.labels))
        is_text = [bool(text) and not is_placeholder(text) for text in self.values["text"]]
        return np.flatnonzero(self.was_read | np.array(is_text, bool))

    def uncertainty(self) -> np.ndarray:
        """From 0 to 1: how near the two likeliest frames are, or any one frame is to a half."""
        if self.multi_label or len(self.frames) < 2:
            return 1 - 2 * np.abs(self.probabilities - 0.5).min(axis=1, initial=0.5)
        second, best = np.sort(self.probabilities)[:, -2:].T
        return np.where(self.was_read, 1 - best + second, 0)

    def mapped(self, frame_map: FrameMap) -> "PredictedRows":
        """With frames renamed or merged. A merged frame has the sum of its parts' probabilities."""

        def renamed(labels: Iterable[str]) -> Labels:
            return only_frames(frame_map(labels)) if self.multi_label else frame_map(labels)

        frames = list(renamed(self.frames))
        merging = indicators([renamed([frame]) for frame in self.frames], frames)
        merged = {each: renamed(each) for each in set(self.labels)}
        return replace(
            self,
            labels=[merged[each] for each in self.labels],
            frames=frames,
            probabilities=(self.probabilities @ merging).clip(max=1),
        )


def only_frames(labels: Labels) -> Labels:
    """To a multi-label model, `No frame` is not a label but the absence of all labels."""
    return tuple(label for label in labels if not means_no_frame(label))


def read_predicted(sheet: Sheet, rows: Iterable[Row]) -> PredictedRows:
    """Read the predictions in the column with the role `frame`, if the sheet has one."""
    column = sheet.found.get("frame", "")
    reader = ModelOutputReader(sheet.header, column)
    values: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for role, value in ({"frame": ""} | row.values).items():
            values[role].append(value)
        reader.add(row.cells)
    if not values:
        raise InputError(f"{sheet.name}: no texts, as there are no rows under the header")
    cells = list(dict.fromkeys(values["frame"]))
    labels_of = dict(zip(cells, labels_in(column, cells, (), sheet.header), strict=True))
    labels = [labels_of[cell] for cell in values["frame"]]

    frames, given, multi_label = reader.finish(labels)
    if frames:
        is_given = ~np.isnan(given).any(axis=1)
        probabilities = np.where(is_given[:, None], given, indicators(labels, frames))
    else:
        frames = list(dict.fromkeys(label for each in labels_of.values() for label in each))
        is_given = np.zeros(len(labels), bool)
        probabilities = indicators(labels, frames).astype(np.float32)
    was_read = is_given | np.array(reader.recorded) | np.fromiter(map(bool, labels), bool)
    if multi_label and not (is_given.any() or any(reader.recorded) or was_read.all()):
        log.warning(
            f"{sheet.name}: {(~was_read).sum():,} row(s) have no prediction, so the counted shares "
            "leave them out. If the model read them and found no frame, write 'No frame' there."
        )
    return PredictedRows(
        sheet.name, dict(values), labels, frames, probabilities, was_read, multi_label
    )


def predict_rows(rows: PredictedRows, model: "AnyFrameModel") -> PredictedRows:
    """The same rows with the predictions that `predict` would write for their texts."""
    has_text = rows.with_text()
    given = np.full((len(rows.labels), len(model.labels)), np.nan)
    given[has_text] = model.probabilities([rows.values["text"][row] for row in has_text])
    return replace(
        rows,
        labels=[tuple(compress(model.labels, chosen)) for chosen in model.choose(given)],
        frames=list(model.labels),
        probabilities=np.nan_to_num(given),
        was_read=~np.isnan(given).any(axis=1),
        multi_label=model.multi_label,
    )
