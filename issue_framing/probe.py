"""How much the LSTM's vectors still reveal of the domain. This is our measure, not the paper's.

The adversary's own accuracy cannot tell, as the LSTM is trained to fool just that classifier. So
a fresh one is fitted to the vectors after training.
"""

from collections.abc import Sequence

import numpy as np

from embeddings.vectors.vocabulary import Sentence

MOST_TEXTS = 500  # of each domain
FOLDS = 5


def equal_samples(
    domains: Sequence[Sequence[Sentence]], random: np.random.Generator
) -> list[list[Sentence]]:
    """Draw equally many distinct texts from each domain, or none if there are too few."""
    distinct = [list(dict.fromkeys(each)) for each in domains]
    if (count := min(MOST_TEXTS, *map(len, distinct))) < FOLDS:
        return []
    return [[each[x] for x in random.choice(len(each), count, replace=False)] for each in distinct]


def accuracy(source: np.ndarray, target: np.ndarray) -> float:
    """The cross-validated accuracy of a logistic regression, for which chance is 0.5."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    domains = np.repeat([0, 1], len(source))
    return float(cross_val_score(classifier, np.vstack([source, target]), domains, cv=FOLDS).mean())
