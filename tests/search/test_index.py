import gc
import math
import os
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceward.inference import x86
from faceward.search import byte_scan, codes, scan
from faceward.search.index import ON_BYTES_FROM, PROBES_AT_ONCE, ExactIndex, warm_up
from tests.inference.cpu_paths import cpu_path

DIMENSIONS = [1, 2, 3, 17, 128, 256, 257, 512, 4096]
SHAPES = ["sphere", "lengths", "clusters", "twins", "lattice", "cone", "steep", "spikes", "line"]


def draw(random, shape, count, dimension):
    normal = random.standard_normal((count, dimension))
    anchors = normal[random.integers(min(count, 5), size=count)]
    column = random.standard_normal((count, 1))
    return {
        "sphere": lambda: normal / np.linalg.norm(normal, axis=1, keepdims=True),
        "lengths": lambda: normal * 10 ** np.clip(2 * column, -5, 5),
        "clusters": lambda: anchors + 0.05 * normal,
        "twins": lambda: anchors + 1e-7 * normal * (column > 0),
        "lattice": lambda: np.sign(normal) * (np.abs(normal) > 1),
        "cone": lambda: 100 + normal,
        "steep": lambda: normal * 0.8 ** np.arange(dimension),
        "spikes": lambda: normal * (normal == normal.max(1, keepdims=True)),
        "line": lambda: normal[0] * column,
    }[shape]().astype(np.float32)


def filled(rows):
    index = ExactIndex(rows.shape[1])
    index.add(rows)
    return index


def assert_nearest(found, stored, probe, exclude=(), within=math.inf):
    """Brute force over a dict of rows by slot, allowing for ties."""
    distances = {
        slot: np.linalg.norm(row.astype(np.float64) - probe)
        for slot, row in stored.items()
        if slot not in exclude
    }
    least = min(distances.values(), default=math.inf)
    if not distances or least > within:
        assert found is None
    else:
        assert [found[1], distances[found[0]]] == pytest.approx([least] * 2, rel=1e-12, abs=0)


@pytest.fixture(params=[*(cpu.name for cpu in x86.available()), "portable"])
def each_cpu_path(request):
    with cpu_path(request.param):
        yield


@pytest.mark.parametrize("dimension", [3, 128, 257, 1020])
def test_each_cpu_path_finds_the_nearest_rows_for_any_number_of_probes(each_cpu_path, dimension):
    random = np.random.default_rng(dimension)
    for shape, count in zip(SHAPES, range(ON_BYTES_FROM, 100, 3), strict=False):
        probes, rows = np.split(draw(random, shape, count + 300, dimension), [count])
        for probe, *found in zip(probes, *filled(rows).nearest_many(probes), strict=True):
            assert_nearest(found, dict(enumerate(rows)), probe)


def test_many_probes_get_the_same_answers_on_two_threads(monkeypatch):
    rows = np.random.default_rng(0).standard_normal((301, 32), np.float32)
    index = filled(rows[:200])
    alone = index.nearest_many(rows[200:])
    monkeypatch.setattr("faceward.search.index.TWO_THREADS_FROM", 0)
    assert np.array_equal(index.nearest_many(rows[200:]), alone)


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from(SHAPES),
    dimension=st.sampled_from(DIMENSIONS),
    scale=st.sampled_from([1, 1, 1, 255, 1e-3, 1e-14, 1e-25, 1e14, 1e25]),
    batches=st.lists(st.sampled_from([0, 1, 7, 64, 193, 256, 600]), min_size=1, max_size=3),
)
def test_search_agrees_with_brute_force_through_adds_and_removals(
    seed, shape, dimension, scale, batches
):
    random = np.random.default_rng(seed)
    pool = draw(random, shape, sum(batches) + 4, dimension) * np.float32(scale)
    index, stored = ExactIndex(dimension), {}
    for rows in np.split(pool, np.cumsum(batches))[:-1]:
        slots = index.add(rows).tolist()
        assert not stored.keys() & slots
        stored.update(zip(slots, rows, strict=True))
        gone = [slot for slot in stored if random.random() < 0.3]
        index.remove(gone)
        stored = {slot: stored[slot] for slot in stored.keys() - gone}
        assert len(index) == len(stored)
        assert np.array_equal(index.rows(list(stored)).ravel(), np.ravel(list(stored.values())))

        probes = np.vstack([pool[-3:], pool[:2], 0 * pool[:1], -pool[:4]])  # enough for bytes
        for probe, slot, distance in zip(probes, *index.nearest_many(probes), strict=True):
            found = index.nearest(probe)
            assert_nearest(found, stored, probe)
            assert (slot, distance) == (found or (-1, math.inf))
            exclude = [int(slot), *random.integers(len(pool), size=3).tolist()]
            within = distance * random.uniform(0.9, 1.5)
            found = index.nearest(probe, exclude=exclude, within=within)
            assert_nearest(found, stored, probe, exclude, within)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_row_exactly_at_the_limit_is_never_ruled_out(each_cpu_path, shape):
    for dimension in DIMENSIONS:
        row, *others = draw(np.random.default_rng(dimension), shape, 12, dimension)
        index = filled(row[None])
        for probe in [*others, row, -row, 3 * row, row / 1000, row * 1000]:
            _, distance = index.nearest(probe)
            assert index.nearest(probe, within=distance) == (0, distance)
            together = index.nearest_many(np.tile(probe, (ON_BYTES_FROM, 1)), within=distance)
            assert np.array_equal(together, [[0] * ON_BYTES_FROM, [distance] * ON_BYTES_FROM])
            assert index.nearest(probe, within=np.nextafter(distance, -1)) is None


@pytest.mark.parametrize("dimension", [8, 128, 256, 516, 1020])
def test_the_bound_holds_for_a_probe_along_a_rows_rounding_error(each_cpu_path, dimension):
    """There the Cauchy–Schwarz inequality leaves no room. These widths need no padding."""
    bits, axes = codes.bits_for(dimension), np.eye(dimension, dtype=np.float32)
    rotation, origin = np.empty_like(axes), np.zeros(dimension, np.float32)
    for axis, image in zip(axes, rotation, strict=True):
        codes._rotate(axis, origin, image, origin.copy())
    for row in draw(np.random.default_rng(0), "sphere", 30, dimension):
        index = filled(row[None])
        code = index._segments[0].blocks[0, :, 0].astype(np.uint32)
        levels = np.concatenate([code[codes.HEADER :] >> k * bits for k in range(16 // bits)])
        scale = (code << 16).view(np.float32)[codes.SCALE]
        rounded = rotation @ (scale * (levels % 2**bits - (2**bits - 1) / 2)).astype(np.float32)
        assert np.linalg.norm(row - rounded) < 0.3
        for probe in (row - rounded, 100 * (row - rounded)):
            _, distance = index.nearest(probe)
            assert index.nearest(probe, within=distance) is not None
            slots, _ = index.nearest_many(np.tile(probe, (ON_BYTES_FROM, 1)), within=distance)
            assert not slots.any()


@pytest.mark.parametrize(
    ("shape", "dimension"), [("sphere", 128), ("cone", 128), ("steep", 128), ("sphere", 1000)]
)
def test_codes_rule_out_nearly_every_row(each_cpu_path, shape, dimension):
    rows = draw(np.random.default_rng(0), shape, 2000, dimension)
    index, probe = filled(rows), rows[0] + (rows[1] - rows[2]) / 20
    # A row whose floats are swapped for the probe's wins if the search measures it.
    measured, stored = 0, index._segments[-1].rows
    for place in range(200):
        stored[place], kept = probe, stored[place].copy()
        together, _ = index.nearest_many(np.tile(probe, (ON_BYTES_FROM, 1)))
        measured += index.nearest(probe)[0] != 0 or together.any()
        stored[place] = kept
    assert measured < 10


def test_erased_rows_are_not_measured_even_before_any_row_is_found(each_cpu_path):
    rows = draw(np.random.default_rng(0), "sphere", 200, 128)
    index, probes = filled(rows), rows[:ON_BYTES_FROM]
    index.remove(range(199))
    # With their floats and groups put back, erased rows win if the search measures them.
    (segment,) = index._segments
    segment.rows[:200], segment.groups[:200] = rows, range(200)
    assert index.nearest(probes[0])[0] == 199
    assert set(index.nearest_many(probes)[0]) == {199}


def test_distance_is_identical_whatever_the_order_of_insertion():
    random = np.random.default_rng(0)
    rows, probes = np.split(draw(random, "clusters", 3000, 131), [2900])
    order = random.permutation(len(rows))
    slots, distances = filled(rows).nearest_many(probes)
    shuffled_slots, shuffled_distances = filled(rows[order]).nearest_many(probes)
    assert np.array_equal(distances, shuffled_distances)
    assert np.array_equal(slots, order[shuffled_slots])


def test_a_tie_goes_to_the_lowest_slot_not_excluded():
    index = filled(np.tile(np.float32([3, 4]), (300, 1)))
    assert index.nearest(np.zeros(2, np.float32)) == (0, 5)
    assert index.nearest(np.zeros(2, np.float32), exclude=range(289, -1, -1)) == (290, 5)


def test_many_probes_each_find_their_own_row_or_nothing():
    rows = draw(np.random.default_rng(0), "sphere", 3 * PROBES_AT_ONCE + 1, 128)
    slots, distances = filled(rows[::2]).nearest_many(rows, within=0.5)
    assert slots[::2].tolist() == list(range(len(rows[::2])))
    assert set(distances[::2]) == {0}
    assert (set(slots[1::2]), set(distances[1::2])) == ({-1}, {math.inf})


def test_removal_wipes_the_row_and_its_code_and_frees_the_slot():
    rows = draw(np.random.default_rng(0), "sphere", 5, 128)
    index = filled(rows)
    index.remove([1, 3, 3])
    (segment,) = index._segments
    assert not segment.rows[[1, 3]].any()
    assert not segment.blocks[0, codes.SCALE :, [1, 3]].any()
    assert index.add(rows[:3]).tolist() == [1, 3, 5]


@pytest.mark.parametrize("slot", [-1, 1, 3, 10**9])
def test_an_empty_slot_is_refused_and_nothing_changes(slot):
    index = filled(np.eye(3, dtype=np.float32))
    index.remove([1])
    for call in (index.remove, index.rows):
        with pytest.raises(KeyError):
            call([0, slot])
    assert (len(index), index.rows([0]).tolist()) == (2, [[1, 0, 0]])


def test_the_wrong_dimension_is_refused():
    index, wrong = filled(np.eye(3, dtype=np.float32)), np.ones((1, 4), np.float32)
    for call in (index.add, index.nearest_many, lambda rows: index.nearest(rows[0])):
        with pytest.raises(ValueError, match="rows of 3 numbers"):
            call(wrong)


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_probe_that_is_not_finite_finds_nothing(value):
    assert filled(np.eye(2, dtype=np.float32)).nearest(np.float32([1, value])) is None


def test_growth_moves_no_row_and_an_empty_index_holds_nothing():
    tracemalloc.start()
    index = ExactIndex(4096)
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size < 10_000
    index.add(np.ones((1, 4096), np.float32))
    address = index._segments[0].rows.ctypes.data
    index.add(np.ones((1100, 4096), np.float32))
    assert index._segments[0].rows.ctypes.data == address


def test_parallel_readers_get_the_serial_answers():
    rows, probes = np.split(draw(np.random.default_rng(0), "sphere", 20_200, 128), [20_000])
    index = filled(rows)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.nearest, probes)) == [index.nearest(probe) for probe in probes]


def test_no_kind_of_array_compiles_again_after_warm_up():
    warm_up()
    rows = draw(np.random.default_rng(0), "sphere", 600, 800)
    frozen = np.frombuffer(rows.tobytes(), np.float32).reshape(rows.shape)
    for variant in (frozen, rows[:, ::2], rows[:, :9].astype(np.float64), np.asfortranarray(rows)):
        index = filled(variant)
        assert index.nearest(variant[7], exclude=np.int32([3]), within=1) == (7, 0)
    for kernel in (scan.scan, codes.encode_rows, codes.encode_probes):
        assert len(kernel.signatures) == 1


@pytest.mark.parametrize("dimension", [128, 512])
def test_many_probes_compile_nothing_after_warm_up(dimension):
    byte_scan.candidates.cache_clear()
    warm_up()
    compiled = byte_scan.candidates.cache_info().misses
    rows = draw(np.random.default_rng(0), "sphere", ON_BYTES_FROM, dimension)
    filled(rows).nearest_many(rows)
    assert byte_scan.candidates.cache_info().misses == compiled


@pytest.mark.parametrize("cpu", x86.available(), ids=lambda cpu: cpu.name)
def test_a_search_keeps_its_code_when_another_thread_replaces_that_in_the_cache(cpu, monkeypatch):
    rows = draw(np.random.default_rng(0), "sphere", ON_BYTES_FROM, 128)
    code = weakref.ref(byte_scan.candidates(cpu, codes.bits_for(128)))

    def scan_after_replacement(*arguments):
        byte_scan.candidates.cache_clear()
        gc.collect()
        assert code()
        scan.scan(*arguments)

    monkeypatch.setattr("faceward.search.index.scan", scan_after_replacement)
    with cpu_path(cpu.name):
        assert filled(rows).nearest_many(rows)[0].tolist() == list(range(len(rows)))


@pytest.mark.full
def test_search_works_with_no_writable_cache_on_a_cpu_with_no_extensions():
    script = (
        "import numpy as np; from faceward.search.index import ExactIndex\n"
        "rows = np.random.default_rng(0).standard_normal((500, 128), np.float32)\n"
        "index = ExactIndex(128); index.add(rows)\n"
        "print(index.nearest_many(rows + 0.1)[0].tolist() == list(range(500)))"
    )
    # With this locator alone and no folder named for it, Numba finds nowhere to write.
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    environment = os.environ | nowhere | {"NUMBA_CPU_NAME": "generic"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert output.strip() == b"True"


@pytest.mark.parametrize("dimension", [3, 128, 512])
@pytest.mark.parametrize("two_cores_from", [1, 10**6])
def test_one_pass_finds_the_nearest_row_and_the_nearest_of_another_group(
    monkeypatch, dimension, two_cores_from
):
    monkeypatch.setattr("faceward.search.index.TWO_CORES_FROM", two_cores_from)
    dice = np.random.default_rng(dimension)
    sizes = dice.integers(1, 6, 700)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    rows = dice.normal(size=(len(sizes), dimension))[owners]
    rows = (rows + 0.4 * dice.normal(size=rows.shape)).astype(np.float32)
    index = ExactIndex(dimension)
    index.add(rows, sizes.tolist())
    mixes = dice.uniform(size=(200, 1)).astype(np.float32)
    lengths = set()
    for probe in mixes * dice.choice(rows, 200) + (1 - mixes) * dice.choice(rows, 200):
        distances = np.linalg.norm(rows.astype(np.float64) - probe, axis=1)
        first = distances.argmin()
        second = np.where(owners == owners[first], np.inf, distances).argmin()
        expected = [first, second] if distances[second] <= 1.2 * distances[first] else [first]
        hits = index.nearest_two(probe, 1.2, 0)
        assert hits == [(slot, pytest.approx(distances[slot])) for slot in expected]
        lengths.add(len(hits))
    assert lengths == {1, 2}


def test_a_group_that_lies_in_both_cores_halves_is_not_its_own_runner_up(monkeypatch):
    monkeypatch.setattr("faceward.search.index.TWO_CORES_FROM", 1)
    rows = np.arange(400, dtype=np.float32)[:, None]
    index = ExactIndex(1)
    index.add(rows, [250, 10, 140])  # The first half ends at slot 256.
    assert index.nearest_two(np.float32([255.25]), 100, 0) == [(255, 0.25), (260, 4.75)]
