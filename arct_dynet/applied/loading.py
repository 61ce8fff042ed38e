"""Opening the file of an argument model, whichever kind it holds."""

from pathlib import Path

from arct_dynet.applied.model import KIND, WarrantModel
from arct_dynet.applied.nli_model import NliWarrantModel
from embeddings.pretrained import NliModel
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import building_model, load_tensors

AnyModel = WarrantModel | NliWarrantModel


def read_model(path: Path | str, device: str = "cpu") -> AnyModel:
    """Read what the file holds. This needs neither the extra `pretrained` nor a transformer."""
    tensors, description = load_tensors(Path(path), KIND)
    with building_model(path):
        if "nli_model" not in description:
            return WarrantModel.from_tensors(tensors, description)
        transformer = NliModel(device=device, **description["nli_model"])
        training, seen = description["training"], tensors.get("seen", ())
        return NliWarrantModel(transformer, tensors.get("head"), training, seen)


def load_model(
    path: Path | str, nli_model: Path | str | None = None, device: str = "cpu"
) -> AnyModel:
    """Open a model to predict with. `nli_model` says where its transformer is now."""
    model = read_model(path)
    if isinstance(model, NliWarrantModel):
        model.transformer = model.transformer.reopen(nli_model, device, f"{path}: its --nli-model ")
    elif nli_model:
        raise InputError(f"{path}: was not trained with --nli-model, so it takes none")
    return model
