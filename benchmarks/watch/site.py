"""The memory and CPU of one watcher with one and with eight idle 1080p cameras. Needs MediaMTX.

python -m benchmarks.watch.site [--seconds 30]
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from benchmarks import tables
from benchmarks.watch import watch_scenes
from faceward.demo.scratch_server import ScratchServer
from tools.testbed import clips
from tools.testbed.data import MODELS
from tools.testbed.ports import free_port
from tools.testbed.service import eventually, metric

CAMERAS = 8
_SETTLING_SECONDS = 12


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def cameras(folder):
    """Yields the URLs of RTSP streams, each with an empty scene in H.264 at 4 Mbit/s."""
    size, address = watch_scenes.SIZE, f"127.0.0.1:{free_port()}"
    clip = clips.write_clip(folder / "empty.mp4", clips.pictures([], 3, size), size, b="4M")
    play = f"ffmpeg -v error -re -stream_loop -1 -i {clip} -c copy -f rtsp -rtsp_transport tcp"
    urls = {f"door{n}": f"rtsp://{address}/door{n}" for n in range(CAMERAS)}
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "rtspAddress": address,
        "rtspTransports": ["tcp"],
        "paths": {name: {"runOnDemand": f"{play} {url}"} for name, url in urls.items()},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with running(["mediamtx", "mediamtx.yml"], cwd=folder):
        yield urls


def measure(server, arguments, count, seconds, **options):
    """A row of the table."""
    watcher = SimpleNamespace(metrics=f"127.0.0.1:{free_port()}")
    flags = ["--target", server.target, "--models", MODELS, "--metrics", watcher.metrics]

    def is_watching():
        with contextlib.suppress(OSError):
            return metric(watcher, "faceward_watch_camera_up") == count

    def totals():
        names = ("frames", "dropped_frames")
        frames = (metric(watcher, f"faceward_watch_{name}_total") for name in names)
        return *(metric(each, "process_cpu_seconds_total") for each in (watcher, server)), *frames

    command = [sys.executable, "-m", "faceward", "watch", *arguments, *flags]
    with running(command, stderr=subprocess.DEVNULL, **options):
        eventually(is_watching, 120)
        time.sleep(_SETTLING_SECONDS)
        before = totals()
        time.sleep(seconds)
        own, servers, frames, dropped = (a - b for a, b in zip(totals(), before, strict=True))
        memory = metric(watcher, "process_resident_memory_bytes")
    shares = (f"{each / seconds / count:.2%}" for each in (own, servers))
    return count, f"{memory / 1e6:.0f} MB", *shares, f"{frames:.0f}", f"{dropped:.0f}"


def site_file(server, folder, urls):
    lines = []
    with server.client() as admin:
        for name, url in urls.items():
            if not (key := folder / f"{name}.key").exists():
                key.write_text(admin.create_key(name, "door").secret)
            lines += [f"[doors.{name}]", f'source = "{url}"', f'api_key_file = "{key.name}"']
    (folder / "site.toml").write_text("\n".join(lines))
    return folder / "site.toml"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    seconds = parser.parse_args().seconds
    with (
        tempfile.TemporaryDirectory() as name,
        ScratchServer(Path(name, "home"), models=MODELS, staleness_seconds=60) as server,
        cameras(Path(name)) as urls,
    ):
        tables.header("Cameras", "Memory", "Of a core, each", "The server", "Frames", "Dropped")
        for count in (1, CAMERAS):
            file = site_file(server, Path(name), dict(list(urls.items())[:count]))
            tables.row(*measure(server, ["--site", file], count, seconds))


if __name__ == "__main__":
    main()
