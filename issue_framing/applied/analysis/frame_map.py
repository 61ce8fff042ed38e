"""Merging and renaming frames, so that two coding schemes can be compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, open_sheet, unescape_formula
from issue_framing.applied.labels import Labels, full_name_of, is_catch_all, means_no_frame

COLUMNS = (Column("from", ("from", "old")), Column("to", ("to", "new")))


@dataclass(frozen=True)
class FrameMap:
    """New names for frames. A frame that the map does not name stays as it is."""

    names: dict[str, str] = field(default_factory=dict)  # The keys are old names in lower case.

    @classmethod
    def read(cls, entries: Iterable[str]) -> "FrameMap":
        """Each entry is `Old=New`, or a table with the columns `from` and `to`."""
        names: dict[str, str] = {}
        for place, old, new in (pair for entry in entries for pair in _pairs(entry)):
            if not old or not new:
                raise InputError(f"{place}: both the old name and the new one are needed")
            if names.setdefault(old.lower(), new) != new:
                raise InputError(f"{place}: {old!r} has already become {names[old.lower()]!r}")
        return cls(names)

    def among(self, frames: Sequence[str]) -> "FrameMap":
        """Respell the map's names as in `frames`, so that they may be shortened or in any case."""
        distinct = list(dict.fromkeys(frames))
        spelling, names = {frame.lower(): frame for frame in distinct}, {}
        for old, new in self.names.items():
            names[old if old in spelling else (full_name_of(old, distinct) or old).lower()] = new
        if unknown := [old for old in names if old not in spelling]:
            log.warning(f"--map names frames that do not occur: {'; '.join(unknown)}")
        spelling = {key: frame for key, frame in spelling.items() if key not in names}
        for new in dict.fromkeys(names.values()):
            if longer := full_name_of(new, list(spelling.values())):
                log.info(f"--map: {new!r} is read as {longer!r}.")
                spelling[new.lower()] = longer
                names.setdefault(new.lower(), new)
        return FrameMap({x: spelling.setdefault(y.lower(), y) for x, y in names.items()})

    def between(self, gold: Sequence[str], frames: Sequence[str]) -> "FrameMap":
        """The map for a person's labels and a model's frames, in which `Other` is `No frame`.

        The two stay apart if the model has both, or if the user's map names the person's label.
        """
        respelled = self.among([*gold, *frames])
        names = dict(respelled.names)
        for label in filter(is_catch_all, dict.fromkeys(gold)):
            if label in frames or label.lower() in names:
                continue
            alike = filter(is_catch_all if means_no_frame(label) else means_no_frame, frames)
            if frame := next(alike, None):
                log.info(f"The label {label!r} is counted as the model's {frame!r}.")
                [names[label.lower()]] = respelled([frame])
        return FrameMap(names)

    def __call__(self, labels: Iterable[str]) -> Labels:
        return tuple(dict.fromkeys(self.names.get(label.lower(), label) for label in labels))


def _pairs(entry: str) -> list[tuple[str, str, str]]:
    if "=" in entry and not Path(entry).is_file():
        old, _, new = entry.partition("=")
        return [(f"--map {entry!r}", old.strip(), new.strip())]
    with open_sheet(entry, COLUMNS) as sheet:
        return [
            (x.place, unescape_formula(x.values["from"]), unescape_formula(x.values["to"]))
            for x in sheet
        ]
