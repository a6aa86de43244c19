"""The real programs that the watcher talks to, each on one port of loopback, and their clients."""

import base64
import contextlib
import getpass
import hashlib
import http.server
import io
import json
import socket
import ssl
import subprocess
import threading
import time
from fractions import Fraction

import av
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.subscribeoptions import SubscribeOptions

from tests.programs import program
from tools.testbed import clips
from tools.testbed.ports import free_port
from tools.testbed.service import eventually

PASSWORD = "open#sesame/42"
"""Of every login here, with characters that a URL must escape."""


def self_signed_certificate(folder, name="IP:127.0.0.1"):
    """Returns the certificate's file and the key's. With no `name` it has only CN=test."""
    files = folder / "tls.crt", folder / "tls.key"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    names = ["-addext", f"subjectAltName={name}"] if name else []
    command = [program("openssl"), *options.split(), *names, "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


class Program:
    """It can be killed, and started again on the same port."""

    def __init__(self, folder, name):
        self.folder, self.port = folder, free_port()
        self.command = [program(name)]
        self.log = folder / f"{name}.log"

    def start(self):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        eventually(self._is_listening)
        return self

    def _is_listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Mosquitto(Program):
    """With `tls`, a certificate and its key, it takes only the user `door` with PASSWORD."""

    def __init__(self, folder, tls=None, rights=None):
        super().__init__(folder, "mosquitto")
        self.tls = tls
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        if tls:
            users = folder / "users"
            subprocess.run(
                [program("mosquitto_passwd"), "-c", "-b", users, "door", PASSWORD], check=True
            )
            lines += [f"certfile {tls[0]}", f"keyfile {tls[1]}", f"password_file {users}"]
        else:
            lines += ["allow_anonymous true"]
        if rights:
            (folder / "rights").write_text(rights)
            lines += [f"acl_file {folder / 'rights'}"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.command += ["-c", "mosquitto.conf"]
        self.url = f"{'mqtts://door@' if tls else 'mqtt://'}127.0.0.1:{self.port}"


class MediaMtx(Program):
    """An RTSP server whose stream `door` can be read by the user `door` with PASSWORD.

    By default it listens for five protocols on every address. Here it has RTSP over TCP alone.
    """

    def __init__(self, folder, password=PASSWORD, **more):
        super().__init__(folder, "mediamtx")
        others = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        settings = dict.fromkeys(others, False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtspEncryption": "no",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "door", "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
            ],
            "paths": {"door": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings | more))
        self.command += ["mediamtx.yml"]
        self.url = f"rtsp://127.0.0.1:{self.port}/door"


class Scene:
    """What a camera sees: the test sets `picture`."""

    def __init__(self, picture):
        self.picture = picture
        self.is_over = threading.Event()

    def pictures(self):
        """In real time, each with its time in frames."""
        began = time.monotonic()
        while not self.is_over.wait(1 / clips.RATE):
            yield round((time.monotonic() - began) * clips.RATE), self.picture

    def publish(self, url, stamped=float, transport="tcp", **encoding):
        """Sends H.264 to an RTSP server, again whenever that is back, until the scene is over.

        `stamped` turns a frame's true time, in frames, into the one that it is sent with.
        """
        while not self.is_over.wait(0.1):
            with (
                contextlib.suppress(av.FFmpegError),
                av.open(url, "w", "rtsp", {"rtsp_transport": transport}, timeout=5) as container,
            ):
                stream = clips.add_video_stream(
                    container, self.picture.size, preset="ultrafast", **encoding
                )
                for stamp, picture in self.pictures():
                    frame = av.VideoFrame.from_image(picture)
                    frame.pts = stamp
                    for packet in stream.encode(frame):
                        packet.pts = packet.dts = round(1000 * stamped(stamp))
                        packet.time_base = Fraction(1, 1000 * clips.RATE)
                        container.mux(packet)

    def mjpeg_handler(scene):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("content-type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with contextlib.suppress(OSError):
                    for _, picture in scene.pictures():
                        picture.save(file := io.BytesIO(), "JPEG", quality=90)
                        head = f"Content-Type: image/jpeg\r\nContent-Length: {file.tell()}\r\n"
                        self.wfile.write(
                            b"--frame\r\n%b\r\n%b\r\n" % (head.encode(), file.getvalue())
                        )

            def log_message(self, *_):
                pass

        return Handler


class Subscriber:
    """Collects every message of a broker, with the flags that it was published with."""

    def __init__(self, broker):
        self.messages, subscribed = [], []
        self._client = client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        if broker.tls:
            client.tls_set(broker.tls[0])
            client.username_pw_set("door", PASSWORD)
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", broker.port)
        client.subscribe("#", options=SubscribeOptions(qos=2, retainAsPublished=True))
        client.loop_start()
        eventually(lambda: subscribed)

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 1, retain).wait_for_publish(30)

    def on(self, topic):
        """Without the tests of connections."""
        found = (message for message in self.messages if message.topic == topic)
        return [message for message in found if b"CONNECTION_TEST" not in message.payload]

    def rows(self, topic):
        return [json.loads(message.payload) for message in self.on(topic)]

    def last(self, topic):
        return next((message.payload.decode() for message in reversed(self.on(topic))), None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()


@contextlib.contextmanager
def http_server(handler, tls=None):
    """Yields its HOST:PORT."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def webhook_receiver(*statuses):
    """Yields its URL and the requests so far. It answers with these statuses, and then with 204."""
    requests, answers = [], iter(statuses)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["content-length"]))
            requests.append(self)
            self.send_response(next(answers, 204))
            self.send_header("location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http_server(Handler) as address:
        yield f"http://{address}/hook", requests
