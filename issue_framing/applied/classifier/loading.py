"""Opening a saved framing model, whichever kind it is."""

from pathlib import Path

from embeddings.pretrained import SentenceModel
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import building_model, load_tensors
from issue_framing.applied.classifier.model import KIND, FrameModel
from issue_framing.applied.classifier.paper_model import PaperModel

AnyFrameModel = FrameModel | PaperModel


def load_model(
    path: Path | str, sentence_encoder: Path | str | None = None, device: str = "cpu"
) -> AnyFrameModel:
    """Open a model to predict with. `sentence_encoder` says where its encoder is now."""
    model = read_model(path)
    if isinstance(model, FrameModel) and isinstance(model.vectors, SentenceModel):
        model.vectors = model.vectors.reopen(sentence_encoder, device, f"{path}: its encoder ")
    elif sentence_encoder:
        raise InputError(f"{path}: this model uses no sentence encoder")
    return model


def read_model(path: Path | str, device: str = "cpu") -> AnyFrameModel:
    """Read what the file holds, without looking for its sentence encoder."""
    tensors, description = load_tensors(Path(path), KIND)
    with building_model(path):
        if "paper_model" in description:
            return PaperModel.from_tensors(tensors, description)
        return FrameModel.from_tensors(tensors, description, device)
