"""Read anyone's vector layer, in the CRS where it is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rasterio.crs import CRS

from tidewood.errors import TidewoodError

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

# Straight edges bend when they are reprojected, so long ones are cut first.
LONGEST_EDGE_METRES = 250.0
METRES_PER_DEGREE = 111_320.0


@dataclass(frozen=True)
class VectorSource:
    path: Path
    layer: str | None = None

    @classmethod
    def parse(cls, text: str | Path) -> "VectorSource":
        """A path, or QGIS's `path|layername=NAME`."""
        path, _, layer = str(text).partition("|layername=")
        return cls(Path(path), layer or None)

    @property
    def layer_suffix(self) -> str:
        return f"|layername={self.layer}" if self.layer else ""

    def __str__(self) -> str:
        return f"{self.path}{self.layer_suffix}"


def check_vector_path(path: Path) -> None:
    """pyogrio takes some characters for parts of a URI, and would use another file."""
    from pyogrio.util import vsi_path

    if not vsi_path(path).endswith(str(path)):
        raise TidewoodError(
            "The vector library cannot use the path {path}; take ! ; ? and # out of its names.",
            path=path,
        )


def read_features(source: VectorSource) -> "GeoDataFrame":
    """Every feature of a layer, in the layer's own CRS."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    check_vector_path(source.path)
    try:
        layers = [name for name, geometry in pyogrio.list_layers(source.path) if geometry]
        if not layers:
            raise DataLayerError
        if source.layer is None and len(layers) > 1:
            raise TidewoodError(
                "{path} holds several layers ({layers}); add |layername=NAME to its path.",
                path=source.path,
                layers=", ".join(layers),
            )
        features = pyogrio.read_dataframe(
            source.path, layer=source.layer or layers[0], force_2d=True, on_invalid="fix"
        )
    except (DataSourceError, DataLayerError) as error:
        raise TidewoodError(
            "{path} cannot be read as a vector layer; check the path and the layer's name.",
            path=source,
        ) from error
    if features.crs is None:
        raise TidewoodError(
            "{path} has no coordinate reference system; assign one in QGIS and save the layer.",
            path=source,
        )
    return features


@contextmanager
def writing_features(path: Path) -> Iterator[None]:
    """OGR reports a full disk only as a failed transaction."""
    from pyogrio.errors import DataLayerError, DataSourceError

    check_vector_path(path)
    try:
        yield
    except (DataSourceError, DataLayerError) as error:
        raise TidewoodError(
            "{name} could not be written in full; free some disk space and run again.",
            name=path.name,
        ) from error


def read_polygons(source: VectorSource, crs: CRS) -> "GeoDataFrame":
    """The layer's polygons, repaired and in `crs`. Features with no area have empty geometry."""
    features = read_features(source)
    repaired = features.geometry.make_valid(method="structure", keep_collapsed=False)
    if not repaired.geom_type.isin(["Polygon", "MultiPolygon"]).any():
        raise TidewoodError("{path} holds no polygons; choose a polygon layer.", path=source)
    if not features.crs.equals(crs.to_wkt()):
        unit = features.crs.axis_info[0].unit_conversion_factor
        metres_per_unit = METRES_PER_DEGREE if features.crs.is_geographic else unit
        repaired = repaired.segmentize(LONGEST_EDGE_METRES / metres_per_unit).to_crs(crs.to_wkt())
    return features.set_geometry(repaired)
