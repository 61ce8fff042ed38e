"""Codebooks: frame names, each with seeds. A seed is a word or a phrase, and may hold a `*`."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice, product
from pathlib import Path

from embeddings.tokens import tokenize
from embeddings.vectors.bundled import is_word
from experiment_kit.errors import InputError
from experiment_kit.user_files import ReaderOptions
from experiment_kit.user_files.cleaning import clean
from issue_framing.applied.classifier.codebook_files import Entry, read_entries
from issue_framing.applied.labels import check_label_count

Codebook = dict[str, list[str]]

SHIPPED_NAME = "policy-frames"
SHIPPED = Path(__file__).with_name("policy_frames.txt")
SEPARATOR = re.compile(r"[,;|\t\n、，]|(?<!\d)/")
QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”')
LEADING_FILLERS = ("and", "or", "the", "a", "an", "of")
STAR_AS_LETTERS = "xstarx"  # stands in for `*`, at which the tokeniser would split a word
PHRASE_WORDS = 4  # anything longer is read as a description
PHRASE_FORMS = 20  # a phrase with a `*` stands for at most this many phrases


def codebook_path(name: Path | str) -> Path:
    return SHIPPED if str(name) == SHIPPED_NAME and not Path(name).exists() else Path(name)


def read_codebook(
    name: Path | str, only: Sequence[str] = (), reading: ReaderOptions | None = None
) -> Codebook:
    """Read a codebook file in any form. `only` picks frames by the start of their names."""
    path = codebook_path(name)
    reading = ReaderOptions("utf-8") if path == SHIPPED else reading or ReaderOptions()
    codebook = build_codebook(str(path), read_entries(path, reading))
    chosen = [_frame_starting_with(path, codebook, start) for start in only] or list(codebook)
    if len(set(chosen)) < 2:
        raise InputError(f"{path}: choose at least two frames")
    return {frame: codebook[frame] for frame in chosen}


def build_codebook(source: str, entries: Iterable[Entry]) -> Codebook:
    """Check the entries and split their texts into seeds. A frame may have no seed."""
    entries = list(entries)
    check_label_count(source, len(entries))
    # In a codebook without a single comma, spaces are what separates the words.
    has_lists = any(SEPARATOR.search(text) for _, _, text in entries)
    codebook = Codebook()
    for place, frame, text in entries:
        if not frame:
            raise InputError(f"{place}: no frame name")
        if frame.lower() in map(str.lower, codebook):
            raise InputError(f"{place}: {frame!r} comes twice")
        codebook[frame] = seed_words(f"{text}," if has_lists and len(text.split()) == 2 else text)
    if len(codebook) < 2:
        raise InputError(f"{source}: a codebook needs at least two frames")
    if not any(codebook.values()):
        raise InputError(f"{source}: no frame has a seed word")
    return codebook


def _frame_starting_with(path: Path, codebook: Mapping[str, object], start: str) -> str:
    matches = [frame for frame in codebook if frame.lower() == start.lower()] or [
        frame for frame in codebook if frame.lower().startswith(start.lower())
    ]
    if len(matches) != 1:
        raise InputError(f"{path}: {len(matches)} frames begin with {start!r}, not one")
    return matches[0]


def seed_words(text: str) -> list[str]:
    """Each short item of a list is one seed. A description gives its words, less the stop words.

    Words in quotes, or joined by underscores or hyphens, are one seed wherever they stand.
    """
    from spacy.lang.en.stop_words import STOP_WORDS

    parts = [(clean(part) or part).split() for part in SEPARATOR.split(QUOTED.sub(_joined, text))]
    is_prose = text.rstrip().endswith(".") and (
        max(map(len, parts)) > PHRASE_WORDS or bool({"and", "or"} & set(parts[-1][1:]))
    )
    seeds = []
    for part in parts:
        terms = list(filter(None, map(_term, part)))
        if len(terms) > 1 and (is_prose or len(parts) == 1 or len(terms) > PHRASE_WORDS):
            seeds += [term for term in terms if term.lower() not in STOP_WORDS]
        elif terms:
            while len(terms) > 1 and terms[0].lower() in LEADING_FILLERS:
                del terms[0]
            seeds.append(" ".join(terms))
    return list(dict.fromkeys(seeds))


def _joined(quoted: re.Match[str]) -> str:
    words = (quoted[1] or quoted[2] or "").split()
    return "_".join(words) if len(words) <= PHRASE_WORDS else " ".join(words)


def _term(written: str) -> str:
    """Tokenise a piece such as `well-being`, and join its words with spaces."""
    written = written.replace("**", "").replace("_", " ")  # two stars are Markdown's bold
    tokens = tokenize(written.replace("*", STAR_AS_LETTERS))
    return " ".join(filter(is_word, (token.replace(STAR_AS_LETTERS, "*") for token in tokens)))


def expand_wildcards(codebook: Codebook, counts: Counter[str]) -> dict[str, list[str]]:
    """For each seed with a `*`, what it stands for among the counted words, commonest first."""
    words = sorted(counts)

    def forms(pattern: str) -> list[str]:
        if "*" not in pattern:
            return [pattern]
        start = pattern.partition("*")[0]
        near = words[bisect_left(words, start) : bisect_left(words, start + "\U0010ffff")]
        return sorted((x for x in near if fnmatchcase(x, pattern)), key=lambda x: -counts[x])

    def expanded(seed: str) -> list[str]:
        phrases = map(" ".join, product(*map(forms, seed.lower().split())))
        return list(islice(phrases, PHRASE_FORMS if " " in seed else None))

    return {seed: expanded(seed) for seeds in codebook.values() for seed in seeds if "*" in seed}
