import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from experiment_kit.report import document, formats, verdicts
from experiment_kit.report.builder import TableBuilder, p_cell
from experiment_kit.report.content import Cell, Figure, Section
from experiment_kit.report.latex import latex
from experiment_kit.report.page import publish, read_sections, render
from experiment_kit.report.stand_ins import MADE_UP, sentence
from experiment_kit.storage.data_folder import SAMPLE_NOTE, DataFolder
from experiment_kit.user_files.run_files import OWN_DATA
from tests.made_up_records import results_of

SCORE = ("score",)
HOSTILE = r"=1+1 <script>x</script> | *a* $5 & 100% \input{x}"


TWEETS = "Trained on tweets, because the paper's news corpus is licensed."


@pytest.fixture
def build(tmp_path):
    results = results_of(
        {
            "high": [{"score": x} for x in (0.60, 0.62, 0.64)],
            "low": [{"score": x} for x in (0.50, 0.51, 0.52)],
            "stood in": [
                {"score": x, "stand_ins": ["tweets for the news corpus"]} for x in (0.60, 0.62)
            ],
            "single": [{"score": 0.60}],
        }
    )
    results.failures.update(dict.fromkeys(["low seed 4", "failed seed 1"], "diverged"))
    return TableBuilder(results, DataFolder(tmp_path), "make tables", lambda name: f"run {name}")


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
    assert table.rows[2][1].text == "0.510 ± 0.025"
    assert table.rows[2][1].reason == "1 run of low failed (diverged)."
    assert (table.rows[6][1].value, table.rows[6][1].reason) == (None, "To run: run large")


def test_a_missing_cell_gives_the_command_of_each_experiment_that_it_lacks(build):
    rows = [[build.difference("a", "high", SCORE), build.difference("b", "a", SCORE)]]
    table = build.table("t", "T", ["One", "Both"], rows)
    assert table.commands == [(1, "run a", ""), (2, "run b", "")]
    assert [formats.cell_lines(x, table) for x in table.cells] == [
        ["not run (1)"],
        ["not run (1, 2)"],
    ]


def test_a_difference_gives_both_numbers_of_seeds(build):
    assert build.difference("stood in", "high", SCORE).runs == "2 and 3"
    assert build.difference("high", "low", SCORE).runs == "3"


def test_a_departure_that_the_records_do_not_state_takes_the_verdict_away(build):
    for cell in (
        build.mean("high", SCORE, "0.620", ["an encoder of size 100 for 512"]),
        build.p_value("high", "low", SCORE, "1e-3", ["an encoder of size 100 for 512"]),
    ):
        assert cell.verdict == "not comparable"
        assert cell.reason == "An encoder with d = 100 stands in for the paper's d = 512."


def test_a_p_value_agrees_only_with_the_same_conclusion(build):
    close = replace(
        build.results, found=build.results.found | {"twin": build.results.found["high"]}
    )
    close.planned["twin"] = close.planned["high"]
    build = replace(build, results=close)
    pairs = [("high", "twin"), ("high", "low"), ("high", "single")]
    assert [build.p_value(*pair, SCORE, "0.06").verdict for pair in pairs] == [
        *("agrees", "differs", "not comparable")
    ]
    assert build.p_value("high", "twin", SCORE, "0.04").verdict == "differs"


def test_a_p_value_near_the_threshold_shows_its_side():
    assert [p_cell(p).text for p in (0.0497, 0.0503, 0.0512)] == ["0.0497", "0.0503", "0.051"]


@pytest.mark.parametrize(("runs", "verdict"), [(200, "differs"), (3, "agrees")])
def test_a_published_mean_of_few_runs_has_a_spread_of_its_own(build, runs, verdict):
    # 0.62 ± 0.0497, and √2 times that is 0.0703.
    judging = replace(build, published_runs=runs)
    assert judging.mean("high", SCORE, "0.690").verdict == verdict
    assert judging.mean("high", SCORE, "0.692").verdict == "differs"


def test_claims_in_words(build):
    pairs = [("high", "low"), ("low", "high"), ("high", "stood in"), ("high", "single")]
    answers = [build.claim(*pair, SCORE)[2].text for pair in pairs]
    assert answers == ["holds", "the reverse holds", "no clear difference", "cannot be tested"]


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
    assert page.count("&lt;script&gt;") == 7


def test_the_results_page_has_our_figures_and_quotes_no_corpus(table, tmp_path):
    tables = [table, replace(table, title="Sentences", quotes_data=True)]
    section = Section("s", "A paper", [HOSTILE], False, tables, [Figure("f", "Plot", "")], {}, "")
    for name, content in (("sections/s.json", json.dumps(asdict(section))), ("figures/f.png", "x")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    assert CliRunner().invoke(document.main, [str(tmp_path), str(tmp_path / "docs")]).exit_code == 0
    page = (tmp_path / "docs/results.md").read_text("utf-8")
    assert "| Within | 0.620 ± 0.050, n = 3<br>paper: 0.650, agrees |" in page
    assert "Sentences" not in page
    assert page.count("Versions: ") == 1
    assert "<script" not in page.replace("\\<", "")
    assert "![Plot](figures/f.png)" in page
    assert (tmp_path / "docs/figures/f.png").read_text() == "x"


def test_the_results_page_puts_the_papers_tables_first_and_a_stand_in_below_each(table, tmp_path):
    cell = Cell("0.5", published="0.6", verdict="not comparable", reason=TWEETS)
    table = replace(table, header=["Score"], rows=[[cell]], notes=[])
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
    assert page.count(TWEETS) == page.count(f"\n(1) {TWEETS}\n") == 4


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
    examples = replace(table, rows=[[verdicts.exact(1, "2")]], quotes_data=True)
    section = Section("s", "", [], False, [claims, table, examples], [], {}, "")
    assert section.claims == ["High beats low: holds (+0.110, p = 0.004, n = 3)", "X: not run"]
    assert section.tally == (
        "Of the paper's scores, ours agree with 4, differ from 2 and cannot be compared with 2. "
        "Of the paper's counts and recomputed figures, ours agree with 1. "
        "We have no figure of our own for 2 of the paper's."
    )


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        (SAMPLE_NOTE, MADE_UP),
        (OWN_DATA, "on your own data, so they get no verdict"),
        ("at most 3 epoch(s)", "Training was limited to 3 epochs."),
        ("my v.txt for glove.6B.100d", "The word vectors are my v.txt, where the paper used glove"),
        ("an NLI subset (71,505 of 942,069 pairs)", "on 71,505 of the paper's 942,069 sentence"),
        ("hidden size 32 for 100", "the setting “hidden size” is 32 instead of 100."),
        ("training set unbalanced by rule for full", "set” is unbalanced by rule instead of full."),
        ("shuffle True for False", "the setting “shuffle” is switched on."),
        (r"something \1 new", r"Changed from the paper: something \1 new."),
    ],
)
def test_stored_stand_ins_are_shown_as_sentences(phrase, expected):
    assert expected in sentence(phrase)
    assert sentence(sentence(phrase)) == sentence(phrase)


def test_the_latex_float_holds_only_what_belongs_in_a_paper(table):
    comments, body = latex(table).split(r"\begin{table", 1)
    assert "% To run: run large" in comments
    assert not re.search("abab|Versions|make tables|run large|hline|shortstack", body)
    assert r"\label{tab:golden}" in body
    assert TWEETS in re.search(r"\\caption.*", body)[0]
    assert r"Within & 0.620 $\pm$ 0.050 & 0.650 & 3 \\" in body.splitlines()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles_whatever_the_cells_hold(table, tmp_path, packages):
    odd = [Cell("[x] café 日本 😀 ~^ \x07 “a” – b"), Cell("-1.0")]
    (tmp_path / "t.tex").write_text(latex(replace(table, rows=[odd, *table.rows * 4])), "utf-8")
    source = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "main.tex").write_text(source + r"\input{t}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "(2 pages" in done.stdout


def publish_means(build, out, names, section="2-toy"):
    """Publish a table for each name, with the mean of the experiment of that name."""
    tables = [build.table(f"toy-{x}", x, ["Score"], [[build.mean(x, SCORE)]]) for x in names]
    study = SimpleNamespace(
        options=SimpleNamespace(out=out), data=build.data, results=build.results
    )
    publish(study, section, "Toy", [], tables, [], lambda name: f"{name} --size 3")
    with (out / "runs.csv").open(encoding="utf-8") as file:
        return [(x["paper"], x["experiment"], x["seed"]) for x in csv.DictReader(file)]


def test_publishing_some_tables_keeps_the_others_and_their_runs(build, tmp_path):
    publish_means(build, tmp_path, ["single"], "1-other")
    publish_means(build, tmp_path, ["stood in", "high"])
    fewer = replace(build, results=results_of({"high": [{"score": 0.9}]}))
    assert publish_means(fewer, tmp_path, ["high"]) == [
        ("other", "single", "1"),
        ("toy", "high", "1"),
        ("toy", "stood in", "1"),
        ("toy", "stood in", "2"),
    ]
    section = read_sections(tmp_path)[1]
    assert [(x.title, x.rows[0][0].value) for x in section.tables] == [
        ("stood in", 0.61),
        ("high", 0.9),
    ]
    assert "3 in all" in section.effort
    assert (tmp_path / "report.html").read_text("utf-8").count("<table>") == 3


def test_the_report_is_marked_while_it_holds_a_table_from_the_sample(build, tmp_path):
    made_up = results_of({"low": [{"score": 0.5, "stand_ins": [SAMPLE_NOTE]}]})
    publish_means(replace(build, results=made_up), tmp_path, ["low"])
    publish_means(build, tmp_path, ["high"])
    assert read_sections(tmp_path)[0].is_sample
    publish_means(build, tmp_path, ["low"])
    assert not read_sections(tmp_path)[0].is_sample


def test_the_list_of_runs_has_every_digit_and_what_repeats_a_row(build, tmp_path):
    record = {"score": 0, "test_accuracy": 275 / 444, "dev": {"macro_f": 1 / 3}, "kept_epoch": 4}
    results = results_of({"a": [record | {"stand_ins": ["tweets for the news corpus"]}]})
    publish_means(replace(build, results=results), tmp_path, ["a"])
    with (tmp_path / "runs.csv").open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert (float(row["test_accuracy"]), float(row["dev_macro_f"])) == (275 / 444, 1 / 3)
    assert [
        row[x] for x in ("dynet", "kept_epoch", "run_arguments", "stand_ins", "test_micro_f")
    ] == [*("2.2", "4", "a --size 3", TWEETS, "")]


def published_page(out):
    assert CliRunner().invoke(document.main, [str(out), str(out / "docs")]).exit_code == 0
    return (out / "docs/results.md").read_text("utf-8")


def test_the_results_page_comes_with_its_runs_and_names_no_folder_of_this_machine(build, tmp_path):
    folders = "--out /home/me/out --data '/home/me/my data'"
    build = replace(
        build,
        command=f"arct tables {folders}",
        command_for=lambda name: f"arct run {name} {folders} --seeds 3  # about 2 hours",
    )
    publish_means(build, tmp_path, ["high", "large"])
    page = published_page(tmp_path)
    assert "- (1) `arct run large --data DATA --seeds 3` (about 2 hours)" in page
    assert "/home/me" not in page
    assert folders in (tmp_path / "tables/toy-large.md").read_text("utf-8")
    assert (tmp_path / "docs/runs.csv").read_bytes() == (tmp_path / "runs.csv").read_bytes()


def test_only_a_table_without_any_figure_of_ours_is_folded_away(build, tmp_path):
    publish_means(build, tmp_path, ["high", "large"])
    for page in (published_page(tmp_path), (tmp_path / "report.html").read_text("utf-8")):
        shown, folded = page.split(formats.UNRUN_TITLE)
        assert ("0.620 ± 0.050" in shown, "run large" in folded) == (True, True)
        assert page.count("<details>") == page.count("</details>")


def test_the_results_page_lists_each_version_once(table, tmp_path):
    tables = [replace(table, versions={"ours": x}) for x in ("1.2", "1.1 and 1.2")]
    (tmp_path / "sections").mkdir()
    section = asdict(Section("s", "", [], False, tables, [], {}, ""))
    (tmp_path / "sections/s.json").write_text(json.dumps(section))
    assert re.findall("Versions: (.*)", published_page(tmp_path)) == ["ours 1.1 and 1.2"]


def test_a_command_stays_code_whatever_its_paths_hold():
    assert formats.markdown_code("run --out '``<b>`'") == "``` run --out '``<b>`' ```"
