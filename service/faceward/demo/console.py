"""A small site on a scratch server, with traffic at its doors, for the console to show."""

import io
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image, ImageOps

from faceward.client import Applicant
from faceward.demo.scratch_server import ScratchServer
from faceward.errors import FacewardError, Reason

_STRANGER_EVERY = 5  # people
_PHOTOS = (4, 1, 4, 3)  # enrolled for each person in turn; one photo alone makes for some misses
_CHECKED_DOOR = "side-door"
_FRAME = (480, 360)


class DemoSite:
    """The faces are stills, so two doors take them unchecked, and at a third they are attacks."""

    def __init__(self, server: ScratchServer, people: Mapping[str, Sequence[Path]]) -> None:
        self._people = people
        self._dice = random.Random(0)
        self._admin = admin = server.client()
        admin.update_collection(keep_faces_days=7)
        staff = [i for n, i in enumerate(people, start=1) if n % _STRANGER_EVERY]
        applicants = [
            Applicant(
                person_id,
                people[person_id][: _PHOTOS[n % len(_PHOTOS)]],
                groups=["staff", "lab"] if n % 3 else ["staff"],
                badges=[str(1001 + n)],
            )
            for n, person_id in enumerate(staff)
        ]
        enrolled = [each.person_id for each in admin.enroll_many(applicants) if not each.reason]
        if len(enrolled) < 2:
            raise FacewardError(Reason.GALLERY_TOO_SMALL, "The demo needs photos of two people.")
        self._shut_out = enrolled[-2:]
        admin.update_person(self._shut_out[0], status="suspended")
        admin.update_person(self._shut_out[1], status="banned")
        keys = (
            admin.create_key("front-door", "door", liveness=False),
            admin.create_key("lab-door", "door", liveness=False, groups=["lab"]),
            admin.create_key(_CHECKED_DOOR, "door"),
        )
        self._doors = {each.key.name: server.client(api_key=each.secret) for each in keys}

    def first_visits(self) -> None:
        """Enough to put something on every page."""
        for photos in self._people.values():
            for photo in photos[-3:]:
                self._doors["front-door"].identify(photo)
        for person_id in self._shut_out:
            self.next_visit()
            self._doors["front-door"].identify(self._people[person_id][0])
            self.next_visit()
        self._hold_up(self._any_photo())
        for _ in range(4):
            self.next_visit()

    def next_visit(self) -> None:
        photo, chance = self._any_photo(), self._dice.random()
        if chance < 0.03:
            self._hold_up(photo)
        elif chance < 0.1:
            dark = Image.open(photo).point(lambda level: level // 14)
            self._doors["front-door"].identify(_jpeg(dark))
        else:
            self._doors["lab-door" if chance < 0.35 else "front-door"].identify(photo)

    def _any_photo(self) -> Path:
        return self._dice.choice(self._people[self._dice.choice(list(self._people))])

    def _hold_up(self, photo: Path) -> None:
        """Shows the checked door a print with a white border, if that door has its models."""
        if _CHECKED_DOOR not in self._doors:
            return
        # In colour, since a grey frame is taken for a camera at night and not for an attack.
        frame = Image.new("RGB", _FRAME, "steelblue")
        picture = ImageOps.colorize(Image.open(photo).convert("L"), "black", "white", "peru")
        frame.paste(ImageOps.expand(ImageOps.contain(picture, (180, 220)), 12, "white"), (140, 60))
        try:
            self._doors[_CHECKED_DOOR].identify(_jpeg(frame))
        except FacewardError as error:
            if error.reason is not Reason.MODELS_UNAVAILABLE:
                raise
            self._admin.revoke_key(_CHECKED_DOOR)
            del self._doors[_CHECKED_DOOR]


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=90)
    return file.getvalue()
