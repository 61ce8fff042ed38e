"""The files with which a user replaces a paper's corpora."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import digest
from experiment_kit.user_files import ReaderOptions

# As a stand-in, this keeps every verdict against the paper away from the run.
OWN_DATA = "your own data for the paper's"
FILE_KEYS = ("train", "test", "dev", "unlabelled")
READING_KEYS = ("encoding", "separator", "sheet", "header")


@dataclass(frozen=True)
class UserFiles:
    train: Path
    test: Path
    dev: Path | None = None
    unlabelled: Path | None = None
    reading: ReaderOptions = field(default_factory=ReaderOptions)
    columns: Mapping[str, str | None] = field(default_factory=dict)  # such as `text_column`

    @classmethod
    def from_options(cls, **given: Any) -> "UserFiles | None":
        """None if no file is named. Options other than files and `READING_KEYS` are `columns`."""
        named = [name for name, value in given.items() if value is not None]
        if not named:
            return None
        if absent := [name for name in ("train", "test") if name not in named]:
            flag = named[0].replace("_", "-")
            raise InputError(f"--{flag} is for a run on your own data, which needs --{absent[0]}")
        if empty := [name for name in FILE_KEYS if given.get(name) == ""]:
            raise InputError(f"--{empty[0]}: the file's name is empty")
        files = {name: Path(path) for name in FILE_KEYS if (path := given.pop(name, None))}
        reading = ReaderOptions(**{name: given.pop(name, None) for name in READING_KEYS})
        return cls(
            files["train"], files["test"], files.get("dev"), files.get("unlabelled"), reading, given
        )

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.train, self.test, self.dev, self.unlabelled) if path]

    def names(self) -> dict[str, str]:
        return {role: path.name for role in FILE_KEYS if (path := getattr(self, role))}

    def name_suffix(self, content: Any) -> str:
        """Added to an experiment's name, so that runs on other data are kept apart."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", self.train.stem).strip("_")[:30] or "own"
        return f"-{stem}-{digest(content)[:6]}"
