"""Reads a model file's weights, for graphs that are built anew in a faster shape."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray

Tensor: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Step:
    """One operation of a model."""

    kind: str
    constants: list[Tensor]  # its inputs that do not depend on the picture, in ONNX's order
    stride: int
    epsilon: float


def expand(path: Path) -> onnx.ModelProto:
    """The model with its block-quantised weights as float32, and the picture as its only input."""
    model = onnx.load(path)
    nodes, constants = _fold_constants(model.graph)
    used = {name for node in nodes for name in node.input}
    weights = [
        onnx.numpy_helper.from_array(v, name) for name, v in constants.items() if name in used
    ]
    graph = onnx.helper.make_graph(
        nodes, path.stem, model.graph.input[:1], model.graph.output, weights
    )
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def read_steps(path: Path) -> list[Step]:
    """The model's operations, in the file's order."""
    nodes, constants = _fold_constants(onnx.load(path).graph)
    steps = []
    for node in nodes:
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        own = [constants[name] for name in node.input if name in constants]
        steps.append(
            Step(node.op_type, own, settings.get("strides", [1])[0], settings.get("epsilon", 0.0))
        )
    return steps


def affine(norm: Step) -> tuple[Tensor, Tensor]:
    """A batch normalisation as a gain and a bias."""
    gamma, beta, mean, variance = norm.constants
    gain = gamma / np.sqrt(variance + norm.epsilon)
    return gain, beta - gain * mean


def _fold_constants(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, Tensor]]:
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            levels, scales, zeros = (constants[name] for name in node.input)
            blocks = levels.reshape(scales.size, -1).astype(np.float32)
            blocks -= zeros.reshape(-1, 1)
            blocks *= scales.reshape(-1, 1)
            constants[node.output[0]] = blocks.reshape(levels.shape)
        elif node.op_type == "Reshape" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        else:
            nodes.append(node)
    return nodes, constants
