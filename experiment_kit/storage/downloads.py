"""Fetching the public files of `sources.tsv` into the user's cache."""

import csv
import hashlib
import multiprocessing
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from urllib.parse import urlsplit

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import atomic_path, cache_folder, checksum, locked

ATTEMPTS = 3
RETRY_SECONDS = 1.0
TIMEOUT_SECONDS = 30
PROBE_SECONDS = 4


@dataclass(frozen=True)
class Source:
    name: str  # its path within a data folder
    address: str
    size: int | None
    checksum: str  # "sha256:…", "git-blob-sha1:…", or empty where none is published

    @property
    def url(self) -> str:
        mirror = os.environ.get("FRAMING_ARCT_MIRROR")
        return mirror.rstrip("/") + urlsplit(self.address).path if mirror else self.address

    @property
    def path(self) -> Path:
        return cache_folder() / "data" / self.name

    @property
    def is_downloaded(self) -> bool:
        return self.path.is_file() and self.size in (None, self.path.stat().st_size)

    def matches(self, path: Path) -> bool:
        method, _, expected = self.checksum.partition(":")
        if method == "git-blob-sha1":
            content = path.read_bytes()
            return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
        return not expected or checksum(path) == expected


@cache
def sources() -> dict[str, Source]:
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8") as table:
        return {
            row["name"]: Source(
                row["name"], row["url"], int(row["bytes"] or 0) or None, row["checksum"]
            )
            for row in csv.DictReader(table, delimiter="\t")
        }


def missing(names: Iterable[str]) -> list[Source]:
    return [sources()[name] for name in dict.fromkeys(names) if not sources()[name].is_downloaded]


def total_size(wanted: list[Source]) -> str:
    known = sum(source.size or 0 for source in wanted)
    unknown = sum(source.size is None for source in wanted)
    size = f"{known / 1e9:.2f} GB" if known >= 1e9 else f"{known / 1e6:.1f} MB"
    return f"{len(wanted)} file(s), {size}" + (f" and {unknown} of unknown size" if unknown else "")


def fetch(names: Iterable[str]) -> None:
    """Download whichever of these files the cache lacks."""
    if wanted := missing(names):
        log.info(f"Downloading {total_size(wanted)}, to {cache_folder() / 'data'}")
    for source in wanted:
        with locked(cache_folder() / "locks" / source.path.name):
            if not source.is_downloaded:
                with atomic_path(source.path) as temporary:
                    _download(source, temporary)


def _download(source: Source, target: Path) -> None:
    import pooch
    import requests

    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 18, timeout=TIMEOUT_SECONDS)
    for attempt in range(ATTEMPTS):
        time.sleep(attempt * RETRY_SECONDS)
        try:
            downloader(source.url, str(target), None)
        except requests.HTTPError as error:
            cause = str(error).partition(" for url")[0]
        except requests.RequestException as error:
            cause = f"the connection failed ({type(error).__name__})"
        else:
            if source.matches(target):
                return
            cause = "the checksum is wrong"
    raise InputError(
        f"{source.url}: {cause}, after {ATTEMPTS} tries; put the file at {source.path}, "
        "or use --data or FRAMING_ARCT_MIRROR"
    )


def unreachable_host(names: Iterable[str]) -> str | None:
    """Within seconds, name a host that is needed for these files and does not serve them."""
    import requests

    urls = {urlsplit(source.url).netloc: source.url for source in missing(names)}
    probe = partial(requests.get, stream=True, timeout=PROBE_SECONDS)
    # In threads, because no timeout of `requests` covers a name lookup that hangs.
    with ThreadPool(len(urls) or 1) as pool:
        for host, answer in {x: pool.apply_async(probe, [urls[x]]) for x in urls}.items():
            try:
                with answer.get(PROBE_SECONDS) as response:
                    response.raise_for_status()
            except (requests.RequestException, multiprocessing.TimeoutError):
                return host
    return None
