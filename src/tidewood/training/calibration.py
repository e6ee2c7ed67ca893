"""Find the activation ranges for int8, and keep them only if int8 maps as float does."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper

from tidewood import feedback
from tidewood.inference import graphs
from tidewood.inference.model import INPUT_NAME

# Shares of the pixels that either network maps as any class but the background.
MOST_CHANGED = 0.015
MOST_AREA_MOVED = 0.005


def calibrate(content: bytes, tiles: np.ndarray) -> dict[str, Any]:
    """The card's `quantisation`. Given several tiles, int8 is judged on ones it has not seen."""
    model = graphs.float_graph(content)
    ranges = _ranges(model, tiles[::2])
    unseen = tiles[1::2] if len(tiles) > 1 else tiles
    exact = _classes(model, unseen)
    rounded = _classes(graphs.derive(content, "int8", ranges), unseen)
    mapped = max(1, int(np.count_nonzero(exact | rounded)))
    areas = [np.bincount(classes, minlength=256)[1:] for classes in (exact, rounded)]
    loss = {
        "changed": float(np.count_nonzero(exact != rounded) / mapped),
        "area_moved": float(
            (np.abs(areas[0] - areas[1]) / np.maximum(areas[0], mapped / 10)).max()
        ),
    }
    # A network that maps nothing in the sample has shown nothing about int8.
    if exact.any() and loss["changed"] <= MOST_CHANGED and loss["area_moved"] <= MOST_AREA_MOVED:
        feedback.info(
            "int8 changes {changed:.2%} of mapped pixels and {area_moved:.2%} of area, so CPUs "
            "will use it.",
            **loss,
        )
        return {**loss, "ranges": ranges}
    feedback.info(
        "int8 was not shown to be safe ({changed:.2%} of mapped pixels and {area_moved:.2%} of "
        "area change), so this model runs in float.",
        **loss,
    )
    return loss


def float_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def _classes(model: onnx.ModelProto, tiles: np.ndarray) -> np.ndarray:
    session = float_session(model)
    return np.concatenate(
        [session.run(None, {INPUT_NAME: tile[None]})[0].argmax(1).ravel() for tile in tiles]
    )


def _ranges(model: onnx.ModelProto, tiles: np.ndarray) -> dict[str, list[float]]:
    names = graphs.int8_tensors(model.graph)
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    for name in names:
        for reduction in ("ReduceMin", "ReduceMax"):
            output = f"{name}.{reduction}"
            probe.graph.node.append(helper.make_node(reduction, [name], [output], keepdims=0))
            probe.graph.output.append(helper.make_empty_tensor_value_info(output))
    session = float_session(probe)
    extremes = np.array([session.run(None, {INPUT_NAME: tile[None]})[1:] for tile in tiles])
    # Clipping even one pixel in 10,000 measured worse than coarser steps.
    bounds = zip(extremes[:, ::2].min(0), extremes[:, 1::2].max(0), strict=True)
    return {
        name: [float(f"{x:.5g}") for x in pair] for name, pair in zip(names, bounds, strict=True)
    }
