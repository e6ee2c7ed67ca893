"""Where the cores go: to GDAL's compression and to whole tiles, not to BLAS."""

from collections.abc import Iterator
from contextlib import contextmanager

import rasterio
from threadpoolctl import threadpool_limits

from tidewood.cores import available_cores


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    # On matrices this small, BLAS's own threads cost more than they save.
    with rasterio.Env(GDAL_NUM_THREADS=threads or available_cores()), threadpool_limits(1):
        yield
