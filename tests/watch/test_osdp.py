"""The watcher as a card reader, against libosdp's own control panel."""

import contextlib
from types import SimpleNamespace

import osdp
import pytest
from osdp import commands

from faceward import FacewardError
from faceward.watch.door_settings import DoorSettings
from faceward.watch.osdp import reader
from faceward.watch.osdp.bus import Bus
from faceward.watch.osdp.cards import CardFormat
from faceward.watch.osdp.frames import take_command
from faceward.watch.osdp.keys import given_key
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import open_outputs
from faceward.watch.wiring import check_wiring
from tests.watch.controller import KEY, Cable, Controller
from tools.testbed.service import eventually

LIFETIME = 10
RAW = CardFormat.parse("raw:32")


@pytest.fixture
def cable():
    with Cable() as cable:
        yield cable


@pytest.fixture
def start_controller(cable):
    """It outlives the doors, which wait for it to confirm their last read."""
    with contextlib.ExitStack() as stack:
        yield lambda *given, **more: stack.enter_context(Controller(cable, *given, **more))


@pytest.fixture
def door(cable, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEWARD_OSDP_KEY", KEY.hex())
    monkeypatch.setattr(reader, "_START_SECONDS", 0)

    @contextlib.contextmanager
    def open_door(**settings):
        dropped = []
        feed = Feed("front", LIFETIME, tmp_path, on_drop=lambda _, why: dropped.append(why))
        given = {"osdp": cable.port, "osdp_format": RAW} | settings
        with open_outputs(DoorSettings(**given), feed) as publish:

            def match(badge, seconds=LIFETIME, decision="MATCH"):
                publish({"decision": decision, "badge": badge}, LIFETIME - seconds)

            def until(words=""):
                eventually(
                    lambda: words in (now := feed.health.problem) and bool(now) == bool(words)
                )

            until("osdp")
            yield SimpleNamespace(match=match, until=until, dropped=dropped)

    return open_door


def numbers(controller, count, address=0):
    eventually(lambda: len(controller.cards[address]) >= count)
    return [int(bits, 2) for bits in controller.cards[address]]


@pytest.mark.parametrize(
    ("card", "facility", "badge", "bits"),
    [  # The parities are counted by hand.
        ("26", 1, "1", "1 00000001 0000000000000001 0"),
        ("26", 0, "0", "0 00000000 0000000000000000 1"),
        ("26", 12, "004711", "1 00001100 0001001001100111 1"),
        ("26", 12, "255:65535", "0 11111111 1111111111111111 1"),
        ("34", 4660, "4711", "1 0001001000110100 0001001001100111 0"),
        ("raw:5", 0, "19", "10011"),
        ("raw:12", 0, "0xA1", "000010100001"),
        ("raw:9", 0, "0b100000001", "100000001"),
    ],
)
def test_a_badge_becomes_a_cards_bits(card, facility, badge, bits):
    found = "".join(f"{byte:08b}" for byte in CardFormat.parse(card).encode(badge, facility))
    bits = bits.replace(" ", "")
    assert found == bits + "0" * (-len(bits) % 8)


@pytest.mark.parametrize(
    ("card", "badge"),
    [
        *(("26", each) for each in ("65536", "256:1", "A-17", "-1", "1_0", "٤٧", "0x10", "1:2:3")),
        ("34", "65536:1"),
        *(("raw:8", each) for each in ("256", "0x100", "1:2", "FF")),
    ],
)
def test_a_badge_that_does_not_fit_is_not_made_to(card, badge):
    with pytest.raises(FacewardError) as refusal:
        CardFormat.parse(card).encode(badge, 0)
    assert refusal.value.reason == "BADGE_DOES_NOT_FIT"


def test_only_a_match_with_a_fitting_badge_reaches_the_controller(start_controller, door):
    with door(osdp_format=CardFormat(26), osdp_facility=1) as front:
        panel = start_controller()
        front.until()
        front.match("7", decision="NO_MATCH")
        front.match(None)
        front.match("70000")
        front.match("1")
        numbers(panel, 1)
    assert panel.cards[0] == ["10000000100000000000000010"]
    assert front.dropped[:2] == ["NO_BADGE", "BADGE_DOES_NOT_FIT"]


@pytest.mark.parametrize("secure", ["on", "off"])
def test_a_read_crosses_the_bus_in_clear_only_if_that_was_asked_for(
    cable, start_controller, door, secure
):
    plain = {"key": None, "flags": ()} if secure == "off" else {}
    with door(osdp_secure=secure) as front:
        panel = start_controller(**plain)
        front.until()
        for _ in range(4):  # so that the sequence numbers come round
            front.match("0xCAFEF00D")
        assert numbers(panel, 4) == [0xCAFEF00D] * 4
    assert not front.dropped
    assert (bytes.fromhex("CAFEF00D") in cable.replies) == (secure == "off")


@pytest.mark.parametrize(
    "panel", [{"key": None}, {"key": KEY[::-1]}, {"key": KEY[::-1], "install": True}]
)
def test_a_controller_without_the_key_gets_no_read(cable, start_controller, door, panel):
    flags = [osdp.LibFlag.InstallMode] * ("install" in panel)
    with door() as front:
        controller = start_controller(key=panel["key"], flags=flags)
        front.until("no secure channel")
        eventually(lambda: cable.replies.count(b"\x53\x80") >= 3)
        front.match("1")
        eventually(lambda: front.dropped)
    assert controller.cards[0] == []


def test_a_read_does_not_wait_for_a_cut_bus_to_be_mended(cable, start_controller, door):
    with door() as front:
        panel = start_controller()
        front.until()
        cable.is_cut = True
        front.match("1", seconds=0.2)
        eventually(lambda: front.dropped)
        cable.is_cut = False
        front.match("2")
        assert numbers(panel, 1) == [2]
    assert front.dropped[0] == "NOT_DELIVERED"


@pytest.mark.full
@pytest.mark.parametrize("secure", ["on", "off"])
def test_a_read_that_was_lost_on_the_way_is_not_sent_again_when_it_is_late(
    cable, start_controller, door, secure
):
    """libosdp by itself answers a repeated poll with its last reply, however old that is."""
    plain = {"key": None, "flags": ()} if secure == "off" else {}
    with door(osdp_secure=secure) as front:
        panel = start_controller(**plain)
        front.until()
        front.match("9")
        numbers(panel, 1)
        cable.cuts_at_long_reply = True
        front.match("1", seconds=1)
        eventually(lambda: front.dropped)
        assert cable.is_cut
        before = cable.replies.count(b"\x53\x80")
        cable.is_cut = False
        eventually(lambda: cable.replies.count(b"\x53\x80") > before + 8)
        front.until()
        front.match("2")
        assert numbers(panel, 2) == [9, 2]


def test_a_reply_that_is_lost_once_gives_one_read(cable, start_controller, door):
    with door() as front:
        panel = start_controller()
        front.until()
        cable.cuts_at_long_reply = cable.loses_replies = True
        front.match("1")
        front.match("2")
        assert numbers(panel, 2) == [1, 2]
        assert not cable.cuts_at_long_reply


def test_a_slow_bus_gives_each_read_once_and_drops_those_that_waited(cable, start_controller, door):
    with door() as front:
        panel = start_controller()
        front.until()
        cable.delay = 0.15
        front.match("1")
        front.match("2", seconds=0.1)  # It is behind the first, which takes longer than that.
        front.match("3")
        assert numbers(panel, 2) == [1, 3]
        assert front.dropped == ["NOT_DELIVERED"]


@pytest.mark.full
def test_a_watcher_that_was_held_up_does_not_answer_out_of_turn(
    cable, start_controller, door, monkeypatch
):
    """A second answer to one poll makes this controller give the reader up for five minutes."""
    take, has_stalled = Bus.command_for, []

    def stalling(bus, address):
        if (command := take(bus, address)) and not has_stalled:
            has_stalled.append(cable.commands)
            eventually(lambda: cable.commands > has_stalled[0])
        return command

    with door() as front:
        panel = start_controller()
        front.until()
        monkeypatch.setattr(Bus, "command_for", stalling)
        front.match("1")
        front.match("2")
        assert numbers(panel, 2) == [1, 2]


def test_doors_share_a_bus_with_each_other_and_with_noise(cable, start_controller, door):
    cable.noise = b"\x53\x01\xff\x04\x53\x02\x08\x00\x04\x60\x00\x00" + b"\x53\x85\x08\x00" * 50
    with (
        door(osdp_address=1) as north,
        door(osdp_address=2) as south,
    ):
        panel = start_controller((1, 2))
        north.until()
        south.until()
        north.match("11")
        south.match("22")
        assert (numbers(panel, 1, 1), numbers(panel, 1, 2)) == ([11], [22])


def test_a_command_may_come_byte_by_byte():
    poll = bytes.fromhex("ff5300080004" + "60ebaa")
    heard, taken = bytearray(b"\x53\x00\x00\x05"), []
    for byte in poll:
        heard.append(byte)
        taken.append(take_command(heard, 0))
    assert taken == [b""] * 8 + [poll]


def test_a_port_that_comes_later_is_opened(cable, door, tmp_path):
    with door(osdp=str(tmp_path / "adapter")) as front:
        front.until("No such file")
        (tmp_path / "adapter").symlink_to(cable.port)
        front.until("does not poll")
        with Controller(cable):
            front.until()


def test_pairing_takes_a_key_once_and_keeps_it(cable, door, tmp_path):
    installing = [osdp.LibFlag.InstallMode]
    with door(osdp_secure="pair") as front, Controller(cable, flags=installing):
        front.until()
    file = tmp_path / "osdp-front.key"
    assert (given_key(file), file.stat().st_mode & 0o777) == (KEY, 0o600)

    with (
        Cable() as other,
        door(osdp=other.port, osdp_secure="pair") as front,
        Controller(other, key=KEY[::-1], flags=installing),
    ):
        eventually(lambda: other.replies.count(b"\x53\x80") >= 5)
        front.until("no secure channel")
    assert given_key(file) == KEY

    with Cable() as own, door(osdp=own.port, osdp_secure="pair") as front, Controller(own) as panel:
        front.until()
        front.match("1")
        front.match(None)
        eventually(lambda: front.dropped)
    assert numbers(panel, 1) == [1]


def test_it_takes_a_controllers_signals_and_keeps_its_own_address(start_controller, door):
    done = []
    with door() as front:
        controller = start_controller()
        panel = controller.panel
        panel.set_command_completion_handler(lambda *said: done.append(said[-1]))
        front.until()
        eventually(lambda: panel.is_online(0))
        for command in (
            commands.Buzzer(control_code=osdp.BuzzerControlCode.Off),
            commands.Status(type=osdp.StatusReportType.Local),
            commands.Status(type=osdp.StatusReportType.Reader),
            commands.Comset(address=9),
        ):
            assert panel.submit_command(0, command)
        eventually(lambda: len(done) == 4)
        assert [each is osdp.CompletionStatus.Ok for each in done] == [True, True, True, False]
        front.match("1")
        assert numbers(controller, 1) == [1]


@pytest.mark.parametrize("text", [None, "abc", "00" * 16, bytes(range(0x30, 0x40)).hex()])
def test_a_missing_or_public_key_is_refused(monkeypatch, text):
    monkeypatch.setenv("FACEWARD_OSDP_KEY", text or "")
    with pytest.raises(FacewardError, match="FACEWARD_OSDP_KEY"):
        given_key(None)


@pytest.mark.parametrize(
    ("both", "second", "words"),
    [
        ({"osdp": "/dev/x"}, {}, "its own osdp_address"),
        ({"osdp": "/dev/x"}, {"osdp_address": 1, "osdp_baud": 19200}, "same osdp and osdp_baud"),
        ({}, {"osdp_facility": 256}, "facility codes up to 255"),
        ({}, {"osdp_facility": 1, "osdp_format": RAW}, "no facility code"),
        ({"mqtt": "mqtt://broker", "badge_topic": "reads"}, {}, "one read could open both"),
        ({}, {"badge_topic": "reads"}, "needs --mqtt"),
        ({"mqtt": "mqtt://broker"}, {"badge_topic": "a", "source": "a.mp4"}, "needs a camera"),
    ],
)
def test_settings_that_cannot_work_together_are_refused(both, second, words):
    both = both | {"source": "rtsp://camera/"}
    with pytest.raises(FacewardError, match=words):
        check_wiring([DoorSettings(name="a", **both), DoorSettings(name="b", **both | second)])
