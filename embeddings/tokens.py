"""From raw text to tokens, with spaCy's rules for English."""

from functools import cache
from typing import Any

# spaCy keeps every string that it has seen, so a long stream needs a new tokeniser now and then.
RENEW_AFTER_STRINGS = 60_000


@cache
def _tokenizer() -> Any:
    import spacy

    return spacy.blank("en").tokenizer


def tokenize(text: str) -> list[str]:
    if len(_tokenizer().vocab.strings) > RENEW_AFTER_STRINGS:
        _tokenizer.cache_clear()
    return [token.text for token in _tokenizer()(" ".join(text.split()))]
