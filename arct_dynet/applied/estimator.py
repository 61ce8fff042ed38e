"""The argument model as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from arct_dynet.applied.fitting import fit
from arct_dynet.applied.loading import AnyModel, load_model, read_model
from arct_dynet.applied.nli_model import NliWarrantModel, fit_nli
from arct_dynet.applied.nli_scores import HeadSettings
from arct_dynet.applied.reading import NAMES
from arct_dynet.data.answers import parse_label
from arct_dynet.data.items import FIELDS, Item
from arct_dynet.experiments.catalogue import USER_DEFAULTS
from embeddings.options import word_vectors
from embeddings.pretrained import NliModel
from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.engine import Engine
from experiment_kit.user_files.columns import Column, match
from experiment_kit.user_files.estimators import Estimator, as_text

SETTINGS = ("model", "size", "learning_rate", "max_epochs")


class WarrantClassifier(Estimator):
    """A scikit-learn classifier that chooses the correct one of two warrants.

    Each row of `X` is (claim, reason, warrant0, warrant1), or a mapping with those keys, and `X`
    may be a data frame. `y` holds the position of the correct warrant: 0 or 1, or False or True.
    An item gets equal probabilities if one of its texts has no known word.

    Args:
        vectors: The word vectors: a file, a name such as "glove.840B.300d", or
            "spacy:<pipeline>". The default is that of the command line.
        model: What scores the warrants: "interaction", "comp", "corr", "comp-rw" or "linear".
        encoder: The file of a pre-trained sentence encoder to start from. It overrides `size`.
        size: The number of units in each direction of a randomly initialised encoder.
        learning_rate: Adam's learning rate in the first epoch.
        max_epochs: Training stops after this many epochs at the latest.
        frequent_words: How many of the most frequent words keep their vectors in the model,
            beyond the words of the training items.
        device: Where to compute, "cpu" or "cuda".
        random_state: The seed for the initial weights, dropout, shuffling and the dev split.
        nli_model: The hub name or the folder of an NLI transformer to build on, instead of word
            vectors. Write NAME@REVISION to pin a commit, tag or branch. With it, only
            `max_epochs`, `device` and `random_state` have an effect.
    """

    __module__ = "arct_dynet"

    def __init__(
        self,
        vectors: str | None = None,
        model: str = USER_DEFAULTS.model,
        encoder: Path | str | None = None,
        size: int = USER_DEFAULTS.size,
        learning_rate: float = USER_DEFAULTS.learning_rate,
        max_epochs: int = USER_DEFAULTS.max_epochs,
        frequent_words: int = FREQUENT_WORDS,
        device: str = "cpu",
        random_state: int | None = 1,
        nli_model: Path | str | None = None,
    ) -> None:
        self.vectors, self.model, self.encoder, self.size = vectors, model, encoder, size
        self.learning_rate, self.max_epochs = learning_rate, max_epochs
        self.frequent_words, self.device, self.random_state = frequent_words, device, random_state
        self.nli_model = nli_model

    def fit(self, X: Any, y: Any = None) -> "WarrantClassifier":
        """Train on the items. With `nli_model` and no `y`, this makes a zero-shot model."""
        if y is None and not self.nli_model:
            raise ValueError("y is needed, unless nli_model is given")
        items, classes = ([], [0, 1]) if y is None else _labelled(items_of(X), y)
        # A search may pass NumPy's numbers, which the model's file could not hold as JSON.
        chosen = {name: np.asarray(getattr(self, name)).item() for name in SETTINGS}
        settings = replace(USER_DEFAULTS, **chosen)
        engine = Engine(device=self.device)
        model: AnyModel
        if self.nli_model:
            transformer = NliModel.open(self.nli_model, engine.device)
            head = HeadSettings(max_epochs=settings.max_epochs)
            model = fit_nli(items, [], transformer, head, seed=self.seed())
        else:
            model = fit(
                items,
                [],
                word_vectors(self.vectors),
                settings,
                encoder_file=Path(self.encoder) if self.encoder else None,
                frequent_words=int(self.frequent_words),
                seed=self.seed(),
                engine=engine,
            )
            model.training["vectors"] = self.vectors and Path(self.vectors).name
        model.training["classes"] = classes
        return self._adopt(model)

    def _read(self, path: Path) -> None:
        self._adopt(read_model(path, self.device))

    def _adopt(self, model: AnyModel) -> "WarrantClassifier":
        self.model_, self.classes_ = model, np.array(model.training.get("classes", [0, 1]))
        return self

    @classmethod
    def load(
        cls, path: Path | str, nli_model: Path | str | None = None, device: str = "cpu"
    ) -> "WarrantClassifier":
        """Open a file that `save`, `arct train` or `arct run --save` wrote.

        The estimator gets the parameters that the file records. `nli_model` says where the model's
        transformer is now, and `device` where it should run.
        """
        model = load_model(path, nli_model, device)
        recorded = model.training | model.training.get("settings", {})
        recorded["random_state"] = recorded.get("seed", 1)
        names = [*SETTINGS, "vectors", "encoder", "frequent_words", "random_state"]
        if isinstance(model, NliWarrantModel):
            names = ["nli_model", "max_epochs", "random_state"]
            recorded["nli_model"] = model.transformer.name
        return cls(device=device, **{x: recorded[x] for x in names if x in recorded})._adopt(model)

    def _probabilities(self, X: Any) -> np.ndarray:
        return self.model_.probabilities(items_of(X))


def _labelled(items: list[Item], y: Any) -> tuple[list[Item], list[Any]]:
    """The items with their labels, and the two classes as `y` spells them."""
    given, classes = column_or_1d(np.array(y if hasattr(y, "ndim") else [*y], object)), [0, 1]
    if len(given) != len(items):
        raise ValueError(f"X has {len(items)} rows, but y has {len(given)}")
    if all(isinstance(label, bool | np.bool_) for label in given):
        given, classes = given.astype(int), [False, True]  # True is the second warrant
    labels = (parse_label(f"y[{place}]", label) for place, label in enumerate(given))
    return [replace(x, label=label) for x, label in zip(items, labels, strict=True)], classes


def items_of(rows: Any) -> list[Item]:
    """The items in `X`, which holds sequences or mappings, or is a data frame."""
    if hasattr(rows, "columns"):  # a data frame
        rows = rows.to_numpy()[:, _positions(rows.columns, may_be_in_order=True)]
    items = []
    for row in rows:
        if isinstance(row, Mapping):
            values = list(row.values())
            row = [values[position] for position in _positions(row, may_be_in_order=False)]
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(FIELDS):
            raise ValueError(f"each row of X must hold {', '.join(FIELDS)}")
        claim, reason, first, second = map(as_text, row)
        items.append(Item(claim, reason, first, second))
    return items


def _positions(columns: Iterable[Any], may_be_in_order: bool) -> list[int]:
    """Where the four texts are: by the names that the command line knows, or else in order."""
    names = list(map(str, columns))
    found = match(names, [Column(field, NAMES[field]) for field in FIELDS])
    if len(found) == len(FIELDS):
        return [found[field] for field in FIELDS]
    is_in_order = all(FIELDS.index(field) == position for field, position in found.items())
    if may_be_in_order and is_in_order and len(names) == len(FIELDS):
        return list(range(len(FIELDS)))
    raise ValueError(f"X needs the columns {', '.join(FIELDS)}, but has {', '.join(names[:20])}")
