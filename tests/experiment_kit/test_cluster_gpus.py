"""A run on a GPU goes only to a worker that has one. The GPUs here are only names."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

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
        with connect(address, needs_gpus=True) as (remote, _):
            call = partial(remote, megabytes=0)
            waiting = [pool.submit(call, *question, on_gpu=True) for _ in range(3)]
            assert call(*question, on_gpu=False) == ""
            launch("dask_worker", address, "--nthreads", "1", "--no-nanny", gpus="7")
            assert [run.result(120) for run in waiting] == ["7"] * 3
        assert caplog.text.count("no worker with a GPU") == 1
    finally:
        for process in processes:
            process.kill()
            process.wait()
