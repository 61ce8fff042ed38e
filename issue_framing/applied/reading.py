"""Reading users' texts and labels from their files, and saying what was read."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.cells import quoted
from experiment_kit.user_files.cleaning import clean
from issue_framing.applied.classifier.codebook import Codebook
from issue_framing.applied.classifier.inputs import Post, TrainingData
from issue_framing.applied.classifier.texts import tokens_of
from issue_framing.applied.label_files import (
    SAMPLE_KEY,
    VERDICT,
    labels_of_columns,
    labels_of_rows,
)
from issue_framing.applied.labels import (
    FULLER_TEXT_NAMES,
    LABEL_NAMES,
    TEXT_NAMES,
    Labels,
    check_label_count,
    respelled,
    with_full_names,
)

LISTED_LABELS = 20
# Unless the texts are few, a column with nearly a label for each text holds something else.
FEW_TEXTS, MOST_LABELS_A_TEXT = 8, 0.8
TEXT = Column("text", TEXT_NAMES, option="--text-column", fuller=FULLER_TEXT_NAMES)
LABEL = Column("label", LABEL_NAMES, option="--label-column")


class TextRow(NamedTuple):
    place: str
    text: str
    labels: Labels
    key: str  # if the file is a sheet from `sample`


@dataclass(frozen=True)
class PostReader:
    reading: ReaderOptions
    text: Column = TEXT
    label: Column = LABEL
    label_separator: str | None = None
    one_hot: tuple[Column, ...] = ()  # in place of `label`, a column of 0 and 1 for each label

    @classmethod
    def from_options(
        cls,
        reading: ReaderOptions,
        text_column: str | None,
        label_column: str | Sequence[str] | None,
        label_separator: str | None,
    ) -> "PostReader":
        """If `label_column` names several columns, each stands for one label."""
        names: Sequence[str | None]
        names = [label_column] if isinstance(label_column, str) else label_column or [None]
        text = replace(TEXT, chosen=text_column)
        if len(names) == 1:
            return cls(reading, text, replace(LABEL, chosen=names[0]), label_separator)
        if label_separator:
            raise InputError("with a column for each label, --label-separator is of no use")
        columns = (replace(LABEL, role=f"label {x}", chosen=x) for x in dict.fromkeys(names))
        return cls(reading, text, one_hot=tuple(columns))

    def for_other_files(self) -> "PostReader":
        """The columns that the user named for the main file may have their usual names here."""
        text, label = (
            replace(x, chosen=None, chosen_elsewhere=x.chosen) for x in (self.text, self.label)
        )
        return replace(self, text=text, label=label)

    def texts(self, path: Path) -> list[str]:
        with self.reading.open(path, [self.text]) as sheet:
            texts = list(filter(clean, (row.values["text"] for row in sheet)))
        if not texts:
            raise InputError(f"{path}: no texts")
        log.info(f"{path}: {len(texts):,} texts.")
        return texts

    def labelled(self, path: Path, known: Sequence[str] = ()) -> list[tuple[str, Labels]]:
        """Return the rows that have a text and a label, spelled as in `known` where it is known."""
        return [(row.text, row.labels) for row in self.rows(path, known) if row.labels]

    def rows(
        self, path: Path, known: Sequence[str] = (), codebook: Collection[str] = ()
    ) -> list[TextRow]:
        """Return the rows that have a text. A label may shorten a frame of the `codebook`."""
        wanted, known = self.one_hot or [self.label], [*codebook, *known]
        with self.reading.open(path, [self.text, *wanted, VERDICT, SAMPLE_KEY]) as sheet:
            rows = [replace(row, cells=[]) for row in sheet]
        if self.one_hot:
            labels = respelled(labels_of_columns(sheet, rows, wanted, self.reading.missing), known)
        else:
            labels = labels_of_rows(
                rows, "label", known, self.reading.missing, self.label_separator
            )
        found = [
            TextRow(row.place, row.values["text"], each, row.values.get("key", ""))
            for row, each in zip(rows, with_full_names(labels, codebook), strict=True)
            if clean(row.values["text"])
        ]
        if not (labelled := [row for row in found if row.labels]):
            raise InputError(f"{path}: no row has both a text and a label")
        _report_labels(path, labelled, known)
        return found

    def training_data(
        self,
        labelled: Path | None,
        dev: Path | None,
        unlabelled: Path | None,
        auxiliary: Sequence[Path],
        auxiliary_label: str | None,
        codebook: Codebook,
    ) -> TrainingData:
        """Read all the files that `train` was given."""
        others = self.for_other_files()
        texts = (others if labelled else self).texts(unlabelled) if unlabelled else []
        rows = self.rows(labelled, codebook=codebook) if labelled else []
        if codebook:
            given = set(texts)
            texts += [row.text for row in rows if not row.labels and row.text not in given]
        known = sorted({label for row in rows for label in row.labels})
        held_out = _posts(others.rows(dev, known, codebook)) if dev else None
        column = replace(others.label, chosen=auxiliary_label, option="--auxiliary-label-column")
        tasks = [_posts(replace(others, label=column, one_hot=()).rows(x)) for x in auxiliary]
        return TrainingData(_posts(rows), held_out, tasks, list(map(tokens_of, texts)), codebook)


def _posts(rows: Sequence[TextRow]) -> list[Post]:
    return [Post(tokens_of(row.text), row.labels) for row in rows if row.labels]


def _report_labels(path: Path, rows: Sequence[TextRow], known: Collection[str]) -> None:
    """Count the labels, and name those that have one example. They are often typing errors."""
    counts = Counter(label for row in rows for label in row.labels)
    lone = [(row.place, x) for row in rows for x in row.labels if counts[x] == 1 and x not in known]
    if len(rows) >= FEW_TEXTS and len(lone) >= MOST_LABELS_A_TEXT * len(rows):
        raise InputError(
            f"{path}: {len(counts):,} different labels for {len(rows):,} texts; check "
            "--label-column and --label-separator, or label several texts for each"
        )
    check_label_count(str(path), len(counts))
    for place, label in lone[:LISTED_LABELS]:
        log.warning(f"{place}: the label {quoted(label)} has only one example. Is it mistyped?")
    listed = "; ".join(f"{label} {count:,}" for label, count in counts.most_common(LISTED_LABELS))
    log.info(f"{path}: {len(rows):,} labelled texts. The commonest labels are: {listed}")
