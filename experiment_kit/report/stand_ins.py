"""Saying in whole sentences how a run's data or settings depart from the paper's.

Records and encoder files store each departure as a short phrase, which has to stay as it is for
old files to match new ones. Everything that shows such a phrase to a reader goes through here.
"""

import re
from collections.abc import Iterable

from experiment_kit.storage.data_folder import SAMPLE_NOTE
from experiment_kit.user_files.run_files import OWN_DATA

MADE_UP = "These results are on made-up sample data (model-labelled), so they mean nothing."
ON_OWN_DATA = "These results are on your own data, so they get no verdict against the paper."
OWN_DATA_MADE_UP = (
    "Your texts were read with the sample's made-up word vectors, so the scores mean nothing."
)
CHANGED = "Changed from the paper: "

# The first pattern that matches the whole phrase gives its sentence.
SENTENCES = {
    re.escape(SAMPLE_NOTE): MADE_UP,
    re.escape(OWN_DATA): ON_OWN_DATA,
    r"tweets for the news corpus": (
        "Trained on tweets, because the paper's news corpus is licensed."
    ),
    r"(\S+) news sentences for (\S+)": r"Trained on \1 news sentences, where the paper had \2.",
    r"an NLI subset \((\S+) of (\S+) pairs\)": (
        r"The transferred encoder was pre-trained on \1 of the paper's \2 sentence pairs."
    ),
    r"an encoder other than the paper's": "The transferred encoder is not the paper's.",
    r"(\S+) for the authors' own encoder, which they did not release": (
        r"The transferred encoder is \1, because the authors did not release their own."
    ),
    r"an encoder of size (\d+) for (\d+)": (
        r"An encoder with d = \1 stands in for the paper's d = \2."
    ),
    r"our unbalanced set for the authors' file": (
        "“Unbalanced by rule” is a set that we built as the paper says, not the authors' file."
    ),
    r"a word list for spaCy's parser": (
        "Negation was found with a word list, where the paper used spaCy's parser."
    ),
    r"(.+) is not the published file": r"The file \1 differs from the published one.",
    r"(.+) for (glove\.\S+)": r"The word vectors are \1, where the paper used \2.",
    r"at most 1 epoch\(s\)": "Training was stopped after one epoch.",
    r"at most (\d+) epoch\(s\)": r"Training was limited to \1 epochs.",
    r"adversarial test True for False": CHANGED + "the adversarial test set is also scored.",
    r"(.+) True for False": CHANGED + r"the setting “\1” is switched on.",
    r"(.+) False for True": CHANGED + r"the setting “\1” is switched off.",
    r"(training set|auxiliary tasks|nli model) (.+) for (.+)": (
        CHANGED + r"the setting “\1” is \2 instead of \3."
    ),
    r"(.+) (\S+) for None": CHANGED + r"the setting “\1” is \2.",
    r"(.+) (\S+) for (\S+)": CHANGED + r"the setting “\1” is \2 instead of \3.",
}


def sentence(phrase: str) -> str:
    """Turn a stored phrase into a sentence. One that is a sentence already stays as it is."""
    phrase = " ".join(phrase.split())
    if phrase.endswith("."):
        return phrase
    for pattern, template in SENTENCES.items():
        if match := re.fullmatch(pattern, phrase):
            return match.expand(template)
    return f"{CHANGED}{phrase}."


def sentences(phrases: Iterable[str]) -> list[str]:
    """Return the sentence for each phrase, without repeats."""
    found = list(dict.fromkeys(map(sentence, phrases)))
    if ON_OWN_DATA in found and MADE_UP in found:
        found[found.index(MADE_UP)] = OWN_DATA_MADE_UP
    return found


def phrases_in(cell: str) -> list[str]:
    """Take apart phrases that were joined by semicolons, of which the sample's has one itself."""
    return cell.replace(SAMPLE_NOTE, MADE_UP).split("; ")
