"""A door's loop: one decision a visit, and the door stays shut on anything but MATCH.

    export FACEWARD_API_KEY=$(faceward key create front-door)
    python examples/door.py VISIT...

Each VISIT is a folder of frames, and stands in for a camera that someone has stepped up to. Send
the camera's whole frames: the liveness check needs to see around the face.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import faceward


def answer(client: faceward.Client, frames: Iterable[bytes]) -> str:
    try:
        result = client.identify_visit(frames)  # reads no more frames once it is certain
    except faceward.FacewardError as error:
        print(error, file=sys.stderr)
        return f"shut: {error.reason}"
    if result.decision is faceward.Decision.MATCH:
        return f"open for {result.person_id}"
    return f"shut: {result.reason or result.decision}"


def main() -> None:
    with faceward.Client(timeout=10) as client:
        for visit in map(Path, sys.argv[1:]):
            frames = (frame.read_bytes() for frame in sorted(visit.iterdir()))
            print(answer(client, frames))


if __name__ == "__main__":
    main()
