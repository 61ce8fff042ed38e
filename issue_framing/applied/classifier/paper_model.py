"""One of the paper's own models, as `run --save` keeps it, and its file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.tokens import tokenize
from embeddings.vectors import bundled
from embeddings.vectors.run_vectors import RunVectors
from embeddings.vectors.table import WordVectors, word_hashes
from experiment_kit.errors import InputError
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import save_tensors
from experiment_kit.user_files.coverage import Coverage
from experiment_kit.user_files.predictions import Answers
from experiment_kit.user_files.saved_runs import run_sentences
from issue_framing.applied.classifier.model import KIND
from issue_framing.applied.classifier.paper_systems import (
    SavedForest,
    SavedLstm,
    SavedMajority,
    Tokens,
)
from issue_framing.applied.classifier.predictor import FramePredictor
from issue_framing.baselines import predicted_labels
from issue_framing.data.inputs import Inputs, Labelled
from issue_framing.settings import Settings

PAPER = "Hartmann, Jansen, Augenstein and Søgaard (2019), Issue Framing in Online Discussion Fora"


@dataclass(frozen=True)
class PaperModel(FramePredictor):
    """A model from a run. It reads a text as the run did, as spaCy's tokens with no cleaning.

    The paper's corpora come tokenised, and spaCy would split some of their tokens again. So the
    model recognises the sentences of its run by their hashes, and takes those as they stand.
    """

    labels: list[str]
    system: SavedLstm | SavedForest | SavedMajority
    training: dict[str, Any]
    sentences: np.ndarray  # hashes of the main task's sentences and of the dev and test sentences
    seen: np.ndarray  # hashes, in lower case, of those whose labels it learnt from or chose on

    multi_label = False
    gives_evidence = False

    @property
    def vectors(self) -> WordVectors | None:
        return self.system.vectors if isinstance(self.system, SavedLstm) else None

    def answer(
        self, chunk: Iterable[str], threshold: float | None = None, cached: bool = False
    ) -> Answers:
        """A text with no known word gets NaN, unless the run itself predicted it."""
        sentences = self._tokenize(list(chunk))
        probabilities = np.full((len(sentences), len(self.labels)), np.nan)
        words = list(filter(bundled.is_word, dict.fromkeys(chain(*sentences))))
        known = set(compress(words, self.system.known(words))) if words else set()
        is_of_run = np.isin(word_hashes(map(" ".join, sentences)), self.sentences)
        readable = [
            number
            for number, tokens in enumerate(sentences)
            if tokens and (is_of_run[number] or not known.isdisjoint(tokens))
        ]
        if readable:
            probabilities[readable] = self.system.probabilities([sentences[x] for x in readable])
        coverage = Coverage()  # a forest knows only its training words, so few are no bad sign
        if isinstance(self.system, SavedLstm):
            coverage = Coverage.of(chain(*sentences), known.__contains__)
        return Answers(probabilities, coverage=coverage, trained_on=self._has_seen(sentences))

    def _tokenize(self, texts: list[str]) -> list[Tokens]:
        is_tokenised = np.isin(word_hashes(texts), self.sentences)
        return [
            text.split(" ") if text and as_it_stands else tokenize(text)
            for text, as_it_stands in zip(texts, is_tokenised, strict=True)
        ]

    def trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """Whether it learnt from each text's label, or chose its epoch on it."""
        return self._has_seen(self._tokenize(list(texts)))

    def _has_seen(self, sentences: list[Tokens]) -> np.ndarray:
        return np.isin(word_hashes(" ".join(tokens).lower() for tokens in sentences), self.seen)

    def describe(self) -> dict[str, Any]:
        """What the model is and learnt from, with a paragraph fit for a methods section."""
        labels = f"It gives a text the likeliest of {len(self.labels)} labels"
        sentences = [
            *_what_it_is(self.training["settings"], self.vectors),
            f"{labels} ({'; '.join(self.labels)}).",
            *_what_it_learnt_from(self.training),
            *run_sentences(self.training),
        ]
        return {
            **self.training,
            "paper_model": self.training["settings"]["model"],
            "labels": self.labels,
            "multi_label": False,
            "vectors": None if self.vectors is None else self.vectors.name,
            "sentence_encoder": None,
            "methods": " ".join(sentences),
            "cite": self._references(),
        }

    def _references(self) -> list[str]:
        references = [f"{PAPER}, NAACL: the model"]
        if isinstance(self.system, SavedForest):
            references.append(
                "Pedregosa et al. (2011), Scikit-learn: Machine Learning in Python, JMLR"
            )
        if isinstance(self.system, SavedLstm):
            if self.system.vectors.name.startswith("glove"):
                source = "Pennington, Socher and Manning (2014), GloVe, EMNLP: the word vectors"
            else:
                source = f"The makers of the word vectors {self.system.vectors.name}"
            references += [
                source,
                "Neubig et al. (2017), DyNet: The Dynamic Neural Network Toolkit",
            ]
        return references

    def save(self, path: Path | str) -> None:
        tensors = with_prefix("system.", self.system.weights)
        tensors |= {"sentences": self.sentences, "seen": self.seen}
        description = {"paper_model": self.training["settings"]["model"], "labels": self.labels}
        if isinstance(self.system, SavedLstm):
            tensors |= bundled.to_tensors(self.system.vectors)
            tensors |= self.system.run_vectors.to_tensors()
            description["vectors"] = self.system.vectors.name
        save_tensors(Path(path), KIND, tensors, description | {"training": self.training})

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "PaperModel":
        """Call this inside `building_model`, as arrays that do not fit together raise here."""
        weights, training = under_prefix("system.", tensors), description["training"]
        system: SavedLstm | SavedForest | SavedMajority
        if description["paper_model"] == "lstm":
            vectors = bundled.from_tensors(description["vectors"], tensors)
            fold_case = training["settings"]["fold_case"]
            system = SavedLstm(weights, vectors, RunVectors.from_tensors(tensors), fold_case)
        else:
            system = BASELINES[description["paper_model"]](weights)
        system.probabilities([["word"]]).reshape(len(description["labels"]))
        return cls(description["labels"], system, training, tensors["sentences"], tensors["seen"])


BASELINES: dict[str, type[SavedForest | SavedMajority]] = {
    "forest": SavedForest,
    "majority": SavedMajority,
}


def check_can_be_saved(settings: Settings) -> None:
    if settings.model == "random":
        raise InputError("--save: the random baseline learns nothing, so there is no model to save")
    if settings.model == "codebook":
        raise InputError("--save: use `issue-framing train --codebook` to save a codebook's model")


def from_run(
    settings: Settings,
    inputs: Inputs,
    weights: Weights,
    vectors: WordVectors | None,
    training: Mapping[str, Any],
    *,
    frequent_words: int = bundled.FREQUENT_WORDS,
) -> PaperModel:
    """The model of a run that was made with `keep_weights`.

    `vectors` are the run's. The model keeps the first `frequent_words` of them, so that it can
    read words that the run never saw. `training` holds the facts that `describe` shows. Its entry
    "label_names", if there is one, gives the names to predict in place of the corpus's codes.
    """
    check_can_be_saved(settings)
    system: SavedLstm | SavedForest | SavedMajority
    if settings.model != "lstm":
        system = BASELINES[settings.model](weights)
    elif vectors is None:
        raise ValueError("an LSTM cannot be saved without the run's word vectors")
    else:
        matrix = weights.get("word_vectors", inputs.matrix)
        network = with_prefix("lstm.", under_prefix("lstm.", weights))
        for part in ("weight", "bias"):
            network[f"output.{part}"] = weights[f"heads.{settings.main_task}.{part}"]
        system = SavedLstm(
            network,
            bundled.subset(vectors, inputs.words, frequent_words),
            RunVectors.select(inputs.words, matrix, np.count_nonzero(matrix, axis=1) > 0),
            settings.fold_case,
        )

    def texts(examples: Sequence[Labelled]) -> list[str]:
        return [" ".join(inputs.words[token] for token in each.sentence) for each in examples]

    main, target = inputs.tasks.get(settings.main_task), inputs.target
    train = main.train if main else []
    if settings.model == "majority" and settings.majority_of == "test":
        learnt_from = target.test
    else:
        learnt_from = train
    chosen_on = target.dev if settings.model == "lstm" else []
    facts = {
        "settings": asdict(settings),
        "examples": len(learnt_from),
        "dev_examples": len(chosen_on),
        "auxiliary": [len(inputs.tasks[task].train) for task in settings.auxiliary_tasks if main],
        "unlabelled": len(inputs.domains[1]),
        "versions": versions(),
    }
    names = training.get("label_names") or {}
    return PaperModel(
        [names.get(label, label) for label in predicted_labels(settings, inputs)],
        system,
        {**training, **facts},
        np.unique(word_hashes(texts([*train, *target.dev, *target.test]))),
        np.unique(word_hashes(text.lower() for text in texts([*learnt_from, *chosen_on]))),
    )


def _what_it_is(settings: Mapping[str, Any], vectors: WordVectors | None) -> list[str]:
    if settings["model"] == "majority":
        counted = "test" if settings["majority_of"] == "test" else "training"
        return [
            "The model is the majority baseline of Hartmann et al. (2019), which always predicts "
            f"the most frequent label of the {counted} set."
        ]
    if vectors is None:
        return [
            "The model is the random forest baseline of Hartmann et al. (2019), on tf-idf vectors."
        ]
    kinds = []
    if settings["auxiliary_tasks"]:
        kinds.append("multi-task")
    if settings["adversarial_probability"]:
        kinds.append("adversarial")
    return [
        f"The model is the {' '.join([*kinds, 'LSTM'])} of Hartmann et al. (2019), with "
        f"{settings['layers']} layer(s) of {settings['hidden_size']} units on the "
        f"{'tuned' if settings['tune_vectors'] else 'frozen'} word vectors {vectors.name}."
    ]


def _what_it_learnt_from(training: Mapping[str, Any]) -> list[str]:
    settings = training["settings"]
    sentences = [f"It learnt from {training['examples']:,} labelled texts."]
    if settings["model"] != "lstm":
        return sentences
    if sizes := training["auxiliary"]:
        sentences.append(
            f"It shared its LSTM with {len(sizes)} auxiliary task(s) of {sum(sizes):,} texts, and "
            f"a coin chose the main task with probability {settings['main_probability']:g}."
        )
    if probability := settings["adversarial_probability"]:
        sentences.append(
            f"With probability {probability:g}, an update trained it against a domain classifier "
            f"by gradient reversal (λ = {settings['reversal_scale']:g}), on "
            f"{training['unlabelled']:,} unlabelled texts of the target domain."
        )
    if settings["max_epochs"] < settings["min_epochs"]:
        sentences.append(
            f"Training ended after epoch {settings['max_epochs']}, before early stopping began, "
            "so the last model was kept."
        )
    else:
        sentences.append(
            f"Its epoch was chosen by micro-F on {training['dev_examples']:,} dev texts, so its "
            "dev scores are optimistic."
        )
    return sentences
