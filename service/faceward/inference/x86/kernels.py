"""The loops of each kind of layer. Sizes are arguments, so all networks share a few functions.

A layer's values lie plane after plane. A plane has as many channels as a register has lanes, and
holds them pixel by pixel. An argument that is named `…_plane` is the distance between two planes.
"""

import functools
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from faceward.arrays import CACHE_LINE
from faceward.inference.x86.instructions import Instructions
from faceward.inference.x86.writer import (
    F32,
    I8,
    I16,
    I32,
    I64,
    SIGNATURE,
    Function,
    Value,
    Vector,
    Writer,
)

ROW = 16
"""Integers in a row of a program: a function's address, and then its arguments."""

SHORT_LEVELS = 2**13 - 1
"""What `to_shorts` makes of a layer's largest value. The other 18 bits are for the weights."""

# Between two calls, a large picture or another process pushes the weights out of the caches.
_READ_AHEAD_BYTES = 24_576
_ROUNDER = 1.5 * 2**23  # Adding it leaves a float's nearest integer in its lowest bits.


@functools.cache
def run(cpu: Instructions) -> Function:
    """Calls the function of each row, up to a row that has none."""
    w = Writer(cpu)
    row = w.variable(w.row)
    test, body, end = (w.b.append_basic_block() for _ in range(3))
    w.b.branch(test)
    with w.b.goto_block(test):
        function = w.load(I64, w.b.load(row))
        w.b.cbranch(w.b.icmp_unsigned("!=", function, I64(0)), body, end)
    with w.b.goto_block(body):
        arguments = w.b.inttoptr(w.at(w.b.load(row), 8), SIGNATURE.args[0])
        w.b.call(w.b.inttoptr(function, ir.PointerType(SIGNATURE)), [arguments])
        w.b.store(w.at(w.b.load(row), 8 * ROW), row)
        w.b.branch(test)
    w.b.position_at_end(end)
    return w.compile()


class Product(NamedTuple):
    """What is fixed in a `multiply`. It reads groups of four bytes: four values, or two shorts."""

    on_bytes: bool
    pixel_bytes: int  # from one pixel's input to the next one's
    groups: int  # that lie side by side
    pixels: int  # at a time
    planes: int  # at a time: 2, unless the layer has only one
    to_bytes: bool


@functools.cache
def multiply(cpu: Instructions, product: Product) -> Function:
    """Multiplies each pixel's inputs by a matrix, for one or two output planes at a time.

    The inputs come in `runs` of `parts`. The weights of a run begin with what its sums start from.
    """
    w = Writer(cpu)
    source, target, weights, endings, unit, *sizes = w.arguments(14)
    pairs, lines, line_bytes, pixels, runs, parts, part_bytes, target_plane, target_line = sizes
    b, cells = w.b, list(np.ndindex(product.pixels, product.planes))
    run_bytes = w.at(I64(2 * w.register), (parts, product.groups * 2 * w.register))
    last = b.sub(pixels, I64(product.pixels))
    with w.loop(pairs) as pair, w.loop(lines) as line, w.loop(pixels, product.pixels) as tile:
        first = b.select(b.icmp_signed("<", tile, last), tile, last)  # The last tile may overlap.
        inputs = w.at(source, (line, line_bytes), (first, product.pixel_bytes))
        totals = {cell: w.variable(w.ints(None)) for cell in cells}
        with w.loop(runs) as run:
            own = w.at(weights, (w.at(run, (pair, runs)), run_bytes))
            sums = _sums(w, product, w.at(inputs, (run, parts, part_bytes)), own, parts, part_bytes)
            for cell, total in totals.items():
                b.store(b.add(b.load(total), sums[cell]), total)
        scale, size = w.spread(w.load(F32, unit)), cpu.lanes * (1 if product.to_bytes else 4)
        for half in range(product.planes):
            plane = w.at(I64(half), (pair, 2))
            units, bias, slope, zero = w.vectors(w.at(endings, (plane, 4 * w.register)), 4)
            units = b.fmul(units, scale)
            outputs = w.at(target, (plane, target_plane), (line, target_line), (first, size))
            for pixel in range(product.pixels):
                x = w.multiply_add(b.sitofp(b.load(totals[pixel, half]), w.floats), units, bias)
                x = _activated(w, x, slope, zero if product.to_bytes else None)
                w.store(x, w.at(outputs, pixel * size))
    return w.compile()


def _sums(
    w: Writer, product: Product, inputs: Value, weights: Value, parts: Value, part_bytes: Value
) -> dict[tuple[int, ...], Value]:
    """The innermost loop: one run's sums of products, by pixel and by plane."""
    b, pair = w.b, 2 * w.register
    sums = {
        (pixel, half): w.variable(w.load(byte_sums(w) if product.on_bytes else w.ints, start))
        for pixel, half in np.ndindex(product.pixels, product.planes)
        for start in [w.at(weights, half * w.register)]
    }
    with w.loop(parts) as part:
        x, own = w.at(inputs, (part, part_bytes)), w.at(weights, (part, product.groups * pair))
        for group in range(product.groups):
            for (pixel, half), cell in sums.items():
                four = w.spread(w.load(I32, w.at(x, pixel * product.pixel_bytes + 4 * group)))
                weight = w.load(w.ints, w.at(own, (1 + group) * pair + half * w.register))
                b.store(add_products(w, product.on_bytes, b.load(cell), four, weight), cell)
            for line in range(0, pair, CACHE_LINE):
                w.prefetch(w.at(own, group * pair + line + _READ_AHEAD_BYTES))
            # Within one block, LLVM would reorder the groups until the sums no longer fit.
            b.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
    return {cell: whole_sums(w, b.load(each)) for cell, each in sums.items()}


def byte_sums(w: Writer) -> Vector:
    """The type in which products of bytes add up. Without VNNI, a lane has two 16-bit sums."""
    return w.ints if w.cpu.vnni else Vector(I16, 2 * w.cpu.lanes)


def whole_sums(w: Writer, sums: Value) -> Value:
    """One for each lane."""
    if sums.type == w.ints:
        return sums
    return w.intrinsic("x86.avx2.pmadd.wd", w.ints, sums, sums.type(1))


def add_products(w: Writer, on_bytes: bool, sums: Value, x: Value, weight: Value) -> Value:
    """Adds each lane's products of bytes or of shorts to its sum. The bytes of `x` have no sign."""
    b, lanes = w.b, w.cpu.lanes
    kind = Vector(I8, 4 * lanes) if on_bytes else Vector(I16, 2 * lanes)
    if w.cpu.vnni:
        name = f"x86.avx512.{'vpdpbusd' if on_bytes else 'vpdpwssd'}.{32 * lanes}"
        return w.intrinsic(name, sums.type, sums, x, weight)
    name = f"x86.avx2.{'pmadd.ub.sw' if on_bytes else 'pmadd.wd'}"
    products = w.intrinsic(name, sums.type, b.bitcast(x, kind), b.bitcast(weight, kind))
    return b.add(sums, products)


def _activated(w: Writer, x: Value, slope: Value, zero: Value | None) -> Value:
    """After the PReLU, and with a `zero` as bytes."""
    b = w.b
    x = b.select(b.icmp_signed("<", b.bitcast(x, w.ints), w.ints(None)), b.fmul(x, slope), x)
    if zero is None:
        return x
    x = b.fptosi(b.fadd(x, zero), w.ints)
    for beyond, end in (("<", w.ints(0)), (">", w.ints(255))):
        x = b.select(b.icmp_signed(beyond, x, end), end, x)
    return b.trunc(x, Vector(I8, w.cpu.lanes))


@functools.cache
def to_shorts(cpu: Instructions) -> Function:
    """Rounds floats to the finest unit that holds them all, and stores that unit."""
    w = Writer(cpu)
    source, target, unit, planes, pixels, source_plane = w.arguments(6)
    b, most = w.b, w.variable(w.ints(1 << 28))  # 2⁻⁹⁵, so that all zeros have a finite factor
    with w.loop(planes) as plane, w.loop(pixels) as pixel:
        # The bits of positive floats are in the order of their values.
        bits = w.load(w.ints, w.at(source, (plane, source_plane), (pixel, w.register)))
        size = b.and_(bits, w.ints(2**31 - 1))
        b.store(w.intrinsic(f"smax.v{cpu.lanes}i32", w.ints, size, b.load(most)), most)
    largest = w.intrinsic(f"vector.reduce.smax.v{cpu.lanes}i32", I32, b.load(most))
    step = b.fdiv(b.bitcast(largest, F32), F32(SHORT_LEVELS))
    w.store(step, unit)
    factor = w.spread(b.fdiv(F32(1), step))
    with w.loop(planes) as plane, w.loop(pixels) as pixel:
        place = w.at(I64(0), (plane, b.lshr(source_plane, I64(1))), (pixel, w.register // 2))
        x = w.multiply_add(w.load(w.floats, w.at(source, (place, 2))), factor, w.floats(_ROUNDER))
        w.store(b.trunc(b.bitcast(x, w.ints), Vector(I16, cpu.lanes)), b.add(target, place))
    return w.compile()


@functools.cache
def depthwise(cpu: Instructions, stride: int, *, to_bytes: bool) -> Function:
    """3×3, padded. A plane's weights are nine taps, three zeros, and its bias, slope and zero.

    It reads each column of three pixels once, and adds it to each output that it bears on.
    """
    w = Writer(cpu)
    source, target, weights, planes, height, width, source_plane, target_plane = w.arguments(8)
    b, size = w.b, cpu.lanes * (1 if to_bytes else 4)
    line = w.at(I64(0), (width, stride * w.register))
    with w.loop(planes) as plane, w.loop(height) as y:
        own = w.at(weights, (plane, 15 * w.register))
        middle = w.at(source, (plane, source_plane), (y, stride, line))
        lines, taps = [], []
        for row, edge in enumerate((I64(0), None, b.sub(height, I64(1)) if stride == 1 else None)):
            # Beyond the edge it reads the middle line again, and multiplies that by the zeros.
            beyond = ir.IntType(1)(0) if edge is None else b.icmp_signed("==", y, edge)
            lines.append(b.select(beyond, middle, w.at(middle, (line, row - 1))))
            taps.append(
                w.vectors(w.at(own, (b.select(beyond, I64(3), I64(row)), 3, w.register)), 3)
            )
        bias, slope, zero = w.vectors(w.at(own, 12 * w.register), 3)
        outputs = w.at(target, (plane, target_plane), (y, width, size))

        def add(total: Value, x: Value, column: int) -> Value:
            for start, tap in zip(lines, taps, strict=True):
                value = w.load(w.floats, w.at(start, (x, w.register)))
                total = w.multiply_add(value, tap[column], total)
            return total

        def activated(total: Value) -> Value:
            return _activated(w, total, slope, zero if to_bytes else None)

        if stride == 1:
            lacking_right = w.variable(add(bias, I64(0), 1))
            with_left = w.variable(add(bias, I64(0), 0))
            with w.loop(width, start=1) as x:
                whole = add(b.load(lacking_right), x, 2)
                b.store(add(b.load(with_left), x, 1), lacking_right)
                b.store(add(bias, x, 0), with_left)
                w.store(activated(whole), w.at(outputs, (x, size), -size))
            w.store(activated(b.load(lacking_right)), w.at(outputs, (width, size), -size))
        else:
            with_left = w.variable(bias)
            with w.loop(width) as x:
                even, odd = (w.at(I64(n), (x, 2)) for n in range(2))
                whole = add(add(b.load(with_left), even, 1), odd, 2)
                b.store(add(bias, odd, 0), with_left)
                w.store(activated(whole), w.at(outputs, (x, size)))
    return w.compile()


@functools.cache
def depthwise_unpadded(cpu: Instructions) -> Function:
    """A plane's weights are its bias, its slope and a tap for each pixel."""
    w = Writer(cpu)
    source, target, weights, planes, pixels, source_plane = w.arguments(6)
    with w.loop(planes) as plane:
        own = w.at(weights, (plane, w.at(pixels, 2), w.register))
        bias, slope = w.vectors(own, 2)
        total = w.variable(bias)
        with w.loop(pixels) as pixel:
            x = w.load(w.floats, w.at(source, (plane, source_plane), (pixel, w.register)))
            tap = w.load(w.floats, w.at(own, (w.at(pixel, 2), w.register)))
            w.b.store(w.multiply_add(x, tap, w.b.load(total)), total)
        w.store(_activated(w, w.b.load(total), slope, None), w.at(target, (plane, w.register)))
    return w.compile()


@functools.cache
def max_pool(cpu: Instructions) -> Function:
    w = Writer(cpu)
    source, target, planes, height, width, source_plane, target_plane = w.arguments(7)
    line = w.at(I64(0), (width, 2 * w.register))
    with w.loop(planes) as plane, w.loop(height) as y, w.loop(width) as x:
        corner = w.at(source, (plane, source_plane), (y, 2, line), (x, 2 * w.register))
        four = w.vectors(corner, 2) + w.vectors(w.b.add(corner, line), 2)
        place = w.at(target, (plane, target_plane), (w.at(x, (y, width)), w.register))
        w.store(functools.reduce(w.larger, four), place)
    return w.compile()


@functools.cache
def add(cpu: Instructions, *, gated: bool, halved: bool) -> Function:
    w = Writer(cpu)
    source, other, gate, target, planes, height, width, own_plane, other_plane = w.arguments(9)
    b, one, shift = w.b, w.floats(1), I64(int(halved))
    with w.loop(planes) as plane:
        share = one
        if gated:
            logit = w.load(w.floats, w.at(gate, (plane, w.register)))
            odds = w.intrinsic(f"exp.v{cpu.lanes}f32", w.floats, b.fneg(logit))
            share = b.fdiv(one, b.fadd(one, odds))
        with w.loop(height) as y, w.loop(width) as x:
            place = w.at(I64(0), (plane, own_plane), (w.at(x, (y, width)), w.register))
            pixel = w.at(b.lshr(x, shift), (b.lshr(y, shift), b.lshr(width, shift)))
            added = w.load(w.floats, w.at(other, (plane, other_plane), (pixel, w.register)))
            total = w.multiply_add(w.load(w.floats, b.add(source, place)), share, added)
            w.store(total, b.add(target, place))
    return w.compile()
