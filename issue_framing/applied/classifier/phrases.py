"""Finding seed phrases, or words like theirs, in texts."""

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

from embeddings.vectors.bundled import is_word
from issue_framing.applied.classifier.texts import Texts


class PhraseMatches:
    """For each frame that has phrases, each text's run of words that is most like one of them.

    A run is as like a phrase as its least alike word is to the word in that place. So "minimum
    salary" is near "minimum wage", and "our house" is far from "white house".
    """

    def __init__(
        self, texts: Texts, vectors: np.ndarray, phrases: Iterable[tuple[int, np.ndarray]]
    ) -> None:
        """`vectors` has a unit row for each of the texts' ids, and a phrase one for each word."""
        self.similarities: dict[int, np.ndarray] = {}
        self._spans: dict[int, list[slice]] = {}
        by_frame: dict[int, list[np.ndarray]] = {}
        for frame, phrase in phrases:
            by_frame.setdefault(frame, []).append(phrase)
        if not by_frame:
            return
        # All texts in a row, each ended by an empty word, which like an unknown one matches none.
        ended = [[*filter(is_word, tokens), ""] for tokens in texts.tokens]
        self._words, bounds = list(chain(*ended)), np.cumsum([0, *map(len, ended)]).tolist()
        ids = np.array([texts.ids.get(word, -1) for word in self._words], int)
        for frame, each in by_frame.items():
            best, lengths = np.full(len(ids), -1.0), np.zeros(len(ids), int)
            for phrase in each:
                cosines = np.pad(phrase @ vectors.T, [(0, 0), (0, 1)], constant_values=-1)
                worst = np.min([row[np.roll(ids, -at)] for at, row in enumerate(cosines)], axis=0)
                lengths[worst > best] = len(phrase)
                best = np.maximum(best, worst)
            starts = [start + int(best[start:end].argmax()) for start, end in pairwise(bounds)]
            self.similarities[frame] = best[starts]
            self._spans[frame] = [slice(start, start + lengths[start]) for start in starts]

    def best(self, text: int, frame: int) -> list[tuple[float, str]]:
        """The similarity and the words of that run, if there is one."""
        if frame not in self._spans or not (words := self._words[self._spans[frame][text]]):
            return []
        return [(self.similarities[frame][text], " ".join(words))]
