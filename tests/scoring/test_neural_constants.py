import json
import math

import numpy as np
import pytest

from faceward.errors import FacewardError, Reason
from faceward.scoring.neural_constants import NeuralConstants, shipped_constants

SFACE = shipped_constants("sface")


def test_each_built_in_space_has_constants_of_its_own():
    arcface = shipped_constants("arcface")
    assert (SFACE.dimension, arcface.dimension) == (128, 512)
    assert arcface.tail.gap(1e-6) > SFACE.tail.gap(1e-6)


def test_constants_come_back_from_json_unchanged():
    again = NeuralConstants.from_json(SFACE.to_json())
    assert (again.tail, again.likeness) == (SFACE.tail, SFACE.likeness)
    assert np.array_equal(again.flaws.directions, SFACE.flaws.directions)
    assert again.to_json() == SFACE.to_json()


def refusal(text):
    with pytest.raises(FacewardError) as caught:
        NeuralConstants.from_json(text)
    assert caught.value.reason is Reason.INVALID_ARGUMENT
    return caught.value.message


@pytest.mark.parametrize("text", ["", "{", "[" * 100_000, "9" * 10_000], ids=len)
def test_text_that_is_not_json_is_refused(text):
    assert "not valid JSON" in refusal(text)


@pytest.mark.parametrize("text", ["[]", "null", "{}"])
def test_json_of_another_kind_is_refused(text):
    assert "lack `format`" in refusal(text)


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("format", 2, "another version"),
        ("tail", 1, "tail.scale"),
        ("tail.slope", 0, "tail.slope"),
        ("tail.scale", math.nan, "tail.scale"),
        ("usual_spread", "0.1", "usual_spread"),
        ("same_person", True, "same_person"),
        ("likeness.usual_length", math.inf, "likeness.usual_length"),
        ("flaws.offsets", [math.nan] * 128, "flaws.offsets"),
        ("flaws.offsets", [0.1], "one offset each"),
        ("flaws.clean_mean", 0, "a mean of"),
        ("flaws.clean_mean", [0] * 127, "of that length"),
        ("flaws.directions", [[0, 1], [0]], "flaws.directions"),
        ("flaws.directions", {"a": 1}, "flaws.directions"),
    ],
)
def test_a_wrong_constant_is_refused_by_name(path, value, named):
    values = json.loads(SFACE.to_json())
    *parents, key = path.split(".")
    (values[parents[0]] if parents else values)[key] = value
    assert named in refusal(json.dumps(values))
