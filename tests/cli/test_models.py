"""`model add` and `model list`, with ArcFace's weights standing in for a site's own model."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from faceward import Applicant, Reason
from faceward.inference.files import ARCFACE, SFACE, YUNET
from faceward.inference.onnx_runner import Preprocessing
from faceward.inference.store import ModelStore, sha256_of
from faceward.scoring.neural_constants import shipped_constants
from faceward.spaces.neural.preprocessing import choose_preprocessing
from faceward.spaces.registry import local_space
from faceward.spaces.space import load_extractor
from tests.programs import needs_files
from tests.support import refused
from tools.testbed.data import MODELS, SHARED
from tools.testbed.service import Run, eventually, orl

PEOPLE = dict(list(orl().items())[:16])
AS_ARCFACE = {"bgr": False, "mean": 127.5, "scale": 127.5}


def altered(folder, change):
    """ArcFace with other kernels in its first layer."""
    model = onnx.load(MODELS / ARCFACE.name)
    (first,) = (
        each for each in model.graph.initializer if each.name == model.graph.node[0].input[1]
    )
    kernels = change(numpy_helper.to_array(first)).astype(np.float32)
    first.CopyFrom(numpy_helper.from_array(kernels, first.name))
    onnx.save(model, folder / "licensed.onnx")
    return folder / "licensed.onnx"


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    root = tmp_path_factory.mktemp("faces")
    for person, files in PEOPLE.items():
        (root / person).mkdir()
        for file in files[:3]:
            shutil.copy(file, root / person)
    return root


@pytest.fixture
def command(server):
    def run(*arguments):
        return Run(*arguments, home=server.home, target=server.target, models=MODELS)

    return run


@pytest.mark.full
@pytest.mark.one_database
def test_an_added_model_takes_over_a_collection_by_a_copy(
    server, command, collection, faces, tmp_path
):
    file = altered(tmp_path, lambda kernels: 1.001 * kernels)
    run = command("model", "add", "own", file, "--faces", faces, "--json")
    assert run.status == 0, run.err
    (added,) = run.rows
    assert (added["sha256"], added["available"], added["too_few"]) == (sha256_of(file), True, True)
    assert "own" in [row["name"] for row in command("model", "list", "--json").rows]
    assert local_space("own", ModelStore(None, server.home)).constants.dimension == 512
    assert "MODEL_EXISTS" in command("model", "add", "own", file, "--faces", faces).err

    old, (*known, stranger) = collection("sface"), list(orl())[16:21]
    list(old.enroll_many(Applicant(person, orl()[person][:3]) for person in known))
    assert command("collection", "copy", old.collection, "moved", "--space", "own").status == 0

    new = server.client("moved")
    assert all(new.identify(orl()[person][0]).person_id == person for person in known)
    assert not any(map(new.identify, orl()[stranger]))
    assert len(new.augment(known[0]).faces) == 2
    with refused(Reason.ALREADY_ENROLLED):
        new.enroll("again", orl()[known[0]][0])
    new.delete_collection("moved", force=True)


@pytest.mark.full
@pytest.mark.one_database
def test_a_model_that_tells_nobody_apart_is_not_added(server, command, faces, tmp_path):
    blind = altered(tmp_path, np.zeros_like)
    run = command("model", "add", "blind", blind, "--faces", faces)
    assert run.status == 1 and "apart" in run.err
    assert "blind" not in [model.name for model in server.client().list_models()]
    assert not (server.home / "models" / "blind.onnx").exists()


def crops_of(people):
    extractor = load_extractor(ModelStore(MODELS))
    captures = {
        i: [extractor.capture(f.read_bytes(), enrolling=False) for f in people[i]] for i in people
    }
    return {i: [each.crop for each in captures[i] if not each.refusal] for i in people}


@pytest.mark.full
def test_a_models_scaling_is_found():
    people = crops_of({person: PEOPLE[person][:2] for person in list(PEOPLE)[:8]})
    assert choose_preprocessing(MODELS / SFACE.name, people) == Preprocessing()


@needs_files(SHARED / "faces/lfw_dev")
@pytest.mark.full
def test_a_models_channel_order_is_found(tmp_path):
    folders = (sorted(each.iterdir()) for each in sorted((SHARED / "faces/lfw_dev").iterdir()))
    people = crops_of(dict(enumerate([files[:3] for files in folders if len(files) > 2][:15])))
    for_bgr = altered(tmp_path, lambda kernels: kernels[:, ::-1])
    assert choose_preprocessing(for_bgr, people, scaling=(127.5, 127.5)).bgr
    assert not choose_preprocessing(MODELS / ARCFACE.name, people, scaling=(127.5, 127.5)).bgr


@pytest.mark.full
def test_a_replica_that_lacks_the_file_shuts_that_collection_until_it_arrives(
    serve, new_store, tmp_path
):
    (bare := tmp_path / "bare").mkdir()
    for file in (YUNET, SFACE):
        shutil.copy(MODELS / file.name, bare)
    settings, (person, photos) = new_store(), next(iter(PEOPLE.items()))
    first = serve(**settings, models=MODELS)
    constants = shipped_constants("arcface").to_json()
    assert first.client().add_model("own", ARCFACE.sha256, constants, **AS_ARCFACE).available
    first.client("own").create_collection(space="own")
    for name in ("default", "own"):
        first.client(name).enroll(person, photos[:3])

    second = serve(**settings, models=bare)

    assert second.client().identify(photos[0]).person_id == person
    with refused(Reason.MODELS_UNAVAILABLE, saying=str(bare)):
        second.client("own").identify(photos[0])
    listed = {model.name: model.available for model in second.client().list_models()}
    assert listed == {"arcface": False, "own": False, "sface": True}
    shutil.copy(MODELS / ARCFACE.name, bare / "any name.onnx")
    eventually(lambda: not second.client("own").get_collection().unavailable)
    assert second.client("own").identify(photos[0]).person_id == person


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"name": "pca"}, Reason.MODEL_EXISTS),
        ({"name": "../up"}, Reason.INVALID_ARGUMENT),
        ({"sha256": "abc"}, Reason.INVALID_ARGUMENT),
        ({"constants": "{}"}, Reason.INVALID_ARGUMENT),
        ({"scale": 0}, Reason.INVALID_ARGUMENT),
    ],
)
def test_a_description_that_makes_no_sense_is_refused(server, wrong, reason):
    constants = shipped_constants("arcface").to_json()
    sound = {"name": "fine", "sha256": ARCFACE.sha256, "constants": constants, **AS_ARCFACE}
    with refused(reason):
        server.client().add_model(**sound | wrong)
