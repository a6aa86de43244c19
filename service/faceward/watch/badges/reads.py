"""What a badge reader's message means."""

import contextlib
import json
import time
from dataclasses import dataclass
from datetime import datetime

from faceward.errors import FacewardError
from faceward.text import checks

WINDOW_SECONDS = 5.0
"""A read goes with a face that is seen up to so long before or after it."""

_MOST_BYTES = 1000


@dataclass(frozen=True, slots=True)
class BadgeRead:
    badge: str
    time: float  # at the earliest, on the clock of the camera's frames
    stamp: float | None = None  # the reader's own time for it, in Unix seconds


def parse_read(payload: bytes, sent: float) -> BadgeRead:
    """`sent` is the earliest that the broker may have sent it, on the monotonic clock.

    A ValueError says why it is no read, and quotes nothing of it.
    """
    if len(payload) > _MOST_BYTES:
        raise ValueError(f"it has over {_MOST_BYTES} bytes")
    try:
        text = payload.decode("utf-8-sig").strip()
        fields = json.loads(text) if text.startswith("{") else {"badge": text}
    except (ValueError, RecursionError):
        raise ValueError("it is neither text nor JSON") from None
    # A field that is passed over could be the one that says that the read is old, or refused.
    if fields.keys() - {"time"} != {"badge"} or type(fields["badge"]) not in (str, int):
        raise ValueError('its JSON must have "badge", may have "time", and nothing else')
    try:
        badge = checks.badge(str(fields["badge"]))
    except FacewardError:
        raise ValueError("its badge is empty, too long, or not one line of text") from None
    now = time.monotonic()
    if now - sent > WINDOW_SECONDS:
        raise ValueError("the connection to the broker had stalled")
    if "time" not in fields:
        return BadgeRead(badge, sent)
    stamp = _unix_seconds(fields["time"])
    if not abs(age := time.time() - stamp) <= WINDOW_SECONDS:
        raise ValueError(f"its time is {abs(age):.0f} s from now. Check the reader's clock")
    return BadgeRead(badge, min(sent, now - age), stamp)


def _unix_seconds(value: object) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(value, int | float):
            return float(value)
        if isinstance(value, str) and (moment := datetime.fromisoformat(value)).tzinfo:
            return moment.timestamp()
    raise ValueError("its time is neither Unix seconds nor like 2030-01-31T09:02:11Z")
