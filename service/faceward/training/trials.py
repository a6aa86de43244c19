"""Tries a set of constants on embeddings: small galleries, searched by brute force."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.scoring.rule import ImpostorModel
from faceward.scoring.templates import ridge_filter
from faceward.scoring.values import Probe, Template

People: TypeAlias = Sequence[Vectors]
"""Each person's photos, as unit-length vectors."""


@dataclass(frozen=True, slots=True)
class TrialGallery:
    """Some people enrolled, with their other photos to try, and everyone else as strangers."""

    sample: list[tuple[str, Template]]
    probes: list[Vectors]  # for each enrolled person
    strangers: Vectors

    def outputs(self, model: ImpostorModel, probes: Vectors) -> tuple[NDArray[np.intp], Vector]:
        """For each probe, the place of its nearest person in `sample`, and their output."""
        photos = np.stack([template.vectors for _, template in self.sample])
        nearest = (photos @ probes.T).max(axis=1).argmax(axis=0)
        outputs = [
            model.output(Probe(probe), *self.sample[place])
            for probe, place in zip(probes, nearest, strict=True)
        ]
        return nearest, np.array(outputs, np.float32)


def galleries(people: People, photos: int, size: int, draws: int) -> Iterator[TrialGallery]:
    """Seeded draws of `size` people, from those who have at least so many photos."""
    dice = Random(0)
    eligible = [place for place, own in enumerate(people) if len(own) >= photos]
    for _ in range(draws if len(eligible) >= size else 0):
        chosen = dice.sample(eligible, size)
        shuffled = [people[i][dice.sample(range(len(people[i])), len(people[i]))] for i in chosen]
        yield TrialGallery(
            [
                (str(place), Template(own[:photos], ridge_filter(own[:photos]), 0.0))
                for place, own in enumerate(shuffled)
            ],
            [own[photos:] for own in shuffled],
            np.concatenate([people[i] for i in sorted(set(range(len(people))) - set(chosen))]),
        )


def pair_cosines(people: People) -> tuple[Vector, Vector]:
    """Between two photos of one person, and between the first photos of two people."""

    def within(vectors: Vectors) -> Vector:
        return np.asarray((vectors @ vectors.T)[np.tri(len(vectors), k=-1, dtype=bool)])

    firsts = np.array([own[0] for own in people])
    return np.concatenate([within(own) for own in people]), within(firsts)


def equal_error_rate(own: Vector, others: Vector) -> float:
    """The error at the cosine where wrong refusals and wrong acceptances are as common."""
    bars = np.sort(np.append(own, np.inf))
    refused = np.searchsorted(bars, bars) / len(own)
    accepted = 1 - np.searchsorted(np.sort(others), bars) / len(others)
    return float(np.maximum(refused, accepted).min())
