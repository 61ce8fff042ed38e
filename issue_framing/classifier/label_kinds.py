# TEMPORARY FORWARD
from issue_framing.data.labels import indicators, is_catch_all, means_no_frame  # noqa: F401
