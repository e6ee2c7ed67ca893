"""A raster with rational polynomial coefficients (RPCs) as a virtual raster on a map grid."""

import math
import os
from html import escape

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.io import DatasetReader
from rasterio.transform import RPCTransformer
from rasterio.warp import transform as transform_points

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import DEGREES, display_name, open_raster, utm_at
from tidewood.imagery.resampling import footprint

# In source pixels: GDAL interpolates between exact positions as long as it errs by less.
_TOLERANCE = 0.05
# Metres around the footprint at sea level, for the hills that an elevation model shifts.
_RELIEF_MARGIN = 500


def map_grid(dataset: DatasetReader, pixel_size: float, elevation: float | str) -> Grid:
    """The image's footprint in its UTM zone, on multiples of `pixel_size`."""
    steps = np.linspace(0, 1, 5)
    columns, rows = np.meshgrid(steps * dataset.width, steps * dataset.height)
    has_model = isinstance(elevation, str)
    heights = np.full(rows.size, 0 if has_model else elevation, float)
    with RPCTransformer(dataset.rpcs) as transformer:
        longitudes, latitudes = transformer.xy(rows.ravel(), columns.ravel(), heights, "ul")
    crs = utm_at(dataset.rpcs.long_off, dataset.rpcs.lat_off)
    xs, ys = transform_points(DEGREES, crs, longitudes, latitudes)
    margin = _RELIEF_MARGIN if has_model else 0
    left, bottom = (math.floor((min(values) - margin) / pixel_size) for values in (xs, ys))
    right, top = (math.ceil((max(values) + margin) / pixel_size) for values in (xs, ys))
    transform = Affine.scale(pixel_size, -pixel_size) @ Affine.translation(left, -top)
    grid = Grid(crs, transform, right - left, top - bottom)
    if isinstance(elevation, str):
        _check_covers(elevation, grid)
    return grid


def orthorectified(dataset: DatasetReader, grid: Grid, elevation: float | str) -> str:
    """What GDAL opens. `elevation` is a raster, or one height, in metres above the ellipsoid."""
    # rasterio's WarpedVRT cannot be given RPCs, so the warp is spelled out.
    kind = typename_fwd[dtype_rev[dataset.dtypes[0]]]
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{index}" subClass="VRTWarpedRasterBand">'
        "<NoDataValue>0</NoDataValue></VRTRasterBand>"
        for index in dataset.indexes
    )
    mappings = "".join(
        f'<BandMapping src="{index}" dst="{index}"><SrcNoDataReal>0</SrcNoDataReal>'
        "<DstNoDataReal>0</DstNoDataReal></BandMapping>"
        for index in dataset.indexes
    )
    forward = ",".join(map(repr, grid.transform.to_gdal()))
    return (
        f'<VRTDataset rasterXSize="{grid.width}" rasterYSize="{grid.height}" '
        f'subClass="VRTWarpedDataset"><SRS>{escape(grid.crs.to_wkt())}</SRS>'
        f"<GeoTransform>{forward}</GeoTransform>{bands}"
        "<BlockXSize>256</BlockXSize><BlockYSize>256</BlockYSize>"
        f"<GDALWarpOptions><ResampleAlg>Cubic</ResampleAlg><WorkingDataType>{kind}"
        '</WorkingDataType><Option name="INIT_DEST">NO_DATA</Option>'
        # Left to itself, GDAL widens the kernel for a turned image, which blurs it.
        '<Option name="XSCALE">1</Option><Option name="YSCALE">1</Option>'
        f"<SourceDataset>{escape(dataset.name)}</SourceDataset>"
        f"<Transformer><ApproxTransformer><MaxError>{_TOLERANCE}</MaxError><BaseTransformer>"
        f"<GenImgProjTransformer>{_rpc_transformer(dataset, elevation)}"
        f"<DstGeoTransform>{forward}</DstGeoTransform>{_from_degrees(grid.crs)}"
        "</GenImgProjTransformer></BaseTransformer></ApproxTransformer></Transformer>"
        f"<BandList>{mappings}</BandList></GDALWarpOptions></VRTDataset>"
    )


def _rpc_transformer(dataset: DatasetReader, elevation: float | str) -> str:
    items = "".join(
        f'<MDI key="{escape(key)}">{escape(value)}</MDI>'
        for key, value in dataset.tags(ns="RPC").items()
    )
    if isinstance(elevation, str):
        # Elevation models leave out the sea.
        path = escape(os.path.abspath(elevation))
        height = f"<DEMPath>{path}</DEMPath><DEMMissingValue>0</DEMMissingValue>"
    else:
        height = f"<HeightOffset>{elevation!r}</HeightOffset>"
    return (
        f"<SrcRPCTransformer><RPCTransformer>{height}<Metadata>{items}</Metadata>"
        "</RPCTransformer></SrcRPCTransformer>"
    )


def _from_degrees(crs: CRS) -> str:
    return (
        "<ReprojectTransformer><ReprojectionTransformer>"
        f"<SourceSRS>{escape(DEGREES.to_wkt())}</SourceSRS>"
        f"<TargetSRS>{escape(crs.to_wkt())}</TargetSRS>"
        "</ReprojectionTransformer></ReprojectTransformer>"
    )


def _check_covers(elevation: str, grid: Grid) -> None:
    with open_raster(elevation) as model:
        if not footprint(grid, Grid.of(model)):
            raise TidewoodError(
                "The elevation model {name} does not overlap the imagery; choose one of the same "
                "place, or give one height in metres as --elevation.",
                name=display_name(elevation),
            )
