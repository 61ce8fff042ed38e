"""Choosing a file's encoding from all of its bytes, before any row is read."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from experiment_kit.errors import InputError, log

BLOCK = 1 << 20
EVIDENCE_LINES = 2000
# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
OTHER_ENCODINGS = [
    *("cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8_r", "mac_roman"),
    *("cp932", "cp949", "gb18030", "big5"),
]
CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
# What other encodings look like when read as cp1252: "cafŽ", "Ïðèâåò", "by³o".
GARBLED = re.compile(r"[a-z][À-ÖØ-ÞŠŽŒŸ]|[À-ÿ]{4}|[^\W\d][¢-¬¯-³¶¸-¾‚ƒ„†‡ˆ‰‹˜›][^\W\d]|[ƒ\ufffd]")


def choose_encoding(name: str, path: Path, chosen: str | None) -> str:
    """An encoding in which the whole file is known to decode."""
    with path.open("rb") as stream:
        start = stream.read(4096)
    marked = (encoding for mark, encoding in BYTE_ORDER_MARKS.items() if start.startswith(mark))
    stated = next(marked, None) or chosen or unmarked_utf16(start)
    if not stated and len(CONTROL_BYTE.findall(start)) > 1 + len(start) / 50:
        raise InputError(f"{name}: a binary file, not a table; save it as CSV or .xlsx")
    encoding = stated or "utf-8"
    line = first_bad_line(name, path, encoding)
    if line and not stated and (guess := legacy_encoding(path)):
        encoding, line = guess, first_bad_line(name, path, guess)
        if not line:
            log.warning("%s: not UTF-8, so read as %s; --encoding overrides this", name, guess)
    if line:
        raise InputError(
            f"{name}, line {line}: not {encoding} text; "
            "save the file as UTF-8, or name its encoding with --encoding"
        )
    return encoding


def unmarked_utf16(start: bytes) -> str | None:
    """In UTF-16, the zero halves of ASCII characters all lie at even or at odd offsets."""
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) <= max(2, len(start) / 50, 5 * min(even, odd)):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def first_bad_line(name: str, path: Path, encoding: str) -> int | None:
    # No valid text decodes to this lone surrogate, so it can mark the bytes that fail.
    codecs.register_error("mark_bad_bytes", lambda error: ("\udfff", getattr(error, "end", 0)))
    line = 1
    try:
        with path.open(encoding=encoding, errors="mark_bad_bytes") as stream:
            while block := stream.read(BLOCK):
                if (position := block.find("\udfff")) >= 0:
                    return line + block.count("\n", 0, position)
                if (position := block.find("\0")) >= 0:
                    line += block.count("\n", 0, position)
                    raise InputError(f"{name}, line {line}: a zero byte; damaged or not text")
                line += block.count("\n")
    except LookupError as error:
        raise InputError(f"--encoding: {encoding!r} is not a known text encoding") from error
    except UnicodeError:
        return line
    return None


def legacy_encoding(path: Path) -> str | None:
    """The encoding of a file that is not UTF-8, if there is a safe guess."""
    evidence: list[bytes] = []
    for line in non_ascii_lines(path):
        text = line.decode("utf-8", "replace")
        bad = text.count("\ufffd")
        if len(text) - len(text.encode("ascii", "ignore")) > 2 * bad:
            return None  # Part of the file is UTF-8, which any other encoding would garble.
        if len(evidence) < EVIDENCE_LINES:
            evidence.append(line[:10_000])
    sample = b"".join(evidence)
    words = [word for word in sample.decode("cp1252", "replace").split() if not word.isascii()]
    if sum(bool(GARBLED.search(word)) for word in words) <= len(words) / 20:
        return "cp1252"

    from charset_normalizer import from_bytes

    guesses = from_bytes(sample, cp_isolation=OTHER_ENCODINGS, threshold=0.05)
    likely = [guess.encoding for guess in guesses if guess.coherence > 0.5]
    return likely[0] if len(likely) == 1 and len(sample) > 500 else None


def non_ascii_lines(path: Path) -> Iterator[bytes]:
    with path.open(encoding="latin-1") as stream:  # Keeps every byte and knows every line end.
        yield from (line.encode("latin-1") for line in stream if not line.isascii())
