from dataclasses import replace

import numpy as np
import pytest

from faceward.replica import codec
from faceward.scoring.values import Template

VECTORS = np.arange(4 * 128, dtype=np.float32).reshape(4, 128)


@pytest.mark.parametrize("learnt", [(), (1,), (0, 2, 3)])
def test_a_template_comes_back_with_its_learnt_rows(learnt):
    template = Template(VECTORS, -VECTORS[0], 0.5, (0.25,), learnt)
    packed = codec.pack_template(template)
    again = codec.unpack_template(packed, 128, 0.5, [0.25])
    assert np.array_equal(again.vectors, VECTORS) and np.array_equal(again.filter, -VECTORS[0])
    assert (again.radius, again.lambdas, again.learnt) == (0.5, (0.25,), learnt)
    assert codec.is_template(packed, 128)
    assert not codec.is_template(packed, 100)
    assert not codec.is_template(codec.pack_template(replace(template, learnt=(4,))), 128)
