"""Draws a spanning tree in the plane, with every edge at its true length."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from faceward.methods.mst import Tree

_BEND = 0.2  # Edges lean left and right in turn by this share of their range, so a chain zigzags.


def lay_out(tree: Tree, root: int, direction: float) -> NDArray[np.complex128]:
    """Each row's place x + iy, with the root at 0 and the rest in the half-plane of `direction`.

    Each branch gets a range of angles of its own, in proportion to its leaves, so no edges cross.
    """
    links: list[dict[int, float]] = [{} for _ in range(len(tree.edges) + 1)]
    for (first, second), length in zip(tree.edges.tolist(), tree.lengths.tolist(), strict=True):
        links[first][second] = links[second][first] = length
    order = [root]
    for row in order:  # After this, each row links to its children only.
        for child in links[row]:
            del links[child][row]
            order.append(child)
    leaves: dict[int, int] = {}
    for row in reversed(order):
        leaves[row] = sum(leaves[child] for child in links[row]) or 1

    places = np.zeros(len(order), np.complex128)
    angle_per_leaf, first_angle = math.pi / leaves[root], {root: direction - math.pi / 2}
    bends = {root: _BEND}
    for row in order:
        angle = first_angle[row]
        for child, length in links[row].items():
            width = angle_per_leaf * leaves[child]
            first_angle[child], bends[child] = angle, -bends[row]
            places[child] = places[row] + cmath.rect(length, angle + width * (0.5 + bends[row]))
            angle += width
    return places
