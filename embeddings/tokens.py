"""Splitting a text into tokens, by spaCy's rules for English."""

import re
from functools import cache
from typing import Any

# spaCy keeps every string that it has seen, so a long stream needs a new tokeniser now and then.
RENEW_AFTER_STRINGS = 60_000
# spaCy's time grows with the square of a run without spaces. Ours is linear beyond this length.
LONGEST_RUN = 200
PIECE_OF_RUN = re.compile(rf"[^\W_]{{1,{LONGEST_RUN}}}|\S")


@cache
def _tokenizer() -> Any:
    import spacy

    return spacy.blank("en").tokenizer


def tokenize(text: str) -> list[str]:
    if len(_tokenizer().vocab.strings) > RENEW_AFTER_STRINGS:
        _tokenizer.cache_clear()
    # spaCy cannot store half an emoji, which JSON can.
    words = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split()
    runs = (x if len(x) <= LONGEST_RUN else " ".join(PIECE_OF_RUN.findall(x)) for x in words)
    return [token.text for token in _tokenizer()(" ".join(runs))]
