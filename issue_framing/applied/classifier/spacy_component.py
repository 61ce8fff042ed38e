"""A spaCy pipeline component that sets `doc.cats` from a saved frame model.

nlp.add_pipe("issue_framing", config={"model": "frames.model"})
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.util import minibatch

from experiment_kit.user_files.estimators import bytes_of, file_holding
from issue_framing.applied.classifier.loading import AnyFrameModel, load_model

SAVED_NAME = "frames.safetensors"


class FrameCategorizer:
    """A document with no known word gets no categories. The options are those of `predict`."""

    # A pickle of release 1.0.0 lacks these.
    sentence_encoder: str | None = None
    device = "cpu"

    def __init__(self, source: str | None, sentence_encoder: str | None, device: str) -> None:
        self.source, self.sentence_encoder, self.device = source, sentence_encoder, device
        self._frames: AnyFrameModel | None = None

    @property
    def frames(self) -> AnyFrameModel:
        """The model, loaded on first use.

        A saved pipeline brings its own copy, so the configured file may be gone. This is not
        called `model`, because spaCy reads that attribute whenever it adds a component.
        """
        if self._frames is None:
            if self.source is None:
                raise ValueError('name a saved model: config={"model": "frames.model"}')
            self._frames = load_model(self.source, self.sentence_encoder, self.device)
        return self._frames

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            rows = self.frames.probabilities((doc.text for doc in batch), cached=False)
            for doc, row in zip(batch, rows, strict=True):
                if not np.isnan(row).any():
                    doc.cats.update(zip(self.frames.labels, row.tolist(), strict=True))
                yield doc

    def to_disk(self, path: Path, exclude: Iterable[str] = ()) -> None:
        self.frames.save(Path(path) / SAVED_NAME)

    def from_disk(self, path: Path, exclude: Iterable[str] = ()) -> "FrameCategorizer":
        return self._load(Path(path) / SAVED_NAME)

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        return bytes_of(self.frames)

    def from_bytes(self, content: bytes, exclude: Iterable[str] = ()) -> "FrameCategorizer":
        with file_holding(content) as path:
            return self._load(path)

    def _load(self, path: Path) -> "FrameCategorizer":
        self._frames = load_model(path, self.sentence_encoder, self.device)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the bytes of the model's file."""
        return vars(self) | {"_frames": self._frames and self.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(self._frames, bytes):
            self.from_bytes(self._frames)
