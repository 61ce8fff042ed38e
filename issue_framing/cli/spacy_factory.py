"""Makes our component known to spaCy, which imports this whenever it makes any pipeline."""

from typing import Any

from spacy.language import Language


@Language.factory(
    "issue_framing",
    default_config={"model": None, "sentence_encoder": None, "device": "cpu"},
    assigns=["doc.cats"],
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    sentence_encoder: str | None,
    device: str,
) -> Any:
    from issue_framing.applied.classifier.spacy_component import FrameCategorizer

    return FrameCategorizer(model, sentence_encoder, device)
