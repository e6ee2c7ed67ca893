"""The user's cache folder. Everything in it can be deleted, and is then made again."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from tidewood import __version__


def cache_folder() -> Path:
    root = os.environ.get("TIDEWOOD_CACHE") or user_cache_path("tidewood", appauthor=False)
    return Path(root) / __version__


def store(path: Path, content: bytes) -> None:
    """Write atomically, since two runs may share the cache. A full cache only costs time."""
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
