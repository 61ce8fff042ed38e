"""Issue framing across domains (Hartmann, Jansen, Augenstein and Søgaard 2019)."""

from typing import TYPE_CHECKING

from experiment_kit import lazy_exports

__all__ = [
    "FrameClassifier",
    "LstmEncoder",
    "WeightedCoinSampler",
    "gradient_reversal",
    "run",
    "score",
    "summarize",
]

if TYPE_CHECKING:
    from issue_framing.applied.analysis.summary import summarize
    from issue_framing.applied.classifier.estimator import FrameClassifier
    from issue_framing.cli.python import run
    from issue_framing.losses import gradient_reversal
    from issue_framing.lstm_encoder import LstmEncoder
    from issue_framing.metric import score
    from issue_framing.sampler import WeightedCoinSampler
else:
    __getattr__ = lazy_exports(
        __name__,
        FrameClassifier=".applied.classifier.estimator",
        LstmEncoder=".lstm_encoder",
        WeightedCoinSampler=".sampler",
        gradient_reversal=".losses",
        run=".cli.python",
        score=".metric",
        summarize=".applied.analysis.summary",
    )
