"""SNLI and MultiNLI, from their official archives, JSON Lines or TSV."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from embeddings.tokens import tokenize
from embeddings.vectors.vocabulary import Sentence, Vocabulary
from experiment_kit.errors import InputError, log
from experiment_kit.storage import corpus_files
from experiment_kit.storage.corpus_files import delimited_rows, json_rows, require_final_line_end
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
    loose = sorted(path for path in (data / "nli").glob("[!.]*") if path.is_file())

    def find(archive: Path, prefixes: tuple[str, ...], split: str) -> list[Path]:
        named = [path for path in loose if path.name.startswith(prefixes) and split in path.name]
        return [archive] if archive.exists() else named[:1]

    train = find(snli, ("snli",), "train") + find(multinli, ("mnli", "multinli"), "train")
    dev = find(snli, ("snli",), "dev")
    if not train or not dev:
        raise InputError(f"{data / 'nli'}: needs snli_1.0.zip, or snli_train… and snli_dev… files")
    return NliFiles(tuple(train), dev[0])


def read_pairs(path: Path, split: str = "train") -> list[Pair]:
    """Read the pairs that have a gold label. `split` chooses among the files of an archive."""
    member = _member(path, split) if path.suffix == ".zip" else None
    if ".json" in (member or path.name):
        rows = json_rows(path, member)
    else:
        rows = delimited_rows(path, member=member, fit_to_header=_without_annotators)
    pairs, skipped = [], 0
    for place, raw in rows:
        row = {name.lower(): value for name, value in raw.items()}
        premise, hypothesis, label = (_field(place, row, names) for names in COLUMNS)
        if label in ("-", "-1", ""):
            skipped += 1
        elif label.lower() not in LABELS:
            raise InputError(f"{place}: the label {label[:30]!r} is none of {', '.join(LABELS)}")
        elif max(premise.count(" "), hypothesis.count(" ")) >= MAX_WORDS:
            log.warning(f"{place}: skipped, as a sentence has over {MAX_WORDS:,} words.")
        else:
            pairs.append(Pair(premise, hypothesis, LABELS.index(label.lower())))
    if path.suffix in (".tsv", ".txt") and len(pairs) > corpus_files.HAND_TYPED_LINES:
        require_final_line_end(path)
    if not pairs:
        raise InputError(f"{path}: no pair has a gold label")
    note = f"; skipped {skipped:,} without a gold label" if skipped else ""
    log.info(f"{member or path.name}: {len(pairs):,} pairs{note}")
    return pairs


def _without_annotators(header: list[str], cells: list[str]) -> list[str]:
    """Fit a row of GLUE's layout, which ends in one to five annotators' labels and the gold one."""
    if header[-1] != "gold_label" or "label1" not in header:
        return cells
    start = header.index("label1")
    labels = cells[start:]
    if len(labels) < 2 or not set(labels) <= {*LABELS, "-", ""}:
        return cells
    return [*cells[:start], *[""] * (len(header) - start - 1), labels[-1]]


def _field(place: str, row: dict[str, object], names: tuple[str, ...]) -> str:
    for name in names:
        if name in row:
            return "" if row[name] is None else str(row[name]).strip()
    raise InputError(f"{place}: no {' or '.join(names)}")


def _member(path: Path, split: str) -> str:
    members = zip_members(path)
    for ending in (".jsonl", "_matched.jsonl", ".txt", "_matched.txt", ".tsv"):
        for member in members:
            if member.endswith(f"_{split}{ending}"):
                return member
    raise InputError(f"{path}: holds no …_{split}.jsonl")


class EncodedPairs:
    """Pairs as token ids. Each distinct sentence is stored once, so a million pairs take 100 MB."""

    def __init__(self, pairs: Sequence[Pair], vocabulary: Vocabulary) -> None:
        self.tokens, self.starts = array("i"), array("q", [0])
        numbers: dict[str, int] = {}

        def number(text: str) -> int:
            if text not in numbers:
                numbers[text] = len(numbers)
                self.tokens.extend(vocabulary.add_wrapped(tokenize(text)))
                self.starts.append(len(self.tokens))
            return numbers[text]

        self.rows = np.array([(number(x.premise), number(x.hypothesis), x.label) for x in pairs])

    def __len__(self) -> int:
        return len(self.rows)

    def batch(self, chosen: np.ndarray) -> tuple[list[list[Sentence]], list[int]]:
        """Return the premises and hypotheses of these pairs, and their labels."""
        *fields, labels = self.rows[chosen].T.tolist()
        return [[self._sentence(number) for number in field] for field in fields], labels

    def _sentence(self, number: int) -> Sentence:
        return tuple(self.tokens[self.starts[number] : self.starts[number + 1]])
