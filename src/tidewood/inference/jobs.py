"""What one mapping run is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from tidewood.inference.model import DEFAULT_MODEL
from tidewood.inference.runtime import Device
from tidewood.vectors import VectorSource


@dataclass(frozen=True)
class MapSettings:
    model: str | Path = DEFAULT_MODEL
    area: VectorSource | None = None
    min_patch_hectares: float = 0.0
    device: Device = "auto"
    threads: int | None = None
    exact: bool = False
    trust_imagery: bool = False
    cluster: str | None = None


@dataclass(frozen=True)
class MapOutputs:
    classes: Path
    probability: Path | None = None
    polygons: Path | None = None
