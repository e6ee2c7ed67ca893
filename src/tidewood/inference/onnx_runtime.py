"""Run a model on ONNX Runtime: on any CPU, and on CUDA, DirectML or CoreML where installed."""

from typing import TYPE_CHECKING

import numpy as np
import onnxruntime

from tidewood import feedback
from tidewood.cache import cache_folder, store
from tidewood.inference.model import INPUT_NAME, OUTPUT_NAME, Model

if TYPE_CHECKING:
    from tidewood.inference.graphs import Precision

CPU = "CPUExecutionProvider"
GPU_NAMES = {
    "CUDAExecutionProvider": "CUDA",
    "DmlExecutionProvider": "DirectML",
    "CoreMLExecutionProvider": "CoreML",
}
GPU_BATCH = 8
OUT_OF_MEMORY = ("out of memory", "failed to allocate", "alloc_failed", "8007000e")


def installed_gpu_providers() -> list[str]:
    return [name for name in GPU_NAMES if name in onnxruntime.get_available_providers()]


class OnnxRuntime:
    def __init__(
        self,
        model: Model,
        precision: "Precision",
        provider: str = CPU,
        workers: int = 1,
        threads: int = 1,
    ) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # The workers share one pool, and each of them counts as a thread of it.
        options.intra_op_num_threads = threads - workers + 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if provider == "CUDAExecutionProvider":
            onnxruntime.preload_dlls(directory="")
        if provider == "DmlExecutionProvider":
            options.enable_mem_pattern = False  # DirectML does not support it.
        self._session = onnxruntime.InferenceSession(
            _graph(model, precision), options, providers=[provider], enable_fallback=False
        )
        # A GPU build on a machine with no GPU hands back a CPU session without complaint.
        if self._session.get_providers()[0] != provider:
            raise RuntimeError(f"{GPU_NAMES[provider]} did not start")
        device = "CPU" if provider == CPU else f"GPU ({GPU_NAMES[provider]})"
        self.description = f"{device}, ONNX Runtime {onnxruntime.__version__}, {precision}"
        self.workers = workers
        self.batch_size = 1 if provider == CPU else GPU_BATCH

    def run(self, batch: np.ndarray) -> np.ndarray:
        while True:
            size = min(self.batch_size, len(batch))
            try:
                parts = [self._run_bound(batch[i : i + size]) for i in range(0, len(batch), size)]
            except Exception as error:  # ONNX Runtime's errors share no narrower base class
                if not any(sign in str(error).lower() for sign in OUT_OF_MEMORY):
                    raise
                if size == 1:
                    raise MemoryError from error
                self.batch_size = size // 2
                feedback.info("Memory ran short; now {count} tiles at a time.", count=size // 2)
            else:
                return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _run_bound(self, batch: np.ndarray) -> np.ndarray:
        batch = np.ascontiguousarray(batch)
        binding = self._session.io_binding()
        binding.bind_cpu_input(INPUT_NAME, batch)
        binding.bind_output(OUTPUT_NAME)
        self._session.run_with_iobinding(binding)
        return np.asarray(binding.copy_outputs_to_cpu()[0])


def _graph(model: Model, precision: "Precision") -> bytes:
    if model.card.kind != "segmentation":
        return model.content
    path = cache_folder() / f"{model.sha256}-{precision}.onnx"
    if path.is_file() and path.stat().st_size:  # A power cut can leave it empty.
        return path.read_bytes()
    from tidewood.inference.graphs import derive

    ranges = model.card.quantisation.get("ranges", {})
    content: bytes = derive(model.content, precision, ranges).SerializeToString()
    store(path, content)
    return content
