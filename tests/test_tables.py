"""Both `tables` commands from end to end."""

import csv

import pytest

from arct_dynet.experiments.catalogue import EXPERIMENTS, PROFILES, Representatives
from arct_dynet.experiments.tables.authors import against_logs
from arct_dynet.experiments.tables.models import table_2
from arct_dynet.original import logs
from experiment_kit.errors import RunError
from experiment_kit.report.builder import Builder
from experiment_kit.report.page import read_sections
from experiment_kit.runs import sweeps
from experiment_kit.runs.plans import Experiment, Results
from experiment_kit.storage.data_folder import DataFolder
from issue_framing.experiments.catalogue import PAPER_SYSTEMS
from issue_framing.experiments.tables.systems import table_5


def test_without_the_real_data_the_sample_runs_and_marks_every_output(
    cli, mirror, tmp_path, monkeypatch
):
    flags, real = ("--out", tmp_path, "--seeds", 1, "--max-epochs", 1), sweeps.call_in_process

    def one_diverges(function, *arguments, **options):
        if getattr(arguments[2], "model", None) == "comp-rw":
            raise RunError("diverged: the loss is nan")
        return real(function, *arguments, **options)

    monkeypatch.setattr(sweeps, "call_in_process", one_diverges)
    assert "runs the made-up SAMPLE" in cli("issue-framing", "tables", *flags).stderr
    summary = cli.json("arct", "tables", *flags, status=1)
    assert summary["failures"] == {"t100fwcomprw2 seed 1": "diverged: the loss is nan"}
    assert "Every run failed" in (tmp_path / "tables/arct-other-models.md").read_text("utf-8")

    monkeypatch.setattr(sweeps, "call_in_process", real)
    assert "1/1 runs" in cli("arct", "tables", *flags).stderr
    assert " runs " not in cli("issue-framing", "tables", "--profile", "sample", *flags).stderr

    tables = [table for section in read_sections(tmp_path) for table in section.tables]
    assert len(tables) == 29
    for table in tables:
        for suffix in ("md", "csv", "tex"):
            assert "made-up sample data" in (tmp_path / f"tables/{table.name}.{suffix}").read_text(
                "utf-8"
            )
        assert table.name == "arct-parameters" or not {"agrees", "differs"} & set(table.verdicts)
    assert (
        len(list(tmp_path.glob("figures/*.png"))) == len(list(tmp_path.glob("figures/*.pdf"))) == 3
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (page.count("SAMPLE DATA"), page.count("data:image/png;base64,iVBOR")) == (2, 3)
    assert "://" not in page
    assert page.index("COMP beats CORR, held out: no test") < page.index("A cell gives our mean")
    with (tmp_path / "tables/arct-table-1.csv").open(encoding="utf-8") as file:
        largest = next(csv.DictReader(file))
    assert [largest[f"Random{x}"] for x in ("", ": published", ": verdict")] == [
        "",
        "0.5975",
        "not run",
    ]


@pytest.mark.parametrize(
    ("profile", "first", "other"), [("quick", 3, 3), ("standard", 10, 5), ("paper", 200, 200)]
)
def test_dry_runs(cli, mirror, profile, first, other):
    plan = cli.json("arct", "tables", "--profile", profile, "--dry-run")
    seeds = {row["name"]: row["seeds"] for row in plan["experiments"]}
    assert (seeds["r100fwcomp"], seeds["r100fwlin"]) == (first, other)
    assert any(each["url"].endswith("glove.840B.300d.zip") for each in plan["downloads"])
    if profile == "paper":  # all that it leaves out are our small copies
        assert all("100" in name for name in set(EXPERIMENTS) - set(seeds))
    names = [
        x["name"]
        for x in cli.json("issue-framing", "tables", "--profile", profile, "--dry-run")[
            "experiments"
        ]
    ]
    assert sum("-coin" in name for name in names) == 18
    assert not mirror.requests


def test_table_2_and_the_logs_from_known_records(tmp_path):
    keys = (
        "published_protocol_train_accuracy",
        "published_protocol_test_accuracy",
        "test_accuracy",
    )
    common = {"stand_ins": [], "checksums": {}, "versions": {}}
    records = [common | dict(zip(keys, x, strict=True)) for x in ((0.9, 0.6, 0.5), (0.7, 0.7, 0.6))]
    names = ("t512fwcomp", "t512fwcompN", "t512fwcompcHalf")
    results = Results({x: Experiment(x, None, 2) for x in names}, dict.fromkeys(names, records))
    (tmp_path / "arct-results").mkdir()
    for file, score in ((logs.PAPER_LOG, 0.8), (logs.EARLIER_LOG, 0.4)):
        lines = ["experiment_name,test_acc", *(f"{name},{score}" for name in names[:2] * 2)]
        (tmp_path / file).write_text("\n".join(lines))
    build = Builder(results, DataFolder(tmp_path), "", str)

    full = table_2(build, Representatives.of(PROFILES["standard"])).rows[0]
    assert [cell.value for cell in full[1:]] == pytest.approx([0.8, 0.65, 0.25, 0.55])
    assert [cell.published for cell in full[1:]] == ["0.8807", "0.6443", "36.69%", None]
    half = table_2(build, Representatives.of(PROFILES["standard"])).rows[5]
    assert half[2].published == "0.5649 with Full runs mixed in; 0.5389 without"
    rows = [(x[0].text, round(x[2].value, 6), x[3].value) for x in against_logs(build).rows]
    assert rows == [(names[0], 0.65, 0.8), (names[0], 0.55, 0.4), (names[1], 0.65, 0.8)]


def test_table_5_from_known_records(tmp_path):
    found = {}
    for place, system in enumerate(PAPER_SYSTEMS):
        scores = {"macro_p": 0.1, "macro_r": 0.2, "macro_f": 0.3, "micro_f": 0.4, "micro_p": 0}
        tests = [
            {x: y + place / 100 + shift for x, y in scores.items()} for shift in (-0.001, 0.001)
        ]
        common = {"stand_ins": [], "checksums": {}, "versions": {}, "dev": dict.fromkeys(scores, 0)}
        found[system] = [common | {"test": test} for test in tests]
    results = Results({x: Experiment(x, None, 2) for x in found}, found)
    rows = {x[0].text: x[1:] for x in table_5(Builder(results, DataFolder(tmp_path), "", str)).rows}
    assert [cell.value for cell in rows["LSTM"]] == pytest.approx([0.13, 0.23, 0.33, 0.43])
    assert [cell.value for cell in rows["Adversarial"]] == pytest.approx([0.15, 0.25, 0.35, 0.45])
    assert [cell.published for cell in rows["LSTM"]] == ["0.512", "0.510", "0.503", "0.521"]
    assert [cell.verdict for cell in rows["Random"]] == ["differs", "agrees", "differs", "differs"]
