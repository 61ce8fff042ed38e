"""Codebooks: frame names, each with seed words or a description."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from embeddings.portable import is_word
from embeddings.tokens import tokenize
from experiment_kit.errors import InputError
from experiment_kit.spreadsheets import Column, open_sheet, plain_lines

Codebook = dict[str, list[str]]

SHIPPED_NAME = "policy-frames"
SHIPPED = Path(__file__).with_name("policy_frames.txt")
COLUMNS = (
    Column("frame", ("frame", "name", "label", "category")),
    Column("words", ("words", "seeds", "seed words", "keywords", "description", "definition")),
)


def codebook_path(name: Path | str) -> Path:
    return SHIPPED if str(name) == SHIPPED_NAME and not Path(name).exists() else Path(name)


def read_codebook(name: Path | str, only: Sequence[str] = ()) -> Codebook:
    """Lines of `Frame: words`, or a table. `only` picks frames by the start of their names."""
    path, codebook = codebook_path(name), Codebook()
    for place, frame, text in _entries(path):
        if not frame or frame in codebook:
            raise InputError(f"{place}: {f'{frame!r} comes twice' if frame else 'no frame name'}")
        if not (words := seed_words(text)):
            raise InputError(f"{place}: {frame!r} has no seed word")
        codebook[frame] = words
    if only:
        codebook = {(frame := _named(path, codebook, start)): codebook[frame] for start in only}
    if len(codebook) < 2:
        raise InputError(f"{path}: a codebook needs at least two frames")
    return codebook


def _entries(path: Path) -> Iterator[tuple[str, str, str]]:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl", ".json"):
        with open_sheet(path, COLUMNS) as sheet:
            yield from ((row.place, row.values["frame"], row.values["words"]) for row in sheet)
        return
    for number, line in enumerate(plain_lines(path), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if len(parts := re.split("[:\t]", line.strip(), maxsplit=1)) < 2:
                raise InputError(f"{path}, line {number}: expected `Frame name: seed words`")
            yield f"{path}, line {number}", parts[0].strip(), parts[1]


def _named(path: Path, codebook: Mapping[str, object], start: str) -> str:
    matches = [frame for frame in codebook if frame.lower() == start.lower()] or [
        frame for frame in codebook if frame.lower().startswith(start.lower())
    ]
    if len(matches) != 1:
        raise InputError(f"{path}: {len(matches)} frames begin with {start!r}, not one")
    return matches[0]


def seed_words(text: str) -> list[str]:
    """A word between commas counts as it is. A longer phrase loses its stop words."""
    from spacy.lang.en.stop_words import STOP_WORDS

    seeds = []
    for phrase in re.split("[,;]", text):
        words = list(filter(is_word, tokenize(phrase)))
        seeds += [word for word in words if len(words) == 1 or word.lower() not in STOP_WORDS]
    return list(dict.fromkeys(seeds))
