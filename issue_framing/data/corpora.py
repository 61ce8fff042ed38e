"""The paper's data sets, as tokenised sentences with their labels."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product, starmap
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import category

from experiment_kit.errors import InputError, log
from experiment_kit.storage.corpus_files import json_rows
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import digest, expecting, read_json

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
SOURCE = "source"  # the main task, if it is the user's own
ROLES = {SOURCE: "training set", "forum": "dev and test sets", "unlabelled": "unlabelled"}
# The authors also keep files in which the news is joined with the tweets.
NEWS_SPLIT = re.compile("(?!.*tweet).*(immigration|smoking|tobacco|samesex)", re.IGNORECASE)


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


def bare(text: str) -> str:
    """What two copies of a sentence share, however they were cased or tokenised."""
    return "".join(x for x in text.lower() if category(x)[0] in "LMN") or text


def join(corpora: Iterable[Corpus]) -> Corpus:
    parts = list(corpora)
    labels = tuple(sorted({label for part in parts for label in part.labels}))
    return Corpus(labels, *(sum((getattr(part, split) for part in parts), ()) for split in SPLITS))


def union(corpora: Sequence[Corpus]) -> Corpus:
    """The authors keep several splits of the same news, so a sentence counts in its first file."""
    splits: dict[str, Examples] = dict.fromkeys(SPLITS, ())
    for split, corpus in product(SPLITS, corpora):
        seen = {example.text for examples in splits.values() for example in examples}
        splits[split] += tuple(x for x in getattr(corpus, split) if x.text not in seen)
    return Corpus(join(corpora).labels, **splits)


def read_corpus(path: Path, needs: Sequence[str] = (), *, labelled: bool = True) -> Corpus:
    """Read one of the authors' split files, or the output of `prepare-mfc`."""
    with expecting(f"{path}: not laid out like the authors' files"):
        if path.suffix == ".jsonl":
            content = {}
            splits = {"train": tuple(_example(x["text"], x["labels"]) for _, x in json_rows(path))}
        else:
            content = read_json(path)
            splits = {x: _split(content[x], labelled) for x in SPLITS if x in content}
        declared = content.get("labelset") or content.get("train", {}).get("labelset", ())
    for split in needs:
        if not splits.get(split):
            raise InputError(f"{path}, {split}: no sentences")
    seen = {label for examples in splits.values() for _, labels in examples for label in labels}
    return Corpus(tuple(sorted(seen | set(map(str, declared)))), **splits)


def _split(split: dict[str, Any], labelled: bool) -> Examples:
    if not labelled:
        return tuple(map(Example, split["seq"]))
    return tuple(starmap(_example, zip(split["seq"], split["label"], strict=True)))


def _example(text: str, labels: Any) -> Example:
    if not isinstance(text, str) or not isinstance(labels, list):  # "13" would be two frames
        raise TypeError("each sentence must be a string, and its labels a list")
    return Example(text, tuple(map(str, labels)))


class Corpora:
    """The data sets of a data folder, each read when it is first needed.

    `own` has a user's corpora: auxiliary tasks, and perhaps `SOURCE`, "forum" and "unlabelled".
    """

    def __init__(self, data: DataFolder, own: Mapping[str, Corpus] | None = None) -> None:
        self.data, self.own = data, own or {}
        self.unfiltered, self._prepared = cache(self._read), cache(self._prepare)

    def __getitem__(self, name: str) -> Corpus:
        return self._prepared(name)

    @cached_property
    def news_files(self) -> list[str]:
        """The output of `prepare-mfc`, else the authors' split files, if the user has either."""
        if SOURCE in self.own:
            return []
        prepared, others = (
            [str(path.relative_to(self.data.root)) for path in sorted(self.data.root.glob(pattern))]
            for pattern in ("framing/*.jsonl", "framing/**/*.json")
        )
        return prepared or list(filter(NEWS_SPLIT.match, others))

    def files(self, names: Iterable[str]) -> list[str]:
        groups = (
            self.news_files if x == "news" else [FILES[x]] for x in names if x not in self.own
        )
        return [file for group in groups for file in group]

    def checksums(self, names: Sequence[str]) -> dict[str, str]:
        """A user's corpora are hashed as they were read, so moving a file changes nothing."""
        own = {f"your {ROLES.get(x, x)}": digest(vars(self[x])) for x in names if x in self.own}
        return own | self.data.checksums(self.files(names))

    def _read(self, name: str) -> Corpus:
        if name in self.own:
            return self.own[name]
        needs, labelled = ("dev", "test") if name == "forum" else ("train",), name != "unlabelled"
        paths = [self.data / file for file in self.files([name])]
        corpora = [read_corpus(path, needs, labelled=labelled) for path in paths]
        return union(corpora) if len(corpora) > 1 else corpora[0]

    def _prepare(self, name: str) -> Corpus:
        whole = self.unfiltered(name)
        if name in self.own and name not in ROLES:
            corpus = self.without_overlap(name)
            if dropped := len(whole.train) - len(corpus.train):
                log.warning(f"{name}: left out {dropped:,} dev or test text(s).")
            return corpus
        if name in self.own or name == "unlabelled":
            return whole
        files = self.files([name])
        corpus = whole.only(whole.labels if name == "quality" else FRAMES)
        if not (corpus.train or corpus.dev):
            raise InputError(f"{files[0]}: no sentence has one of the labels {', '.join(FRAMES)}")
        if corpus != whole and not self.data.is_sample and self.data.departures(files):
            log.warning(
                f"{files[0]}: a data folder is read with the paper's five frames alone. "
                "To keep other labels, use --train and --test."
            )
        return corpus

    def without_overlap(self, name: str) -> Corpus:
        """The corpus without the training sentences that are also in the target's dev or test."""
        target = self.unfiltered("forum")
        corpus = self.own[name] if name in self.own else self[name]
        texts = {bare(example.text) for example in target.dev + target.test}
        if not (train := tuple(x for x in corpus.train if bare(x.text) not in texts)):
            raise InputError(f"{name}: every text is also a dev or test text, so none is left")
        return replace(corpus, train=train)
