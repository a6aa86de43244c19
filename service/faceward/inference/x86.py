"""Compiles a chain of rounded layers for x86. Values lie in memory pixel by pixel.

OpenVINO takes longer over the same arithmetic: it rounds in a pass of its own, keeps a copy of the
weights for each thread, and without an 8-bit dot product (VNNI) widens every pair of products.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.inference.layers import Layer, Rounded
from faceward.inference.weights import Tensor

Value: TypeAlias = Any
"""Of LLVM: a register, or an address in bytes."""

Tile: TypeAlias = dict[tuple[int, ...], Value]
"""Variables of a register each, by pixel and by half of the tile's channels."""

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
F32, POINTER = ir.FloatType(), ir.PointerType()
Vector = ir.VectorType
SHORTS = Vector(I16, 16)

RUN = 64
"""Without VNNI, the input channels whose products go into two 16-bit sums.

Faces stay in that range. Hard black-and-white patterns overflow a few sums of the first layers,
which turns the embedding by a cosine of about 0.98.
"""

BAND = 32  # channels at a time, in the layers that work on floats


@dataclass(frozen=True, slots=True)
class Instructions:
    features: tuple[str, ...]  # by LLVM's names
    lanes: int  # 32-bit values in a register
    tile_pixels: int  # Each takes two registers for its sums.
    vnni: bool


INSTRUCTIONS = (  # the fastest first
    Instructions(("avx512vnni", "avx512bw", "avx512vl", "fma"), 16, 7, vnni=True),
    Instructions(("avxvnni", "avx2", "fma"), 8, 5, vnni=True),
    Instructions(("avx2", "fma"), 8, 5, vnni=False),
)


def available() -> list[Instructions]:
    """Those that this CPU has, which on Arm is none."""
    features = binding.get_host_cpu_features()
    return [each for each in INSTRUCTIONS if all(map(features.get, each.features))]


class Chain:
    """Any number of threads can call it at once, without the GIL."""

    def __init__(self, shift: float, layers: Sequence[Layer], side: int, cpu: Instructions) -> None:
        self._shift, self._outputs = np.float32(shift), len(layers[-1].bias)
        writer = _Writer(side, cpu)
        for layer in layers:
            writer.write(layer)
        self._constants, self._room = writer.constants, writer.room
        self._result = len(layers) % 2
        self._engine = writer.compile()
        address = self._engine.get_function_address("chain")
        self._run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(address)
        self._idle = [self._new_buffers()]

    def _new_buffers(self) -> tuple[Tensor, list[int]]:
        """Two buffers, and their addresses."""
        buffers = _aligned(np.zeros((2, self._room), np.float32))
        return buffers, [buffer.ctypes.data for buffer in buffers]

    def __call__(self, picture: Pixels) -> Tensor:
        try:
            buffers, addresses = self._idle.pop()
        except IndexError:
            buffers, addresses = self._new_buffers()
        np.subtract(picture.ravel(), self._shift, out=buffers[0, : picture.size])
        self._run(*addresses)
        output = buffers[self._result, : self._outputs].copy()
        self._idle.append((buffers, addresses))
        return output


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line."""
    space = np.empty(array.nbytes + 64, np.uint8)
    copy = space[-space.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


def _pack(rounded: Rounded, run: int, cpu: Instructions) -> tuple[NDArray[Any], NDArray[Any]]:
    """The weights in the order in which they are read, and what each run's sums start from."""
    runs = len(rounded.zero) // run
    # (tile, run, group of four inputs, output, input)
    packed = rounded.levels.reshape(-1, 2 * cpu.lanes, runs, run // 4, 4).transpose(0, 2, 3, 1, 4)
    # A sum starts at minus what zeros would add. It may wrap on the way, and still ends right.
    zeros = packed * rounded.zero.astype(np.int16).reshape(runs, run // 4, 1, 4)
    if cpu.vnni:
        return packed, -zeros.sum(axis=(2, 4), dtype=np.int32)
    zeros = zeros.sum(axis=2, dtype=np.int16)
    return packed, -(zeros[..., ::2] + zeros[..., 1::2])


class _Writer:
    """Writes one function, whose layers read one of its two buffers and fill the other in turn."""

    def __init__(self, side: int, cpu: Instructions) -> None:
        self._cpu = cpu
        self._ints = Vector(I32, cpu.lanes)
        self.constants: list[NDArray[Any]] = []
        self.room = 0  # in floats, that each buffer needs
        self._side, self._channels = side, 3
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [POINTER] * 2), "chain")
        self._source, self._target = function.args
        self.b = ir.IRBuilder(function.append_basic_block())

    def write(self, layer: Layer) -> None:
        if layer.rounded is None:
            self._spatial(layer)
        else:
            self._pointwise(layer, layer.rounded)
        self._channels = len(layer.bias)
        self.room = max(self.room, (self._side**2 + self._cpu.tile_pixels) * self._channels)
        self._source, self._target = self._target, self._source

    def compile(self) -> Any:
        self.b.ret_void()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        target = binding.Target.from_default_triple()
        features = ",".join(f"+{name}" for name in self._cpu.features)
        machine = target.create_target_machine("haswell", features, opt=2, jit=True)
        module = binding.parse_assembly(str(self.b.module))
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine

    def _spatial(self, layer: Layer) -> None:
        """A 3×3 convolution of floats: depthwise, or of the picture's three channels."""
        b, side, inputs, outputs = self.b, self._side, self._channels, len(layer.bias)
        self._side = side // layer.stride
        kernels = self._constant(layer.kernels.transpose(2, 3, 1, 0))
        depth = layer.kernels.shape[1]
        padding = self._constant(np.zeros(inputs, np.float32))
        ending = self._ending(layer)
        with self._loop(self._side) as y, self._loop(self._side) as x:
            taps = []
            for dy, dx in np.ndindex(3, 3):
                row, column = (
                    self._sum(dy - 1, (y, layer.stride)),
                    self._sum(dx - 1, (x, layer.stride)),
                )
                inside = b.and_(*(b.icmp_unsigned("<", each, I64(side)) for each in (row, column)))
                pixel = self._at(self._source, F32, 0, (row, side * inputs), (column, inputs))
                taps.append(b.select(inside, pixel, padding))
            with self._loop(outputs, BAND) as channel:
                total = self._load(ending, F32, BAND, 0, (channel, 1))
                for number, (tap, plane) in enumerate(np.ndindex(9, depth)):
                    if layer.depthwise:
                        value = self._load(taps[tap], F32, BAND, 0, (channel, 1))
                    else:
                        value = self._spread(self._load(taps[tap], F32, 1, plane), BAND)
                    weight = self._load(kernels, F32, BAND, number * outputs, (channel, 1))
                    total = self._multiply_add(value, weight, total)
                self._finish(layer, ending, total, self._sum(0, (y, self._side), (x, 1)), channel)

    def _pointwise(self, layer: Layer, rounded: Rounded) -> None:
        """Tiles may pass the last pixel: the buffers have room, and nothing uses those results."""
        outputs, inputs = rounded.levels.shape
        if inputs > self._channels:
            self._side = 1
        pixels, run = self._side**2, inputs if self._cpu.vnni else min(RUN, inputs)
        rows, lanes = min(self._cpu.tile_pixels, pixels), self._cpu.lanes
        weights, starts = (self._constant(each) for each in _pack(rounded, run, self._cpu))
        units, ending = self._constant(rounded.units), self._ending(layer)
        b, loops = self.b, [self._loop(pixels, rows), self._loop(outputs, 2 * lanes)]
        by_pixel = pixels > outputs  # The smaller operand is the one to read again and again.
        with loops[not by_pixel] as outer, loops[by_pixel] as inner:
            pixel, channel = (outer, inner) if by_pixel else (inner, outer)
            totals = {
                cell: cgutils.alloca_once_value(b, self._ints(None)) for cell in np.ndindex(rows, 2)
            }
            with self._loop(inputs, run) as first:
                x = self._at(self._source, I8, 0, (pixel, inputs), (first, 1))
                place = self._sum(0, (channel, inputs), (first, 2 * lanes))
                w = self._at(weights, I8, 0, (place, 1))
                start = self._at(starts, I32, 0, (b.udiv(place, I64(run)), 1))
                self._add_run(
                    totals, [self._at(x, I8, row * inputs) for row in range(rows)], w, start, run
                )
            for (row, half), total in totals.items():
                first = self._sum(lanes * half, (channel, 1))
                unit, bias = (
                    self._load(each, F32, lanes, 0, (first, 1)) for each in (units, ending)
                )
                value = self._multiply_add(b.sitofp(b.load(total), unit.type), unit, bias)
                self._finish(layer, ending, value, self._sum(row, (pixel, 1)), first)

    def _add_run(
        self, totals: Tile, pixels: list[Value], weights: Value, starts: Value, run: int
    ) -> None:
        """The innermost loop: adds `run` products to each of a tile's totals."""
        b, lanes, ints = self.b, self._cpu.lanes, self._ints
        sums = {
            (row, half): cgutils.alloca_once_value(b, self._load(starts, I32, lanes, lanes * half))
            for row, half in totals
        }
        with self._loop(run, 4) as k:
            for (row, half), cell in sums.items():
                four = b.bitcast(self._load(pixels[row], I8, 4, 0, (k, 1)), Vector(I32, 1))
                weight = self._load(weights, I8, 4 * lanes, 4 * lanes * half, (k, 2 * lanes))
                b.store(self._add_products(b.load(cell), self._spread(four, lanes), weight), cell)
        for cell, total in zip(sums.values(), totals.values(), strict=True):
            wide = b.load(cell)
            if not self._cpu.vnni:
                wide = self._call("x86.avx2.pmadd.wd", ints, b.bitcast(wide, SHORTS), SHORTS(1))
            b.store(b.add(b.load(total), wide), total)

    def _add_products(self, sums: Value, x: Value, weight: Value) -> Value:
        """Adds four products of bytes to each lane: to all of it, or else two to each half."""
        b = self.b
        if self._cpu.vnni:
            name = f"x86.avx512.vpdpbusd.{32 * self._cpu.lanes}"
            return self._call(name, sums.type, sums, x, b.bitcast(weight, sums.type))
        pairs = self._call("x86.avx2.pmadd.ub.sw", SHORTS, b.bitcast(x, weight.type), weight)
        return b.bitcast(b.add(b.bitcast(sums, SHORTS), pairs), sums.type)

    def _ending(self, layer: Layer) -> Value:
        zero = np.zeros_like(layer.bias) if layer.zero is None else layer.zero
        return self._constant(np.array([layer.bias, layer.slope, zero + 0.5], np.float32))

    def _finish(self, layer: Layer, ending: Value, x: Value, pixel: Value, channel: Value) -> None:
        """Applies the PReLU, rounds if the layer puts out bytes, and stores."""
        b, lanes, outputs = self.b, x.type.count, len(layer.bias)
        slope, zero = (
            self._load(ending, F32, lanes, row * outputs, (channel, 1)) for row in (1, 2)
        )
        x = b.select(b.fcmp_ordered(">", x, x.type(None)), x, b.fmul(x, slope))
        if layer.zero is not None:
            x = b.fptosi(b.fadd(x, zero), Vector(I32, lanes))
            for beyond, end in (("<", x.type(0)), (">", x.type(255))):
                x = b.select(b.icmp_signed(beyond, x, end), end, x)
            x = b.trunc(x, Vector(I8, lanes))
        b.store(
            x, self._at(self._target, x.type.element, 0, (pixel, outputs), (channel, 1)), align=1
        )

    @contextmanager
    def _loop(self, stop: int, step: int = 1) -> Iterator[Value]:
        with cgutils.for_range_slice(self.b, I64(0), I64(stop), I64(step), I64) as (index, _):
            yield index

    def _constant(self, array: NDArray[Any]) -> Value:
        self.constants.append(_aligned(array))
        return self.b.inttoptr(I64(self.constants[-1].ctypes.data), POINTER)

    def _sum(self, offset: int, *terms: tuple[Value, int]) -> Value:
        total = I64(offset)
        for index, factor in terms:
            total = self.b.add(self.b.mul(index, I64(factor)), total)
        return total

    def _at(self, base: Value, kind: Any, offset: int, *terms: tuple[Value, int]) -> Value:
        return self.b.gep(base, [self._sum(offset, *terms)], source_etype=kind)

    def _load(
        self, base: Value, kind: Any, lanes: int, offset: int, *terms: tuple[Value, int]
    ) -> Value:
        return self.b.load(self._at(base, kind, offset, *terms), typ=Vector(kind, lanes), align=1)

    def _spread(self, one: Value, lanes: int) -> Value:
        return self.b.shuffle_vector(one, one, Vector(I32, lanes)(None))

    def _multiply_add(self, x: Value, y: Value, z: Value) -> Value:
        return self._call(f"fma.v{x.type.count}f32", x.type, x, y, z)

    def _call(self, name: str, result: Any, *values: Value) -> Value:
        signature = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.b.module, signature, f"llvm.{name}")
        return self.b.call(function, values)
