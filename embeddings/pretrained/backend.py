"""The only module that imports the extra `pretrained`, and it does so only when called."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from embeddings.pretrained.folders import NEEDED, NOT_NEEDED
from experiment_kit.errors import InputError
from experiment_kit.storage import downloads

# The most tokens in one batch, padding included. This bounds the memory of attention.
PADDED_TOKENS = 1024
LENGTHS_IN_A_DOUBLING = 8  # the texts of a batch differ in length by 9% at most
_DATA_ONLY = {"local_files_only": True, "trust_remote_code": False}
_IMPORTING_PROCESS = os.getpid()


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("torch", "transformers")}


def download(name: str, revision: str | None) -> Path:
    """Return a model's folder in the hub's own cache. The folder is named after its commit."""
    from huggingface_hub import snapshot_download

    class Bar(tqdm):
        """The client's own bars show even if all is in the cache, and are never closed."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"delay": 1, "leave": False, "disable": None})
            bars.callback(self.close)

    mirror = downloads.mirror() or None
    snapshot = partial(
        snapshot_download,
        name,
        revision=revision,
        allow_patterns=list(NEEDED),
        ignore_patterns=list(NOT_NEEDED),
        tqdm_class=Bar,
        endpoint=mirror,
        token=False if mirror else None,  # the user's token is for the hub alone
    )
    with ExitStack() as bars:
        try:
            return Path(snapshot())
        except Exception as error:  # the client's errors have no common base
            # The client turns to its cache after some failures, but not if a proxy refuses.
            with suppress(Exception):
                return Path(snapshot(local_files_only=True))
            raise InputError(
                f"{name}: is no folder, and its revision {revision or 'main'} could not be fetched "
                f"from {mirror or 'huggingface.co'} ({_cause(error.__cause__ or error)}); check "
                "the name and the connection, or name a folder that holds the model"
            ) from error


def _cause(error: BaseException) -> str:
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])[:200]


@contextmanager
def in_one_line(name: str, failure: str) -> Iterator[None]:
    """Report any error in one line. The libraries fail in many ways on a damaged or odd model."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name}: {failure} ({_cause(error)})") from error


def _use_one_thread_in_a_worker() -> None:
    """Keep PyTorch from hanging in a forked process, such as a worker of spaCy's `nlp.pipe`.

    A fork copies PyTorch's pool of threads but not the threads, so it would wait for them for ever.
    """
    import torch

    if multiprocessing.parent_process() or os.getpid() != _IMPORTING_PROCESS:
        torch.set_num_threads(1)


@contextmanager
def _loading(name: str, device: str) -> Iterator[dict[str, Any]]:
    """Get ready to load a model, and yield the options with which its weights are read."""
    import torch
    from transformers.utils import logging

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch finds no GPU that it can use")
    _use_one_thread_in_a_worker()
    logging.disable_progress_bar()
    with in_one_line(name, "cannot be loaded"):
        yield {"use_safetensors": True, "dtype": torch.float32}


class SentenceTransformer:
    def __init__(self, name: str, folder: Path, device: str) -> None:
        import sentence_transformers

        with _loading(name, device) as options:
            self.model = sentence_transformers.SentenceTransformer(
                str(folder), device=device, model_kwargs=options, **_DATA_ONLY
            )
            prompt = self.model.prompts.get(self.model.default_prompt_name or "") or ""
            added = len(self.model.tokenizer(prompt).input_ids)
            self.window: int = self.model.max_seq_length - added  # in tokens of the text itself

    def vocabulary(self) -> Iterable[str]:
        return self.model.tokenizer.get_vocab()

    def token_starts(self, texts: Sequence[str]) -> list[list[int]]:
        tokens = self.model.tokenizer(
            list(texts), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return [[start for start, _ in offsets] for offsets in tokens.offset_mapping]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Texts are batched by their number of tokens, so that little time goes into padding."""
        _use_one_thread_in_a_worker()
        lengths = np.array([len(starts) + 2 for starts in self.token_starts(texts)])
        kinds = np.round(LENGTHS_IN_A_DOUBLING * np.log2(lengths))
        rows: dict[str, np.ndarray] = {}
        for kind in set(kinds):
            alike = list(compress(texts, kinds == kind))
            size = int(PADDED_TOKENS // lengths[kinds == kind].max() + 1)
            vectors = self.model.encode(alike, batch_size=size, show_progress_bar=False)
            rows.update(zip(alike, vectors, strict=True))
        return np.array([rows[text] for text in texts])


class CrossEncoder:
    """An NLI model, loaded by transformers itself, as sentence-transformers hides the layers."""

    def __init__(self, name: str, folder: Path, device: str) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        with _loading(name, device) as options:
            self.tokenizer = AutoTokenizer.from_pretrained(
                folder, truncation_side="left", **_DATA_ONLY
            )
            model, report = AutoModelForSequenceClassification.from_pretrained(
                folder, output_loading_info=True, **options, **_DATA_ONLY
            )
            self.model = model.to(device).eval()
        if report["missing_keys"]:  # which would be filled with random numbers
            raise InputError(f"{name}: is no NLI model, as it lacks {min(report['missing_keys'])}")
        self.labels: list[str] = [label for _, label in sorted(model.config.id2label.items())]
        positions = getattr(model.config, "max_position_embeddings", 512)
        self.window: int = min(self.tokenizer.model_max_length, positions)

    def lengths(self, pairs: Sequence[tuple[str, str]]) -> list[int]:
        return list(map(len, self.tokenizer(list(pairs), verbose=False).input_ids))

    def read(self, pairs: Sequence[tuple[str, str]]) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits, and the token means that `Inferences` describes."""
        import torch

        _use_one_thread_in_a_worker()
        size = max(1, PADDED_TOKENS // min(self.window, max(self.lengths(pairs))))
        logits, means = [], []
        for start in range(0, len(pairs), size):
            tokens = self.tokenizer(
                list(pairs[start : start + size]),
                padding=True,
                truncation=True,
                max_length=self.window,
                return_tensors="pt",
            ).to(self.model.device)
            with torch.inference_mode():
                output = self.model(**tokens, output_hidden_states=True)
            _, *layers = output.get("hidden_states") or output["decoder_hidden_states"]
            in_hypothesis = [[text == 1 for text in x.sequence_ids] for x in tokens.encodings]
            masks = [tokens.attention_mask, tokens.attention_mask.new_tensor(in_hypothesis)]
            shares = torch.nn.functional.normalize(torch.stack(masks, dim=1).float(), p=1, dim=2)
            top = layers[len(layers) * 2 // 3 :]
            logits.append(output.logits)
            means.append(torch.stack([shares @ layer for layer in top], dim=1).flatten(1))
        return torch.cat(logits).cpu().numpy(), torch.cat(means).cpu().numpy()


@contextmanager
def at_most_threads(count: int | None) -> Iterator[None]:
    """Limit PyTorch, which by itself takes every core."""
    if not count or not is_installed():
        yield
        return
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(min(count, usual))
    try:
        yield
    finally:
        torch.set_num_threads(usual)
