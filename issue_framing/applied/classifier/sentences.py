"""Long texts, framed sentence by sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from embeddings.tokens import tokenize
from experiment_kit.user_files import MAX_TEXT_CHARACTERS, Row, Sheet, unique_names
from experiment_kit.user_files.cleaning import clean
from experiment_kit.user_files.columns import simplified
from experiment_kit.user_files.predictions import TRAINED_ON
from issue_framing.applied.classifier.loading import AnyFrameModel
from issue_framing.applied.labels import FULLER_TEXT_NAMES, TEXT_NAMES

PARAGRAPH_BREAK = re.compile(r"(?i)\n\s*\n|</p>")
# A later command would read a column with one of these names in place of `sentence`.
RIVALS = set(map(simplified, (*TEXT_NAMES[: TEXT_NAMES.index("sentence") + 1], *FULLER_TEXT_NAMES)))


def sentences_of(text: str) -> list[str]:
    """Split a text at blank lines, and at the first space after a mark that ends a sentence.

    The tokeniser knows that the stops in "Mr." and "U.S." end no sentence.
    """
    from spacy.pipeline import Sentencizer

    stops, sentences = set(Sentencizer.default_punct_chars), []
    for paragraph in map(clean, PARAGRAPH_BREAK.split(text)):
        cuts, end = [0], 0
        for token in tokenize(paragraph):
            end = paragraph.index(token, end) + len(token)
            if token in stops and end > cuts[-1]:
                cuts.append(paragraph.find(" ", end) + 1 or len(paragraph))
        sentences += [paragraph[start:end].strip() for start, end in pairwise([*cuts, None])]
    return list(filter(None, sentences))


def rows_of_sentences(sheet: Sheet, model: AnyFrameModel) -> tuple[list[str], Iterator[Row]]:
    """A header, and a row for each sentence with the other cells of its text.

    An empty text keeps one row. If the model trained on a text, it trained on all its sentences.
    """
    kept = [at for at, name in enumerate(sheet.header) if name != sheet.found["text"]]
    header = [sheet.header[at] for at in kept]
    header = [f"whole_{name}" if simplified(name) in RIVALS else name for name in header]

    def rows() -> Iterator[Row]:
        for number, row in enumerate(sheet.rows_of_any_length(), 1):
            text = row.values["text"]
            mark = {TRAINED_ON: "yes"} if model.trained_on([text])[0] else {}
            for place, sentence in enumerate(sentences_of(text) or [text], 1):
                cells = [*(row.cells[at] for at in kept), number, place, sentence]
                overlong = row.overlong if len(sentence) > MAX_TEXT_CHARACTERS else ""
                yield replace(row, cells=cells, values=mark | {"text": sentence}, overlong=overlong)

    return header + unique_names(header, ["text_number", "sentence_number", "sentence"]), rows()


def sentence_shares(
    model: AnyFrameModel, texts: Sequence[str], threshold: float | None
) -> dict[str, list[Any]]:
    """Count each text's readable sentences, and the share that has each frame, by column."""
    split = list(map(sentences_of, texts))
    probabilities = model.probabilities(chain(*split), cached=False)
    parts = np.split(probabilities, np.cumsum(list(map(len, split)), dtype=int))
    chosen = [model.choose(part[~np.isnan(part[:, 0])], threshold) for part in parts]
    columns: dict[str, list[Any]] = {"sentences": list(map(len, chosen))}
    for at, label in enumerate(model.labels):
        shares = [round(float(x[:, at].mean()), 6) if len(x) else None for x in chosen]
        columns[f"share_{label}"] = shares
    return columns
