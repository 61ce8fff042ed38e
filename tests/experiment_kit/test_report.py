"""Verdicts, and tables in every format, on a made-up paper."""

import csv
import io
import re
import shutil
import subprocess
from dataclasses import dataclass, replace

import pytest

from experiment_kit.report import making
from experiment_kit.report.blocks import Block, read_blocks
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Table, covers, p_cell, read_published
from experiment_kit.runs.departures import MADE_UP, OWN_DATA, Departure, from_old_wording
from experiment_kit.runs.experiments import Cost, Experiment, Source
from experiment_kit.runs.options import Options
from experiment_kit.runs.selection import Catalogue
from tests.made_up_records import results_of

HOSTILE = r"=1+1 <script>x</script> | *a* $5 & 100% \input{x}"
TWEETS = "Trained on tweets, because the paper's news corpus is licensed"
RESULTS = results_of(
    {
        "high": [{"score": x} for x in (0.60, 0.62, 0.64)],
        "twin": [{"score": x} for x in (0.60, 0.62, 0.64)],
        "low": [{"score": x} for x in (0.50, 0.51, 0.52)],
        "stood in": [{"score": x, "departures": [Departure("tweets")]} for x in (0.60, 0.62)],
        "single": [{"score": 0.60}],
    }
)


@dataclass(frozen=True)
class Settings:
    max_epochs: int = 9


class Hourly(Source):
    def cost(self, settings):
        return Cost(3600)


@pytest.fixture
def build():
    return TableBuilder(RESULTS, {})


def golden(build):
    rows = [
        ["Within", build.mean("high", "score", "0.650")],
        ["Higher than published", build.mean("high", "score", "0.500")],
        ["Stand-in", build.mean("stood in", "score", "0.610")],
        ["One seed", build.mean("single", "score", "0.600")],
        ["Not run", build.mean("large", "score", "0.700")],
        ["Relative gain", build.difference("high", "low", "score", "+20.00%", whole=0.51)],
        ["Same conclusion", build.p_value("high", "low", "score", "9.68e-41")],
        ["Opposite conclusion", build.p_value("low", "high", "score", "9.68e-41")],
        [HOSTILE, build.exact(1636, "1,636")],
    ]
    return Table("A golden table", ["Case", "Score"], rows, "A note.")


def mean_of(name):
    return lambda build: Table(name, ["Score"], [[build.mean(name, "score")]], "About d.")


def write(out, parts, only=(), results=RESULTS, place=2, failures=None):
    source = Hourly(Options())
    named = {x: Experiment(x, Settings(), Settings(), 5, source) for x in (*RESULTS, "large")}
    heading = Block(f"toy{place}", [place, 0], HOSTILE, HOSTILE)
    catalogue, terms = Catalogue([], lambda name: ["max_epochs"]), {r"\bd\b": "It is a size."}
    paper = making.Paper(
        Options(out=out), "toy", heading, terms, 200, parts, {}, catalogue, lambda _: named, ()
    )
    making.write(paper, only, results, {}, failures or {})
    return (out / "results.md").read_text("utf-8"), (out / "report.html").read_text("utf-8")


def listed_runs(out):
    with (out / "runs.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_verdicts_follow_the_stated_rule(build):
    cells = [row[1] for row in golden(build).rows]
    assert [cell.verdict for cell in cells] == [
        *("agrees", "differs", "not comparable", "not comparable", "not run"),
        *("agrees", "agrees", "differs", "agrees"),
    ]
    assert (cells[0].text, cells[4].value) == ("0.620 ± 0.050", None)


def test_a_departure_that_the_records_do_not_state_takes_the_verdict_away(build):
    cell = build.mean("high", "score", "0.620", [Departure("smaller encoder", "100", "512")])
    assert cell.verdict == "not comparable"
    assert cell.reason == "An encoder with d = 100 stands in for the paper's d = 512."


def test_a_p_value_agrees_only_with_the_same_conclusion(build):
    pairs = [("high", "twin"), ("high", "low"), ("high", "single")]
    verdicts = [build.p_value(*pair, "score", "0.06").verdict for pair in pairs]
    assert verdicts == ["agrees", "differs", "not comparable"]
    assert build.p_value("high", "twin", "score", "0.04").verdict == "differs"


def test_a_p_value_near_the_threshold_shows_its_side():
    assert [p_cell(p).text for p in (0.0497, 0.0503, 0.0512)] == ["0.0497", "0.0503", "0.051"]


@pytest.mark.parametrize(("runs", "verdict"), [(200, "differs"), (3, "agrees")])
def test_a_published_mean_of_few_runs_has_a_spread_of_its_own(build, runs, verdict):
    # 0.62 ± 0.0497, and √2 times that is 0.0703.
    judging = replace(build, published_runs=runs)
    assert judging.mean("high", "score", "0.690").verdict == verdict
    assert judging.mean("high", "score", "0.692").verdict == "differs"


def test_claims_in_words_and_for_the_plot(build):
    pairs = [("high", "low"), ("low", "high"), ("high", "stood in"), ("high", "single")]
    answers = [build.claim("X", {x: 1, y: -1}, "score", "+0.2")[2].text for x, y in pairs]
    assert answers == ["holds", "the reverse holds", "no clear difference", "cannot be tested"]
    assert [(round(x.gain, 6), x.published) for x in build.claims[:2]] == [
        (0.11, 0.2),
        (-0.11, 0.2),
    ]


@pytest.mark.parametrize("suffix", [".md", ".tex", ".csv"])
def test_golden_files(tmp_path, monkeypatch, tests_folder, suffix):
    def rounded(path):  # The last digits may differ between versions of SciPy.
        rows = csv.reader(io.StringIO(path.read_text("utf-8")))
        return [[cell[:10] if cell.startswith("0.") else cell for cell in row] for row in rows]

    monkeypatch.chdir(tmp_path)
    write(Options.out, {"golden": golden})
    theirs = tests_folder / f"experiment_kit/golden/golden{suffix}"
    assert rounded(Options.out / f"tables/golden{suffix}") == rounded(theirs)


def test_text_stays_text_on_both_pages(tmp_path):
    markdown, html = write(tmp_path, {"golden": golden}, failures={HOSTILE: HOSTILE})
    assert "<script" not in html + markdown.replace("\\<", "")
    assert html.count("&lt;script&gt;") == 5


def test_the_pages_state_a_departure_and_a_term_once_and_only_the_html_quotes_a_corpus(tmp_path):
    parts = {"golden": golden, "a": mean_of("high"), "b": mean_of("low")}
    parts["quotes"] = lambda build: Table("Sentences", ["Text"], [["Quoted"]], quotes_data=True)
    markdown, html = write(tmp_path, parts)
    assert "| Within | 0.620 ± 0.050 | *0.650 ✓* | 3 |" in markdown
    for page in (markdown, html):
        assert page.count(TWEETS.split("'")[0]) == page.count("It is a size.") == 1
    assert ("Quoted" in markdown, "Quoted" in html) == (False, True)
    assert "It is a size." in (tmp_path / "tables/b.md").read_text("utf-8")


def test_a_table_says_if_its_runs_had_different_encoders(tmp_path):
    def table(build):
        return Table("T", ["A", "B"], [[build.mean(x, "score") for x in ("high", "low")]])

    runs = {x: [{"score": 0.5, "checksums": {"encoder 512": x}}] for x in ("high", "low")}
    markdown, _ = write(tmp_path, {"t": table}, results=results_of(runs))
    assert "These runs did not all use the same file as “encoder 512”." in markdown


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
    assert read_published(text) == pytest.approx((value, rounding))


@pytest.mark.parametrize(
    ("value", "published", "agrees"),
    [
        *((234 / 760, "0.307", True), (0.308, "0.307", False), (0.3064, "0.307", False)),
        *((-0.00559, "−0.55%", True), (1637, "1,636", False), (0.76, "about 70%", False)),
    ],
)
def test_a_figure_that_was_cut_off_agrees(value, published, agrees):
    assert covers(value, 0, published) == agrees


@pytest.mark.parametrize(
    ("in_a_record", "in_runs_csv", "departure"),
    [
        (
            "made-up sample data (model-labelled); the scores mean nothing",
            "These results are on made-up sample data (model-labelled), so they mean nothing.",
            MADE_UP,
        ),
        ("your own data for the paper's", "These results are on your own data, so", OWN_DATA),
        ("tweets for the news corpus", f"{TWEETS}.", ("tweets", "", "")),
        (
            "3,000 news sentences for 10,480",
            "Trained on 3,000 news sentences, where the paper had 10,480.",
            ("fewer news", "3,000", "10,480"),
        ),
        (
            "v.slice for glove.6B.100d",
            "The word vectors are v.slice, where the paper used glove.6B.100d.",
            ("other vectors", "v.slice", "glove.6B.100d"),
        ),
        (
            "an NLI subset (71,505 of 942,069 pairs)",
            "The transferred encoder was pre-trained on 71,505 of the paper's 942,069 sentence "
            "pairs.",
            ("fewer pairs", "71,505", "942,069"),
        ),
        (
            "arct/glove.pkl is not the published file",
            "The file arct/glove.pkl differs from the published one.",
            ("other file", "arct/glove.pkl", ""),
        ),
        ("at most 1 epoch(s)", "Training was stopped after one epoch.", ("max_epochs", "1", "")),
        (
            "hidden size 32 for 100",
            "Changed from the paper: the setting “hidden size” is 32 instead of 100.",
            ("hidden_size", "32", "100"),
        ),
    ],
)
def test_the_wordings_of_earlier_releases_are_migrated(in_a_record, in_runs_csv, departure):
    assert from_old_wording(in_a_record) == from_old_wording(in_runs_csv) == [departure]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles_whatever_the_cells_hold(tmp_path, packages):
    def long_and_odd(build):
        table = golden(build)
        return replace(table, rows=[["[x] café 日本 😀 ~^ \x07 “a” – b", "-1.0"], *table.rows * 5])

    write(tmp_path, {"t": long_and_odd})
    source = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "main.tex").write_text(source + r"\input{tables/t}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert len(re.findall(r"\\caption", (tmp_path / "tables/t.tex").read_text("utf-8"))) == 2


def test_writing_some_tables_keeps_the_others_and_their_runs(tmp_path):
    parts = {name: mean_of(name) for name in ("stood in", "high")}
    write(tmp_path, parts)
    write(tmp_path, {"single": mean_of("single")}, place=1)
    _, html = write(tmp_path, parts, ["high"], results_of({"high": [{"score": 0.9}]}))
    assert [(x["paper"], x["experiment"], x["seed"]) for x in listed_runs(tmp_path)] == [
        ("toy1", "single", "1"),
        ("toy2", "high", "1"),
        ("toy2", "stood in", "1"),
        ("toy2", "stood in", "2"),
    ]
    firsts = [block.rows[0][0] for block in read_blocks(tmp_path) if block.rows]
    assert (firsts, html.count("<table>")) == (["0.600", "0.610 ± 0.127", "0.900"], 3)


def test_the_report_is_marked_while_it_holds_a_table_from_the_sample(tmp_path):
    parts = {name: mean_of(name) for name in ("low", "high")}
    write(tmp_path, parts, ["low"], results_of({"low": [{"score": 0.5, "departures": [MADE_UP]}]}))
    assert "SAMPLE DATA" in write(tmp_path, parts, ["high"])[1]
    assert "SAMPLE DATA" not in write(tmp_path, parts, ["low"])[1]


def test_the_list_of_runs_has_every_digit_and_what_repeats_a_row(tmp_path):
    record = {"score": 0, "test_accuracy": 275 / 444, "dev": {"macro_f": 1 / 3}, "kept_epoch": 4}
    record["departures"] = [Departure("max_epochs", "4", "9")]
    write(tmp_path, {"t": mean_of("high")}, results=results_of({"high": [record]}))
    (row,) = listed_runs(tmp_path)
    assert (float(row["test_accuracy"]), float(row["dev_macro_f"])) == (275 / 444, 1 / 3)
    shown = [row[x] for x in ("kept_epoch", "run_arguments", "stand_ins", "test_micro_f")]
    assert shown == ["4", "high --max-epochs 4", "Training was limited to 4 epoch(s).", ""]
