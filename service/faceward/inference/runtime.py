"""Builds and runs neural networks on OpenVINO. No other module may import it."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import Pixels
from faceward.inference.layers import Convolution, Layer, MaxPool, Picture
from faceward.process import hardware

# Importing OpenVINO's model converter writes a client ID and reports to an analytics service.
# With the converter barred, OpenVINO goes on without it and never loads its telemetry.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

__all__ = [
    "Network",
    "channels",
    "from_layers",
    "ops",
    "picture_input",
    "read_onnx",
    "ready_copies",
]

Node: TypeAlias = Any
"""A value in a graph under construction: float32 (pictures, channels, height, width)."""

_CORE = openvino.Core()
_SETTINGS = {
    # With one thread, OpenVINO works in the caller's, at the caller's priority.
    "INFERENCE_NUM_THREADS": 1,
    "NUM_STREAMS": 1,
    "ENABLE_CPU_PINNING": False,
}
_HAS_BFLOAT16 = "BF16" in _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def ready_copies() -> int:
    """Of a network that every call needs. Each takes up to a tenth of a second to make."""
    return min(4, hardware.cores())


def read_onnx(content: bytes) -> Any:
    """OpenVINO's model of an ONNX file."""
    return _CORE.read_model(model=content)


def picture_input(count: int, height: int, width: int) -> tuple[Node, Node]:
    """A graph's parameter, which takes a stack of RGB pictures, and its value."""
    parameter = ops.parameter([count, height, width, 3], np.uint8)
    return parameter, ops.transpose(ops.convert(parameter, "f32"), [0, 3, 1, 2])


def channels(values: ArrayLike) -> Node:
    """A constant with one value a channel."""
    return ops.constant(np.array(values, np.float32).reshape(1, -1, 1, 1))


class Network:
    """A graph that any number of threads can run at once, without the GIL.

    One compiled copy serves one call at a time. Calls borrow a copy rather than threads owning
    one, so that a new thread starts warm; and nobody waits for a copy, so that a thread of low
    priority never holds up a door. `copies` are made now, and more when all are in use.

    It computes in float32 unless `bfloat16` is set and the CPU has that type. OpenVINO's own
    default depends on the CPU, so replicas would disagree.
    """

    def __init__(
        self, parameter: Node, output: Node, copies: int, *, bfloat16: bool = False
    ) -> None:
        self._model = openvino.Model([output], [parameter])
        precision = "bf16" if bfloat16 and _HAS_BFLOAT16 else "f32"
        self._settings = _SETTINGS | {"INFERENCE_PRECISION_HINT": precision}
        self._idle = [self._compile() for _ in range(copies)]

    def _compile(self) -> tuple[Any, Pixels]:
        """A compiled copy, with the memory of its input."""
        request = _CORE.compile_model(self._model, "CPU", self._settings).create_infer_request()
        pictures = request.get_input_tensor().data
        pictures[:] = 0
        request.infer()  # The first run allocates.
        return request, pictures

    def __call__(self, pictures: Pixels) -> NDArray[np.float32]:
        try:
            copy = self._idle.pop()
        except IndexError:
            copy = self._compile()
        request, given = copy
        given[:] = pictures
        request.infer(share_outputs=True, decode_strings=False)
        # Asked for each time, since OpenVINO may move an output whose shape is not fixed.
        output: NDArray[np.float32] = request.get_output_tensor().data.copy()
        self._idle.append(copy)
        return output


def from_layers(outputs: Sequence[Layer], size: tuple[int, int], copies: int) -> Network:
    """What `x86.Program` gives for one picture, if the layers are of the kinds that YuNet has."""
    parameter, picture = picture_input(1, *size[::-1])

    @functools.cache
    def node(layer: Layer) -> Node:
        if isinstance(layer, Picture):
            return picture
        x = node(layer.source)
        if isinstance(layer, Convolution):
            return _convolve(x, layer)
        if isinstance(layer, MaxPool):
            return ops.max_pool(x, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
        return ops.add(x, _doubled(node(layer.other)))

    pixels = (ops.transpose(node(layer), [0, 2, 3, 1]) for layer in outputs)
    rows = [ops.reshape(each, [1, -1, each.shape[3]], special_zero=False) for each in pixels]
    return Network(parameter, ops.concat(rows, axis=1), copies)


def _convolve(x: Node, layer: Convolution) -> Node:
    kernels, pads = layer.kernels, [layer.kernels.shape[-1] // 2] * 2
    weights = ops.constant(np.array(kernels[:, None] if layer.depthwise else kernels, order="C"))
    operation = ops.group_convolution if layer.depthwise else ops.convolution
    x = ops.add(operation(x, weights, [layer.stride] * 2, pads, pads, [1, 1]), channels(layer.bias))
    return x if layer.slope == 1 else ops.relu(x)


def _doubled(x: Node) -> Node:
    return ops.interpolate(
        x,
        np.array([2, 2], np.float32),
        "nearest",
        "scales",
        axes=[2, 3],
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
