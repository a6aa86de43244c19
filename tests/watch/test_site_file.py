"""The site file: what it means, and how a mistake in it is named."""

import pytest

from faceward import FacewardError
from faceward.watch.site_file import read_site

SITE = """\
target = "faces.local:50051"
mqtt = "mqtt://broker.local"
min_face = 80

[doors.front]
source = "rtsp://viewer@front.local/1"
api_key_file = "front.key"
zone = [
    0.25, 0,
    0.75, 1,
]

[doors.back]
source = "back.mp4"
api-key-file = "back.key"
min-face = 50
mqtt = ""
discovery = false
"""


@pytest.fixture
def read(tmp_path):
    for name in ("front.key", "back.key"):
        (tmp_path / name).write_text("secret")

    def run(text, encoding="utf-8", **flags):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return read_site(tmp_path / "site.toml", flags)

    return run


def test_each_door_has_its_own_settings_over_the_shared_ones(read, tmp_path):
    site = read(SITE)
    front, back = site.doors
    assert site.settings == {"target": "faces.local:50051"}
    assert (front.name, front.min_face, front.zone) == ("front", 80, (0.25, 0, 0.75, 1))
    assert (front.mqtt, front.discovery) == ("mqtt://broker.local", "homeassistant")
    assert (back.min_face, back.zone, back.mqtt, back.discovery) == (50, (0, 0, 1, 1), "", "")
    assert (back.source, back.api_key_file) == (str(tmp_path / "back.mp4"), tmp_path / "back.key")


def test_a_flag_goes_before_the_top_of_the_file_but_not_before_a_door(read):
    site = read(SITE, min_face=100, target="other:1", mqtt=None)
    assert [door.min_face for door in site.doors] == [100, 50]
    assert (site.settings["target"], site.doors[0].mqtt) == ("other:1", "mqtt://broker.local")


def test_a_file_from_windows_reads_the_same(read):
    assert read(SITE.replace("\n", "\r\n"), "utf-8-sig") == read(SITE)
    with pytest.raises(FacewardError, match="Save the file as UTF-8"):
        read(SITE, "utf-16")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("right", "wrong", "line", "saying"),
    [
        ("min-face = 50", "min-face = 5", 16, "at least 24"),
        ("min-face = 50", "minface = 50", 16, "The nearest is min_face"),
        ("min-face = 50", "min-face = 50\nmin_face = 60", 17, "set twice"),
        ("min-face = 50", 'camera_password = "sesame"', 16, "camera_password_file"),
        ("min-face = 50", 'target = "a:1"', 16, "above the first table"),
        ("min_face = 80", 'api_key_file = "front.key"', 3, "its own api_key_file"),
        ("0.75, 1,", "640, 480,", 8, "shares of the picture"),
        ("viewer@", "viewer:open/sesame@", 6, "%2F"),
        ('"back.key"', '"sesame"', 15, "its file cannot be read: No such file"),
        ('api-key-file = "back.key"', "", 13, "has no api_key_file"),
        ('"back.mp4"', "rtsp://a:sesame@b", 14, 'source = "rtsp'),
        ('"back.mp4"', "“back.mp4”", 14, "left double quotation mark"),
        ("min_face = 80", "min_face =\xa080", 3, "no-break space"),
        ("[doors.back]", "[doors.front]", 13, "twice"),
        ("[doors.back]", "[door.back]", 13, "The nearest is doors"),
        ("[doors.back]", '[doors."back/#"]', 13, "named as its key"),
    ],
)
def test_a_mistake_names_its_line_and_no_secret(read, right, wrong, line, saying, ending):
    with pytest.raises(FacewardError, match=rf"site\.toml.*line {line}\b") as caught:
        read(SITE.replace(right, wrong).replace("\n", ending))
    assert saying in str(caught.value)
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize("text", ["", "[doors]", '[[doors]]\nsource = "0"'])
def test_a_file_without_doors_shows_how_to_write_one(read, text):
    with pytest.raises(FacewardError, match=r"\[doors\.front\]"):
        read(text)
