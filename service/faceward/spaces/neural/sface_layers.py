"""SFace's network, a MobileNet, as the layers that the x86 fast path runs."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from faceward.inference.layers import Convolution, Layer, Picture, dot, on_bytes
from faceward.inference.weights import Step, affine

SPREADS = 12
"""How many standard deviations from its mean a channel's range reaches. The tails are heavy."""

_ENDS = np.array([[-SPREADS], [SPREADS]], np.float32)
_SAMPLES = np.asarray(ndtri(np.linspace(0.005, 0.995, 100, dtype=np.float32)), np.float32)[:, None]


def embedding(steps: Sequence[Step]) -> Layer:
    """The pointwise layers, nearly all of the arithmetic, work on bytes.

    That needs no sample pictures: each batch normalisation states its channels' mean and spread.
    """
    idle = ("Constant", "Dropout", "Flatten")
    shift, scale, *body, before, dense, after = (step for step in steps if step.kind not in idle)
    x: Layer = Picture(border=round(shift.constants[0].item()))
    norms = body[1::3]
    for index, (convolution, prelu) in enumerate(zip(body[::3], body[2::3], strict=True)):
        gain, bias = affine(norms[index])
        kernels = convolution.constants[0] * gain.reshape(-1, 1, 1, 1)
        if index == 0:
            kernels *= scale.constants[0]
            bias -= shift.constants[0].item() * kernels.sum(axis=(1, 2, 3))
        x = Convolution(x, kernels, bias, prelu.constants[0].ravel(), convolution.stride)
        if kernels.shape[-1] == 1:
            x = _on_bytes(x, norms[index - 1])
    return _on_bytes(_dense(x, before, dense, after), norms[-1])


def _on_bytes(layer: Convolution, norm_of_source: Step) -> Convolution:
    _, mean, _, variance = norm_of_source.constants
    spread = abs(affine(norm_of_source)[0]) * np.sqrt(variance)
    return on_bytes(layer, mean + spread * _SAMPLES, mean + spread * _ENDS)


def _dense(source: Layer, before: Step, dense: Step, after: Step) -> Convolution:
    """The last layer, with the normalisations on both sides of it folded in."""
    matrix, bias = dense.constants
    (inner_gain, inner_bias), (gain, outer_bias) = affine(before), affine(after)
    side = math.isqrt(matrix.shape[1] // len(inner_gain))
    bias = gain * (bias + dot(matrix, inner_bias.repeat(side**2))) + outer_bias
    kernels = (
        matrix.reshape(len(matrix), -1, side, side) * np.outer(gain, inner_gain)[..., None, None]
    )
    return Convolution(source, kernels, bias, padded=False)
