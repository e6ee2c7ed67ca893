"""What a map records of the files that it was made from."""

import os

from tidewood.imagery import ImageSource
from tidewood.measure.maps import Map


def imagery_of(source: Map, given: str | None) -> ImageSource | None:
    """The imagery given, or else that which the map was made from, if it is still there."""
    made_from = source.provenance.get("inputs", [{}])[0].get("path", "")
    if given and os.path.abspath(given) != made_from:
        return ImageSource(given, keep_clouds=True)
    if not given and not (os.path.exists(made_from) and unchanged_inputs(source)):
        return None
    # What the imagery's files leave out was said when it was mapped.
    said = dict(word.partition("=")[::2] for word in source.provenance.get("command", []))
    bands = [entry.split("=") for entry in said.get("--bands", "").split(",") if entry]
    return ImageSource(
        made_from,
        bands={name: int(number) for name, number in bands},
        crs=said.get("--crs"),
        nodata=float(said["--nodata"]) if "--nodata" in said else None,
        sensor=said.get("--sensor"),
        keep_clouds=True,
    )


def unchanged_inputs(source: Map) -> list[str]:
    """The files that a map was made from, or none if any has gone or has another size."""
    recorded = {
        path: stamp[0] for path, stamp in source.provenance.get("files", {}).items() if stamp
    }
    unchanged = all(
        os.path.exists(p) and os.path.getsize(p) == size for p, size in recorded.items()
    )
    return list(recorded) if unchanged else []
