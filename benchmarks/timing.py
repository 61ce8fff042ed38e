"""What is timed, each in a fresh process on one core."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.workloads import Workload
from embeddings.encoder.conneau import bilstm_max
from embeddings.encoder.initialisers import pytorch_bilstm
from embeddings.vectors.vocabulary import Sentence
from experiment_kit.engine import Engine


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def peak_megabytes() -> float:
    """Unlike `ru_maxrss`, this does not start at the parent's size."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def training(workload: Workload, contender: str) -> tuple[float, float]:
    """Seconds for all batches after one to warm up, and peak memory."""
    pin_to_one_core()
    if contender == "pytorch":
        from benchmarks import peer

        step = peer.stepper(workload)
    else:
        from benchmarks import ours

        engine = Engine(
            "auto" if "auto" in contender else "packed", "cuda" if "cuda" in contender else "cpu"
        )
        step = ours.stepper(workload, engine, whole="whole" in contender)
    step(0)
    clock = time.perf_counter if "cuda" in contender else time.process_time
    started = clock()
    for number in range(len(workload.batches)):
        step(number)
    return clock() - started, peak_megabytes()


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
