"""Issue framing across domains (Hartmann, Jansen, Augenstein and Søgaard 2019)."""

from typing import TYPE_CHECKING

from experiment_kit import lazy_exports

__all__ = ["FrameClassifier", "run", "score"]

if TYPE_CHECKING:
    from issue_framing.classifier.estimator import FrameClassifier
    from issue_framing.experiments.single import run
    from issue_framing.metric import score
else:
    __getattr__ = lazy_exports(
        __name__,
        FrameClassifier=".classifier.estimator",
        run=".experiments.single",
        score=".metric",
    )
