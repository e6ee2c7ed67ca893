"""Match the bands that a model or a command asks for with those of a product."""

from collections.abc import Sequence
from dataclasses import replace

from tidewood.errors import TidewoodError
from tidewood.imagery import names
from tidewood.imagery.product import Band, Product
from tidewood.imagery.source import ImageSource


def named_bands(product: Product, source: ImageSource) -> list[Band]:
    """The product's bands, with the user's names in place of its own."""
    if not source.bands:
        return product.bands
    if len({band.raster for band in product.bands if band.name != names.HEIGHT}) > 1:
        raise TidewoodError(
            "{name} has a file for each band, so band numbers mean nothing; leave out --bands.",
            name=product.name,
        )
    by_number = {band.index: band for band in reversed(product.bands)}
    given = {}
    for name, number in source.bands.items():
        if number not in by_number:
            raise TidewoodError(
                "{name} has no band {number}, which was given for {band}; correct --bands.",
                name=product.name,
                number=number,
                band=name,
            )
        if number in given:
            raise TidewoodError(
                "Band {number} was given for two names; give each its own band in --bands.",
                number=number,
            )
        given[number] = replace(by_number[number], name=_spelled(name))
    taken = {band.name for band in given.values()}
    return [
        given[band.index]
        if band.index in given and band is by_number[band.index]
        else replace(band, name=f"band{band.index}" if band.name in taken else band.name)
        for band in product.bands
    ]


def select(available: Sequence[Band], wanted: Sequence[str], product: Product) -> list[Band]:
    found = {name: _matches(available, name) for name in wanted}
    # Landsat's only near-infrared band is called nir08 in STAC catalogues, and Sentinel-2's 20 m
    # products have the narrow band alone.
    if found.get("nir") == [] and "nir08" not in found:
        found["nir"] = [replace(band, name="nir") for band in _matches(available, "nir08")]
    missing = [name for name, bands in found.items() if not bands]
    if missing == [names.HEIGHT]:
        raise TidewoodError(
            "The model needs height as well as {name}; give a height raster (--height).",
            name=product.name,
        )
    if missing:
        raise _missing(available, missing, wanted, product)
    for name, bands in found.items():
        if len(bands) > 1:
            raise TidewoodError(
                "{name} has several bands that could be {band} ({labels}); choose with --bands.",
                name=product.name,
                band=name,
                labels=", ".join(band.label for band in bands),
            )
    return [found[name][0] for name in wanted]


def others_among(
    available: Sequence[Band], chosen: Sequence[Band], wanted: Sequence[str]
) -> list[Band]:
    """Those of the `wanted` bands that are not chosen yet, and that the product clearly has."""
    found = (_matches(available, name) for name in wanted if not _matches(chosen, name))
    return [bands[0] for bands in found if len(bands) == 1]


def _spelled(name: str) -> str:
    # In "band4", the number is a position in the file and not one of Sentinel-2's.
    return name if name.startswith("band") else names.canonical(name) or names.plain(name)


def _matches(available: Sequence[Band], name: str) -> list[Band]:
    for candidate in (name, _spelled(name)):
        if bands := [band for band in available if band.name == candidate]:
            return bands
    return []


def _missing(
    available: Sequence[Band], missing: list[str], wanted: Sequence[str], product: Product
) -> TidewoodError:
    values = {
        "name": product.name,
        "missing": ", ".join(missing),
        "labels": ", ".join(band.label for band in available) or "none",
        "example": ",".join(f"{name}={number}" for number, name in enumerate(wanted, 1)),
    }
    if not product.sensor and any(names.has_words(b.label, r"b\d+") for b in available):
        lacking = min((_lacking(available, missing, sensor) for sensor in names.NUMBERING), key=len)
        if not lacking:
            return TidewoodError(
                "The band numbers in {name} ({labels}) mean different things on different "
                "satellites, so {missing} cannot be found; set --sensor, or --bands as in "
                "{example}.",
                **values,
            )
        values["missing"] = ", ".join(lacking)
    return TidewoodError(
        "{name} has no band named {missing} (its bands: {labels}); use imagery that has them, or "
        "if it does, give their numbers with --bands, as in {example}.",
        **values,
    )


def _lacking(available: Sequence[Band], missing: list[str], sensor: str) -> list[str]:
    """The spectral bands that would still be missing if the numbers were this sensor's."""
    given = {names.HEIGHT, *(names.canonical(band.label, sensor) for band in available)}
    return [name for name in missing if name not in given]
