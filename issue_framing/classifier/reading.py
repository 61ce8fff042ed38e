"""Reading users' posts, and saying what was read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column
from experiment_kit.table_options import Reading
from issue_framing.label_files import LABEL_NAMES, Labels, split_labels

if TYPE_CHECKING:
    from issue_framing.classifier.recipe import Material

TEXT_NAMES = (
    *("text", "sentence", "post", "tweet", "comment", "message", "content", "body"),
    *("full text", "post text", "tweet text", "texts", "seq"),
)
LISTED_LABELS = 20


@dataclass(frozen=True)
class PostReader:
    reading: Reading
    text_column: str | None = None
    label_column: str | None = None
    label_separator: str | None = None

    @property
    def text(self) -> Column:
        return Column("text", TEXT_NAMES, self.text_column, "--text-column")

    def texts(self, path: Path) -> list[str]:
        with self.reading.open(path, [self.text]) as sheet:
            cells = [row.values["text"] for row in sheet]
        if not (texts := list(filter(None, cells))):
            raise InputError(f"{path}: no texts")
        log.info(
            f"{path}: {len(texts):,} texts; "
            f"skipped {len(cells) - len(texts) + sheet.empty_rows:,} empty rows."
        )
        return texts

    def labelled(
        self, path: Path, known: Sequence[str] = (), strict: bool = True
    ) -> list[tuple[str, Labels]]:
        """Rows with a text and a label. If `strict`, and any are `known`, no other is allowed."""
        label = Column("label", LABEL_NAMES, self.label_column, "--label-column")
        with self.reading.open(path, [self.text, label]) as sheet:
            rows = [(row.place, row.values["text"], row.values["label"]) for row in sheet]
        labels = split_labels([cell for _, _, cell in rows], self.label_separator, known)
        posts = []
        for (place, text, _), each in zip(rows, labels, strict=True):
            if strict and known and (unknown := [label for label in each if label not in known]):
                raise InputError(f"{place}: the label {unknown[0]!r} is none of {'; '.join(known)}")
            if text and each:
                posts.append((text, each))
        if not posts:
            raise InputError(f"{path}: no row has both a text and a label")
        counts = Counter(label for _, each in posts for label in each)
        listed = "; ".join(
            f"{label} {count:,}" for label, count in counts.most_common(LISTED_LABELS)
        )
        log.info(
            f"{path}: {len(posts):,} labelled texts in columns {sheet.found['text']!r} and "
            f"{sheet.found['label']!r}; skipped {len(rows) - len(posts):,} with no text or label "
            f"and {sheet.empty_rows:,} empty rows.\n"
            f"{len(counts):,} labels: {listed}{'; …' if len(counts) > LISTED_LABELS else ''}"
        )
        return posts

    def material(
        self,
        labelled: Path | None,
        dev: Path | None,
        auxiliary: Sequence[Path],
        unlabelled: Path | None,
        codebook: dict[str, list[str]],
    ) -> "Material":
        from issue_framing.classifier.recipe import Material, Post
        from issue_framing.classifier.texts import tokens_of

        def posts(path: Path | None, known: Sequence[str] = ()) -> list[Post]:
            rows = self.labelled(path, known) if path else []
            return [Post(tokens_of(text), labels) for text, labels in rows]

        train = posts(labelled, list(codebook))
        labels = sorted({label for post in train for label in post.labels})
        if len(labels) == 1:
            raise InputError(f"{labelled}: every row has the label {labels[0]!r}; two are needed")
        held_out = posts(dev, list(codebook) or labels)
        if held_out:
            seen = {" ".join(post.tokens).lower() for post in train}
            shared = sum(" ".join(post.tokens).lower() in seen for post in held_out)
            log.info(f"{shared:,} of {len(held_out):,} dev texts are also in the training file.")
        target = list(map(tokens_of, self.texts(unlabelled))) if unlabelled else []
        return Material(train, held_out or None, list(map(posts, auxiliary)), target, codebook)
