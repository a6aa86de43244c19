"""Gives several people's faces the same flaw, many times over, and embeds them."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceward.arrays import Pixels, Vector, Vectors
from faceward.training.flaw_kinds import KINDS, PAD, grain, padded, picture

Embedder: TypeAlias = Callable[[Sequence[Pixels]], tuple[Vectors, Vector]]
"""From aligned crops to their unit-length vectors, and the length that each had before."""

FACES_PER_FLAW = 10
_WITH_SECOND_KIND, _WITH_GRAIN = 0.35, 0.3  # shares of the flaws
# How far a detector misplaces a flawed face: in degrees, in pixels across and down, and in scale.
_MISALIGNMENT = np.array([2, 1, 1.5, 0.025])


@dataclass(frozen=True, slots=True)
class Flaw:
    """One or two kinds at one strength, colour and place: what one camera does to every face."""

    kinds: tuple[str, ...]
    seed: int

    def apply(self, crop: Pixels, face: int) -> Pixels:
        """`face` seeds what differs from one picture to the next: grain, and part of the shift."""
        image, dice = Image.fromarray(crop), Random(self.seed)
        for kind in self.kinds:
            image = KINDS[kind](image, dice)
        random = np.random.default_rng([self.seed, face])
        if dice.random() < _WITH_GRAIN:
            image = picture(image + grain(random, dice) * dice.uniform(3, 10))
        shared = np.array([0, 0, dice.gauss(0, 1.5), dice.gauss(0, 1.5)])
        return _misaligned(
            image, *(shared + random.normal(0, dice.uniform(0.3, 2), 4)) * _MISALIGNMENT
        )


def _misaligned(image: Image.Image, angle: float, x: float, y: float, zoom: float) -> Pixels:
    # Padded, since black corners would be a flaw of their own, and in every picture.
    turned = Image.fromarray(padded(image)).rotate(
        angle,
        Image.Resampling.BILINEAR,
        translate=(x, y),  # type: ignore[arg-type]  # Pillow takes fractions too
    )
    near = max(PAD + zoom * image.width / 2, 0)
    box = (near, near, turned.width - near, turned.width - near)
    return np.asarray(turned.resize(image.size, Image.Resampling.BILINEAR, box))


def draw_flaws(per_kind: int) -> list[Flaw]:
    """Every kind in turn. The same number always gives the same flaws."""
    dice, flaws = Random(0), []
    for seed, kind in zip(range(per_kind * len(KINDS)), itertools.cycle(KINDS)):
        second = [dice.choice(list(KINDS))] if dice.random() < _WITH_SECOND_KIND else []
        flaws.append(Flaw((kind, *second), seed))
    return flaws


@dataclass(frozen=True, eq=False)
class FlawBank:
    """Embeddings of faces with and without a flaw. The faces of one flaw are different people's."""

    flaws: list[Flaw]
    clean: NDArray[np.float32]  # (flaws, faces, d)
    flawed: NDArray[np.float32]  # (flaws, faces, d)
    lengths: NDArray[np.float32]  # (flaws, faces): of the flawed ones, before scaling

    @classmethod
    def of(cls, embed: Embedder, crops: Sequence[Pixels], clean: Vectors, per_kind: int) -> Self:
        """Takes one crop a person, and its vector."""
        dice, flaws = Random(0), draw_flaws(per_kind)
        faces = [dice.sample(range(len(crops)), min(FACES_PER_FLAW, len(crops))) for _ in flaws]
        embedded = [
            embed([flaw.apply(crops[face], face) for face in chosen])
            for flaw, chosen in zip(flaws, faces, strict=True)
        ]
        vectors, lengths = zip(*embedded, strict=True)
        return cls(flaws, clean[np.array(faces)], np.array(vectors), np.array(lengths))

    def without(self, kinds: Collection[str]) -> Self:
        rows = [row for row, flaw in enumerate(self.flaws) if set(flaw.kinds).isdisjoint(kinds)]
        flaws = [self.flaws[row] for row in rows]
        return type(self)(flaws, self.clean[rows], self.flawed[rows], self.lengths[rows])
