"""A saved framing model's predictions, as `predict` writes them."""

from itertools import compress


def predictions(model, texts):
    chosen = model.choose(model.probabilities(texts))
    return ["; ".join(compress(model.labels, row)) or None for row in chosen]
