"""Training a frame classifier's members, from labels, from a codebook or from both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.bundled import check_coverage, subset
from embeddings.vectors.table import WordVectors, word_hashes
from embeddings.vectors.vocabulary import Sentence, Vocabulary
from experiment_kit.classifiers.dev_split import split_off_dev
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from issue_framing.classifier import mixing
from issue_framing.classifier.description import provenance
from issue_framing.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.classifier.label_kinds import (
    check_label_count,
    indicators,
    is_catch_all,
    means_no_frame,
)
from issue_framing.classifier.members import Gold, Member, Network, Regression
from issue_framing.classifier.model import FrameModel
from issue_framing.classifier.seeds import seed_members, without_wildcards
from issue_framing.classifier.texts import Texts, Tokens, Vectors, canonical_text, read_texts
from issue_framing.metric import score

STRENGTHS = (10.0, 1.0)  # the regression's C; the second is tried only with a large dev set
MULTI_LABEL_STRENGTHS = (10.0, 3.0, 30.0, 100.0)  # likewise, with any but a small one
LARGE_DEV = 300
NETWORK_FROM_EXAMPLES = 100
FEWEST_UNLABELLED, ADVISED_UNLABELLED = 5, 300  # to standardise the seeds' scores on
CONFIDENT_SHARE = 0.3  # of the posts that the seeds give to each frame
CODEBOOK_WEIGHTS = {"seeds": 0.6, "linear": 0.15, "network": 0.15}
# With several labels and only a codebook, a frame reaches the threshold at a score of 1.15.
MULTI_LABEL_SEEDS, MULTI_LABEL_BIAS = 2.0, -3.0


def fit(data: TrainingData, vectors: Vectors, settings: ClassifierSettings) -> FrameModel:
    """`vectors` are word vectors, or a sentence encoder."""
    data = replace(data, labelled=[post for post in data.labelled if post.tokens])
    labels = _labels(data, settings.multi_label)
    if settings.multi_label:
        if data.labelled and not any(map(means_no_frame, labels)):
            log.info("Every example has a frame. Label texts that have none `No frame`.")
        if not (labels := [label for label in labels if not means_no_frame(label)]):
            raise InputError("every label means that there is no frame; training needs a frame")
    fitter = _Fitter(data, labels, vectors, settings)
    model = fitter.from_labels() if data.labelled else fitter.from_codebook()
    has_adversary = data.labelled and data.unlabelled and not data.codebook
    if (data.auxiliary or has_adversary) and "network" not in model.members:
        log.warning("The network is left out, and with it the auxiliary tasks and the adversary.")
    return model


def _labels(data: TrainingData, multi_label: bool) -> list[str]:
    used = sorted({label for post in data.labelled for label in post.labels})
    check_label_count("the training examples", len(used))
    if data.labelled and len(used) < 2:
        raise InputError(f"every example has the label {used[0]!r}; training needs at least two")
    if not data.labelled and not (data.codebook and data.unlabelled):
        raise InputError("training needs labelled examples, or a codebook and unlabelled texts")
    labels = list(dict.fromkeys([*(data.codebook or used), *data.labels]))
    labels += [label for label in used if label not in labels and is_catch_all(label)]
    for post in chain(data.labelled, data.dev or ()):
        unknown = [x for x in post.labels if x not in labels]
        if unknown := [x for x in unknown if not (multi_label and means_no_frame(x))]:
            source = "the codebook" if data.codebook else "the training examples"
            raise InputError(f"the label {unknown[0]!r} is not in {source}")
    for frame, seeds in data.codebook.items():
        if not (seeds or frame in used or is_catch_all(frame)):
            raise InputError(f"the frame {frame!r} has no seed word and no labelled example")
    return labels


class _Fitter:
    def __init__(
        self,
        data: TrainingData,
        labels: list[str],
        vectors: Vectors,
        settings: ClassifierSettings,
    ):
        self.data, self.labels, self.settings = data, labels, settings
        self.multi_label = settings.multi_label
        self.has_encoder = not isinstance(vectors, WordVectors)
        written = {label: data.codebook.get(label, []) for label in labels}
        self.seeds = without_wildcards(written, data.texts(), vectors)
        self.vectors = self._bundled(vectors) if isinstance(vectors, WordVectors) else vectors
        self.dev_losses: list[float] = []  # of the network, by epoch

    def _bundled(self, vectors: WordVectors) -> WordVectors:
        words = Vocabulary()
        for tokens in self.data.texts():
            words.add(tokens)
        log.info(words.coverage(vectors))
        check_coverage(chain.from_iterable(self.data.texts()), vectors)
        seed_words = " ".join(chain(*self.seeds.values())).split()
        return subset(vectors, [*words.words, *seed_words], self.settings.frequent_words)

    def from_labels(self) -> FrameModel:
        data = self.data
        posts = data.labelled
        train, dev = (posts, data.dev) if data.dev else self._split(posts)
        dev_texts, dev_gold = self._texts(dev), self._gold(dev)

        def dev_loss(scores: np.ndarray) -> float:
            return mixing.loss(scores, dev_gold, self.multi_label)

        fitted = ((x, self._linear(train, x)) for x in self._strengths(len(dev)))
        strength, linear = min(fitted, key=lambda pair: dev_loss(pair[1].scores(dev_texts)))
        members: dict[str, Member] = {"linear": linear}
        if self._network_may_help(train) or data.unlabelled:
            members |= self._network(train, dev, data.unlabelled)
        if data.codebook:
            members |= self._seed_members(read_texts(data.texts(), self.vectors))
        scores = {name: member.scores(dev_texts) for name, member in members.items()}
        choices = mixing.mixtures(members, len(posts), len(dev))
        weights = min(choices, key=lambda x: dev_loss(mixing.weighted_sum(scores, x)))
        if not data.dev and dev:  # with few examples, every one of them counts
            members["linear"] = self._linear(posts, strength)
        on_dev = self._dev_scores(mixing.weighted_sum(scores, weights), dev_gold)
        model = self._model(members, weights, {"examples": len(posts)} | on_dev)
        hashes = word_hashes(canonical_text(post.tokens) for post in chain(posts, dev))
        return replace(model, seen=np.unique(hashes))

    def from_codebook(self) -> FrameModel:
        texts = read_texts(self.data.unlabelled, self.vectors)
        if (count := int(texts.has_known_word().sum())) < FEWEST_UNLABELLED:
            raise InputError(f"a codebook needs {FEWEST_UNLABELLED} unlabelled texts, not {count}")
        members = self._seed_members(texts)
        if self.multi_label:
            weights, bias = mixing.shared_by_seeds(members, MULTI_LABEL_SEEDS), MULTI_LABEL_BIAS
            confident = []
        else:
            weights, bias = mixing.shared_by_seeds(members, CODEBOOK_WEIGHTS["seeds"]), 0.0
            confident = self._confident_posts(texts, members)
            taught = self._taught_by_seeds(confident)
            members, weights = members | taught, weights | {x: CODEBOOK_WEIGHTS[x] for x in taught}
        training = {"examples": 0, "model_labelled": len(confident)}
        model = replace(self._model(members, weights, training), bias=bias)
        if dev := self.data.dev:
            model.training.update(self._dev_scores(model.scores(self._texts(dev)), self._gold(dev)))
        return model

    def _confident_posts(self, texts: Texts, members: dict[str, Member]) -> list[Post]:
        scores = np.mean([member.scores(texts) for member in members.values()], axis=0)
        surest = _confident(scores, texts.has_known_word())
        posts = [Post(texts.tokens[number], (self.labels[frame],)) for number, frame in surest]
        log.info(f"The codebook labels {len(posts):,} of {len(texts):,} posts with confidence.")
        return posts

    def _taught_by_seeds(self, posts: Sequence[Post]) -> dict[str, Member]:
        """The seeds label the posts that they are surest of; the other members learn from those."""
        members: dict[str, Member] = {}
        if len({post.labels for post in posts}) > 1:
            members["linear"] = self._linear(posts, STRENGTHS[0], balanced=True)
        if len(posts) >= NETWORK_FROM_EXAMPLES and self._network_may_help(posts):
            members |= self._network(*self._split(posts), target=())
        return members

    def _model(
        self, members: dict[str, Member], weights: dict[str, float], training: dict[str, Any]
    ) -> FrameModel:
        used = {name: weight for name, weight in weights.items() if weight}
        training |= {"codebook": self.data.codebook, "seed": self.settings.seed}
        training["epochs"] = len(self.dev_losses)
        training |= provenance(self.data, self.settings)
        members, seen = {name: members[name] for name in used}, word_hashes([])
        return FrameModel(
            self.labels, self.vectors, members, used, training, self.multi_label, seen
        )

    def _dev_scores(self, mixed: np.ndarray, gold: Gold) -> dict[str, Any]:
        if not gold:
            return {}
        if self.multi_label:
            chosen = mixing.to_probabilities(mixed, multi_label=True) >= mixing.THRESHOLD
            scores = mixing.standard_f(indicators(gold, range(len(self.labels))), chosen)
        else:
            predicted = mixed.argmax(axis=1).tolist()
            scores = score(gold, predicted, sorted({*predicted, *chain.from_iterable(gold)}))
        return {"dev": {"examples": len(gold)} | {x: scores[x] for x in ("macro_f", "micro_f")}}

    def _texts(self, posts: Sequence[Post]) -> Texts:
        return read_texts([post.tokens for post in posts], self.vectors)

    def _gold(self, posts: Sequence[Post]) -> list[tuple[int, ...]]:
        """With several labels, `No frame` is not one of them but their absence."""
        places = {label: place for place, label in enumerate(self.labels)}
        return [tuple(places[x] for x in post.labels if x in places) for post in posts]

    def _split(self, posts: Sequence[Post]) -> tuple[list[Post], list[Post]]:
        groups = [canonical_text(post.tokens) for post in posts]
        is_dev = split_off_dev([post.labels[0] for post in posts], groups, self.settings.seed)
        train = [post for post, chosen in zip(posts, is_dev, strict=True) if not chosen]
        dev = [post for post, chosen in zip(posts, is_dev, strict=True) if chosen]
        if len({label for post in train for label in post.labels}) < 2:
            train, dev = list(posts), []
        log.info(f"{len(train):,} texts to train on and {len(dev):,} for dev; no text is in both.")
        return train, dev

    def _strengths(self, dev_size: int) -> Sequence[float]:
        if self.multi_label and dev_size >= mixing.SMALL_DEV:
            return MULTI_LABEL_STRENGTHS
        return STRENGTHS if dev_size >= LARGE_DEV else STRENGTHS[:1]

    def _linear(self, posts: Sequence[Post], strength: float, balanced: bool = False) -> Regression:
        balanced = balanced or (self.has_encoder and not self.multi_label)
        examples = self._texts(posts), self._gold(posts)
        return Regression.fit(*examples, len(self.labels), strength, balanced, self.multi_label)

    def _seed_members(self, texts: Texts) -> dict[str, Member]:
        if len(texts) < ADVISED_UNLABELLED:
            log.warning(
                f"With only {len(texts)} texts, the codebook's scores will be unreliable; "
                "give more as --unlabelled."
            )
        return seed_members(self.seeds, texts, self.vectors)

    def _network_may_help(self, posts: Sequence[Post]) -> bool:
        """It is there for word order, which an encoder has already read."""
        learns_order = not self.has_encoder and len(posts) >= NETWORK_FROM_EXAMPLES
        return learns_order or bool(self.data.auxiliary)

    def _network(
        self, train: Sequence[Post], dev: Sequence[Post], target: Sequence[Tokens]
    ) -> dict[str, Member]:
        if not self.settings.size:
            return {}
        data = replace(self.data, labelled=train, dev=dev, unlabelled=target)
        matrix, sequences = read_texts(data.texts(), self.vectors).sequences()
        if not any(sequences[: len(train)]) or not any(sequences[len(train) :][: len(dev)]):
            return {}
        settings = self.settings
        if self.has_encoder:  # the GPU is for the transformer, and needs no CUDA build of DyNet
            settings = replace(settings, engine=replace(settings.engine, device="cpu"))
        settings.engine.check()
        weights = call_in_process(
            _train, settings, data, self.labels, matrix, sequences, on_progress=self._note_epoch
        )
        return {"network": Network(weights)}

    def _note_epoch(self, loss: float) -> None:
        self.dev_losses.append(loss)
        log.info(f"Network, epoch {len(self.dev_losses)}: dev loss {loss:.3f}")


def _train(
    settings: ClassifierSettings,
    data: TrainingData,
    labels: list[str],
    matrix: np.ndarray,
    sequences: list[Sentence],
) -> Weights:
    from issue_framing.classifier import network

    return network.train(settings, network.number_examples(data, labels, matrix, sequences))


def _confident(scores: np.ndarray, readable: np.ndarray) -> Iterator[tuple[int, int]]:
    """For each frame, the posts where it leads the runner-up by most."""
    ordered, frames = np.sort(scores, axis=1), scores.argmax(axis=1)
    margins = ordered[:, -1] - ordered[:, -2]
    for frame in range(scores.shape[1]):
        posts = np.flatnonzero((frames == frame) & readable)
        surest = posts[np.argsort(-margins[posts], kind="stable")]
        yield from ((int(post), frame) for post in surest[: round(CONFIDENT_SHARE * len(posts))])
