"""Opening a saved framing model, whichever kind it is."""

from pathlib import Path

from embeddings.pretrained import SentenceModel
from issue_framing.classifier.model import FrameModel

AnyFrameModel = FrameModel


def load_model(
    path: Path | str, sentence_encoder: Path | str | None = None, device: str = "cpu"
) -> AnyFrameModel:
    """Open a model to predict with. `sentence_encoder` says where its encoder is now."""
    return FrameModel.load(path, sentence_encoder, device)


def read_model(path: Path | str) -> AnyFrameModel:
    """Read what the file holds, without looking for its sentence encoder."""
    return FrameModel.read(path)


def check_output_beside(model: AnyFrameModel, out: Path | None) -> None:
    """Refuse to write into the folder of the model's sentence encoder."""
    if isinstance(model.vectors, SentenceModel):
        model.vectors.check_output(out)
