"""Both papers' tables: from end to end, and from known records."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arct_dynet.experiments.catalogue import (
    EXPERIMENTS,
    PROFILES,
    SEARCH_GRID,
    MainExperiments,
    search_name,
)
from arct_dynet.experiments.tables import models, training
from arct_dynet.experiments.tables.authors import against_logs
from arct_dynet.experiments.tables.figures import figure_1, figure_3
from arct_dynet.original import logs
from experiment_kit.errors import RunError
from experiment_kit.report import formats
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.latex import latex
from experiment_kit.report.page import read_sections
from experiment_kit.runs import sweeps
from experiment_kit.storage.data_folder import SAMPLE_FOLDER, DataFolder
from issue_framing.data.corpora import Corpora
from issue_framing.experiments.catalogue import COIN_WEIGHTS, PAPER_COINS, PAPER_SYSTEMS
from issue_framing.experiments.tables import systems
from issue_framing.experiments.tables.datasets import DatasetTables
from issue_framing.experiments.tables.figures import figure_2
from tests.made_up_records import arct_run, framing_run, results_of

STANDARD, QUICK = (MainExperiments.of(PROFILES[name]) for name in ("standard", "quick"))


def builder(runs, folder=SAMPLE_FOLDER):
    return TableBuilder(results_of(runs), DataFolder(folder), "", str, 200)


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
    flags, real = ("--out", tmp_path, "--seeds", 1, "--max-epochs", 1), sweeps.call_in_process

    def one_diverges(function, *arguments, **options):
        if getattr(arguments[2], "model", None) == "comp-rw":
            raise RunError("diverged: the loss is nan")
        return real(function, *arguments, **options)

    monkeypatch.setattr(sweeps, "call_in_process", one_diverges)
    assert "runs the made-up SAMPLE" in cli("issue-framing", "tables", *flags).stderr
    summary = cli.json("arct", "tables", *flags, status=1)
    assert summary["failures"] == {"t100fwcomprw2 seed 1": "diverged: the loss is nan"}
    assert "Every run of t100fwcomprw2 failed" in (
        tmp_path / "tables/arct-other-models.md"
    ).read_text("utf-8")

    monkeypatch.setattr(sweeps, "call_in_process", real)
    assert "1/1 runs" in cli("arct", "tables", *flags).stderr
    assert " runs " not in cli("issue-framing", "tables", "--profile", "sample", *flags).stderr

    tables = [table for section in read_sections(tmp_path) for table in section.tables]
    assert len(tables) == 31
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
    assert page.index("COMP beats CORR at d = 100, held out: cannot be tested") < page.index(
        "A cell gives the mean"
    )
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
    runs = [arct_run(0.5, published=0.6, train=0.9), arct_run(0.6, published=0.7, train=0.7)]
    names = ("t512fwcomp", "t512fwcompN", "t512fwcompcHalf")
    for file, score in ((logs.PAPER_LOG, 0.8), (logs.EARLIER_LOG, 0.4)):
        write_log(tmp_path, file, [(name, 1, score) for name in names[:2] * 2])
    build = builder(dict.fromkeys(names, runs), tmp_path)

    table = models.table_2(build, STANDARD)
    assert [cell.value for cell in table.rows[0][1:]] == pytest.approx([0.8, 0.65, 0.25, 0.55])
    assert [cell.published for cell in table.rows[0][1:]] == ["0.8807", "0.6443", "36.69%", None]
    assert table.rows[5][2].published == "0.5649 / 0.5389"
    rows = [(x[0].text, round(x[2].value, 6), x[3].value) for x in against_logs(build).rows]
    assert rows == [(names[0], 0.65, 0.8), (names[0], 0.55, 0.4), (names[1], 0.65, 0.8)]


def test_corr_on_half_the_data_is_judged_against_the_true_half_runs():
    for score, verdict in ((0.5389, "agrees"), (0.5649, "differs")):
        table = models.table_2(builder({"t512fwcompcHalf": around(score)}), STANDARD)
        assert table.rows[5][2].verdict == verdict


def test_table_1_gives_the_gain_as_a_share_of_the_random_encoders_score():
    table = models.table_1(builder({"r300fwcomp": around(0.5), "t300fwcomp": around(0.6)}))
    (row,) = (row for row in table.rows if [x.text for x in row[:2]] == ["300", "published"])
    assert [cell.value for cell in row[2:5]] == pytest.approx([0.5, 0.6, 0.2])
    assert [cell.published for cell in row[2:]] == ["0.6285", "0.6260", "−0.40%", "1.41e-1"]


def test_compx_stands_beside_the_mean_of_20_runs_and_the_single_submission():
    # Our margin is 0.0025. It is widened to 0.0027 against 20 runs, and to 0.0050 against one.
    for score, verdicts in ((0.5945, ["agrees", "agrees"]), (0.5955, ["differs", "agrees"])):
        table = models.other_models(builder({"compX": around(score)}), QUICK)
        cells = [row[2] for row in table.rows if row[1].text == "compX"]
        assert [cell.published for cell in cells] == ["0.5924", "0.590"]
        assert [cell.verdict for cell in cells] == verdicts


@pytest.mark.parametrize("chosen", [STANDARD, QUICK])
def test_claims_and_figures_use_the_size_that_was_run_whatever_the_profile(chosen, tmp_path):
    scores = {"t512fwcomp": 0.64, "r512fwcomp": 0.6, "t100fwcomp": 0.62, "r100fwcomp": 0.62}
    scores["t100fwcomprw2"] = 0.65
    build = builder({name: around(score) for name, score in scores.items()})
    rows = models.claims(build, chosen).rows
    assert [(row[0].text[-3:], row[2].verdict, row[-1].text) for row in (rows[0], rows[4])] == [
        ("512", "differs", "holds"),
        ("100", "not comparable", "the reverse holds"),
    ]
    assert rows[2][2].verdict == "not run"
    figures = [draw(build.results, chosen, {}, tmp_path) for draw in (figure_1, figure_3)]
    assert [figure.experiments for figure in figures] == [
        ("t512fwcomp", "r512fwcomp"),
        ("t100fwcomp", "t100fwcomprw2"),
    ]
    shown = [row[2].value for row in models.table_2(build, chosen).rows if row[2].value]
    assert shown == pytest.approx([0.64, 0.62])


def test_a_search_marks_our_choice_only_when_it_is_complete():
    runs = {search_name("t100fwcomp", *x): around(0.6, dev=x[0] + x[1]) for x in SEARCH_GRID}
    rows = models.search(builder(runs), []).rows
    assert [(x[1].text, x[2].text) for x in rows if x[-1].text == "ours"] == [("0.004", "0.1")]
    runs.popitem()
    assert "ours" not in [row[-1].text for row in models.search(builder(runs), []).rows]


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
    table = training.training_claims(build, "t100fwcomp")
    assert [(x[1].text, x[-3].value, x[-1].text) for x in table.rows[1:]] == [
        ("frozen", pytest.approx(0.07), "holds"),
        ("0.1 × the rate", 0, "no clear gain, as claimed"),
        ("L2 of 0.01", pytest.approx(-0.03), "the reverse holds"),
        ("steady decay", None, "–"),
        ("tuned vectors", pytest.approx(0.04), "holds"),
    ]
    assert "we ran only 1 of the 3 values" in table.explanations[0]
    assert [x.line for x in table.commands] == [
        *("t100fwcomp-l2-0.1", "t100fwcomp-l2-0.001", "t100fwcomp-steady")
    ]
    assert "0.700 with 0.1 × the rate, 0.600 with 0.01 × the rate" in table.notes[-1]
    assert "t100fwcomp-encoder0.01" in table.experiments


def test_worse_on_both_train_and_test_is_not_overfitting():
    runs = {"t100fwcomp": around(0.62), "t100fwcomp-tuned-vectors": around(0.55, train=0.6)}
    answer = training.training_claims(builder(runs), "t100fwcomp").rows[-1][-1]
    assert answer.text == "it harms, without overfitting"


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
    table = training.kept_epochs(builder(runs, tmp_path))
    rows = {x[1].text: [cell.value for cell in x[2:]] for x in table.rows[:7]}
    assert rows == {
        "1": pytest.approx([0.70, 0.71, 0.5, 0.61]),
        "2": [None, 0.76, None, 0.63],
        "3": [None] * 4,
        "4": pytest.approx([0.87, 0.88, 0.65, 0.67]),
        "5 or later": [None] * 4,
        "all": pytest.approx([2.44 / 3, 0.765, 0.6, 0.63]),
        "all, in our mix": pytest.approx([None, None, None, 0.65]),
    }
    assert table.rows[0][2].seeds == 2


def test_table_5_from_known_records():
    scores = {"macro_p": 0.1, "macro_r": 0.2, "macro_f": 0.3, "micro_f": 0.4, "micro_p": 0}
    runs = {
        system: [
            {"test": {x: y + place / 100 + shift for x, y in scores.items()}}
            for shift in (-0.001, 0.001)
        ]
        for place, system in enumerate(PAPER_SYSTEMS)
    }
    rows = {x[0].text: x[1:] for x in systems.table_5(builder(runs)).rows}
    assert [cell.value for cell in rows["LSTM"]] == pytest.approx([0.13, 0.23, 0.33, 0.43])
    assert [cell.value for cell in rows["Adversarial"]] == pytest.approx([0.15, 0.25, 0.35, 0.45])
    assert [cell.published for cell in rows["LSTM"]] == ["0.512", "0.510", "0.503", "0.521"]
    assert [cell.verdict for cell in rows["Random"]] == ["differs", "agrees", "differs", "differs"]


def test_error_reduction_is_a_share_of_the_lstms_error():
    build = builder({"lstm": [framing_run(0.2)], "adversarial": [framing_run(0.4)]})
    assert systems.error_reduction(build).rows[1][1].value == pytest.approx(0.25)


def test_the_best_system_for_a_frame_needs_every_system(tmp_path):
    scores = {"forest": 0.2, "lstm": 0.5, "multitask": 0.3}
    runs = {name: [framing_run(score)] for name, score in scores.items()}
    assert systems.by_frame(builder(runs)).rows[0][-1].reason == "To run: adversarial"
    assert "bars show F itself" in figure_2(results_of(runs), tmp_path).caption
    runs["adversarial"] = [framing_run(0.4)]
    assert systems.by_frame(builder(runs)).rows[0][-1].value == 0.5


def test_the_coin_search_reports_a_finding_only_when_it_is_complete():
    notes = systems.coin_search(builder({}), PAPER_COINS).notes
    assert "found 0.5, and we did not run the search. Our other tables use 0.5." in notes[1]
    runs = {f"multitask-coin{coin}": [framing_run(coin)] for coin in COIN_WEIGHTS}
    runs["adversarial-coin0.2"] = [framing_run(0.4)]
    notes = systems.coin_search(builder(runs), PAPER_COINS).notes
    assert "our search finds 0.9" in notes[1]
    assert "we tried only 1 of the 9 weights" in notes[2]


def test_framings_table_2_reads_only_the_forum(data):
    for name in ("splits_80_20_notest", "dialogue_unlabeled", "dialogue_slidermean_binary"):
        (data / f"framing/{name}.json").unlink()
    table = DatasetTables(builder({}, data), Corpora(DataFolder(data))).table_2()
    assert list(table.checksums) == ["framing/dev_test.json"]


@settings(max_examples=10)
@given(
    st.dictionaries(st.sampled_from(list(EXPERIMENTS)), st.integers(1, 3), min_size=5),
    st.dictionaries(st.sampled_from(PAPER_SYSTEMS), st.integers(1, 3)),
    st.sampled_from([STANDARD, QUICK]),
)
def test_any_subset_of_records_gives_a_figure_or_a_reason_in_every_cell(arct, framing, chosen):
    runs = {name: around(0.6)[:seeds] for name, seeds in arct.items()}
    runs |= {name: [framing_run(0.3 + x / 10) for x in range(n)] for name, n in framing.items()}
    build = builder(runs)
    with_a_size = (models.claims, models.table_2, models.other_models, models.probe)
    tables = [make(build, chosen) for make in (*with_a_size, models.adversarial)]
    tables += [make(build) for make in (models.table_1, models.protocols, training.kept_epochs)]
    tables += [training.training_claims(build, chosen.comp)]
    tables += [make(build) for make in (systems.claims, systems.table_5, systems.by_frame)]
    for table in tables:
        assert all(name in runs for name in table.experiments)
        for cell in table.cells:
            if cell.verdict == "not run":
                assert cell.value is None
                assert not any(x.removeprefix("To run: ") in runs for x in cell.reasons)
        assert "None" not in formats.markdown(table) + latex(table)
        assert len({len(row) for row in formats.csv_rows(table)}) == 1
