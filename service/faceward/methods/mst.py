"""The minimum spanning tree of a person's vectors, and the radii that it gives.

Datta and Murthy, section 3.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vectors


@dataclass(frozen=True, slots=True)
class Tree:
    edges: NDArray[np.intp]  # (n - 1, 2): the rows that each edge joins
    lengths: NDArray[np.float64]  # (n - 1,)

    @property
    def radius(self) -> float:
        """ξ of Eq. 3: the longest edge. One photo has no edge, and so a radius of 0."""
        return float(self.lengths.max(initial=0.0))

    @property
    def total_length_radius(self) -> float:
        """The earlier rule that the paper's introduction cites: √(total length / n)."""
        return math.sqrt(self.lengths.sum() / (len(self.lengths) + 1))


def spanning_tree(vectors: Vectors) -> Tree:
    """Prim's algorithm on Euclidean distances, for one row or more.

    The same points give the same edges, in the same order and direction, however the rows are
    ordered. SciPy's routine does not promise that, and it reads a zero distance as no edge.
    """
    outside = sorted(range(len(vectors)), key=lambda row: (vectors[row, 0], vectors[row].tobytes()))
    points = vectors.astype(np.float64)
    newest = outside.pop(0)
    links = dict.fromkeys(outside, (math.inf, newest))  # row -> (squared gap to the tree, where)
    edges, squares = [], []
    while links:
        offsets = points[list(links)] - points[newest]
        for row, square in zip(links, np.vecdot(offsets, offsets).tolist(), strict=True):
            if square < links[row][0]:
                links[row] = (square, newest)
        newest = min(links, key=lambda row: links[row][0])
        square, anchor = links.pop(newest)
        edges.append((anchor, newest))
        squares.append(square)
    return Tree(np.array(edges, dtype=np.intp).reshape(-1, 2), np.sqrt(squares))
