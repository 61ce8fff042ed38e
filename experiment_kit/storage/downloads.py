"""The public files that `sources.tsv` lists, and downloading them into the user's cache."""

import csv
import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from tqdm import tqdm

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import cache_folder, checksum, digest, locked

RETRIES = 2  # at each address, counted from the last try that brought something new
RETRY_SECONDS = 1.0
CONNECT_SECONDS, READ_SECONDS = 4, 30
LONGEST_WAIT_SECONDS = 300  # If a host asks for a longer pause, the user must come back later.


def mirror() -> str:
    return os.environ.get("FRAMING_ARCT_MIRROR", "").rstrip("/")


@dataclass(frozen=True)
class Source:
    """A public file, and how to tell that a copy of it is right."""

    name: str  # its path within a data folder
    address: str
    size: int | None
    checksum: str  # "sha256:…", "git-blob-sha1:…", or empty where none is published
    fallback: str | None = None  # its makers' other copy, which is packed differently
    fallback_checksum: str | None = None
    estimated_size: int = 0  # given where the exact size is not known

    @property
    def urls(self) -> list[str]:
        addresses = filter(None, (self.address, self.fallback))
        return [mirror() + urlsplit(each).path if mirror() else each for each in addresses]

    @property
    def url(self) -> str:
        return self.urls[0]

    @property
    def path(self) -> Path:
        return cache_folder() / "data" / self.name

    @property
    def is_downloaded(self) -> bool:
        path = self.path
        return path.is_file() and (path.stat().st_size == self.size or self.accepts(path))

    def matches(self, path: Path) -> bool:
        """Tell whether a file has a published checksum. Without one, any file matches."""
        if self.checksum.startswith("git-blob-sha1:"):
            content = path.read_bytes()
            blob = hashlib.sha1(b"blob %d\0" % len(content) + content)
            return self.checksum.endswith(blob.hexdigest())
        known = (self.checksum, self.fallback_checksum)
        return not self.checksum or f"sha256:{checksum(path)}" in known

    def accepts(self, path: Path) -> bool:
        """While a mirror is in use, it may serve stand-ins for the files that we never saw."""
        return bool(mirror() and self.estimated_size) or self.matches(path)


@cache
def sources() -> dict[str, Source]:
    found = {}
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            size, _, estimated_size = row["bytes"].partition("~")
            found[row["name"]] = Source(
                name=row["name"],
                address=row["url"],
                size=int(size) if size else None,
                checksum=row["checksum"],
                fallback=row["fallback"],
                fallback_checksum=row["fallback_checksum"],
                estimated_size=int(estimated_size or 0),
            )
    return found


def missing(names: Iterable[str]) -> list[Source]:
    return [sources()[name] for name in dict.fromkeys(names) if not sources()[name].is_downloaded]


def total_size(wanted: list[Source]) -> str:
    total = sum(source.size or source.estimated_size for source in wanted)
    return f"{len(wanted)} file(s), about {tqdm.format_sizeof(total, 'B')}"


class DownloadError(InputError):
    """A file could not be downloaded."""

    def __init__(self, message: str, is_not_found: bool = False) -> None:
        super().__init__(message)
        self.is_not_found = is_not_found  # Every host said that it has no such file.


def fetch(names: Iterable[str]) -> None:
    """Download whichever of these files the cache lacks."""
    if wanted := missing(names):
        log.info(f"Downloading {total_size(wanted)}, to {cache_folder() / 'data'}")
    for source in wanted:
        with locked(cache_folder() / "locks" / source.path.name):
            if not source.is_downloaded:
                _download(source)


def _download(source: Source) -> None:
    """Try each address in turn. Each has a partial file of its own, which a later call resumes."""
    name, failures = source.path.name, []
    source.path.parent.mkdir(parents=True, exist_ok=True)
    (folder := cache_folder() / "unfinished").mkdir(exist_ok=True)
    for url in source.urls:
        part = folder / f"{name}.{digest(url)}"
        if not (failure := _complete(source, url, part)):
            part.replace(source.path)
            for leftover in folder.glob(f"{name}.*"):
                leftover.unlink()
            return
        failures.append(failure)
    causes = "; ".join(map(str, failures))
    raise DownloadError(
        f"{causes}; put the file at {source.path}, or use --data or FRAMING_ARCT_MIRROR",
        all(failure.is_not_found for failure in failures),
    )


def _complete(source: Source, url: str, part: Path) -> DownloadError | None:
    """Ask one address for what the partial file lacks, until it is right or the tries are spent."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    retry = all_tries = Retry(RETRIES, backoff_factor=RETRY_SECONDS)
    # InferSent's host answers 403 for a file that is gone.
    gone = (403, 404, 410) if "fbaipublicfiles" in source.address else (404, 410)
    longest = 0
    while True:
        response, wait = None, 0.0
        try:
            _request_rest(url, part)
            if source.accepts(part):
                return None
            cause = "the checksum is wrong"
            # A reply that states no length may end early, so a file that still grows is kept.
            if part.stat().st_size <= longest:
                part.write_bytes(b"")
        except OSError as error:
            if error.errno:  # as from a full disk; the errors of `requests` have no number
                raise
            cause, response = _root_cause(error), getattr(error, "response", None)
        if response is not None:
            cause = f"{response.status_code} {response.reason}"
            with suppress(InvalidHeader):
                wait = retry.get_retry_after(response) or 0
            if wait:
                cause += f", and it asks for a pause of {wait:.0f} second(s)"
            elif response.status_code in gone:
                return DownloadError(f"{url}: {cause}", is_not_found=True)
        if (length := part.stat().st_size) > longest:
            retry, longest = all_tries, length
            continue
        if not retry.total or wait > LONGEST_WAIT_SECONDS:
            return DownloadError(f"{url}: {cause}")
        log.info(f"{url}: {cause}. Trying again.")
        retry = retry.increment()
        time.sleep(wait or retry.get_backoff_time())


def _request_rest(url: str, part: Path) -> None:
    import pooch
    import requests

    def before_writing(response: requests.Response, **_: object) -> None:
        if response.status_code == 200:
            if "text/html" in response.headers.get("Content-Type", ""):
                raise OSError("the reply is a web page and not that file; perhaps a login page")
            file.truncate(0)  # The host sends the whole file, and not the rest.

    with part.open("a+b") as file:
        # Offsets count the file's own bytes only if the host does not compress them.
        rest = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
        download = pooch.HTTPDownloader(
            progressbar=True,
            chunk_size=1 << 18,
            hooks={"response": before_writing},
            headers=rest if file.tell() else {},
            timeout=(CONNECT_SECONDS, READ_SECONDS),
        )
        try:
            download(url, file, None)
        except requests.HTTPError as error:
            # 416 means that nothing is left to send.
            if error.response is None or error.response.status_code != 416:
                raise


def _root_cause(error: BaseException) -> str:
    """`requests` wraps the system's own words, such as "Connection refused", in several layers."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
