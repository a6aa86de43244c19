import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from faceward.inference import x86
from faceward.inference.layers import Layer, Rounded


def by_numpy(x, layers):
    for layer in layers:
        if layer.rounded:
            x = x.reshape(-1, len(layer.rounded.zero))
            x = (x - layer.rounded.zero) @ layer.rounded.levels.T * layer.rounded.units
        else:
            windows = sliding_window_view(np.pad(x, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))
            sums = "yxcij,cdij->yxc" if layer.depthwise else "yxdij,cdij->yxc"
            x = np.einsum(sums, windows[:: layer.stride, :: layer.stride], layer.kernels)
        x = x + layer.bias
        x = np.where(x > 0, x, x * layer.slope)
        if layer.zero is not None:
            x = np.floor(x + layer.zero + 0.5).clip(0, 255)
    return x.ravel()


@pytest.mark.parametrize("cpu", x86.available(), ids=lambda cpu: cpu.features[0])
@pytest.mark.parametrize("side", [2, 6, 14, 32])
def test_a_chain_gives_exactly_what_numpy_does(side, cpu):
    # Whole numbers and powers of two, so that no order of summation rounds differently.
    random = np.random.default_rng(side)

    def whole(most, *shape):
        return random.integers(-most, most + 1, shape).astype(np.float32)

    def spatial(outputs, inputs, stride, **more):
        kernels = whole(2, outputs, inputs, 3, 3) / 8
        return Layer(kernels, whole(9, outputs), whole(2, outputs) / 2, stride, **more)

    def pointwise(outputs, zeros, **more):
        levels = whole(15, outputs, len(zeros))
        rounded = Rounded(levels.astype(np.int8), np.full(outputs, 2**-7, np.float32), zeros)
        ends = whole(9, outputs), whole(2, outputs) / 2
        return Layer(levels[:, :, None, None], *ends, rounded=rounded, **more)

    first, second = 100 + whole(100, 32), 100 + whole(100, 128)
    layers = [
        spatial(32, 3, 1),
        spatial(32, 1, 2, zero=first),
        pointwise(128, first, zero=second),
        pointwise(32, np.tile(second, (side // 2) ** 2)),
    ]
    picture = random.integers(0, 256, (side, side, 3), np.uint8)
    chain = x86.Chain(128, layers, side, cpu)
    assert np.array_equal(chain(picture), by_numpy(picture - 128.0, layers))
