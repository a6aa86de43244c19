import ssl

import httpx
import pytest

from tests.api.replies import refusal, server_sent
from tools.testbed.certificates import certificate
from tools.testbed.service import Run, eventually
from tools.testbed.web import RPC, web_client

PORTS = {"listen": "127.0.0.1:0", "metrics": "127.0.0.1:0"}


def test_an_open_http_address_needs_tls(tmp_path):
    run = Run("serve", "--http", "0.0.0.0:0", home=tmp_path / "home", **PORTS)
    assert (run.status, "0.0.0.0:0 is not a loopback address" in run.err) == (1, True)


def test_https_lets_in_only_clients_with_the_certificate(serve, tmp_path):
    (cert, key), door = (certificate(tmp_path, name) for name in ("server", "door"))
    server = serve(http="127.0.0.1:0", tls_cert=cert, tls_key=key, tls_client_ca=door[0])
    with_certificate, without = (ssl.create_default_context(cafile=cert) for _ in range(2))
    with_certificate.load_cert_chain(*door)

    with web_client(server, tls=with_certificate) as trusted:
        assert trusted.post(RPC + "GetOwnKey", headers={"host": "server.example"}).is_success
        assert trusted.post(RPC + "GetOwnKey", headers={"host": "door.example"}).status_code == 403
        assert "Secure" in trusted.post("/v1/session").headers["set-cookie"]
    for other in (web_client(server, tls=without), web_client(server)):
        with other, pytest.raises(httpx.TransportError):
            other.get("/healthz")


def test_health_follows_the_replica_and_a_stop_ends_event_streams(serve):
    server = serve(http="127.0.0.1:0", staleness_seconds=2)
    web, file = web_client(server), server.home / "faceward.db"
    taken = Run("serve", home=server.home, http=server.http, **PORTS)
    assert (taken.status, "See --http" in taken.err) == (1, True)

    away = file.rename(server.home / "away.db")
    eventually(lambda: web.get("/healthz").status_code == 503)
    assert refusal(web.post(RPC + "GetOwnKey")) == (503, "REPLICA_STALE")
    away.rename(file)
    eventually(lambda: web_client(server, "").get("/healthz").json()["ready"])

    with web.stream("GET", "/v1/events") as reply:
        blocks = server_sent(reply)
        next(blocks)
        assert server.stop() == 0
        *_, last = blocks
    assert last["data"]["code"] == "UNAVAILABLE"
