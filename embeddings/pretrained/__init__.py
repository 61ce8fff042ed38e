"""Frozen features from pre-trained transformers, which need the extra `pretrained`."""

from embeddings.pretrained.models import NliModel, SentenceModel

__all__ = ["NliModel", "SentenceModel"]
