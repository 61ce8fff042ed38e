"""The choices that every experiment command shares."""

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from experiment_kit.engine import Engine
from experiment_kit.errors import log
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.user_files.run_files import UserFiles

PROFILES = ("sample", "quick", "authors", "standard", "paper")
# What the ARCT authors released of their inputs. With these, `authors` is the default profile.
AUTHORS_FILES = (
    "arct/glove.pkl",
    "arct/vocab.pkl",
    *(f"encoders/e{x}_dict_np.pkl" for x in (512, 640)),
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
    default_profile: str = "quick"
    user_files: UserFiles | None = None  # in place of the paper's corpora
    save: Path | None = None  # where `run` writes its model

    @property
    def profile(self) -> str:
        return self.chosen_profile or self.default_profile

    @property
    def data(self) -> DataFolder:
        return DataFolder.choose(self.folder, self.profile)

    def with_data_from_environment(self) -> "Options":
        named = os.environ.get("FRAMING_ARCT_DATA")
        is_wanted = not self.folder and self.chosen_profile != "sample"
        return replace(self, folder=Path(named)) if named and is_wanted else self

    def for_tables(self, *, probing: bool = True) -> "Options":
        """Make `authors` the default profile, unless its files are known to be absent.

        A host that is only busy or out of reach is no reason to take `quick`, which downloads
        far more. `or_sample` asks that host again, and says why if it still fails.
        """
        if self.chosen_profile or self.vectors or not all(map(self.data.has, AUTHORS_FILES)):
            return self
        failure = downloads.probe(self.data.downloadable(AUTHORS_FILES)) if probing else None
        if failure and failure.is_not_found:
            log.warning(
                f"The ARCT authors' files cannot be downloaded ({failure}), so the profile is "
                "quick instead of authors. In place of their 41 MB, ARCT then needs 2.5 GB of "
                "word vectors and NLI corpora."
            )
            return self
        return replace(self, default_profile="authors")

    def or_sample(self, wanted: list[str]) -> "Options":
        """Fall back on the sample if the real data is out of reach and none was asked for."""
        if self.folder or self.chosen_profile or self.vectors:
            return self
        if self.profile != "authors":  # The other profiles can do without those files.
            wanted = [name for name in wanted if name not in AUTHORS_FILES]
        if not (failure := downloads.probe(wanted)):
            return self
        log.warning(
            f"The real data cannot be downloaded ({failure}), so this runs the made-up SAMPLE, "
            "whose scores mean nothing. Try again later, or use --data or FRAMING_ARCT_MIRROR."
        )
        return replace(self, chosen_profile="sample")

    def command(self, *words: str) -> str:
        """A shell command with the same data, vectors and engine as this one."""
        flags = {
            "--data": self.folder,
            "--vectors": self.vectors,
            "--batching": self.engine.batching if self.engine.batching != "packed" else None,
            "--device": self.engine.device if self.engine.device != "cpu" else None,
        }
        given = [part for flag, value in flags.items() if value for part in (flag, str(value))]
        return shlex.join([*words, *given])

    def tables_command(self, program: str, *more: str) -> str:
        words = [program, "tables", "--profile", self.profile, *more]
        for flag, value in (("--seeds", self.seeds), ("--max-epochs", self.max_epochs)):
            words += [flag, str(value)] if value else []
        return self.command(*words)

    def run_command(self, program: str, experiment: list[str], seeds: int) -> str:
        """The command for one experiment, whose records the same `tables` command then finds."""
        words = [program, "run", *experiment, "--profile", self.profile, "--seeds", str(seeds)]
        if self.max_epochs:
            words += ["--max-epochs", str(self.max_epochs)]
        if self.out != Options.out:
            words += ["--out", str(self.out)]
        return self.command(*words)
