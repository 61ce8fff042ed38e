import pytest
from click.testing import CliRunner

from benchmarks import contender, speed, workloads
from benchmarks.__main__ import main
from embeddings.options import VectorChoice
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import RunError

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


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["training", "--against", str(tmp_path)])
    assert result.exit_code == 2 and "not a checkout" in result.stderr
