"""What an argument model is and learnt from, in words fit for a methods section."""

from typing import Any

from arct_dynet.classifier.loading import AnyModel
from arct_dynet.classifier.model import WarrantModel
from arct_dynet.classifier.nli_model import NliWarrantModel
from arct_dynet.models import MODELS

NIVEN_AND_KAO = (
    "Niven and Kao (2018). NLITrans at SemEval-2018 Task 12: Transfer of Semantic Knowledge for "
    "Argument Comprehension. SemEval."
)
CONNEAU = "Conneau et al. (2017), for the BiLSTM-max sentence encoder."


def describe(model: AnyModel) -> dict[str, Any]:
    facts = _nli(model) if isinstance(model, NliWarrantModel) else _lstm(model)
    made_with = ", ".join(f"{name} {x}" for name, x in model.training.get("versions", {}).items())
    ending = f"Software: {made_with}." if made_with else "The file records no software versions."
    return facts | {"methods": f"{facts['methods']} {ending}", "training": model.training}


def _lstm(model: WarrantModel) -> dict[str, Any]:
    training, equations = model.training, MODELS[model.model]
    size = model.weights["encoder.weight_hh_l0"].shape[1]
    origin = "our variant of the COMP model" if model.model == "interaction" else "a model"
    sentences = [
        f"Warrants were chosen by the {model.model} model, {origin} of Niven and Kao (2018), on a "
        f"BiLSTM-max encoder of size {size} and the frozen word vectors {model.vectors.name}."
    ]
    if equations.argument_cancels:
        sentences.append("It chooses by the warrants alone, as the claim and reason cancel out.")
    if "encoder" in training:
        start = f"from {training['encoder']}" if training["encoder"] else "from random weights"
        sentences.append(f"The encoder started {start}.")
    if "dev_accuracy" in training:
        sentences.append(
            "It was trained on {items:,} labelled items for {epochs} epoch(s), with seed {seed}. "
            "Its accuracy of {dev_accuracy:.3f} on {dev_items:,} dev items is optimistic, as "
            "they chose the epoch.".format(**training)
        )
    facts = {"model": model.model, "vectors": model.vectors.name, "cite": [NIVEN_AND_KAO, CONNEAU]}
    return facts | {"methods": " ".join(sentences)}


def _nli(model: NliWarrantModel) -> dict[str, Any]:
    training, name, revision = model.training, model.transformer.name, model.transformer.revision
    score = "its entailment logit less its contradiction logit, with no training on labelled items"
    if model.head is not None:
        score = (
            "a linear layer on the token means of the top third of its layers, trained on "
            f"{training['items']:,} labelled items with an L2 penalty of "
            f"{training['settings']['penalty']}"
        )
    sentences = [
        f"Warrants were chosen with the frozen NLI transformer {name} (revision {revision}), "
        "which read the reason and one warrant as the premise and the claim as the hypothesis. "
        "As in Niven and Kao (2018), both warrants were scored independently by the same weights: "
        f"here {score}."
    ]
    if training["dev_items"]:
        held_out = "Its accuracy on {dev_items:,} held-out items was {dev_accuracy:.3f}."
        sentences.append(held_out.format(**training))
    return {
        "model": "nli-zero-shot" if model.head is None else "nli-head",
        "nli_model": {"name": name, "revision": revision},
        "cite": [NIVEN_AND_KAO, f"The authors of {name}, as its model card asks."],
        "methods": " ".join(sentences),
    }
