"""What a killed run needs in order to go on, in a folder beside its output."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from tidewood import __version__
from tidewood.training.models import Origin


class Checkpoints:
    """Files are named after all that decides the result, so a changed run never picks them up."""

    def __init__(self, output: Path, *identity: object) -> None:
        self._folder = output.with_name(f"{output.name}.checkpoint")
        self._key = hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:16]

    def load(self, name: str) -> dict[str, Any] | None:
        path = self._path(name)
        return torch.load(path, "cpu", weights_only=True) if path.exists() else None

    def save(self, name: str, state: dict[str, Any]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._path(f"{name}-partial")
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._path(name))

    def forget(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def clear(self) -> None:
        """Once the output is whole. Leftovers of other runs to the same output go too."""
        for path in self._folder.glob("*.pt"):
            path.unlink()
        with suppress(OSError):
            self._folder.rmdir()

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._key}-{name}.pt"


def run_checkpoints(output: Path, origin: Origin, *data: object) -> Checkpoints:
    base = origin.base and origin.base.sha256
    return Checkpoints(output, __version__, origin.recipe.settings(), origin.tile_size, base, *data)
