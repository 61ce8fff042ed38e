"""The data folder: the user's own, the made-up sample, or the cache that downloads fill."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.runs.departures import MADE_UP, Departure
from experiment_kit.storage import downloads
from experiment_kit.storage.files import cache_folder, checksum

SAMPLE_FOLDER = Path(__file__).parents[1] / "sample"


@dataclass(frozen=True)
class DataFolder:
    """A folder that is laid out like the sample. Only the cache's is ever downloaded into."""

    root: Path
    may_download: bool = False
    gone: Collection[str] = ()  # the downloads that their host no longer has

    @classmethod
    def choose(
        cls, folder: Path | None, profile: str | None = None, gone: Collection[str] = ()
    ) -> "DataFolder":
        if folder is not None:
            if not folder.is_dir():
                raise InputError(f"{folder}: no such data folder")
            return cls(folder)
        if profile == "sample":
            return cls(SAMPLE_FOLDER)
        return cls(cache_folder() / "data", True, gone)

    @property
    def is_sample(self) -> bool:
        return (self.root / "MADE_UP").exists()

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def has(self, name: str) -> bool:
        """Tell whether the file is here, or would be downloaded."""
        return (self / name).exists() or (name not in self.gone and bool(self.downloadable([name])))

    def downloadable(self, names: Iterable[str]) -> list[str]:
        """Return those of these files that come by download. In a user's folder, none does."""
        return [name for name in names if self.may_download and name in downloads.sources()]

    def checksums(self, names: Iterable[str]) -> dict[str, str]:
        return {name: checksum(self / name) for name in names}

    def departures(self, names: Iterable[str]) -> list[Departure]:
        """Return one for each of these files that is not the published one."""
        if self.is_sample:
            return [MADE_UP]
        return [
            Departure("other file", name)
            for name in names
            if name in downloads.sources() and not downloads.sources()[name].matches(self / name)
        ]
