"""Pictures of what Augment returns: single faces, the paper's strips, an animation and a sheet."""

import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from faceward.v1.common_pb2 import GRADE_IDENTICAL
from faceward.v1.synthesis_pb2 import AugmentResponse, Parent, SyntheticFace

_CELL = 128  # the side of the square that a face is fitted into
_GAP = 8
_LINE = 15
_COLUMNS = 12  # a longer strip wraps
_FRAME_MS = 120
_FADE_FRAMES = 12  # the least between two parents
_INK, _FAINT, _REFUSED = "#1c2330", "#5d6675", "#b3261e"
# Pillow's built-in font, the only one that every machine has, has no Greek.
_SPELT_OUT = str.maketrans({"λ": "lambda", "γ": " gamma"})
_PAIR_VERDICTS = {
    "": "Accepted: the two people's sets overlap on A's half of the way to B.",
    "NO_INTERSECTION": "Rejected: the two people's sets do not overlap.",
    "NEARER_THE_DONOR": "Rejected: the two people's sets overlap only on B's half of the way.",
}


@dataclass(frozen=True, slots=True)
class _Cell:
    picture: Image.Image
    lines: tuple[str, ...]
    rejected: bool = False


def write_figures(response: AugmentResponse, name: str, folder: Path) -> list[Path]:
    """Writes each face, the strips and the animation, and returns the faces' paths in order.

    `name` is any text, such as a person's ID and the method. Without pictures nothing is written.
    """
    strips = _strips(response)
    if not strips:
        return []
    folder.mkdir(parents=True, exist_ok=True)
    stem = file_stem(name)
    paths = [folder / f"{stem}-{number:03}.png" for number in range(1, len(response.faces) + 1)]
    for path, face in zip(paths, response.faces, strict=True):
        path.write_bytes(face.picture)
    _stack([*map(_draw, strips), *_verdict(response)]).save(folder / f"{stem}-strips.png")
    first, *rest = _transition(strips[0])
    first.save(
        folder / f"{stem}-transition.gif",
        save_all=True,
        append_images=rest,
        duration=_FRAME_MS,
        loop=0,
    )
    return paths


def sheet(sections: Iterable[tuple[str, AugmentResponse]], credit: str = "") -> Image.Image:
    """One picture with a title and the first strip of each response that has pictures."""
    parts = []
    for title, response in sections:
        if strips := _strips(response):
            parts += [_text(title, 15, _INK), _draw(strips[0]), *_verdict(response)]
    return _stack([*parts, _text(credit, 12, _FAINT)])


def file_stem(name: str) -> str:
    """A name that is safe on every file system, and differs for different texts.

    Anything but short, lower-case plain text gets a hash, since `A` and `a` can be one file.
    """
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:48]
    if plain and plain == name.lower() == name:
        return plain
    return f"{plain or 'person'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _strips(response: AugmentResponse) -> list[list[_Cell]]:
    """A row for each set of parents: the first parent, their faces, and the second if any."""
    strips = []
    pictured = (face for face in response.faces if face.picture)
    for parents, faces in groupby(pictured, lambda face: [p.source for p in face.parents]):
        sources = [response.sources[index] for index in parents]
        ends = []
        for letter, source in zip("AB", sources, strict=False):
            other = "other person" if source.person_id else "probe"
            role = "enrolled" if source.person_id == sources[0].person_id else other
            ends.append(_Cell(_open(source.picture), (f"{letter}: {role}",)))
        strips.append([ends[0], *map(_face_cell, faces), *ends[1:]])
    return strips


def _face_cell(face: SyntheticFace) -> _Cell:
    ratios = (f"{_decibels(p)} to {letter}" for letter, p in zip("AB", face.parents, strict=False))
    # Algorithm 2 judges the pair and not each face, so its reason stands under the whole strip.
    rejected = not face.accepted and not face.HasField("intersection")
    verdict = (face.reason.replace("_", " ").lower(),) if rejected else ()
    return _Cell(_open(face.picture), (face.label, *ratios, *verdict), rejected)


def _verdict(response: AugmentResponse) -> list[Image.Image]:
    """Why Algorithm 2 accepted or rejected the pair, if the faces are its."""
    if not response.faces or not response.faces[0].HasField("intersection"):
        return []
    face = response.faces[0]
    sets = face.intersection
    figures = (
        f"A to B is {sets.distance:.3g}; A's radius is {sets.radius:.3g}, "
        f"and B's is {sets.donor_radius:.3g}."
    )
    verdict = _PAIR_VERDICTS.get(face.reason, f"Rejected: {face.reason}.")
    return [_text(f"{verdict} {figures}", 13, _INK if face.accepted else _REFUSED, 2 * _GAP)]


def _decibels(parent: Parent) -> str:
    return "identical" if parent.grade == GRADE_IDENTICAL else f"{parent.psnr_db:.1f} dB"


def _open(png: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB")
    return ImageOps.contain(picture, (_CELL, _CELL))


def _draw(cells: Sequence[_Cell]) -> Image.Image:
    height = max(cell.picture.height + len(cell.lines) * _LINE for cell in cells) + _GAP
    columns, rows = min(len(cells), _COLUMNS), -(-len(cells) // _COLUMNS)
    canvas = Image.new("RGB", (columns * (_CELL + _GAP) - _GAP, rows * height), "white")
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(12)
    for number, cell in enumerate(cells):
        middle = number % _COLUMNS * (_CELL + _GAP) + _CELL // 2
        top = number // _COLUMNS * height
        canvas.paste(cell.picture, (middle - cell.picture.width // 2, top))
        for row, line in enumerate(cell.lines):
            colour = _REFUSED if cell.rejected else _FAINT if row else _INK
            place = (middle, top + cell.picture.height + 3 + row * _LINE)
            pen.text(place, line.translate(_SPELT_OUT), colour, font, anchor="ma")
    return canvas


def _text(text: str, size: int, colour: str, margin: int = 4) -> Image.Image:
    text, font = text.translate(_SPELT_OUT), ImageFont.load_default(size)
    canvas = Image.new("RGB", (int(font.getlength(text)) + 1, size + margin), "white")
    ImageDraw.Draw(canvas).text((0, 0), text, colour, font)
    return canvas


def _stack(pictures: Iterable[Image.Image]) -> Image.Image:
    parts = list(pictures)
    size = max(p.width for p in parts) + 2 * _GAP, sum(p.height + _GAP for p in parts) + _GAP
    canvas, top = Image.new("RGB", size, "white"), _GAP
    for part in parts:
        canvas.paste(part, (_GAP, top))
        top += part.height + _GAP
    return canvas


def _transition(cells: Sequence[_Cell]) -> list[Image.Image]:
    """The strip there and back, with cross-fades where it has too few faces to look smooth."""
    pictures = [cell.picture for cell in cells]
    steps = -(-_FADE_FRAMES // (len(pictures) - 1))
    there = [
        Image.blend(before, after, step / steps)
        for before, after in pairwise(pictures)
        for step in range(steps)
    ]
    return [*there, pictures[-1], *there[:0:-1]]
