"""Sentinel-2 items shaped like Earth Search's, with their files, for `imagery_catalogue`."""

import json
from pathlib import Path

import numpy as np
from rasterio.transform import array_bounds
from rasterio.warp import transform_bounds

from benchmarks.imagery_forms import Original

KEYS = {"blue": "B02", "green": "B03", "red": "B04", "nir": "B08", "swir16": "B11", "swir22": "B12"}
COLLECTION = "sentinel-2-c1-l2a"


def write_item(
    scene: Original,
    folder: Path,
    day: str,
    tile: str = "17MNS",
    classes: np.ndarray | None = None,
    collection: str = COLLECTION,
    shifted: bool = True,
    block: int = 256,
    **properties: object,
) -> dict:
    """swir22 repeats swir16. The metadata asks for the offset whether or not it is `shifted`."""
    name = f"S2A_T{tile}_{day.replace('-', '')}T153621_L2A"
    counts = scene.shifted if shifted else scene.counts
    classes = scene.classes if classes is None else classes
    assets = {}
    for (key, band), plane in zip(
        (*KEYS.items(), ("scl", "SCL")), (*counts, counts[4], classes), strict=True
    ):
        metres = 10 if band < "B11" else 20
        path = Path(collection, name, f"{band}.tif")
        layout = {"blockxsize": block, "blockysize": block, "predictor": 2, "nodata": 0}
        scene.write(folder / path, plane, None, coarser=metres // 10, **layout)
        stated = {"nodata": 0, "data_type": plane.dtype.name, "spatial_resolution": metres}
        assets[f"{key}-jp2"] = {"href": f"s3://sentinel-s2-l2a/{band}.jp2", "type": "image/jp2"}
        assets[key] = {
            "href": f"{{root}}/{path.as_posix()}",
            "type": "image/tiff; application=geotiff; profile=cloud-optimized",
            "raster:bands": [stated if key == "scl" else {**stated, "scale": 1e-4, "offset": -0.1}],
            "gsd": metres,
        }
    box = transform_bounds(scene.crs, "EPSG:4326", *array_bounds(*classes.shape, scene.transform))
    west, south, east, north = box
    spans = [(west, east)] if west < east else [(west, 180), (-180, east)]
    rings = [[[[w, south], [e, south], [e, north], [w, north], [w, south]]] for w, e in spans]
    item = {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "bbox": box,
        "geometry": {"type": "MultiPolygon", "coordinates": rings},
        "properties": {
            "datetime": f"{day}T15:43:07.000000Z",
            "platform": "sentinel-2a",
            "eo:cloud_cover": 100 * float(np.isin(classes, (8, 9)).mean()),
            "proj:epsg": scene.crs.to_epsg(),
            "grid:code": f"MGRS-{tile}",
            "s2:processing_baseline": "05.10",
            **properties,
        },
        "assets": assets,
        "links": [],
    }
    (folder / collection / name / "item.json").write_text(json.dumps(item))
    return item
