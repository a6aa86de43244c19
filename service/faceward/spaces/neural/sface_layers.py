"""SFace's network, a MobileNet, as the chain of layers that the x86 fast path runs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from faceward.inference.layers import Layer, dot, round_between
from faceward.inference.weights import Step, Tensor

SPREADS = 12
"""How many standard deviations from its mean a channel's range reaches. The tails are heavy."""

_ENDS = np.array([[-SPREADS], [SPREADS]], np.float32)
_SAMPLES = np.asarray(ndtri(np.linspace(0.005, 0.995, 100, dtype=np.float32)), np.float32)[:, None]


def chain(steps: Sequence[Step]) -> tuple[float, list[Layer]]:
    """What to subtract from the pixels, and the layers from there to the raw embedding.

    The pointwise layers, nearly all of the arithmetic, work on bytes. That needs no
    sample pictures: each batch normalisation states the mean and spread of its channels.
    """
    idle = ("Constant", "Dropout", "Flatten")
    shift, scale, *body, before, dense, after = (step for step in steps if step.kind not in idle)
    layers: list[Layer] = []
    norms = body[1::3]
    for convolution, norm, prelu in zip(body[::3], norms, body[2::3], strict=True):
        gain, bias = _affine(norm)
        kernels = convolution.constants[0] * gain.reshape(-1, 1, 1, 1)
        if not layers:
            kernels *= scale.constants[0]
        layers.append(Layer(kernels, bias, prelu.constants[0].ravel(), convolution.stride))
    layers.append(_dense(before, dense, after))

    for index, norm in enumerate(norms):
        if layers[index + 1].kernels.shape[-1] == 1:
            _, mean, _, variance = norm.constants
            spread = abs(_affine(norm)[0]) * np.sqrt(variance)
            samples, ends = mean + spread * _SAMPLES, mean + spread * _ENDS
            layers[index : index + 2] = round_between(
                layers[index], layers[index + 1], samples, ends
            )
    return shift.constants[0].item(), layers


def _affine(norm: Step) -> tuple[Tensor, Tensor]:
    """A batch normalisation as a gain and a bias."""
    gamma, beta, mean, variance = norm.constants
    gain = gamma / np.sqrt(variance + norm.epsilon)
    return gain, beta - gain * mean


def _dense(before: Step, dense: Step, after: Step) -> Layer:
    """The last layer, with the normalisations on both sides of it folded in."""
    matrix, bias = dense.constants
    (inner_gain, inner_bias), (gain, outer_bias) = _affine(before), _affine(after)
    pixels = matrix.shape[1] // len(inner_gain)
    bias = gain * (bias + dot(matrix, inner_bias.repeat(pixels))) + outer_bias
    by_pixel = matrix.reshape(len(matrix), -1, pixels).transpose(0, 2, 1)
    kernels = by_pixel * (gain[:, None, None] * inner_gain)
    return Layer(kernels.reshape(len(matrix), -1, 1, 1), bias, slope=np.ones_like(bias))
