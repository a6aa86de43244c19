"""Finds a title that says that the list holds leavers, when no column tells who they are."""

import re
from collections.abc import Collection, Sequence

from faceward.batch.hints import plain_words
from faceward.batch.second_table import Record

# Narrower than `is_about_leaving`: "week ended" and "left column" must not stop a nightly sync.
_LEAVERS = re.compile(
    r"\b(leavers|(leaver|termination) (report|list)|terminations|separations|resignations|"
    r"dismissals|austritte|abgange|bajas|no longer employed|"
    r"(terminated|former|inactive|ex|past) (employees|staff|workers|users)|"
    r"(?P<withdrawals>^consents? withdrawn|withdrawn consents?))\b"
)
_EXCLUDED_BEFORE = re.compile(
    r"\b(no|without|ohne|keine|sin|(ex[ck]l(ud\w+|usive)?|except|not (include|list|show))( .+)?) $"
)
_EXCLUDED_AFTER = re.compile(
    r" ((are|were|have been) )?(not (listed|included|shown)|excluded|omitted|removed)\b|"
    r" (no|false|0)$"  # a report's parameter or count
)
_STATUS_COLUMNS = frozenset({"status", "ended", "expiry"})
_CONSENT_COLUMNS = frozenset({"consent", "withdrawn"})
_LONGEST_TITLE = 1_000


def unmarked_leavers(above: Sequence[Record], meanings: Collection[str]) -> tuple[int, str] | None:
    """The title's row, and its words for them. `meanings` are those of the columns that count."""
    for number, cells in above:
        title = plain_words(" ".join(cells)[:_LONGEST_TITLE])
        if not (found := _LEAVERS.search(title)):
            continue
        before, after = title[: found.start()], title[found.end() :]
        is_excluded = _EXCLUDED_BEFORE.search(before) or _EXCLUDED_AFTER.match(after)
        marking = _STATUS_COLUMNS | _CONSENT_COLUMNS if found["withdrawals"] else _STATUS_COLUMNS
        if not is_excluded and marking.isdisjoint(meanings):
            return number, found[0]
    return None
