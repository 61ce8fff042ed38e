"""Makes our component known to spaCy, which imports this whenever it makes any pipeline."""

from pathlib import Path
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
    sentence_encoder: str | None = None,
    device: str = "cpu",
) -> Any:
    from issue_framing.applied.classifier.spacy_component import FrameCategorizer

    return FrameCategorizer(Path(model) if model else None, sentence_encoder, device)
