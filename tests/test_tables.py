"""Both papers' tables: from end to end, and from known records."""

import csv
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arct_dynet.experiments import report as arct_report
from arct_dynet.experiments.catalogue import EXPERIMENTS, OTHER_ENCODERS, SEARCH_GRID, plan
from arct_dynet.experiments.tables import authors, claims, models
from arct_dynet.original import logs
from experiment_kit.errors import RunError
from experiment_kit.report.blocks import columns_of, read_blocks
from experiment_kit.report.builder import TableBuilder
from experiment_kit.runs import machine
from experiment_kit.runs.departures import Departure
from experiment_kit.storage.data_folder import DataFolder
from issue_framing.experiments import report as framing_report
from issue_framing.experiments.catalogue import BASELINES, COIN_WEIGHTS, NETWORKS, paper_settings
from issue_framing.experiments.tables import systems
from tests.made_up_records import arct_run, framing_run, results_of

PAPER_SYSTEMS = (*BASELINES, *NETWORKS)


def builder(runs, folder=None, profile="standard"):
    """`folder` has the authors' logs."""
    known = authors.facts(DataFolder(folder)) if folder else {}
    facts = {
        name: {"value": fact.work_out(), "departures": []}
        for name, fact in known.items()
        if (folder / fact.files[0]).exists()
    }
    return TableBuilder(results_of(runs), facts, plan(profile), 200)


def around(score, **more):
    """Three ARCT runs whose test accuracies have this mean."""
    return [arct_run(score + shift, **more) for shift in (-0.001, 0, 0.001)]


def write_log(folder, file, rows):
    (folder / "arct-results").mkdir(exist_ok=True)
    lines = ["experiment_name,train_acc,test_acc", *(",".join(map(str, row)) for row in rows)]
    (folder / file).write_text("\n".join(lines))


def test_without_the_real_data_the_sample_runs_and_marks_every_output(
    cli, mirror, tmp_path, monkeypatch
):
    flags, real = ("--out", tmp_path, "--seeds", 1, "--max-epochs", 1), machine.call_in_process

    def one_diverges(function, *arguments, **options):
        if getattr(arguments[2], "model", None) == "comp-rw":
            raise RunError("diverged: the loss is nan")
        return real(function, *arguments, **options)

    monkeypatch.setattr(machine, "call_in_process", one_diverges)
    assert "runs the made-up SAMPLE" in cli("issue-framing", "tables", *flags).stderr
    summary = cli.json("arct", "tables", *flags, status=1)
    assert summary["failures"] == {"t100fwcomprw2 seed 1": "diverged: the loss is nan"}
    assert "t100fwcomprw2 seed 1 failed: diverged" in (tmp_path / "report.html").read_text("utf-8")

    monkeypatch.setattr(machine, "call_in_process", real)
    assert "1/1 runs" in cli("arct", "tables", *flags).stderr
    assert " runs " not in cli("issue-framing", "tables", "--profile", "sample", *flags).stderr

    tables = [block for block in read_blocks(tmp_path) if block.columns]
    assert len(tables) == 33
    for table in tables:
        for suffix in ("md", "csv", "tex"):
            text = (tmp_path / f"tables/{table.name}.{suffix}").read_text("utf-8")
            assert "made-up sample data" in text
        assert table.name == "arct-parameters" or not {"✓", "✗"} & set(str(table.rows))
    assert [len(list(tmp_path.glob(f"figures/*.{x}"))) for x in ("png", "pdf")] == [4, 4]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (page.count("SAMPLE DATA"), page.count("data:image/png;base64,iVBOR")) == (1, 4)
    assert ("://" in page, page.index("<img") < page.index("<table")) == (False, True)
    assert (tmp_path / "answer.txt").read_text().startswith("# t100fwcomp, seed 1. These results")
    with (tmp_path / "tables/arct-table-1.csv").open(encoding="utf-8") as file:
        largest = next(csv.DictReader(file))
    cell = [largest[f"Random{x}"] for x in ("", ": published", ": verdict")]
    assert cell == ["", "0.5975", "not run"]

    # An archive of the records gives the same figures, and asks the network for nothing.
    with tarfile.open(tmp_path / "records.tar", "w") as archive:
        archive.add(tmp_path / "runs", "runs")
    mirror.requests.clear()
    for program in ("issue-framing", "arct"):
        cli(program, "tables", "--records", tmp_path / "records.tar", "--out", tmp_path / "again")
    again = {block.name: block.columns for block in read_blocks(tmp_path / "again")}
    differing = {table.name for table in tables if table.columns != again[table.name]}
    # With one epoch, the short runs of this table are the whole runs under another name.
    assert (differing <= {"arct-kept-epochs"}, mirror.requests) == (True, {})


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
    runs = [arct_run(0.5, published=0.6, train=0.9), arct_run(0.6, published=0.7, train=0.7)]
    names = ("t512fwcomp", "t512fwcompN", "t512fwcompcHalf")
    for file, score in ((logs.PAPER_LOG, 0.8), (logs.EARLIER_LOG, 0.4)):
        write_log(tmp_path, file, [(name, 1, score) for name in names[:2] * 2])
    build = builder(dict.fromkeys(names, runs), tmp_path)

    rows = models.table_2(build).cells
    assert [cell.value for cell in rows[0][1:]] == pytest.approx([0.8, 0.65, 0.25, 0.55])
    assert [cell.published for cell in rows[0][1:]] == ["0.8807", "0.6443", "36.69%", None]
    rows = [
        (x[0].text, round(x[2].value, 6), x[3].value) for x in authors.against_logs(build).cells
    ]
    assert rows == [(names[0], 0.65, 0.8), (names[0], 0.55, 0.4), (names[1], 0.65, 0.8)]


def test_corr_on_half_the_data_is_judged_against_the_true_half_runs():
    for score, verdict in ((0.5389, "agrees"), (0.5649, "differs")):
        table = models.table_2(builder({"t512fwcompcHalf": around(score)}))
        assert table.cells[5][2].verdict == verdict


def test_table_1_gives_the_gain_as_a_share_of_the_random_encoders_score():
    table = models.table_1(builder({"r300fwcomp": around(0.5), "t300fwcomp": around(0.6)}))
    (row,) = (row for row in table.cells if [x.text for x in row[:2]] == ["300", "published"])
    assert [cell.value for cell in row[2:5]] == pytest.approx([0.5, 0.6, 0.2])
    assert [cell.published for cell in row[2:]] == ["0.6285", "0.6260", "−0.40%", "1.41e-1"]


def test_compx_stands_beside_the_mean_of_20_runs_and_the_single_submission():
    # Our margin is 0.0025. It is widened to 0.0027 against 20 runs, and to 0.0050 against one.
    for score, verdicts in ((0.5945, ["agrees", "agrees"]), (0.5955, ["differs", "agrees"])):
        table = models.other_models(builder({"compX": around(score)}, profile="quick"))
        cells = [row[2] for row in table.cells if row[1].text == "compX"]
        assert [cell.published for cell in cells] == ["0.5924", "0.590"]
        assert [cell.verdict for cell in cells] == verdicts


def claims_of(table, build):
    table(build)
    return {x.text: (round(x.gain, 6), x.answer) for x in reversed(build.claims)}


@pytest.mark.parametrize("profile", ["standard", "quick"])
def test_claims_and_figures_use_the_size_that_was_run_whatever_the_profile(profile):
    scores = {"t512fwcomp": 0.64, "r512fwcomp": 0.6, "t100fwcomp": 0.62, "r100fwcomp": 0.62}
    scores["t100fwcomprw2"] = 0.65
    runs = {name: around(score) for name, score in scores.items()}
    rows = claims.about_models(builder(runs, profile=profile)).cells
    assert [(row[1].text, row[3].verdict, row[-1].text) for row in (rows[0], rows[4])] == [
        ("t512fwcomp less r512fwcomp", "differs", "holds"),
        ("t100fwcomp less t100fwcomprw2", "not comparable", "the reverse holds"),
    ]
    assert rows[2][3].verdict == "not run"
    authors.figure_3(build := builder(runs, profile=profile))
    assert list(build.asked) == ["t100fwcomp", "t100fwcomprw2"]
    assert build.departures == [Departure("smaller encoder", "100", "512")]


def test_every_claim_about_arcts_models_from_known_records():
    runs = {
        "t512fwcomp": around(0.64, train=0.8),
        "t512fwcompHalf": around(0.62),
        "t512fwcompN": around(0.64),
        "t512fwcompc": around(0.5, train=0.75),
        "t512fwcompcN": around(0.5, train=1.0),
        "t512fwlin": around(0.51),
        **{f"r{x}fwcomp": around(y) for x, y in ((100, 0.6), (300, 0.55), (1024, 0.63))},
    }
    assert claims_of(claims.about_models, builder(runs)) == {
        "COMP beats CORR": (0.14, "holds"),
        "COMP on half the data beats CORR on all": (0.12, "holds"),
        "CORR overfits more than COMP": (pytest.approx(0.25, abs=1e-4), "holds"),
        "Unbalancing makes CORR overfit": (pytest.approx(0.5, abs=1e-4), "holds"),
        "Unbalancing leaves COMP as it was": (0, "no clear change, as claimed"),
        "COMP beats the linear baseline": (0.13, "holds"),
        "The smallest random encoder is the best": (-0.03, "the reverse holds"),
    }


def test_every_framing_claim_from_known_records():
    def runs(score, **by_frame):
        shifted = [
            {x: y + shift for x, y in by_frame.items()} | {"f6": 0.1} for shift in (-1e-3, 1e-3)
        ]
        return [framing_run(score + x, **y) for x, y in zip((-1e-3, 1e-3), shifted, strict=True)]

    adversarial = runs(0.5, f5=0.7, f7=0.7, f1=0.25, f13=0.55)
    build = builder(
        {
            "forest": runs(0.2),
            "lstm": runs(0.4),
            "multitask": runs(0.55),
            "adversarial": adversarial,
        }
    )
    assert list(claims_of(systems.claims, build).values())[::-1] == [
        (0.2, "holds"),
        (0.15, "holds"),
        (0.1, "holds"),
        (-0.05, "the reverse holds"),
        (0.3, "holds"),  # It gains 0.3 on frames 5 and 7, and nothing on the mean of the others.
        (0.15, "holds"),
        (-0.15, "the reverse holds"),
        (0.3, "holds"),  # Frame 1 is the next hardest, with a mean of 0.4.
    ]


def test_each_model_is_set_against_its_own_control():
    scores = {"lstm": 0.3, "multitask": 0.4, "lstm-fewer-updates": 0.35, "adversarial": 0.5}
    runs = {x: [framing_run(y)] for x, y in (scores | {"adversarial-no-reversal": 0.52}).items()}
    rows = [[cell.value for cell in row[1:5]] for row in systems.controls(builder(runs)).cells]
    assert rows == [pytest.approx([0.3, 0.35, 0.4, 0.05]), pytest.approx([0.3, 0.52, 0.5, -0.02])]


def test_the_variation_is_split_between_encoders_and_seeds():
    def runs(mean):
        return [arct_run(mean + shift) for shift in (-0.01, 0, 0.01)]

    means = zip(("t512fwcomp", *OTHER_ENCODERS), (0.60, 0.62, 0.64), strict=True)
    build = builder(
        {name: runs(mean) for name, mean in means} | {"r512fwcomp": [arct_run(0.6)] * 3}
    )
    within, between, by_seeds, by_both = (x[2] for x in claims.encoder_variation(build).cells[3:])
    assert (within.value, between.value) == pytest.approx((0.01, (0.02**2 - 0.01**2 / 3) ** 0.5))
    assert (by_both.value, by_both.margin) == pytest.approx((0.02, 4.302653 * 0.02 / 3**0.5))
    assert by_seeds.margin == pytest.approx(2.306004 * (0.003 / 8 / 9) ** 0.5)


def test_encoders_that_happen_to_agree_do_not_narrow_the_interval():
    runs = [arct_run(0.62 + shift) for shift in (-0.01, 0, 0.01)]
    named = dict.fromkeys(("t512fwcomp", *OTHER_ENCODERS), runs)
    build = builder(named | {"r512fwcomp": [arct_run(0.6)] * 3})
    _, between, by_seeds, by_both = (x[2] for x in claims.encoder_variation(build).cells[3:])
    assert (between.value, by_both.margin) == pytest.approx((0, 4.302653 * 0.01 / 3))
    assert by_both.margin > by_seeds.margin


def test_a_search_marks_our_choice_only_when_it_is_complete():
    runs = {f"t100fwcomp{y}": around(0.6, dev=sum(x)) for x, y in SEARCH_GRID.items()}
    rows = models.search(builder(runs)).cells
    assert [(x[1].text, x[2].text) for x in rows if x[-1].text == "ours"] == [("0.004", "0.1")]
    runs.popitem()
    assert {row[-1].text for row in models.search(builder(runs)).cells} == {"", "the authors'"}


def test_the_training_claims_choose_a_value_on_dev_and_test_it_held_out():
    runs = {
        "": around(0.62, published=0.1),
        "-frozen": around(0.55),
        "-encoder0.1": around(0.62, dev=0.7),
        "-encoder0.01": around(0.70, dev=0.6),
        "-l2-0.01": around(0.65),
        "-tuned-vectors": around(0.58, train=0.99),
    }
    build = builder({f"t100fwcomp{suffix}": each for suffix, each in runs.items()})
    assert [
        (x[1].text, x[-3].value, x[-1].text) for x in claims.about_training(build).cells[1:]
    ] == [
        ("frozen", pytest.approx(0.07), "holds"),
        ("0.1 × the rate", 0, "no clear gain, as claimed"),
        ("L2 of 0.01", pytest.approx(-0.03), "the reverse holds"),
        ("steady decay", None, ""),
        ("tuned vectors", pytest.approx(0.04), "holds"),
    ]
    missing = [name.removeprefix("t100fwcomp") for name, found in build.asked.items() if not found]
    assert missing == ["-l2-0.1", "-l2-0.001", "-steady"]


def test_worse_on_both_train_and_test_is_not_overfitting():
    runs = {"t100fwcomp": around(0.62), "t100fwcomp-tuned-vectors": around(0.55, train=0.6)}
    assert (
        claims.about_training(builder(runs)).cells[-1][-1].text == "it harms, without overfitting"
    )


def test_kept_epochs_beside_the_clusters_of_the_log(tmp_path):
    logged = [(0.70, 0.60), (0.72, 0.62), (0.76, 0.63), (0.88, 0.67)]
    write_log(tmp_path, logs.PAPER_LOG, [("r100fwcomp", *each) for each in logged])
    first = arct_run(0.5, train=0.71, rates=[3])
    runs = {
        "r100fwcomp": [
            first,
            arct_run(0.6, train=0.87, rates=[3, 3, 3, 3]),
            arct_run(0.7, train=0.86, rates=[3, 3, 1, 1]),  # Annealed, so not at the same pace.
        ],
        "r100fwcomp-epochs1": [first, arct_run(0.1, train=0.69, rates=[3])],
    }
    cells = authors.kept_epochs(builder(runs, tmp_path)).cells
    assert {x[1].text: [cell.value for cell in x[2:]] for x in cells[:7]} == {
        "1": pytest.approx([0.70, 0.71, 0.5, 0.61]),
        "2": [None, 0.76, None, 0.63],
        "3": [None] * 4,
        "4": pytest.approx([0.87, 0.88, 0.65, 0.67]),
        "5 or later": [None] * 4,
        "all": pytest.approx([2.44 / 3, 0.765, 0.6, 0.63]),
        "all, in our mix": pytest.approx([None, None, None, 0.65]),
    }
    assert cells[0][2].text == "0.700 (2)"


def test_table_5_from_known_records():
    scores = {"macro_p": 0.1, "macro_r": 0.2, "macro_f": 0.3, "micro_f": 0.4, "micro_p": 0}
    runs = {
        system: [
            {
                "settings": {"auxiliary_tasks": []},
                "test": {x: y + place / 100 + shift for x, y in scores.items()},
            }
            for shift in (-0.001, 0.001)
        ]
        for place, system in enumerate(PAPER_SYSTEMS)
    }
    rows = {x[0].text: x[1:] for x in systems.table_5(builder(runs)).cells}
    assert [cell.value for cell in rows["LSTM"]] == pytest.approx([0.13, 0.23, 0.33, 0.43])
    assert [cell.value for cell in rows["Adversarial"]] == pytest.approx([0.15, 0.25, 0.35, 0.45])
    assert [cell.published for cell in rows["LSTM"]] == ["0.512", "0.510", "0.503", "0.521"]
    assert [cell.verdict for cell in rows["Random"]] == ["differs", "agrees", "differs", "differs"]


def test_error_reduction_is_a_share_of_the_lstms_error():
    build = builder({"lstm": [framing_run(0.2)], "adversarial": [framing_run(0.4)]})
    assert systems.error_reduction(build).cells[1][1].value == pytest.approx(0.25)


def test_the_best_system_for_a_frame_needs_every_system():
    scores = {"forest": 0.2, "lstm": 0.5, "multitask": 0.3}
    runs = {name: [framing_run(score)] for name, score in scores.items()}
    assert systems.by_frame(builder(runs)).cells[0][-1].verdict == "not run"
    runs["adversarial"] = [framing_run(0.4)]
    assert systems.by_frame(builder(runs)).cells[0][-1].value == 0.5


def test_the_coin_search_reports_a_finding_only_when_it_is_complete():
    runs = {f"multitask-coin{coin}": [framing_run(coin)] for coin in COIN_WEIGHTS}
    runs["adversarial-coin0.2"] = [framing_run(0.4)]
    note = systems.coin_search(builder(runs)).note
    assert "found 0.5, and ours finds 0.9. For the adversarial" in note
    assert note.endswith("found 0.3, and ours is not finished.")


@settings(max_examples=10)
@given(
    st.dictionaries(st.sampled_from(list(EXPERIMENTS)[:70]), st.integers(1, 3), min_size=5),
    st.dictionaries(st.sampled_from(list(paper_settings(False))), st.integers(1, 3)),
    st.sampled_from(["standard", "quick"]),
)
def test_any_subset_of_records_gives_every_table(arct, framing, profile):
    runs = {name: around(0.6)[:seeds] for name, seeds in arct.items()}
    runs |= {name: [framing_run(0.3 + x / 10) for x in range(n)] for name, n in framing.items()}
    for make in (*arct_report.PARTS.values(), *framing_report.PARTS.values()):
        table = make(builder(runs, profile=profile))
        assert {len(row) for row in table.rows} <= {len(table.header)}
        assert "None" not in str(list(columns_of(table)))
        assert not [x for row in table.cells for x in row if x.verdict == "not run" and x.value]
