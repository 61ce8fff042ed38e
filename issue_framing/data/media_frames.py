"""Sentence labels from the span annotations of the Media Frames Corpus."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import read_json

FRAMES = range(1, 16)
IRRELEVANT = 16.2
FIRST_UNUSED_CODE = 20
MINIMUM_CODERS = 2
MAXIMUM_OVERSHOOT = 2

HEADER = re.compile(r"\s*[^\r\n]+[\r\n]+PRIMARY(?:[\r\n]|\Z)")
PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\Z")


class Span(NamedTuple):
    """What one coder marked, in characters from the start of the article's header."""

    coder: str
    code: float
    start: int
    end: int


class Token(NamedTuple):
    text: str
    start: int
    end: int


def sentence_labels(path: Path) -> Iterator[dict[str, Any]]:
    """Yield, in file order, each sentence to which two coders gave the same frame."""
    articles = read_json(path)
    if not isinstance(articles, dict) or not articles:
        raise InputError(f"{path}: expected a JSON object of articles, keyed by article id")
    for name, article in articles.items():
        yield from _article_labels(article, place=f"{path}, article {name!r}")


def _article_labels(article: Any, place: str) -> Iterator[dict[str, Any]]:
    if not isinstance(article, dict):
        raise InputError(f"{place}: expected an object with 'text' and 'annotations'")
    # Before the irrelevant ones are skipped, so that a version 1 file fails at its first article.
    if isinstance(article.get("annotations"), list):
        raise InputError(f"{place}: a flat list of annotations is version 1; use 2 or later")
    if article.get("irrelevant"):
        return
    spans = _read_spans(article, place)
    if any(span.code == IRRELEVANT for span in spans):
        return
    text, title_start = _read_text(article, place)
    # N.1 (headline) and N.2 (primary frame) count as frame N under the same rule as N.0: a span
    # speaks for the words that it covers. So N.1 labels the title, and the usual N.2, on the word
    # PRIMARY, labels nothing; an article's main frame need not be that of any one sentence.
    framed = [_trimmed(span, text, place) for span in spans if int(span.code) in FRAMES]
    for tokens in _sentences(text, title_start, place):
        if labels := _agreed_labels(tokens, framed):
            yield {"text": " ".join(token.text for token in tokens), "labels": labels}


def _read_text(article: dict[str, Any], place: str) -> tuple[str, int]:
    """The article's text, and where its header ends."""
    text = article.get("text")
    if not isinstance(text, str):
        raise InputError(f"{place}: no 'text'; the licensed text must be in the file")
    if not (header := HEADER.match(text)):
        raise InputError(f"{place}: the text lacks the id and PRIMARY lines that offsets count")
    return text, header.end()


def _read_spans(article: dict[str, Any], place: str) -> list[Span]:
    annotations = article.get("annotations")
    framing = annotations.get("framing") if isinstance(annotations, dict) else None
    if not isinstance(framing, dict) or not all(isinstance(row, list) for row in framing.values()):
        raise InputError(f"{place}: 'annotations.framing' must give each coder a list of spans")
    return [
        _read_span(entry, coder, f"{place}, coder {coder!r}, span {number}")
        for coder, entries in framing.items()
        for number, entry in enumerate(entries, 1)
    ]


def _read_span(entry: Any, coder: str, place: str) -> Span:
    if not isinstance(entry, dict) or not entry.keys() >= {"code", "start", "end"}:
        raise InputError(f"{place}: expected an object with 'code', 'start' and 'end'")
    code, start, end = entry["code"], entry["start"], entry["end"]
    # Exact types, because True is an int to isinstance.
    if type(code) not in (int, float) or not 1 <= code < FIRST_UNUSED_CODE:
        raise InputError(f"{place}: {code!r} is not a code of the codebook")
    if type(start) is not int or type(end) is not int or not 0 <= start <= end:
        raise InputError(f"{place}: {start!r} to {end!r} is not a range of characters")
    return Span(coder, code, start, end)


def _trimmed(span: Span, text: str, place: str) -> Span:
    """Drop the overshoot and outer white space, which would put a span outside its sentence."""
    if span.end > len(text) + MAXIMUM_OVERSHOOT:
        log.warning(
            f"{place}, coder {span.coder!r}: a span ends at {span.end} but the text has"
            f" {len(text)} characters, so it is cut short. Is this the text that was coded?"
        )
    marked = text[span.start : span.end]
    start = span.start + len(marked) - len(marked.lstrip())
    return Span(span.coder, span.code, start, start + len(marked.strip()))


@cache
def _sentencizer() -> Any:
    # Importing spaCy takes seconds, which commands that never split text should not pay.
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


def _paragraphs(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Each paragraph from `start` on, with its offset."""
    for gap in PARAGRAPH_BREAK.finditer(text, start):
        yield start, text[start : gap.start()]
        start = gap.end()


def _sentences(text: str, start: int, place: str) -> Iterator[list[Token]]:
    for offset, paragraph in _paragraphs(text, start):
        try:
            document = _sentencizer()(paragraph)
        except ValueError as error:
            cause = "is too long or not valid Unicode"
            raise InputError(f"{place}: the paragraph at character {offset} {cause}") from error
        for sentence in document.sents:
            words = (token for token in sentence if not token.is_space)
            tokens = [Token(x.text, offset + x.idx, offset + x.idx + len(x)) for x in words]
            if tokens:
                yield tokens


def _labels_sentence(span: Span, tokens: list[Token]) -> bool:
    """Whether the span lies within the sentence and covers at least half of its tokens."""
    if span.start < tokens[0].start or span.end > tokens[-1].end:
        return False
    covered = sum(span.start <= token.start and token.end <= span.end for token in tokens)
    return 2 * covered >= len(tokens)


def _agreed_labels(tokens: list[Token], spans: list[Span]) -> list[str]:
    coders: defaultdict[str, set[str]] = defaultdict(set)
    for span in spans:
        if _labels_sentence(span, tokens):
            coders[str(int(span.code))].add(span.coder)
    return sorted(frame for frame, names in coders.items() if len(names) >= MINIMUM_CODERS)
