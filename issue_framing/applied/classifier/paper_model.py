"""One of the paper's own models, as `run --save` keeps it, and its file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.tokens import tokenize
from embeddings.vectors import bundled
from embeddings.vectors.run_vectors import RunVectors
from embeddings.vectors.table import WordVectors, word_hashes
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import save_tensors
from experiment_kit.user_files.predictions import Answers, coverage
from issue_framing.applied.classifier.model import KIND, FramePredictor
from issue_framing.applied.classifier.paper_systems import SavedForest, SavedLstm, SavedMajority
from issue_framing.applied.classifier.texts import Tokens, fingerprints, tokens_of
from issue_framing.baselines import predicted_labels
from issue_framing.data.inputs import Inputs, Labelled
from issue_framing.settings import Settings

System = SavedLstm | SavedForest | SavedMajority


@dataclass
class PaperModel(FramePredictor):
    """A model from a run, which reads a text as that run did.

    The paper's corpora come tokenised, and spaCy would split some of their tokens again. So the
    model recognises the sentences of its run by their hashes, and takes those as they stand.
    """

    labels: list[str]
    system: System
    training: dict[str, Any]
    sentences: np.ndarray  # hashes of the main task's sentences and of the dev and test sentences
    seen: np.ndarray

    @property
    def vectors(self) -> Any:
        return getattr(self.system, "vectors", None)

    def tokens(self, texts: Iterable[str]) -> list[Tokens]:
        texts, read = list(texts), tokens_of if self.training.get("cleans_texts") else tokenize
        pairs = zip(texts, np.isin(word_hashes(texts), self.sentences), strict=True)
        return [text.split(" ") if text and is_of_run else read(text) for text, is_of_run in pairs]

    def answer(self, chunk: list[str], threshold: Any = None, cached: bool = False) -> Answers:
        """A text with no known word gets NaN, unless the run itself predicted it."""
        sentences = self.tokens(chunk) or [[]]
        known = self.system.known(list(filter(bundled.is_word, set(chain(*sentences)))))
        probabilities = self.system.probabilities(sentences)
        is_of_run = np.isin(word_hashes(map(" ".join, sentences)), self.sentences)
        probabilities[~is_of_run & list(map(known.isdisjoint, sentences))] = np.nan
        # A forest knows only its training words, so few known words are no sign of trouble.
        words = coverage(sentences, known) if self.vectors else ()
        return Answers(probabilities, self.has_seen(sentences), words)

    def save(self, path: Path | str) -> None:
        tensors = with_prefix("system.", self.system.weights)
        tensors |= {"sentences": self.sentences, "seen": self.seen}
        description = {"paper_model": self.training["settings"]["model"], "labels": self.labels}
        if isinstance(self.system, SavedLstm):
            tensors |= bundled.to_tensors(self.vectors) | self.system.run_vectors.to_tensors()
            description["vectors"] = self.vectors.name
        save_tensors(Path(path), KIND, tensors, description | {"training": self.training})

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "PaperModel":
        weights, training = under_prefix("system.", tensors), description["training"]
        system: System
        if "vectors" in description:
            vectors = bundled.from_tensors(description["vectors"], tensors)
            fold_case = training["settings"]["fold_case"]
            system = SavedLstm(weights, vectors, RunVectors.from_tensors(tensors), fold_case)
        else:
            system = _baseline(weights, training["settings"])
        return cls(description["labels"], system, training, tensors["sentences"], tensors["seen"])


def _baseline(weights: Weights, settings: Mapping[str, Any]) -> System:
    if settings["model"] == "majority":
        return SavedMajority(weights)
    return SavedForest(weights, settings.get("whole_words", False))


def from_run(
    settings: Settings,
    inputs: Inputs,
    weights: Weights,
    vectors: WordVectors | None,
    training: Mapping[str, Any],
) -> PaperModel:
    """The model of a run that was made with `keep_weights`.

    `vectors` are those of an LSTM's run. The model keeps the most frequent of them, so
    that it can read words that the run never saw. `training` holds the facts that `describe` shows.
    Its entry "label_names" gives the names to predict in place of the corpus's codes.
    """

    def tokens(*parts: Sequence[Labelled]) -> list[Tokens]:
        return [[inputs.words[token] for token in each.sentence] for each in chain(*parts)]

    target = inputs.target
    train = inputs.tasks[settings.main_task].train if settings.main_task in inputs.tasks else []
    auxiliary = [task.train for name, task in inputs.tasks.items() if name != settings.main_task]
    is_of_test = (settings.model, settings.majority_of) == ("majority", "test")
    learnt_from, chosen_on = target.test if is_of_test else train, target.dev if vectors else []
    seen = tokens(learnt_from, chosen_on, *auxiliary)
    system: System
    if vectors:
        matrix = weights.get("word_vectors", inputs.matrix)
        # A word with no public vector has zeros, unless the run tuned the vectors.
        shared = bundled.shared_words(seen)
        is_public = np.logical_or(inputs.matrix.any(1), [x.lower() in shared for x in inputs.words])
        run_vectors = RunVectors.select(inputs.words, matrix, is_public & matrix.any(axis=1))
        network = with_prefix("lstm.", under_prefix("lstm.", weights))
        network |= with_prefix("output.", under_prefix(f"heads.{settings.main_task}.", weights))
        vectors = bundled.subset(vectors, inputs.words, bundled.FREQUENT_WORDS)
        system = SavedLstm(network, vectors, run_vectors, settings.fold_case)
    else:
        system = _baseline(weights, asdict(settings))
    facts = {
        **training,
        "settings": asdict(settings),
        "examples": len(learnt_from),
        "dev_examples": len(chosen_on),
        "auxiliary": list(map(len, auxiliary)),
        "unlabelled": len(inputs.domains[1]),
        "versions": versions(),
    }
    return PaperModel(
        [training["label_names"].get(label, label) for label in predicted_labels(settings, inputs)],
        system,
        facts,
        np.unique(word_hashes(map(" ".join, tokens(train, target.dev, target.test)))),
        np.unique(fingerprints(seen)),
    )
