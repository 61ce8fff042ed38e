"""Opening the file of an argument model, whichever kind it holds."""

from pathlib import Path

from arct_dynet.applied.model import KIND, WarrantModel
from arct_dynet.applied.nli_model import NliWarrantModel
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import building_model, load_tensors

AnyModel = WarrantModel | NliWarrantModel


def read_model(path: Path | str) -> AnyModel:
    """Read what the file holds. This needs neither the extra `pretrained` nor a transformer."""
    tensors, description = load_tensors(Path(path), KIND)
    with building_model(path):
        kind = NliWarrantModel if "nli_model" in description else WarrantModel
        return kind.from_tensors(tensors, description)


def load_model(
    path: Path | str, nli_model: Path | str | None = None, device: str = "cpu"
) -> AnyModel:
    """Open a model to predict with. `nli_model` says where its transformer is now."""
    model = read_model(path)
    if isinstance(model, NliWarrantModel):
        try:
            return model.opened(nli_model, device)
        except InputError as error:
            raise InputError(f"{path}: its --nli-model {error}") from error
    if nli_model:
        raise InputError(f"{path}: was not trained with --nli-model, so it takes none")
    return model
