"""SNLI and MultiNLI, from their official archives, JSON Lines or TSV."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from embeddings.tokens import tokenize
from embeddings.vectors.vocabulary import Sentence, Vocabulary
from experiment_kit.errors import InputError, log
from experiment_kit.storage.corpus_files import (
    HAND_TYPED_LINES,
    delimited_rows,
    json_rows,
    require_final_line_end,
)
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import checksum, zip_members

LABELS = ("entailment", "neutral", "contradiction")
ARCHIVES = ("nli/snli_1.0.zip", "nli/multinli_1.0.zip")
ALL_TRAINING_PAIRS = 549_367 + 392_702
# The longest real sentence has about 400 words. A far longer one comes from merged rows.
MAX_WORDS = 1000
COLUMNS = (("premise", "sentence1"), ("hypothesis", "sentence2"), ("gold_label", "label"))


class Pair(NamedTuple):
    premise: str
    hypothesis: str
    label: int


@dataclass(frozen=True)
class NliFiles:
    train: tuple[Path, ...]
    dev: Path

    def checksums(self) -> dict[str, list[str]]:
        return {"train": [checksum(path) for path in self.train], "dev": [checksum(self.dev)]}


def locate_nli(data: DataFolder) -> NliFiles:
    """Find each corpus's official archive, or else its loose files. The dev set is SNLI's."""
    snli, multinli = (data / name for name in ARCHIVES)
    if data.may_download:
        return NliFiles((snli, multinli), snli)

    def find(archive: Path, *patterns: str) -> list[Path]:
        loose = sorted(path for pattern in patterns for path in archive.parent.glob(pattern))
        return [archive] if archive.exists() else loose[:1]

    train = find(snli, "snli*train*") + find(multinli, "mnli*train*", "multinli*train*")
    if not train or not (dev := find(snli, "snli*dev*")):
        raise InputError(f"{snli.parent}: needs snli_1.0.zip, or snli_train… and snli_dev… files")
    return NliFiles(tuple(train), dev[0])


def read_pairs(path: Path, split: str = "train") -> list[Pair]:
    """Read the pairs that have a gold label. `split` chooses among the files of an archive."""
    member = _member(path, split) if path.suffix == ".zip" else None
    if member or ".json" in path.name:
        rows = json_rows(path, member)
    else:
        rows = delimited_rows(path, fit_to_header=_without_annotators)
    pairs, unlabelled = [], 0
    for place, raw in rows:
        row = {name.lower(): value for name, value in raw.items()}
        premise, hypothesis, label = (_field(place, row, names) for names in COLUMNS)
        if label in ("-", "-1", ""):
            unlabelled += 1
        elif label.lower() not in LABELS:
            raise InputError(f"{place}: the label {label[:30]!r} is none of {', '.join(LABELS)}")
        elif max(premise.count(" "), hypothesis.count(" ")) >= MAX_WORDS:
            log.warning(f"{place}: skipped, as a sentence has over {MAX_WORDS:,} words.")
        else:
            pairs.append(Pair(premise, hypothesis, LABELS.index(label.lower())))
    if path.suffix in (".tsv", ".txt") and len(pairs) > HAND_TYPED_LINES:
        require_final_line_end(path)
    if not pairs:
        raise InputError(f"{path}: no pair has a gold label")
    log.info(f"{path.name}: {len(pairs):,} pairs; skipped {unlabelled:,} without a gold label")
    return pairs


def _without_annotators(header: list[str], cells: list[str]) -> list[str]:
    """Fit a row of GLUE's layout, which ends in one to five annotators' labels and the gold one."""
    start = header.index("label1") if "label1" in header else len(cells)
    if len(cells) < start + 2 or not set(cells[start:]) <= {*LABELS, "-", ""}:
        return cells
    return cells[:start] + cells[-1:] * (len(header) - start)


def _field(place: str, row: dict[str, object], names: tuple[str, ...]) -> str:
    for name in names:
        if name in row:
            return "" if row[name] is None else str(row[name]).strip()
    raise InputError(f"{place}: no {' or '.join(names)}")


def _member(path: Path, split: str) -> str:
    for member in zip_members(path):
        if member.endswith((f"_{split}.jsonl", f"_{split}_matched.jsonl")):
            return member
    raise InputError(f"{path}: holds no …_{split}.jsonl")


class EncodedPairs:
    """Pairs as token ids. Each distinct sentence is stored once, so a million pairs take 100 MB."""

    def __init__(self, pairs: Sequence[Pair], vocabulary: Vocabulary) -> None:
        self.tokens, self.starts = array("i"), array("q", [0])

        @cache
        def number(text: str) -> int:
            self.tokens.extend(vocabulary.add_wrapped(tokenize(text)))
            self.starts.append(len(self.tokens))
            return len(self.starts) - 2

        self.rows = np.array([(number(x.premise), number(x.hypothesis), x.label) for x in pairs])

    def __len__(self) -> int:
        return len(self.rows)

    def batch(self, chosen: np.ndarray | slice) -> tuple[list[list[Sentence]], list[int]]:
        """Return the premises and hypotheses of these pairs, and their labels."""
        *fields, labels = self.rows[chosen].T.tolist()
        return [list(map(self._sentence, field)) for field in fields], labels

    def _sentence(self, number: int) -> Sentence:
        return tuple(self.tokens[self.starts[number] : self.starts[number + 1]])
