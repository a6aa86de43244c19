"""What each format's backup holds. At a release with a new format, write its backup with:

python -m tests.formats.sample tests/formats/format-N.sqlite
"""

import base64
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from faceward.app.admin.store import database_url
from faceward.demo.scratch_server import ScratchServer
from faceward.settings import Settings
from faceward.vision.decode import encode_png
from faceward_storage.backup import back_up
from tools.testbed.service import DIMENSION, enroll_crowd, vector

EXPIRY = datetime(2999, 1, 1, tzinfo=UTC)
START = datetime(2020, 1, 1, tzinfo=UTC)
HOURS = "north=Mon-Fri 07:00-19:00"
DRAWN_PEOPLE = 5


def write_master_key(file):
    file.write_bytes(base64.b64encode(bytes(32)))
    return file


def picture(person, shot):
    """A pattern, and nobody's face."""
    y, x = np.mgrid[:16, :16]
    pattern = np.sin(x * (person + 1) / 4) * np.cos(y * (5 - person) / 4) + 0.05 * np.sin(x + shot)
    return encode_png((128 + 100 * pattern).astype(np.uint8))


def add_format_2(server):
    with server.client("vectors") as client:
        client.update_person("p4", status="banned")
        client.update_person("p5", groups=["north"], start_time=START)
        secret = client.create_key("north-door", "door", groups=["north"], liveness=False).secret
        with server.client("vectors", api_key=secret) as door:
            assert [bool(door.identify(vector=vector(i, 5))) for i in ("p4", "p5")] == [False, True]
    with server.client("pictures") as client:
        client.update_collection(keep_faces_days=3650)
        with server.client("pictures", api_key=secret) as door:
            door.identify(picture(0, 1))


def add_format_3(server):
    with server.client("vectors") as client:
        client.update_person("p6", badges=["0042"], status="suspended")
        client.update_person("p8", consent_withdrawn=True)
        client.update_person("p9", status="banned")
        client.update_person("p9", status="suspended")
        client.update_key("north-door", hours=[HOURS], time_zone="Europe/Berlin")
        client.close_doors(["north-door"])


def write(backup):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        key = write_master_key(home / "master.key")
        with ScratchServer(home, models=home, master_key_file=key) as server:
            with server.client("vectors") as client:
                client.create_collection(space="vector", dimension=DIMENSION, stranger_rate=0.01)
                enroll_crowd(client, 20)
                details = {"name": "名前", "consent": "form-1", "expire_time": EXPIRY}
                client.enroll("p0", vectors=[vector("p0", 1)], **details)
                client.augment("p0", lambdas=[0.25, 0.5], store=True)
            with server.client("pictures") as client:
                client.create_collection(space="pca", dimension=4)
                for n in range(DRAWN_PEOPLE):
                    client.enroll(f"d{n}", [picture(n, 0), picture(n, 1)])
                client.wait_until_settled()
            add_format_2(server)
            add_format_3(server)
        back_up(database_url(Settings.load(home=home)), backup)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
