"""A person's spanning tree beside the nearest other person's, as a drawing."""

import math
from dataclasses import dataclass

from faceward.app.synthesis.synthesiser import Subject
from faceward.methods.mst import Tree, spanning_tree
from faceward.methods.synthesis import Crossing, algorithm_2
from faceward.methods.tree_layout import lay_out


@dataclass(frozen=True, slots=True)
class DrawnTree:
    subject: Subject
    tree: Tree
    places: list[complex]  # x + iy, one for each photo
    closest: int  # the photo that is nearest to the other person


@dataclass(frozen=True, slots=True)
class Drawing:
    person: DrawnTree
    nearest: DrawnTree | None = None
    crossing: Crossing | None = None


def draw(person: Subject, nearest: Subject | None) -> Drawing:
    """The trees point away from each other, so that their closest photos are closest here too."""
    if nearest is None:
        return Drawing(_drawn(person, 0, 0.0, math.pi))
    crossing = algorithm_2(person.template.vectors, nearest.template.vectors)
    return Drawing(
        _drawn(person, crossing.recipient_row, 0.0, math.pi),
        _drawn(nearest, crossing.donor_row, crossing.distance, 0.0),
        crossing,
    )


def _drawn(subject: Subject, root: int, x: float, direction: float) -> DrawnTree:
    tree = spanning_tree(subject.template.vectors)
    return DrawnTree(subject, tree, (x + lay_out(tree, root, direction)).tolist(), root)
