"""Letting runs start only as far as a machine's memory and GPUs allow."""

import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from experiment_kit.errors import RunError

USABLE_MEMORY = 0.85  # the rest is for the sweep itself and the system


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes() -> int:
    """The machine's, or less if a container or a Slurm job allows less."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdigit():
        limits.append(int(text))
    if allotted := int(os.environ.get("SLURM_MEM_PER_NODE") or 0):
        limits.append(allotted << 20)
    return min(limits)


def visible_gpus() -> list[str]:
    """Each GPU as `CUDA_VISIBLE_DEVICES` names it."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None and shutil.which("nvidia-smi"):
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        asked = subprocess.run(command, capture_output=True, text=True)
        listed = "" if asked.returncode else asked.stdout
    names = (listed or "").replace(",", " ").split()
    return [name for name in names if name not in ("-1", "NoDevFiles")]  # CUDA's and Slurm's none


class Machine:
    """Runs are admitted in the order in which they ask, so small ones cannot starve a large one."""

    def __init__(self, memory: int, runs_per_gpu: int = 1) -> None:
        self.megabytes, self.runs_per_gpu = USABLE_MEMORY * memory / 2**20, runs_per_gpu
        self._admitted: list[float] = []
        self._turn, self._change, self._is_closed = threading.Lock(), threading.Condition(), False

    @cached_property
    def _free_gpus(self) -> list[str]:
        return visible_gpus() * self.runs_per_gpu

    @contextmanager
    def admit(self, megabytes: float, on_gpu: bool) -> Iterator[dict[str, str]]:
        """Wait for room, and yield the run's environment. A run that is alone always has room."""

        def has_room() -> bool:
            fits = sum(self._admitted) + megabytes <= self.megabytes
            return not self._admitted or (fits and (not on_gpu or bool(self._free_gpus)))

        with self._turn, self._change:
            self._change.wait_for(lambda: self._is_closed or has_room())
            if self._is_closed:
                raise RunError("the sweep has ended")
            self._admitted.append(megabytes)
            # Left to themselves, processes that start together would all pick the same GPU.
            gpus = [self._free_gpus.pop(0)] if on_gpu and self._free_gpus else []
        try:
            yield {"CUDA_VISIBLE_DEVICES": gpus[0]} if gpus else {}
        finally:
            with self._change:
                self._admitted.remove(megabytes)
                if gpus:
                    self._free_gpus.extend(gpus)
                self._change.notify_all()

    def close(self) -> None:
        with self._change:
            self._is_closed = True
            self._change.notify_all()
