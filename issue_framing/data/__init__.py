"""Corpora, labels and token ids."""
