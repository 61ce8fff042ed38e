"""Noticing when something else has taken the name of our package `embeddings`."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from experiment_kit.errors import log

# What `sys.argv[0]` ends in while one of our commands starts. "-m" stands for `python -m`.
COMMANDS = ("issue-framing", "arct", "embeddings", "-m")
OWN_ENVIRONMENT = "install this project in a virtual environment of its own"


def require_our_embeddings() -> None:
    """Stop with a clear message if `import embeddings` would not give our package.

    Whatever has taken the name is not imported, so none of its code runs.
    """
    spec = find_spec("embeddings")
    folders = [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]
    origin = Path(spec.origin) if spec and spec.origin else None

    if any((folder / "encoder" / "conneau.py").exists() for folder in folders):
        # pip puts two packages of one name into one folder. Our modules then still work.
        if origin is None or b"experiment_kit" not in origin.read_bytes():
            log.warning(
                f"{folders[0]}: another package named `embeddings` has been installed over ours, "
                f"so `from embeddings import …` fails; {OWN_ENVIRONMENT}."
            )
        return

    if origin and "site-packages" in origin.parts:
        message = (
            f"{origin.parent if folders else origin}: another package named `embeddings` hides "
            f"this project's own; run `pip uninstall embeddings`, or {OWN_ENVIRONMENT}"
        )
    elif origin or folders:
        message = (
            f"{folders[0] if folders else origin}: hides this project's own package "
            "`embeddings`; rename it, or work in another folder"
        )
    else:
        message = f"this project's package `embeddings` is missing; {OWN_ENVIRONMENT}"
    if sys.argv and Path(sys.argv[0]).name in COMMANDS:
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
    raise ImportError(message, name="embeddings")


def embeddings_command() -> None:
    """Start the command `embeddings`. A hidden package could not make this check itself."""
    require_our_embeddings()
    import_module("embeddings.cli").main()
