"""Working out which word vectors `--vectors` means."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import checksum, digest, zip_members

GLOVE_6B, GLOVE_840B, FASTTEXT = "glove.6B.100d", "glove.840B.300d", "crawl-300d-2M"
ARCHIVES = {
    **{f"glove.6B.{size}d": "vectors/glove.6B.zip" for size in (50, 100, 200, 300)},
    GLOVE_840B: "vectors/glove.840B.300d.zip",
    FASTTEXT: "vectors/crawl-300d-2M.vec.zip",
}
SUFFIXES = (".zip", ".gz", ".txt", ".vec")


@dataclass(frozen=True)
class VectorSource:
    """Where a table of word vectors lies, or will lie once it is downloaded."""

    name: str
    path: Path  # a file, or the `vocab` folder of a spaCy pipeline
    download: str | None = None  # its name in sources.tsv, if it comes by download

    @property
    def downloads(self) -> list[str]:
        return [self.download] if self.download else []

    def member(self) -> str | None:
        """Return the name of the file to read, if `path` is a zip archive."""
        if self.path.suffix.lower() != ".zip":
            return None
        members = zip_members(self.path)
        named = [member for member in members if _stem(member) == self.name]
        tables = named or [member for member in members if member.endswith((".txt", ".vec"))]
        if len(tables) != 1:
            listed = ", ".join(members) or "nothing"
            raise InputError(f"{self.path}: holds {listed}; name one as {self.path}/<file>")
        return tables[0]

    def checksum(self) -> str:
        downloads.fetch(self.downloads)
        if self.path.is_dir():
            return digest([checksum(self.path / name) for name in ("vectors", "key2row")])
        member = self.member()
        return f"{checksum(self.path)}/{member}" if member else checksum(self.path)


def locate_vectors(spec: str | None, data: DataFolder, preferred: str) -> VectorSource:
    """Find the vectors that `spec` names. The default is `preferred`, or else the data folder's."""
    if spec is None or spec in ARCHIVES:
        return _by_name(spec or preferred, data, or_any=spec is None)
    if spec.startswith("spacy:"):
        pipeline = spec.removeprefix("spacy:")  # The name is shared with models, so it is no path.
        return VectorSource(f"spacy:{Path(pipeline).name}", _spacy_vocabulary(pipeline))
    path = Path(spec)
    if path.is_file():
        is_paper_archive = path.name == Path(ARCHIVES[preferred]).name
        return VectorSource(preferred if is_paper_archive else _stem(spec), path)
    if path.parent.suffix.lower() == ".zip" and path.parent.is_file():
        if _stem(spec) not in map(_stem, zip_members(path.parent)):
            raise InputError(f"{path.parent}: holds no {path.name}")
        return VectorSource(_stem(spec), path.parent)
    raise InputError(f"{spec}: no such vector file, nor one of {', '.join(ARCHIVES)} or spacy:…")


def _by_name(name: str, data: DataFolder, or_any: bool) -> VectorSource:
    archive = ARCHIVES[name]
    if not data.may_download:
        files = sorted(path for path in (data / "vectors").glob("[!.]*") if path.suffix in SUFFIXES)
        for path in files:
            if _stem(path.name) == name or path == data / archive:
                return VectorSource(name, path)
        if or_any:
            if not files:
                raise InputError(
                    f"{data / 'vectors'}: no word vectors here; name some with --vectors"
                )
            # A slice of the preferred vectors is the next best thing.
            path = min(files, key=lambda file: not file.name.startswith(name))
            return VectorSource(GLOVE_6B if path.name == "glove.6B.zip" else _stem(path.name), path)
    return VectorSource(name, downloads.sources()[archive].path, archive)


def _stem(file_name: str) -> str:
    name = Path(file_name).name
    for suffix in SUFFIXES:
        name = name.removesuffix(suffix)
    return name


def _spacy_vocabulary(pipeline: str) -> Path:
    package = pipeline.isidentifier() and not Path(pipeline).is_dir() and find_spec(pipeline)
    folder = Path(package.origin).parent if package and package.origin else Path(pipeline)
    for vectors in [*folder.glob("vocab/vectors"), *folder.glob("*/vocab/vectors")]:
        return vectors.parent
    raise InputError(f"spacy:{pipeline}: no installed pipeline or folder with word vectors")
