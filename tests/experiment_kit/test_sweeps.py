import errno
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import psutil
import pytest

from experiment_kit.engine import Engine
from experiment_kit.engine.snapshots import Snapshot
from experiment_kit.errors import InputError, RunError
from experiment_kit.runs.records import RunStore, open_record
from experiment_kit.runs.sweeps import Sweep, WorkItem
from tests import toy_sweep
from tests.arct_dynet.test_own_model import PRODUCT

UNDISTURBED = {seed: random.Random(seed).random() for seed in (1, 2, 3, 4)}


def scores(folder):
    records = [open_record(path) for path in (folder / "runs").glob("*.json")]
    assert len(records) == len({record["seed"] for record in records})
    return {record["seed"]: record["score"] for record in records}


def starts(folder):
    return Counter(int(path.name.split("-")[0]) for path in folder.glob("started/*"))


def process_of(folder, seed):
    return psutil.Process(int(next(folder.glob(f"started/{seed}-*")).name.split("-")[1]))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def sweep(folder, **options):
    made = Sweep(RunStore(folder / "runs"), jobs=2)
    made.make(toy_sweep.runs(folder, **options))
    return made


@pytest.fixture
def launch(tests_folder, tmp_path):
    launched = []

    def launch(*arguments, folder=tests_folder.parent):
        launched.append(
            subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": str(tests_folder.parent)},
                stderr=(tmp_path / f"errors-{len(launched)}").open("w"),
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )
        )
        return launched[-1]

    yield launch
    for process in launched:
        process.kill()
        process.wait()


@pytest.fixture
def stalled(tmp_path, launch):
    """A sweep in which seed 3 is under way and the others are done."""
    (tmp_path / "stall-3").touch()
    process = launch("tests.toy_sweep", tmp_path)
    wait_until(lambda: len(scores(tmp_path)) == 3 and starts(tmp_path)[3])
    return process


def test_finished_runs_are_skipped_and_more_seeds_added(tmp_path):
    sweep(tmp_path, seeds=2)
    sweep(tmp_path)
    assert scores(tmp_path) == UNDISTURBED
    assert set(starts(tmp_path).values()) == {1}


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 9},
        {"settings": toy_sweep.Settings("other")},
        {"checksums": {"file": "changed"}},
        {"engine": Engine("auto")},
    ],
)
def test_a_changed_run_finds_no_record(tmp_path, change):
    store, run = RunStore(tmp_path), toy_sweep.runs(tmp_path)[0]
    store.save(run, {"score": 1})
    assert store.load(run)["score"] == 1
    assert store.load(replace(run, **change)) is None


@pytest.mark.parametrize(
    "damage", [lambda x: x[:50], lambda x: "", lambda x: x.replace(": 0.", ": 1.")]
)
def test_a_damaged_record_is_made_again(tmp_path, damage):
    sweep(tmp_path)
    path = next(tmp_path.glob("runs/toy-2-*"))
    path.write_text(damage(path.read_text()))
    sweep(tmp_path)
    assert scores(tmp_path) == UNDISTURBED
    assert starts(tmp_path) == {1: 1, 2: 2, 3: 1, 4: 1}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("abort", "crashed (SIGABRT): terminate called"), ("memory", "ran out of memory")],
)
def test_a_run_fails_alone_and_by_name(tmp_path, fault, cause):
    assert sweep(tmp_path, fault=fault).failures == {"toy seed 2": cause}
    assert scores(tmp_path) == {seed: UNDISTURBED[seed] for seed in (1, 3, 4)}


def test_a_failed_run_keeps_its_traceback_in_the_file_that_the_error_names(tmp_path):
    made = sweep(tmp_path, fault="memory")
    with pytest.raises(RunError, match="toy seed 2; see ") as caught:
        made.raise_failures()
    assert "bytearray(2**60)" in Path(str(caught.value).partition("; see ")[2]).read_text()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_sweep_leaves_no_orphan_and_resumes(tmp_path, stalled, stop, status):
    worker = process_of(tmp_path, 3)
    stalled.send_signal(stop)
    assert stalled.wait(30) == status
    wait_until(lambda: is_gone(worker))
    assert "Traceback" not in (tmp_path / "errors-0").read_text()
    (tmp_path / "stall-3").unlink()
    sweep(tmp_path)
    assert scores(tmp_path) == UNDISTURBED
    assert starts(tmp_path) == {1: 1, 2: 1, 3: 2, 4: 1}


def test_a_killed_worker_fails_its_run_only(tmp_path, stalled):
    process_of(tmp_path, 3).kill()
    assert stalled.wait(30) == 1
    assert "toy seed 3 failed: killed (SIGKILL)" in (tmp_path / "errors-0").read_text()
    (tmp_path / "stall-3").unlink()
    sweep(tmp_path)
    assert scores(tmp_path) == UNDISTURBED


def test_two_sweeps_in_one_folder_make_each_run_once(tmp_path, stalled, launch):
    second = launch("tests.toy_sweep", tmp_path)
    wait_until(lambda: "1/2 runs" in (tmp_path / "errors-1").read_text())
    assert second.poll() is None  # it waits for the other sweep's run
    (tmp_path / "stall-3").unlink()
    assert (stalled.wait(30), second.wait(30)) == (0, 0)
    assert scores(tmp_path) == UNDISTURBED
    assert set(starts(tmp_path).values()) == {1}


def test_a_full_disk_loses_no_finished_run(tmp_path, monkeypatch):
    def write_half(path, text, **_):
        path.write_bytes(text[:20].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    sweep(tmp_path, seeds=3)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", write_half)
        with pytest.raises(InputError, match=r"toy-4-.*json: cannot be written: No space left"):
            sweep(tmp_path)
    assert not list(tmp_path.glob("runs/*.partial"))
    assert len(scores(tmp_path)) == 3
    sweep(tmp_path)
    assert scores(tmp_path) == UNDISTURBED


def test_a_snapshot_sees_the_past_and_passes_errors_on():
    state = [1]
    snapshot, failing = Snapshot(lambda: state[0]), Snapshot(lambda: 1 / 0)
    state[0] = 2
    assert snapshot.resume() == 1
    with pytest.raises(RunError, match="ZeroDivisionError"):
        failing.resume()
    snapshot.discard()
    failing.discard()


def test_a_dask_cluster_gives_local_scores_and_survives_a_killed_worker(
    tmp_path, launch, free_port, cli, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    address, elsewhere = f"tcp://127.0.0.1:{free_port}", tmp_path / "elsewhere"
    elsewhere.mkdir()
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    launch("distributed.cli.dask_scheduler", "--port", free_port, *quiet, folder=elsewhere)
    for _ in range(2):
        flags = ("--nthreads", 1, "--no-nanny", *quiet)
        launch("distributed.cli.dask_worker", address, *flags, folder=elsewhere)
    with distributed.Client(address, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)

    # The workers have neither the data nor the module of this model.
    (tmp_path / "on_a_cluster.py").write_text(PRODUCT)
    monkeypatch.chdir(tmp_path)
    run = ("arct", "run", "t100fwcomp", "--profile", "sample", "--max-epochs", 2)
    run += ("--model", "on_a_cluster:Product")
    local = cli.json(*run, "--out", tmp_path / "local")["runs"]
    remote = cli.json(*run, "--out", tmp_path / "remote", "--scheduler", address)["runs"]
    assert len(local) == 2
    assert [x | {"cpu_seconds": 0} for x in remote] == [x | {"cpu_seconds": 0} for x in local]
    assert not list(elsewhere.rglob("*.json"))

    (tmp_path / "stall-3").touch()
    sweeping = launch("tests.toy_sweep", tmp_path, "--scheduler", address)
    wait_until(lambda: starts(tmp_path)[3])
    child = process_of(tmp_path, 3)
    child.parent().kill()
    wait_until(lambda: is_gone(child))
    (tmp_path / "stall-3").unlink()
    assert sweeping.wait(60) == 0
    assert scores(tmp_path) == UNDISTURBED
    assert starts(tmp_path)[3] == 2

    (elsewhere / "stall-1").touch()
    interrupted = launch("tests.toy_sweep", elsewhere, "--scheduler", address)
    wait_until(lambda: starts(elsewhere)[1])
    child = process_of(elsewhere, 1)
    interrupted.send_signal(signal.SIGINT)
    assert interrupted.wait(30) == 130
    child.wait(20)


@pytest.mark.parametrize(
    ("scheme", "cause"), [("", "no Dask scheduler answers"), ("tls://", "TLS")]
)
def test_an_absent_scheduler_is_bad_input(cli, tmp_path, free_port, monkeypatch, scheme, cause):
    pytest.importorskip("distributed")
    monkeypatch.setattr("experiment_kit.runs.cluster.CONNECT_SECONDS", 0.2)
    flags = (
        "--profile",
        "sample",
        "--out",
        tmp_path,
        "--scheduler",
        f"{scheme}127.0.0.1:{free_port}",
    )
    assert cause in cli.error("issue-framing", "run", "random", *flags)


def test_a_run_waits_only_for_its_own_work(tmp_path):
    """The slow work cannot end before the runs that wait for the quick one have."""
    runs, made = toy_sweep.runs(tmp_path), Sweep(RunStore(tmp_path / "runs"), jobs=2)

    def slowly(call):
        wait_until(lambda: set(scores(tmp_path)) == {1, 2})

    def failing(call):
        raise RunError("no encoder")

    work = [
        WorkItem("slow", 9, slowly, then=lambda: runs[2:3]),
        WorkItem("quick", 1, bool, then=lambda: runs[:2]),
        WorkItem("failing", 1, failing, then=lambda: runs[3:]),
    ]
    made.make([], work)
    assert (set(scores(tmp_path)), list(made.failures)) == ({1, 2, 3}, ["failing"])


def overlaps(folder):
    """For each run, how many others had begun and not ended when it began."""
    records = [open_record(path) for path in folder.glob("runs/*.json")]
    return [sum(x["began"] < y["began"] < x["ended"] for x in records) for y in records]


def test_runs_are_admitted_by_their_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    sizes = zip(toy_sweep.runs(tmp_path), (500, 500, 5000, 500), strict=True)
    Sweep(RunStore(tmp_path / "runs"), 4).make([replace(x, megabytes=size) for x, size in sizes])
    assert overlaps(tmp_path) == [0] * 4


def test_each_gpu_gets_one_job_and_a_full_one_fails_only_that_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    runs = [replace(x, engine=Engine(device="cuda")) for x in toy_sweep.runs(tmp_path, "gpu", 5)]
    (made := Sweep(RunStore(tmp_path / "runs"))).make(runs)
    assert made.failures == {"toy seed 2": "ran out of GPU memory; lower --jobs"}
    records = sorted(map(made.store.load, runs[:1] + runs[2:]), key=lambda x: x["began"])
    assert {record["gpu"] for record in records} == {"3", "5"}
    for first, second in combinations(records, 2):
        assert first["gpu"] != second["gpu"] or first["ended"] < second["began"]


def test_a_device_that_computes_garbage_is_refused(monkeypatch):
    from experiment_kit.engine import graphs

    graphs.start(Engine(), 1)
    graphs.check_arithmetic()
    monkeypatch.setattr(graphs.dy, "tanh", lambda x: x * 0)
    with pytest.raises(InputError, match="build DyNet for its architecture"):
        graphs.check_arithmetic()


def test_a_sweep_outlives_retiring_workers_but_not_its_scheduler(tmp_path, launch, free_port):
    distributed = pytest.importorskip("distributed")
    address = f"tcp://127.0.0.1:{free_port}"
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    scheduler = launch("distributed.cli.dask_scheduler", "--port", free_port, *quiet)

    def hire():
        launch("distributed.cli.dask_worker", address, "--nthreads", 2, "--no-nanny", *quiet)

    hire()
    (tmp_path / "stall-3").touch()
    with distributed.Client(address, timeout=60) as client:
        sweeping = launch("tests.toy_sweep", tmp_path, "--scheduler", address)
        wait_until(lambda: len(scores(tmp_path)) == 3 and starts(tmp_path)[3])
        process_of(tmp_path, 3).terminate()  # as Slurm does when a job's time is up
        wait_until(lambda: starts(tmp_path)[3] == 2)
        client.retire_workers(list(client.nthreads()), close_workers=True)
    hire()
    wait_until(lambda: starts(tmp_path)[3] == 3)
    (tmp_path / "stall-3").unlink()
    assert (sweeping.wait(60), scores(tmp_path)) == (0, UNDISTURBED)

    (other := tmp_path / "other").mkdir()
    (other / "stall-1").touch()
    orphaned = launch("tests.toy_sweep", other, "--scheduler", address)
    wait_until(lambda: starts(other)[1])
    scheduler.kill()
    assert orphaned.wait(60) == 2
    said = (tmp_path / "errors-4").read_text()
    assert "the scheduler has gone" in said.splitlines()[-1]
    assert "Traceback" not in said


def test_a_sweep_that_ends_leaves_another_threads_runs_alone(tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "stall-1").touch()
    with ThreadPoolExecutor() as pool:
        stalled = pool.submit(sweep, other, seeds=1)
        wait_until(lambda: starts(other)[1])
        sweep(tmp_path, seeds=1)
        (other / "stall-1").unlink()
        assert (stalled.result().failures, list(scores(other))) == ({}, [1])
