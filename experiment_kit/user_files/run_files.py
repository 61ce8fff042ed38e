"""The files with which a user replaces a paper's corpora in `run`."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from experiment_kit.cli.table_options import READING_KEYS, refuse_unused_reading
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import digest
from experiment_kit.user_files import ReaderOptions
from experiment_kit.user_files.dev_split import split_off_dev

Files = Mapping[str, Any]  # The options of `run` that concern them, as far as they were given.
Example = TypeVar("Example")


def reading_of(files: Files, tasks: Sequence[Path] = ()) -> ReaderOptions:
    refuse_unused_reading([path for path in (*files.values(), *tasks) if isinstance(path, Path)])
    return ReaderOptions(**{key: files[key] for key in (*READING_KEYS, "missing") if key in files})


def name_on_own_data(name: str, files: Files, checksums: Mapping[str, str]) -> str:
    """An experiment's name with the data's added, so that runs on other data are kept apart."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", files["train"].stem).strip("_")[:30] or "own"
    return f"{name}-{stem}-{digest(checksums)[:6]}"


def facts_of(files: Files) -> dict[str, Any]:
    """What a saved model says of its data. It names the files without their folders."""
    names = {role: path.name for role, path in files.items() if isinstance(path, Path)}
    return {"data": names, "cleans_texts": True} if files else {"data": "the paper's data"}


def kept_apart(
    files: Files,
    train: Sequence[Example],
    dev: Sequence[Example],
    test: Sequence[Example],
    content: Callable[[Example], Hashable],
    stratum_and_group: Callable[[Example], tuple[Hashable, Hashable]],
) -> tuple[list[Example], list[Example]]:
    """Return a training set and a dev set that share no content with each other or the test set.

    Without a dev set, one is split off the training set.
    """

    def without(role: str, examples: Sequence[Example], *others: Example) -> list[Example]:
        taken, later = set(map(content, others)), "test" if role == "dev" else "dev or test"
        kept = [example for example in examples if content(example) not in taken]
        if not kept:
            raise InputError(
                f"{files[role]}: every row is also in the {later} set, so none is left"
            )
        if dropped := len(examples) - len(kept):
            log.warning(f"{files[role]}: left out {dropped:,} row(s) that the {later} set has too.")
        return kept

    train = without("train", train, *dev, *test)
    if dev:
        return train, without("dev", dev, *test)
    strata, groups = zip(*map(stratum_and_group, train), strict=True)
    marked = list(zip(train, split_off_dev(strata, groups, 0), strict=True))
    if not (dev := [example for example, is_dev in marked if is_dev]):
        raise InputError(
            f"{files['train']}: too few distinct rows to split off a dev set; use --dev"
        )
    log.info(f"No --dev was given, so {len(dev):,} rows of {files['train']} are the dev set.")
    return [example for example, is_dev in marked if not is_dev], dev
