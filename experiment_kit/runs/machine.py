"""Letting runs start only as far as a machine's memory and GPUs allow."""

import os
import shutil
import subprocess
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

from experiment_kit.engine.processes import call_in_process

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
        self._turn, self._change = threading.Lock(), threading.Condition()

    @cached_property
    def _free_gpus(self) -> list[str]:
        return visible_gpus() * self.runs_per_gpu

    def call(self, *arguments: Any, megabytes: float, on_gpu: bool, **options: Any) -> Any:
        """Wait for room, and then `call_in_process`. A run that is alone always has room."""

        def has_room() -> bool:
            fits = sum(self._admitted) + megabytes <= self.megabytes
            return not self._admitted or (fits and (not on_gpu or bool(self._free_gpus)))

        with self._turn, self._change:
            self._change.wait_for(has_room)
            self._admitted.append(megabytes)
            # Left to themselves, processes that start together would all pick the same GPU.
            gpu = self._free_gpus.pop(0) if on_gpu and self._free_gpus else None
        try:
            environment = {"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}
            return call_in_process(*arguments, environment=environment, **options)
        finally:
            with self._change:
                self._admitted.remove(megabytes)
                if gpu:
                    self._free_gpus.append(gpu)
                self._change.notify_all()
