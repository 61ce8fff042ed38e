"""What an argument model is and learnt from, in words fit for a methods section."""

from typing import Any

from arct_dynet.applied.loading import AnyModel
from arct_dynet.applied.model import WarrantModel
from arct_dynet.applied.nli_model import NliWarrantModel
from arct_dynet.models import MODELS
from experiment_kit.user_files.saved_runs import run_sentences

NIVEN_AND_KAO = (
    "Niven and Kao (2018). NLITrans at SemEval-2018 Task 12: Transfer of Semantic Knowledge for "
    "Argument Comprehension. SemEval."
)
CONNEAU = "Conneau et al. (2017), for the BiLSTM-max sentence encoder."


def describe(model: AnyModel) -> dict[str, Any]:
    """The facts of a model, with a paragraph under "methods" and references under "cite"."""
    facts = _describe_nli(model) if isinstance(model, NliWarrantModel) else _describe_lstm(model)
    methods = " ".join([facts["methods"], *run_sentences(model.training)])
    return facts | {"methods": methods, "training": model.training}


def _describe_lstm(model: WarrantModel) -> dict[str, Any]:
    size = model.weights["encoder.weight_hh_l0"].shape[1]
    origin = {
        "interaction": "our variant of the COMP model of Niven and Kao (2018)",
        "linear": "the transfer baseline of Conneau et al. (2017)",
    }.get(model.model, "a model of Niven and Kao (2018)")
    is_tuned = model.training.get("settings", {}).get("vector_rate_factor")
    sentences = [
        f"Warrants were chosen by the {model.model} model, {origin}, on a BiLSTM-max encoder of "
        f"size {size} and the {'tuned' if is_tuned else 'frozen'} word vectors "
        f"{model.vectors.name}."
    ]
    if MODELS[model.model].argument_cancels:
        sentences.append("It chooses by the warrants alone, as the claim and reason cancel out.")
    if model.run_vectors:
        sentences += _trained_by_run(model)
    else:
        sentences += _trained_by_train(model.training)
    return {
        "model": model.model,
        "vectors": model.vectors.name,
        "cite": [NIVEN_AND_KAO, CONNEAU],
        "methods": " ".join(sentences),
    }


def _trained_by_run(model: WarrantModel) -> list[str]:
    training, settings = model.training, model.training["settings"]
    start = "pre-trained" if settings["transfer"] else "random"
    frozen = "" if settings["encoder_rate_factor"] else ", and stayed frozen"
    sentences = [
        f"The encoder started from {start} weights{frozen}.",
        f"The model was trained on {training['items']:,} labelled items. Its epoch was chosen on "
        f"{training['dev_items']:,} dev items, so its dev accuracy is optimistic.",
    ]
    if model.zero_padded:
        sentences.append(
            "In the run, padding entered the max-pooling of all but the longest sentences of a "
            "batch. The saved model treats every sentence as padded, so that no prediction depends "
            "on other items, and its scores may differ slightly from the run's."
        )
    return sentences


def _trained_by_train(training: dict[str, Any]) -> list[str]:
    """Older files record fewer of these facts."""
    sentences = []
    if "encoder" in training:
        sentences.append(f"The encoder started from {training['encoder'] or 'random weights'}.")
    if "dev_accuracy" in training:
        sentences.append(
            "It was trained on {items:,} labelled items for {epochs} epoch(s), with seed {seed}. "
            "Its accuracy of {dev_accuracy:.3f} on {dev_items:,} dev items is optimistic, as "
            "they chose the epoch.".format(**training)
        )
    return sentences


def _describe_nli(model: NliWarrantModel) -> dict[str, Any]:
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
