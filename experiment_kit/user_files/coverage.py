"""Noticing that a model knows few of the words that it is asked about."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from experiment_kit.errors import log

# Shorter words are left out: every language has its "a", "de" and "no", and so has GloVe.
SHORTEST_WORD = 4
ENOUGH_WORDS = 10
LOW_SHARE = 0.7


@dataclass(frozen=True)
class Coverage:
    seen: int = 0
    known: int = 0

    @classmethod
    def of(cls, tokens: Iterable[str], is_known: Callable[[str], bool]) -> "Coverage":
        counts = Counter(tokens)
        words = [word for word in counts if len(word) >= SHORTEST_WORD and word.isalpha()]
        return cls(sum(counts[x] for x in words), sum(counts[x] for x in words if is_known(x)))

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(self.seen + other.seen, self.known + other.known)

    def warn_if_low(self, source: object) -> None:
        if self.seen >= ENOUGH_WORDS and self.known < LOW_SHARE * self.seen:
            log.warning(
                f"{source}: the model knows only {self.known / self.seen:.0%} of the words of "
                f"{SHORTEST_WORD} letters or more, so its predictions may be no better than "
                "guesses. Are the texts in the language that it was trained on, and was it "
                "trained with real word vectors rather than the sample's?"
            )
