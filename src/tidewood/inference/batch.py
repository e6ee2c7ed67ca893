"""Map many images into one folder. A rerun skips finished maps, and a bad image stops no other."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rasterio

from tidewood import feedback
from tidewood.cache import cache_folder, store
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource, open_scene
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.mapping import Mapper
from tidewood.inference.provenance import absolute, fingerprint, provenance, size_and_time
from tidewood.language import translated
from tidewood.measure.pages import cautions
from tidewood.measure.tables import Table, write_table
from tidewood.outputs import staged_outputs
from tidewood.rasters import read_provenance
from tidewood.vectors import read_features

TABLE_NAME = "hectares.csv"


def map_images(
    sources: Sequence[ImageSource], folders: MapOutputs, settings: MapSettings
) -> dict[str, Any]:
    """Each of `folders` gets one file an image; the class rasters' also gets the table."""
    mapper = Mapper(settings)
    names = mapper.model.card.classes
    outputs = _output_paths(sources, folders)
    # A fault that every image would meet must not replace a good table with errors.
    mapper.device()
    if settings.area:
        read_features(settings.area)
    rows, failed = [], []
    for index, (source, paths) in enumerate(zip(sources, outputs, strict=True)):
        feedback.info(
            "Image {n} of {count}: {path}", n=index + 1, count=len(sources), path=source.path
        )
        try:
            with feedback.stage(index / len(sources), (index + 1) / len(sources)):
                result = _map_unless_done(mapper, source, paths)
        except Exception as error:  # Whatever is wrong with one image, the rest are mapped.
            feedback.warn("{path} was not mapped: {reason}", path=source.path, reason=str(error))
            failed.append(str(source.path))
            rows.append([str(source.path), None, *[None] * len(names), None, None, str(error)])
        else:
            hectares = [*result["class_hectares"].values(), result["unobserved_hectares"]]
            warnings = " ".join(result["warnings"]) or None
            rows.append([str(source.path), paths.classes.name, *hectares, warnings, None])
    table = folders.classes / TABLE_NAME
    columns = [
        "image",
        "map",
        *(f"{name}_hectares" for name in names),
        "unobserved_hectares",
        "warnings",
        "error",
    ]
    with staged_outputs() as staging:
        write_table(staging.path(table), Table(columns, rows))
    if failed:
        raise TidewoodError(
            "{failed} of {count} images could not be mapped; {table} gives the reasons, and the "
            "hectares of the others.",
            failed=len(failed),
            count=len(sources),
            table=table,
        )
    return {
        "summary": translated(
            "Mapped {count} images; hectares are in {table}", count=len(sources), table=table
        ),
        "table": str(table),
        "maps": [str(paths.classes) for paths in outputs],
    }


def _output_paths(sources: Sequence[ImageSource], folders: MapOutputs) -> list[MapOutputs]:
    for folder in vars(folders).values():
        if folder and folder.suffix.lower() in (".tif", ".tiff", ".gpkg", ".shp"):
            raise TidewoodError(
                "With several images each output is a folder, not a file such as {name}.",
                name=folder.name,
            )
    paths = [Path(source.path).resolve() for source in sources]
    # 2021/estuary.tif and 2025/estuary.tif are told apart by their folders.
    names = [(path.parent.name, path.name if path.is_dir() else path.stem) for path in paths]
    uses = Counter(name.casefold() for _, name in names)
    stems = [name if uses[name.casefold()] == 1 else f"{folder}_{name}" for folder, name in names]
    [(commonest, count)] = Counter(stem.casefold() for stem in stems).most_common(1)
    if count > 1:
        raise TidewoodError(
            "Two images would both be mapped as {name}; rename one or map it on its own.",
            name=commonest,
        )
    return [
        MapOutputs(
            folders.classes / f"{stem}_map.tif",
            folders.probability and folders.probability / f"{stem}_probability.tif",
            folders.polygons and folders.polygons / f"{stem}_patches.gpkg",
        )
        for stem in stems
    ]


def _map_unless_done(mapper: Mapper, source: ImageSource, paths: MapOutputs) -> dict[str, Any]:
    """A receipt in the cache ties a result to its inputs, settings and untouched outputs."""
    card = mapper.model.card
    with open_scene(source, card.bands, card.units, log=False) as scene:
        job = provenance(scene, source, mapper.model, mapper.settings, device="")

    def receipt() -> Path:
        written = {
            str(path.resolve()): size_and_time(path) for path in vars(paths).values() if path
        }
        return cache_folder() / "finished" / f"{fingerprint({**job, 'outputs': written})}.json"

    if receipt().is_file():
        feedback.info("{path} is up to date.", path=paths.classes)
        return dict(json.loads(receipt().read_bytes()))
    _check_own_map(paths.classes, source)
    with cautions() as heard:
        result = mapper.map(source, paths)
    result["warnings"] = [caution.text for caution in heard]
    store(receipt(), json.dumps(result).encode())
    return result


def _check_own_map(path: Path, source: ImageSource) -> None:
    """The user did not choose this name, so only an earlier map of the same image is replaced."""
    if not path.exists():
        return
    with rasterio.open(path) as dataset:
        mapped = [entry["path"] for entry in read_provenance(dataset).get("inputs", [])]
    if mapped != [absolute(source.path)]:
        raise TidewoodError(
            "{path} exists and is not a map of this image; move it or choose another folder.",
            path=path,
        )
