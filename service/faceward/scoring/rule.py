"""The contract of a scoring rule: how one kind of space makes filters and judges their outputs."""

from collections.abc import Sequence
from typing import Protocol

from faceward.arrays import Vector, Vectors
from faceward.errors import FacewardError
from faceward.scoring.values import Guards, Probe, Template


class ImpostorModel(Protocol):
    """What a rule has learnt about strangers. Immutable."""

    @property
    def people(self) -> int:
        """How many people it rests on."""

    @property
    def explanation(self) -> str:
        """A sentence for the operator: what it rests on, or what is missing."""

    def output(
        self,
        probe: Probe,
        person_id: str,
        template: Template,
        *,
        second_id: bool = False,
        runner_up: tuple[str, Template] | None = None,
    ) -> float:
        """The person's filter output for the probe; at most 1.

        `second_id` allows for the face being enrolled under another ID too, which must not lower
        the output. Pass it wherever the harm lies in missing the face, as with a ban.
        `runner_up` is the next nearest person, whom the sample may lack. They can only lower it.
        """

    def ceilings(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        """For many pairs of a probe and a person at once, a value that no output exceeds."""

    def threshold(self, rate: float, people: int) -> float:
        """The output that this share of strangers reach against their nearest of `people`.

        Verify asks with `people` = 1. Infinite when too little is known to accept anyone.
        """

    def estimate(self, threshold: float, people: int) -> float:
        """The best guess, without safety margins, at the share of strangers who reach it."""

    def guards(self, people: int) -> Guards:
        """The enrollment guards' bars for a gallery of this size."""


class Rule(Protocol):
    @property
    def unit_length(self) -> bool:
        """Whether every point, Algorithm 1's included, is scaled to length 1."""

    def make_filter(self, vectors: Vectors) -> Vector:
        """The unit-length SDF filter of one person's real photos."""

    def quality_refusal(self, probe: Probe) -> FacewardError | None:
        """Why a photo with this vector is too poor to enroll, if it is."""

    def calibrate(self, sample: Sequence[tuple[str, Template]]) -> ImpostorModel:
        """Learns from a bounded sample of the gallery, given in the order of the IDs' hashes.

        The sample is empty for an empty gallery.
        """
