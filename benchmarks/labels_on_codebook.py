"""What labels add to a codebook, by their number and by how their rows were chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import click
import numpy as np

from benchmarks import headlines
from benchmarks.frames import draws_option, part_option, standard_f, use
from benchmarks.headlines import Examples, Split
from benchmarks.scale import data_option
from embeddings.options import word_vectors
from embeddings.pretrained import SentenceModel
from experiment_kit.cli.commands import POSITIVE
from experiment_kit.cli.printing import text_table
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.user_files.predictions import to_probabilities
from issue_framing.applied.classifier.codebook import SHIPPED, Codebook, read_codebook
from issue_framing.applied.classifier.fitting import fit_classifier
from issue_framing.applied.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.applied.classifier.model import FrameModel
from issue_framing.applied.classifier.texts import Vectors, read_texts, tokens_of
from issue_framing.applied.labels import NO_FRAME, indicators
from issue_framing.data.corpora import FRAMES, Corpora

CORPORA = ("headlines", "forum", "tweets", "tweets-14", "headlines-other")
OTHER_SHARE = 0.15  # of the texts in `headlines-other`
SKEWED_SHARE = 0.8
# Each draw chooses from this share of the pool, or the uncertain rows would always be the same.
CANDIDATE_SHARE = 0.8


class Task(NamedTuple):
    codebook: Codebook
    split: Split


def read_task(data: Path, corpus: str, part: str, multi_label: bool) -> Task:
    if corpus.startswith("headlines"):
        codebook = read_codebook(data / "gun-violence/codebook.txt")
        framed = headlines.read(data, "headlines")
        parts = [framed if multi_label else headlines.main_frames(framed)]
        if corpus == "headlines-other":
            codebook[NO_FRAME] = []
            count = round(len(framed) * OTHER_SHARE / (1 - OTHER_SHARE))
            parts.append(
                Split(headlines.read(data, "headlines-without-a-frame"), ()).draw(0)[:count]
            )
        return Task(codebook, headlines.hold_out(part, *parts))
    # The corpora number the Policy Frames in the order of the shipped codebook.
    shipped = read_codebook(SHIPPED)
    names = {str(code): frame for code, frame in enumerate(shipped, 1)}
    codes = list(names) if corpus == "tweets-14" else FRAMES
    whole = Corpora(DataFolder(data)).unfiltered(corpus.removesuffix("-14")).only(codes)
    distinct = dict(whole.train + whole.dev + whole.test)
    rows = [(text, tuple(names[code] for code in gold)) for text, gold in distinct.items()]
    codebook = {names[code]: shipped[names[code]] for code in codes}
    return Task(codebook, headlines.hold_out(part, rows))


def skewed(examples: Examples, frame: str) -> Examples:
    """Keep all texts of this frame, and so few others that it has `SKEWED_SHARE` of them."""
    chosen = [example for example in examples if frame in example[1]]
    others = [example for example in examples if frame not in example[1]]
    return chosen + others[: round(len(chosen) / SKEWED_SHARE) - len(chosen)]


class Trial:
    """One corpus and one kind of vectors. The codebook is fitted once, to the whole pool."""

    def __init__(self, task: Task, vectors: Vectors, multi_label: bool) -> None:
        self.pool, self.held_out = map(_posts, task.split)
        self.data = TrainingData(unlabelled=[x.tokens for x in self.pool], codebook=task.codebook)
        self.settings, self.vectors = ClassifierSettings(multi_label=multi_label), vectors
        self.alone = fit_classifier(self.data, vectors, self.settings)
        self.texts = read_texts([post.tokens for post in self.held_out], self.alone.vectors)
        self.uncertainty = self._uncertainty()

    def _uncertainty(self) -> np.ndarray:
        """The codebook's doubt about each text of the pool, as `sample --uncertain` measures it."""
        texts = read_texts(self.data.unlabelled, self.alone.vectors)
        probabilities = to_probabilities(self.alone.scores(texts), self.alone.multi_label)
        if self.alone.multi_label:
            return np.asarray(-np.abs(probabilities - 0.5).min(axis=1))
        second, best = np.sort(probabilities)[:, -2:].T
        return np.asarray(second - best)

    def choose(self, count: int, rows: str, seed: int) -> list[Post]:
        shuffled = np.random.default_rng(seed).permutation(len(self.pool))
        candidates = shuffled[: round(CANDIDATE_SHARE * len(shuffled))]
        if rows == "uncertain":
            candidates = candidates[np.argsort(-self.uncertainty[candidates], kind="stable")]
        return [self.pool[at] for at in candidates[:count]]

    def train(self, labelled: Sequence[Post]) -> FrameModel:
        return fit_classifier(
            replace(self.data, labelled=labelled), self.vectors, self.settings, self.alone
        )

    def score(self, model: FrameModel) -> list[float]:
        """Accuracy (or micro-F), macro-F, and the share of texts that get no frame."""
        chosen = model.choose(to_probabilities(model.scores(self.texts), model.multi_label))
        given = [[x for x in post.labels if x in model.labels] for post in self.held_out]
        gold = indicators(given, model.labels)
        accuracy = (gold & chosen).any(axis=1).mean()
        has_frame = chosen[:, np.array(model.labels) != NO_FRAME].any(axis=1)
        first = standard_f(gold, chosen, "micro") if model.multi_label else accuracy
        return [first, standard_f(gold, chosen, "macro"), 1 - has_frame.mean()]

    def rows(self, counts: Sequence[int], draws: int) -> Iterator[list[Any]]:
        first, alone, unframed = self.score(self.alone)
        yield [0, "", first, alone, None, None, unframed]
        for count, rows in product(counts, ("random", "uncertain")):
            models = (self.train(self.choose(count, rows, seed)) for seed in range(draws))
            scores = np.array(list(map(self.score, models)))
            first, macro, unframed = scores.mean(axis=0).tolist()
            below = int(np.sum(scores[:, 1] < alone))
            yield [count, rows, first, macro, float(scores[:, 1].std()), below, unframed]


def _posts(examples: Examples) -> list[Post]:
    return [Post(tokens_of(text), labels) for text, labels in examples]


@click.command()
@data_option
@part_option
@draws_option
@click.option("--corpus", "corpora", type=click.Choice(CORPORA), multiple=True, default=CORPORA)
@click.option("--labels", "counts", type=POSITIVE, multiple=True, default=(5, 20, 100, 300))
@click.option("--sentence-encoder", "name", help="Use this encoder in place of word vectors.")
@click.option("--multi-label", is_flag=True, help="Predict any number of frames.")
@click.option("--skew", is_flag=True, help="Drop texts until the commonest frame has 80% of them.")
def codebook(
    data: Path,
    part: str,
    draws: int,
    corpora: tuple[str, ...],
    counts: tuple[int, ...],
    name: str | None,
    multi_label: bool,
    skew: bool,
) -> None:
    """Held-out accuracy and macro-F of a codebook, alone and with random or uncertain labels."""
    use(data)
    vectors = SentenceModel.open(name) if name else word_vectors(None)
    first = "micro-F" if multi_label else "accuracy"
    header = ["labels", "rows", first, "macro-F", "sd", "draws below the codebook", "no frame"]
    for corpus in corpora:
        book, split = read_task(data, corpus, part, multi_label)
        if skew:
            frame = mode(labels[0] for _, labels in split.pool)
            split = Split(*(skewed(examples, frame) for examples in split))
        trial = Trial(Task(book, split), vectors, multi_label)
        sizes = f"a pool of {len(trial.pool):,} texts, and {len(trial.held_out):,} held out"
        click.echo(f"{corpus}: {sizes}\n{text_table(header, list(trial.rows(counts, draws)))}\n")
