"""Fits a `FlawDetector`, by gradient descent on two aims that pull against each other.

Strangers who share a flaw should end up as far apart as other strangers, and clean faces should
show no flaw. To carry over to flaws that the bank lacks, every step disturbs each flaw's own shift
at random, and puts new made-up identities under it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from faceward.arrays import Vectors
from faceward.scoring.flaws import FlawDetector
from faceward.scoring.templates import unit
from faceward.training.flaw_bank import FlawBank

_DIRECTIONS = 128
_STEPS, _FLAWS_A_STEP, _CLEAN_A_STEP, _MADE_UP = 1000, 96, 256, 20_000
_LEARNING_RATE = 0.11  # over the root of the dimension
_DISTURBANCE = 0.5  # of a flaw's shift, as a share of its length
# Flawed strangers should stay below this many standard deviations of clean strangers' cosine, and
# the loss sets in over about this many.
_ALLOWED_COSINE, _SOFTNESS = 1.1, 1 / 3
# What strengths cost: on clean faces, and on flawed ones, whose owners should still match them.
_CLEAN_COST, _FLAWED_COST = 0.4, 0.0005
# The flaws that doors see most count so many times.
_COMMON_KINDS = {"mask_and_sunglasses": 6, "mask": 2, "motion": 2}
_PRIOR_PEOPLE = 100  # so few people show only half of the ways in which faces differ


def train_detector(bank: FlawBank, clean: Vectors, people: int) -> FlawDetector:
    """`clean` holds the unspoilt photos of so many people."""
    random = np.random.default_rng(0)
    mean, (flaws, faces, dimension) = clean.mean(axis=0), bank.flawed.shape
    before, after = bank.clean - mean, bank.flawed - mean
    # A flawed face is a share of the clean one, plus a change whose mean is the flaw's shift.
    kept = (np.vecdot(after, before).sum(1) / np.vecdot(before, before).sum(1))[:, None, None]
    changes = after - kept * before
    shifts = changes.mean(axis=1, keepdims=True)
    real = unit(clean - mean)
    made_up = _made_up_faces(real, changes - shifts, people, random)
    deviation = float(np.vecdot(made_up[1:], made_up[:-1]).std())
    trust = people / (people + _PRIOR_PEOPLE)
    weights = np.array([_COMMON_KINDS.get(flaw.kinds[0], 1) for flaw in bank.flaws])

    # The last column holds the offsets.
    start = unit(random.choice(shifts[:, 0], _DIRECTIONS))
    descent = _Adam(np.hstack([start, np.full((_DIRECTIONS, 1), deviation, np.float32)]))
    for step in range(_STEPS):
        rows = random.choice(flaws, _FLAWS_A_STEP, p=weights / weights.sum())
        identities = made_up[random.integers(_MADE_UP, size=(_FLAWS_A_STEP, faces + 1))]
        sizes = np.linalg.norm(shifts[rows], axis=2, keepdims=True)
        disturbance = _DISTURBANCE * sizes * identities[:, :1]
        flawed = unit(changes[rows] + disturbance + kept[rows] * identities[:, 1:])
        unspoilt = np.vstack(
            [
                real[random.integers(len(real), size=round(trust * _CLEAN_A_STEP))],
                made_up[random.integers(_MADE_UP, size=_CLEAN_A_STEP)],
            ]
        )
        gradient = _gradient(descent.values, flawed, unspoilt, deviation)
        descent.step(gradient, _LEARNING_RATE / dimension**0.5 * (1 - step / _STEPS))
    return FlawDetector(mean, descent.values[:, :-1].copy(), descent.values[:, -1].copy())


def _made_up_faces(
    real: Vectors, noise: NDArray[np.float32], people: int, random: np.random.Generator
) -> Vectors:
    """Drawn to the covariance of real faces. The bank's noise fills in what few people lack."""
    noise = unit(noise.reshape(-1, real.shape[1]))
    trust = people / (people + _PRIOR_PEOPLE)
    covariance = trust * real.T @ real / len(real) + (1 - trust) * noise.T @ noise / len(noise)
    variances, axes = np.linalg.eigh(covariance)
    normal = random.standard_normal((_MADE_UP, len(axes)), np.float32)
    return unit(normal @ (axes * np.sqrt(variances.clip(0))).T)


def _gradient(
    values: Vectors, flawed: NDArray[np.float32], clean: Vectors, deviation: float
) -> Vectors:
    """Of the mean softplus of how far each flawed pair's log gap falls short, plus the costs."""
    flaws, faces, dimension = flawed.shape
    inputs = np.vstack([flawed.reshape(-1, dimension), clean])
    directions, offsets = values[:, :-1], values[:, -1]
    on_flawed, on_clean = np.split(np.maximum(inputs @ directions.T - offsets, 0), [flaws * faces])
    strengths = on_flawed.reshape(flaws, faces, -1)
    log_gaps = np.log(np.maximum(1 - flawed @ flawed.mT, 1e-3)) + strengths @ strengths.mT
    wanted = np.log(np.float32(max(1 - _ALLOWED_COSINE * deviation, 0.1)))
    too_close = expit((wanted - log_gaps) / (_SOFTNESS * deviation)) * ~np.eye(faces, dtype=bool)
    push = (too_close @ strengths / (faces - 1)).reshape(on_flawed.shape) * (on_flawed > 0)
    slopes = np.vstack(
        [(_FLAWED_COST * on_flawed - push) / len(on_flawed), _CLEAN_COST * on_clean / len(on_clean)]
    )
    return np.hstack([slopes.T @ inputs, -slopes.sum(axis=0)[:, None]])


class _Adam:
    """Kingma and Ba's gradient descent, which scales each value's steps by its own history."""

    def __init__(self, values: Vectors) -> None:
        self.values = values
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)
        self._steps = 0

    def step(self, gradient: Vectors, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient**2 - self._square)
        self.values -= rate * self._mean / (np.sqrt(self._square / (1 - 0.99**self._steps)) + 1e-9)
