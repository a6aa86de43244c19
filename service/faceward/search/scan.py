"""The scan: rule rows out by their codes, and measure the few that remain."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from faceward.arrays import Vectors
from faceward.process.jit import kernel
from faceward.search.codes import ERROR, GROUP, HEADER, LANES, SCALE, SLACK, SQUARE, Blocks

TILE_BYTES = 16_384  # of codes, which stay in the first-level cache while every probe passes
READ_AHEAD_BYTES = 8_192  # more than one core can have on its way from memory
CACHE_LINE = 64
UNPACKED = 8  # the bits of a level in codes that `_unpack` has made
CAN_UNPACK = bool(
    binding.get_host_cpu_features().get("avx2")
    and config.ENABLE_AVX
    and config.CPU_NAME is config.CPU_FEATURES is None  # Numba compiles for this very CPU.
)
EMPTY = -1  # the group of a slot that holds no row

I8, I16, I32, I64, F32 = *map(ir.IntType, (8, 16, 32, 64)), ir.FloatType()
SHORTS, INTS, FLOATS = (ir.VectorType(kind, LANES) for kind in (I16, I32, F32))

# Numba widens small integers to 64 bits, so the innermost loop is written as LLVM's portable
# vector operations. `b` is an llvmlite IRBuilder, and each value holds one lane a row.


def _spread(b: Any, value: Any) -> Any:
    first = b.insert_element(ir.VectorType(value.type, LANES)(None), value, I32(0))
    return b.shuffle_vector(first, first, INTS(None))


def _load(b: Any, block: Any, word: Any) -> Any:
    address = b.gep(block, [b.mul(word, I64(LANES))])
    return b.load(b.bitcast(address, SHORTS.as_pointer()), align=2)


def _prefetch(b: Any, address: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
    function = cgutils.get_or_insert_function(b.module, signature, "llvm.prefetch.p0")
    b.call(function, [b.inttoptr(address, cgutils.voidptr_t), I32(0), I32(3), I32(1)])


def _products(b: Any, block: Any, weights: Any, w: Any, bits: int) -> Iterator[Any]:
    """Of word w's levels and their weights."""
    word, fields = _load(b, block, b.add(w, I64(HEADER))), 16 // bits
    if bits == UNPACKED:
        yield _byte_products(b, word, b.load(b.gep(b.bitcast(weights, I32.as_pointer()), [w])))
        return
    here = b.ptrtoint(b.gep(block, [b.mul(w, I64(LANES))]), I64)
    for line in range(0, 2 * LANES, CACHE_LINE):
        _prefetch(b, b.add(here, I64(READ_AHEAD_BYTES + line)))
    for k in range(fields):
        weight = b.load(b.gep(weights, [b.add(b.mul(w, I64(fields)), I64(k))]))
        yield b.mul(b.lshr(word, _spread(b, I16(k * bits))), _spread(b, weight))


def _byte_products(b: Any, levels: Any, weights: Any) -> Any:
    """The sum of each lane's two, by AVX2's instruction for 16 lanes. `weights` has them twice."""
    register, octets = ir.VectorType(I16, 16), ir.VectorType(I8, 32)
    signature = ir.FunctionType(register, [octets] * 2)
    function = cgutils.get_or_insert_function(b.module, signature, "llvm.x86.avx2.pmadd.ub.sw")

    def lanes(first: Any, second: Any, start: int, count: int) -> Any:
        chosen = ir.VectorType(I32, count)(list(range(start, start + count)))
        return b.shuffle_vector(first, second, chosen)

    spread = _spread(b, weights)
    spread = b.bitcast(lanes(spread, spread, 0, 8), octets)
    parts = [
        b.call(function, [b.bitcast(lanes(levels, levels, start, 16), octets), spread])
        for start in range(0, LANES, 16)
    ]
    return lanes(lanes(parts[0], parts[1], 0, 32), lanes(parts[2], parts[3], 0, 32), 0, LANES)


def _add_products(
    b: Any, total: Any, block: Any, weights: Any, words: Any, in_group: Any, bits: int
) -> None:
    """total += Σ integer · level. Sums wrap on the way, but a group's result fits in 16 bits."""
    group = cgutils.alloca_once(b, SHORTS)
    with cgutils.for_range_slice(b, I64(0), words, in_group) as (start, _):
        stop = b.add(start, in_group)
        stop = b.select(b.icmp_signed("<", stop, words), stop, words)
        b.store(SHORTS(None), group)
        with cgutils.for_range_slice(b, start, stop, I64(1)) as (w, _):
            for product in _products(b, block, weights, w, bits):
                b.store(b.add(b.load(group), product), group)
        b.store(b.fadd(b.load(total), b.sitofp(b.load(group), FLOATS)), total)


@intrinsic  # type: ignore[untyped-decorator]
def _fetch(_: Any, address: Any) -> Any:
    """Asks for a cache line without waiting for it."""
    return types.void(types.int64), lambda _context, b, _signature, values: _prefetch(b, *values)


@intrinsic  # type: ignore[untyped-decorator]
def _candidates(
    _: Any,
    block: Any,
    weights: Any,
    words: Any,
    in_group: Any,
    bits: Any,
    step: Any,
    offset: Any,
    length: Any,
    limit: Any,
) -> Any:
    """A bit for each row of a block, set unless |x|² − 2·q̂·x̂ − 2·|q̂|·|x − x̂| > limit.

    `block` and `weights` are addresses, and `length` is |q̂|.
    """

    def build(_context: Any, b: Any, _signature: Any, arguments: Any) -> Any:
        block, weights, words, in_group, bits, step, offset, length, limit = arguments
        block, weights = (b.inttoptr(address, I16.as_pointer()) for address in (block, weights))
        total = cgutils.alloca_once_value(b, _spread(b, offset))
        for known in (4, 5, UNPACKED) if CAN_UNPACK else (4, 5):
            with b.if_then(b.icmp_signed("==", bits, I64(known))):
                _add_products(b, total, block, weights, words, in_group, known)
        square, scale, error = (
            b.bitcast(b.shl(b.zext(_load(b, block, I64(w)), INTS), _spread(b, I32(16))), FLOATS)
            for w in (SQUARE, SCALE, ERROR)
        )
        product = b.fmul(b.fmul(b.load(total), scale), _spread(b, step))
        most = b.fadd(product, b.fmul(error, _spread(b, length)))
        bound = b.fsub(square, b.fadd(most, most))
        return b.bitcast(b.fcmp_unordered("<=", bound, _spread(b, limit)), I64)

    return types.uint64(*[types.int64] * 5, *[types.float32] * 4), build


@kernel
def _unpack(blocks: Blocks, bits: int, target: Blocks) -> None:
    """Gives each level a byte. A new word has the same field of two neighbouring words."""
    fields, top = 16 // bits, np.uint16(2**bits - 1)
    for block in range(len(blocks)):
        for w in range(HEADER):
            for lane in range(LANES):
                target[block, w, lane] = blocks[block, w, lane]
        for pair in range((blocks.shape[1] - HEADER) // 2):
            low, high = blocks[block, HEADER + 2 * pair], blocks[block, HEADER + 2 * pair + 1]
            for k in range(fields):
                word, shift = target[block, HEADER + pair * fields + k], np.uint16(k * bits)
                for lane in range(len(word)):
                    word[lane] = (low[lane] >> shift & top) | (high[lane] >> shift & top) << 8


@kernel
def scan(
    blocks: Blocks,
    bits: int,
    unpacked: bool,
    rows: Vectors,
    groups: NDArray[np.int32],
    first_slot: int,
    probes: Vectors,
    weights: NDArray[np.int16],
    terms: NDArray[np.float64],
    exclude: NDArray[np.int64],
    ratio: float,
    at_least: float,
    found: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> None:
    """Improves each probe's nearest row, and its nearest row of another group, with these rows.

    `found` has the two slots and the first one's group, and `distances` the two distances. The
    second is exact only within `ratio` times the first, or within `at_least`. `exclude` is sorted.
    With `unpacked`, each tile is unpacked first, which pays if there are many probes.
    """
    words = blocks.shape[1] - HEADER
    tile = max(1, TILE_BYTES // blocks.strides[0])
    places = np.empty(tile * LANES, np.int64)
    in_group, level_bits = GROUP, UNPACKED if unpacked else bits
    if unpacked:
        words, in_group = words // 2 * (16 // bits), GROUP // 2 * (16 // bits)
    room = np.empty((tile * unpacked, HEADER + words, LANES), np.uint16)
    for start in range(0, len(blocks), tile):
        stop, read = min(start + tile, len(blocks)), room if unpacked else blocks[start:]
        if unpacked:
            _unpack(blocks[start:stop], bits, room)
        for p in range(len(probes)):
            step, offset, length, error = terms[p, 0], terms[p, 1], terms[p, 2], terms[p, 3]
            its_weights = weights.ctypes.data + p * weights.strides[0]
            reach = min(distances[p, 1], max(ratio * distances[p, 0], at_least))
            limit = (reach + error) ** 2 - length**2 * (1 - SLACK)
            count = 0  # rows to measure; they come from memory while the tile is scanned
            for block in range(start, stop):
                codes = read.ctypes.data + (block - start) * read.strides[0]
                mask = _candidates(
                    codes, its_weights, words, in_group, level_bits, step, offset, length, limit
                )
                while mask:
                    place = block * LANES + np.int64(trailing_zeros(mask))
                    mask &= mask - np.uint64(1)
                    if groups[place] != EMPTY:
                        places[count] = place
                        count += 1
                        for line in range(0, min(rows.strides[0], READ_AHEAD_BYTES), CACHE_LINE):
                            _fetch(rows.ctypes.data + place * rows.strides[0] + line)
            for c in range(count):
                place, square = places[c], 0.0
                for i in range(rows.shape[1]):
                    square += (np.float64(rows[place, i]) - np.float64(probes[p, i])) ** 2
                distance, slot = math.sqrt(square), first_slot + place
                if distance <= distances[p, 1]:
                    at = np.searchsorted(exclude, slot)
                    if at == len(exclude) or exclude[at] != slot:
                        _offer(found[p], distances[p], slot, groups[place], distance)


@kernel
def _offer(
    found: NDArray[np.int64], distances: NDArray[np.float64], slot: int, group: int, distance: float
) -> None:
    """Slots come in rising order, so the lowest wins a tie."""
    if distance < distances[0] or found[0] < 0:
        if group != found[2]:
            found[1], distances[1] = found[0], distances[0]
        found[0], found[2], distances[0] = slot, group, distance
    elif group != found[2] and (distance < distances[1] or found[1] < 0):
        found[1], distances[1] = slot, distance
