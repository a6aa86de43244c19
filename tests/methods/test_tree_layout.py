import math

import numpy as np
import pytest

from faceward.methods.mst import spanning_tree
from faceward.methods.tree_layout import lay_out


@pytest.mark.parametrize("photos", [1, 2, 7, 200])
def test_edges_keep_their_lengths_and_the_tree_stays_behind_its_root(photos):
    tree = spanning_tree(np.random.default_rng(photos).standard_normal((photos, 16), np.float32))
    places = lay_out(tree, photos // 2, math.pi)
    np.testing.assert_allclose(abs(np.diff(places[tree.edges])).ravel(), tree.lengths)
    assert places[photos // 2] == 0
    assert (np.delete(places, photos // 2).real < 0).all()
    assert len(set(places.round(9))) == photos
