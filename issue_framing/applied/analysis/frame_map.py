"""Merging and renaming labels, so that two coding schemes can be compared."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, open_sheet, unescape_formula
from issue_framing.applied.labels import Labels, full_name, label_key, means_no_frame, spellings

COLUMNS = (Column("from", ("from", "old")), Column("to", ("to", "new")))


@dataclass(frozen=True)
class FrameMap:
    """New names by old ones. A label that the map does not name stays as it is."""

    names: dict[str, str] = field(default_factory=dict)
    is_table: bool = False  # A table may serve many files, so its labels need not all occur.

    @classmethod
    def read(cls, entries: Iterable[str]) -> "FrameMap":
        """Each entry is `Old=New`, or a table with the columns `from` and `to`."""
        pairs, is_table = [], False
        for entry in entries:
            if "=" in entry and not Path(entry).is_file():
                pairs.append(entry.split("=", 1))
                continue
            is_table = True
            with open_sheet(entry, COLUMNS) as sheet:
                pairs += [[row.values["from"], row.values["to"]] for row in sheet]
        names: dict[str, str] = {}
        for pair in pairs:
            old, new = (unescape_formula(name.strip()) for name in pair)
            if not new or names.setdefault(label_key(old), new) != new:
                raise InputError(f"--map must give {old!r} exactly one new name")
        return cls(names, is_table)

    def among(
        self, labels: Iterable[str], multi_label: bool = False, codebook: Collection[str] = ()
    ) -> Callable[[Iterable[str]], Labels]:
        """Return a function that renames a text's labels, all of which are among `labels`.

        To a multi-label model, `No frame` is not a label but the absence of all labels. An old name
        may shorten a frame of the `codebook`.
        """
        labels = sorted(set(labels))
        names = {label_key(full_name(old, codebook)): new for old, new in self.names.items()}
        if unknown := "; ".join(sorted(names.keys() - map(label_key, labels))):
            message = f"--map names labels that do not occur: {unknown}"
            if not self.is_table:
                raise InputError(f"{message}. The labels are {'; '.join(labels)}")
            log.warning(f"{message}.")
        spelling = spellings(names.values(), [x for x in labels if label_key(x) not in names])
        names = {old: spelling[new] for old, new in names.items()}
        new = {label: names.get(label_key(label), label) for label in labels}
        new = {x: name for x, name in new.items() if not (multi_label and means_no_frame(name))}
        return lambda each: tuple(dict.fromkeys(new[label] for label in each if label in new))
