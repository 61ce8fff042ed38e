"""Reading files with clear errors, and writing them whole or not at all."""

import gzip
import hashlib
import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from experiment_kit.errors import InputError, RunError
from experiment_kit.storage.scratch import put_in_place, scratch_file

# Below this size, hashing a file again is cheaper than remembering its checksum.
REMEMBER_CHECKSUM_BYTES = 100_000_000


def cache_folder() -> Path:
    """Where downloads, parsed word vectors and pre-trained encoders are kept."""
    if chosen := os.environ.get("FRAMING_ARCT_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "framing-arct"


def is_stream(path: Path) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which is written to and not over."""
    is_descriptor = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+", str(path))
    return bool(is_descriptor) or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield an empty file whose content reaches `path` only if the block succeeds.

    A link is followed, and a file that was there keeps its permissions. The empty file may have
    no name, so open it in this process, and don't move or replace it.
    """
    try:
        if is_stream(path):
            with scratch_file() as temporary:
                yield temporary
                with temporary.open("rb") as written, path.open("ab") as stream:
                    shutil.copyfileobj(written, stream)
        else:
            target = Path(os.path.realpath(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            with scratch_file(target) as temporary:
                yield temporary
                put_in_place(temporary, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock that dies with its process. Yields False if it is taken and we don't wait."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire(blocking=wait)
    except OSError as error:
        raise InputError(f"{path.parent}: cannot be written: {error.strerror}") from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, allow_nan=False) + "\n")


def keep_traceback(error: RunError, folder: Path, name: str) -> Path:
    path = folder / "failures" / (re.sub(r"\W+", "-", name) + ".txt")
    write_text(path, f"{name} failed: {error}\n\n{error.details}")
    return path


def check_output(output: Path | None, inputs: Iterable[Path | str | None]) -> None:
    """Stop, before any work, if the output cannot be written or would replace an input."""
    if output is None or is_stream(output):
        return
    target = Path(os.path.realpath(output))
    folder = next((parent for parent in target.parents if parent.exists()), target)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{output}: cannot be written, as {folder} is not a writable folder")
    if not output.exists():
        return
    if output.is_dir():
        raise InputError(f"{output}: is a folder; name a file to write")
    if not os.access(output, os.W_OK):
        raise InputError(f"{output}: is write-protected; choose another output file")
    for source in inputs:
        source = "/dev/stdin" if str(source) == "-" else source  # which may be a redirected file
        if source is not None and Path(source).exists() and output.samefile(source):
            raise InputError(f"{output}: is also an input; choose another output file")


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn the errors of opening or unpacking `path` into one clear line."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: the archive is cut off or damaged ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


@contextmanager
def open_bytes(path: Path, member: str | None = None) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Open a plain file, a .gz file, or one member of a .zip file."""
    with reading(path):
        if member is not None:
            with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
                yield stream
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                yield stream


def zip_members(path: Path) -> list[str]:
    """The files of an archive, without the litter that macOS adds."""
    with reading(path), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return [name for name in names if not name.endswith("/") and "__MACOSX" not in name]


def numbered_lines(path: Path, member: str | None = None) -> Iterator[tuple[int, str]]:
    """Stream the lines of a UTF-8 file, split at line feeds only, without their line ends."""
    with open_bytes(path, member) as stream:
        for number, line in enumerate(stream, 1):
            try:
                yield number, line.decode("utf-8-sig" if number == 1 else "utf-8").rstrip("\r\n")
            except UnicodeDecodeError as error:
                raise InputError(f"{path}, line {number}: not UTF-8 text") from error


def read_json(path: Path) -> Any:
    with open_bytes(path) as stream:
        content = stream.read()
    if not content.strip():
        raise InputError(f"{path}: the file is empty")
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}, {place}: cut off or not JSON ({error.msg})") from error
    except (UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not JSON text") from error


def digest(value: Any) -> str:
    """A short name for a JSON value that changes whenever the value does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    """The SHA-256 of a file. That of a large one is remembered until the file is touched."""
    from pooch import file_hash

    with reading(path):
        status = path.stat()
        stamp = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        memo = cache_folder() / "checksums" / digest(stamp)
        is_large = status.st_size >= REMEMBER_CHECKSUM_BYTES
        if is_large and memo.exists() and len(remembered := memo.read_text()) == 64:
            return remembered
        found = file_hash(str(path))
    if is_large:
        with suppress(InputError):  # a read-only cache only costs time
            write_text(memo, found)
    return found
