"""Running one of our commands while watching its time and memory."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from experiment_kit.errors import RunError


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of all its processes together, shared pages counted once

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def watch(package: str, *arguments: object) -> Usage:
    command = [sys.executable, "-m", package, *map(str, arguments)]
    peak, started = 0, time.monotonic()
    with tempfile.TemporaryFile() as errors:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        if process.returncode:
            errors.seek(0)
            raise RunError(errors.read().decode().strip().rpartition("\n")[2])
    return Usage(time.monotonic() - started, peak / 2**20)
