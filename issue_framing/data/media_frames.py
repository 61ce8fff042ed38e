"""Sentence labels from the span annotations of the Media Frames Corpus."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import expecting, read_json

FRAMES = range(1, 16)
IRRELEVANT = 16.2
MINIMUM_CODERS = 2
MAXIMUM_OVERSHOOT = 2

# The article's id and the word PRIMARY. They are no sentences, but the offsets count them.
HEADER = re.compile(r"\s*[^\r\n]+[\r\n]+PRIMARY(?:[\r\n]|\Z)")
PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\Z")


def sentence_labels(path: Path) -> Iterator[dict[str, Any]]:
    """Yield, in file order, each sentence to which two coders gave the same frame."""
    with expecting(f"{path}: not the Media Frames Corpus in version 2 or later, with its texts"):
        for name, article in read_json(path).items():
            if not article.get("irrelevant"):
                place = f"{path}, article {name!r}"
                yield from _labelled(article["text"], article["annotations"]["framing"], place)


def _labelled(text: str, coded: dict[str, Any], place: str) -> Iterator[dict[str, Any]]:
    spans = [(coder, span) for coder in coded for span in coded[coder]]
    if any(span["code"] == IRRELEVANT for _, span in spans):
        return
    if not (header := HEADER.match(text)):
        raise InputError(f"{place}: the text lacks the id and PRIMARY lines that offsets count")
    if any(span["end"] > len(text) + MAXIMUM_OVERSHOOT for _, span in spans):
        log.warning(f"{place}: a span ends after the text, so it is cut short. Is the text right?")
    for offset, words in _sentences(text, header.end()):
        bounds = [(offset + word.idx, offset + word.idx + len(word)) for word in words]
        coders = defaultdict(set)
        # N.1 (headline) and N.2 (primary frame) count as frame N under the same rule as N.0. So
        # N.1 labels the title, and the usual N.2, on the word PRIMARY, labels nothing.
        for coder, span in spans:
            if int(span["code"]) in FRAMES and _speaks_for(
                text, span["start"], span["end"], bounds
            ):
                coders[str(int(span["code"]))].add(coder)
        if labels := sorted(x for x in coders if len(coders[x]) >= MINIMUM_CODERS):
            yield {"text": " ".join(word.text for word in words), "labels": labels}


def _speaks_for(text: str, start: int, end: int, tokens: list[tuple[int, int]]) -> bool:
    """Whether a span lies within a sentence, but for white space, and covers half of its tokens."""
    outside = text[start : tokens[0][0]] + text[tokens[-1][1] : end]
    covered = sum(start <= first and last <= end for first, last in tokens)
    return not outside.strip() and 2 * covered >= len(tokens)


@cache
def _sentencizer() -> Any:
    # Importing spaCy takes seconds, which commands that never split text should not pay.
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


def _sentences(text: str, start: int) -> Iterator[tuple[int, list[Any]]]:
    """Yield the tokens of each sentence from `start` on, after the offset of their paragraph."""
    for gap in PARAGRAPH_BREAK.finditer(text, start):
        for sentence in _sentencizer()(text[start : gap.start()]).sents:
            if words := [token for token in sentence if not token.is_space]:
                yield start, words
        start = gap.end()
