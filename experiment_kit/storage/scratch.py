# TEMPORARY FORWARD
from experiment_kit.storage.files import scratch_file  # noqa: F401
