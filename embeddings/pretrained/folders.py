"""A transformer's files: which of them count, what they hash to, and whether they are only data."""

import json
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import checksum, digest, expecting, read_json

# What is downloaded and hashed. Repositories also hold the same weights in several other formats.
WEIGHTS = ("model.safetensors", "model-*.safetensors", "*/model.safetensors")
NEEDED = (*WEIGHTS, "*.json", "*vocab.txt", "*merges.txt", "*.model")
NOT_NEEDED = ("onnx/*", "openvino/*", "checkpoint-*/*", ".*")
# Those of the needed files that the libraries read. Copies of one model may differ in the others.
DEFINING = (
    "*.safetensors",
    "*.index.json",
    "*.model",
    "*merges.txt",
    "*vocab.*",
    "added_tokens.json",
    "config*.json",
    "modules.json",
    "sentence_*_config.json",
    "special_tokens_map.json",
    "tokenizer*.json",
)

# sentence-transformers imports the classes that modules.json names, and some of its own read
# pickles. The value says whether a module has weights.
MODULES = {"Transformer": True, "Dense": True, "Pooling": False, "Normalize": False}
# Settings with which a model asks for code, or for files that are not among its safetensors.
REFUSED_SETTINGS = {
    "auto_map",
    "base_model_name_or_path",
    "gguf_file",
    "kernel_config",
    "quantization_config",
    "tokenizer_name_or_path",
    "transformers_weights",
    "use_kernels",
}


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def needed_files(folder: Path) -> list[str]:
    paths = filter(Path.is_file, [*folder.glob("*"), *folder.glob("*/*")])
    names = (path.relative_to(folder).as_posix() for path in paths)
    return sorted(name for name in names if _fits(name, NEEDED) and not _fits(name, NOT_NEEDED))


def content_hash(folder: Path, patterns: Sequence[str] = ("*",)) -> str:
    """Return the revision of a folder. Records and cached features are found by it."""
    names = (name for name in needed_files(folder) if _fits(Path(name).name, patterns))
    return digest({name: checksum(folder / name) for name in names})


def files_hash(folder: Path) -> str:
    """Return a hash that every copy of a model shares, whichever tool downloaded it."""
    return content_hash(folder, DEFINING)


def check_is_plain_data(name: str, folder: Path) -> None:
    """Refuse a model that could not be loaded from its JSON and safetensors files alone."""
    files = needed_files(folder)
    if not {"config.json", "modules.json"} & set(files):
        raise InputError(f"{name}: holds no transformer, as it has no config.json")
    for file in files:
        if fnmatch(file, "*config*.json"):
            _check_settings(f"{name}: {file}", read_json(folder / file))
    with expecting(f"{name}: its list of modules or of weights is malformed"):
        for part in _parts_with_weights(name, folder):
            index = folder / part / "model.safetensors.index.json"
            shards = read_json(index)["weight_map"].values() if index.exists() else ()
            for shard in set(shards) or ["model.safetensors"]:
                file = Path(part, shard).as_posix()
                if file not in files or not file.endswith(".safetensors"):
                    raise InputError(f"{name}: has no safetensors file {file}; no other is read")


def _parts_with_weights(name: str, folder: Path) -> list[str]:
    if not (folder / "modules.json").exists():
        return [""]
    parts = []
    for module in read_json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if not module["type"].startswith("sentence_transformers.") or kind not in MODULES:
            raise InputError(
                f"{name}: modules.json asks for {module['type']!r}, and only "
                f"sentence-transformers' own {', '.join(MODULES)} are run"
            )
        if MODULES[kind]:
            parts.append(module["path"])
    return parts


def _check_settings(place: str, settings: Any) -> None:
    for key, value in settings.items() if isinstance(settings, dict) else ():
        # An implementation of attention may be the name of a repository of kernels.
        names_kernel = "_implementation" in key and "/" in json.dumps(value)
        if value and (key in REFUSED_SETTINGS or names_kernel):
            raise InputError(
                f"{place} asks for code or files from elsewhere ({key}), which are never loaded; "
                "choose another model"
            )
        _check_settings(place, value)
