# TEMPORARY FORWARD
from issue_framing.classifier.texts import Vectors  # noqa: F401
from issue_framing.classifier.texts import read_texts as read  # noqa: F401
