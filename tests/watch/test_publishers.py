"""MQTT against a real mosquitto, and webhooks against the specification's own verifier."""

import base64
import json
import signal
import sys
from urllib.parse import quote

import jinja2
import pytest
from standardwebhooks import Webhook

from faceward.cli import make_parser
from faceward.watch.door_settings import DoorSettings, PublishSettings
from faceward.watch.health import Health
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import open_outputs
from tests.support import refused
from tests.watch.parts import (
    PASSWORD,
    Mosquitto,
    Subscriber,
    self_signed_certificate,
    webhook_receiver,
)
from tools.testbed.service import eventually

DECISIONS, STATUS = "faceward/doors/front/decision", "faceward/doors/front/status"
SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def match(person_id):
    return {"time": "2030-01-31T09:00:00Z", "decision": "MATCH", "person_id": person_id}


@pytest.fixture
def publishers(tmp_path, caplog):
    caplog.set_level("INFO", "faceward")

    def opened(*flags, door="front", lifetime=30, health=None):
        args = make_parser().parse_args(["watch", "0", *map(str, flags)])
        settings = (DoorSettings if door else PublishSettings).of(vars(args))
        return open_outputs(settings, Feed(door, lifetime, tmp_path, health or Health()))

    return opened


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.mark.full
def test_a_match_is_sent_once_and_the_broker_does_not_keep_it(publishers, broker):
    with Subscriber(broker) as lock:
        with publishers("--mqtt", broker.url) as publish:
            publish(match("007"))
        eventually(lambda: lock.last(STATUS) == "offline")
    [message] = lock.on(DECISIONS)
    assert json.loads(message.payload) == match("007")
    assert (message.qos, message.retain) == (0, False)
    assert message.properties.MessageExpiryInterval <= 30
    assert [(each.payload, each.retain) for each in lock.on(STATUS)] == [
        (b"online", True),
        (b"offline", True),
    ]


@pytest.mark.full
def test_a_match_is_not_kept_for_a_broker_that_is_down(publishers, broker, caplog):
    with publishers("--mqtt", broker.url) as publish:
        broker.kill()
        eventually(lambda: "broker unavailable" in caplog.text)
        publish(match("missed"))
        eventually(lambda: "message dropped" in caplog.text)
        with Subscriber(broker.start()) as lock:
            eventually(lambda: lock.last(STATUS) == "online")
            publish(match("next"))
            assert eventually(lambda: lock.rows(DECISIONS)) == [match("next")]


@pytest.mark.full
def test_a_match_does_not_wait_in_the_buffers_of_a_frozen_broker(publishers, broker, caplog):
    with Subscriber(broker) as lock, publishers("--mqtt", broker.url) as publish:
        broker.process.send_signal(signal.SIGSTOP)
        publish(match("late"), age=29.5)
        eventually(lambda: "message dropped" in caplog.text)
        broker.process.send_signal(signal.SIGCONT)
        publish(match("next"))
        assert eventually(lambda: lock.rows(DECISIONS)) == [match("next")]


@pytest.mark.full
def test_the_status_stays_online_when_an_earlier_connection_ends(publishers, broker):
    with Subscriber(broker) as monitor, publishers("--mqtt", broker.url):
        with publishers("--mqtt", broker.url):
            pass
        eventually(lambda: len(monitor.on(STATUS)) == 4)
        assert monitor.last(STATUS) == "online"


@pytest.mark.full
def test_events_have_topics_of_their_own_and_wait_for_the_broker(publishers, broker):
    with (
        Subscriber(broker) as monitor,
        publishers("--mqtt", f"{broker.url}/site/b", door=None) as publish,
    ):
        broker.process.send_signal(signal.SIGSTOP)
        publish(match("007"))
        broker.process.send_signal(signal.SIGCONT)
        [message] = eventually(lambda: monitor.on("site/b/events"))
    assert (message.qos, message.retain) == (1, False)
    assert {each.topic for each in monitor.messages} == {"site/b/events", "site/b/events/status"}


@pytest.mark.full
def test_home_assistant_finds_a_trigger_that_fires_on_match_alone(publishers, broker):
    with publishers("--mqtt", broker.url), Subscriber(broker) as assistant:
        eventually(lambda: len(assistant.messages) >= 5)
    configs = {
        each.topic.split("/")[1]: json.loads(each.payload)
        for each in assistant.messages
        if each.topic.startswith("homeassistant/") and each.retain
    }
    templates = jinja2.Environment()
    templates.filters["to_json"] = json.dumps

    def value(config, row):
        return templates.from_string(config["value_template"]).render(value_json=row)

    trigger, event = configs["device_automation"], configs["event"]
    assert trigger["topic"] == event["state_topic"] == DECISIONS
    assert value(trigger, match("007")) == trigger["payload"]
    assert value(trigger, {"decision": "NO_MATCH"}) != trigger["payload"]
    assert json.loads(value(event, match('0"7'))) == match('0"7') | {"event_type": "MATCH"}
    assert configs["binary_sensor"]["state_topic"] == event["availability_topic"] == STATUS


@pytest.mark.full
def test_tls_checks_the_broker_and_the_password_comes_from_a_file(
    publishers, tmp_path, monkeypatch, caplog
):
    tls = self_signed_certificate(tmp_path)
    (tmp_path / "password").write_text(PASSWORD + "\n")
    monkeypatch.setenv("FACEWARD_MQTT_PASSWORD_FILE", str(tmp_path / "password"))
    with Mosquitto(tmp_path, tls) as broker, Subscriber(broker) as lock:
        with publishers("--mqtt", broker.url) as publish:
            eventually(lambda: "certificate verify failed" in caplog.text)
            publish(match("untrusted"))
        wrong = broker.url.replace("@", ":wrong-sesame@")
        with publishers("--mqtt", wrong, "--publish-ca", tls[0]):
            eventually(lambda: "refused the connection" in caplog.text)
        with publishers("--mqtt", broker.url, "--publish-ca", tls[0]) as publish:
            publish(match("007"))
            assert eventually(lambda: lock.rows(DECISIONS)) == [match("007")]
    assert "sesame" not in str([vars(record) for record in caplog.records])


def test_a_webhook_is_signed_and_carries_its_login(publishers, monkeypatch):
    monkeypatch.setenv("FACEWARD_WEBHOOK_SECRET", SECRET)
    with webhook_receiver() as (url, requests):
        login = url.replace("//", f"//lock:{quote(PASSWORD, safe='')}@")
        with publishers("--webhook", login + "?door=tür") as publish:
            publish(match("ö"))
    [request] = requests
    assert Webhook(SECRET).verify(request.body, dict(request.headers)) == {
        "type": "door.decision",
        "timestamp": "2030-01-31T09:00:00Z",
        "data": match("ö"),
    }
    assert request.path == "/hook?door=t%C3%BCr"
    assert base64.b64decode(request.headers["authorization"][6:]).decode() == f"lock:{PASSWORD}"


def test_without_a_secret_one_is_made_and_kept_private(publishers, tmp_path):
    with webhook_receiver() as (url, requests):
        for _ in range(2):
            with publishers("--webhook", url) as publish:
                publish(match("007"))
    file = tmp_path / "webhook.secret"
    verifier = Webhook(file.read_text().strip())
    assert len([verifier.verify(each.body, dict(each.headers)) for each in requests]) == 2
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("status", [500, 307])
def test_a_match_is_never_posted_again_or_elsewhere(publishers, caplog, status):
    with webhook_receiver(status) as (url, requests), publishers("--webhook", url) as publish:
        publish(match("failed"))
        publish(match("late"), age=31)
        publish(match("next"))
    assert [json.loads(each.body)["data"]["person_id"] for each in requests] == ["failed", "next"]
    assert f"status {status}" in caplog.text
    assert "/hook" not in caplog.text


def test_an_event_is_posted_again_under_one_id_and_another_type(publishers):
    with (
        webhook_receiver(503) as (url, requests),
        publishers("--webhook", url, door=None) as publish,
    ):
        publish(match("007"))
        eventually(lambda: len(requests) == 2)
    assert len({each.headers["webhook-id"] for each in requests}) == 1
    assert json.loads(requests[1].body)["type"] == "audit.event"


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (["--mqtt", "127.0.0.1:1883"], "mqtts:// or mqtt://"),
        (["--mqtt", "mqtt://door:open/sesame@127.0.0.1"], "%2F"),
        (["--mqtt", "mqtt://127.0.0.1/+"], "cannot hold + or #"),
        (["--webhook", "127.0.0.1/hook"], "https:// or http://"),
        (["--discovery", "home/#"], "cannot hold + or #"),
    ],
)
def test_a_wrong_flag_is_named(publishers, capsys, flags, saying):
    with pytest.raises(SystemExit):
        publishers(*flags)
    message = capsys.readouterr().err
    assert saying in message
    assert "sesame" not in message


def test_a_missing_certificate_is_named(publishers):
    flags = ("--webhook", "http://127.0.0.1", "--publish-ca", "missing.pem")
    with refused("INVALID_SETTING", saying="missing.pem"), publishers(*flags):
        pass


def test_a_weak_webhook_secret_is_refused(publishers, monkeypatch):
    monkeypatch.setenv("FACEWARD_WEBHOOK_SECRET", "sesame")
    with refused("INVALID_SETTING", saying="openssl rand"), publishers("--webhook", "http://[::1]"):
        pass


def test_a_missing_library_names_the_extra(publishers, monkeypatch):
    monkeypatch.setitem(sys.modules, "paho", None)
    with refused("INVALID_SETTING", saying="faceward[watch]"), publishers("--mqtt", "mqtt://[::1]"):
        pass
