"""A graph of layers as a list of kernel calls, which run one after the other without the GIL."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import CACHE_LINE, Pixels, aligned_zeros
from faceward.inference.layers import Convolution, Layer, MaxPool, Picture, Sum
from faceward.inference.weights import Tensor
from faceward.inference.x86 import kernels, packing
from faceward.inference.x86.instructions import Instructions
from faceward.inference.x86.writer import Function

_ONE = np.ones(1, np.float32)


@dataclass(eq=False, slots=True)
class _Buffer:
    """A part of the memory that a call works in. It serves one layer after another."""

    size: int = 0
    offset: int = 0


class _Values(NamedTuple):
    """A layer's output."""

    buffer: _Buffer
    height: int
    width: int
    channels: int
    planes: int
    plane: int  # in bytes


class _Workspace(NamedTuple):
    """What one call at a time needs."""

    picture: NDArray[np.int16]
    floats: Tensor
    rows: NDArray[np.int64]
    address: int  # of the rows


class Program:
    """For pictures of one size. Any number of threads can call it at once."""

    def __init__(self, outputs: Sequence[Layer], size: tuple[int, int], cpu: Instructions) -> None:
        plan = _Plan(outputs, size, cpu)
        # A workspace has only addresses, so the calls keep their functions and weights allocated.
        self._size, self._border, self._calls = size, plan.border, plan.calls
        self._bytes = 0
        for buffer in plan.buffers:
            buffer.offset = self._bytes
            self._bytes += buffer.size + -buffer.size % CACHE_LINE
        self._results = np.concatenate([_places(plan.values[each], cpu.lanes) for each in outputs])
        self._run = kernels.run(cpu)
        self._idle = [self._new_workspace()]

    def _new_workspace(self) -> _Workspace:
        memory = aligned_zeros((self._bytes,), np.uint8)
        rows = np.zeros((len(self._calls) + 1, kernels.ROW), np.int64)
        for row, call in zip(rows, self._calls, strict=False):
            row[: len(call)] = [_number(each, memory) for each in call]
        shape = self._size[1] + 2, self._size[0] + 2, 3
        picture = memory.view(np.int16)[: np.prod(shape)].reshape(shape)
        picture[:] = self._border
        return _Workspace(picture[1:-1, 1:-1], memory.view(np.float32), rows, rows.ctypes.data)

    def __call__(self, pictures: Pixels) -> Tensor:
        """(picture, pixel, channel), with the pixels of one output after those of another."""
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = self._new_workspace()
        results = np.empty((len(pictures), *self._results.shape), np.float32)
        for picture, result in zip(pictures, results, strict=True):
            workspace.picture[:] = picture
            self._run(workspace.address)
            workspace.floats.take(self._results, out=result, mode="clip")
        self._idle.append(workspace)
        return results


def _number(argument: Any, memory: NDArray[np.uint8]) -> int:
    match argument:
        case Function():
            return argument.address
        case _Buffer():
            return int(memory.ctypes.data + argument.offset)
        case np.ndarray():
            return int(argument.ctypes.data)
    return int(argument)


def _places(values: _Values, lanes: int) -> NDArray[np.intp]:
    """Where each (pixel, channel) lies, counted in floats."""
    plane, lane = np.divmod(np.arange(values.channels), lanes)
    pixels = np.arange(values.height * values.width)[:, None]
    return np.asarray((values.buffer.offset + plane * values.plane) // 4 + pixels * lanes + lane)


def _shrunk(values: _Values, factor: int) -> tuple[int, int]:
    """The height and width. A kernel finds its input's lines from those of its output."""
    if values.height % factor or values.width % factor:
        raise ValueError(f"{values.width}×{values.height} pixels do not divide by {factor}.")
    return values.height // factor, values.width // factor


def _inputs(layer: Layer) -> list[Layer]:
    if isinstance(layer, Sum):
        return [each for each in (layer.source, layer.other, layer.gate) if each]
    return [] if isinstance(layer, Picture) else [layer.source]


class _Plan:
    """The calls, and the buffers, of which the first holds the picture with its border."""

    def __init__(self, outputs: Sequence[Layer], size: tuple[int, int], cpu: Instructions) -> None:
        self._size, self._cpu = size, cpu
        self.border = 0
        self.calls: list[tuple[Any, ...]] = []
        self.values: dict[Layer, _Values] = {}
        # A line's last group of shorts reaches one past its end.
        self.buffers = [_Buffer(6 * (size[0] + 2) * (size[1] + 2) + 2), _Buffer(4), _Buffer()]
        self._picture, self._unit, self._shorts = self.buffers
        self._free: list[_Buffer] = []
        self._readers = Counter(outputs)
        for layer in self._in_order(outputs):
            self.values[layer] = self._add(layer)
            for each in _inputs(layer):
                self._readers[each] -= 1
                if not self._readers[each] and not isinstance(each, Picture):
                    self._free.append(self.values[each].buffer)

    def _in_order(self, outputs: Sequence[Layer]) -> list[Layer]:
        """Each layer after its inputs. It counts their readers on the way."""
        order: dict[Layer, None] = {}

        def visit(layer: Layer) -> None:
            if layer not in order:
                for each in _inputs(layer):
                    self._readers[each] += 1
                    visit(each)
                order[layer] = None

        for layer in outputs:
            visit(layer)
        return list(order)

    def _room_for(self, height: int, width: int, channels: int, value_bytes: int = 4) -> _Values:
        if not self._free:
            self.buffers.append(_Buffer())
            self._free.append(self.buffers[-1])
        planes = -(-channels // self._cpu.lanes)
        # An odd number of pixels keeps the planes from competing for the same lines of the cache.
        plane = (height * width | 1) * self._cpu.lanes * value_bytes
        buffer = self._free.pop()
        # `multiply` writes planes in pairs, unless there is only one.
        written = planes + planes % 2 if planes > 1 else 1
        buffer.size = max(buffer.size, written * plane)
        return _Values(buffer, height, width, channels, planes, plane)

    def _add(self, layer: Layer) -> _Values:
        if isinstance(layer, Picture):
            self.border = layer.border
            return _Values(self._picture, *self._size[::-1], 3, 0, 0)
        x, cpu = self.values[layer.source], self._cpu
        if isinstance(layer, Convolution):
            return self._convolve(layer, x)
        if isinstance(layer, MaxPool):
            y = self._room_for(*_shrunk(x, 2), x.channels)
            sizes = y.planes, y.height, y.width, x.plane, y.plane
            self.calls.append((kernels.max_pool(cpu), x.buffer, y.buffer, *sizes))
            return y
        other, y = self.values[layer.other], self._room_for(x.height, x.width, x.channels)
        gate = self.values[layer.gate].buffer if layer.gate else 0
        kernel = kernels.add(cpu, gated=bool(gate), halved=other.width < x.width)
        sizes = y.planes, y.height, y.width, x.plane, other.plane
        self.calls.append((kernel, x.buffer, other.buffer, gate, y.buffer, *sizes))
        return y

    def _convolve(self, layer: Convolution, x: _Values) -> _Values:
        cpu, to_bytes, stride = self._cpu, layer.zero is not None, layer.stride
        height, width = _shrunk(x, stride) if layer.padded else (1, 1)
        y = self._room_for(height, width, len(layer.bias), 1 if to_bytes else 4)
        if not layer.depthwise:
            self._multiply(layer, x, y)
            return y
        if y.channels != x.channels or (layer.padded and layer.kernels.shape[2:] != (3, 3)):
            raise ValueError("A depthwise layer must keep its channels, and be 3×3 if padded.")
        operands = x.buffer, y.buffer, packing.taps(layer, cpu), y.planes
        if layer.padded:
            kernel = kernels.depthwise(cpu, stride, to_bytes=to_bytes)
            self.calls.append((kernel, *operands, height, width, x.plane, y.plane))
        else:
            self.calls.append(
                (kernels.depthwise_unpadded(cpu), *operands, x.height * x.width, x.plane)
            )
        return y

    def _multiply(self, layer: Convolution, x: _Values, y: _Values) -> None:
        cpu, matrix = self._cpu, packing.matrix(layer, self._cpu)
        source, part_bytes = x.buffer, x.plane
        unit: _Buffer | Tensor = _ONE
        lines, line_bytes, pixels, pixel_bytes = 1, 0, y.height * y.width, cpu.lanes
        if isinstance(layer.source, Picture):
            part_bytes, pixel_bytes = 6 * (x.width + 2), 6 * layer.stride
            lines, line_bytes, pixels = y.height, layer.stride * part_bytes, y.width
        elif not layer.rounded:
            source, unit = self._shorts, self._unit
            part_bytes, pixel_bytes = x.plane // 2, 2 * cpu.lanes
            source.size = max(source.size, x.planes * part_bytes)
            sizes = x.planes, x.height * x.width, x.plane
            self.calls.append((kernels.to_shorts(cpu), x.buffer, source, unit, *sizes))
        if not layer.padded:
            assert x.height * x.width % 2, "its parts must follow each other without a gap"
            part_bytes = pixel_bytes
        to_bytes = layer.zero is not None
        product = kernels.Product(
            on_bytes=bool(layer.rounded),
            pixel_bytes=pixel_bytes,
            groups=matrix.groups,
            pixels=cpu.tile_pixels if pixels >= cpu.tile_pixels else 1,
            planes=min(y.planes, 2),
            to_bytes=to_bytes,
        )
        self.calls.append(
            (
                kernels.multiply(cpu, product),
                *(source, y.buffer, matrix.weights, matrix.endings, unit),
                *(-(-y.planes // 2), lines, line_bytes, pixels),
                *(matrix.runs, matrix.parts, part_bytes),
                *(y.plane, y.width * cpu.lanes * (1 if to_bytes else 4)),
            )
        )
