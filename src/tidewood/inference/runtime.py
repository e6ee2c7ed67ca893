"""Choose the device and the runtime, and prove that they work before mapping starts."""

import importlib.util
import os
import platform
from typing import Literal, Protocol

import numpy as np

from tidewood import feedback
from tidewood.cores import available_cores
from tidewood.errors import TidewoodError
from tidewood.inference.model import Model
from tidewood.language import translated

Device = Literal["auto", "cpu", "gpu"]

# Each tile in flight holds its own activations, so more cores share tiles rather than add them.
MOST_WORKERS = 4


class Runtime(Protocol):
    """`workers` threads may call `run` at once, each with up to `batch_size` tiles."""

    description: str
    workers: int
    batch_size: int

    def run(self, batch: np.ndarray) -> np.ndarray: ...


def open_runtime(
    model: Model, device: Device = "auto", threads: int | None = None, exact: bool = False
) -> Runtime:
    """`exact` runs the float32 network on ONNX Runtime, as the reference for the faster paths."""
    threads = threads or available_cores()
    workers = min(threads, MOST_WORKERS)
    segments = model.card.kind == "segmentation"
    if segments and device != "cpu" and (gpu := _open_gpu(model, device == "gpu", exact)):
        return gpu
    int8 = segments and not exact and "ranges" in model.card.quantisation
    if segments and not exact and _openvino_suits():
        from tidewood.inference.openvino_runtime import OpenVinoRuntime

        try:
            return OpenVinoRuntime(model, "int8" if int8 else "float32", workers, threads)
        except (ImportError, OSError, RuntimeError) as error:
            feedback.warn(
                "OpenVINO did not start ({reason}), so the slower ONNX Runtime is used.",
                reason=_last_line(error),
            )
    from tidewood.inference.onnx_runtime import OnnxRuntime

    return OnnxRuntime(model, "int8" if int8 else "float32", workers=workers, threads=threads)


def _openvino_suits() -> bool:
    return (
        os.environ.get("TIDEWOOD_RUNTIME") != "onnxruntime"
        and platform.machine().lower() in ("x86_64", "amd64")
        and importlib.util.find_spec("openvino") is not None
    )


def _open_gpu(model: Model, required: bool, exact: bool) -> Runtime | None:
    from tidewood.inference.onnx_runtime import OnnxRuntime, installed_gpu_providers

    reason = translated("the installed ONNX Runtime has no GPU support")
    for provider in installed_gpu_providers():
        try:
            runtime = OnnxRuntime(model, "float32" if exact else "float16", provider)
            _check_against_cpu(runtime, OnnxRuntime(model, "float32"), model)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            reason = _last_line(error)
            if not required:
                feedback.warn("The GPU does not work ({reason}), so it is not used.", reason=reason)
        else:
            return runtime
    if required:
        raise TidewoodError(
            "No working GPU was found ({reason}); set the device to auto or cpu.", reason=reason
        )
    return None


def _check_against_cpu(gpu: Runtime, cpu: Runtime, model: Model) -> None:
    """A broken driver can give a blank map with no error, so one tile is run on both."""
    card = model.card
    typical = np.array(card.statistics["median"], np.float32).reshape(1, -1, 1, 1)
    shape = (1, len(card.bands), card.tile_size, card.tile_size)
    tile = typical * np.random.default_rng(0).uniform(0.8, 1.2, shape).astype(np.float32)
    if not np.abs(gpu.run(tile) - cpu.run(tile)).mean() < 0.02:
        raise RuntimeError("its test tile differs from the CPU's")


def _last_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:200]
