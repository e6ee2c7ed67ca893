"""Where training runs, and in which precision."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tidewood import feedback
from tidewood.errors import TidewoodError


@dataclass(frozen=True)
class Device:
    kind: str
    precision: torch.dtype

    @property
    def description(self) -> str:
        name = torch.cuda.get_device_name() if self.kind == "cuda" else self.kind.upper()
        return f"{name}, {str(self.precision).removeprefix('torch.')}"

    def place(self, model: nn.Module) -> nn.Module:
        return model.to(self.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def logits(self, model: nn.Module, bands: Tensor) -> Tensor:
        bands = bands.to(self.kind, memory_format=torch.channels_last)
        with torch.autocast(self.kind, self.precision, enabled=self.precision != torch.float32):
            return model(bands).float()


def choose_device(wanted: str = "auto", threads: int | None = None) -> Device:
    if threads:
        torch.set_num_threads(threads)
    if wanted != "cpu" and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        device = Device("cuda", torch.bfloat16 if native else torch.float16)
    elif wanted == "gpu":
        raise TidewoodError(
            "PyTorch finds no NVIDIA GPU; install its CUDA build and a current driver, or train "
            "on the CPU."
        )
    else:
        # Where the processor only emulates bfloat16, it is slower than float32.
        native = torch.cpu._is_avx512_bf16_supported()
        device = Device("cpu", torch.bfloat16 if native else torch.float32)
    feedback.info("Training on {device}.", device=device.description)
    return device
