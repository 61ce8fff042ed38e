"""Cleaning the texts that users bring. The papers' corpora are read as they are."""

import html
import re
import unicodedata
from functools import lru_cache
from html.entities import html5
from itertools import count

from experiment_kit.user_files.cells import is_placeholder

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese, which put no spaces between their words.
UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)
# Exports escape a text twice or three times. Markup that is nested deeper than this is no text.
DEEPEST_MARKUP = 8
ENTITY = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
HIDDEN_MARKUP = re.compile(r"(?is)<!--(?:(?!<!--).)*?-->|<(script|style)\b(?:(?!<\1).)*?</\1>")
TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9:]*)(\s[^<>=]*=[^<>]*|\s*/?)>")
INLINE_TAGS = re.compile("a|b|i|u|s|em|strong|span|font|mark|small|big|ins|del|strike|wbr")
BLOCK_TAGS = re.compile(
    "p|br|hr|div|[uod]l|li|d[dt]|h[1-6]|blockquote|q|cite|pre|code|su[bp]|center|img|figure|"
    "figcaption|table|thead|tbody|t[rdh]|html|head|title|body|article|section|header|footer"
)
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
WRITTEN_OUT_BREAK = re.compile(r"\\+[nrt]|(?P<backslashes>\\+)|_x000D_")
# Persian and the Indic scripts spell with these two; elsewhere they are only invisible.
JOINERS = "\u200c\u200d"
STRAY_JOINER = re.compile(f"(?<![\u0600-\u0dff])[{JOINERS}]")
# Composing accents takes time in the square of their number, so a long run gets spaces.
CROWDED_SYMBOLS = re.compile(r"[^\w\x00-\x7f]{30}(?=[^\w\x00-\x7f])")
PLAIN_CHARACTERS = {
    **dict.fromkeys("‘’‚‛ʼ´′", "'"),
    **dict.fromkeys("“”„‟«»″", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\ufe0e\ufe0f\u034f", ""),
    **dict.fromkeys("\ufffc\ufffd\u2800\u3164", " "),
}


def clean(text: str) -> str:
    """Return a user's text on one line, without markup. A mere placeholder becomes empty.

    Cleaning again changes nothing.
    """
    for depth in count():
        if (cleaned := _clean_once(text)) == text:
            break
        text = cleaned if depth < DEEPEST_MARKUP else re.sub(r"[&<\\_\x1b]", " ", cleaned)
    return "" if is_placeholder(text) else text


def _clean_once(text: str) -> str:
    text = ENTITY.sub(_character_of, text)
    text = TAG.sub(_gap_of, HIDDEN_MARKUP.sub(" ", text))
    text = COLOUR_CODE.sub("", text)
    text = WRITTEN_OUT_BREAK.sub(lambda found: found["backslashes"] or " ", text)
    if not (text.isascii() and text.isprintable()):
        text = STRAY_JOINER.sub("", "".join(map(_plain, text)))
        text = unicodedata.normalize("NFC", CROWDED_SYMBOLS.sub(r"\g<0> ", text))
    return " ".join(text.split())


def _character_of(entity: re.Match[str]) -> str:
    """Decode one entity. `html.unescape` alone would find `&not` in "police&notaries;"."""
    name = entity[1]
    return html.unescape(entity[0]) if name[0] == "#" else html5.get(f"{name};", entity[0])


def _gap_of(tag: re.Match[str]) -> str:
    """Return what replaces a tag. Angle brackets around another word, as in <sigh>, are text."""
    closes, name, rest = tag.groups()
    if INLINE_TAGS.fullmatch(name.lower()):
        return ""
    return " " if closes or rest.strip() or BLOCK_TAGS.fullmatch(name.lower()) else tag[0]


@lru_cache(maxsize=1 << 16)
def _plain(character: str) -> str:
    if character in PLAIN_CHARACTERS or character in JOINERS:
        return PLAIN_CHARACTERS.get(character, character)
    category = unicodedata.category(character)
    if category == "Cf":  # soft hyphens, zero-width spaces, marks of direction
        return ""
    if category in ("Cc", "Cs", "Zs"):  # controls, halves of emoji, spaces of any width
        return " "
    # Symbols are left alone, or Brand™ would become BrandTM.
    is_styled = character.isalpha() or character.isdecimal() or "\uff00" < character < "\uffef"
    return unicodedata.normalize("NFKC", character) if is_styled else character


def spaced(text: str) -> str:
    """Set each character of an unspaced script apart, so that it becomes a token of its own."""
    return re.sub(UNSPACED, r" \g<0> ", text)
