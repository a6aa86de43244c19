"""What a door's hours cost a call, and whether its time tells an unknown badge from a wrong face.

    python -m benchmarks.speed.entry

The calls carry vectors, so that no picture's milliseconds hide a difference.
"""

import tempfile
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.tables import duration, header, ratio, row, timed
from faceward import limits
from faceward.demo.scratch_server import ScratchServer
from tools.testbed.service import DIMENSION, enroll_crowd, vector

PEOPLE, ROUNDS, CALLS_A_ROUND = 1_000, 9, 200
# Only the last period covers the person, so that every one is looked at.
MOST_HOURS = {
    "hours": [f"g{n}=Mon-Sun 00:00-24:00" for n in range(1, limits.PERIODS + 1)],
    "holidays": [date(2000, 1, 1) + timedelta(n) for n in range(limits.HOLIDAYS)],
    "time_zone": "Europe/Berlin",
}


def compare(work, call, against, base):
    """The two take turns call by call, and each round gives their medians."""
    times = [[(timed(call), timed(base)) for _ in range(CALLS_A_ROUND)] for _ in range(1 + ROUNDS)]
    ours, theirs = np.median(times[1:], axis=1).T
    row(work, duration(ours), against, duration(theirs), ratio(ours, theirs))


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        ScratchServer(Path(home), models=Path(home)) as server,
    ):
        admin = server.client("staff")
        admin.create_collection(space="vector", dimension=DIMENSION)
        enroll_crowd(admin, PEOPLE)
        admin.update_person("p1", groups=[f"g{limits.PERIODS}"], badges=["17"])
        plain, with_hours = (
            server.client("staff", api_key=admin.create_key(name, "door", **settings).secret)
            for name, settings in {"plain": {}, "hours": MOST_HOURS}.items()
        )
        own, wrong = vector("p1", 1), vector("p2", 1)
        assert with_hours.identify(vector=own)
        header("Call", "Time", "Against", "Its time", "Times as long")
        compare(
            "Identify, with the most hours and holidays",
            partial(with_hours.identify, vector=own),
            "No hours",
            partial(plain.identify, vector=own),
        )
        for name, verify in {
            "Verify": partial(plain.verify, vector=wrong),
            "A visit of 4 frames": partial(plain.verify_visit, vectors=[wrong] * 4),
        }.items():
            unknown, known = (partial(verify, badge=badge) for badge in ("99", "17"))
            compare(f"{name}, an unknown badge", unknown, "A wrong face", known)


if __name__ == "__main__":
    main()
