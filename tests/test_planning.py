"""Which runs a command makes, and which records it reuses."""

import json
import shlex
import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest

from embeddings.encoder.files import Encoder
from embeddings.encoder.initialisers import pytorch_bilstm
from experiment_kit.report.blocks import read_blocks
from experiment_kit.runs import records
from experiment_kit.runs.records import RunStore, open_record
from experiment_kit.runs.sweeps import Sweep
from tests import toy_sweep


def names(out):
    return sorted(open_record(path)["name"] for path in out.glob("runs/*.json"))


def table(out, name):
    return next(block for block in read_blocks(out) if block.name == name)


@pytest.fixture
def flags(tmp_path):
    return "--profile", "sample", "--seeds", 1, "--max-epochs", 1, "--out", tmp_path


@pytest.mark.parametrize(("program", "name"), [("arct", "r100fwcomp"), ("issue-framing", "lstm")])
def test_a_results_folder_of_release_1_1_is_reused(
    cli, flags, tests_folder, tmp_path, program, name
):
    shutil.copytree(tests_folder / "released/runs-1.1.0", tmp_path / "runs")
    (stored,) = map(open_record, tmp_path.glob(f"runs/{name}-*"))
    if (stored["versions"]["dynet38"], stored["tokenizer"]) != (
        records.versions()["dynet38"],
        toy_sweep.runs(tmp_path)[0].identity["tokenizer"],
    ):
        pytest.skip("the records are of another DyNet or spaCy")
    assert cli.json(program, "run", name, *flags, "--dry-run")["experiments"] == []
    (run,) = cli.json(program, "run", name, *flags)["runs"]
    assert (run["cpu_seconds"], len(names(tmp_path))) == (stored["cpu_seconds"], 2)

    cli(program, "run", name, *flags[:-1], tmp_path / "anew")
    (anew,) = map(open_record, tmp_path.glob("anew/runs/*.json"))
    assert anew["history"][0]["loss"] == pytest.approx(stored["history"][0]["loss"], abs=1e-5)
    assert anew["predictions"] == stored["predictions"]


def test_a_new_setting_keeps_records_only_while_it_has_its_default(tmp_path):
    @dataclass(frozen=True)
    class Later(toy_sweep.Settings):
        added: int = 3

    run = toy_sweep.runs(tmp_path)[0]
    RunStore(tmp_path).save(run, {"score": 1})
    assert RunStore(tmp_path).load(replace(run, settings=Later()))["score"] == 1
    assert RunStore(tmp_path).load(replace(run, settings=Later(added=4))) is None


def test_each_dynet_build_has_records_of_its_own(tmp_path):
    run = toy_sweep.runs(tmp_path)[0]
    RunStore(tmp_path, "2.2+other").save(run, {"score": 1})
    assert RunStore(tmp_path, "2.2").load(run) is None
    RunStore(tmp_path, "2.2").save(run, {"score": 2})
    assert [RunStore(tmp_path, x).load(run)["score"] for x in ("2.2+other", "2.2")] == [1, 2]


def test_an_older_record_names_its_build_by_the_version(tmp_path):
    run = toy_sweep.runs(tmp_path)[0]
    record = {"format": 1, **run.identity, "versions": {"dynet38": "2.2+other"}, "stand_ins": []}
    (tmp_path / "toy-1-0a.json").write_text(json.dumps(record | {"digest": records.digest(record)}))
    assert RunStore(tmp_path, "2.2").load(run) is None
    assert RunStore(tmp_path, "2.2+other").load(run)


def test_a_library_from_elsewhere_is_another_build(tmp_path, monkeypatch):
    (tmp_path / "_dynet.py").touch()
    found = type("Spec", (), {"origin": str(tmp_path / "_dynet.py")})
    monkeypatch.setattr(records, "find_spec", lambda name: found)
    assert records.dynet_build.__wrapped__().endswith(" (e3b0c442)")


def test_a_traceback_goes_once_its_run_has_succeeded(tmp_path):
    Sweep(RunStore(tmp_path / "runs")).make(toy_sweep.runs(tmp_path, "memory", 2)[1:])
    assert len(list(tmp_path.glob("failures/*"))) == 1
    Sweep(RunStore(tmp_path / "runs")).make(toy_sweep.runs(tmp_path, "", 2)[1:])
    assert list(tmp_path.glob("failures/*")) == []


def test_only_makes_just_its_own_runs_and_dry_run_counts_what_is_left(cli, flags, tmp_path):
    def left():
        plan = cli.json("arct", "tables", "--only", "arct-table-1", *flags, "--dry-run")
        return sorted(row["name"] for row in plan["experiments"] if "NLI" not in row["name"])

    assert left() == ["r100fwcomp", "t100fwcomp"]
    cli("arct", "run", "r100fwcomp", *flags)
    assert left() == ["t100fwcomp"]
    assert cli.json("arct", "tables", "--only", "arct-table-1", *flags)["tables"] == [
        "arct-table-1"
    ]
    assert (left(), names(tmp_path)) == ([], ["r100fwcomp", "t100fwcomp"])
    assert {path.stem for path in tmp_path.glob("tables/*")} == {"arct-table-1"}


def test_a_missing_cells_command_keeps_the_encoder_and_the_shorter_cap(cli, tmp_path):
    Encoder(pytorch_bilstm(np.random.default_rng(0), 16, 100)).save(encoder := tmp_path / "mine")
    only = ("--only", "arct-table-1", "--only", "arct-kept-epochs", "--no-training")
    flags = ("--profile", "sample", "--max-epochs", 2, "--encoder", encoder, "--out", tmp_path)
    cli("arct", "tables", *only, *flags)
    commands = " ".join(line for block in read_blocks(tmp_path) for line, _ in block.commands)
    assert "run r100fwcomp-epochs1 --seeds" in commands
    assert f"run t100fwcomp --encoder {encoder} --max-epochs 2 " in commands
    assert "run r100fwcomp --max-epochs 2 " in commands


def test_diff_knows_a_run_by_its_settings(cli, tmp_path):
    flags = ("--profile", "sample", "--seeds", 1, "--out", tmp_path)
    cli("arct", "run", "t100fwcomp", "--encoder-rate-factor", 0, *flags)
    assert "t100fwcomp-frozen" in cli("arct", "diff", tmp_path, tmp_path).stdout


@pytest.mark.parametrize(
    ("program", "only", "profile", "runs", "files"),
    [
        ("arct", "arct-parameters", "quick", 0, []),
        ("issue-framing", "framing-table-2", "quick", 0, ["dev_test.json"]),
        ("issue-framing", "framing-table-5", "quick", 6, None),
        ("issue-framing", "framing-table-5", "standard", 6 + 18, None),  # and the search for coins
    ],
)
def test_only_plans_just_what_it_needs(cli, mirror, tmp_path, program, only, profile, runs, files):
    flags = ("--only", only, "--profile", profile, "--out", tmp_path, "--dry-run")
    plan = cli.json(program, "tables", *flags)
    assert len(plan["experiments"]) == runs
    assert files in (None, [each["url"].rpartition("/")[2] for each in plan["downloads"]])
    assert not mirror.requests


@pytest.mark.parametrize(
    ("program", "name", "cell"),
    [
        ("arct", "arct-table-1", "r300fwcomp"),
        ("arct", "arct-search", "t100fwcomp-rate0.001-dropout0.1"),
        ("issue-framing", "framing-coin-search", "adversarial-coin0.2"),
    ],
)
def test_a_missing_cells_command_fills_just_that_cell(cli, flags, tmp_path, program, name, cell):
    def filled():
        cli(program, "tables", "--only", name, "--no-training", *flags)
        return {run["experiment"] for run in table(tmp_path, name).runs}

    assert filled() == set()
    page = (tmp_path / f"tables/{name}.md").read_text("utf-8")
    command, _, time = page[page.index(f"{program} run {cell} ") :].partition("  # ")
    assert time.startswith("about ")
    cli(*shlex.split(command))
    assert (filled(), len(names(tmp_path))) == ({cell}, 1)


def test_a_missing_cells_command_has_only_the_options_that_its_run_uses(
    cli, flags, sample_vectors, tmp_path
):
    more = ("--vectors", sample_vectors, "--batching", "auto", "--no-training")
    cli("issue-framing", "tables", "--only", "framing-table-5", *flags, *more)
    commands = [shlex.split(line) for line, _ in table(tmp_path, "framing-table-5").commands]
    assert ["--vectors" in words for words in commands] == [False] * 3 + [True] * 3
    for words in commands:
        cli(*words, "--dry-run")


def test_a_table_finds_a_run_by_its_settings_whatever_its_name(cli, flags):
    cli("arct", "run", "t100fwcomp", "--encoder-rate-factor", 0, *flags)
    plan = cli.json("arct", "tables", "--only", "arct-training-claims", *flags, "--dry-run")
    left = [row["name"] for row in plan["experiments"]]
    assert (len(left), "t100fwcomp-frozen" in left) == (8, False)


def test_a_grids_dry_run_counts_its_trials_and_its_winner(cli, flags, tmp_path):
    grid = ("--layers", 1, "--layers", 3)
    plan = cli.json("issue-framing", "run", "lstm", *grid, *flags[:2], *flags[4:], "--dry-run")
    assert ([row["seeds"] for row in plan["experiments"]], names(tmp_path)) == ([2, 2, 2], [])


@pytest.mark.parametrize("program", ["arct", "issue-framing"])
def test_a_wrong_name_is_refused_and_the_help_has_the_right_ones(cli, flags, program):
    known = cli.error(program, "tables", "--only", "table-1", *flags).partition("none of ")[2]
    shown = "".join(cli(program, "tables", "--help").stdout.split())
    assert [x for x in known.split(", ") if x not in shown and "framing-table" not in x] == []
