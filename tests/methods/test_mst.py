import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from faceward.methods.mst import spanning_tree

# Small whole numbers give many ties and many duplicates.
grids = arrays(np.float32, st.tuples(st.integers(1, 9), st.just(3)), elements=st.integers(-2, 2))
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def test_the_radius_is_the_longest_edge_and_the_other_rule_the_root_of_the_mean():
    tree = spanning_tree(np.float32([[0, 0], [3, 4], [3, 5], [5, 5]]))
    assert tree.edges.tolist() == [[0, 1], [1, 2], [2, 3]]
    assert tree.lengths.tolist() == [5, 1, 2]
    assert tree.radius == 5
    assert tree.total_length_radius == pytest.approx(math.sqrt(8 / 4))


def test_one_photo_has_no_edge_and_no_radius():
    tree = spanning_tree(np.float32([[1, 2]]))
    assert tree.edges.shape == (0, 2)
    assert tree.radius == tree.total_length_radius == 0


def test_equal_photos_are_joined_by_an_edge_of_length_zero():
    assert sorted(spanning_tree(np.float32([[1, 1], [4, 5], [1, 1]])).lengths) == [0, 5]


@seeded
@given(grids)
def test_edge_lengths_agree_with_scipy(points):
    # One is added to every distance, which keeps the tree and hides the zeros from SciPy.
    expected = minimum_spanning_tree(np.triu(cdist(points, points) + 1, 1)).data - 1
    assert sorted(spanning_tree(points).lengths) == pytest.approx(sorted(expected))


@seeded
@given(grids)
def test_the_radius_is_the_least_that_links_every_photo(points):
    radius, distances = spanning_tree(points).radius, cdist(points, points)
    assert connected_components(distances <= radius + 1e-9)[0] == 1
    assert radius == 0 or connected_components(distances < radius - 1e-9)[0] > 1


@seeded
@given(grids, st.randoms())
def test_ties_are_broken_alike_in_any_row_order(points, random):
    shuffled = points[random.sample(range(len(points)), len(points))]
    assert np.array_equal(
        points[spanning_tree(points).edges], shuffled[spanning_tree(shuffled).edges]
    )
