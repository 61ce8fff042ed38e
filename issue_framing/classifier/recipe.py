# TEMPORARY FORWARD
from issue_framing.classifier.inputs import ClassifierSettings, Post, TrainingData  # noqa: F401
from issue_framing.classifier.texts import Tokens, tokens_of  # noqa: F401
