"""The gun-violence headlines (Liu et al. 2019; Akyürek et al. 2020), split once and for all."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiment_kit.user_files import ReaderOptions
from issue_framing.applied.reading import PostReader

# Of the 1,296 with a frame, 400 are for testing and 300 for choosing a recipe.
TEST_SHARE, DEV_SHARE = 400 / 1296, 300 / 1296

Examples = Sequence[tuple[str, tuple[str, ...]]]


class Split(NamedTuple):
    pool: Examples  # to draw training examples and unlabelled texts from
    held_out: Examples

    def draw(self, seed: int) -> Examples:
        return [self.pool[at] for at in np.random.default_rng(seed).permutation(len(self.pool))]


def read(data: Path, name: str) -> Examples:
    return PostReader(ReaderOptions()).labelled(data / "gun-violence" / f"{name}.csv")


def split(data: Path, part: str, *names: str) -> Split:
    return hold_out(part, *(read(data, name) for name in names))


def hold_out(part: str, *corpora: Examples) -> Split:
    """Hold out `part`, dev or test, of each corpus. Measuring on dev never uses the test texts."""
    pool, held_out = [], []
    for rows in corpora:
        shuffled = list(Split(rows, ()).draw(0))
        test, dev = round(TEST_SHARE * len(rows)), round((TEST_SHARE + DEV_SHARE) * len(rows))
        pool += shuffled[test:] if part == "test" else shuffled[dev:]
        held_out += shuffled[:test] if part == "test" else shuffled[test:dev]
    return Split(pool, held_out)


def main_frames(examples: Examples) -> Examples:
    return [(text, labels[:1]) for text, labels in examples]


def articles(examples: Examples, count: int, seed: int, length: int = 8) -> Examples:
    """Stand-ins for whole articles: headlines joined at random, with the frames of them all."""
    random, joined = np.random.default_rng(seed), []
    for _ in range(count):
        texts, gold = zip(*(examples[x] for x in random.choice(len(examples), length)), strict=True)
        frames = sorted({label for labels in gold for label in labels} - {"No frame"})
        joined.append((". ".join(texts), tuple(frames or ["No frame"])))
    return joined
