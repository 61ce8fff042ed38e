"""One request for one file, and telling that file from an error page."""

import pickletools
import zipfile
import zlib
from pathlib import Path
from typing import Any

NOT_THE_FILE = "the reply is not that file; perhaps a login page"


def _is_page(response: Any) -> bool:
    """None of our files is a web page."""
    return "text/html" in response.headers.get("Content-Type", "")


def continue_download(url: str, part: Path, timeout: float) -> str | None:
    """Add to `part` what it lacks, or say why that failed. pooch alone would start afresh."""
    import pooch
    import requests

    with part.open("a+b") as file:

        def start_again_unless_continued(response: Any, **_: object) -> None:
            if response.status_code == 200 and _is_page(response):
                raise requests.HTTPError(NOT_THE_FILE)
            if response.status_code == 200:
                file.truncate(0)

        # Offsets count the file's own bytes only if the server does not compress them.
        rest = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
        options = {"headers": rest if file.tell() else {}, "timeout": timeout}
        hooks = {"response": start_again_unless_continued}
        try:
            pooch.HTTPDownloader(True, 1 << 18, hooks=hooks, **options)(url, file, None)
        except requests.HTTPError as error:
            is_complete = error.response is not None and error.response.status_code == 416
            return None if is_complete else str(error).partition(" for url")[0]
        except requests.RequestException as error:
            return f"the connection failed ({type(error).__name__})"
    return None


def answers(url: str, timeout: float) -> bool:
    import requests

    try:
        with requests.get(url, stream=True, timeout=timeout) as response:
            return response.ok and not _is_page(response)
    except requests.RequestException:
        return False


def is_of_its_kind(path: Path, name: str, *, thoroughly: bool = False) -> bool:
    """Whether it is a whole zip archive, or a pickle if so named. Nothing is unpickled."""
    try:
        if name.endswith(".pkl") and not zipfile.is_zipfile(path):
            with path.open("rb") as stream:
                return sum(1 for _ in pickletools.genops(stream)) > 1
        with zipfile.ZipFile(path) as archive:
            return not thoroughly or archive.testzip() is None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return False
