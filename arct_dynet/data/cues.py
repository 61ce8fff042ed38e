"""Words that give the correct warrant away (Niven and Kao 2019)."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from arct_dynet.data.items import Item
from embeddings.tokens import tokenize


class Cue(NamedTuple):
    word: str
    applicability: int  # items in which exactly one warrant has the word
    productivity: float  # the share of those in which that warrant is correct
    coverage: float  # applicability over all items

    @property
    def gain(self) -> float:
        """How far above chance one gets by following this cue, or its opposite, and no other."""
        return self.coverage * abs(self.productivity - 0.5)


def differing_words(item: Item) -> tuple[set[str], set[str]]:
    """The words that only the first warrant has, and those that only the second has."""
    first, second = ({token.lower() for token in tokenize(warrant)} for warrant in item.warrants)
    return first - second, second - first


def cues(items: Sequence[Item]) -> list[Cue]:
    """Every word that tells two warrants apart, the strongest first."""
    applicable: Counter[str] = Counter()
    productive: Counter[str] = Counter()
    for item in items:
        words = differing_words(item)
        applicable.update(words[0] | words[1])
        productive.update(words[item.label])
    found = [Cue(x, n, productive[x] / n, n / len(items)) for x, n in applicable.items()]
    return sorted(found, key=lambda cue: (-round(cue.gain, 12), cue.word))
