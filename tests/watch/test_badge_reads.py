"""Which messages count as a badge read."""

import json
import signal
import time
from datetime import UTC, datetime

import pytest

from faceward.watch.badges import topic
from faceward.watch.badges.reads import parse_read
from faceward.watch.door_settings import DoorSettings
from faceward.watch.health import Health
from tests.watch.parts import Mosquitto, Subscriber
from tools.testbed.service import eventually


def read(payload, seconds_ago=0):
    if isinstance(payload, dict):
        payload = json.dumps(payload).encode()
    return parse_read(payload, time.monotonic() - seconds_ago)


@pytest.mark.parametrize("payload", [b"4711", b"\xef\xbb\xbf 4711\r\n", {"badge": 4711}])
def test_a_read_is_a_number_as_text_or_in_json(payload):
    assert read(payload).badge == "4711"


def test_a_read_is_as_old_as_its_reader_says():
    then = time.time() - 1
    for stamp in (then, datetime.fromtimestamp(then, UTC).isoformat()):
        assert read({"badge": "007", "time": stamp}).time < time.monotonic() - 0.99


@pytest.mark.parametrize(
    "payload",
    [
        *(b"", b"\xff", b"1\n2", b"1" * 2000, b"{", b'{"badge": 1, "time": NaN}'),
        *({"badge": each} for each in (None, True, 1.5, "", ["1"])),
        *({"badge": "1", "time": each} for each in (0, 1e12, 10**400, None, "2030-01-31T09:02")),
        {"badge": "1", "timestamp": 0},
    ],
)
def test_what_is_old_or_not_understood_is_no_read(payload):
    with pytest.raises(ValueError, match=r"^its? "):
        read(payload)


def test_a_read_from_a_stalled_connection_is_no_read():
    with pytest.raises(ValueError, match="stalled"):
        read(b"4711", seconds_ago=6)


@pytest.mark.full
def test_only_reads_of_the_moment_are_taken_also_after_a_reconnection(tmp_path, monkeypatch):
    monkeypatch.setattr(topic, "ANSWER_SECONDS", 1)
    health, taken = Health(), []
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as reader:
        settings = DoorSettings(mqtt=broker.url, badge_topic="reads")
        reader.publish("reads", "retained before", retain=True)

        def pass_on(badge):
            eventually(lambda: not health.problem)
            reader.publish("reads", badge)
            eventually(lambda: taken.extend(each.badge for each in reads.take()) or badge in taken)

        with topic.BadgeTopic(settings, "front", health) as reads:
            pass_on("1")
            reader.publish("reads", "retained now", retain=True)
            for payload in [json.dumps({"badge": "2", "time": time.time()})] * 2:
                reader.publish("reads", payload)
            pass_on("3")

            broker.process.send_signal(signal.SIGSTOP)
            eventually(lambda: "does not answer" in health.problem)
            broker.process.send_signal(signal.SIGCONT)
            pass_on("4")
    assert taken == ["1", "2", "3", "4"]
