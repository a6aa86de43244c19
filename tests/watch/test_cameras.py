"""Live cameras as they really are: slow links, odd streams, logins and certificates."""

import contextlib
import http.server
import io
import itertools
import socket
import string
import threading
import time
from functools import partial
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from faceward.watch.cameras.address import address_of
from faceward.watch.cameras.camera import Camera
from faceward.watch.cameras.connection import Connection, packets
from faceward.watch.cameras.timeline import CameraTraits, Timeline, Verdict
from faceward.watch.door_settings import DoorSettings
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics
from tests.support import refused
from tests.watch.parts import (
    PASSWORD,
    MediaMtx,
    Scene,
    free_port,
    http_server,
    self_signed_certificate,
)
from tools.testbed import clips
from tools.testbed.service import eventually

BITS, SIZE = 12, (192, 96)


def numbered(number):
    """A picture that shows its number in stripes."""
    stripes = np.uint8([[255 * (number >> bit & 1) for bit in range(BITS)]])
    return Image.fromarray(stripes).resize(SIZE, Image.Resampling.NEAREST).convert("RGB")


def number_in(frame):
    return sum(int(level > 127) << bit for bit, level in enumerate(frame.pixels[48, 8::16, 1]))


class Film(Scene):
    """Frame n is filmed n / RATE seconds after `began`, whoever is watching."""

    def __init__(self):
        super().__init__(numbered(0))
        self.began, self.connections = time.monotonic(), 0

    def pictures(self, speed=1, stored=0):
        """A link with a `speed` under 1 carries that share of the frames, and queues the rest.

        It begins with those of the last `stored` seconds.
        """
        start = time.monotonic()
        first = number = int((start - stored - self.began) * clips.RATE)
        while not self.is_over.wait(
            max(start + (number - first) / clips.RATE / speed, self.began + number / clips.RATE)
            - time.monotonic()
        ):
            yield number, numbered(number)
            number += 1

    def age_beyond(self, frame):
        """How much earlier it was filmed than the watcher thinks possible."""
        return frame.taken - (self.began + number_in(frame) / clips.RATE)

    def handler(film, speed=1, *, is_shared=True, only_one=False, boundary_after=False):
        """Unless the frames are shared, each connection gets them in other bytes."""
        serving = threading.Lock()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                with (
                    serving if only_one else contextlib.nullcontext(),
                    contextlib.suppress(OSError),
                ):
                    film.connections += 1
                    comment = "" if is_shared else str(film.connections)
                    self.send_response(200)
                    self.send_header("content-type", "multipart/x-mixed-replace;boundary=b")
                    self.end_headers()
                    for _, picture in film.pictures(speed):
                        picture.save(file := io.BytesIO(), "JPEG", comment=comment)
                        head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n" % file.tell()
                        part = b"%b\r\n%b\r\n" % (head, file.getvalue())
                        self.wfile.write(part + b"--b\r\n" if boundary_after else b"--b\r\n" + part)

            def log_message(self, *_):
                pass

        return Handler


@pytest.fixture
def film():
    made = Film()
    yield made
    made.is_over.set()


def watched(source, until, *, someone=False, **settings):
    """The camera's frames and problems, up to where `until` holds for them."""
    health, seen = Health(), SimpleNamespace(frames=[], problems=[])
    health.on_change(lambda: health.problem and seen.problems.append(health.problem))
    camera = Camera(DoorSettings(source=source, **settings), DoorMetrics(), health)
    deadline = time.monotonic() + 60
    with contextlib.closing(camera.frames()) as frames:
        for frame in frames:
            if someone:
                camera.expect_someone()
            if frame and not frame.may_be_late:
                seen.frames.append(frame)
            if until(seen):
                break
            assert time.monotonic() < deadline, seen.problems
    return seen


def outcome(source, **settings):
    """The first problem, or None if a frame comes first."""
    seen = watched(source, lambda seen: seen.frames or seen.problems, **settings)
    return next(iter(seen.problems), None)


def for_seconds(seconds):
    return lambda seen: seen.frames and seen.frames[-1].time - seen.frames[0].time > seconds


@pytest.mark.full
@pytest.mark.parametrize("kind", [{}, {"only_one": True, "is_shared": False}], ids=["any", "one"])
def test_a_slow_link_gives_new_frames_and_never_passes_an_old_one_for_new(film, kind):
    with http_server(film.handler(1 / 4, **kind)) as address:
        seen = watched(f"http://{address}/", for_seconds(5), someone=True)
    # A first JPEG may be as old as the connection took to open. The queue would grow to 3.75 s.
    assert max(map(film.age_beyond, seen.frames)) < 2


def test_a_relays_stored_frames_are_not_taken_for_new(film):
    serving = threading.Lock()  # A second encoder's bytes would differ, unlike a real relay's.

    class Relay(film.handler()):
        def do_GET(self):
            if not serving.acquire(blocking=False):
                self.send_error(503)
                return
            try:
                self.relay()
            finally:
                serving.release()

        def relay(self):
            self.send_response(200)
            self.end_headers()
            with (
                contextlib.suppress(OSError, av.FFmpegError),
                av.open(self.wfile, "w", "mpegts", {"flush_packets": "1"}) as container,
            ):
                stream = clips.add_video_stream(container, SIZE, preset="ultrafast")
                for _, picture in film.pictures(speed=10, stored=5):
                    container.mux(stream.encode(av.VideoFrame.from_image(picture)))

    film.began -= 5
    with http_server(Relay) as address:
        seen = watched(f"http://{address}/", lambda seen: seen.frames)
    assert number_in(seen.frames[0]) > 4 * clips.RATE


@pytest.mark.full
@pytest.mark.parametrize("is_slow", [True, False], ids=["slow link", "one stall"])
def test_a_first_picture_that_was_long_on_its_way_is_not_taken_for_new(film, is_slow, monkeypatch):
    # The limits are far from the link's times, so that a busy machine cannot cross them.
    limits = {"OLDEST_FRAME_SECONDS": 0.2, "_LONGEST_JPEG_SECONDS": 0}
    if not is_slow:
        limits = {"_BACKLOG_SECONDS": 1.5, "_LONGEST_JPEG_SECONDS": 30}
    for name, seconds in limits.items():
        monkeypatch.setattr(f"faceward.watch.cameras.connection.{name}", seconds)

    class Link(film.handler()):
        def end_headers(self):
            super().end_headers()
            write, pauses = self.wfile.write, itertools.repeat(0.8)
            if not is_slow:
                pauses = itertools.chain([1.5], itertools.repeat(0))
            self.wfile.write = lambda part: (film.is_over.wait(next(pauses)), write(part))

    with http_server(Link) as address:
        seen = watched(f"http://{address}/", lambda seen: seen.frames or seen.problems)
    if is_slow:
        assert not seen.frames
        assert "too slowly" in seen.problems[0]
    else:
        assert film.age_beyond(seen.frames[0]) < 1


@pytest.fixture
def verdicts(monkeypatch):
    """Of each comparison of two connections."""
    made, compare = [], Timeline.compare
    monkeypatch.setattr(
        Timeline, "compare", lambda *given: made.append(compare(*given)) or made[-1]
    )
    return made


def test_a_sound_camera_without_stamps_is_found_to_keep_up(film, verdicts):
    with http_server(film.handler()) as address:
        watched(f"http://{address}/", lambda _: Verdict.KEEPS_UP in verdicts, someone=True)
    assert film.connections >= 2


def test_a_camera_that_serves_one_may_take_a_moment_to_notice_that_it_is_free(film):
    refusals = [503, 503]

    class Busy(film.handler()):
        def do_GET(self):
            if film.connections and refusals:
                self.send_error(refusals.pop())
            else:
                super().do_GET()

    with http_server(Busy) as host:
        address = address_of(DoorSettings(source=f"http://{host}/"))
        connect = partial(Connection, address, CameraTraits(), threading.Condition(), DoorMetrics())
        with contextlib.closing(connect()) as first:
            eventually(lambda: film.connections)
        with contextlib.closing(connect(after=first)) as second:
            eventually(lambda: second.newest or second.problem)
            assert (refusals, film.connections) == ([], 2)


def test_a_boundary_may_follow_each_part(film):
    with http_server(film.handler(boundary_after=True)) as address:
        assert outcome(f"http://{address}/") is None


def test_a_page_that_is_no_video_is_named():
    class Page(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-length", "20")
            self.end_headers()
            self.wfile.write(b"<html>Welcome</html>")

    with http_server(Page) as address:
        assert "is no video" in outcome(f"http://{address}/")


def test_a_stream_that_breaks_off_and_an_unknown_host_are_told_apart(film, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    def ends(seen):
        if seen.frames:
            film.is_over.set()
        return seen.problems

    with http_server(film.handler()) as address:
        assert "broke off" in watched(f"http://{address}/", ends).problems[0]
        film.is_over.clear()
        monkeypatch.setattr(socket, "getaddrinfo", unknown)  # which FFmpeg itself does not use
        assert "cannot be looked up" in watched(f"http://{address}/", ends).problems[0]


@pytest.mark.full
@pytest.mark.parametrize(("name", "told"), [("DNS:ipc.example", "ipc.example"), (None, "test")])
def test_a_factory_certificate_works_once_it_is_trusted_and_named(film, tmp_path, name, told):
    tls = self_signed_certificate(tmp_path, name)
    with http_server(film.handler(), tls) as address:
        url = f"https://{address}/"
        assert "not trusted" in outcome(url)
        assert "not trusted" in outcome(url, camera_name=told)
        assert f"--camera-name '{told}'" in outcome(url, camera_ca=tls[0])
        assert "another name" in outcome(url, camera_ca=tls[0], camera_name="other")
        assert outcome(url, camera_ca=tls[0], camera_name=told) is None


@pytest.mark.parametrize(
    ("algorithm", "login", "saying"),
    [
        ("SHA-256", "door:sesame@", "digest login by SHA-256"),
        ("MD5", "door:sesame@", "refuses the user or the password"),
        ("MD5", "", "asks for a login"),
    ],
)
def test_a_failed_login_names_its_cause(algorithm, login, saying):
    class Rtsp(http.server.BaseHTTPRequestHandler):
        def handle(self):
            while self.rfile.readline():
                number = http.client.parse_headers(self.rfile)["cseq"]
                offer = f'WWW-Authenticate: Digest realm="a", nonce="b", algorithm="{algorithm}"'
                reply = f"RTSP/1.0 401 Unauthorized\r\nCSeq: {number}\r\n{offer}\r\n\r\n"
                self.wfile.write(reply.encode())

    with http_server(Rtsp) as address:
        assert saying in outcome(f"rtsp://{login}{address}/door")


def test_a_password_that_would_be_cut_off_is_refused_at_once(monkeypatch):
    monkeypatch.setenv("FACEWARD_CAMERA_PASSWORD", "#" * 64)
    with refused("INVALID_SETTING", saying="too long"):
        outcome("rtsp://door@127.0.0.1/")


def test_a_webcam_is_named_by_its_device_or_its_number():
    device, number = (
        Camera(DoorSettings(source=each), DoorMetrics(), Health()).address
        for each in ("/dev/video7", "7")
    )
    assert device.format == number.format
    assert av.ContainerFormat(number.format).is_input


def test_a_webcam_may_say_try_again_between_frames():
    waiting = [av.Packet(b"2"), av.Packet(b"1")]

    def demux(_):
        if waiting:
            yield waiting.pop()
            raise av.BlockingIOError(35, "Resource temporarily unavailable")

    webcam = SimpleNamespace(demux=demux, streams=SimpleNamespace(video=[0]))
    assert list(map(bytes, packets(webcam))) == [b"1", b"2"]


@pytest.mark.full
class TestRtsp:
    @pytest.fixture
    def relay(self, tmp_path, film, monkeypatch):
        with contextlib.ExitStack() as stack:

            def start(password=PASSWORD, server=None, scene=film, **publishing):
                monkeypatch.setenv("FACEWARD_CAMERA_PASSWORD", password)
                running = stack.enter_context(MediaMtx(tmp_path, password, **server or {}))
                threading.Thread(
                    target=scene.publish, args=[running.url], kwargs=publishing, daemon=True
                ).start()
                stack.callback(scene.is_over.set)
                eventually(lambda: "is publishing" in running.log.read_text())
                return running.url.replace("//", "//door@"), running.log

            yield start

    def test_slow_stamps_are_found_to_keep_up(self, relay, verdicts):
        url, log = relay(stamped=lambda number: 0.7 * number)
        watched(url, lambda seen: seen.frames and Verdict.KEEPS_UP in verdicts, someone=True)
        assert log.read_text().count("is reading") >= 2

    def test_a_second_connection_can_take_over_the_decoding(self, relay, monkeypatch):
        compared = []
        monkeypatch.setattr(
            Timeline, "compare", lambda own, *_: compared.append(own) or Verdict.LACKS_PACKETS
        )
        url, _ = relay(stamped=lambda number: 0.5 * number)
        # Only a connection that has given a picture is checked in its turn.
        seen = watched(url, lambda seen: seen.frames and len(set(compared)) > 1, someone=True)
        numbers = [number_in(frame) for frame in seen.frames]
        assert 0 <= numbers[0] <= numbers[-1] < 60 * clips.RATE

    def test_it_waits_for_a_rare_key_frame_and_says_so(self, relay, monkeypatch):
        monkeypatch.setattr("faceward.watch.cameras.camera.SILENCE_SECONDS", 0.2)
        scene, sent = Scene(clips.wall(SIZE)), []

        def until(seen):
            if seen.problems:  # A cut of the scene is the only thing that brings a key frame.
                scene.picture = Image.effect_noise(SIZE, 100).convert("RGB")
            return seen.frames

        cuts = {"x264-params": "keyint=infinite:min-keyint=1:scenecut=40"}
        url, _ = relay(scene=scene, stamped=lambda number: sent.append(number) or number, **cuts)
        eventually(lambda: len(sent) > clips.RATE // 2)  # and the first key frame has passed
        assert "no key frame" in watched(url, until).problems[0]

    def test_a_camera_may_offer_udp_alone(self, relay):
        port = free_port() & ~1
        addresses = {"rtpAddress": f"127.0.0.1:{port}", "rtcpAddress": f"127.0.0.1:{port + 1}"}
        url, _ = relay(server={"rtspTransports": ["udp"], **addresses}, transport="udp")
        assert outcome(url) is None

    def test_a_password_may_have_64_characters_and_every_symbol(self, relay):
        symbols = string.punctuation.replace(":", " ")  # MediaMTX takes no colon.
        url, log = relay((symbols + string.ascii_letters)[:64])
        assert outcome(url) is None
        assert "with TCP" in log.read_text()

    def test_a_factory_certificate_works_for_rtsps_too(self, relay, tmp_path):
        (certificate, key), port = self_signed_certificate(tmp_path, "DNS:ipc.example"), free_port()
        files = {"rtspServerCert": str(certificate), "rtspServerKey": str(key)}
        relay(server={"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}", **files})
        url = f"rtsps://door@127.0.0.1:{port}/door"
        assert "not trusted" in outcome(url)
        assert "--camera-name 'ipc.example'" in outcome(url, camera_ca=certificate)
        assert outcome(url, camera_ca=certificate, camera_name="ipc.example") is None
