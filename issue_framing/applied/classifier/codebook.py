"""Codebooks: frame names, each with seeds. A seed is a word or a phrase, and may hold a `*`."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, product
from pathlib import Path

from embeddings.tokens import tokenize
from embeddings.vectors.bundled import is_word
from experiment_kit.errors import InputError, require_one_of
from experiment_kit.user_files import ReaderOptions
from experiment_kit.user_files.cleaning import clean
from issue_framing.applied.classifier.codebook_files import Entry, read_entries
from issue_framing.applied.labels import check_label_count, full_name

Codebook = dict[str, list[str]]

SHIPPED_NAME = "policy-frames"
SHIPPED = Path(__file__).with_name("policy_frames.txt")
SEPARATOR = re.compile(r"[,;|\t\n、，]|(?<!\d)/")
QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”')
LEADING_FILLERS = ("and", "or", "the", "a", "an", "of")
STAR_AS_LETTERS = "xstarx"  # stands in for `*`, at which the tokeniser would split a word
PHRASE_WORDS = 4  # anything longer is read as a description
PHRASE_FORMS = 20  # a phrase with a `*` stands for at most this many phrases


def read_codebook(
    name: Path | str, only: Sequence[str] = (), reading: ReaderOptions | None = None
) -> Codebook:
    """Read a codebook file in any form. `only` picks frames, and may shorten their names."""
    if str(name) == SHIPPED_NAME and not Path(name).exists():
        name, reading = SHIPPED, None
    entries = read_entries(Path(name), reading or ReaderOptions())
    return build_codebook(str(name), list(entries), only)


def build_codebook(source: str, entries: Sequence[Entry], only: Sequence[str] = ()) -> Codebook:
    """Check the entries and split their texts into seeds. A frame may have no seed."""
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
    chosen = [full_name(frame, codebook) for frame in only]
    for frame in chosen:
        require_one_of("frame", frame, codebook)
    codebook = {frame: codebook[frame] for frame in chosen or codebook}
    if len(codebook) < 2 or not any(codebook.values()):
        raise InputError(f"{source}: a codebook needs at least two frames, and a seed word")
    return codebook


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


def expand_wildcards(codebook: Codebook, words: Iterable[str]) -> dict[str, list[str]]:
    """For each seed with a `*`, what it stands for among these words, in their order."""
    lines = "\n".join(["", *words, ""])

    def forms(word: str) -> list[str]:
        pattern = ".*".join(map(re.escape, word.split("*")))
        return re.findall(f"\n({pattern})(?=\n)", lines) if "*" in word else [word]

    def expanded(seed: str) -> list[str]:
        phrases = map(" ".join, product(*map(forms, seed.lower().split())))
        return list(islice(phrases, PHRASE_FORMS if " " in seed else None))

    return {seed: expanded(seed) for seeds in codebook.values() for seed in seeds if "*" in seed}
