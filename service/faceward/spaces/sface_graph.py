"""SFace's network (a MobileNet), rebuilt so that its pointwise convolutions run on 8-bit integers.

They are 97% of the arithmetic. Quantising needs no sample pictures, because each batch
normalisation states the mean and the spread of every channel that it puts out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from faceward.vision.align import CROP_SIDE
from faceward.vision.runtime import Node, channels, convolve, ops, picture_input
from faceward.vision.weights import Step, Tensor

SPREADS = 12
"""How many standard deviations from its mean a channel's range reaches. The tails are heavy."""

WEIGHT_LEVELS = 63
"""Seven bits: AVX2 adds two products of 8-bit numbers in 16 bits, and eight would saturate that."""


@dataclass(frozen=True, slots=True)
class Signal:
    """A value in the graph. It stands for `unit * (node - zero)`, channel by channel."""

    node: Node
    unit: Tensor
    zero: Tensor | None = None  # only if the node holds whole numbers from 0 to 255
    mean: Tensor | None = None  # of `node - zero`


def build(steps: Sequence[Step], *, integers: bool) -> tuple[Node, Node]:
    """The parameter and the output of a graph from one RGB crop to its raw embedding."""
    shift, scale, *body = (
        step for step in steps if step.kind not in ("Constant", "Dropout", "Flatten")
    )
    *body, before, dense, after = body
    parameter, x = picture_input(1, CROP_SIDE, CROP_SIDE)
    signal = Signal(ops.subtract(x, channels(shift.constants[0])), scale.constants[0].repeat(3))

    layers = list(zip(body[::3], body[1::3], body[2::3], strict=True))
    for convolution, norm, prelu in layers:
        kernels, slope = convolution.constants[0], prelu.constants[0].ravel()
        gain, bias = _affine(norm)
        depthwise = kernels.shape[1] == 1
        if integers and (depthwise or prelu is body[-1]):
            unit, zero, mean = _levels(norm, slope)
            # PReLU commutes with a positive factor, so the kernels can take on the change of unit.
            x = ops.prelu(
                _convolve(signal, kernels, gain / unit, bias / unit, convolution.stride),
                channels(slope),
            )
            x = ops.fake_quantize(
                x, channels(-zero), channels(255 - zero), channels(0), channels(255), 256
            )
            signal = Signal(x, unit, zero, mean)
        else:
            x = ops.prelu(
                _convolve(signal, kernels, gain, bias, convolution.stride), channels(slope)
            )
            signal = Signal(x, np.ones_like(gain))
    return parameter, _dense(signal, before, dense, after)


def _affine(norm: Step) -> tuple[Tensor, Tensor]:
    """A batch normalisation as a gain and a bias."""
    gamma, beta, mean, variance = norm.constants
    gain = gamma / np.sqrt(variance + norm.epsilon)
    return gain, beta - gain * mean


def _levels(norm: Step, slope: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The unit, zero and mean of 256 levels for each channel after `norm` and its PReLU."""
    _, beta, _, variance = norm.constants
    spread = abs(_affine(norm)[0]) * np.sqrt(variance)

    def activation(deviations: Sequence[float]) -> Tensor:
        x = beta + spread * np.array(deviations, np.float32)[:, None]
        return np.where(x > 0, x, x * slope)

    ends = activation([-SPREADS, SPREADS])
    low, high = ends.min(axis=0, initial=0), ends.max(axis=0, initial=0)
    unit = (high - low) / 254  # One level is spare, so that zero can fall on a level.
    normal_quantiles = ndtri(np.linspace(0.005, 0.995, 100)).tolist()
    return unit, np.ceil(-low / unit), activation(normal_quantiles).mean(axis=0) / unit


def _convolve(signal: Signal, kernels: Tensor, gain: Tensor, bias: Tensor, stride: int = 1) -> Node:
    """`gain * (kernels ∗ signal) + bias`, in integers if the signal is."""
    unit = signal.unit.reshape((-1, 1, 1, 1) if kernels.shape[1] == 1 else (-1, 1, 1))
    kernels = kernels * unit
    kernels *= gain.reshape(-1, 1, 1, 1)
    if signal.zero is None or signal.mean is None:
        return convolve(signal.node, kernels, bias, stride)
    exact = kernels[:, :, 0, 0]
    units = abs(exact).max(axis=1) / WEIGHT_LEVELS
    levels = np.rint(exact / units[:, None])
    # The bias takes off the zero, and the mean error that rounding the weights makes.
    bias = bias + _dot(exact, signal.mean) - units * _dot(levels, signal.zero + signal.mean)
    return convolve(signal.node, levels.astype(np.int8)[:, :, None, None], bias, stride, units)


def _dot(matrix: Tensor, vector: Tensor) -> Tensor:
    # Not through BLAS, whose order of summation depends on its threads.
    return np.asarray((matrix * vector).sum(axis=1))


def _dense(signal: Signal, before: Step, dense: Step, after: Step) -> Node:
    """The last layer, as a convolution of one pixel: OpenVINO's matrix product is slower."""
    matrix, bias = dense.constants
    (inner_gain, inner_bias), (gain, outer_bias) = _affine(before), _affine(after)
    pixels = matrix.shape[1] // len(inner_gain)
    bias = gain * (bias + _dot(matrix, inner_bias.repeat(pixels))) + outer_bias
    # Activations lie in memory pixel by pixel, and in that order flattening is free.
    kernels = (
        matrix.reshape(len(matrix), -1, pixels).transpose(0, 2, 1).reshape(len(matrix), -1, 1, 1)
    )
    flat = Signal(
        ops.reshape(ops.transpose(signal.node, [0, 2, 3, 1]), [1, -1, 1, 1], special_zero=False),
        np.tile(signal.unit * inner_gain, pixels),
        *(np.tile(each, pixels) for each in (signal.zero, signal.mean) if each is not None),
    )
    return _convolve(flat, kernels, gain, bias)
