"""A user's source and target texts, in the places of the paper's news and forum."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from embeddings.tokens import tokenize
from experiment_kit.errors import InputError, log
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import digest, read_json
from experiment_kit.user_files.dev_split import split_off_dev
from experiment_kit.user_files.run_files import OWN_DATA, UserFiles
from issue_framing.data.corpora import (
    FILES,
    SPLITS,
    Corpora,
    Corpus,
    Example,
    Examples,
    bare,
    read_corpus,
)

SOURCE = "source"  # the name of the main task
ROLES = {SOURCE: "training set", "forum": "dev and test sets", "unlabelled": "unlabelled"}


class TableReader(Protocol):
    def labelled(
        self, path: Path, known: Sequence[str] = (), strict: bool = True
    ) -> Sequence[tuple[str, tuple[str, ...]]]: ...

    def texts(self, path: Path) -> list[str]: ...


def has_authors_layout(path: Path) -> bool:
    """Whether this is a JSON file of splits, like the authors', and so already tokenised."""
    try:
        content = read_json(path) if path.suffix.lower() == ".json" else None
    except InputError:  # the reader of tables may make sense of it, or will say what is wrong
        return False
    return isinstance(content, dict) and any(
        isinstance(content.get(split), dict) and "seq" in content[split] for split in SPLITS
    )


def _is_the_users(name: str) -> bool:
    """Any name but those of the paper's auxiliary tasks, which may be the path of a user's task."""
    return name in ROLES or name not in FILES


class UserCorpora(Corpora):
    """The paper's auxiliary tasks still come from the data folder, if a run asks for them."""

    def __init__(
        self, data: DataFolder, files: UserFiles, for_train: TableReader, for_others: TableReader
    ) -> None:
        super().__init__(data)
        self.user_files, self.for_train, self.for_others = files, for_train, for_others
        self.news_files, self.label_names = [], {}
        source, target = self._source_and_target()
        self._read |= {SOURCE: source, "forum": target}
        self.name_suffix = files.name_suffix(self.checksums([SOURCE, "forum"]))

    def __getitem__(self, name: str) -> Corpus:
        if name == "unlabelled":
            return self._unlabelled
        if not _is_the_users(name):
            return super().__getitem__(name)
        if name not in self._read:
            self._read[name] = self._auxiliary_task(Path(name))
        return self._read[name]

    def files(self, names: Iterable[str]) -> list[str]:
        return super().files(name for name in names if not _is_the_users(name))

    def checksums(self, names: Sequence[str]) -> dict[str, str]:
        """A user's files are hashed as they were read, so moving one changes nothing."""
        own = {
            f"your {ROLES.get(name, name)}": digest(vars(self[name]))
            for name in filter(_is_the_users, names)
        }
        return own | super().checksums(names)

    def stand_ins(self, names: Sequence[str]) -> list[str]:
        return [OWN_DATA, *super().stand_ins(names)]

    def _source_and_target(self) -> tuple[Corpus, Corpus]:
        files = self.user_files
        train = self._labelled(files.train, "train", (), self.for_train)
        labels = sorted({label for example in train for label in example.labels})
        if len(labels) < 2:
            raise InputError(
                f"{files.train}: every row has the label {labels[0]!r}; two are needed"
            )
        if files.dev:
            dev = self._labelled(files.dev, "dev", labels, self.for_others)
        else:
            train, dev = self._split(train)
        test = self._labelled(files.test, "test", labels, self.for_others)
        if {bare(x.text) for x in dev} == {bare(x.text) for x in test}:
            raise InputError(
                f"{files.dev}: has the same texts as the test set, on which no model may be "
                "chosen; leave out --dev to split a dev set off the training file"
            )
        unseen = self._unseen_labels(files.dev or files.train, dev, labels)
        unseen |= self._unseen_labels(files.test, test, labels)
        tested = {label for example in test for label in example.labels}
        if absent := [label for label in labels if label not in tested]:
            self.notes.tell(
                f"{files.test}: no text has the label(s) {'; '.join(map(repr, absent[:10]))}. "
                "As in the paper's code, each such label counts as 0 in the macro averages."
            )
        learnt = {bare(example.text) for example in train + dev}
        if shared := sum(bare(example.text) in learnt for example in test):
            self.notes.tell(
                f"{files.test}: {shared:,} of {len(test):,} texts are also in the training or dev "
                "set, so the test scores may be too high."
            )
        return Corpus(tuple(labels), train), Corpus((*labels, *sorted(unseen)), (), dev, test)

    def _auxiliary_task(self, path: Path) -> Corpus:
        train = self._labelled(path, "train", (), self.for_others)
        labels = tuple(sorted({label for example in train for label in example.labels}))
        if len(labels) < 2:
            raise InputError(f"{path}: a task needs at least two labels")
        return Corpus(labels, train)

    def _labelled(
        self, path: Path, split: str, known: Sequence[str], reader: TableReader
    ) -> Examples:
        if has_authors_layout(path):
            rows = getattr(read_corpus(path, [split]), split)
        else:
            raw = reader.labelled(path, known, strict=False)
            rows = [Example(" ".join(tokenize(text)), tuple(labels)) for text, labels in raw]
        kept = tuple(row for row in rows if row.text.strip() and row.labels)
        if not kept:
            raise InputError(f"{path}: no {split} sentence has both a text and a label")
        if dropped := len(rows) - len(kept):
            self.notes.tell(
                f"{path}: left out {dropped:,} {split} sentence(s) with no text or no label."
            )
        return kept

    def _split(self, examples: Examples) -> tuple[Examples, Examples]:
        path = self.user_files.train
        is_dev = split_off_dev([x.labels for x in examples], [bare(x.text) for x in examples], 0)
        train = tuple(x for x, chosen in zip(examples, is_dev, strict=True) if not chosen)
        dev = tuple(x for x, chosen in zip(examples, is_dev, strict=True) if chosen)
        if not dev:
            raise InputError(
                f"{path}: no label has the two texts that splitting off a dev set needs; "
                "give other texts than the test set's with --dev"
            )
        self.notes.tell(
            f"No --dev was given, so {len(dev):,} of the {len(examples):,} texts of {path} were "
            "split off as the dev set. The paper chooses on texts of the target domain instead.",
            logging.INFO,
        )
        return train, dev

    def _unseen_labels(self, path: Path, examples: Examples, known: Sequence[str]) -> set[str]:
        counts = Counter(label for x in examples for label in x.labels if label not in known)
        listed = "; ".join(f"{label!r} ({count:,})" for label, count in counts.most_common(10))
        if not any(label in known for example in examples for label in example.labels):
            raise InputError(
                f"{path}: none of its labels is in the training file. It has {listed}, and the "
                f"training file has {'; '.join(map(repr, known[:10]))}"
            )
        if counts:
            self.notes.tell(
                f"{path}: the training file lacks {len(counts):,} of its labels, which no model "
                f"can predict and which count as errors: {listed}."
            )
        return set(counts)

    @cached_property
    def _unlabelled(self) -> Corpus:
        if not (path := self.user_files.unlabelled):
            raise InputError(
                "the adversary needs texts of the target domain: give them with --unlabelled, "
                "which may name the test file, as only its texts are then read"
            )
        if has_authors_layout(path):
            corpus = read_corpus(path, labelled=False)
            is_target_only = corpus.train and not path.samefile(self.user_files.train)
            rows = corpus.train if is_target_only else corpus.dev + corpus.test
            splits = "train split" if is_target_only else "dev and test splits"
            log.info(f"{path}: the {len(rows):,} unlabelled texts are those of its {splits}.")
            texts = [each.text for each in rows]
        else:
            texts = [" ".join(tokenize(text)) for text in self.for_others.texts(path)]
        if not (examples := tuple(Example(text) for text in texts if text.strip())):
            raise InputError(f"{path}: no texts")
        if {bare(x.text) for x in self[SOURCE].train} <= {bare(x.text) for x in examples}:
            self.notes.tell(
                f"{path}: holds all the training texts too, so the adversary is taught that they "
                "belong to both domains. Give --unlabelled only texts of the target domain."
            )
        return Corpus((), examples)
