import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_kit.errors import InputError
from experiment_kit.storage.data_folder import DataFolder
from issue_framing.applied.classifier.codebook import (
    SHIPPED,
    expand_wildcards,
    read_codebook,
    seed_words,
)
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.data.corpora import FRAME_NAMES, Corpora
from tests.issue_framing.answers import predictions

TWO = {"Economy": ["tax", "minimum wage"], "Crime": ["police", "prison"]}


def column(path, name):
    with path.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("book-comments.yml", "economy,tax,price crime,police,prison health,doctor,disease"),
        ("book-block.yml", "economy,tax crime,police health,doctor"),
        ("book-tidy.csv", "tax,price police,prison doctor,disease"),
        ("book-liwc.dic", "tax*,wage*,fine prison*,fine doctor*"),
        (
            "book-underscore.txt",
            "income+tax,minimum+wage,price armed+robbery,police health+care,doctor",
        ),
    ],
)
def test_codebooks_as_other_tools_keep_them(inputs, name, expected):
    seeds = [each.replace("+", " ").split(",") for each in expected.split()]
    assert read_codebook(inputs / name) == dict(
        zip(["Economy", "Crime", "Health"], seeds, strict=True)
    )


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("txt", "Economy: tax, minimum wage  # not price\nCrime: police, prison\n"),
        ("txt", 'Economy: tax "minimum wage"\nCrime: police prison\n'),
        ("txt", "Economy\ttax\tminimum wage\nCrime\tpolice\tprison\n"),
        ("yml", "Economy:\n  Taxes: [tax]\n  Pay:\n    - minimum wage\nCrime: police, prison\n"),
        ("yaml", "Economy: [tax, minimum_wage]\nCrime: [police, prison]\n"),
        ("json", json.dumps(TWO)),
        ("json", json.dumps([{"frame": frame, "words": TWO[frame]} for frame in TWO])),
        ("csv", "word,topic\ntax,Economy\npolice,Crime\nminimum wage,economy\nprison,Crime\n"),
        ("csv", ",frame,word1,word2\n0,Economy,tax,minimum wage\n1,Crime,police,prison\n"),
        ("csv", "frame,words,,\nEconomy,tax,minimum wage,\nCrime,police,,prison\n"),
        ("csv", "Economy,Crime\ntax,police\nminimum wage,\n,prison\n"),
        ("csv", "Economy,tax,minimum wage\nCrime,police,prison\n"),
        ("dic", "%\n01 Economy\n2 Crime\n%\ntax 1\nminimum wage\t01\npolice 2\nprison 2\n"),
    ],
)
def test_every_form_gives_the_same_codebook(tmp_path, suffix, content):
    (path := tmp_path / f"book.{suffix}").write_text(content)
    assert read_codebook(path) == TWO


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("yml", "A: [tax]\nB: [police]\nA: [cost]\n", "'A' comes twice"),
        ("yml", "frames:\n  A: [tax]\n  B: [police]\n  A: [cost]\n", "'A' comes twice"),
        ("json", '{"A": ["tax"], "B": ["police"], "A": ["cost"]}', "'A' comes twice"),
        ("yml", "A: [tax]\nB: [*phobia]\n", r"reads \*phobia as an alias"),
        ("yml", "frames:\n  A: [tax]\n  B: [police]\n", "at least two frames"),
        ("yml", "- A: [tax]\n- B: [police]\n", "at least two frames"),
        ("yml", "A: [tax]\nB: [police\n", "line 2: not YAML"),
        ("yml", "", "at least two frames"),
        ("txt", "A:\n  - tax\n", "line 2: .* ends in .yml"),
        ("txt", "A:\nB:\n", "and a seed word"),
        ("txt", "".join(f"F{x}: tax\n" for x in range(501)), "501 labels; the limit is 500"),
        ("csv", "economy,crime\ntax,police\n", "expected the columns `frame` and `words`"),
        ("dic", "%\n1 A\n2 B\n%\ntax 3\n", "'tax 3' is not a word and the numbers"),
    ],
    ids=lambda value: value[:12],
)
def test_a_doubtful_codebook_is_refused(tmp_path, suffix, content, cause):
    (path := tmp_path / f"book.{suffix}").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_codebook(path)


@pytest.mark.parametrize(
    ("text", "seeds"),
    [
        ("tax price wages", "tax|price|wages"),
        (
            "right to bear arms, the first amendment, and guns",
            "right to bear arms|first amendment|guns",
        ),
        ("Costs, tax cuts, or any other effect on the budget.", "Costs|tax|cuts|effect|budget"),
        ("women’s rights, cafe\u0301*, अपराधी*", "women 's rights|café*|अपराधी*"),
        ("well-being, rights/freedoms, 9/11", "well being|rights|freedoms|9/11"),
        ("econom*, *tax, tax cut*, **price**, *", "econom*|*tax|tax cut*|price"),
    ],
)
def test_seeds_as_people_write_them(text, seeds):
    assert seed_words(text) == seeds.split("|")


@pytest.mark.parametrize(
    ("suffix", "content", "second"),
    [
        ("yml", "A: [tax]\nB: [yes, no, 1:30]\n", ["yes", "no", "1:30"]),
        ("yml", "A: [tax]\nB: null\n", []),
        ("yml", "A: [tax]\nB: !!python/name:os.getcwd\n", []),
        ("yml", "#note\nA: [tax] # see #metoo\nB: ['#metoo']\n", ["metoo"]),
        ("json", '{"A": ["tax"], "B": [1.10]}', ["1.10"]),
    ],
)
def test_no_seed_is_lost_in_silence(tmp_path, suffix, content, second):
    (path := tmp_path / f"book.{suffix}").write_text(content)
    assert read_codebook(path) == {"A": ["tax"], "B": second}


def test_the_memos_of_codes_are_their_descriptions(inputs):
    assert read_codebook(inputs / "code-memo.xlsx") == {
        "Economy": ["Prices", "wages", "jobs", "taxes"],
        "Crime": ["Police", "theft", "prison", "violence"],
        "Health": ["Doctors", "disease", "hospitals"],
    }


@given(st.text("ab *_-,.\"'é/\n", max_size=30))
def test_seeds_are_distinct_and_made_of_words(text):
    seeds = seed_words(text)
    assert len(set(seeds)) == len(seeds)
    assert all(any(map(str.isalnum, word)) for seed in seeds for word in seed.split(" "))


def test_a_star_stands_for_any_letters():
    words = ["taxes", "syntax", "cuts", "tax", "cut"]
    assert expand_wildcards({"A": ["Tax*", "*tax", "t*s", "tax cut*", "x*", "tax"]}, words) == {
        "Tax*": ["taxes", "tax"],
        "*tax": ["syntax", "tax"],
        "t*s": ["taxes"],
        "tax cut*": ["tax cuts", "tax cut"],
        "x*": [],
    }


def test_wildcards_stand_for_the_users_words_and_are_shown(cli, inputs, sample, tmp_path):
    flags = ("--unlabelled", sample / "posts.csv", "--profile", "sample", "--out", tmp_path / "m")
    said = cli("issue-framing", "train", "--codebook", inputs / "book-wildcards.txt", *flags).stderr
    assert "econom* stands for economy." in said
    assert "hospital* stands for hospital." in said
    rows = cli.json("issue-framing", "predict", tmp_path / "m", "-", stdin="economy\nrobber\n")
    assert [row["prediction"] for row in rows] == ["Economy", "Crime"]


def test_a_phrase_is_one_seed(tmp_path):
    """Each word is at right angles to all others, but for two pairs of near synonyms."""
    words = ["white", "house", "flat", "our", "the", "is", "big", "pale", "rent"]
    matrix = np.eye(len(words))
    matrix[2, 1] = matrix[7, 0] = 2
    lines = (f"{x} {' '.join(map(str, row))}\n" for x, row in zip(words, matrix, strict=True))
    (vectors := tmp_path / "vectors.txt").write_text("".join(lines))
    texts = ["the White House is big", "our house is white", "the pale house", "house", "white"]
    codebook = {"Government": ["white house"], "Housing": ["flat", "rent"]}
    FrameClassifier(vectors, codebook).fit([*texts, "our rent"]).save(tmp_path / "m")
    model = FrameClassifier.load(tmp_path / "m").model_
    assert predictions(model, texts[:4]) == ["Government", "Housing", "Government", "Housing"]
    assert model.answer(texts).columns["evidence"][0] == "White House"
    alone = [model.probabilities([text])[0] for text in texts[::-1]]
    np.testing.assert_allclose(model.probabilities(texts[::-1]), alone, atol=1e-12)


def test_the_words_of_a_phrase_do_not_draw_texts_to_its_frame(real_data, inputs):
    vectors = next((real_data / "vectors").glob("glove*"))
    probes = inputs / "phrase-probes.csv"
    estimator = FrameClassifier(vectors, inputs / "book-phrases.txt")
    estimator.fit(column(inputs / "posts.csv", "text"))
    assert estimator.predict(column(probes, "text")).tolist()[1:] == column(probes, "should_be")[1:]


def test_stems_cost_two_or_three_points_on_the_forum(real_data):
    """A stem also matches other words: `ban*` finds "bank", and `polic*` finds "police"."""
    corpora = Corpora(DataFolder(real_data))
    posts = corpora.without_overlap("unlabelled").train
    whole = dict(
        zip(FRAME_NAMES, read_codebook(SHIPPED, [*FRAME_NAMES.values()]).values(), strict=True)
    )
    starred = {code: [f"{word}*" for word in whole[code]] for code in whole}
    stems = {code: [word[: max(5, len(word) - 3)] + "*" for word in whole[code]] for code in whole}
    vectors, test = next((real_data / "vectors").glob("glove*")), corpora["forum"].test
    scores = [
        FrameClassifier(vectors, book, size=0)
        .fit(x.text for x in posts)
        .score(*zip(*test, strict=True))
        for book in (whole, starred, stems)
    ]
    assert scores == pytest.approx([0.749, 0.731, 0.715], abs=0.002)
