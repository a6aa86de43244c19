"""The faces that Augment returns: each kind of synthesis, with its pictures and PSNR.

Nothing here reads or writes a store. Only Algorithm 1's λ list is ever kept, by the caller.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faceward import limits
from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, Reason, invalid
from faceward.methods import generalisation
from faceward.methods.mesh import pseudo_rotate
from faceward.methods.mst import spanning_tree
from faceward.methods.psnr import psnr
from faceward.methods.synthesis import Crossing, Rejection, algorithm_2, blend
from faceward.scoring.templates import unit
from faceward.scoring.values import Template
from faceward.spaces.base import Basis
from faceward.text.checks import at_most

DEFAULT_LAMBDA = 0.5
DEFAULT_STEPS = 8
OUTSIDE_THE_SET = "OUTSIDE_THE_SET"
_ROUNDING = 1e-5  # a float32 point made on a ball's boundary may land this share beyond it
_LARGEST_RADIUS = 1e9


@dataclass(frozen=True, slots=True)
class Subject:
    """An enrolled person. `photo_ids`, `crops` and the template's rows are in one order."""

    person_id: str
    photo_ids: Sequence[str]
    template: Template
    crops: Sequence[Pixels] = ()  # none in the `vector` space


@dataclass(frozen=True, slots=True)
class Source:
    """A real face that synthetic ones were made from. A probe has no IDs."""

    person_id: str
    photo_id: str
    vector: Vector
    picture: Pixels | None


@dataclass(frozen=True, slots=True)
class Parent:
    source: int  # an index into `Synthesis.sources`
    psnr_db: float | None  # infinite if identical; None without pictures


@dataclass(frozen=True, slots=True)
class SyntheticFace:
    label: str
    parents: tuple[Parent, ...]  # the first is the person's own photo
    picture: Pixels | None
    vector: Vector | None  # None for a rotation, which is made from pixels
    lambda_value: float | None = None  # the first parent's weight in a blend
    reason: str = ""  # why it is not accepted
    detail: str = ""
    crossing: Crossing | None = None  # Algorithm 2's a, ξᵢ and ξⱼ

    @property
    def accepted(self) -> bool:
        return not self.reason


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a probe lies with regard to the person's set."""

    distance: float
    radius: float
    case_number: int
    angles: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Synthesis:
    faces: tuple[SyntheticFace, ...] = ()
    sources: tuple[Source, ...] = ()
    detail: str = ""  # why there are no faces
    placement: Placement | None = None


def checked_lambdas(lambdas: Sequence[float]) -> tuple[float, ...]:
    """A request's λ list as it is used and stored: ascending, without repeats, never empty."""
    at_most(len(lambdas), limits.LAMBDAS, "λ values")
    for value in lambdas:
        if not 0 < value < 1:
            raise invalid(f"Each λ must lie strictly between 0 and 1, and {value:g} does not.")
    return tuple(sorted(set(lambdas))) or (DEFAULT_LAMBDA,)


@dataclass(frozen=True, slots=True)
class Synthesiser:
    """Makes faces in one space, with a method for each kind of synthesis."""

    basis: Basis | None  # None in the `vector` space: no pictures, and so no PSNR
    unit_length: bool

    def algorithm_1(self, person: Subject, lambdas: Sequence[float] = ()) -> Synthesis:
        """Blends along each edge of the person's tree."""
        weights = checked_lambdas(lambdas)[::-1]
        edges = spanning_tree(person.template.vectors).edges.tolist()
        if not edges:
            return Synthesis(detail="Algorithm 1 blends two photos, and this person has one.")
        at_most(len(edges) * len(weights), limits.FACES_PER_AUGMENT, "faces (edges × λ values)")
        sources = tuple(self._source(person, row) for row in range(len(person.photo_ids)))
        faces = (self._between(sources, x, y, weight) for x, y in edges for weight in weights)
        return Synthesis(tuple(faces), sources)

    def algorithm_2(
        self, person: Subject, donor: Subject | None, lambdas: Sequence[float] = ()
    ) -> Synthesis:
        """Blends with the nearest other person, at these places in the recipient's side of AB.

        A rejected pair still gets its faces, as in Fig. 7, at these places on the whole segment.
        """
        places = checked_lambdas(lambdas)
        if donor is None:
            return Synthesis(detail="Algorithm 2 needs a second person in the collection.")
        crossing = algorithm_2(person.template.vectors, donor.template.vectors)
        sources = (
            self._source(person, crossing.recipient_row),
            self._source(donor, crossing.donor_row),
        )
        start, end = (0.0, 1.0) if crossing.rejection else crossing.recipient_side
        faces = (
            replace(
                self._between(sources, 0, 1, 1 - (start + place * (end - start))),
                reason=crossing.rejection or "",
                detail=why_rejected(crossing),
                crossing=crossing,
            )
            for place in places
        )
        return Synthesis(tuple(faces), sources)

    def path(
        self,
        person: Subject,
        vector: Vector,
        crop: Pixels | None,
        *,
        steps: int = 0,
        same_person: bool = True,
    ) -> Synthesis:
        """Walks from the person's nearest photo to a probe, by way of their set's closest face."""
        if steps < 0:
            raise invalid(f"A path cannot have {steps} steps.")
        at_most(steps + 1, limits.FACES_PER_AUGMENT, "faces (the steps and the closest)")
        found = generalisation.approach(person.template.vectors, vector)
        start = self._source(person, found.row)
        sources = (start, Source("", "", vector, self._view(crop)))
        closest = found.closest_on_unit_sphere if self.unit_length else found.closest
        places = generalisation.path_places(steps or DEFAULT_STEPS)
        labels = [(t, f"r = {t:.2f}γ") for t in places] + [(closest, "closest")]
        faces = []
        for t, label in sorted(labels):
            face = replace(self._between(sources, 0, 1, 1 - t), label=label)
            faces.append(face if t <= closest else _outside(face, found.radius))
        _, angles = generalisation.radius_and_angles(start.vector, vector)
        case = found.case(same_person=same_person)
        placement = Placement(found.distance, found.radius, case.value, tuple(angles.tolist()))
        return Synthesis(tuple(faces), sources, placement=placement)

    def sphere(
        self,
        person: Subject,
        photo_id: str = "",
        radius: float | None = None,
        angles: Sequence[float] = (),
    ) -> Synthesis:
        """The point of Eq. 6 around one photo. Missing angles are zero."""
        centre = self._source(person, _row(person, photo_id))
        radius = person.template.radius if radius is None else radius
        wanted = len(centre.vector) - 1
        if not 0 <= radius <= _LARGEST_RADIUS:
            raise invalid(f"The radius must be from 0 to {_LARGEST_RADIUS:g}, not {radius:g}.")
        if len(angles) > wanted:
            raise invalid(f"This space takes at most {wanted} angles, not {len(angles)}.")
        if not all(map(math.isfinite, angles)):
            raise invalid("Each angle must be a finite number of radians.")
        theta = [*angles, *[0.0] * (wanted - len(angles))]
        point = self._scaled(generalisation.point_at(centre.vector, radius, theta))
        picture = self.basis.reconstruct(point) if self.basis else None
        if self.basis and picture is None:
            raise FacewardError(
                Reason.WRONG_INPUT_FOR_SPACE,
                "This space has no decoder, so it can only picture points between two photos. "
                "Ask for the path to a probe, or use a space such as pca.",
            )
        face = SyntheticFace(f"r = {radius:.3g}", _parents((centre,), [0], picture), picture, point)
        found = generalisation.approach(person.template.vectors, point)
        slack = _ROUNDING * (found.radius + float(np.linalg.norm(centre.vector)))
        inside = found.distance <= found.radius + slack
        return Synthesis((face if inside else _outside(face, found.radius),), (centre,))

    def rotation(
        self,
        person: Subject,
        photo_id: str = "",
        *,
        roll: Sequence[float] = (),
        yaw: Sequence[float] = (),
        pitch: Sequence[float] = (),
    ) -> Synthesis:
        """One photo's height mesh, turned once for each angle, in degrees."""
        if self.basis is None:
            raise FacewardError(
                Reason.WRONG_INPUT_FOR_SPACE, "A `vector` collection has no pictures to turn."
            )
        row = _row(person, photo_id)
        crop = person.crops[row]  # sharper than the space's view of it
        source = replace(self._source(person, row), picture=crop)
        axes = {"roll": roll, "yaw": yaw, "pitch": pitch}
        turns = [(axis, degrees) for axis in axes for degrees in axes[axis]]
        if not turns:
            raise invalid("A rotation needs at least one angle of roll, yaw or pitch.")
        at_most(len(turns), limits.LAMBDAS, "angles")
        faces = []
        for axis, degrees in turns:
            picture = pseudo_rotate(crop, **{axis: degrees})
            faces.append(
                SyntheticFace(
                    f"{axis} {degrees:g}°", _parents((source,), [0], picture), picture, None
                )
            )
        return Synthesis(tuple(faces), (source,))

    def _view(self, crop: Pixels | None) -> Pixels | None:
        return self.basis.view(crop) if self.basis and crop is not None else None

    def _source(self, person: Subject, row: int) -> Source:
        picture = self._view(person.crops[row] if self.basis else None)
        vector = person.template.vectors[row]
        return Source(person.person_id, person.photo_ids[row], vector, picture)

    def _scaled(self, point: Vector) -> Vector:
        return unit(point) if self.unit_length else point

    def _between(
        self, sources: Sequence[Source], first: int, second: int, weight: float
    ) -> SyntheticFace:
        x, y = sources[first], sources[second]
        point = self._scaled(blend(x.vector, y.vector, [weight])[0])
        picture = self.basis.reconstruct(point) if self.basis else None
        if picture is None and x.picture is not None and y.picture is not None:
            # No decoder: this is what a linear space of full rank would reconstruct.
            picture = np.rint(weight * x.picture + (1 - weight) * y.picture).astype(np.uint8)
        parents = _parents(sources, [first, second], picture)
        return SyntheticFace(f"λ {weight:.3g}", parents, picture, point, lambda_value=weight)


def _parents(
    sources: Sequence[Source], indices: Sequence[int], picture: Pixels | None
) -> tuple[Parent, ...]:
    def against(original: Pixels | None) -> float | None:
        return None if picture is None or original is None else psnr(picture, original)

    return tuple(Parent(index, against(sources[index].picture)) for index in indices)


def why_rejected(crossing: Crossing) -> str:
    a, own, donors = crossing.distance, crossing.recipient_radius, crossing.donor_radius
    figures = f"a = {a:.4g}, ξᵢ = {own:.4g}, ξⱼ = {donors:.4g}"
    match crossing.rejection:
        case Rejection.NO_INTERSECTION:
            return f"The two people's sets do not intersect ({figures})."
        case Rejection.NEARER_THE_DONOR:
            return f"The two sets meet only past halfway to the other person ({figures})."
    return ""


def _outside(face: SyntheticFace, radius: float) -> SyntheticFace:
    detail = f"It lies further than the person's radius, {radius:.4g}, from all their photos."
    return replace(face, reason=OUTSIDE_THE_SET, detail=detail)


def _row(person: Subject, photo_id: str) -> int:
    if not photo_id:
        return 0
    if photo_id not in person.photo_ids:
        raise FacewardError(Reason.PHOTO_NOT_FOUND, "This person has no photo with that ID.")
    return person.photo_ids.index(photo_id)
