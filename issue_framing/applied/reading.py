"""Reading users' texts and labels from their files, and saying what was read."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from embeddings.tokens import clean
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.cells import quoted
from issue_framing.applied.classifier.codebook import Codebook
from issue_framing.applied.classifier.inputs import Post, TrainingData
from issue_framing.applied.classifier.texts import canonical_text, tokens_of
from issue_framing.applied.label_files import (
    SAMPLE_KEY,
    VERDICT,
    indicator_columns,
    labels_of_columns,
    labels_of_rows,
)
from issue_framing.applied.labels import (
    FULLER_TEXT_NAMES,
    LABEL_NAMES,
    NO_SEPARATOR,
    TEXT_NAMES,
    Labels,
    check_label_count,
    is_catch_all,
    means_no_frame,
    split_labels,
)

LISTED_LABELS, LISTED_DOUBTS = 20, 5
# A label looks mistyped if it is this similar to one that is at least this many times as common.
TYPO_SIMILARITY, TYPO_RARITY = 0.85, 3
# Unless the texts are few, a column with nearly a label for each text holds something else.
FEW_TEXTS, MOST_LABELS_A_TEXT = 8, 0.8
GROUP_IN_KEY = re.compile(r"-g\d+n\d+-")  # as `sample --by` writes it
TEXT = Column("text", TEXT_NAMES, option="--text-column", fuller=FULLER_TEXT_NAMES)
LABEL = Column("label", LABEL_NAMES, option="--label-column")


@dataclass(frozen=True)
class PostReader:
    reading: ReaderOptions
    text: Column = TEXT
    label: Column = LABEL
    label_separator: str | None = None
    one_hot: tuple[str, ...] = ()  # in place of `label`, a column of 0 and 1 for each label

    @classmethod
    def from_options(
        cls,
        reading: ReaderOptions,
        text_column: str | None,
        label_column: str | Sequence[str] | None,
        label_separator: str | None,
    ) -> "PostReader":
        """If `label_column` names several columns, each stands for one label."""
        names = [label_column] if isinstance(label_column, str) else label_column or []
        names = list(dict.fromkeys(names))
        text = replace(TEXT, chosen=text_column)
        if len(names) > 1:
            return cls(reading, text, one_hot=tuple(names))
        return cls(reading, text, replace(LABEL, chosen=next(iter(names), None)), label_separator)

    def for_other_files(self) -> "PostReader":
        """The columns that the user named for the main file may have their usual names here."""

        def lenient(column: Column) -> Column:
            names = (*filter(None, [column.chosen]), *column.names)
            return replace(column, names=names, chosen=None)

        return replace(self, text=lenient(self.text), label=lenient(self.label))

    def texts(self, path: Path) -> list[str]:
        with self.reading.open(path, [self.text]) as sheet:
            cells = [row.values["text"] for row in sheet]
        if not (texts := list(filter(clean, cells))):
            raise InputError(f"{path}: no texts")
        log.info(f"{path}: {len(texts):,} texts in column {sheet.found['text']!r}.")
        if skipped := len(cells) - len(texts):
            log.warning(f"{path}: skipped {skipped:,} row(s) with no text.")
        return texts

    def labelled(
        self, path: Path, known: Sequence[str] = (), strict: bool = True, scoring: bool = False
    ) -> list[tuple[str, Labels]]:
        """Return the rows that have a text and a label.

        If any labels are `known`, then `strict` refuses all others. With `scoring`, a sheet that
        is no random sample is refused.
        """
        rows = self._rows_with_text(path, known, strict, scoring)
        if skipped := sum(not labels for _, labels in rows):
            log.warning(f"{path}: skipped {skipped:,} row(s) with no label.")
        return [(text, labels) for text, labels in rows if labels]

    def _rows_with_text(
        self, path: Path, known: Sequence[str], strict: bool = True, scoring: bool = False
    ) -> list[tuple[str, Labels]]:
        wanted = indicator_columns(self.one_hot) or [self.label]
        with self.reading.open(path, [self.text, *wanted, VERDICT, SAMPLE_KEY]) as sheet:
            rows = [replace(row, cells=[]) for row in sheet]
        if scoring and any(row.values.get("key", "").startswith("uncertain") for row in rows):
            raise InputError(
                f"{path}: drawn with --uncertain, so its scores would be too low; train on it, "
                "and draw another without --uncertain"
            )
        if scoring and any(GROUP_IN_KEY.search(row.values.get("key", "")) for row in rows):
            log.warning(
                f"{path}: drawn with --by, so in these scores a small group weighs as much as a "
                "large one. For the scores on all your texts, draw a sample without --by."
            )
        columns = [sheet.found[column.role] for column in wanted]
        if self.one_hot:
            labels = _as_known(labels_of_columns(sheet, rows, self.one_hot), known)
        else:
            labels = labels_of_rows(sheet, rows, known, self.label_separator)
        if strict:
            labels = _with_one_catch_all(labels, known)
        found, labelled = [], []
        for row, each in zip(rows, labels, strict=True):
            for label in each if strict and known else ():
                if label not in known and not is_catch_all(label):
                    raise InputError(
                        f"{row.place}: the label {label!r} is none of {'; '.join(known)}"
                    )
            if clean(row.values["text"]):
                found.append((row.values["text"], each))
                if each:
                    labelled.append((row.place, each))
        if not labelled:
            raise InputError(f"{path}: no row has both a text and a label")
        counts = Counter(label for _, each in labelled for label in each)
        if not self.one_hot:
            self._check_are_labels(path, columns[0], counts, len(labelled), known)
            warn_of_doubtful_labels(labelled, known, heading=columns[0])
        listed = "; ".join(f"{label} {n:,}" for label, n in counts.most_common(LISTED_LABELS))
        if len(counts) > LISTED_LABELS:
            listed += "; …"
        log.info(
            f"{path}: {len(labelled):,} labelled texts in columns {sheet.found['text']!r} and "
            f"{', '.join(map(repr, columns))}.\n{len(counts):,} labels: {listed}"
        )
        if skipped := len(rows) - len(found):
            log.warning(f"{path}: skipped {skipped:,} row(s) with no text.")
        return found

    def _check_are_labels(
        self, path: Path, column: str, counts: Counter[str], texts: int, known: Sequence[str]
    ) -> None:
        new = counts.keys() - set(known)
        lone = sum(counts[label] == 1 for label in new)
        if texts >= FEW_TEXTS and min(len(new), 2 * lone) >= MOST_LABELS_A_TEXT * texts:
            raise InputError(
                f"{path}: column {column!r} has {len(new):,} different labels for "
                f"{texts:,} texts, such as {quoted(min(new))}; check {self.label.option} and "
                "--label-separator, or label several texts for each"
            )
        check_label_count(str(path), len(counts))

    def posts(self, path: Path | None, known: Sequence[str] = ()) -> list[Post]:
        rows = self.labelled(path, known) if path else []
        return [Post(tokens_of(text), labels) for text, labels in rows]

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
        if labelled and codebook:
            rows = self._rows_with_text(labelled, list(codebook))
            train = [Post(tokens_of(text), labels) for text, labels in rows if labels]
            if len(train) < len(rows):
                log.info(f"{labelled}: its rows with no label serve as unlabelled texts.")
                given = set(texts)
                texts += [text for text, labels in rows if not labels and text not in given]
        else:
            train = self.posts(labelled)
        labels = sorted({label for post in train for label in post.labels})
        if len(labels) == 1 and not codebook:
            raise InputError(f"{labelled}: every row has the label {labels[0]!r}; two are needed")
        if held_out := others.posts(dev, list(codebook) or labels):
            seen = {canonical_text(post.tokens) for post in train}
            shared = sum(canonical_text(post.tokens) in seen for post in held_out)
            log.info(f"{shared:,} of {len(held_out):,} dev texts are also in the training file.")
        column = replace(others.label, chosen=auxiliary_label, option="--auxiliary-label-column")
        tasks = list(map(replace(others, label=column, one_hot=()).posts, auxiliary))
        return TrainingData(train, held_out or None, tasks, list(map(tokens_of, texts)), codebook)

    material = training_data  # its name in release 1.0.0


def _as_known(labels: Sequence[Labels], known: Sequence[str]) -> list[Labels]:
    """Spell the names of columns as the known labels are spelled."""
    names = sorted({name for each in labels for name in each})
    spelling = dict(zip(names, split_labels(names, NO_SEPARATOR, known), strict=True))
    return [tuple(label for name in each for label in spelling[name]) for each in labels]


def _with_one_catch_all(labels: list[Labels], known: Sequence[str]) -> list[Labels]:
    """Read `No frame` as the known `Other`, or the reverse, as `evaluate` and `summarize` do."""
    names = {}
    for label in sorted({x for each in labels for x in each if is_catch_all(x)} - set(known)):
        alike = filter(is_catch_all if means_no_frame(label) else means_no_frame, known)
        if frame := next(alike, None):
            log.info(f"The label {label!r} is read as {frame!r}.")
            names[label] = frame
    return [tuple(dict.fromkeys(names.get(label, label) for label in each)) for each in labels]


def warn_of_doubtful_labels(
    labelled: Sequence[tuple[str, Labels]], known: Collection[str], heading: str | None = None
) -> None:
    """Name the labels that may be typing errors or further header rows, each with its place."""
    counts = Counter(label for _, labels in labelled for label in labels)
    check_label_count("the training examples", len(counts))  # before comparing all pairs
    first_places: dict[str, str] = {}
    for place, labels in labelled:
        for label in labels:
            if label not in known and not is_catch_all(label):
                first_places.setdefault(label, place)
    doubts = []
    for label, place in first_places.items():
        if heading and label.lower() == heading.lower():
            doubts.append(f"{place}: the label {quoted(label)} repeats the column's name.")
        elif counts[label] == 1:
            doubts.append(f"{place}: the label {quoted(label)} has only one example.")
        elif meant := _commoner_spelling(label, counts):
            doubts.append(f"{place}: the label {quoted(label)} is very like {quoted(meant)}.")
    if doubts:
        more = len(doubts) - LISTED_DOUBTS
        ending = f"{more:,} more labels are doubtful. " if more > 0 else ""
        advice = "Check for a typing error or an extra header row."
        log.warning("\n".join([*doubts[:LISTED_DOUBTS], ending + advice]))


def _commoner_spelling(label: str, counts: Counter[str]) -> str | None:
    """Labels with different digits, such as `Topic 11` and `Topic 12`, are meant to differ."""
    commoner = [
        other
        for other, count in counts.items()
        if count >= TYPO_RARITY * counts[label]
        and re.findall(r"\d", other) == re.findall(r"\d", label)
    ]
    return next(iter(get_close_matches(label, commoner, 1, TYPO_SIMILARITY)), None)
