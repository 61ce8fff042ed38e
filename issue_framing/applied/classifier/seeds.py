"""From a codebook's seeds, as written, to the members that score texts by them."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from textwrap import shorten

import numpy as np

from embeddings.vectors.bundled import is_word
from embeddings.vectors.table import MISSING, WordVectors
from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cleaning import spaced
from issue_framing.applied.classifier.codebook import Codebook, expand_wildcards
from issue_framing.applied.classifier.members import Member, Prototypes, Seeds
from issue_framing.applied.classifier.texts import EncodedTexts, Texts, Tokens, Vectors, word_table

SHOWN_SEEDS = 30  # a dictionary may have hundreds of seeds with a `*`
# If no text matches such a seed, it stands for a few of the vectors' most frequent words.
SPARE_FORMS, SPARE_WORDS = 3, 50_000


def without_wildcards(codebook: Codebook, texts: list[Tokens], vectors: Vectors) -> Codebook:
    """A `*` stands for the words of the user's texts that match, else for a few frequent words."""
    counts = Counter(filter(is_word, map(str.lower, chain(*texts))))
    spare: dict[str, list[str]] = {}
    forms = expand_wildcards(codebook, dict(counts.most_common()))
    if isinstance(vectors, WordVectors) and not all(forms.values()):
        frequent = filter(str.isalpha, islice(vectors.words(), SPARE_WORDS))
        spare = expand_wildcards(codebook, frequent)
    for seed, found in forms.items():
        forms[seed] = found or spare.get(seed, [])[:SPARE_FORMS] or [seed.replace("*", "")]
    for seed in islice(forms, SHOWN_SEEDS):
        log.info(shorten(f"{seed} stands for {', '.join(forms[seed])}.", 100))
    return {
        frame: list(dict.fromkeys(form for seed in seeds for form in forms.get(seed, [seed])))
        for frame, seeds in codebook.items()
    }


def words_of(seeds: Iterable[str]) -> list[str]:
    """In an unspaced script, a seed is a phrase of characters."""
    return spaced(" ".join(seeds)).split()


def seed_members(codebook: Codebook, texts: Texts, vectors: Vectors) -> dict[str, Member]:
    """Their scores are standardised on `texts`."""
    table = word_table(words_of(chain(*codebook.values())), vectors)
    found = [_seed_vectors(frame, seeds, table) for frame, seeds in codebook.items()]
    members = {"seeds": Seeds.fit(found, texts)}
    if isinstance(texts, EncodedTexts):
        whole_seeds = list(map(texts.vectors.vectors, codebook.values()))
        members["prototypes"] = Prototypes.fit(whole_seeds, texts)
    return members


def _seed_vectors(frame: str, seeds: list[str], table: WordVectors) -> list[np.ndarray]:
    """For each seed that has them all, the vectors of its words."""
    rows = {seed: table.rows(words_of([seed])) for seed in seeds}
    absent = [seed for seed in seeds if MISSING in rows[seed]]
    if absent and absent == seeds:
        raise InputError(f"the frame {frame!r}: no seed word has a vector ({', '.join(absent)})")
    if absent:
        log.warning(f"{frame}: no vector for {', '.join(absent)}.")
    return [table.take(each) for each in rows.values() if MISSING not in each]
