"""The fast path against NumPy and against OpenVINO, and the setting that chooses between them."""

import gc
import json
import weakref
from dataclasses import replace

import numpy as np
import pytest
from llvmlite import ir
from numpy.lib.stride_tricks import sliding_window_view

from faceward.errors import FacewardError
from faceward.inference import x86
from faceward.inference.layers import Convolution, MaxPool, Picture, Rounded, Sum
from faceward.inference.store import MINIFASNET_V2, YUNET, ModelStore
from faceward.inference.weights import read_steps
from faceward.inference.x86 import kernels
from faceward.inference.x86.instructions import INSTRUCTIONS
from faceward.settings import Settings
from faceward.vision.extractor import DetectingExtractor
from faceward.vision.liveness import LivenessNetworks
from faceward.vision.yunet import YuNet
from tests.inference.cpu_paths import cpu_path
from tests.programs import needs_files
from tests.vision.pictures import portrait, saved, scene
from tools.testbed.data import MODELS
from tools.testbed.service import orl

AVAILABLE = x86.available()
NAMES = [cpu.name for cpu in AVAILABLE]


def by_numpy(layer, picture):
    if isinstance(layer, Picture):
        return picture.astype(float)
    x = by_numpy(layer.source, picture)
    if isinstance(layer, MaxPool):
        return sliding_window_view(x, (2, 2), (0, 1))[::2, ::2].max(axis=(3, 4))
    if isinstance(layer, Sum):
        other = by_numpy(layer.other, picture)
        times = len(x) // len(other)
        share = 1 / (1 + np.exp(-by_numpy(layer.gate, picture))) if layer.gate else 1
        return x * share + other.repeat(times, 0).repeat(times, 1)
    weights, side = layer.kernels, layer.kernels.shape[-1]
    if layer.rounded:
        x = x - layer.rounded.zero
        weights = layer.rounded.levels * layer.rounded.units[:, None, None, None]
    margin = [side // 2 * layer.padded] * 2
    x = np.pad(x, [margin, margin, (0, 0)], constant_values=getattr(layer.source, "border", 0))
    windows = sliding_window_view(x, (side, side), (0, 1))[:: layer.stride, :: layer.stride]
    sums = "yxcij,cdij->yxc" if layer.depthwise else "yxdij,cdij->yxc"
    x = np.einsum(sums, windows, weights) + layer.bias
    x = np.where(x > 0, x, x * layer.slope)
    return x if layer.zero is None else np.floor(x + layer.zero + 0.5).clip(0, 255)


def plain_products(w, on_bytes, sums, x, weight):
    """What the instructions do, in operations that every CPU has."""
    b, each = w.b, 4 if on_bytes else 2
    narrow, wide = (ir.VectorType(ir.IntType(n), each * w.cpu.lanes) for n in (32 // each, 32))
    x = (b.zext if on_bytes else b.sext)(b.bitcast(x, narrow), wide)
    products = b.mul(x, b.sext(b.bitcast(weight, narrow), wide))
    for first in range(each):
        chosen = w.ints(list(range(first, wide.count, each)))
        sums = b.add(sums, b.shuffle_vector(products, products, chosen))
    return sums


@pytest.fixture(params=INSTRUCTIONS if AVAILABLE else (), ids=lambda cpu: cpu.name)
def cpu(request, monkeypatch):
    """A kind that this CPU is not keeps its layout, with its products emulated."""
    if request.param in AVAILABLE:
        return request.param
    monkeypatch.setattr(kernels, "add_products", plain_products)
    return replace(request.param, features=AVAILABLE[-1].features)


@pytest.mark.parametrize("side", [2, 6, 14, 30])
def test_layers_on_bytes_give_exactly_what_numpy_does(side, cpu):
    # Whole numbers and powers of two, so that no order of summation rounds differently.
    random = np.random.default_rng(side)

    def whole(most, *shape):
        return random.integers(-most, most + 1, shape).astype(np.float32)

    def layer(source, weights, **more):
        return Convolution(
            source, weights, whole(9, len(weights)), whole(2, len(weights)) / 2, **more
        )

    def on_bytes(source, outputs, size, **more):
        levels = whole(15, outputs, len(source.zero), size, size)
        rounded = Rounded(levels.astype(np.int8), np.full(outputs, 2**-7, np.float32), source.zero)
        return layer(source, levels, rounded=rounded, **more)

    first = whole(2, 32, 3, 3, 3) / 2**17
    first[:, 0, 1, 1] = 32767 / 2**17  # which makes the unit of its shorts a power of two
    x = Convolution(Picture(128), first / 2, np.zeros(32, np.float32))
    x = layer(x, whole(1, 32, 1, 3, 3), stride=2, zero=100 + whole(100, 32))
    x = on_bytes(x, 128, 1, zero=100 + whole(100, 128))
    x = on_bytes(x, 32, side // 2, padded=False)
    picture = random.integers(0, 256, (side, side, 3), np.uint8)
    computed = x86.Program([x], (side, side), cpu)(picture[None])
    assert np.array_equal(computed.ravel(), by_numpy(x, picture).ravel())


@pytest.mark.parametrize(("side", "channels"), [(8, 3), (24, 13), (40, 52), (16, 231)])
def test_layers_on_shorts_stay_near_numpy(side, channels, cpu):
    random = np.random.default_rng(side)

    def layer(source, outputs, inputs, size, **more):
        weights = random.normal(size=(outputs, inputs, size, size)) / (size * inputs**0.5)
        ends = random.normal(size=outputs), random.uniform(-1, 2, outputs)
        return Convolution(source, *(each.astype("f") for each in (weights, *ends)), **more)

    fine = layer(layer(Picture(), channels, 3, 3, stride=2), channels, 1, 3)
    coarse = layer(layer(MaxPool(fine), 20, channels, 1), channels, 20, 1)
    mean = layer(coarse, channels, 1, side // 4, padded=False)
    gate = layer(mean, channels, channels, 1)
    gate = replace(gate, kernels=gate.kernels / 100)
    outputs = [Sum(Sum(fine, coarse), fine, gate), layer(coarse, channels, 1, 3, stride=2), gate]
    program = x86.Program(outputs, (side, side), cpu)
    pictures = random.integers(0, 256, (3, side, side, 3), np.uint8)
    pictures[1], pictures[2] = 255, 0
    for picture, computed in zip(pictures, program(pictures), strict=True):
        exact = np.vstack([by_numpy(each, picture).reshape(-1, channels) for each in outputs])
        assert abs(computed - exact).max() < 2e-3 * abs(exact).max()


@pytest.mark.parametrize("inputs", [2, 17, 136, 200])
def test_a_layer_on_bytes_takes_any_number_of_channels(inputs, cpu):
    random = np.random.default_rng(inputs)
    bias, zero = random.integers(0, 100, (2, inputs)).astype("f")
    first = Convolution(Picture(), np.zeros((inputs, 3, 3, 3), "f"), bias, zero=zero)
    picture = np.zeros((2, 4, 3), np.uint8)
    for outputs in (1, 8, 9, 16, 17):  # one plane of outputs or more, for either width of register
        levels = random.integers(-9, 10, (outputs, inputs, 1, 1), np.int8)
        rounded = Rounded(levels, np.ones(outputs, "f"), zero)
        layer = Convolution(first, levels.astype("f"), np.zeros(outputs, "f"), rounded=rounded)
        computed = x86.Program([layer], (4, 2), cpu)(picture[None])
        assert np.array_equal(computed.ravel(), by_numpy(layer, picture).ravel())


@pytest.mark.parametrize(("outputs", "side"), [(1, 1), (17, 1), (17, 3)])
def test_a_layer_that_only_looks_depthwise_is_refused(outputs, side, cpu):
    first = Convolution(Picture(), np.ones((1, 3, 3, 3), "f"), np.zeros(1))
    layer = Convolution(first, np.ones((outputs, 1, side, side), "f"), np.zeros(outputs))
    with pytest.raises(ValueError, match="depthwise"):
        x86.Program([layer], (4, 4), cpu)


def test_no_input_overflows_a_sum_of_shorts(cpu):
    ones = np.ones((512, 512, 1, 1), np.float32)
    first = Convolution(Picture(255), np.ones((512, 3, 3, 3), np.float32), np.zeros(512))
    program = x86.Program([Convolution(first, ones, np.zeros(512))], (2, 2), cpu)
    computed = program(np.full((1, 2, 2, 3), 255, np.uint8))
    np.testing.assert_allclose(computed, 255 * 27 * 512, rtol=2e-3)


@pytest.mark.parametrize("kind", INSTRUCTIONS if AVAILABLE else (), ids=lambda cpu: cpu.name)
@pytest.mark.parametrize("on_bytes", [True, False])
def test_each_kinds_own_instructions_compile(kind, on_bytes):
    assert kernels.multiply(kind, kernels.Product(on_bytes, 16, 2, 2, 2, on_bytes)).address


@pytest.mark.parametrize("size", [(32, 32), (96, 32), (32, 160)])
def test_a_result_does_not_depend_on_what_an_earlier_call_left(size, cpu):
    random = np.random.default_rng(0)

    def layer(source, outputs, inputs, side, **more):
        weights = random.normal(size=(outputs, inputs, side, side)).astype("f")
        return Convolution(source, weights, np.ones(outputs, "f"), 0.5, **more)

    # Odd numbers of channels and planes, down to a single line of pixels.
    x = layer(layer(Picture(), 21, 3, 3, stride=2), 21, 1, 3, stride=2)
    fine = layer(MaxPool(MaxPool(x)), 37, 21, 1)
    outputs = [Sum(fine, layer(layer(MaxPool(fine), 37, 37, 1), 37, 1, 3))]
    program = x86.Program(outputs, size, cpu)
    picture = random.integers(0, 256, (1, *size[::-1], 3), np.uint8)
    fresh = program(picture)
    [workspace] = program._idle
    workspace.floats[6 * (size[0] + 2) * (size[1] + 2) // 4 :] = np.nan  # all but the picture
    assert np.array_equal(program(picture), fresh)


def test_a_program_keeps_its_code_when_another_thread_replaces_that_in_the_cache(cpu):
    first = Convolution(Picture(), np.ones((8, 3, 3, 3), np.float32), np.zeros(8))
    program, code = x86.Program([first], (2, 2), cpu), weakref.ref(kernels.run(cpu))
    kernels.run.cache_clear()
    gc.collect()
    assert code()
    np.testing.assert_allclose(program(np.ones((1, 2, 2, 3), np.uint8)), 12, rtol=1e-3)


def test_a_size_that_a_layer_cannot_halve_is_refused(cpu):
    first = Convolution(Picture(), np.ones((8, 3, 3, 3), np.float32), np.zeros(8), stride=2)
    for size in ((5, 4), (4, 6)):
        with pytest.raises(ValueError, match="do not divide by 2"):
            x86.Program([MaxPool(first)], size, cpu)


def on_both_paths(name, make):
    for path in (name, "portable"):
        with cpu_path(path):
            yield make()


def scenes():
    """With a face for each of YuNet's levels."""
    sizes = enumerate((0.4, 0.7, 1, 2))
    return [scene((320, 256), (portrait(index, scale), (90, 20))) for index, scale in sizes]


@pytest.mark.parametrize("name", NAMES)
def test_faces_are_those_of_the_portable_path(name):
    steps = read_steps(ModelStore(MODELS).path(YUNET))
    detectors = list(on_both_paths(name, lambda: YuNet(steps, (320, 256), 1)))
    for image in scenes():
        [fast], [exact] = (detector(np.asarray(image)) for detector in detectors)
        assert fast.score == pytest.approx(exact.score, abs=1e-3)
        assert abs(fast.landmarks - exact.landmarks).max() < 1e-3 * exact.width


@needs_files(MODELS / MINIFASNET_V2.name)
@pytest.mark.parametrize("name", NAMES)
def test_liveness_scores_are_those_of_the_portable_path(name):
    models = ModelStore(MODELS)
    networks = list(on_both_paths(name, lambda: LivenessNetworks(models)))
    extractor = DetectingExtractor(models.path(YUNET))
    for image in scenes():
        seen = extractor.capture(saved(image), enrolling=False).scene
        fast, exact = (each.score(seen) for each in networks)
        assert fast == pytest.approx(exact, abs=0.03)


def test_a_path_that_is_misspelt_or_that_the_cpu_lacks_is_refused():
    with pytest.raises(FacewardError, match="write one of auto, avx512"):
        Settings.load(cpu="sse")
    for lacking in set(INSTRUCTIONS) - set(AVAILABLE):
        with cpu_path(lacking.name), pytest.raises(FacewardError, match="on this CPU"):
            x86.chosen()


@pytest.mark.full
def test_a_server_logs_its_path_and_matches_whom_another_path_enrolled(serve):
    def logged(server):
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]
        return [(line["cpu"], line["cores"]) for line in lines if "cpu" in line][-1]

    photo = next(iter(orl().values()))[0]
    fastest = serve(models=MODELS, threads=3)
    assert logged(fastest) == ([*NAMES, "portable"][0], 3)
    with fastest.client() as client:
        client.enroll("known", photo)
    fastest.stop()
    portable = serve(models=MODELS, threads=1, cpu="portable")
    assert logged(portable) == ("portable", 1)
    with portable.client() as client:
        result = client.identify(photo)
    assert (result.person_id, result.scores.filter_output > 0.98) == ("known", True)
