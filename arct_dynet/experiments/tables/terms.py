"""The paper's terms and ours, explained for a reader of the report."""

import re
from dataclasses import replace

from experiment_kit.report.content import Table

INTRODUCTION = [
    "Each item has a claim, a reason and two warrants. The task is to pick the warrant that makes "
    "the claim follow from the reason, so guessing scores 0.5. Every model encodes the sentences "
    "with a BiLSTM that has d units in each direction. That encoder starts either from random "
    "weights or, “transferred”, from pre-training on natural language inference (NLI).",
    "COMP, the paper's main model, scores each warrant on its own beside the argument (the claim "
    "and the reason). CORR scores both warrants together, and COMP-RW is COMP without the claim. "
    "COMP adds the same term for the argument to both warrants' scores, and the softmax cancels "
    "it, so COMP and COMP-RW in fact choose by the warrants alone.",
    "We score every trained model in two ways. “Held out” is the usual one, in which the model "
    "never learns from the test set. The “published protocol” follows the authors' code, which "
    "updates the model on each test batch's labels just after scoring that batch. Only the "
    "published protocol is compared with the paper, whose figures are means of 200 runs.",
    "Experiments have the authors' names. For example, t512fwcomp has a transferred encoder (t, or "
    "r for random) with d = 512, frozen word vectors (fw) and the model COMP.",
]

# A table that is read on its own gets each definition whose pattern it contains.
DEFINITIONS = {
    r"\bd\b": "The BiLSTM encoder has d units in each direction.",
    r"COMP\b": "COMP scores each warrant on its own.",
    r"CORR\b": "CORR scores both warrants together.",
    r"COMP-RW": "COMP-RW is COMP without the claim.",
    r"\b[tr]\d+fw": (
        "In a name such as t512fwcomp, t is a transferred encoder and r a random one, 512 is its "
        "size, fw means frozen word vectors, and the rest names the model and its training set."
    ),
    r"\bNLI\b": "NLI is natural language inference.",
    r"[Hh]eld[ -]out": "“Held out” means that the model never learns from the test set.",
    r"[Pp]ublished protocol|\bpublished\b(?! figure)": (
        "Under the published protocol, as in the authors' code, the model is updated on each test "
        "batch just after that batch is scored."
    ),
}


def with_terms(table: Table) -> Table:
    """Add the definitions that a reader needs who sees this table without the report."""
    text = " ".join(
        [table.title, *table.header, *(cell.text for cell in table.cells), *table.notes]
    )
    return replace(table, terms=[x for term, x in DEFINITIONS.items() if re.search(term, text)])
