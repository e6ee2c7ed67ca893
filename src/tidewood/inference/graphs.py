"""Derive the graph that suits a device from the plain one in a model file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper

Precision = Literal["float32", "float16", "int8"]

# Without VNNI, x86 adds pairs of 8-bit products into 16 bits. Seven-bit weights cannot overflow.
WEIGHT_LEVELS = 63
# Convolutions with fewer channels than this are cheap, and sensitive to rounding.
FEWEST_INT8_CHANNELS = 8
# Stored pixel values can exceed fp16's range, so normalisation stays in fp32.
NORMALISATION_PREFIX = "/segmenter/features/"


def derive(
    content: bytes, precision: Precision, ranges: Mapping[str, Sequence[float]]
) -> onnx.ModelProto:
    model = float_graph(content)
    if precision == "int8":
        _quantise(model.graph, ranges)
    elif precision == "float16":
        from onnxruntime.transformers.float16 import convert_float_to_float16
        from onnxruntime.transformers.onnx_model import OnnxModel

        exact = [n.name for n in model.graph.node if n.name.startswith(NORMALISATION_PREFIX)]
        model = convert_float_to_float16(model, keep_io_types=True, node_block_list=exact)
        OnnxModel.graph_topological_sort(model.graph)
    return model


def float_graph(content: bytes) -> onnx.ModelProto:
    """The same function as the stored graph, with float weights and no batch normalisation."""
    model = onnx.load_from_string(content)
    del model.metadata_props[:]
    weights = stored_weights(model.graph)
    nodes = [node for node in model.graph.node if node.output[0] not in weights]
    _rebuild(model.graph, _fold_batch_norms(nodes, weights), weights)
    return model


def stored_weights(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """Every weight by name, with compact ones expanded."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in weights:
            levels, step = (weights.pop(name) for name in node.input)
            weights[node.output[0]] = levels * _per_channel(step, levels)
    return weights


def round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole levels, and the step of each output channel."""
    step = np.abs(weight).reshape(len(weight), -1).max(1) / WEIGHT_LEVELS
    step = np.maximum(step, 1e-12).astype(np.float32)
    return np.rint(weight / _per_channel(step, weight)).astype(np.int8), step


def int8_tensors(graph: onnx.GraphProto) -> list[str]:
    """The activations to hold in 8 bits: those around convolutions and the sums between them."""
    readers = _readers(graph.node)
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    chosen: dict[str, None] = {}

    def choose_result(node: onnx.NodeProto) -> None:
        after = readers[node.output[0]]
        fused = len(after) == 1 and after[0].op_type == "Relu"
        chosen[(after[0] if fused else node).output[0]] = None

    for node in graph.node:
        if node.op_type == "Conv" and node.input[1] in shapes:
            outputs, inputs = shapes[node.input[1]][:2]
            if inputs >= FEWEST_INT8_CHANNELS:
                chosen[node.input[0]] = None
                if outputs >= FEWEST_INT8_CHANNELS:
                    choose_result(node)
        elif node.op_type in ("Add", "Concat", "Resize", "MaxPool"):
            data = node.input if node.op_type in ("Add", "Concat") else node.input[:1]
            if all(name in chosen for name in data):
                choose_result(node)
    return list(chosen)


def _quantise(graph: onnx.GraphProto, ranges: Mapping[str, Sequence[float]]) -> None:
    """Insert quantise and dequantise pairs, which each runtime fuses into integer kernels."""
    weights = stored_weights(graph)
    nodes: list[onnx.NodeProto] = []

    def dequantised(name: str, levels: np.ndarray, step: np.ndarray) -> str:
        weights[f"{name}.levels"], weights[f"{name}.step"] = levels, step
        weights[f"{name}.zero"] = np.zeros(len(levels), levels.dtype)
        inputs = [f"{name}.levels", f"{name}.step", f"{name}.zero"]
        nodes.append(helper.make_node("DequantizeLinear", inputs, [f"{name}.rounded"], axis=0))
        return f"{name}.rounded"

    for node in graph.node:
        if node.op_type == "Conv" and node.input[0] in ranges and node.input[1] in weights:
            levels, step = round_weights(weights[node.input[1]])
            node.input[1] = dequantised(f"{node.output[0]}.weight", levels, step)
        node.input[:] = [f"{name}.rounded" if name in ranges else name for name in node.input]
        nodes.append(node)
        for name in (name for name in node.output if name in ranges):
            low, high = ranges[name]
            size, zero = (high / 255, 0) if low >= 0 else (max(-low, high) / 127, 128)
            weights[f"{name}.step"] = np.array(max(size, 1e-8), np.float32)
            weights[f"{name}.zero"] = np.array(zero, np.uint8)
            scale = [f"{name}.step", f"{name}.zero"]
            nodes += [
                helper.make_node("QuantizeLinear", [name, *scale], [f"{name}.levels"]),
                helper.make_node(
                    "DequantizeLinear", [f"{name}.levels", *scale], [f"{name}.rounded"]
                ),
            ]
    _rebuild(graph, nodes, weights)


def _fold_batch_norms(
    nodes: list[onnx.NodeProto], weights: dict[str, np.ndarray]
) -> list[onnx.NodeProto]:
    """Done here, not by a runtime, so that calibrated tensors keep their names in every release."""
    readers = _readers(nodes)
    convolutions = {n.output[0]: n for n in nodes if n.op_type == "Conv" and n.input[1] in weights}
    kept = []
    for node in nodes:
        source = node.input[0] if node.op_type == "BatchNormalization" else ""
        if source not in convolutions or len(readers[source]) > 1:
            kept.append(node)
            continue
        convolution, name = convolutions[source], node.output[0]
        gain, shift, mean, variance = (weights[key] for key in node.input[1:])
        epsilon = next((a.f for a in node.attribute if a.name == "epsilon"), 1e-5)
        gain = gain / np.sqrt(variance + np.float32(epsilon))
        kernel = weights[convolution.input[1]]
        bias = weights[convolution.input[2]] if len(convolution.input) > 2 else 0
        weights[f"{name}.kernel"] = kernel * _per_channel(gain, kernel)
        weights[f"{name}.bias"] = (bias - mean) * gain + shift
        convolution.input[1:] = [f"{name}.kernel", f"{name}.bias"]
        convolution.output[0] = name
    return kept


def _per_channel(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def _readers(nodes: Sequence[onnx.NodeProto]) -> dict[str, list[onnx.NodeProto]]:
    readers = defaultdict(list)
    for node in nodes:
        for name in node.input:
            readers[name].append(node)
    return readers


def _rebuild(
    graph: onnx.GraphProto, nodes: list[onnx.NodeProto], weights: Mapping[str, np.ndarray]
) -> None:
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(weights[name], name) for name in weights if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
