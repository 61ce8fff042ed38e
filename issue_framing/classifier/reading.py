"""Reading users' posts, and saying what was read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from embeddings.tokens import clean
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions
from experiment_kit.spreadsheets.cells import quoted
from issue_framing.classifier.codebook import Codebook
from issue_framing.classifier.inputs import Post, TrainingData
from issue_framing.classifier.label_kinds import check_label_count, is_catch_all
from issue_framing.classifier.texts import canonical_text, tokens_of
from issue_framing.data.label_files import SAMPLE_KEY, VERDICT, labels_of_rows
from issue_framing.data.labels import FULLER_TEXT_NAMES, LABEL_NAMES, TEXT_NAMES, Labels

LISTED_LABELS = 20
# Unless the texts are few, a column with nearly a label for each holds something else.
FEW_TEXTS, MOST_LABELS_A_TEXT = 8, 0.8
TEXT = Column("text", TEXT_NAMES, option="--text-column", fuller=FULLER_TEXT_NAMES)
LABEL = Column("label", LABEL_NAMES, option="--label-column")


@dataclass(frozen=True)
class PostReader:
    reading: ReaderOptions
    text: Column = TEXT
    label: Column = LABEL
    label_separator: str | None = None

    @classmethod
    def from_options(
        cls,
        reading: ReaderOptions,
        text_column: str | None,
        label_column: str | None,
        label_separator: str | None,
    ) -> "PostReader":
        text, label = replace(TEXT, chosen=text_column), replace(LABEL, chosen=label_column)
        return cls(reading, text, label, label_separator)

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
        log.info(
            f"{path}: {len(texts):,} texts in column {sheet.found['text']!r}; "
            f"skipped {len(cells) - len(texts) + sheet.empty_rows:,} empty rows and placeholders."
        )
        return texts

    def labelled(
        self, path: Path, known: Sequence[str] = (), strict: bool = True, scoring: bool = False
    ) -> list[tuple[str, Labels]]:
        """Rows with a text and a label. If `strict`, and any are `known`, no other is allowed."""
        with self.reading.open(path, [self.text, self.label, VERDICT, SAMPLE_KEY]) as sheet:
            rows = [replace(row, cells=[]) for row in sheet]
        if scoring and any(row.values.get("key", "").startswith("uncertain") for row in rows):
            raise InputError(
                f"{path}: drawn with --uncertain, so its scores would be too low; train on it, "
                "and draw another without --uncertain"
            )
        labels = labels_of_rows(sheet, rows, known, self.label_separator)
        posts = []
        for row, each in zip(rows, labels, strict=True):
            place, text = row.place, row.values["text"]
            unknown = [label for label in each if label not in known] if strict and known else []
            if unknown := [label for label in unknown if not is_catch_all(label)]:
                raise InputError(f"{place}: the label {unknown[0]!r} is none of {'; '.join(known)}")
            if each and clean(text):
                posts.append((text, each))
        if not posts:
            raise InputError(f"{path}: no row has both a text and a label")
        counts = Counter(label for _, each in posts for label in each)
        new = counts.keys() - set(known)
        lone = sum(counts[label] == 1 for label in new)
        if len(posts) >= FEW_TEXTS and min(len(new), 2 * lone) >= MOST_LABELS_A_TEXT * len(posts):
            raise InputError(
                f"{path}: column {sheet.found['label']!r} has {len(new):,} different labels for "
                f"{len(posts):,} texts, such as {quoted(min(new))}; check {self.label.option} and "
                "--label-separator, or label several texts for each"
            )
        check_label_count(str(path), len(counts))
        listed = "; ".join(f"{label} {n:,}" for label, n in counts.most_common(LISTED_LABELS))
        log.info(
            f"{path}: {len(posts):,} labelled texts in columns {sheet.found['text']!r} and "
            f"{sheet.found['label']!r}; skipped {len(rows) - len(posts):,} with no text or label "
            f"and {sheet.empty_rows:,} empty rows.\n"
            f"{len(counts):,} labels: {listed}{'; …' if len(counts) > LISTED_LABELS else ''}"
        )
        return posts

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
        train, others = self.posts(labelled, list(codebook)), self.for_other_files()
        labels = sorted({label for post in train for label in post.labels})
        if len(labels) == 1:
            raise InputError(f"{labelled}: every row has the label {labels[0]!r}; two are needed")
        if held_out := others.posts(dev, list(codebook) or labels):
            seen = {canonical_text(post.tokens) for post in train}
            shared = sum(canonical_text(post.tokens) in seen for post in held_out)
            log.info(f"{shared:,} of {len(held_out):,} dev texts are also in the training file.")
        target = (others if labelled else self).texts(unlabelled) if unlabelled else []
        column = replace(others.label, chosen=auxiliary_label, option="--auxiliary-label-column")
        tasks = list(map(replace(others, label=column).posts, auxiliary))
        return TrainingData(train, held_out or None, tasks, list(map(tokens_of, target)), codebook)
