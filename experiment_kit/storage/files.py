"""Reading files with clear errors, and writing them whole or not at all."""

import filecmp
import glob
import gzip
import hashlib
import json
import os
import re
import shutil
import stat
import time
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import accumulate, count
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from experiment_kit.errors import InputError, log

# Below this size, hashing a file again is cheaper than remembering its checksum.
REMEMBER_CHECKSUM_BYTES = 100_000_000
# Another machine may be writing the same file, so a partial file is deleted only at this age.
ABANDONED_AFTER_SECONDS = 3600
MAX_NESTING = 50
# In JSON, a string or a run of anything but brackets.
NOT_BRACKETS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[^][{}"]+')


def cache_folder() -> Path:
    """Return the folder that keeps downloads, parsed word vectors and pre-trained encoders."""
    if chosen := os.environ.get("FRAMING_ARCT_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "framing-arct"


def is_stream(path: Path) -> bool:
    """Tell whether this is a pipe, a device or an open descriptor, which must not be replaced."""
    is_descriptor = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+", str(path))
    return bool(is_descriptor) or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield an empty file whose content reaches `path` only if the block succeeds.

    A link is followed, and a file that was there keeps its permissions.
    """
    try:
        with _copied_to(path) if is_stream(path) else _renamed_to(path) as temporary:
            yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def _copied_to(path: Path) -> Iterator[Path]:
    with NamedTemporaryFile() as temporary:
        yield Path(temporary.name)
        with path.open("ab") as stream:
            shutil.copyfileobj(temporary, stream)


@contextmanager
def _renamed_to(path: Path) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    start = f".{target.name[:50]}."
    for left in target.parent.glob(f"{glob.escape(start)}*.partial"):  # by killed processes
        with suppress(OSError):
            if time.time() - left.stat().st_ctime > ABANDONED_AFTER_SECONDS:
                left.unlink()
    partial = target.with_name(f"{start}{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError, PermissionError):
                partial.chmod(target.stat().st_mode | stat.S_IWUSR)
                os.chown(partial, -1, target.stat().st_gid)
            yield partial
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def locked(path: Path, *, wait: bool = True) -> AbstractContextManager[object]:
    """A lock that dies with its process. If we don't wait, a taken one raises `Timeout`."""
    from filelock import FileLock

    return FileLock(path, timeout=-1 if wait else 0)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, allow_nan=False) + "\n")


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
def replacing(
    output: Path | None, inputs: Iterable[Path | str | None] = (), overwrite: bool = False
) -> Iterator[None]:
    """Guard an output that the user named: what it held before the block is kept beside it.

    No copy stays if the file does not change, or if one file of our weights replaces another.
    """
    check_output(output, inputs)
    if overwrite or output is None or is_stream(output) or not output.exists():
        yield
        return
    names = (output.with_stem(f"{output.stem}.earlier-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with atomic_path(copy) as temporary:
        shutil.copy2(output, temporary)
    try:
        yield
    finally:
        if filecmp.cmp(output, copy, shallow=False) or all(map(_holds_weights, (output, copy))):
            copy.unlink()
        else:
            log.info(f"The earlier {output.name} is kept as {copy}.")


def _holds_weights(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100)[8:].startswith(b'{"__metadata__":{"framing_arct"')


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
def expecting(complaint: str) -> Iterator[None]:
    """Give one line if a file's content lacks the layout that the block takes for granted."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{complaint} ({cause})") from error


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
    """List the files of an archive, without those that macOS adds."""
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


def check_nesting(place: Path | str, text: str) -> None:
    """Refuse JSON that is nested so deeply that reading or writing it would exhaust the stack."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        steps = (1 if bracket in "[{" else -1 for bracket in NOT_BRACKETS.sub("", text))
        check_depth(place, max(accumulate(steps, initial=0)))


def check_depth(place: Path | str, depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{place}: over {MAX_NESTING} levels of nesting, which is the limit")


def parse_json(path: Path, text: str, line: int = 1, **hooks: Any) -> Any:
    """Parse a text that starts in this `line` of the file."""
    check_nesting(f"{path}, line {line}", text)
    try:
        return json.loads(text, **hooks)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{path}, {place}: cut off or not JSON ({error.msg})") from error


def read_json(path: Path) -> Any:
    text = "\n".join(line for _, line in numbered_lines(path))
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return parse_json(path, text)


def digest(value: Any) -> str:
    """Return a short name for a JSON value that changes whenever the value does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    """Return a file's SHA-256. That of a large file is remembered until the file is touched."""
    from pooch import file_hash

    with reading(path):
        status = path.stat()
        stamp = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        memo = cache_folder() / "checksums" / digest(stamp)
        if memo.exists():
            return memo.read_text()
        found = file_hash(str(path))
    if status.st_size >= REMEMBER_CHECKSUM_BYTES:
        with suppress(InputError):  # a read-only cache only costs time
            write_text(memo, found)
    return found
