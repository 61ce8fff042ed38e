import csv
import io
import json
from dataclasses import asdict, replace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.report import document, formats, verdicts
from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Cell, Figure, Section
from experiment_kit.report.page import render
from experiment_kit.runs.plans import Experiment, Results
from experiment_kit.runs.statistics import estimate, welch
from experiment_kit.storage.data_folder import DataFolder

SCORE = ("score",)
HOSTILE = r"=1+1 <script>x</script> | *a* $5 & 100% \input{x}"


@pytest.fixture
def build(tmp_path):
    results = Results()
    for name, scores, seeds, stand_ins in (
        ("high", [0.60, 0.62, 0.64], 3, []),
        ("low", [0.50, 0.51, 0.52], 4, []),
        ("stood in", [0.60, 0.62], 2, ["tweets for news"]),
        ("single", [0.60], 1, []),
        ("failed", [], 2, []),
    ):
        common = {"stand_ins": stand_ins, "checksums": {"file": "ab" * 32}, "versions": {"x": "1"}}
        results.planned[name] = Experiment(name, None, seeds)
        results.found[name] = [common | {"score": score} for score in scores]
    return Builder(results, DataFolder(tmp_path), "make tables", lambda name: f"run {name}")


@pytest.fixture
def table(build):
    rows = [
        ["Within", build.mean("high", SCORE, "0.650")],
        ["Higher than published", build.mean("high", SCORE, "0.500")],
        ["With a gap", build.mean("low", SCORE, "0.510")],
        ["Stand-in", build.mean("stood in", SCORE, "0.610")],
        ["One seed", build.mean("single", SCORE, "0.600")],
        ["All failed", build.mean("failed", SCORE, "0.700")],
        ["Not planned", build.mean("large", SCORE, "0.700")],
        ["Relative gain", build.difference("high", "low", SCORE, "+20.00%", relative_to=float)],
        ["Same conclusion", build.p_value("high", "low", SCORE, "9.68e-41")],
        ["Opposite conclusion", build.p_value("low", "high", SCORE, "9.68e-41")],
        [HOSTILE, verdicts.exact(1636, "1,636")],
    ]
    return build.table("golden", "A golden table", ["Case", "Score"], rows, ["A note."])


def test_verdicts_follow_the_stated_rule(table):
    assert [row[1].verdict for row in table.rows] == [
        *("agrees", "differs", "agrees", "not comparable", "not comparable", "not run", "not run"),
        *("agrees", "agrees", "differs", "agrees"),
    ]
    assert table.rows[2][1].text == "0.510 ± 0.025 (1 failed)"
    assert (table.rows[6][1].value, table.rows[6][1].reason) == (
        None,
        "Not in this profile. To run: run large",
    )


@pytest.mark.parametrize(("runs", "verdict"), [(200, "differs"), (3, "agrees")])
def test_a_published_mean_of_few_runs_has_a_spread_of_its_own(build, runs, verdict):
    # 0.62 ± 0.0497, and √2 times that is 0.0703.
    judging = replace(build, published_runs=runs)
    assert judging.mean("high", SCORE, "0.690").verdict == verdict
    assert judging.mean("high", SCORE, "0.692").verdict == "differs"


def test_claims_in_words(build):
    pairs = [("high", "low"), ("low", "high"), ("high", "stood in"), ("high", "single")]
    answers = [build.claim(*pair, SCORE)[2].text for pair in pairs]
    assert answers == ["holds", "the reverse holds", "no clear difference", "no test"]


@pytest.mark.parametrize("suffix", [".md", ".tex", ".csv"])
def test_golden_files(table, tmp_path, tests_folder, suffix):
    formats.save_table(table, tmp_path)
    ours, golden = (
        x / f"golden{suffix}" for x in (tmp_path, tests_folder / "experiment_kit/golden")
    )
    if suffix != ".csv":
        assert ours.read_text("utf-8") == golden.read_text("utf-8")
    else:  # whose last digits may differ between versions of SciPy
        assert _rounded(ours) == _rounded(golden)


def _rounded(path):
    rows = csv.reader(io.StringIO(path.read_text("utf-8")))
    return [[cell[:10] if cell.startswith("0.") else cell for cell in row] for row in rows]


def test_text_stays_text_on_the_page(table, tmp_path):
    page = render(
        tmp_path, [Section("s", HOSTILE, [HOSTILE], False, [table], [], {HOSTILE: HOSTILE}, "")]
    )
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 6


def test_the_results_page_has_our_figures_and_quotes_no_corpus(table, tmp_path):
    tables = [table, replace(table, title="Sentences", quotes_data=True)]
    section = Section("s", "A paper", [HOSTILE], False, tables, [Figure("f", "Plot", "")], {}, "")
    for name, content in (("sections/s.json", json.dumps(asdict(section))), ("figures/f.png", "x")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    assert CliRunner().invoke(document.main, [str(tmp_path), str(tmp_path / "docs")]).exit_code == 0
    page = (tmp_path / "docs/results.md").read_text("utf-8")
    assert "| Within | 0.620 ± 0.050, n = 3<br>paper: 0.650<br>agrees |" in page
    assert "Sentences" not in page
    assert page.count("Versions: ") == 1
    assert "<script" not in page.replace("\\<", "")
    assert "![Plot](figures/f.png)" in page
    assert (tmp_path / "docs/figures/f.png").read_text() == "x"


def test_the_results_page_puts_the_papers_tables_first_and_a_stand_in_once(table, tmp_path):
    cell = Cell("0.5", published="0.6", verdict="not comparable", reason="Stand-in: few tweets.")
    table = replace(table, header=["Score"], rows=[[cell]], notes=[], stand_ins=["few tweets"])
    (tmp_path / "sections").mkdir()
    for paper in "AB":
        names = [f"{paper}-ours", f"{paper}-table-1"]
        tables = [replace(table, name=name, title=name) for name in names]
        section = asdict(Section(paper, paper, [], False, tables, [], {}, ""))
        (tmp_path / f"sections/{paper}.json").write_text(json.dumps(section))
    assert CliRunner().invoke(document.main, [str(tmp_path), str(tmp_path)]).exit_code == 0
    page = (tmp_path / "results.md").read_text("utf-8")
    titles = [line[5:] for line in page.splitlines() if line.startswith("#### ")]
    assert titles == ["A-table-1", "B-table-1", "A-ours", "B-ours"]
    assert (page.count("few tweets"), page.count("Stand-ins: a.")) == (1, 4)
    assert "- (1) Stand-in: a." in page


@pytest.mark.parametrize(
    ("text", "value", "rounding"),
    [
        ("0.6443", 0.6443, 5e-5),
        ("−0.55%", -0.0055, 5e-5),
        ("10,480", 10480, 0.5),
        ("about 70%", 0.7, 0.05),
        ("1.72e-1", 0.172, 5e-4),
    ],
)
def test_published_figures_are_read_with_their_rounding(text, value, rounding):
    assert verdicts.read_published(text) == pytest.approx((value, rounding))


@pytest.mark.parametrize(
    ("value", "published", "agrees"),
    [
        *((234 / 760, "0.307", True), (0.308, "0.307", False), (0.3064, "0.307", False)),
        *((-0.00559, "−0.55%", True), (1637, "1,636", False), (0.76, "about 70%", False)),
    ],
)
def test_a_figure_that_was_cut_off_agrees(value, published, agrees):
    assert verdicts.covers(value, 0, published) == agrees


def test_a_section_sums_up_its_claims_and_verdicts(build, table):
    rows = [
        ["High beats low", *build.claim("high", "low", SCORE)],
        ["X", *build.claim("x", "y", SCORE)],
    ]
    claims = build.table("toy-claims", "Claims", ["Claim", "Gain", "p", "Answer"], rows)
    section = Section("s", "", [], False, [claims, table], [], {}, "")
    assert section.claims == ["High beats low: holds (+0.110, p: 0.004)", "X: not run"]
    assert section.tally == (
        "Of 8 published scores, 4 agree, 2 differ and 2 cannot be compared. Of 1 published counts "
        "and recomputed figures, 1 agree, 0 differ and 0 cannot be compared. 2 more were not run."
    )


def test_statistics_match_values_worked_by_hand():
    assert estimate([1, 2, 3]) == pytest.approx((2, 4.302653 / 3**0.5))
    # Equal variances of 1 and n = 3: t = 3 / √(2/3) on 4 degrees of freedom.
    assert welch([4, 5, 6], [1, 2, 3]) == pytest.approx(
        (3, 2.776445 * (2 / 3) ** 0.5, 0.0213116), rel=1e-5
    )
    assert welch([1, 1], [2, 2]) == (-1, None, None)


@given(*[st.lists(st.integers(0, 444), min_size=2, max_size=9)] * 2)
def test_the_interval_excludes_zero_just_when_the_test_is_significant(first, second):
    test = welch(first, second)
    assert test.is_significant == (test.margin is not None and abs(test.mean) > test.margin)
