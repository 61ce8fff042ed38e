"""Codebooks: frame names, each with seed words or a description."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from embeddings.tokens import tokenize
from embeddings.vectors.bundled import is_word
from experiment_kit.errors import InputError
from experiment_kit.spreadsheets import Column, ReaderOptions, plain_lines

Codebook = dict[str, list[str]]

SHIPPED_NAME = "policy-frames"
SHIPPED = Path(__file__).with_name("policy_frames.txt")
COLUMNS = (
    Column("frame", ("frame", "name", "label", "category")),
    Column("words", ("words", "seeds", "seed words", "keywords", "description", "definition")),
)


def codebook_path(name: Path | str) -> Path:
    return SHIPPED if str(name) == SHIPPED_NAME and not Path(name).exists() else Path(name)


def read_codebook(
    name: Path | str, only: Sequence[str] = (), reading: ReaderOptions | None = None
) -> Codebook:
    """Lines of `Frame: words`, or a table. `only` picks frames by the start of their names."""
    path = codebook_path(name)
    codebook = checked(str(path), _entries(path, reading or ReaderOptions()))
    chosen = [_named(path, codebook, start) for start in only] or list(codebook)
    if len(set(chosen)) < 2:
        raise InputError(f"{path}: choose at least two frames")
    return {frame: codebook[frame] for frame in chosen}


def checked(source: str, entries: Iterable[tuple[str, str, str]]) -> Codebook:
    """A codebook from each entry's place, frame and text."""
    codebook = Codebook()
    for place, frame, text in entries:
        if not frame:
            raise InputError(f"{place}: no frame name")
        if frame.lower() in map(str.lower, codebook):
            raise InputError(f"{place}: {frame!r} comes twice")
        if not (words := seed_words(text)):
            raise InputError(f"{place}: {frame!r} has no seed word")
        codebook[frame] = words
    if len(codebook) < 2:
        raise InputError(f"{source}: a codebook needs at least two frames")
    return codebook


def _entries(path: Path, reading: ReaderOptions) -> Iterator[tuple[str, str, str]]:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl", ".json"):
        with ReaderOptions(reading.encoding).open(path, COLUMNS) as sheet:
            yield from ((row.place, row.values["frame"], row.values["words"]) for row in sheet)
        return
    for number, line in enumerate(
        plain_lines(path, None if path == SHIPPED else reading.encoding), 1
    ):
        if line.strip() and not line.lstrip().startswith("#"):
            if len(parts := re.split("[:\t]", line.strip(), maxsplit=1)) < 2:
                raise InputError(f"{path}, line {number}: expected `Frame name: seed words`")
            frame, text = map(str.strip, parts)
            if not (frame.lower() in COLUMNS[0].names and text.lower() in COLUMNS[1].names):
                yield f"{path}, line {number}", frame, text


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
