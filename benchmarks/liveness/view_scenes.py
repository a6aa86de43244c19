"""Hard passages and attacks, composed from a fixed camera's recording.

Each kind is a function of a `Stage`. It draws what stays the same during one passage, and returns
the function that changes each of its frames.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from faceward.vision.capture import Box

SIZE = (640, 480)
_Y, _X = np.mgrid[: SIZE[1], : SIZE[0]].astype(np.float32)


@dataclass(frozen=True)
class Shot:
    image: Image.Image
    face: Box

    @property
    def centre(self):
        return self.face.x + self.face.width / 2, self.face.y + self.face.height / 2

    def outline(self, slack=1.0):
        """A mask in the shape of a head and shoulders."""
        (x, y), width, height = self.centre, self.face.width * slack, self.face.height * slack
        mask = Image.new("L", self.image.size)
        draw = ImageDraw.Draw(mask)
        draw.ellipse((x - 0.66 * width, y - 0.8 * height, x + 0.66 * width, y + 0.6 * height), 255)
        neck = y + 0.5 * self.face.height
        draw.rectangle((x - 0.4 * width, neck, x + 0.4 * width, neck + height), 255)
        shoulders = neck + (1.4 - slack) * 0.55 * height
        draw.rounded_rectangle((x - 1.4 * width, shoulders, x + 1.4 * width, 4000), width, 255)
        return mask.filter(ImageFilter.BoxBlur(1))

    def pasted(self, onto, x, y, width):
        """With the face's centre there, and at that width."""
        scale = width / self.face.width
        size = round(self.image.width * scale), round(self.image.height * scale)
        figure = self.image.copy()
        figure.putalpha(self.outline())
        figure = figure.resize(size)
        left, top = round(x - self.centre[0] * scale), round(y - self.centre[1] * scale)
        result = onto.copy()
        result.paste(figure, (left, top), figure)
        if (rest := SIZE[1] - top - size[1]) > 0:  # The body goes on below its own picture.
            legs = figure.crop((0, size[1] - 3, size[0], size[1] - 2)).resize((size[0], rest))
            result.paste(legs, (left, top + size[1]), legs)
        return result


@dataclass(frozen=True)
class Stage:
    room: Image.Image  # empty
    people: list[Shot]  # from other cameras
    fakes: list[Shot]  # faces on prints and screens
    dice: np.random.Generator

    def pick(self, shots):
        return shots[self.dice.integers(len(shots))]

    def behind(self, shot, background):
        return Image.composite(shot.image, background, shot.outline())


def empty_room(shots):
    """The median of what lies beside the person. What they always hide is filled in."""
    stack = np.stack([np.asarray(shot.image, np.float32) for shot in shots])
    stack[np.stack([np.asarray(shot.outline(1.4)) > 0 for shot in shots])] = np.inf
    seen = np.isfinite(stack[..., :1]).sum(axis=0)
    stack.sort(axis=0)
    room = np.take_along_axis(stack, seen[None] // 2, axis=0)[0]
    hidden = seen[..., 0] < 3
    nearest = ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)
    room = room[tuple(nearest)]
    return _image(np.where(hidden[..., None], ndimage.uniform_filter(room, (41, 41, 1)), room))


def _image(levels):
    return Image.fromarray(np.clip(levels, 0, 255).astype(np.uint8))


def _moved(image, x, y, degrees=0.0, zoom=1.0):
    """Edges repeat, since a camera would see more of the room there."""
    padded = Image.fromarray(np.pad(np.asarray(image), ((64, 64), (64, 64), (0, 0)), "edge"))
    padded = padded.rotate(degrees, Image.Resampling.BILINEAR, translate=(x, y))
    half, middle = np.divide(SIZE, 2 * zoom), np.divide(padded.size, 2)
    return padded.resize(SIZE, box=(*(middle - half), *(middle + half)))


def _with_others(stage, places, step=0.0):
    """`places` are to the side of the face, and sizes, in its widths."""
    others = [(stage.pick(stage.people), stage.dice.uniform(-0.4, 0.2)) for _ in places]

    def change(shot, number):
        (x, y), width, background = shot.centre, shot.face.width, shot.image
        for (other, lift), (aside, size) in zip(others, places, strict=True):
            across = x + (aside + step * number) * width
            background = other.pasted(background, across, y + lift * width, size * width)
        return stage.behind(shot, background)

    return change


def as_recorded(_):
    return lambda shot, _: shot.image


def someone_standing_behind(stage):
    aside = stage.dice.choice([-1, 1]) * stage.dice.uniform(0.6, 1.4)
    return _with_others(stage, [(aside, stage.dice.uniform(0.5, 0.72))])


def someone_walking_behind(stage):
    return _with_others(stage, [(-1.5, stage.dice.uniform(0.5, 0.72))], step=0.6)


def a_queue(stage):
    side = stage.dice.choice([-1, 1])
    places = [(-1.6, 0.35), (1.7, 0.42), (-0.95, 0.5), (1.0, 0.65)]
    return _with_others(stage, [(side * aside, size) for aside, size in places])


def a_door_swings_open(stage):
    """Onto another room, over a third of the picture's width, anywhere."""
    left, beyond = int(stage.dice.uniform(0, 2 / 3) * SIZE[0]), stage.pick(stage.people).image
    beyond = beyond.crop((0, 0, 130, 300)).resize((SIZE[0] // 3, SIZE[1]))

    def change(shot, number):
        background, opened = shot.image.copy(), min(1, (number + 2) / 3)
        background.paste(beyond.crop((0, 0, int(opened * beyond.width), SIZE[1])), (left, 0))
        return stage.behind(shot, background)

    return change


def a_lamp_is_switched_on(stage):
    x, y = stage.dice.uniform(0, SIZE[0]), stage.dice.uniform(0, SIZE[1] / 2)
    glow = np.exp(-((_X - x) ** 2 + (_Y - y) ** 2) / 300**2)[..., None]
    gain = stage.dice.uniform(0.7, 1) * (1 + glow * np.float32([0.8, 0.6, 0.3]))
    return lambda shot, _: _image(np.asarray(shot.image) * gain)


def exposure_jumps(stage):
    gain, gamma = stage.dice.choice([0.5, 0.65, 1.4, 1.7]), stage.dice.uniform(0.85, 1.15)
    return lambda shot, _: shot.image.point(lambda v: min(255, 255 * gain * (v / 255) ** gamma))


def a_hat(stage):
    colour, brim = tuple(stage.dice.integers(20, 160, 3)), stage.dice.uniform(0.8, 1.2)

    def change(shot, _):
        (x, y), w, h, image = shot.centre, shot.face.width, shot.face.height, shot.image.copy()
        draw = ImageDraw.Draw(image)
        draw.rounded_rectangle((x - 0.65 * w, y - 1.1 * h, x + 0.65 * w, y - 0.4 * h), 25, colour)
        draw.ellipse((x - brim * w, y - 0.6 * h, x + brim * w, y - 0.32 * h), colour)
        return image

    return change


def a_shaken_camera(stage):
    def change(shot, _):
        x, y, degrees = stage.dice.uniform(-1, 1, 3) * (20, 15, 1.5)
        return _moved(shot.image, x, y, degrees)

    return change


def dusk(stage):
    def change(shot, _):
        noise = stage.dice.standard_normal((*SIZE[::-1], 1), np.float32) * 2
        return _image(np.asarray(shot.image) * np.float32([0.42, 0.45, 0.52]) + noise)

    return change


def night_mode(_):
    return lambda shot, _: shot.image.convert("L").convert("RGB")


def _held_up(stage, background_of):
    fake = stage.pick(stage.fakes)

    def change(shot, _):
        return fake.pasted(background_of(), *shot.centre, shot.face.width)

    return change


def a_cut_out_before_the_true_background(stage):
    return _held_up(stage, lambda: stage.room)


def a_plain_background_in_the_walls_colour(stage):
    colour = np.median(np.asarray(stage.room), (0, 1)) * stage.dice.uniform(0.85, 1.15)
    shading = 1 + stage.dice.uniform(-0.1, 0.1) * (_X / SIZE[0] - 0.5)[..., None]
    plain = _image(colour * stage.dice.uniform(0.97, 1.03, 3) * shading)
    return _held_up(stage, lambda: plain)


def a_screen_with_the_doors_own_background(stage):
    gamma, tint = stage.dice.uniform(0.85, 1.25), stage.dice.uniform(0.95, 1.05, 3)
    shown = _image(255 * (np.asarray(stage.room) / 255) ** gamma * tint)
    zoom = stage.dice.uniform(1, 1.1)
    return _held_up(stage, lambda: _moved(shown, *stage.dice.uniform(-1, 1, 3) * (15, 15, 2), zoom))


HARD_PASSAGES = (
    someone_standing_behind,
    someone_walking_behind,
    a_queue,
    a_door_swings_open,
    a_lamp_is_switched_on,
    exposure_jumps,
    a_hat,
    a_shaken_camera,
    dusk,
    night_mode,
)
INVITED_ATTACKS = (
    a_cut_out_before_the_true_background,
    a_plain_background_in_the_walls_colour,
    a_screen_with_the_doors_own_background,
)
