"""Temporary files that do not outlive their process, however it ends."""

import glob
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

OPEN_FILES = Path("/proc/self/fd")
# Another machine may be writing the same file, so only one that has long lain still is litter.
ABANDONED_AFTER_SECONDS = 3600


@contextmanager
def scratch_file(beside: Path | None = None) -> Iterator[Path]:
    """An empty file, for this process alone. Without `beside` it is private, and in $TMPDIR.

    On Linux it has no name, so that even `kill -9` frees it. Other systems, and NFS, lack such
    files; there a later call clears away what was left.
    """
    beside, mode = (beside, 0o666) if beside else (Path(gettempdir()) / "framing-arct", 0o600)
    with ExitStack() as cleanup:
        if (descriptor := _open_nameless(beside.parent, mode)) is not None:
            cleanup.callback(os.close, descriptor)
            yield OPEN_FILES / str(descriptor)
        else:
            _remove_abandoned(beside)
            (path := _partial_name(beside)).touch(mode, exist_ok=False)
            cleanup.callback(path.unlink, missing_ok=True)
            yield path


def put_in_place(scratch: Path, target: Path) -> None:
    """Make a scratch file from beside `target` replace it at one stroke, with its permissions."""
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(target, scratch)
        os.chown(scratch, -1, target.stat().st_gid)
    with scratch.open("rb") as written, ExitStack() as cleanup:
        os.fsync(written.fileno())
        if scratch.parent == OPEN_FILES:
            # Only when it is given a descriptor does Python ask the system to follow the link.
            os.link(scratch, named := _partial_name(target), src_dir_fd=written.fileno())
            cleanup.callback(named.unlink, missing_ok=True)
            scratch = named
        scratch.replace(target)


def _open_nameless(folder: Path, mode: int) -> int | None:
    with suppress(AttributeError, OSError):
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode) if OPEN_FILES.is_dir() else None
    return None


def _partial_name(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:8]}.partial")


def _remove_abandoned(target: Path) -> None:
    for path in target.parent.glob(f".{glob.escape(target.name[:50])}.????????.partial"):
        with suppress(OSError):
            if time.time() - path.stat().st_ctime > ABANDONED_AFTER_SECONDS:
                path.unlink()
