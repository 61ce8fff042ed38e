"""What is timed, each in a fresh process on one core."""

import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import NamedTemporaryFile, TemporaryFile

import numpy as np

from benchmarks.workloads import Workload
from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import pytorch_bilstm
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.errors import RunError


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def peak_megabytes() -> float:
    """Unlike `ru_maxrss`, this does not start at the parent's size."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def training(
    workload: Workload, checkouts: Mapping[str, Path], rounds: int
) -> dict[str, tuple[np.ndarray, float]]:
    """Each contender's seconds in every round, and its peak memory.

    They take turns batch by batch, because a shared machine changes its speed within seconds.
    """
    pin_to_one_core()
    with ExitStack() as stack:
        steps = {
            name: stack.enter_context(_contender(workload, name, checkout))
            for name, checkout in checkouts.items()
        }
        seconds, peaks = {name: np.zeros(rounds) for name in steps}, {}
        for lap, number in product(range(rounds), range(len(workload.batches))):
            for name, step in steps.items():
                spent, peaks[name] = step(number)
                seconds[name][lap] += spent
    return {name: (seconds[name], peaks[name]) for name in steps}


@contextmanager
def _contender(
    workload: Workload, name: str, checkout: Path
) -> Iterator[Callable[[int], list[float]]]:
    with NamedTemporaryFile() as job, TemporaryFile() as errors:
        pickle.dump((replace(workload, batches=[]), name), job)
        job.flush()
        command = [sys.executable, str(Path(__file__).with_name("contender.py")), job.name]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        with Popen(command, stdin=PIPE, stdout=PIPE, stderr=errors, env=environment) as child:

            def step(number: int) -> list[float]:
                assert child.stdin and child.stdout
                child.stdin.write(b"%d\n" % number)
                child.stdin.flush()
                if answer := child.stdout.readline():
                    return list(map(float, answer.split()))
                errors.seek(0)
                last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise RunError(f"{name} failed on {workload.name}: {last_words}")

            step(0)  # to warm up
            yield step


def sgemm_gigaflops(size: int = 2000) -> float:
    pin_to_one_core()
    matrix, seconds = np.ones((size, size), np.float32), []
    for _ in range(5):
        started = time.process_time()
        np.matmul(matrix, matrix)
        seconds.append(time.process_time() - started)
    return 2e-9 * size**3 / min(seconds)


def encoding(
    matrix: np.ndarray, sentences: Sequence[Sentence], size: int, peer_batch: int | None
) -> tuple[float, np.ndarray]:
    """Seconds and vectors, from NumPy or else from PyTorch with this batch size."""
    pin_to_one_core()
    weights = pytorch_bilstm(np.random.default_rng(1), matrix.shape[1], size)
    if peer_batch:
        from benchmarks import peer

        encode = peer.encoder(weights, matrix, peer_batch)
    started = time.process_time()
    vectors = encode(sentences) if peer_batch else bilstm_max(weights, matrix, sentences)
    return time.process_time() - started, vectors
