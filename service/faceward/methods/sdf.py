"""Synthetic discriminant filters. Samokhval, section 3."""

import numpy as np

from faceward.arrays import Vector, Vectors

# Directions weaker than this, relative to the strongest, are float32 rounding and not the face.
_RANK_TOLERANCE = 1e-6


def sdf_filter(vectors: Vectors, ridge: float = 0.0) -> Vector:
    """Eq. 3 with u = 1: f = Wᵀ(WWᵀ + ridge·I)⁻¹u, not scaled to unit length.

    Duplicate rows make WWᵀ singular, so without a ridge this is the shortest least-squares
    solution of Eq. 2, which is Eq. 3 wherever that exists.
    """
    w = vectors.astype(np.float64)
    u = np.ones(len(w))
    if ridge:
        f = w.T @ np.linalg.solve(w @ w.T + ridge * np.eye(len(w)), u)
    else:
        f = np.linalg.lstsq(w, u, rcond=_RANK_TOLERANCE)[0]
    return np.asarray(f, dtype=np.float32)


def in_half_unit_band(output: float) -> bool:
    """The paper's own rule, |f·x − 1| ≤ ½. It admits most strangers, so it decides no door."""
    return abs(output - 1) <= 0.5
