"""A run on a GPU goes only to a worker that has one. The GPUs here are only names."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from experiment_kit.runs.cluster import connect


def test_gpu_runs_wait_for_a_worker_that_has_one(free_port, tmp_path, caplog):
    distributed = pytest.importorskip("distributed")
    address, processes = f"tcp://127.0.0.1:{free_port}", []
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def launch(program, *words, gpus=""):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *words, *quiet]
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": gpus, "TMPDIR": str(tmp_path)}
        processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))

    try:
        launch("dask_scheduler", "--port", str(free_port))
        launch("dask_worker", address, "--nthreads", "4", "--no-nanny")
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
        pool, question = ThreadPoolExecutor(), ("os:getenv", "CUDA_VISIBLE_DEVICES")
        with connect(address) as (call, _):
            waiting = [pool.submit(call, *question, on_gpu=True) for _ in range(3)]
            assert call(*question) == ""
            deadline = time.monotonic() + 60
            while "no worker with a GPU" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.05)
            launch("dask_worker", address, "--nthreads", "1", "--no-nanny", gpus="7")
            assert [run.result(120) for run in waiting] == ["7"] * 3
        assert caplog.text.count("no worker with a GPU") == 1
    finally:
        for process in processes:
            process.kill()
            process.wait()
