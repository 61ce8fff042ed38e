"""Training a frame classifier, and choosing on dev how much each member counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
from scipy.special import log_softmax

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.bundled import check_coverage, subset
from embeddings.vectors.table import MISSING, WordVectors, word_hashes
from embeddings.vectors.vocabulary import Vocabulary
from experiment_kit.classifiers.dev_split import split_off_dev
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from issue_framing.classifier.codebook import Codebook
from issue_framing.classifier.members import Gold, Linear, Member, Network, Seeds
from issue_framing.classifier.model import FrameModel, mix
from issue_framing.classifier.network_inputs import NetworkInputs, network_inputs
from issue_framing.classifier.recipe import ClassifierSettings, Post, Tokens, TrainingData, identity
from issue_framing.classifier.texts import Texts
from issue_framing.metric import score

STRENGTHS = (10.0, 1.0)  # the regression's C; the second is tried only with a large dev set
LARGE_DEV, SMALL_DEV = 300, 30
NETWORK_FROM_EXAMPLES = 100
FEWEST_UNLABELLED, ADVISED_UNLABELLED = 5, 300  # to standardise the seeds' scores on
CONFIDENT_SHARE = 0.3  # of the posts that the seeds give to each frame
CODEBOOK_WEIGHTS = {"seeds": 0.6, "linear": 0.15, "network": 0.15}


def fit(material: TrainingData, vectors: WordVectors, recipe: ClassifierSettings) -> FrameModel:
    material = replace(material, labelled=[post for post in material.labelled if post.tokens])
    labels = _labels(material)
    words = Vocabulary()
    for tokens in material.texts():
        words.add(tokens)
    log.info(words.coverage(vectors))
    check_coverage(chain.from_iterable(material.texts()), vectors)
    seed_words = chain.from_iterable(material.codebook.values())
    vectors = subset(vectors, [*words.words, *seed_words], recipe.frequent_words)
    fitter = _Fitter(material, labels, vectors, recipe)
    model = fitter.from_labels() if material.labelled else fitter.from_codebook()
    needs_network = material.auxiliary or (material.labelled and material.unlabelled)
    if needs_network and "network" not in model.members:
        log.warning("The network is left out, and with it the auxiliary tasks and the adversary.")
    return model


def _labels(material: TrainingData) -> list[str]:
    used = sorted({label for post in material.labelled for label in post.labels})
    if material.labelled and len(used) < 2:
        raise InputError(f"every example has the label {used[0]!r}; training needs at least two")
    if not material.labelled and not (material.codebook and material.unlabelled):
        raise InputError("training needs labelled examples, or a codebook and unlabelled texts")
    labels = list(material.codebook) or used
    for post in chain(material.labelled, material.dev or ()):
        if unknown := [label for label in post.labels if label not in labels]:
            source = "the codebook" if material.codebook else "the training examples"
            raise InputError(f"the label {unknown[0]!r} is not in {source}")
    return labels


class _Fitter:
    def __init__(
        self,
        material: TrainingData,
        labels: list[str],
        vectors: WordVectors,
        recipe: ClassifierSettings,
    ):
        self.material, self.labels, self.vectors, self.recipe = material, labels, vectors, recipe
        self.dev_losses: list[float] = []  # of the network, by epoch

    def from_labels(self) -> FrameModel:
        material = self.material
        posts = material.labelled
        train, dev = (posts, material.dev) if material.dev else self._split(posts)
        texts, dev_texts, dev_gold = self._texts(train), self._texts(dev), self._gold(dev)
        strengths = STRENGTHS if len(dev) >= LARGE_DEV else STRENGTHS[:1]
        fitted = {x: Linear.fit(texts, self._gold(train), len(self.labels), x) for x in strengths}
        losses = {x: _loss(log_softmax(fitted[x].scores(dev_texts), 1), dev_gold) for x in fitted}
        strength = min(losses, key=losses.__getitem__)
        members: dict[str, Member] = {"linear": fitted[strength]}
        if len(train) >= NETWORK_FROM_EXAMPLES or material.auxiliary or material.unlabelled:
            members |= self._network(train, dev, material.unlabelled)
        if material.codebook:
            members["seeds"] = self._seeds(Texts(material.texts(), self.vectors))
        scores = {name: member.scores(dev_texts) for name, member in members.items()}
        weights = min(_mixtures(members, len(dev)), key=lambda x: _loss(mix(scores, x), dev_gold))
        if not material.dev and dev:  # with few examples, every one of them counts
            everything = self._texts(material.labelled), self._gold(material.labelled)
            members["linear"] = Linear.fit(*everything, len(self.labels), strength)
        on_dev = self._dev_scores(mix(scores, weights), dev_gold)
        return self._model(members, weights, {"examples": len(material.labelled)} | on_dev)

    def from_codebook(self) -> FrameModel:
        """The seeds label the posts that they are surest of; the other members learn from those."""
        texts = Texts(self.material.unlabelled, self.vectors)
        if (count := int(texts.has_known_word().sum())) < FEWEST_UNLABELLED:
            raise InputError(f"a codebook needs {FEWEST_UNLABELLED} unlabelled texts, not {count}")
        if count < ADVISED_UNLABELLED:
            log.warning(f"With only {count} texts, the codebook's scores will be unreliable.")
        seeds = self._seeds(texts)
        members: dict[str, Member] = {"seeds": seeds}
        confident = [
            Post(texts.tokens[number], (self.labels[frame],))
            for number, frame in _confident(seeds.scores(texts), texts.has_known_word())
        ]
        log.info(f"The codebook labels {len(confident):,} of {len(texts):,} posts with confidence.")
        if len({post.labels for post in confident}) > 1:
            examples = self._texts(confident), self._gold(confident)
            members["linear"] = Linear.fit(*examples, len(self.labels), STRENGTHS[0], balanced=True)
        if len(confident) >= NETWORK_FROM_EXAMPLES:
            members |= self._network(*self._split(confident), target=())
        weights = {name: CODEBOOK_WEIGHTS[name] for name in members}
        training: dict[str, Any] = {"examples": 0, "model_labelled": len(confident)}
        if dev := self.material.dev:
            scores = {name: member.scores(self._texts(dev)) for name, member in members.items()}
            training |= self._dev_scores(mix(scores, weights), self._gold(dev))
        return self._model(members, weights, training)

    def _model(
        self, members: dict[str, Member], weights: dict[str, float], training: dict[str, Any]
    ) -> FrameModel:
        used = {name: weight for name, weight in weights.items() if weight}
        training |= {"codebook": self.material.codebook, "seed": self.recipe.seed}
        training["epochs"] = len(self.dev_losses)
        posts = (
            [*self.material.labelled, *(self.material.dev or ())] if training["examples"] else []
        )
        seen = np.unique(word_hashes(identity(post.tokens) for post in posts))
        members = {name: members[name] for name in used}
        return FrameModel(self.labels, self.vectors, members, used, training, seen=seen)

    def _dev_scores(self, mixed: np.ndarray, gold: Gold) -> dict[str, Any]:
        if not gold:
            return {}
        predicted = mixed.argmax(axis=1).tolist()
        scores = score(gold, predicted, sorted({*predicted, *chain.from_iterable(gold)}))
        return {"dev": {"examples": len(gold)} | {x: scores[x] for x in ("macro_f", "micro_f")}}

    def _texts(self, posts: Sequence[Post]) -> Texts:
        return Texts([post.tokens for post in posts], self.vectors)

    def _gold(self, posts: Sequence[Post]) -> list[tuple[int, ...]]:
        return [tuple(map(self.labels.index, post.labels)) for post in posts]

    def _split(self, posts: Sequence[Post]) -> tuple[list[Post], list[Post]]:
        groups = [identity(post.tokens) for post in posts]
        is_dev = split_off_dev([post.labels[0] for post in posts], groups, self.recipe.seed)
        train = [post for post, chosen in zip(posts, is_dev, strict=True) if not chosen]
        dev = [post for post, chosen in zip(posts, is_dev, strict=True) if chosen]
        if len({label for post in train for label in post.labels}) < 2:
            train, dev = list(posts), []
        log.info(f"{len(train):,} texts to train on and {len(dev):,} for dev; no text is in both.")
        return train, dev

    def _seeds(self, texts: Texts) -> Seeds:
        return Seeds.fit(_seed_vectors(self.material.codebook, self.vectors), texts)

    def _network(
        self, train: Sequence[Post], dev: Sequence[Post], target: Sequence[Tokens]
    ) -> dict[str, Member]:
        if not self.recipe.size:
            return {}
        material = replace(self.material, labelled=train, dev=dev, unlabelled=target)
        inputs = network_inputs(material, self.labels, self.vectors)
        if not inputs.dev or not inputs.tasks["main"]:
            return {}
        self.recipe.engine.check()
        weights = call_in_process(_train, self.recipe, inputs, on_progress=self._note_epoch)
        return {"network": Network(weights)}

    def _note_epoch(self, loss: float) -> None:
        self.dev_losses.append(loss)
        log.info(f"Network, epoch {len(self.dev_losses)}: dev loss {loss:.3f}")


def _train(recipe: ClassifierSettings, inputs: NetworkInputs) -> Weights:
    from issue_framing.classifier.network import train

    return train(recipe, inputs)


def _seed_vectors(codebook: Codebook, vectors: WordVectors) -> list[np.ndarray]:
    matrices = []
    for frame, words in codebook.items():
        rows = vectors.rows(words)
        absent = ", ".join(word for word, row in zip(words, rows, strict=True) if row == MISSING)
        if (rows == MISSING).all():
            raise InputError(f"the frame {frame!r}: no seed word has a vector ({absent})")
        if absent:
            log.warning(f"{frame}: no vector for {absent}.")
        matrices.append(vectors.take(rows[rows != MISSING]))
    return matrices


def _confident(scores: np.ndarray, readable: np.ndarray) -> Iterator[tuple[int, int]]:
    """For each frame, the posts where it leads the runner-up by most."""
    ordered, frames = np.sort(scores, axis=1), scores.argmax(axis=1)
    margins = ordered[:, -1] - ordered[:, -2]
    for frame in range(scores.shape[1]):
        posts = np.flatnonzero((frames == frame) & readable)
        surest = posts[np.argsort(-margins[posts], kind="stable")]
        yield from ((int(post), frame) for post in surest[: round(CONFIDENT_SHARE * len(posts))])


def _mixtures(members: dict[str, Member], dev_size: int) -> list[dict[str, float]]:
    """The weights to choose among, the safest first. A small dev set gets fewer choices."""
    shares = (0, 0.25, 0.5, 0.75, 1) if dev_size >= SMALL_DEV else (0, 0.25)
    seed_weights = (0.5, 0.25, 1) if "seeds" in members else [0]
    choices = product(shares if "network" in members else [0], seed_weights)
    mixtures = ({"linear": 1 - share, "network": share, "seeds": seeds} for share, seeds in choices)
    return [{name: mixture[name] for name in members} for mixture in mixtures]


def _loss(log_probabilities: np.ndarray, gold: Gold) -> float:
    return -sum(row[list(x)].mean() for row, x in zip(log_probabilities, gold, strict=True))
