"""MiniFASNet (Minivision, 2020), as the layers that the x86 fast path runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from faceward.inference.layers import Convolution, Layer, Picture, Sum, dot
from faceward.inference.weights import Step, affine

SIDE = 80


def logits(steps: Sequence[Step]) -> Layer:
    """Of an RGB picture. Each block is three convolutions, and some add their input to that."""
    *body, _, narrowing, norm, last = steps
    x: Any = Picture()
    gate, side = None, SIDE
    for step in body:
        match step.kind:
            case "Conv":
                kernels, bias = step.constants
                if isinstance(x, Picture):
                    kernels = kernels[:, ::-1]  # The file takes BGR.
                padded, side = kernels.shape[-1] <= 3, side // step.stride
                x = Convolution(x, kernels, bias, stride=step.stride, padded=padded)
            case "PRelu" | "Relu":
                x = replace(x, slope=step.constants[0].ravel() if step.constants else 0.0)
            case "GlobalAveragePool":  # starts a squeeze-and-excitation gate
                mean = np.full((len(x.bias), 1, side, side), side**-2, np.float32)
                x = Convolution(x, mean, np.zeros_like(x.bias), padded=False)
            case "Mul":
                gate, x = x, x.source.source.source
            case "Add":
                gate, x = None, Sum(x, x.source.source.source, gate)
    gain, bias = affine(norm)
    classes = last.constants[0].T
    kernels = np.array([dot(narrowing.constants[0], gain * each) for each in classes])
    return Convolution(x, kernels[:, :, None, None], dot(classes, bias))
