"""Training a frame classifier from a codebook, from labels, or from labels on top of a codebook."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.bundled import check_coverage, subset
from embeddings.vectors.table import WordVectors, word_hashes
from embeddings.vectors.vocabulary import Sentence, Vocabulary
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from experiment_kit.user_files.dev_split import split_off_dev
from issue_framing.applied.classifier.description import provenance
from issue_framing.applied.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.applied.classifier.members import Gold, Member, Network, Regression
from issue_framing.applied.classifier.model import FrameModel
from issue_framing.applied.classifier.on_top import fit_on_top
from issue_framing.applied.classifier.scoring import (
    cross_entropy,
    target_probabilities,
    to_probabilities,
)
from issue_framing.applied.classifier.seeds import seed_members, without_wildcards
from issue_framing.applied.classifier.texts import (
    Texts,
    Tokens,
    Vectors,
    canonical_text,
    read_texts,
)
from issue_framing.applied.labels import (
    check_label_count,
    indicators,
    is_catch_all,
    means_no_frame,
)
from issue_framing.applied.standard_metric import standard_f
from issue_framing.metric import score

# A dev set chooses among settings, the default first. A small one would choose by chance.
SMALL_DEV, LARGE_DEV = 30, 300
STRENGTHS = (10.0, 1.0)  # the regression's C; the second is tried only with a large dev set
MULTI_LABEL_STRENGTHS = (10.0, 3.0, 30.0, 100.0)  # these are tried unless the dev set is small
NETWORK_SHARES = (0, 0.25, 0.5, 0.75, 1)  # a small dev set is offered only the first two
NETWORK_FROM_EXAMPLES = 100

# A codebook's scores are standardised over texts, which takes at least this many.
FEWEST_UNLABELLED, ADVISED_UNLABELLED = 5, 300
CONFIDENT_SHARE = 0.3  # of the texts that the seeds give to a frame, this many train the others
SEEDS_WEIGHT, TAUGHT_WEIGHT = 0.6, 0.15
# With several labels and only a codebook, a frame reaches the threshold at a score of 1.15.
MULTI_LABEL_SEEDS_WEIGHT, MULTI_LABEL_BIAS = 2.0, -3.0
# Beside the members that learn from labels, those that the seeds taught need other names.
TAUGHT_NAMES = {"linear": "codebook_linear", "network": "codebook_network"}


def fit_classifier(
    data: TrainingData,
    vectors: Vectors,
    settings: ClassifierSettings,
    codebook_model: FrameModel | None = None,
) -> FrameModel:
    """Train a classifier on word vectors or on a sentence encoder.

    With labels and a codebook, the codebook is first fitted alone. To try several sets of labels,
    pass as `codebook_model` what this function gave for the same codebook and texts without them.
    """
    data = replace(data, labelled=[post for post in data.labelled if post.tokens])
    fitter = _Fitter(data, _labels(data, settings.multi_label), vectors, settings)
    if data.labelled and data.codebook:
        model = fitter.from_labels(codebook_model or fitter.from_codebook())
    elif data.labelled:
        model = fitter.from_labels(None)
    else:
        model = fitter.with_dev_scores(fitter.from_codebook(), data.dev or ())
    has_adversary = data.labelled and data.unlabelled and not data.codebook
    if (data.auxiliary or has_adversary) and "network" not in model.members:
        log.warning(
            "The model has no network, because it was turned off, had too few texts or did not "
            "help on dev. So auxiliary tasks and the domain adversary have no effect on it."
        )
    return model


def _labels(data: TrainingData, multi_label: bool) -> list[str]:
    """Check that the data can train a model, and return the labels that it will have."""
    used = sorted({label for post in data.labelled for label in post.labels})
    check_label_count("the training examples", len(used))
    if len(used) == 1 and not data.codebook:
        raise InputError(f"every example has the label {used[0]!r}; training needs at least two")
    if not data.labelled and not (data.codebook and data.unlabelled):
        raise InputError("training needs labelled examples, or a codebook and unlabelled texts")
    labels = list(dict.fromkeys([*(data.codebook or used), *data.labels]))
    labels += [label for label in used if label not in labels and is_catch_all(label)]
    for post in chain(data.labelled, data.dev or ()):
        for label in post.labels:
            if label not in labels and not (multi_label and means_no_frame(label)):
                source = "the codebook" if data.codebook else "the training examples"
                raise InputError(f"the label {label!r} is not in {source}")
    for frame, seeds in data.codebook.items():
        if not (seeds or frame in used or is_catch_all(frame)):
            raise InputError(f"the frame {frame!r} has no seed word and no labelled example")
    if multi_label:
        if used and not any(map(means_no_frame, used)):
            log.info("Every example has a frame. Give the label `No frame` to texts with none.")
        labels = [label for label in labels if not means_no_frame(label)]
        if not labels:
            raise InputError("every label means that there is no frame; training needs a frame")
    if used and data.codebook and (unused := [x for x in labels if x not in used]):
        log.warning(
            f"No labelled text has these frames, so only the codebook can find them: "
            f"{'; '.join(unused)}."
        )
    return labels


class _Fitter:
    def __init__(
        self, data: TrainingData, labels: list[str], vectors: Vectors, settings: ClassifierSettings
    ) -> None:
        self.data, self.labels, self.settings = data, labels, settings
        self.multi_label = settings.multi_label
        self.has_encoder = not isinstance(vectors, WordVectors)
        written = {label: data.codebook.get(label, []) for label in labels}
        self.seeds = without_wildcards(written, data.texts(), vectors)
        self.vectors = self._bundled(vectors) if isinstance(vectors, WordVectors) else vectors
        self.epochs = 0  # of the network that was trained last

    def _bundled(self, vectors: WordVectors) -> WordVectors:
        """The word vectors that the model will carry in its file."""
        words = Vocabulary()
        for tokens in self.data.texts():
            words.add(tokens)
        log.info(words.coverage(vectors))
        check_coverage(chain.from_iterable(self.data.texts()), vectors)
        seed_words = " ".join(chain(*self.seeds.values())).split()
        return subset(vectors, [*words.words, *seed_words], self.settings.frequent_words)

    # The codebook alone

    @cached_property
    def codebook_texts(self) -> Texts:
        return read_texts(self.data.codebook_texts(), self.vectors)

    def from_codebook(self) -> FrameModel:
        """Fit the codebook to the texts, without looking at any label."""
        texts = self.codebook_texts
        readable = int(texts.has_known_word().sum())
        if readable < FEWEST_UNLABELLED and not self.data.labelled:
            raise InputError(
                f"a codebook needs {FEWEST_UNLABELLED} unlabelled texts, not {readable}"
            )
        if len(texts) < ADVISED_UNLABELLED:
            log.warning(
                f"With only {len(texts)} texts, the codebook's scores will be unreliable; "
                f"give at least {ADVISED_UNLABELLED} as --unlabelled."
            )
        members = seed_members(self.seeds, texts, self.vectors)
        total = MULTI_LABEL_SEEDS_WEIGHT if self.multi_label else SEEDS_WEIGHT
        weights = dict.fromkeys(members, total / len(members))
        confident = [] if self.multi_label else self._confident_posts(texts, members)
        taught = self._taught_by_seeds(confident)
        weights |= dict.fromkeys(taught, TAUGHT_WEIGHT)
        model = self._model(members | taught, weights, MULTI_LABEL_BIAS if self.multi_label else 0)
        return self._with_history(model, {"examples": 0, "model_labelled": len(confident)}, [])

    def _confident_posts(self, texts: Texts, members: dict[str, Member]) -> list[Post]:
        scores = np.mean([member.scores(texts) for member in members.values()], axis=0)
        surest = _surest(scores, texts.has_known_word())
        posts = [Post(texts.tokens[number], (self.labels[frame],)) for number, frame in surest]
        log.info(f"Learning from the {len(posts):,} of {len(texts):,} texts that fit a frame best.")
        return posts

    def _taught_by_seeds(self, posts: Sequence[Post]) -> dict[str, Member]:
        """The members that learn from the texts of which the seeds are surest."""
        members: dict[str, Member] = {}
        if len({post.labels for post in posts}) > 1:
            members["linear"] = self._regression(posts, STRENGTHS[0], balanced=True)
        may_help = not self.has_encoder or self.data.auxiliary
        if len(posts) >= NETWORK_FROM_EXAMPLES and may_help:
            members |= self._network(*self._split(posts), target=())
        return members

    # Labels, on top of the codebook if there is one

    def from_labels(self, codebook_model: FrameModel | None) -> FrameModel:
        data = self.data
        train, dev = (data.labelled, data.dev) if data.dev else self._split(data.labelled)
        dev_texts = self._texts(dev)
        targets = target_probabilities(self._gold(dev), len(self.labels), self.multi_label)

        def dev_loss(model: FrameModel) -> float:
            return cross_entropy(model.scores(dev_texts), targets, self.multi_label)

        def fitted(posts: Sequence[Post], strength: float) -> FrameModel:
            if codebook_model:
                return self._on_top(codebook_model, posts, strength)
            balanced = self.has_encoder and not self.multi_label
            return self._model(
                {"linear": self._regression(posts, strength, balanced)}, {"linear": 1}
            )

        models = {strength: fitted(train, strength) for strength in self._strengths(len(dev))}
        strength = min(models, key=lambda strength: dev_loss(models[strength]))
        model, share = models[strength], 0.0
        network = (
            self._network(train, dev, data.unlabelled) if self._tries_network(train, dev) else {}
        )
        if network:
            shares = _network_shares(len(dev))
            share = min(shares, key=lambda share: dev_loss(self._mixed(model, network, share)))
        facts = {"examples": len(data.labelled), "chosen_on_dev": len(models) > 1 or bool(network)}
        history = facts | self.with_dev_scores(self._mixed(model, network, share), dev).training
        if dev and not data.dev:  # once the settings are chosen, learn from the dev texts too
            model = fitted(data.labelled, strength)
        if codebook_model:
            taught = codebook_model.training["model_labelled"]
            history |= {"on_top_of_codebook": True, "model_labelled": taught}
        seen = [*data.labelled, *dev]
        return self._with_history(self._mixed(model, network, share), history, seen)

    def _on_top(self, base: FrameModel, posts: Sequence[Post], strength: float) -> FrameModel:
        """The codebook's model `base`, rescaled, plus a regression that corrects it."""
        texts, has_seeds = self._texts(posts), [bool(seeds) for seeds in self.seeds.values()]
        scale, regression = fit_on_top(
            self._untrained_regression,
            texts,
            self._gold(posts),
            base.scores(texts),
            has_seeds,
            strength,
            self.multi_label,
        )
        members: dict[str, Member] = {"linear": regression}
        weights = {"linear": 1.0}
        for name, member in base.members.items():
            members[TAUGHT_NAMES.get(name, name)] = member
            weights[TAUGHT_NAMES.get(name, name)] = scale * base.weights[name]
        return self._model(members, weights, scale * base.bias)

    @cached_property
    def _untrained_regression(self) -> Regression:
        """The tf-idf comes from all the texts, as a few cannot show which words are rare."""
        return Regression.untrained(self.codebook_texts, len(self.labels), self._public)

    def _strengths(self, dev_size: int) -> Sequence[float]:
        if self.multi_label and dev_size >= SMALL_DEV:
            return MULTI_LABEL_STRENGTHS
        return STRENGTHS if dev_size >= LARGE_DEV else STRENGTHS[:1]

    def _tries_network(self, train: Sequence[Post], dev: Sequence[Post]) -> bool:
        """The network serves auxiliary tasks and the adversary, and can learn word order."""
        learns_order = not self.has_encoder and len(train) >= NETWORK_FROM_EXAMPLES
        if self.data.auxiliary:
            return True
        if self.data.codebook:  # the network ignores the codebook, so dev must show that it helps
            return learns_order and len(dev) >= SMALL_DEV
        return learns_order or bool(self.data.unlabelled)

    def _mixed(self, model: FrameModel, network: dict[str, Member], share: float) -> FrameModel:
        """Give the network this share of the score, and the model the rest."""
        weights = {name: (1 - share) * weight for name, weight in model.weights.items()}
        weights |= dict.fromkeys(network, share)
        return self._model(model.members | network, weights, (1 - share) * model.bias)

    # Steps that both kinds of training share

    def _model(
        self, members: dict[str, Member], weights: dict[str, float], bias: float = 0.0
    ) -> FrameModel:
        used = {name: weight for name, weight in weights.items() if weight}
        members = {name: members[name] for name in used}
        return FrameModel(
            self.labels, self.vectors, members, used, multi_label=self.multi_label, bias=float(bias)
        )

    def _with_history(
        self, model: FrameModel, facts: dict[str, Any], seen: Sequence[Post]
    ) -> FrameModel:
        """Record how the model was trained, and which texts' labels it has seen."""
        facts = facts | {"epochs": self.epochs} | provenance(self.data, self.settings)
        hashes = word_hashes(canonical_text(post.tokens) for post in seen)
        return replace(model, training=facts, seen=np.unique(hashes))

    def with_dev_scores(self, model: FrameModel, dev: Sequence[Post]) -> FrameModel:
        if not dev:
            return model
        gold = self._gold(dev)
        probabilities = to_probabilities(model.scores(self._texts(dev)), self.multi_label)
        if self.multi_label:
            holds = indicators(gold, range(len(self.labels)))
            scores = standard_f(holds, model.choose(probabilities))
        else:
            predicted = probabilities.argmax(axis=1).tolist()
            scores = score(gold, predicted, sorted({*predicted, *chain.from_iterable(gold)}))
        found = {"examples": len(gold), "macro_f": scores["macro_f"], "micro_f": scores["micro_f"]}
        return replace(model, training=model.training | {"dev": found})

    def _texts(self, posts: Sequence[Post]) -> Texts:
        return read_texts([post.tokens for post in posts], self.vectors)

    def _gold(self, posts: Sequence[Post]) -> Gold:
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

    def _regression(self, posts: Sequence[Post], strength: float, balanced: bool) -> Regression:
        texts, classes = self._texts(posts), len(self.labels)
        untrained = Regression.untrained(texts, classes, self._public)
        gold = self._gold(posts)
        return untrained.fitted(texts, gold, classes, strength, balanced, self.multi_label)

    @cached_property
    def _public(self) -> set[str]:
        """The words that have a public vector. Beside a codebook, an encoder's add nothing."""
        if self.has_encoder and self.data.codebook:
            return set()
        return set(map(str.lower, self.vectors.words()))

    def _network(
        self, train: Sequence[Post], dev: Sequence[Post], target: Sequence[Tokens]
    ) -> dict[str, Member]:
        """Train the member "network", unless it is turned off or has no text to learn from."""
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
        self.epochs = 0
        arguments = settings, data, self.labels, matrix, sequences
        weights = call_in_process(_train_network, *arguments, on_progress=self._note_epoch)
        return {"network": Network(weights)}

    def _note_epoch(self, loss: float) -> None:
        self.epochs += 1
        log.info(f"Network, epoch {self.epochs}: dev loss {loss:.3f}")


def _network_shares(dev_size: int) -> Sequence[float]:
    return NETWORK_SHARES if dev_size >= SMALL_DEV else NETWORK_SHARES[:2]


def _train_network(
    settings: ClassifierSettings,
    data: TrainingData,
    labels: list[str],
    matrix: np.ndarray,
    sequences: list[Sentence],
) -> Weights:
    """This runs in a process of its own, which alone imports DyNet."""
    from issue_framing.applied.classifier import network

    return network.train_network(settings, network.number_examples(data, labels, matrix, sequences))


def _surest(scores: np.ndarray, readable: np.ndarray) -> Iterator[tuple[int, int]]:
    """For each frame, the texts in which it leads the runner-up by most, as (text, frame)."""
    ordered, frames = np.sort(scores, axis=1), scores.argmax(axis=1)
    margins = ordered[:, -1] - ordered[:, -2]
    for frame in range(scores.shape[1]):
        texts = np.flatnonzero((frames == frame) & readable)
        surest = texts[np.argsort(-margins[texts], kind="stable")]
        yield from ((int(text), frame) for text in surest[: round(CONFIDENT_SHARE * len(texts))])
