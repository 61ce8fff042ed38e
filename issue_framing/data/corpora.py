"""The paper's data sets, as tokenised sentences with their labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import category

from experiment_kit.errors import InputError, log
from experiment_kit.storage.corpus_files import json_rows
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import digest, read_json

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


def bare(text: str) -> str:
    """What two copies of a sentence share, however they were cased or tokenised."""
    return "".join(x for x in text.lower() if category(x)[0] in "LMN") or text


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
        folder = self.data / "framing"
        found = sorted(folder.glob("*.jsonl")) or [
            path
            for path in sorted(folder.rglob("*.json"))
            if any(issue in str(path.relative_to(folder)).lower() for issue in NEWS_ISSUES)
            and "tweet" not in str(path.relative_to(folder)).lower()  # joined with the tweets
        ]
        return [] if SOURCE in self.own else [str(x.relative_to(self.data.root)) for x in found]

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
        return union([read_corpus(path, needs, labelled=labelled) for path in paths])

    def _prepare(self, name: str) -> Corpus:
        whole = self.unfiltered(name)
        if name in self.own and name not in ROLES:
            corpus = self.without_overlap(name)
            if dropped := len(whole.train) - len(corpus.train):
                log.warning(f"{name}: left out {dropped:,} dev or test text(s).")
            return corpus
        if name in self.own or name == "unlabelled":
            return whole
        corpus, [file, *_] = (
            whole.only(whole.labels if name == "quality" else FRAMES),
            self.files([name]),
        )
        if not (corpus.dev and corpus.test if name == "forum" else corpus.train):
            raise InputError(
                f"{self.data / file}: no sentence has one of the labels {', '.join(corpus.labels)}"
            )
        if corpus != whole and not self.data.is_sample and self.data.departures([file]):
            log.warning(
                f"{self.data / file}: a data folder is read with the paper's five frames alone "
                f"({', '.join(FRAMES)}). To keep other labels, use --train and --test."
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
