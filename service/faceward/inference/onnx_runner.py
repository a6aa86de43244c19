"""Runs any ONNX file that takes a picture, as it is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceward.errors import invalid
from faceward.inference.runtime import Network, channels, ops, picture_input, read_onnx

_GROUP_WIDTH = 8


@dataclass(frozen=True, slots=True)
class Preprocessing:
    """A network's input is (pixel − mean) / scale, in RGB or BGR order."""

    bgr: bool = False
    mean: float = 0.0
    scale: float = 1.0

    def __str__(self) -> str:
        return f"{'BGR' if self.bgr else 'RGB'}, (x − {self.mean:g}) / {self.scale:g}"


def open_network(
    file: Path,
    side: int,
    preprocessing: Preprocessing,
    copies: int = 1,
    count: int = 1,
    *,
    bfloat16: bool = False,
) -> Network:
    """A network from uint8 RGB pictures (count, side, side, 3) to the file's first output.

    The file may take its channels first or last. If it takes another size, pictures are resized.
    """
    model = _read(file)
    given = model.get_parameters()[0]
    shape = [size.get_length() if size.is_static else None for size in given.partial_shape]
    if len(shape) != 4 or 3 not in (shape[1], shape[3]):
        raise invalid(f"{file.name} takes {given.partial_shape}, which is not a colour picture.")
    order = [0, 1, 2, 3] if shape[1] == 3 else [0, 2, 3, 1]
    size = [shape[order.index(axis)] or side for axis in (2, 3)]

    parameter, x = picture_input(count, side, side)
    if size != [side, side]:
        x = ops.interpolate(x, size, "linear_onnx", "sizes", axes=[2, 3])
    if preprocessing.bgr:
        x = ops.gather(x, [2, 1, 0], 1)
    x = ops.divide(ops.subtract(x, channels(preprocessing.mean)), channels(preprocessing.scale))
    x = ops.convert(ops.transpose(x, order), given.get_element_type())
    try:
        model.reshape(list(x.shape))
        _widen_groups(model)
        given.output(0).replace(x.output(0))
        output = ops.convert(model.get_results()[0].input_value(0), "f32")
        return Network(parameter, output, copies, bfloat16=bfloat16)
    except RuntimeError as error:
        raise invalid(f"OpenVINO cannot run {file.name} on an input of {list(x.shape)}.") from error


def _read(file: Path) -> Any:
    try:
        model = read_onnx(file.read_bytes())
    except RuntimeError as error:
        message = f"{file.name} is not an ONNX file that holds its own weights, or it is damaged."
        raise invalid(message) from error
    for unused in [each for each in model.get_parameters() if not each.output(0).target_inputs]:
        model.remove_parameter(unused)  # Some exporters list their weights as inputs too.
    if len(model.inputs) != 1:
        raise invalid(f"{file.name} has {len(model.inputs)} inputs, and must take one picture.")
    return model


def _widen_groups(model: Any) -> None:
    """Joins groups of two or four channels by padding their kernels with zeros.

    The result is the same. OpenVINO is slow on narrow groups: one took a quarter of ArcFace's time.
    """
    for node in model.get_ordered_ops():
        if node.get_type_name() != "GroupConvolution":
            continue
        groups, outputs, inputs, *window = shape = list(node.input_value(1).shape)
        source = node.input_value(1).get_node()
        if source.get_type_name() == "Reshape":
            source = source.input_value(0).get_node()
        joined = _GROUP_WIDTH // inputs
        if inputs in (2, 4) and groups % joined == 0 and source.get_type_name() == "Constant":
            kernels = source.data.reshape(groups // joined, joined, *shape[1:])
            wide = np.einsum("gjoi...,jk->gjoki...", kernels, np.eye(joined, dtype=kernels.dtype))
            wide = wide.reshape(-1, joined * outputs, _GROUP_WIDTH, *window)
            node.input(1).replace_source_output(ops.constant(np.ascontiguousarray(wide)).output(0))
