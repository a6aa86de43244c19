"""The status that a door shows, and brokers that do not allow all that it publishes."""

import contextlib
import json
import re
import signal
import socket
import socketserver
import threading

import pytest

from faceward.watch.door_settings import DoorSettings, PublishSettings
from faceward.watch.health import Health
from faceward.watch.metrics import REGISTRY
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import open_outputs
from tests.watch.parts import Mosquitto, Subscriber, http_server
from tools.testbed.service import eventually

pytestmark = pytest.mark.full

DECISIONS, STATUS = "faceward/doors/front/decision", "faceward/doors/front/status"
MATCH = {"decision": "MATCH", "person_id": "007"}
ALL, ALL_BUT_DECISIONS = "topic #\n", f"topic read #\ntopic write {STATUS}/#\n"


@contextlib.contextmanager
def door(url, **settings):
    """Yields its `publish`, its health, and the rows that it has dropped."""
    health, dropped = Health(), []
    feed = Feed("front", 30, health=health, on_drop=lambda row, _: dropped.append(row))
    with open_outputs(DoorSettings(mqtt=url, **settings), feed) as publish:
        yield publish, health, dropped


def change_rights(broker, rights):
    reloads = broker.log.read_text().count("Reloading")
    (broker.folder / "rights").write_text(rights)
    broker.process.send_signal(signal.SIGHUP)
    eventually(lambda: broker.log.read_text().count("Reloading") > reloads)


def test_the_status_follows_the_doors_health_and_says_why(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as home, door(broker.url) as opened:
        eventually(lambda: home.last(STATUS) == "online")
        opened[1].report("camera", "it sends nothing")
        eventually(lambda: home.last(f"{STATUS}/reason") == "camera: it sends nothing")
        assert home.last(STATUS) == "offline"
        opened[1].report("camera", "")
        eventually(lambda: (home.last(STATUS), home.last(f"{STATUS}/reason")) == ("online", ""))


def test_the_test_of_a_connection_is_no_decision_and_is_not_kept(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as lock, door(broker.url):
        [test] = eventually(lambda: [each for each in lock.messages if each.topic == DECISIONS])
    row = json.loads(test.payload)
    assert (row["decision"], row["person_id"], test.retain) == (None, None, False)


def test_a_door_is_offline_while_it_may_not_publish_its_decisions(tmp_path):
    with (
        Mosquitto(tmp_path, rights=ALL_BUT_DECISIONS) as broker,
        Subscriber(broker) as lock,
        door(broker.url) as (publish, _, dropped),
    ):
        assert "Not authorized" in eventually(lambda: lock.last(f"{STATUS}/reason"))
        assert [each.payload for each in lock.on(STATUS)] == [b"offline"]
        publish(MATCH)
        eventually(lambda: len(dropped) == 1)

        change_rights(broker, ALL)
        eventually(lambda: lock.last(STATUS) == "online")
        publish(MATCH)
        eventually(lambda: lock.rows(DECISIONS))

        change_rights(broker, ALL_BUT_DECISIONS)
        publish(MATCH)
        eventually(lambda: len(dropped) == 2 and lock.last(STATUS) == "offline")
        assert lock.rows(DECISIONS) == [MATCH]


def test_the_right_to_write_its_own_topics_is_enough(tmp_path):
    with (
        Mosquitto(tmp_path, rights="topic write faceward/doors/front/#\n") as broker,
        door(broker.url) as (publish, health, dropped),
    ):
        publish(MATCH)
        assert not health.problem
    assert not dropped


def test_a_refused_event_does_not_count_as_sent(tmp_path, caplog):
    def sent():
        labels = {"door": "", "publisher": "mqtt", "outcome": "sent"}
        return REGISTRY.get_sample_value("faceward_watch_messages_total", labels)

    with (
        Mosquitto(tmp_path, rights="topic read #\n") as broker,
        open_outputs(PublishSettings(mqtt=broker.url), Feed(lifetime=2)) as publish,
    ):
        before = sent()
        publish(MATCH)
        eventually(lambda: "message dropped" in caplog.text)
    assert "Not authorized" in caplog.text
    assert sent() == before


@pytest.mark.parametrize(("discovery", "prefixes"), [("ha/b", {"ha"}), ("", set())])
def test_discovery_can_be_moved_or_turned_off(tmp_path, discovery, prefixes):
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as home,
        door(broker.url, discovery=discovery),
    ):
        eventually(lambda: home.last(STATUS) == "online")
    assert {each.topic.split("/")[0] for each in home.messages} == {"faceward", *prefixes}


def hanging_up_on(topic, broker, answers, is_due=lambda: True):
    """Passes a connection on until the client publishes there. HiveMQ `answers` that first."""
    properties = b"\x1f\x00\x09Not yours"
    disconnect = bytes([0xE0, 2 + len(properties), 0x87, len(properties)]) + properties

    class Gate(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", broker.port)) as inner:
                threading.Thread(target=self.answer, args=[inner], daemon=True).start()
                while data := self.request.recv(65536):
                    if (found := re.search(b"(?s)%b(..)" % topic, data)) and is_due():
                        refusal = b"\x40\x03%b\x87" % found[1]
                        self.request.sendall(refusal * answers + disconnect)
                        break
                    inner.sendall(data)
                inner.shutdown(socket.SHUT_RDWR)

        def answer(self, inner):
            with contextlib.suppress(OSError):
                while data := inner.recv(65536):
                    self.request.sendall(data)

    return Gate


@pytest.mark.parametrize("answers", [True, False])
@pytest.mark.parametrize(
    ("topic", "step"), [(b"/match/config", "discovery"), (b"/status/reason", "the reason")]
)
def test_a_broker_that_hangs_up_on_another_topic_still_gets_every_match(
    tmp_path, caplog, topic, step, answers
):
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as lock,
        http_server(hanging_up_on(topic, broker, answers)) as gate,
        door(f"mqtt://{gate}") as (publish, _, dropped),
    ):
        eventually(lambda: "going on without" in caplog.text and lock.last(STATUS) == "online")
        for _ in range(3):
            publish(MATCH)
        eventually(lambda: len(lock.rows(DECISIONS)) == 3)
    assert not dropped
    assert f"without {step}: it closed the connection (Not authorized: Not yours)" in caplog.text


def test_a_broker_that_twice_goes_away_at_a_change_of_status_still_gets_the_status(tmp_path):
    due = []
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as home,
        http_server(hanging_up_on(b"/status", broker, False, lambda: due and due.pop())) as gate,
        door(f"mqtt://{gate}") as (_, health, _),
    ):
        for _ in range(2):
            health.report("server", "it does not answer")
            eventually(lambda: home.last(f"{STATUS}/reason") == health.problem)
            due.append(True)
            health.report("server", "")
            eventually(lambda: not due and home.last(f"{STATUS}/reason") == "", 30)
        eventually(lambda: home.last(STATUS) == "online")
