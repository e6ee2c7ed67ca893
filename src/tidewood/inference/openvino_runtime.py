"""Run a model on OpenVINO, whose int8 kernels are the fastest on x86 CPUs."""

import hashlib
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from tidewood.cache import cache_folder, store
from tidewood.inference.model import Model

if TYPE_CHECKING:
    from tidewood.inference.graphs import Precision

_FIRST_CALL = threading.Lock()


class OpenVinoRuntime:
    batch_size = 1

    def __init__(self, model: Model, precision: "Precision", workers: int, threads: int) -> None:
        # OpenVINO imports its model converter if it can, and that reports the import to Intel.
        sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
        import openvino

        settings = {
            "NUM_STREAMS": str(workers),
            "INFERENCE_NUM_THREADS": str(threads),
            # The default is bf16 on some CPUs, which would make hectares depend on the laptop.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": "NO",
        }
        self._compiled = _compile(openvino.Core(), model, precision, settings)
        self._local = threading.local()
        self.workers = workers
        self.description = f"CPU, OpenVINO {openvino.__version__.split('-')[0]}, {precision}"
        # OpenVINO's binding deadlocks if two threads make a process's first call at once.
        size = model.card.tile_size
        with _FIRST_CALL:
            self.run(np.ones((1, len(model.card.bands), size, size), np.float32))
        del self._local.request

    def run(self, batch: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        request = self._local.request
        tiles = [request.infer(tile[None], share_inputs=True)[0] for tile in batch]
        return tiles[0] if len(tiles) == 1 else np.concatenate(tiles)


def _compile(core: Any, model: Model, precision: "Precision", settings: dict[str, str]) -> Any:
    machine = (
        core.get_versions("CPU")["CPU"].build_number,
        core.get_property("CPU", "FULL_DEVICE_NAME"),
    )
    key = hashlib.sha256(repr((machine, settings)).encode()).hexdigest()[:16]
    path = cache_folder() / f"{model.sha256}-{precision}-{key}.openvino"
    with suppress(OSError, RuntimeError):  # Absent or damaged: compile again.
        return core.import_model(path.read_bytes(), "CPU", settings)
    from tidewood.inference.graphs import derive

    card = model.card
    graph = derive(model.content, precision, card.quantisation.get("ranges", {}))
    network = core.read_model(graph.SerializeToString())
    network.reshape([1, len(card.bands), card.tile_size, card.tile_size])
    compiled = core.compile_model(network, "CPU", settings)
    store(path, compiled.export_model().getvalue())
    return compiled
