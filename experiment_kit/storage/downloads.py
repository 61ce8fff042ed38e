"""The public files of `sources.tsv`, and fetching them into the user's cache."""

import csv
import hashlib
import multiprocessing
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.pool import ThreadPool
from pathlib import Path
from urllib.parse import urlsplit

from experiment_kit.errors import InputError, log
from experiment_kit.storage import transfers
from experiment_kit.storage.files import cache_folder, checksum, digest, locked

ATTEMPTS = 3  # that bring nothing new, at each address
RETRY_SECONDS = 1.0
TIMEOUT_SECONDS = 30
PROBE_SECONDS = 15.0


def mirror() -> str:
    return os.environ.get("FRAMING_ARCT_MIRROR", "").rstrip("/")


@dataclass(frozen=True)
class Source:
    name: str  # its path within a data folder
    address: str
    size: int | None
    checksum: str  # "sha256:…", "git-blob-sha1:…", or empty where none is published
    fallback: str | None = None  # its makers' other copy, which may be packed differently
    estimated_size: int = 0  # of a file that we have never had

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
        if self.size is None:  # a mirror's stand-in is replaced once the mirror is given up
            return bool(mirror()) or self.matches(self.path)
        is_whole = self.path.stat().st_size == self.size
        return is_whole or bool(self.fallback and transfers.is_of_its_kind(self.path, self.name))

    def matches(self, path: Path) -> bool:
        method, _, expected = self.checksum.partition(":")
        if method == "git-blob-sha1":
            content = path.read_bytes()
            return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
        return not expected or checksum(path) == expected

    def fault_of(self, path: Path, url: str) -> str | None:
        """Why a finished download from `url` cannot be kept."""
        if self.checksum and self.matches(path):
            return None
        may_differ = not self.checksum or url != self.url or (mirror() and self.estimated_size)
        if not may_differ:
            return "the checksum is wrong"
        is_sound = transfers.is_of_its_kind(path, self.name, thoroughly=True)
        return None if is_sound else transfers.NOT_THE_FILE


@cache
def sources() -> dict[str, Source]:
    def source(row: dict[str, str]) -> Source:
        size, _, estimate = row["bytes"].partition("~")
        sure = (row["name"], row["url"], int(size) if size else None, row["checksum"])
        return Source(*sure, row["fallback"], int(estimate or 0))

    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8") as table:
        return {row["name"]: source(row) for row in csv.DictReader(table, delimiter="\t")}


def missing(names: Iterable[str]) -> list[Source]:
    return [sources()[name] for name in dict.fromkeys(names) if not sources()[name].is_downloaded]


def total_size(wanted: list[Source]) -> str:
    total = sum(source.size or source.estimated_size for source in wanted)
    size = f"{total / 1e9:.2f} GB" if total >= 1e9 else f"{total / 1e6:.1f} MB"
    return f"{len(wanted)} file(s), {'' if all(x.size for x in wanted) else 'about '}{size}"


def fetch(names: Iterable[str]) -> None:
    """Download whichever of these files the cache lacks."""
    if wanted := missing(names):
        log.info(f"Downloading {total_size(wanted)}, to {cache_folder() / 'data'}")
    for source in wanted:
        with locked(cache_folder() / "locks" / source.path.name):
            if not source.is_downloaded:
                _download(source)


def _download(source: Source) -> None:
    """Each address has a part of its own, which outlives a kill and is continued."""
    folder, name = cache_folder() / "unfinished", source.path.name
    parts = {url: folder / f"{name}.{digest(url)}" for url in source.urls}
    for each in (folder, source.path.parent):
        each.mkdir(parents=True, exist_ok=True)
    causes, longest, failures = {}, 0, 0
    while failures < ATTEMPTS:
        time.sleep(failures * RETRY_SECONDS)
        for url, part in parts.items():
            if not (cause := transfers.continue_download(url, part, TIMEOUT_SECONDS)):
                if not (cause := source.fault_of(part, url)):
                    part.replace(source.path)
                    # The second pattern is what release 1.0.0 left when it was killed.
                    left = [*folder.glob(f"{name}.*"), *source.path.parent.glob(f".{name}.*")]
                    for stale in left:
                        stale.unlink()
                    return
                part.unlink()
            causes[url] = cause
        length = max(part.stat().st_size if part.exists() else 0 for part in parts.values())
        failures, longest = failures + (length <= longest), max(length, longest)
    raise InputError(
        f"{'; '.join(f'{url}: {cause}' for url, cause in causes.items())}, after {ATTEMPTS} tries; "
        f"put the file at {source.path}, or use --data or FRAMING_ARCT_MIRROR"
    )


def unreachable_host(names: Iterable[str]) -> str | None:
    """A host that these files need, if neither it nor its fallback answers at one of two tries."""
    probed = {urlsplit(source.address).netloc: source for source in missing(names)}
    urls = {url for source in probed.values() for url in source.urls}
    if urls:
        log.info("Checking that the downloads can be reached.")
    served, waiting = set(), list(probed.values())
    # In threads, because no timeout of `requests` covers a name lookup that hangs.
    with ThreadPool(len(urls) or 1) as pool, suppress(multiprocessing.TimeoutError, StopIteration):
        answers, deadline = pool.imap_unordered(_served, urls), time.monotonic() + 3 * PROBE_SECONDS
        while waiting:
            served.add(answers.next(max(deadline - time.monotonic(), 0)))
            waiting = [source for source in waiting if served.isdisjoint(source.urls)]
    return urlsplit(waiting[0].url).netloc if waiting else None


def _served(url: str) -> str | None:
    return url if any(transfers.answers(url, PROBE_SECONDS) for _ in range(2)) else None
