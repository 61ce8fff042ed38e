"""The choices that every experiment command shares."""

from dataclasses import dataclass, field
from pathlib import Path

from experiment_kit.engine import Engine
from experiment_kit.storage.data_folder import DataFolder

PROFILES = ("sample", "quick", "authors", "standard", "paper")
# What the ARCT authors released of their inputs. With these, `authors` is the default profile.
AUTHORS_FILES = (
    "arct/glove.pkl",
    "arct/vocab.pkl",
    "encoders/e512_dict_np.pkl",
    "encoders/e640_dict_np.pkl",
)


@dataclass(frozen=True)
class Options:
    folder: Path | None = None  # `--data`
    vectors: str | None = None
    out: Path = Path("results")
    chosen_profile: str | None = None
    seeds: int | None = None
    max_epochs: int | None = None
    jobs: int | None = None
    scheduler: str | None = None
    engine: Engine = field(default_factory=Engine)
    encoders: tuple[Path, ...] = ()  # for ARCT to transfer
    gone: tuple[str, ...] = ()  # the downloads that their host no longer has

    @property
    def data(self) -> DataFolder:
        return DataFolder.choose(self.folder, self.chosen_profile, self.gone)

    @property
    def profile(self) -> str:
        has_authors_files = not self.vectors and all(map(self.data.has, AUTHORS_FILES))
        return self.chosen_profile or ("authors" if has_authors_files else "quick")

    def flags(self) -> dict[str, str]:
        """The options that give another command the same data, engine and results folder."""
        options = (
            ("--profile", self.chosen_profile, None),
            ("--data", self.folder, None),
            ("--vectors", self.vectors, None),
            ("--batching", self.engine.batching, Engine.batching),
            ("--device", self.engine.device, Engine.device),
            ("--out", self.out, Options.out),
        )
        return {flag: str(value) for flag, value, default in options if value != default}
