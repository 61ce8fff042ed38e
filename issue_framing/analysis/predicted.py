"""Reading the output of `predict` back."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from experiment_kit.spreadsheets import Row, Sheet
from experiment_kit.spreadsheets.cells import is_placeholder
from issue_framing.analysis.frame_map import FrameMap
from issue_framing.classifier.label_kinds import indicators, means_no_frame
from issue_framing.data.labels import OUR_PREDICTIONS, Labels, labels_in
from issue_framing.data.probability_columns import are_multi_label, probability, probability_columns


@dataclass(frozen=True)
class PredictedRows:
    name: str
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

    def doubt(self) -> np.ndarray:
        """From 0 to 1: how near the two likeliest frames are, or any one frame is to a half."""
        if self.multi_label or len(self.frames) < 2:
            return 1 - 2 * np.abs(self.probabilities - 0.5).min(axis=1, initial=0.5)
        second, best = np.sort(self.probabilities)[:, -2:].T
        return np.where(self.was_read, 1 - best + second, 0)

    def mapped(self, frame_map: FrameMap) -> "PredictedRows":
        """A merged frame has the sum of its parts' probabilities."""

        def renamed(labels: Iterable[str]) -> Labels:
            return only_frames(frame_map(labels)) if self.multi_label else frame_map(labels)

        frames = list(renamed(self.frames))
        merging = indicators([renamed([frame]) for frame in self.frames], frames)
        merged = {each: renamed(each) for each in set(self.labels)}
        labels, probabilities = [merged[x] for x in self.labels], self.probabilities @ merging
        return replace(self, labels=labels, frames=frames, probabilities=probabilities.clip(max=1))


def only_frames(labels: Labels) -> Labels:
    """To a multi-label model, `No frame` is no label but the absence of all."""
    return tuple(label for label in labels if not means_no_frame(label))


def read_predicted(sheet: Sheet, rows: Iterable[Row]) -> PredictedRows:
    """The role `frame` holds the predictions, if the sheet has any."""
    column = sheet.found.get("frame", "")
    positions = probability_columns(sheet.header, column) if column else {}
    values: dict[str, list[str]] = defaultdict(list)
    numbers = array("f")
    for row in rows:
        for role, value in ({"frame": ""} | row.values).items():
            values[role].append(value)
        numbers.extend(probability(row.cells[position]) for position in positions.values())
    cells = list(dict.fromkeys(values["frame"]))
    labels_of = dict(zip(cells, labels_in(column, cells, (), sheet.header), strict=True))
    labels = [labels_of[cell] for cell in values["frame"]]
    frames = list(dict.fromkeys(label for each in labels_of.values() for label in each))
    given = np.array(numbers).reshape(len(labels), len(positions))
    if positions and set(frames) <= set(positions):
        frames, is_given = list(positions), ~np.isnan(given).any(axis=1)
        probabilities = np.where(is_given[:, None], given, indicators(labels, frames))
    else:
        is_given = np.zeros(len(labels), bool)
        probabilities = indicators(labels, frames).astype(np.float32)
    was_read = is_given | np.fromiter(map(bool, labels), bool)
    multi_label = column in OUR_PREDICTIONS and are_multi_label(probabilities[was_read])
    return PredictedRows(
        sheet.name, dict(values), labels, frames, probabilities, was_read, multi_label
    )
