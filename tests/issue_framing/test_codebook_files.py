"""Codebook files that have two readings, or that exceed a limit."""

import pytest
from openpyxl import Workbook

from experiment_kit.errors import InputError
from issue_framing.applied.classifier.codebook import read_codebook

DEEP = "[" * 40_000 + "]" * 40_000


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("yml", "A: [tax]\nB: vote, #metoo\n", "line 2: YAML reads #metoo as a comment; put it"),
        ("yml", "A: [tax]\nB:\n  - 'a #1'\n  - #metoo\n", "line 4: YAML reads #metoo"),
        ("yml", f"A: [tax]\nB: {DEEP}", "over 50 levels of nesting"),
        ("json", f'{{"A": ["tax"], "B": {DEEP}}}', "over 50 levels of nesting"),
        ("json", '{"A": ["tax"],\n"B": ["vote"}', "line 2, column 13: cut off or not JSON"),
    ],
    ids=lambda value: value[:12],
)
def test_a_codebook_is_refused(tmp_path, suffix, content, cause):
    (path := tmp_path / f"book.{suffix}").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_codebook(path)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("yml", "#C: [war]\nA: [tax] # see #blm\nB:\n  #- vote\n  - '#metoo'\n"),
        ("txt", "#C: war\nA: tax # see #blm\nB: #metoo\n"),
        ("yml", "A: [tax]\nB: " + "[" * 49 + "metoo" + "]" * 49),
    ],
    ids=["yml", "txt", "nested"],
)
def test_comments_hashtags_and_nesting_within_the_limit(tmp_path, suffix, content):
    (path := tmp_path / f"book.{suffix}").write_text(content)
    assert read_codebook(path) == {"A": ["tax"], "B": ["metoo"]}


def test_yaml_keeps_names_and_seeds_as_written(tmp_path):
    (path := tmp_path / "book.yml").write_text("1.1: [yes]\n1.10: [007]\nNo: null\n")
    assert read_codebook(path) == {"1.1": ["yes"], "1.10": ["007"], "No": []}


def test_a_workbook_may_hold_the_texts_beside_the_codebook(tmp_path):
    workbook = Workbook()
    for rows in (["text,label", "Taxes rose,A"], ["Codes", "", "frame,words", "A,tax", "B,vote"]):
        tab = workbook.create_sheet()
        for row in rows:
            tab.append(row.split(","))
    workbook.save(path := tmp_path / "book.xlsx")
    assert read_codebook(path) == {"A": ["tax"], "B": ["vote"]}
