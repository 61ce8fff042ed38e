"""scikit-learn's logistic regression, whose penalty has another name from release 1.10 on."""

from typing import Any

from sklearn.linear_model import LogisticRegression


def logistic_regression(inverse_penalty: float, **options: Any) -> LogisticRegression:
    if "alpha" in LogisticRegression().get_params():
        return LogisticRegression(alpha=1 / inverse_penalty, **options)
    return LogisticRegression(C=inverse_penalty, **options)
