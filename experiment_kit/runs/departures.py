"""The ways in which a run can depart from its paper, and the sentence that tells a reader."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from experiment_kit.runs.settings import spelled


class Departure(NamedTuple):
    """`kind` is a key of `SENTENCES`, or the name of a setting that was changed."""

    kind: str
    ours: str = ""
    paper: str = ""


MADE_UP, OWN_DATA = Departure("made-up data"), Departure("own data")

SENTENCES = {
    "made-up data": "These results are on made-up sample data (model-labelled), so they mean "
    "nothing.",
    "own data": "These results are on your own data, so they get no verdict against the paper.",
    "other file": "The file {ours} differs from the published one.",
    "other vectors": "The word vectors are {ours}, where the paper used {paper}.",
    "part of the vectors": "The word vectors are {ours}, which is only a part of the paper's.",
    "tweets": "Trained on tweets, because the paper's news corpus is licensed.",
    "fewer news": "Trained on {ours} news sentences, where the paper had {paper}.",
    "one auxiliary task": "The multi-task model has one auxiliary task, argument quality, where "
    "the paper also had the tweets.",
    "fewer pairs": "The transferred encoder was pre-trained on {ours} of the paper's {paper} "
    "sentence pairs.",
    "other encoder": "The transferred encoder is not the paper's.",
    "unreleased encoder": "The transferred encoder is InferSent's, because the authors did not "
    "release their own.",
    "smaller encoder": "An encoder with d = {ours} stands in for the paper's d = {paper}.",
    "several inputs": "These runs did not all use the same file as “{ours}”.",
    "in the tables": "Our runs have stand-ins for some of the papers' data or settings, which the "
    "tables of claims name.",
    "set by rule": "“Unbalanced by rule” is a set that we built as the paper says, not the "
    "authors' file.",
    "word list": "Negation was found with a word list, where the paper used spaCy's parser.",
    "max_epochs": "Training was limited to {ours} epoch(s).",
    "adversarial_probability": "The coin has another weight: it gives the adversary {ours} of the "
    "updates, where the paper's gave it {paper}.",
}
CHANGED = "Changed from the paper: the setting “{kind}” is {ours} instead of {paper}."
MADE_UP_VECTORS = (
    "Your texts were read with the sample's made-up word vectors, so the scores mean nothing."
)


def sentences(departures: Iterable[Departure]) -> list[str]:
    found = {
        each: SENTENCES.get(each.kind, CHANGED).format(
            kind=each.kind.replace("_", " "), ours=each.ours, paper=each.paper
        )
        for each in departures
    }
    if OWN_DATA in found and MADE_UP in found:
        found[MADE_UP] = MADE_UP_VECTORS
    return list(dict.fromkeys(found.values()))


def changed_settings(settings: Mapping[str, Any], usual: Any) -> list[Departure]:
    """Compare a record's settings with the paper's. One that it lacks has its default."""
    pairs = (
        Departure(name, spelled(settings.get(name, getattr(type(usual), name))), spelled(value))
        for name, value in vars(usual).items()
    )
    return [each for each in pairs if each.ours != each.paper]


# Files up to release 1.2.0 hold departures as English: a phrase in a record or a model, and a
# sentence in runs.csv. These are the wordings of then.
OLD_WORDINGS = {
    "made-up data": r"made-up sample data",
    "own data": r"your own data",
    "other file": r"(\S+) (?:is not the published file|differs from the published one)",
    "other vectors": r"(\S+)(?: for|, where the paper used) (glove\.\S+d)",
    "tweets": r"tweets for the news corpus|Trained on tweets",
    "fewer news": r"(\S+) news sentences\D+([\d,]+\d)",
    "fewer pairs": r"(?:NLI subset \(|pre-trained on )(\S+) of \D*(\S+)",
    "other encoder": r"encoder (?:other than|is not) the paper's",
    "unreleased encoder": r"did not release",
    "max_epochs": r"(?:at most|limited to) (\d+) epoch",
    "hidden_size": r"hidden size\D+(\d+) (?:for|instead of) (\d+)",
}


def from_old_wording(text: str) -> list[Departure]:
    text = text.replace("stopped after one epoch", "limited to 1 epoch")
    return [
        Departure(kind, *match.groups())
        for kind, pattern in OLD_WORDINGS.items()
        for match in re.finditer(pattern, text)
    ]
