"""Write a trained network as one self-describing ONNX file, and read its weights back."""

import copy
import io
import json
import math
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from tidewood.errors import TidewoodError
from tidewood.inference import familiarity, graphs
from tidewood.inference.card import CARD_KEY, ModelCard
from tidewood.inference.model import INPUT_NAME, OUTPUT_NAME, Model
from tidewood.training.calibration import calibrate, float_session

OPSET = 17
PREFIX = "segmenter."
# Smaller weights save no space worth having.
SMALLEST_ROUNDED_WEIGHT = 2048
LARGEST_DIFFERENCE = 5e-3
MOST_SAMPLE_PIXELS = 8 * 512 * 512


class _Probabilities(nn.Module):
    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, bands: Tensor) -> Tensor:
        return self.segmenter(bands).softmax(1)


def export_model(
    module: nn.Module,
    card: ModelCard,
    path: Path,
    sample: Tensor | np.ndarray,
    round_weights: bool = False,
) -> ModelCard:
    """`module` maps bands to logits. `sample` holds training patches, for statistics and int8.

    `round_weights` stores convolutions in seven bits, for a file a quarter of the size.
    """
    patches = np.asarray(sample, np.float32)
    tiles = _as_tiles(patches, card.tile_size)
    network = _Probabilities(copy.deepcopy(module)).float().cpu().eval()
    rounded = _round_in_place(network) if round_weights else {}
    model = _trace(network, tiles[:1])
    # The tracer leaves these unknown after a resize, and other programs count classes from them.
    sizes = len(card.classes), card.tile_size, card.tile_size
    for dimension, size in zip(
        model.graph.output[0].type.tensor_type.shape.dim[1:], sizes, strict=True
    ):
        dimension.dim_value = size
    _store_weights(model.graph, network.state_dict(), rounded)
    content = model.SerializeToString()
    _check_matches(network, content, tiles[:1])
    pixels = patches.swapaxes(0, 1).reshape(len(card.bands), -1)
    card = replace(
        card,
        statistics=familiarity.describe(pixels[:, pixels.any(0)], card),
        quantisation=calibrate(content, tiles),
    )
    helper.set_model_props(model, {CARD_KEY: card.to_json(), **_deepness_metadata(card)})
    path.write_bytes(model.SerializeToString())
    return card


def read_weights(model: Model) -> dict[str, Tensor]:
    """The state dict of the module that `model` was exported from."""
    weights = graphs.stored_weights(onnx.load_from_string(model.content).graph)
    return {
        name.removeprefix(PREFIX): torch.tensor(value)
        for name, value in weights.items()
        if name.startswith(PREFIX)
    }


def _as_tiles(patches: np.ndarray, size: int) -> np.ndarray:
    """Lay patches side by side, since the graph takes tiles of one size."""
    _, bands, height, width = patches.shape
    down, across = math.ceil(size / height), math.ceil(size / width)
    count = min(math.ceil(len(patches) / (down * across)), max(1, MOST_SAMPLE_PIXELS // size**2))
    chosen = patches[np.arange(count * down * across) % len(patches)]
    mosaic = chosen.reshape(count, down, across, bands, height, width).transpose(0, 3, 1, 4, 2, 5)
    return mosaic.reshape(count, bands, down * height, across * width)[..., :size, :size].copy()


@torch.no_grad()
def _round_in_place(network: nn.Module) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    rounded = {}
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Conv2d) and layer.weight.numel() >= SMALLEST_ROUNDED_WEIGHT:
            levels, step = rounded[f"{name}.weight"] = graphs.round_weights(layer.weight.numpy())
            layer.weight.copy_(torch.from_numpy(levels * step.reshape(-1, 1, 1, 1)))
    return rounded


def _trace(network: nn.Module, tile: np.ndarray) -> onnx.ModelProto:
    buffer = io.BytesIO()
    # The tracing exporter leaves weights under their torch names, and takes seconds, not minutes.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network,
            (torch.from_numpy(tile),),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # Otherwise equal weights are merged.
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "batch"}, OUTPUT_NAME: {0: "batch"}},
        )
    model = onnx.load_from_string(buffer.getvalue())
    del model.graph.input[1:]
    return model


def _store_weights(
    graph: onnx.GraphProto,
    state: dict[str, Tensor],
    rounded: dict[str, tuple[np.ndarray, np.ndarray]],
) -> None:
    """Keep the whole state, since fine-tuning needs layers that inference skips."""
    weights = graphs.stored_weights(graph) | {
        name: value.numpy() for name, value in state.items() if value.is_floating_point()
    }
    for name, (levels, step) in rounded.items():
        del weights[name]
        stored = {f"{name}.levels": levels, f"{name}.step": step}
        weights |= stored
        graph.node.insert(0, helper.make_node("DequantizeLinear", list(stored), [name], axis=0))
    del graph.initializer[:]
    graph.initializer.extend(numpy_helper.from_array(weights[name], name) for name in weights)


@torch.no_grad()
def _check_matches(network: nn.Module, content: bytes, tile: np.ndarray) -> None:
    exported = float_session(graphs.float_graph(content)).run(None, {INPUT_NAME: tile})[0]
    difference = float(np.abs(exported - network(torch.from_numpy(tile)).numpy()).max())
    if not difference <= LARGEST_DIFFERENCE:
        raise TidewoodError(
            "The exported network differs from the trained one by {difference:.3g}; train again "
            "with a lower learning rate or another network.",
            difference=difference,
        )


def _deepness_metadata(card: ModelCard) -> dict[str, str]:
    """The keys that Deepness reads, each as JSON."""
    # Deepness divides stored values by 255, and then by the deviation.
    stored_per_unit = 10_000 if card.units == "reflectance" else 1
    entries: dict[str, object] = {
        "model_type": "Segmentor",
        "class_names": dict(enumerate(card.classes)),
        "tiles_size": card.tile_size,
        "standardization_mean": [0] * len(card.bands),
        "standardization_std": [stored_per_unit / 255] * len(card.bands),
    }
    if card.trained_pixel_sizes:
        entries["resolution"] = round(100 * math.prod(card.trained_pixel_sizes) ** 0.5, 1)
    return {key: json.dumps(value) for key, value in entries.items()}
