import contextlib

import pytest

from faceward import Reason
from faceward.app.audit import BUFFER_ENTRIES
from faceward.client.values import vector_message
from faceward.inference.files import SFACE, YUNET
from faceward.settings import Settings
from faceward.v1.recognition_pb2 import IdentifyRequest
from faceward_storage.engines.engine import Engine
from tests.storage.rows import execute
from tests.support import refused
from tools.stress.rig import Site, logged
from tools.testbed.data import MODELS
from tools.testbed.service import eventually, metric, orl, raw_stub, vector


@pytest.fixture
def on_sqlite(tmp_path):
    with Site(tmp_path) as site:
        yield site


def is_ready(server):
    return bool(metric(server, "faceward_ready"))


def test_readiness_follows_the_models_that_people_and_doors_need(on_sqlite, tmp_path):
    site, photo, models = on_sqlite, orl()["s10"][0], tmp_path / "models"
    whole, lacking = site.start(models=MODELS), site.start(models=models)
    admin = site.client(whole, "default")
    assert is_ready(lacking)  # nobody needs a model yet

    admin.create_collection("annex")
    site.client(whole, "annex").enroll("s10", photo)
    eventually(lambda: not is_ready(lacking))  # it can serve nobody
    assert "FACEWARD_MODELS" in logged(lacking.log, "not ready")[-1]["message"]
    site.crowd(whole)
    eventually(lambda: is_ready(lacking))  # only the annex is shut
    admin.enroll("s10", photo)
    eventually(lambda: not is_ready(lacking))
    eventually(lambda: not site.client(lacking).is_ready())
    with refused(Reason.MODELS_UNAVAILABLE):
        site.client(lacking, "default").identify(photo)

    models.mkdir()
    for model in (YUNET, SFACE):
        (models / model.name).symlink_to(MODELS / model.name)
    eventually(lambda: is_ready(lacking))
    admin.create_key("front", "door")
    eventually(lambda: not is_ready(lacking))  # it lacks the liveness models
    admin.revoke_key("front")
    eventually(lambda: is_ready(lacking))


def test_a_collection_in_an_unknown_space_leaves_the_replica_ready(site):
    server = site.start()
    client = site.crowd(server)
    site.crowd(server, "future")
    server.stop()
    change = "UPDATE collections SET space = 'newer' WHERE name = 'future'"
    execute(Settings(site.home, **site.settings), change)
    server.start()
    assert client.is_ready(60) and client.identify(vector=vector("p0"))
    with refused(Reason.MODEL_VERSION_DIFFERS):
        site.client(server, "future").identify(vector=vector("p0"))


@pytest.mark.full
def test_decisions_stop_at_a_full_audit_backlog_and_none_is_lost(site):
    server = site.start(staleness_seconds=60)
    client = site.crowd(server)
    request = IdentifyRequest(collection="vectors", vector=vector_message(vector("p0")))
    with (
        contextlib.closing(Engine(site.url)) as engine,
        engine.transaction() as connection,
        raw_stub(server) as (stub, key),
    ):
        if site.cluster:
            connection.exec_driver_sql("LOCK TABLE audit IN SHARE MODE")
        for _ in range(BUFFER_ENTRIES):
            stub.Identify(request, metadata=key)
        with refused(Reason.AUDIT_BACKLOG, "UNAVAILABLE"):
            client.identify(vector=vector("p0"))
        assert not is_ready(server)

    eventually(lambda: metric(server, "faceward_audit_backlog") == 0, 120)
    with site.stored() as (session, _):
        count = "SELECT count(*) FROM audit WHERE action = 'identify'"
        assert session.connection.exec_driver_sql(count).scalar() == BUFFER_ENTRIES
    assert client.is_ready(60) and client.identify(vector=vector("p0"))
