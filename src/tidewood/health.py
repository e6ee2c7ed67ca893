"""Try each part of the installation, and name the remedy for each that fails."""

import importlib
import importlib.util
import platform
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from tidewood import __version__, feedback
from tidewood.errors import TidewoodError
from tidewood.language import translated

if TYPE_CHECKING:
    from tidewood.inference.runtime import Device

LIBRARIES = (
    *("numpy", "rasterio", "pyproj", "shapely", "pyogrio", "pandas", "geopandas", "scipy"),
    *("sklearn", "matplotlib", "jinja2", "openpyxl", "defusedxml", "platformdirs", "psutil"),
    *("pystac_client", "onnx", "onnxruntime", "ssl", "sqlite3"),
)
TIMED_SECONDS = 0.3


def check_engine(device: "Device" = "auto", threads: int | None = None) -> dict[str, Any]:
    feedback.info(
        "Tidewood {version} on Python {python} ({path}), {system}.",
        version=__version__,
        python=platform.python_version(),
        path=sys.executable,
        system=platform.platform(),
    )
    with feedback.stage(0, 0.5):
        versions = _library_versions()
    versions |= _check_gdal()
    feedback.info("Libraries: {versions}.", versions=", ".join(map(" ".join, versions.items())))
    _check_cache()

    from tidewood.inference.model import DEFAULT_MODEL, SHIPPED

    devices, speeds = {}, {}
    for count, name in enumerate(SHIPPED, 1):
        devices[name], speeds[name] = _time_model(name, device, threads)
        feedback.progress(0.5 + 0.4 * count / len(SHIPPED))
    if device == "auto":
        _mention_unused_gpu()
    training = _training_device()
    feedback.progress(1)
    return {
        "summary": translated("The engine works, on {device}.", device=devices[DEFAULT_MODEL]),
        "versions": {"tidewood": __version__, "python": platform.python_version(), **versions},
        "device": devices[DEFAULT_MODEL],
        "megapixels_per_second": speeds,
        "training_device": training,
    }


def _library_versions() -> dict[str, str]:
    versions, broken = {}, []
    for count, name in enumerate(LIBRARIES, 1):
        try:
            if version := getattr(importlib.import_module(name), "__version__", None):
                versions[name] = version
        except Exception as error:  # A binary mismatch raises ValueError, among others.
            feedback.warn("{name} cannot be loaded: {reason}", name=name, reason=error)
            broken.append((name, str(error)))
        feedback.progress(count / len(LIBRARIES))
    names = ", ".join(name for name, _ in broken)
    if any("DLL" in reason for _, reason in broken):
        raise TidewoodError(
            "Windows cannot load {names}; install the latest Microsoft Visual C++ Redistributable "
            "(x64), then run Set up engine again.",
            names=names,
        )
    if broken:
        raise TidewoodError(
            "Libraries are missing or damaged ({names}); run Set up engine again, or reinstall "
            "them with pip.",
            names=names,
        )
    return versions


def _check_gdal() -> dict[str, str]:
    import rasterio
    from rasterio.errors import CRSError

    with rasterio.Env() as gdal:
        drivers = gdal.drivers()
        try:
            rasterio.CRS.from_epsg(32617)
        except CRSError as error:
            raise TidewoodError(
                "The database of coordinate systems cannot be read ({reason}); unset PROJ_LIB and "
                "PROJ_DATA, which point at another program's.",
                reason=error,
            ) from error
    if "JP2OpenJPEG" not in drivers:
        feedback.warn(
            "This GDAL cannot read JPEG 2000, as in Sentinel-2 downloads; run Set up engine to get "
            "one that can."
        )
    return {"GDAL": rasterio.__gdal_version__, "PROJ": rasterio.__proj_version__}


def _check_cache() -> None:
    from tidewood.cache import cache_folder

    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError:
        feedback.warn(
            "The cache {path} cannot be written, so every run starts slowly; set TIDEWOOD_CACHE to "
            "a folder that can.",
            path=cache_folder(),
        )


def _time_model(name: str, device: "Device", threads: int | None) -> tuple[str, float]:
    """The device that ran, and its megapixels a second."""
    import numpy as np

    from tidewood.inference.model import open_model
    from tidewood.inference.runtime import open_runtime

    model = open_model(name)
    runtime, card = open_runtime(model, device, threads), model.card
    typical = np.array(card.statistics["median"], np.float32).reshape(1, -1, 1, 1)
    batch = np.tile(typical, (runtime.batch_size, 1, card.tile_size, card.tile_size))
    with ThreadPoolExecutor(runtime.workers) as pool:
        # The first round allocates memory, and is not timed.
        outputs = list(pool.map(runtime.run, [batch] * runtime.workers))
        start, tiles = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < TIMED_SECONDS:
            tiles += sum(map(len, pool.map(runtime.run, [batch] * runtime.workers)))
    if not np.allclose(outputs[0].sum(axis=1), 1, atol=0.02):
        raise TidewoodError(
            "The model {name} gives no valid probabilities on {device}; choose another device, or "
            "run Set up engine again.",
            name=name,
            device=runtime.description,
        )
    speed = tiles * card.tile_size**2 / seconds / 1e6
    feedback.info(
        "The model {name} ran on {device}: {speed:.2f} megapixels a second.",
        name=name,
        device=runtime.description,
        speed=speed,
    )
    return runtime.description, speed


def _mention_unused_gpu() -> None:
    from tidewood.inference.onnx_runtime import installed_gpu_providers

    if shutil.which("nvidia-smi") and not installed_gpu_providers():
        feedback.info(
            "This computer has an NVIDIA driver; to map on its GPU, run Set up engine with that "
            "option ticked."
        )


def _training_device() -> str | None:
    if importlib.util.find_spec("torch") is None:
        feedback.info("Training is not installed; to add it, run Set up engine with that option.")
        return None
    try:
        from tidewood.training.device import choose_device
    except (ImportError, OSError) as error:
        feedback.warn(
            "PyTorch cannot be loaded ({reason}), so only training will fail; run Set up engine "
            "again.",
            reason=error,
        )
        return None
    return choose_device().description
