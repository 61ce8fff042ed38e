"""The paper's data sets, as tokenised sentences with their labels."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from experiment_kit.errors import InputError, Notes
from experiment_kit.storage.corpus_files import json_rows
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import read_json

# In the authors' class order, which sorts the codes as strings.
FRAME_NAMES = {"1": "Economic", "13": "Political", "5": "Legality", "6": "Policy", "7": "Crime"}
FRAMES = tuple(FRAME_NAMES)
SPLITS = ("train", "dev", "test")
FILES = {
    "forum": "framing/dev_test.json",
    "tweets": "framing/splits_80_20_notest.json",
    "quality": "framing/dialogue_slidermean_binary.json",
    "unlabelled": "framing/dialogue_unlabeled.json",
}
NEWS_ISSUES = ("immigration", "smoking", "tobacco", "samesex")


class Example(NamedTuple):
    text: str  # tokens between single spaces
    labels: tuple[str, ...] = ()


Examples = tuple[Example, ...]


@dataclass(frozen=True)
class Corpus:
    labels: tuple[str, ...]
    train: Examples = ()
    dev: Examples = ()
    test: Examples = ()

    def only(self, labels: Sequence[str]) -> "Corpus":
        """Drop all other labels, and then the sentences left with none."""

        def filtered(examples: Examples) -> Examples:
            kept = (Example(text, tuple(x for x in gold if x in labels)) for text, gold in examples)
            return tuple(example for example in kept if example.labels)

        return Corpus(tuple(labels), *(filtered(getattr(self, split)) for split in SPLITS))

    def without(self, texts: Collection[str]) -> "Corpus":
        """Drop from the training set the sentences whose `bare` form is in `texts`."""
        return replace(self, train=tuple(x for x in self.train if bare(x.text) not in texts))


def bare(text: str) -> str:
    """What two copies of a sentence share, however they were cased or tokenised."""
    return "".join(filter(str.isalnum, text.lower())) or text


def join(corpora: Iterable[Corpus]) -> Corpus:
    parts = list(corpora)
    labels = tuple(sorted({label for part in parts for label in part.labels}))
    return Corpus(labels, *(sum((getattr(part, split) for part in parts), ()) for split in SPLITS))


def union(corpora: Sequence[Corpus]) -> Corpus:
    """The authors keep several splits of the same news, so a sentence counts in its first file."""
    seen: set[str] = set()
    parts = []
    for split in SPLITS:
        for corpus in corpora:
            examples = getattr(corpus, split)
            parts.append(
                Corpus(corpus.labels, **{split: tuple(x for x in examples if x.text not in seen)})
            )
            seen.update(example.text for example in examples)
    return join(parts) if len(corpora) > 1 else corpora[0]


def read_corpus(path: Path, needs: Sequence[str] = (), *, labelled: bool = True) -> Corpus:
    """Read one of the authors' split files, or the output of `prepare-mfc`."""
    if path.suffix == ".jsonl":
        rows = json_rows(path)
        train = tuple(_example(at, row.get("text"), row.get("labels")) for at, row in rows)
        splits = {"train": train}
        declared: Any = []
    else:
        content = read_json(path)
        if not isinstance(content, dict) or not set(SPLITS) & set(content):
            raise InputError(f"{path}: expected an object with a train, dev or test split")
        splits = {x: _split(f"{path}, {x}", content[x], labelled) for x in SPLITS if x in content}
        declared = content.get("labelset") or content.get("train", {}).get("labelset") or []
    for split in needs:
        if not splits.get(split):
            raise InputError(f"{path}, {split}: no sentences")
    seen = {label for examples in splits.values() for _, labels in examples for label in labels}
    if not isinstance(declared, list):
        raise InputError(f"{path}, labelset: expected a list")
    return Corpus(tuple(sorted(seen | set(map(str, declared)))), **splits)


def _split(place: str, split: Any, labelled: bool) -> Examples:
    texts = split.get("seq") if isinstance(split, dict) else None
    if not isinstance(texts, list):
        raise InputError(f'{place}: expected a list of sentences under "seq"')
    labels = split.get("label", []) if labelled else [[] for _ in texts]
    if not isinstance(labels, list) or len(labels) != len(texts):
        raise InputError(f'{place}: "label" is not a list with one entry for each sentence')
    pairs = enumerate(zip(texts, labels, strict=True), 1)
    return tuple(_example(f"{place}, sentence {number}", *pair) for number, pair in pairs)


def _example(place: str, text: Any, labels: Any) -> Example:
    if not isinstance(text, str):
        raise InputError(f"{place}: the text is missing or not a string")
    if not isinstance(labels, list) or not all(isinstance(label, str | int) for label in labels):
        raise InputError(f"{place}: the labels are missing or not a list of codes")
    return Example(text, tuple(map(str, labels)))


class Corpora:
    """The data sets of a data folder, each read when it is first needed."""

    label_names: Mapping[str, str] = FRAME_NAMES  # for the labels that are codes
    name_suffix = ""  # for the names of experiments on this data

    def __init__(self, data: DataFolder) -> None:
        self.data = data
        self.notes = Notes()
        self._read: dict[str, Corpus] = {}

    def checksums(self, names: Sequence[str]) -> dict[str, str]:
        return self.data.checksums(self.files(names))

    def stand_ins(self, names: Sequence[str]) -> list[str]:
        return self.data.stand_ins(self.files(names))

    @cached_property
    def news_files(self) -> list[str]:
        """The output of `prepare-mfc`, else the authors' split files, if the user has either."""
        folder = self.data / "framing"
        found = sorted(folder.glob("*.jsonl")) or [
            path
            for path in sorted(folder.rglob("*.json"))
            if any(issue in str(path.relative_to(folder)).lower() for issue in NEWS_ISSUES)
            and "tweet" not in str(path.relative_to(folder)).lower()  # joined with the tweets
        ]
        return [str(path.relative_to(self.data.root)) for path in found]

    def files(self, names: Iterable[str]) -> list[str]:
        groups = (self.news_files if name == "news" else [FILES.get(name, name)] for name in names)
        return [file for group in groups for file in group]

    def unfiltered(self, name: str) -> Corpus:
        if name not in self._read:
            needs = ("dev", "test") if name == "forum" else ("train",)
            paths, labelled = [self.data / x for x in self.files([name])], name != "unlabelled"
            self._read[name] = union([read_corpus(x, needs, labelled=labelled) for x in paths])
        return self._read[name]

    def __getitem__(self, name: str) -> Corpus:
        corpus = self.unfiltered(name)
        if name == "unlabelled":
            return corpus
        corpus = corpus.only(corpus.labels if name == "quality" else FRAMES)
        if not (corpus.dev and corpus.test if name == "forum" else corpus.train):
            path = self.data / self.files([name])[0]
            labels = ", ".join(corpus.labels)
            raise InputError(f"{path}: no sentence has one of the labels {labels}")
        if name != "quality":
            self._tell_of_other_labels(name, corpus)
        return corpus

    def _tell_of_other_labels(self, name: str, kept: Corpus) -> None:
        """The paper drops them on purpose, but a user's file in the same layout may need them."""
        whole, files = self.unfiltered(name), self.files([name])
        before, after = whole.train + whole.dev + whole.test, kept.train + kept.dev + kept.test
        others = sorted({label for each in before for label in each.labels} - set(FRAMES))
        if before == after or self.data.is_sample:
            return
        if name == "news" or self.data.stand_ins(files):
            frames = ", ".join(f"{code} is {frame}" for code, frame in FRAME_NAMES.items())
            dropped = f"the labels {', '.join(others[:20])} were dropped, and " if others else ""
            self.notes.tell(
                f"{self.data / files[0]}: {dropped}{len(before) - len(after):,} of {len(before):,} "
                f"sentences were left out, as a data folder is read with the paper's five frames "
                f"({frames}). To keep your own labels, give your files with --train and --test.",
                logging.INFO if name == "news" else logging.WARNING,
            )

    def evaluation_texts(self) -> set[str]:
        forum = self.unfiltered("forum")
        return {bare(example.text) for example in forum.dev + forum.test}
