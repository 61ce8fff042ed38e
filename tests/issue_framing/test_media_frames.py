import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import experiment_kit
from experiment_kit.errors import InputError
from issue_framing.data.media_frames import sentence_labels

TITLE = "Ferry fares go up"
FIRST = "The ferry tax won't raise much."
SECOND = "A judge will hear the case."
LAST = "Voters decide in spring."
TEXT = f"FER-1\n\nPRIMARY\n\n{TITLE}\n\n{FIRST} {SECOND}\n\n{LAST}"
FIRST_TOKENS = "The ferry tax wo n't raise much ."


def span(code, words, text=TEXT):
    start = text.index(words)
    return {"code": code, "start": start, "end": start + len(words)}


def article(*coders, text=TEXT, **fields):
    framing = {f"coder{number}": spans for number, spans in enumerate(coders, 1)}
    return {"text": text, "annotations": {"framing": framing}, **fields}


def agreed(*spans, **fields):
    return article(list(spans), list(spans), **fields)


@pytest.fixture
def convert(tmp_path):
    def convert(*articles):
        path = tmp_path / "ferries.json"
        corpus = {f"Ferries1.0-{number}": item for number, item in enumerate(articles, 1)}
        path.write_text(json.dumps(corpus))
        return [(row["text"], row["labels"]) for row in sentence_labels(path)]

    return convert


def test_sentences_are_tokenised_in_order_with_labels_sorted_as_strings(convert):
    spans = [span(15.0, LAST), span(5.0, FIRST), span(13.0, FIRST), span(1.0, FIRST)]
    assert convert(agreed(*spans), agreed(span(3, SECOND))) == [
        (FIRST_TOKENS, ["1", "13", "5"]),
        ("Voters decide in spring .", ["15"]),
        ("A judge will hear the case .", ["3"]),
    ]


@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        ([], None),
        ([[1.0]], None),
        ([[1.0, 1.0], []], None),
        ([[1.0], [5.0]], None),
        ([[1.0, 6.0], [5.0], [1.0]], ["1"]),
        ([[1.0], [1.2]], ["1"]),
    ],
)
def test_a_label_needs_two_different_coders(convert, codes, labels):
    coders = [[span(code, FIRST) for code in own] for own in codes]
    assert convert(article(*coders)) == ([(FIRST_TOKENS, labels)] if labels else [])


@pytest.mark.parametrize(
    ("words", "is_labelled"),
    [
        ("tax won't raise", True),  # four of the eight tokens
        ("tax won't", False),
        ("tax won't rais", False),
        (f"\n\n{FIRST} ", True),
        (f"{FIRST} A", False),
        (f"up\n\n{FIRST}", False),
        (f"{FIRST} {SECOND}", False),
        ("", False),
    ],
)
def test_a_span_lies_within_the_sentence_and_covers_half(convert, words, is_labelled):
    assert convert(agreed(span(1.0, words))) == ([(FIRST_TOKENS, ["1"])] if is_labelled else [])


def test_a_headline_code_labels_the_title_and_the_header_gets_no_label(convert):
    spans = [span(1.1, TITLE), span(6.2, "PRIMARY"), span(7.0, "FER-1")]
    assert convert(agreed(*spans)) == [(TITLE, ["1"])]


def test_paragraphs_end_sentences_and_white_space_is_no_token(convert):
    text = "FER-1\n\nPRIMARY\n\nNo full stop\n \n\nThe café  pays\nmore\n\n"
    spans = [span(6.0, "No full stop", text), span(1.0, "The café", text)]
    assert convert(agreed(*spans, text=text)) == [
        ("No full stop", ["6"]),
        ("The café pays more", ["1"]),
    ]


@pytest.mark.parametrize("overshoot", [1, 2, 3, 500])
def test_the_end_may_overshoot(convert, overshoot, caplog):
    last = span(13.0, LAST) | {"end": len(TEXT) + overshoot}
    assert convert(agreed(last)) == [("Voters decide in spring .", ["13"])]
    assert ("is cut short" in caplog.text) == (overshoot > 2)


def test_tone_is_not_a_frame(convert):
    spans = [span(code, FIRST) for code in (17.0, 18.2, 19.4, 1.0)]
    assert convert(agreed(*spans)) == [(FIRST_TOKENS, ["1"])]


def test_irrelevant_articles_are_skipped(convert):
    first = span(1.0, FIRST)
    assert convert(
        agreed(first, irrelevant=1),
        article([first], [first], [span(16.2, "PRIMARY")]),
        {"irrelevant": True},
        agreed(span(6.0, FIRST), irrelevant=0),
    ) == [(FIRST_TOKENS, ["6"])]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (article() | {"annotations": [span(1.0, FIRST)]}, "version 2 or later"),
        ({"annotations": {"framing": {}}}, "with its texts (no 'text')"),
        (article(text=FIRST), "'Ferries1.0-2': the text lacks the id and PRIMARY lines"),
    ],
)
def test_a_file_that_is_not_the_corpus_is_refused_in_one_line(convert, tmp_path, broken, cause):
    with pytest.raises(InputError) as caught:
        convert(article(), broken)
    (message,) = str(caught.value).splitlines()
    assert message.startswith(str(tmp_path / "ferries.json"))
    assert cause in message


def test_the_sample_corpus():
    sample = Path(experiment_kit.__file__).parent / "sample"
    rows = list(sentence_labels(sample / "framing" / "made_up_media_frames.json"))
    assert rows[0] == {"text": "Tax and jobs worry the valley", "labels": ["1"]}
    counts = Counter(label for row in rows for label in row["labels"])
    assert counts == {"1": 16, "13": 17, "5": 13, "6": 13, "7": 13, "9": 3}


def test_importing_does_not_load_spacy():
    code = "import sys, issue_framing.data.media_frames; sys.exit('spacy' in sys.modules)"
    root = Path(experiment_kit.__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", code], cwd=root).returncode == 0
