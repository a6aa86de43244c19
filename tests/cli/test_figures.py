import io
import re

import numpy as np
import pytest
from PIL import Image, ImageSequence

from faceward.cli.figures import file_stem, sheet, write_figures
from faceward.v1.synthesis_pb2 import AugmentResponse, Parent, Source, SyntheticFace


def png(shade):
    file = io.BytesIO()
    Image.new("L", (64, 64), shade).save(file, "PNG")
    return file.getvalue()


def face(shade, *sources):
    parents = [Parent(source=source, psnr_db=20) for source in sources]
    return SyntheticFace(parents=parents, picture=png(shade), label="λ 0.5", accepted=True)


RESPONSE = AugmentResponse(
    sources=[Source(person_id="s1", picture=png(shade)) for shade in (0, 120, 240)],
    faces=[face(40, 0, 1), face(80, 0, 1), face(180, 1, 2)],
)


def tiles(picture):
    """The shades of the large flat squares, a list for each row of them."""
    rows = []
    for line in np.asarray(picture.convert("L")):
        runs = np.split(line, np.flatnonzero(np.diff(line)) + 1)
        shades = [int(run[0]) for run in runs if len(run) > 100 and run[0] != 255]
        if shades and shades not in rows:
            rows.append(shades)
    return rows


def test_each_face_is_written_as_the_server_sent_it(tmp_path):
    paths = write_figures(RESPONSE, "s1", tmp_path / "new")
    assert [path.name for path in paths] == ["s1-001.png", "s1-002.png", "s1-003.png"]
    assert [path.read_bytes() for path in paths] == [f.picture for f in RESPONSE.faces]


def test_a_strip_shows_parent_blends_and_parent_for_each_edge(tmp_path):
    write_figures(RESPONSE, "s1", tmp_path)
    assert tiles(Image.open(tmp_path / "s1-strips.png")) == [[0, 40, 80, 120], [120, 180, 240]]


def test_the_animation_goes_from_one_parent_to_the_other_and_back(tmp_path):
    write_figures(RESPONSE, "s1", tmp_path)
    with Image.open(tmp_path / "s1-transition.gif") as animation:
        shades = [f.convert("L").getpixel((9, 9)) for f in ImageSequence.Iterator(animation)]
    assert shades == [*range(0, 121, 10), *range(110, 0, -10)]


def test_a_long_strip_wraps(tmp_path):
    long = AugmentResponse(sources=RESPONSE.sources, faces=[face(n, 0) for n in range(1, 20)])
    write_figures(long, "s1", tmp_path)
    assert tiles(Image.open(tmp_path / "s1-strips.png")) == [[*range(12)], [*range(12, 20)]]


def test_a_reply_without_pictures_writes_nothing(tmp_path):
    assert write_figures(AugmentResponse(faces=[SyntheticFace()]), "s1", tmp_path / "out") == []
    assert not (tmp_path / "out").exists()


def test_the_sheet_has_a_strip_for_each_reply_with_pictures():
    turned = AugmentResponse(sources=RESPONSE.sources, faces=[face(200, 2)])
    picture = sheet([("one", RESPONSE), ("none", AugmentResponse()), ("two", turned)])
    assert tiles(picture) == [[0, 40, 80, 120], [240, 200]]


@pytest.mark.parametrize("name", ["../../x", "/abs", "C:\\x", "-rf", ".", "", "a\nb", "顔" * 256])
def test_any_id_gives_a_short_plain_file_name(name):
    assert re.fullmatch(r"[A-Za-z0-9][\w-]{0,60}", file_stem(name), re.ASCII)


def test_different_ids_get_different_files_even_where_case_is_ignored():
    names = ["s1", "S1", "s/1", "s_1", "s 1", "顔", "面", "x" * 99, "x" * 100]
    assert len({file_stem(name).lower() for name in names}) == len(names)
