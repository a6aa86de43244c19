"""`scan`'s bound for many probes at once, on x86, as a product of two matrices of bytes."""

import functools

import numpy as np
from llvmlite import ir

from faceward.inference.x86.instructions import Instructions
from faceward.inference.x86.kernels import add_products, byte_sums, whole_sums
from faceward.inference.x86.writer import F32, I16, I32, I64, Function, Value, Vector, Writer
from faceward.search.codes import ERROR, GROUP, HEADER, LANES, SCALE, SQUARE

_WORD_BYTES = 2 * LANES


@functools.cache
def candidates(cpu: Instructions, bits: int) -> Function:
    """For each probe and block, stores a bit for each row that its code cannot rule out.

    A probe has four bytes of weights for each word, and four floats: its step, offset, length and
    limit. `scratch` is as large as a block. `masks` has 64 bits for each probe and block.
    """
    w = Writer(cpu)
    codes, blocks, words, probes, weights, weight_bytes, scratch, terms, masks = w.arguments(9)
    b, last = w.b, w.b.sub(probes, I64(1))
    # Aligning skips at most a register, which is spare because a block's header is not unpacked.
    levels = b.and_(w.at(scratch, w.register), I64(-w.register))
    with w.loop(blocks) as block, w.loop(LANES, 2 * cpu.lanes) as lane:
        column = w.at(codes, (block, w.at(words, HEADER), _WORD_BYTES), (lane, 2))
        _unpack(w, w.at(column, HEADER * _WORD_BYTES), words, bits, levels)
        headers = [
            [
                b.bitcast(
                    b.shl(_words(w, w.at(column, k * _WORD_BYTES), half), w.ints(16)), w.floats
                )
                for k in (SQUARE, SCALE, ERROR)
            ]
            for half in range(2)
        ]
        with w.loop(probes, cpu.tile_pixels) as first:
            # Probes take the place of a layer's pixels. The last tile repeats the last probe.
            tile = [
                w.intrinsic("smin.i64", I64, w.at(first, n), last) for n in range(cpu.tile_pixels)
            ]
            sums = _sums(w, levels, [w.at(weights, (p, weight_bytes)) for p in tile], words)
            for (n, half), total in sums.items():
                own = w.at(terms, (tile[n], 16))
                step, offset, length, limit = (
                    w.spread(w.load(F32, w.at(own, 4 * k))) for k in range(4)
                )
                square, scale, error = headers[half]
                product = b.fmul(b.fadd(b.sitofp(total, w.floats), offset), scale)
                most = w.multiply_add(product, step, b.fmul(error, length))
                kept = b.fcmp_unordered("<=", w.multiply_add(most, w.floats(-2), square), limit)
                place = w.at(masks, (w.at(block, (tile[n], blocks)), 8), half * cpu.lanes // 8)
                w.store(b.bitcast(kept, ir.IntType(cpu.lanes)), b.add(place, b.lshr(lane, I64(3))))
    return w.compile()


def _words(w: Writer, column: Value, half: int) -> Value:
    """One word of each row of a register."""
    shorts = w.load(Vector(I16, w.cpu.lanes), w.at(column, half * w.register // 2))
    return w.b.zext(shorts, w.ints)


def _unpack(w: Writer, column: Value, words: Value, bits: int, levels: Value) -> None:
    """Gives each field of a word a byte."""
    with w.loop(words) as word:
        for half in range(2):
            packed = _words(w, w.at(column, (word, _WORD_BYTES)), half)
            fields = (
                w.b.and_(w.b.shl(packed, w.ints(k * (8 - bits))), w.ints(2**bits - 1 << 8 * k))
                for k in range(16 // bits)
            )
            place = w.at(levels, (word, 2 * w.register), half * w.register)
            w.store(functools.reduce(w.b.or_, fields), place)


def _sums(
    w: Writer, levels: Value, weights: list[Value], words: Value
) -> dict[tuple[int, ...], Value]:
    """Σ weight · level, by probe and by register.

    Without VNNI a group's sums have 16 bits, and `encode_probes` keeps them within that range.
    """
    b, cells = w.b, list(np.ndindex(len(weights), 2))
    totals = {cell: w.variable(w.ints(None)) for cell in cells}
    with w.loop(words, GROUP) as start:
        sums = {cell: w.variable(byte_sums(w)(None)) for cell in cells}
        with w.loop(w.intrinsic("smin.i64", I64, b.sub(words, start), I64(GROUP))) as step:
            word = b.add(start, step)
            for (probe, half), cell in sums.items():
                own = w.load(w.ints, w.at(levels, (word, 2 * w.register), half * w.register))
                four = w.spread(w.load(I32, w.at(weights[probe], (word, 4))))
                b.store(add_products(w, True, b.load(cell), own, four), cell)
        for cell, total in totals.items():
            b.store(b.add(b.load(total), whole_sums(w, b.load(sums[cell]))), total)
    return {cell: b.load(total) for cell, total in totals.items()}
