"""From a person's photos to their template, and to the points that the search holds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.methods.mst import spanning_tree
from faceward.methods.sdf import sdf_filter
from faceward.methods.synthesis import algorithm_1
from faceward.scoring.rule import Rule
from faceward.scoring.values import Template

RIDGE = 0.5


def make_template(
    rule: Rule, vectors: Vectors, lambdas: Sequence[float] = (), learnt: Sequence[int] = ()
) -> Template:
    """Keeps the rows in the order given. The filter and the radius do not depend on it."""
    if len(vectors) == 1:
        return Template(vectors, rule.make_filter(vectors), 0.0, tuple(lambdas), tuple(learnt))
    radius = spanning_tree(vectors).radius
    return Template(
        vectors, rule.make_filter(in_order(vectors)), radius, tuple(lambdas), tuple(learnt)
    )


def with_photos(rule: Rule, template: Template | None, vectors: Vectors) -> Template:
    """A person's template once these photos have joined it."""
    if template is None:
        return make_template(rule, vectors)
    return make_template(
        rule, np.concatenate([template.vectors, vectors]), template.lambdas, template.learnt
    )


def synthetic_points(rule: Rule, template: Template) -> Vectors:
    """Algorithm 1's stored points."""
    points = algorithm_1(template.vectors, template.lambdas)
    return unit(points) if rule.unit_length else points


def ridge_filter(vectors: Vectors) -> Vector:
    """The unit-length SDF filter of unit-length photos. One photo is its own filter."""
    return vectors[0] if len(vectors) == 1 else unit(sdf_filter(vectors, RIDGE))


def in_order(vectors: Vectors) -> Vectors:
    """The distinct rows in an order of their own, so that every replica rounds alike."""
    rows = {row.tobytes(): row for row in vectors}
    return np.array([rows[key] for key in sorted(rows)])


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scales a vector, or each row, to length 1. Zero stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors) + 1e-24)[..., None]
    return np.asarray(vectors / lengths, np.float32)
