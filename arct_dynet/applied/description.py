"""What an argument model is and learnt from, in words fit for a methods section."""

from collections.abc import Iterator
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
    facts: dict[str, Any]
    if isinstance(model, NliWarrantModel):
        name, revision = model.transformer.name, model.transformer.revision
        sentences = _on_a_transformer(model)
        facts = {
            "model": "nli-zero-shot" if model.head is None else "nli-head",
            "nli_model": {"name": name, "revision": revision},
            "cite": [NIVEN_AND_KAO, f"The authors of {name}, as its model card asks."],
        }
    else:
        sentences = _on_word_vectors(model)
        facts = {"model": model.model, "vectors": model.vectors.name}
        facts["cite"] = [NIVEN_AND_KAO, CONNEAU]
    methods = " ".join([*sentences, *run_sentences(model.training)])
    return facts | {"methods": methods, "training": model.training}


def _on_word_vectors(model: WarrantModel) -> Iterator[str]:
    """Older files record fewer facts."""
    facts = model.training.get("settings", {}) | model.training
    origin = {
        "interaction": "our variant of the COMP model of Niven and Kao (2018)",
        "linear": "the transfer baseline of Conneau et al. (2017)",
    }.get(model.model, "a model of Niven and Kao (2018)")
    yield (
        f"Warrants were chosen by the {model.model} model, {origin}, on a BiLSTM-max encoder of "
        f"size {model.weights['encoder.weight_hh_l0'].shape[1]} and the "
        f"{'tuned' if facts.get('vector_rate_factor') else 'frozen'} word vectors "
        f"{model.vectors.name}."
    )
    if MODELS[model.model].argument_cancels:
        yield "It chooses by the warrants alone, as the claim and reason cancel out."
    if model.run_vectors:
        frozen = "" if facts["encoder_rate_factor"] else ", and stayed frozen"
        start = "pre-trained" if facts["transfer"] else "random"
        yield f"The encoder started from {start} weights{frozen}."
        yield (
            "The model was trained on {items:,} labelled items. Its epoch was chosen on "
            "{dev_items:,} dev items, so its dev accuracy is optimistic."
        ).format_map(facts)
    elif "encoder" in facts:
        yield f"The encoder started from {facts['encoder'] or 'random weights'}."
    if "dev_accuracy" in facts:
        yield (
            "It was trained on {items:,} labelled items for {epochs} epoch(s), with seed {seed}. "
            "Its accuracy of {dev_accuracy:.3f} on {dev_items:,} dev items is optimistic, as "
            "they chose the epoch."
        ).format_map(facts)
    if model.zero_padded:
        yield (
            "In the run, padding entered the max-pooling of all but the longest sentences of a "
            "batch. The saved model treats every sentence as padded, so that no prediction depends "
            "on other items, and its scores may differ slightly from the run's."
        )


def _on_a_transformer(model: NliWarrantModel) -> Iterator[str]:
    yield (
        f"Warrants were chosen with the frozen NLI transformer {model.transformer.name} (revision "
        f"{model.transformer.revision}), which read the reason and one warrant as the premise and "
        "the claim as the hypothesis. As in Niven and Kao (2018), both warrants were scored "
        "independently by the same weights: here"
    )
    if model.head is None:
        yield "its entailment logit less its contradiction logit, with no training on any item."
    else:
        yield (
            "a linear layer on the token means of the top third of its layers, trained on "
            "{items:,} labelled items with an L2 penalty of {settings[penalty]}."
        ).format_map(model.training)
    if model.training["dev_items"]:
        held_out = "Its accuracy on {dev_items:,} held-out items was {dev_accuracy:.3f}."
        yield held_out.format_map(model.training)
