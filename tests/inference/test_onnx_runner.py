import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from PIL import Image

from faceward import Reason
from faceward.inference.onnx_runner import Preprocessing, open_network
from faceward.inference.store import ARCFACE, YUNET, ModelStore
from faceward.spaces.neural.arcface import PREPROCESSING, ArcFace
from faceward.spaces.neural.space import NeuralBasis
from faceward.vision.extractor import DetectingExtractor
from tests.support import refused
from tests.vision.pictures import portrait, saved
from tools.testbed.data import MODELS

PICTURE = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)


def onnx_file(folder, shape, nodes=None, **weights):
    nodes = nodes or [helper.make_node("Identity", ["x"], ["y"])]
    x, y = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in [("x", shape), ("y", None)]
    )
    constants = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "test", [x], [y], constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), folder / "m.onnx"
    )
    return folder / "m.onnx"


@pytest.mark.parametrize("shape", [[1, 3, 8, 8], ["n", 3, "h", "w"], [4, 3, 8, 8], ["n", 8, 8, 3]])
def test_a_file_gets_the_picture_in_its_own_layout_order_and_scale(tmp_path, shape):
    network = open_network(onnx_file(tmp_path, shape), 8, Preprocessing(True, 100, 50))
    wanted = (PICTURE[:, :, ::-1] - 100.0) / 50
    wanted = wanted if shape[3] == 3 else wanted.transpose(2, 0, 1)
    np.testing.assert_allclose(network(PICTURE)[0], wanted, atol=1e-5)


def test_a_file_that_takes_another_size_gets_the_picture_resized(tmp_path):
    network = open_network(onnx_file(tmp_path, [1, 3, 16, 12]), 8, Preprocessing())
    red = Image.fromarray(PICTURE[:, :, 0].astype(np.float32))
    wanted = red.resize((12, 16), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(network(PICTURE)[0, 0], wanted, atol=1e-2)


@pytest.mark.parametrize(("inputs", "outputs"), [(2, 2), (4, 2), (1, 1), (8, 8)])
def test_grouped_convolutions_give_the_reference_result(tmp_path, inputs, outputs):
    groups, random = 16 // inputs, np.random.default_rng(1).standard_normal
    nodes = [
        helper.make_node("Conv", ["x", "a"], ["wide"]),
        helper.make_node("Conv", ["wide", "b"], ["y"], group=groups, pads=[1] * 4),
    ]
    a, b = random((16, 3, 1, 1), np.float32), random((groups * outputs, inputs, 3, 3), np.float32)
    file = onnx_file(tmp_path, [1, 3, 8, 8], nodes, a=a, b=b)
    x = PICTURE.transpose(2, 0, 1)[None] / np.float32(255)
    (wanted,) = ReferenceEvaluator(str(file)).run(None, {"x": x})
    network = open_network(file, 8, Preprocessing(scale=255))
    np.testing.assert_allclose(network(PICTURE), wanted, atol=1e-4)


@pytest.mark.parametrize("shape", [[1, 128], [1, 1, 8, 8]])
def test_a_file_that_takes_no_colour_picture_is_refused(tmp_path, shape):
    with refused(Reason.INVALID_ARGUMENT, saying="not a colour picture"):
        open_network(onnx_file(tmp_path, shape), 8, Preprocessing())


@pytest.mark.parametrize("length", [0, 5, 100_000])
def test_a_file_that_is_cut_short_is_refused(tmp_path, length):
    (tmp_path / "m.onnx").write_bytes((MODELS / ARCFACE.name).read_bytes()[:length])
    with refused(Reason.INVALID_ARGUMENT, saying="m.onnx is not an ONNX file"):
        open_network(tmp_path / "m.onnx", 8, Preprocessing())


def test_arcface_agrees_between_cpus_with_and_without_bfloat16():
    models = ModelStore(MODELS)
    extractor = DetectingExtractor(models.path(YUNET))
    crops = [extractor.capture(saved(portrait(i)), enrolling=False).crop for i in range(8)]
    exact = NeuralBasis(open_network(models.path(ARCFACE), 112, PREPROCESSING))
    cosines = np.vecdot(ArcFace(models).project(crops).vectors, exact.project(crops).vectors)
    assert cosines.min() > 0.999
