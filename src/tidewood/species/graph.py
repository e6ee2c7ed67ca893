"""Build the ONNX graph of a per-pixel model. Every value in it is (batch, channel, row, column)."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tidewood.inference.card import CARD_KEY, ModelCard
from tidewood.inference.model import INPUT_NAME, OUTPUT_NAME

OPSET = 17
IR_VERSION = 8


class Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self.most_channels = 1

    def node(
        self, operator: str, *inputs: str | np.ndarray | float, outputs: int = 1, **attributes: Any
    ) -> str:
        """Of several outputs, the last is returned."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        results = [f"{operator}_{len(self._nodes)}_{index}" for index in range(outputs)]
        self._nodes.append(helper.make_node(operator, names, results, **attributes))
        return results[-1]

    def affine(self, values: str, weights: np.ndarray, bias: np.ndarray) -> str:
        """`values @ weights + bias` at each pixel."""
        self.most_channels = max(self.most_channels, *weights.shape)
        return self.node("Conv", values, weights.T[:, :, None, None], bias, kernel_shape=[1, 1])

    def standardise(self, values: str, mean: np.ndarray, scale: np.ndarray) -> str:
        centred = self.node("Sub", values, mean[:, None, None])
        return self.node("Mul", centred, 1 / scale[:, None, None])

    def squared_distances(self, values: str, points: np.ndarray) -> str:
        length = self.node("ReduceSumSquare", values, axes=[1])
        return self.node("Add", self.affine(values, -2 * points.T, (points**2).sum(axis=1)), length)

    def normalise(self, values: str) -> str:
        return self.node("Div", values, self.node("ReduceSum", values, np.array([1])))

    def softmax(self, logits: str) -> str:
        # Spelled out, since ONNX Runtime's Softmax transposes twice to work across channels.
        shifted = self.node("Sub", logits, self.node("ReduceMax", logits, axes=[1]))
        return self.normalise(self.node("Exp", shifted))

    def to_onnx(self, probabilities: str, card: ModelCard) -> bytes:
        def image(name: str, channels: int) -> onnx.ValueInfoProto:
            shape: list[str | int] = ["batch", channels, "rows", "columns"]
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [probabilities], [OUTPUT_NAME])],
            "species",
            [image(INPUT_NAME, len(card.bands))],
            [image(OUTPUT_NAME, len(card.classes))],
            self._constants,
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        helper.set_model_props(model, {CARD_KEY: card.to_json()})
        return bytes(model.SerializeToString())

    def _constant(self, value: np.ndarray | float) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)
