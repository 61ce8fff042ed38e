"""The public files that `sources.tsv` lists, and downloading them into the user's cache."""

import csv
import hashlib
import multiprocessing
import os
import pickletools
import ssl
import time
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import cache_folder, checksum, digest, locked

ATTEMPTS = 3  # A download is given up after this many tries that bring nothing new.
RETRY_SECONDS = 1.0
TIMEOUT_SECONDS = 30
PROBE_ATTEMPTS = 2
PROBE_SECONDS = 15.0
# If a host asks for a longer pause than this, the user is told to come back later.
LONGEST_WAIT_SECONDS = 300

PYTORCH_MAGIC = 0x1950A86A20F9469CFC6C  # the first pickle in PyTorch's older format
NOT_THE_FILE = "the reply is not that file; perhaps it is cut off, or a login page"


def mirror() -> str:
    return os.environ.get("FRAMING_ARCT_MIRROR", "").rstrip("/")


@dataclass(frozen=True)
class Source:
    """A public file, and how to tell that a copy of it is whole."""

    name: str  # its path within a data folder
    address: str
    size: int | None
    checksum: str  # "sha256:…", "git-blob-sha1:…", or empty where none is published
    fallback: str | None = None  # its makers' other copy, which may be packed differently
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
        if not self.path.is_file():
            return False
        if self.size is not None:
            if self.path.stat().st_size == self.size:
                return True
            return bool(self.fallback) and _is_whole(self.path, self.name)
        if self.checksum and self.matches(self.path):
            return True
        # A mirror's stand-in is replaced once the mirror is given up.
        may_differ = not self.checksum or bool(mirror())
        return may_differ and _is_whole(self.path, self.name)

    def matches(self, path: Path) -> bool:
        """Tell whether a file has the published checksum. Without one, any file matches."""
        method, _, expected = self.checksum.partition(":")
        if method == "git-blob-sha1":
            content = path.read_bytes()
            return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
        return not expected or checksum(path) == expected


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
                estimated_size=int(estimated_size or 0),
            )
    return found


def missing(names: Iterable[str]) -> list[Source]:
    return [sources()[name] for name in dict.fromkeys(names) if not sources()[name].is_downloaded]


def total_size(wanted: list[Source]) -> str:
    total = sum(source.size or source.estimated_size for source in wanted)
    size = f"{total / 1e9:.2f} GB" if total >= 1e9 else f"{total / 1e6:.1f} MB"
    is_exact = all(source.size for source in wanted)
    return f"{len(wanted)} file(s), {size if is_exact else 'about ' + size}"


@dataclass(frozen=True)
class Failure:
    """Why an address did not give its file."""

    url: str
    cause: str
    is_not_found: bool = False  # The host says that it has no such file, so no retry will help.
    wait_seconds: float = 0  # The pause that the host asked for with Retry-After.

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc or self.url

    def __str__(self) -> str:
        return f"{self.host}: {self.cause}"


class DownloadError(InputError):
    """A file could not be downloaded."""

    is_not_found = False  # True if every host said that it has no such file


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
    folder, name = cache_folder() / "unfinished", source.path.name
    parts = {url: folder / f"{name}.{digest(url)}" for url in source.urls}
    for each in (folder, source.path.parent):
        each.mkdir(parents=True, exist_ok=True)
    failures: dict[str, Failure] = {}
    urls, longest_part, tries = source.urls, 0, 0
    while urls and tries < ATTEMPTS:
        _pause([failures[url] for url in urls if url in failures], tries * RETRY_SECONDS)
        for url in urls:
            if failure := _complete(source, url, parts[url]):
                failures[url] = failure
                continue
            parts[url].replace(source.path)
            # The second pattern is what release 1.0.0 left when it was killed.
            for leftover in [*folder.glob(f"{name}.*"), *source.path.parent.glob(f".{name}.*")]:
                leftover.unlink()
            return
        length = max(part.stat().st_size if part.exists() else 0 for part in parts.values())
        if length <= longest_part:
            tries += 1
        longest_part = max(length, longest_part)
        urls = [url for url in urls if failures[url].wait_seconds <= LONGEST_WAIT_SECONDS]

    causes = "; ".join(f"{url}: {failure.cause}" for url, failure in failures.items())
    if tries == ATTEMPTS:
        causes += f", after {ATTEMPTS} tries"
    error = DownloadError(
        f"{causes}; put the file at {source.path}, or use --data or FRAMING_ARCT_MIRROR"
    )
    error.is_not_found = all(failure.is_not_found for failure in failures.values())
    raise error


def _complete(source: Source, url: str, part: Path) -> Failure | None:
    """Add to a partial file what it lacks, and check it. A file that proves wrong is deleted."""
    longest = part.stat().st_size if part.exists() else 0
    while True:
        failure, has_length = _request_rest(url, part)
        if failure:
            return failure
        if source.checksum and source.matches(part):
            return None
        # Without a Content-Length, a dropped connection looks just like the end of the file.
        # So we ask for more until no more comes.
        if has_length or part.stat().st_size <= longest:
            break
        longest = part.stat().st_size

    is_stand_in = bool(mirror() and source.estimated_size)
    may_differ = not source.checksum or url != source.url or is_stand_in
    if may_differ and _is_whole(part, source.name, thoroughly=True):
        return None
    part.unlink()
    return Failure(url, NOT_THE_FILE if may_differ else "the checksum is wrong")


def _request_rest(url: str, part: Path) -> tuple[Failure | None, bool]:
    """Make one request. Return its failure, if any, and whether the reply stated its length."""
    import pooch
    import requests

    has_length = True

    def before_writing(response: Any, **_: object) -> None:
        nonlocal has_length
        if response.status_code in (200, 206):
            if _is_web_page(response):
                raise requests.HTTPError(response=response)
            has_length = "Content-Length" in response.headers
        if response.status_code == 200:  # the host sends the whole file, not the rest
            file.truncate(0)

    with part.open("a+b") as file:
        headers = {}
        if file.tell():
            # Offsets count the file's own bytes only if the host does not compress them.
            headers = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
        downloader = pooch.HTTPDownloader(
            progressbar=True,
            chunk_size=1 << 18,
            hooks={"response": before_writing},
            headers=headers,
            timeout=TIMEOUT_SECONDS,
        )
        try:
            downloader(url, file, None)
        except requests.HTTPError as error:
            is_at_the_end = error.response is not None and error.response.status_code == 416
            if not is_at_the_end:
                return _refusal(url, error.response), has_length
        except OSError as error:
            if error.errno:  # as from a full disk; the errors of `requests` have no number
                raise
            return _connection_failure(url, error), has_length
    return None, has_length


def probe(names: Iterable[str]) -> Failure | None:
    """Ask each host for one of the files that the cache lacks, and return why one did not serve.

    A file's fallback address may answer in place of its first. Nothing is downloaded.
    """
    waiting = list({urlsplit(each.address).netloc: each for each in missing(names)}.values())
    if not waiting:
        return None
    log.info("Checking that the downloads can be reached.")
    failures: list[Failure] = []
    for attempt in range(PROBE_ATTEMPTS):
        if any(failure.wait_seconds > LONGEST_WAIT_SECONDS for failure in failures):
            break
        _pause(failures, attempt * RETRY_SECONDS)
        answers = _ask_all(waiting)
        waiting = [source for source in waiting if all(answers[url] for url in source.urls)]
        if not waiting:
            return None
        failures = [failure for source in waiting if (failure := answers[source.url])]
    return failures[0]


def _ask_all(wanted: list[Source]) -> dict[str, Failure | None]:
    """Ask all addresses at once, until each file is served at one or the time is up."""
    answers: dict[str, Failure | None] = {
        url: Failure(url, "no answer came in time") for source in wanted for url in source.urls
    }
    deadline = time.monotonic() + 1.5 * PROBE_SECONDS
    # Threads are needed because no timeout of `requests` covers a name lookup that hangs.
    with ThreadPool(len(answers)) as pool, suppress(multiprocessing.TimeoutError, StopIteration):
        arriving = pool.imap_unordered(lambda url: (url, _ask(url)), list(answers))
        while any(all(answers[url] for url in source.urls) for source in wanted):
            url, failure = arriving.next(max(deadline - time.monotonic(), 0))
            answers[url] = failure
    return answers


def _ask(url: str) -> Failure | None:
    import requests

    try:
        with requests.get(url, stream=True, timeout=PROBE_SECONDS) as response:
            return None if response.ok and not _is_web_page(response) else _refusal(url, response)
    except OSError as error:
        return _connection_failure(url, error)


def _pause(failures: list[Failure], seconds: float) -> None:
    """Sleep before the next try: for `seconds`, or for as long as a host has asked."""
    for failure in failures:
        if failure.wait_seconds > seconds:
            log.info(f"{failure}. Waiting until then.")
            seconds = failure.wait_seconds
    time.sleep(seconds)


def _is_web_page(response: Any) -> bool:
    """None of our files is a web page, so such a reply comes from a login portal or a proxy."""
    return "text/html" in response.headers.get("Content-Type", "")


def _refusal(url: str, response: Any) -> Failure:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    if response.ok:
        return Failure(url, "the reply is a web page and not that file; perhaps a login page")
    cause, seconds = f"{response.status_code} {response.reason}".strip(), 0.0
    with suppress(InvalidHeader):
        seconds = Retry().get_retry_after(response) or 0.0
    if seconds:
        delay = f"{seconds:.0f} second(s)" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        cause += f", and it asks to be tried again in {delay}"
    return Failure(url, cause, response.status_code in (404, 410), seconds)


def _connection_failure(url: str, error: OSError) -> Failure:
    import requests

    # `requests` wraps the system's own words, such as "Connection refused", in several layers.
    root: BaseException = error
    while inner := root.__cause__ or root.__context__:
        root = inner
    if isinstance(root, ssl.SSLCertVerificationError):
        return Failure(
            url,
            f"its certificate is not trusted ({root.verify_message}); if your network signs "
            "with its own, set REQUESTS_CA_BUNDLE to that certificate's file",
        )
    words = getattr(root, "strerror", None) or str(root) or type(root).__name__
    if isinstance(error, requests.exceptions.ProxyError):
        return Failure(url, f"the connection through the proxy failed ({words})")
    if "certificate" in words.lower():
        words += "; REQUESTS_CA_BUNDLE names the certificates to trust"
    return Failure(url, f"the connection failed ({words})")


def _is_whole(path: Path, name: str, *, thoroughly: bool = False) -> bool:
    """Tell whether a file is a whole zip archive, or a whole pickle if its name says so."""
    try:
        if name.endswith(".pkl") and not zipfile.is_zipfile(path):
            with path.open("rb") as stream:
                return _skip_pickled_data(stream) <= path.stat().st_size
        with zipfile.ZipFile(path) as archive:
            return not thoroughly or archive.testzip() is None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return False


def _skip_pickled_data(stream: IO[bytes]) -> int:
    """Return where a pickle should end, or raise `ValueError`. Nothing is unpickled."""

    def next_pickle() -> list[Any]:
        return [value for _, value, _ in pickletools.genops(stream) if value is not None]

    if not (values := next_pickle()):
        raise ValueError("the pickle holds nothing")
    if PYTORCH_MAGIC in values:
        # In PyTorch's older format four more pickles follow. The last names the tensors' storages,
        # each of which then comes as a count and that many numbers.
        _protocol, _system, tensors, storages = (next_pickle() for _ in range(4))
        width = 4
        if "torch DoubleStorage" in tensors:
            width = 8
        elif "torch HalfStorage" in tensors:
            width = 2
        for _ in [key for key in storages if isinstance(key, str)]:
            stream.seek(int.from_bytes(stream.read(8), "little") * width or 1, os.SEEK_CUR)
    return stream.tell()
