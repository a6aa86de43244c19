"""A stream of people at a door, for the watcher's benchmark, and who each decision was about."""

import numpy as np

from benchmarks.scenes import LFW_FACE_WIDTH
from tools.testbed.clips import RATE, Figure, Walk

SIZE = (1920, 1080)
_SECONDS = 3.0  # that one person is in view


def _alone(rng):
    x, side = rng.uniform(700, 1200), rng.choice([-1, 1])
    return [
        [(0, x, 400, 50), (2.3, x + 100 * side, 500, 170), (_SECONDS, 960 + 1100 * side, 560, 210)]
    ]


def _crossing(rng):
    y = rng.uniform(400, 550)
    return [
        [(0, 200, y, 150), (_SECONDS, 1750, y + 30, 170)],
        [(0, 1700, y - 20, 100), (_SECONDS, 250, y, 120)],
    ]


def _side_by_side(rng):
    x = rng.uniform(700, 1100)
    return [
        [(0, x, 420, 55), (_SECONDS, x - 60, 520, 180)],
        [(0.2, x + 85, 400, 50), (_SECONDS + 0.2, x + 190, 500, 160)],
    ]


def _one_behind_the_other(rng):
    """The second is hidden at first, and then steps into the place of the first."""
    x = rng.uniform(800, 1100)
    return [
        [(0, x, 420, 60), (2.0, x, 500, 170), (_SECONDS, x - 1200, 560, 210)],
        [(0.6, x + 25, 400, 50), (3.2, x + 10, 500, 170), (4.0, x + 1200, 560, 210)],
    ]


def walks(people, seed=0):
    """A walk for each (person's ID or None, photo), a third of them in overlapping pairs."""
    rng, waiting = np.random.default_rng(seed), list(people)
    pairs = (_crossing, _side_by_side, _one_behind_the_other)
    made, start, turn = [], 1.0, 0
    while waiting:
        kind = pairs[turn // 5 % len(pairs)] if turn % 5 == 0 else _alone
        for path in kind(rng)[: len(waiting)]:
            person_id, photo = waiting.pop()
            timed = [(start + seconds, *place) for seconds, *place in path]
            made.append(Walk(Figure.of(photo, LFW_FACE_WIDTH), timed, person_id))
        start, turn = made[-1].path[-1][0] + rng.uniform(-0.2, 0.4), turn + 1
    return made


def subject(row, all_walks):
    """The walk that is nearest to a decision's box at its time."""
    box = row["box"]
    seen = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["width"]])

    def distance(walk):
        place = walk.at(round(row["video_seconds"] * RATE) / RATE)
        return np.linalg.norm(seen - place) if place else np.inf

    return min(all_walks, key=distance)
