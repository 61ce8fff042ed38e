from pathlib import Path
from types import SimpleNamespace

import _dynet as dy
import pytest
from click.testing import CliRunner

import experiment_kit
from benchmarks import contender, dropout, headlines, speed, workloads
from benchmarks.__main__ import main
from benchmarks.labels_on_codebook import Trial, read_task
from embeddings.options import VectorChoice
from experiment_kit.engine import Engine, graphs
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import RunError

DROPOUT = dy.dropout
SAMPLE = VectorChoice(profile="sample")


def load(name):
    return workloads.load(name, SAMPLE.data, SAMPLE.load()).first(2)


@pytest.mark.parametrize("name", ["framing", "comp-100", "nli-512"])
def test_a_contender_rebuilds_the_models_own_batches(name):
    workload = load(name)
    rebuilt = contender.batch_of(name, workload.fields[0], workload.labels[0])
    assert repr(rebuilt) == repr(workload.batches[0])


def test_each_contender_runs_the_code_of_its_own_checkout(tmp_path):
    def race(checkout):
        return call_in_process("benchmarks.timing:training", load("framing"), {"x": checkout}, 2)

    seconds, _ = race(speed.HERE)["x"]
    assert len(seconds) == 2 and all(seconds > 0)
    (tmp_path / "arct_dynet").mkdir()
    (tmp_path / "arct_dynet/__init__.py").write_text("raise ImportError('the other one')")
    with pytest.raises(RunError, match="x failed on framing: ImportError: the other one"):
        race(tmp_path)


def test_on_a_gpu_the_clock_is_read_only_after_the_wait(monkeypatch):
    graphs.start(Engine(), 1)
    events, wait = [], contender.wait_for_device
    clock = SimpleNamespace(perf_counter=lambda: events.append("clock") or len(events))
    monkeypatch.setattr(contender, "time", clock)
    monkeypatch.setattr(contender, "wait_for_device", lambda: events.append("wait") or wait())
    assert contender.seconds_of(lambda: events.append("step"), on_gpu=True) == 3
    assert events == ["clock", "step", "wait", "clock"]


def test_the_cpu_passes_the_checks_that_are_meant_for_a_gpu(capsys):
    speed.check_device("cpu", Path(experiment_kit.__file__).with_name("reference"))
    lines = capsys.readouterr().out.splitlines()
    assert [sum(f"dropout: {x}" in line for line in lines) for x in ("packed", "auto")] == [6, 6]


@pytest.mark.parametrize(
    ("broken", "case"),
    [
        (lambda x, rate: x, "the share dropped"),
        (lambda x, rate: DROPOUT(x, rate) * (1 - rate), "scaled up"),
        (lambda x, rate: dy.cmult(x, DROPOUT(dy.ones(x.dim()[0]), rate)), "each item"),
        (lambda x, rate: x + dy.nobackprop(DROPOUT(x, rate) - x), "the gradient"),
        (lambda x, rate: x * 0, "can be learnt"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_broken_dropout_is_noticed(monkeypatch, broken, case):
    monkeypatch.setattr(dy, "dropout", broken)
    assert [x.passed for x in dropout.check([Engine()]) if case in x.case] == [False]


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["training", "--against", str(tmp_path)])
    assert result.exit_code == 2 and "not a checkout" in result.stderr


def test_measuring_on_dev_never_touches_the_test_texts():
    rows = [(str(number), ("A",)) for number in range(1296)]
    dev, test = headlines.hold_out("dev", rows), headlines.hold_out("test", rows)
    assert (len(dev.held_out), len(test.held_out)) == (300, 400)
    assert sorted([*dev.pool, *dev.held_out]) == sorted(test.pool)
    assert sorted([*test.pool, *test.held_out]) == sorted(rows)


def test_the_codebook_benchmark_labels_the_least_certain_rows(sample):
    trial = Trial(read_task(sample, "tweets", "test", False), SAMPLE.load(), multi_label=False)
    texts = [" ".join(post.tokens) for post in trial.choose(10, "uncertain", seed=0)]
    margins = [row[-1] - row[-2] for row in map(sorted, trial.alone.probabilities(texts))]
    assert margins == sorted(margins) and margins[0] < margins[-1]
    alone, random, uncertain = trial.rows([10], draws=1)
    assert (alone[0], random[:2], uncertain[:2]) == (0, [10, "random"], [10, "uncertain"])
    assert min(alone[3], random[3], uncertain[3]) > 0.6
