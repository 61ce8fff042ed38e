"""Training a frame classifier from a codebook, from labels, or from labels on top of a codebook."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, compress, filterfalse
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.bundled import check_coverage, subset
from embeddings.vectors.table import WordVectors
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from experiment_kit.runs.records import versions
from experiment_kit.user_files.dev_split import split_off_dev
from experiment_kit.user_files.predictions import to_probabilities
from issue_framing.applied.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.applied.classifier.members import Gold, Member, Network, Regression
from issue_framing.applied.classifier.model import FrameModel
from issue_framing.applied.classifier.on_top import fit_on_top
from issue_framing.applied.classifier.scoring import cross_entropy, target_probabilities
from issue_framing.applied.classifier.seeds import seed_members, without_wildcards, words_of
from issue_framing.applied.classifier.texts import Texts, Tokens, Vectors, fingerprints, read_texts
from issue_framing.applied.labels import (
    check_label_count,
    is_catch_all,
    means_no_frame,
)
from issue_framing.applied.standard_metric import standard_scores
from issue_framing.metric import score

# A dev set chooses among settings, the default first. A small one would choose by chance.
SMALL_DEV, LARGE_DEV = 30, 300
STRENGTHS = (10.0, 1.0)  # the regression's C; the second is tried only with a large dev set
MULTI_LABEL_STRENGTHS = (10.0, 3.0, 30.0, 100.0)  # these are tried unless the dev set is small
NETWORK_SHARES = (0, 0.25, 0.5, 0.75, 1)  # a small dev set is offered only the first two
NETWORK_FROM_EXAMPLES = 100

# A codebook's scores are standardised over texts, which takes at least this many.
FEWEST_UNLABELLED = 5
CONFIDENT_SHARE = 0.3  # of the texts that the seeds give to a frame, this many train the others
SEEDS_WEIGHT, TAUGHT_WEIGHT = 0.6, 0.15
# With several labels and only a codebook, a frame reaches the threshold at a score of 1.15.
MULTI_LABEL_SEEDS_WEIGHT, MULTI_LABEL_BIAS = 2.0, -3.0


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
    data = data.without_dev_texts()
    fitter = _Fitter(data, _labels(data, settings.multi_label), vectors, settings)
    model = codebook_model or (fitter.from_codebook() if data.codebook else fitter.blank)
    seen = list(chain(data.labelled, *data.auxiliary))
    if data.labelled:
        model = fitter.from_labels(model)
        seen += data.dev or ()
    else:
        model.training |= fitter.dev_scores(model, data.dev or ())
    facts = {
        "examples": len(data.labelled),
        "label_counts": dict(Counter(chain(*(x.labels for x in data.labelled))).most_common()),
        "unlabelled": len(data.unlabelled),
        "auxiliary": list(map(len, data.auxiliary)),
        "codebook": data.codebook,
        "cleans_texts": True,
        "epochs": fitter.epochs,
        "seed": settings.seed,
        "settings": {x: int(vars(settings)[x]) for x in ("size", "max_epochs", "frequent_words")},
        "versions": versions(),
    }
    has_adversary = data.labelled and data.unlabelled and not data.codebook
    if (data.auxiliary or has_adversary) and not {"network", "codebook_network"} & {*model.members}:
        log.warning(
            "The model has no network, because it was turned off, had too few texts or did not "
            "help on dev. So auxiliary tasks and the domain adversary have no effect on it."
        )
    return replace(model, training=model.training | facts, seen=np.unique(_fingerprints(seen)))


def _fingerprints(posts: Sequence[Post]) -> np.ndarray:
    return fingerprints(post.tokens for post in posts)


def _labels(data: TrainingData, multi_label: bool) -> list[str]:
    """Check that the data can train a model, and return the labels that it will have."""
    used = sorted({label for post in data.labelled for label in post.labels})
    check_label_count("the training examples", len(used))
    if len(used) < 2 and not data.codebook:
        raise InputError("training needs texts of two labels outside the dev set, or a codebook")
    labels = list(dict.fromkeys([*data.codebook, *used, *data.labels]))
    for label in filterfalse(is_catch_all, labels if data.codebook else ()):
        if label not in data.codebook:
            frames = "; ".join(data.codebook)
            raise InputError(f"the label {label!r} is not in the codebook, which has {frames}")
        if not data.codebook[label] and label not in used:
            raise InputError(f"the frame {label!r} has no seed word and no labelled example")
    return list(filterfalse(means_no_frame, labels)) if multi_label else labels


def _plus(model: FrameModel, members: dict[str, Member], weight: float, scale: float) -> FrameModel:
    """The model's scores times `scale`, plus those of each member times `weight`."""
    weights = {name: scale * each for name, each in model.weights.items()}
    weights = {
        name: each for name, each in (weights | dict.fromkeys(members, weight)).items() if each
    }
    members = {name: (model.members | members)[name] for name in weights}
    return replace(model, members=members, weights=weights, bias=scale * model.bias)


class _Fitter:
    def __init__(
        self, data: TrainingData, labels: list[str], vectors: Vectors, settings: ClassifierSettings
    ) -> None:
        self.data, self.labels, self.settings = data, labels, settings
        self.multi_label = settings.multi_label
        self.has_encoder = not isinstance(vectors, WordVectors)
        written = {label: data.codebook.get(label, []) for label in labels}
        self.seeds = without_wildcards(written, data.texts(), vectors)
        if isinstance(vectors, WordVectors):  # the model will carry some of them in its file
            check_coverage(data.texts(), vectors)
            seed_words = words_of(chain(*self.seeds.values()))
            vectors = subset(vectors, chain(*data.texts(), seed_words), settings.frequent_words)
        self.vectors = vectors
        self.blank = FrameModel(labels, vectors, {}, {}, {}, self.multi_label)
        self.epochs = 0  # of the network that was trained last

    @cached_property
    def codebook_texts(self) -> Texts:
        return read_texts(self.data.codebook_texts(), self.vectors)

    @cached_property
    def public_words(self) -> set[str]:
        """The words that have a public vector. Beside a codebook, an encoder's add nothing."""
        if self.has_encoder and self.data.codebook:
            return set()
        return set(map(str.lower, self.vectors.words()))

    def from_codebook(self) -> FrameModel:
        """Fit the codebook to the texts, without looking at any label."""
        texts = self.codebook_texts
        readable = ~np.fromiter(map(texts.known_words().isdisjoint, texts.tokens), bool)
        if (count := readable.sum()) < FEWEST_UNLABELLED and not self.data.labelled:
            raise InputError(f"a codebook needs {FEWEST_UNLABELLED} unlabelled texts, not {count}")
        members = seed_members(self.seeds, texts, self.vectors)
        if self.multi_label:
            model = _plus(self.blank, members, MULTI_LABEL_SEEDS_WEIGHT / len(members), 1)
            return replace(model, bias=MULTI_LABEL_BIAS)
        model = _plus(self.blank, members, SEEDS_WEIGHT / len(members), 1)
        # The texts in which a frame leads the runner-up by most then teach the other members.
        scores, posts = model.scores(texts), []
        second, best = np.sort(scores)[:, -2:].T
        order = np.argsort(second - best, kind="stable")
        for frame, label in enumerate(self.labels):
            won = order[((scores.argmax(axis=1) == frame) & readable)[order]]
            surest = won[: round(CONFIDENT_SHARE * len(won))]
            posts += [Post(texts.tokens[number], (label,)) for number in surest]
        taught: dict[str, Member] = {}
        if len({post.labels for post in posts}) > 1:
            taught["codebook_linear"] = self._regression(posts, STRENGTHS[0], balanced=True)
        if len(posts) >= NETWORK_FROM_EXAMPLES and (self.data.auxiliary or not self.has_encoder):
            taught |= self._network("codebook_network", *self._split(posts), target=())
        model.training = {"model_labelled": len(posts)}
        return _plus(model, taught, TAUGHT_WEIGHT, 1)

    def from_labels(self, base: FrameModel) -> FrameModel:
        """Learn from the labels, on top of `base`, which is the codebook's model or is blank."""
        data = self.data
        train, dev = (data.labelled, data.dev) if data.dev else self._split(data.labelled)
        dev_texts = self._texts(dev)
        targets = target_probabilities(self._gold(dev), len(self.labels), self.multi_label)

        def dev_loss(model: FrameModel) -> float:
            return cross_entropy(model.scores(dev_texts), targets, self.multi_label) if dev else 0

        def fitted(posts: Sequence[Post], strength: float) -> FrameModel:
            if data.codebook:
                return self._on_top(base, posts, strength)
            balanced = self.has_encoder and not self.multi_label
            return _plus(base, {"linear": self._regression(posts, strength, balanced)}, 1, 1)

        strengths: Sequence[float] = STRENGTHS if len(dev) >= LARGE_DEV else STRENGTHS[:1]
        if self.multi_label and len(dev) >= SMALL_DEV:
            strengths = MULTI_LABEL_STRENGTHS
        models = {strength: fitted(train, strength) for strength in strengths}
        strength = min(models, key=lambda strength: dev_loss(models[strength]))
        model, share, network = models[strength], 0.0, {}
        # The network serves auxiliary tasks and the adversary, and can learn word order. It ignores
        # a codebook, so dev must then be large enough to show that it helps.
        learns_order = not self.has_encoder and len(train) >= NETWORK_FROM_EXAMPLES
        if data.codebook:
            may_help = learns_order and len(dev) >= SMALL_DEV
        else:
            may_help = learns_order or bool(data.unlabelled)
        if may_help or data.auxiliary:
            network = self._network("network", train, dev, data.unlabelled)
        if network:
            shares = NETWORK_SHARES if len(dev) >= SMALL_DEV else NETWORK_SHARES[:2]
            share = min(shares, key=lambda share: dev_loss(_plus(model, network, share, 1 - share)))
        facts = self.dev_scores(_plus(model, network, share, 1 - share), dev)
        facts["chosen_on_dev"] = len(models) > 1 or bool(network)
        facts["on_top_of_codebook"] = bool(data.codebook)
        if dev and not data.dev:  # once the settings are chosen, learn from the dev texts too
            model = fitted(data.labelled, strength)
        return replace(_plus(model, network, share, 1 - share), training=model.training | facts)

    def _on_top(self, base: FrameModel, posts: Sequence[Post], strength: float) -> FrameModel:
        """The codebook's model `base`, rescaled, plus a regression that corrects it."""
        texts, gold = self._texts(posts), self._gold(posts)
        # The tf-idf comes from all the texts, as a few cannot show which words are rare.
        untrained = Regression.untrained(self.codebook_texts, len(self.labels), self.public_words)
        has_seeds = list(map(bool, self.seeds.values()))
        scale, regression = fit_on_top(
            untrained, texts, gold, base.scores(texts), has_seeds, strength, self.multi_label
        )
        return _plus(base, {"linear": regression}, 1, scale)

    def dev_scores(self, model: FrameModel, dev: Sequence[Post]) -> dict[str, Any]:
        """A label that only the dev set has counts as missed."""
        if not dev:
            return {}
        chosen = model.choose(to_probabilities(model.scores(self._texts(dev)), self.multi_label))
        gold, predicted = [x.labels for x in dev], [tuple(compress(self.labels, x)) for x in chosen]
        if self.multi_label:
            gold = [tuple(filterfalse(means_no_frame, each)) for each in gold]
        metric = standard_scores if self.multi_label else score
        scores = metric(gold, predicted, sorted({*chain(*gold, *predicted)}) or self.labels)
        return {"dev": {"examples": len(dev)} | {x: scores[x] for x in ("macro_f", "micro_f")}}

    def _texts(self, posts: Sequence[Post]) -> Texts:
        return read_texts([post.tokens for post in posts], self.vectors)

    def _gold(self, posts: Sequence[Post]) -> Gold:
        """With several labels, `No frame` is not one of them but their absence."""
        return [post.classes(self.labels) for post in posts]

    def _split(self, posts: Sequence[Post]) -> tuple[list[Post], list[Post]]:
        strata, groups = [post.labels[0] for post in posts], _fingerprints(posts).tolist()
        is_dev = np.array(split_off_dev(strata, groups, self.settings.seed))
        train, dev = list(compress(posts, ~is_dev)), list(compress(posts, is_dev))
        if len({label for post in train for label in post.labels}) < 2:
            train, dev = list(posts), []
        return train, dev

    def _regression(self, posts: Sequence[Post], strength: float, balanced: bool) -> Regression:
        texts, gold, classes = self._texts(posts), self._gold(posts), len(self.labels)
        untrained = Regression.untrained(texts, classes, self.public_words)
        return untrained.fitted(texts, gold, classes, strength, balanced, self.multi_label)

    def _network(
        self, name: str, train: Sequence[Post], dev: Sequence[Post], target: Sequence[Tokens]
    ) -> dict[str, Member]:
        """Train a member of this name, unless it is turned off or has no text to learn from."""
        settings = self.settings
        if not settings.size:
            return {}
        data = replace(self.data, labelled=train, dev=dev, unlabelled=target)
        matrix, sequences = read_texts(data.texts(), self.vectors).sequences()
        if not any(sequences[: len(train)]) or not any(sequences[len(train) :][: len(dev)]):
            return {}
        if self.has_encoder:  # the GPU is for the transformer, and needs no CUDA build of DyNet
            settings = replace(settings, engine=replace(settings.engine, device="cpu"))
        settings.engine.check()
        # Only a process of its own imports DyNet.
        weights: Weights
        weights, self.epochs = call_in_process(
            "issue_framing.applied.classifier.network:train_network",
            *(settings, data, self.labels, matrix, sequences),
            on_progress=log.info,
        )
        return {name: Network(weights)}
