import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arct_dynet.applied.loading import load_model as load_warrants
from arct_dynet.data.items import Item
from embeddings.tokens import tokenize
from experiment_kit.user_files import cleaning
from experiment_kit.user_files.cleaning import clean
from issue_framing.applied.classifier.loading import load_model

CLEANED = {
    "&gt;Doctors warn": ">Doctors warn",
    "Rents &amp;amp; wages&nbsp;&#8217;&#x41;": "Rents & wages 'A",
    "<p>Doc<b>tors</b></p><p class=x>warn<br/>of&lt;br&gt;flu": "Doctors warn of flu",
    "<style>p {a: b}</style><!-- x -->a <a href='u'>link</a><o:p />": "a link",
    "“It’s ｆｒｅｅ！” 𝐭𝐚𝐱 ﬁne": '"It\'s free!" tax fine',
    "\ufeffpo\u00adli\u200bce\u200d\u202c\0cut \ud83d": "police cut",
    "Rents\\nPolice\\r\\nthieves_x000D_\n": "Rents Police thieves",
    "\x1b[32mcafe\u0301\x1b[0m": "café",
}
KEPT = ["x <y and z> 3 <3 <sigh>", "police&notaries; R&D", "Brand™ ½ …", "می\u200cروم", "NA beer"]
PLACEHOLDERS = [
    "[removed]",
    " [Deleted]\n",
    "#N/A",
    "NA",
    "nan",
    "<NA>",
    "<p>[removed]</p>",
    "NULL",
]
PIECES = [
    *"&<>;#\\n/= e\u0301\u0316\u200d\u200b\ud83d＆！😀ﾞ",
    "amp;",
    "lt;",
    "<b",
    "<!--",
    "-->",
    "NA",
]
ANY_TEXT = st.lists(st.sampled_from(PIECES) | st.characters()).map("".join)


@pytest.mark.parametrize("number", range(len(CLEANED)))
def test_markup_and_typography_are_undone(number):
    text, expected = list(CLEANED.items())[number]
    assert clean(text) == expected


def test_other_text_is_left_alone_and_a_placeholder_is_empty():
    assert list(map(clean, KEPT)) == KEPT
    assert set(map(clean, PLACEHOLDERS)) == {""}


@settings(max_examples=300)
@given(ANY_TEXT, st.integers(1, 40))
def test_cleaning_twice_changes_nothing(text, copies):
    cleaned = clean(text * copies)
    assert clean(cleaned) == cleaned
    assert cleaned.encode().decode() == cleaned


@given(ANY_TEXT, ANY_TEXT, ANY_TEXT)
def test_cleaning_takes_a_bounded_number_of_passes(start, middle, end):
    passes, clean_once = [], cleaning._clean_once
    text = f"&{'amp;' * 500} {'<' * 500}{'b>' * 500} {start * 200}{middle}{end * 200}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cleaning, "_clean_once", lambda x: passes.append(len(x)) or clean_once(x))
        clean(text)
    assert len(passes) <= cleaning.DEEPEST_MARKUP + 5


def test_a_long_run_is_tokenised_piece_by_piece():
    """Taken whole, each of these runs would keep spaCy busy for half an hour."""
    emoji = random.Random(1).choices("😀😡🔥👍", k=99_000)
    assert tokenize("No" + "!" * 99_000) == ["No", *"!" * 99_000]
    assert tokenize("".join(emoji)) == emoji
    assert tokenize("don't... go!!") == ["do", "n't", "...", "go", "!", "!"]


def test_neither_task_sees_markup(tests_folder):
    frames = load_model(tests_folder / "formats/framing-model-1.safetensors")
    warrants = load_warrants(tests_folder / "formats/argument-model-1.safetensors")
    texts = [">people don't stop the tax", "<p>&gt;people don’t stop the ｔａｘ</p>\ud83d", "#N/A"]
    items = [Item("the town", "the shops", text, "people stop") for text in texts]
    for plain, marked, missing in (frames.probabilities(texts), warrants.probabilities(items)):
        assert marked == pytest.approx(plain, abs=1e-12)
        assert list(map(str, missing)) == ["nan", "nan"]
