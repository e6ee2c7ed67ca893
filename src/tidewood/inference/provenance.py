"""The record of how a map was made, which is stored in its rasters."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tidewood.imagery import ImageSource, Scene
from tidewood.inference.jobs import MapSettings
from tidewood.inference.model import SHIPPED, Model
from tidewood.vectors import VectorSource, read_features


def provenance(
    scene: Scene, source: ImageSource, model: Model, settings: MapSettings, device: str
) -> dict[str, Any]:
    card = asdict(model.card)
    del card["statistics"]
    card["quantisation"].pop("ranges", None)
    files = [*scene.files, *([settings.area.path] if settings.area else [])]
    return {
        "command": _command(source, model, settings),
        "model": {"name": model.card.name, "sha256": model.sha256, "card": card},
        "inputs": [{"path": absolute(source.path), **scene.description}],
        "files": {absolute(path): size_and_time(path) for path in files},
        "settings": {
            "device": device,
            "area": settings.area and str(settings.area),
            "area_sha256": settings.area and _outline_digest(settings.area),
            "min_patch_hectares": settings.min_patch_hectares,
        },
    }


def fingerprint(record: dict[str, Any]) -> str:
    """Equal for two runs only if their files, model and settings are."""
    return hashlib.sha256(json.dumps(record, sort_keys=True, default=str).encode()).hexdigest()


def _outline_digest(area: VectorSource) -> str:
    """A GeoPackage that is open in QGIS keeps saved edits in a log, so its date says nothing."""
    features = read_features(area)
    shapes = b"".join(features.geometry.dropna().to_wkb())
    return hashlib.sha256(features.crs.to_wkt().encode() + shapes).hexdigest()


def _command(source: ImageSource, model: Model, settings: MapSettings) -> list[str]:
    """The command that makes the same map."""
    options = {name: value for name, value in vars(source).items() if name != "path"} | {
        "bands": ",".join(f"{name}={number}" for name, number in source.bands.items()) or None,
        "height": source.height and absolute(source.height),
        "model": settings.model if settings.model in SHIPPED else absolute(model.path),
        "area": settings.area and absolute(settings.area.path) + settings.area.layer_suffix,
        "min_patch": settings.min_patch_hectares or None,
        "exact": settings.exact,
        "trust_imagery": settings.trust_imagery,
    }
    flags = [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]
    return ["tidewood", "map", absolute(source.path), *flags, "-o", "map.tif"]


def absolute(path: str | Path) -> str:
    """GDAL's own connection strings are not paths, and stay as they are."""
    return os.path.abspath(path) if os.path.exists(path) else str(path)


def size_and_time(path: str | Path) -> list[int] | None:
    return [os.stat(path).st_size, os.stat(path).st_mtime_ns] if os.path.exists(path) else None
