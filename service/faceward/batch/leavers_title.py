"""Finds a title that calls the list one of leavers, when no column tells who has left."""

import re
from collections.abc import Collection, Sequence

from faceward.batch.hints import CONSENT_MEANINGS, LEAVING_MEANINGS, plain_words
from faceward.batch.second_table import Record

# Narrower than `is_about_leaving`, since a note that mentions leavers must not stop a nightly sync.
_TITLE = re.compile(
    r"(report (?!.* to ))?((list of|all|employee|staff|(staff|joiners) and) )*"
    r"(leavers|(leaver|termination) (report|list)|terminations|separations|resignations|"
    r"dismissals|austritte|abgange|bajas|no longer employed|"
    r"(terminated|former|inactive|ex|past) (employees|staff|workers|users)|"
    r"(?P<withdrawals>consents? withdrawn|withdrawn consents?))\b"
    r"(?! (are|were|will|must|should|need|do|to be|have been|see|please|none|hidden|"
    r"not (listed|included|shown)|excluded?|omitted|removed)\b)"
)
_COUNT_OR_PARAMETER = re.compile(
    r"(?!.*\b(page\b|\d\d?:\d\d)).*[:,] ?(\d{1,3}|no?|false)(,|$)", re.IGNORECASE
)


def leavers_title_row(above: Sequence[Record], meanings: Collection[str]) -> int | None:
    """The number of its row. `meanings` are those of the columns that are used."""
    for number, cells in above:
        title = ",".join(filter(None, cells))
        if (found := _TITLE.match(plain_words(title))) and not _COUNT_OR_PARAMETER.match(title):
            also_marking = CONSENT_MEANINGS if found["withdrawals"] else ()
            if {*LEAVING_MEANINGS, *also_marking}.isdisjoint(meanings):
                return number
    return None
