"""What a text says about consent. Most texts are neither plainly a yes nor plainly a no.

No list could hold every way of saying no, so a text is consent only if each of its words is known.
"""

import calendar
import contextlib
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from urllib.parse import unquote

_BARE_YES = re.compile(
    r"1|y|yes|true|(consent )?(given|granted|obtained|signed)|consented|agreed|accepted|opted in"
)
_BARE_NO = re.compile(r"0|n|no|false")
_NO_WITH_A_REMARK = re.compile(r"no(\s*[,;:(]|\s+[-–—])")  # unlike "No. 7"
_WITHDRAWAL = re.compile(
    r"(?<!not )(?<!never )\b(declined|denied|refused|rejected|revoked|rescinded|retracted|objected|"
    r"cancell?ed|expired|withdraw(n|al)?|withdrew|withheld|opt(ed)? out|no consent|"
    r"not (given|granted|consented|obtained))\b"
)
_YES_WORDS = {"yes", "true", "given", "granted", "obtained", "signed", "consented", "agreed"}
_RECORD_WORDS = {
    *("agreement", "biometric", "case", "consent", "consents", "contract", "doc", "docs", "docx"),
    *("document", "docusign", "email", "envelope", "file", "form", "forms", "gdpr", "letter"),
    *("number", "online", "page", "paper", "pdf", "portal", "record", "ref", "reference"),
    *("release", "scan", "ticket", "waiver", "id", "hr", "nr", "at", "by", "in", "on", "via"),
}
# Short enough to pass for the letters of a code such as CF-2291.
_NO_CODES = {
    *("n", "na", "nan", "ne", "nee", "nei", "nein", "nej", "nem", "nie", "nil", "no", "non", "nao"),
    *("none", "nope", "not", "nu", "null", "ei", "yok", "off", "out", "ask", "due", "tba", "tbc"),
    *("tbd", "todo", "wait", "pend", "req", "sent", "open", "hold", "lost", "void", "deny", "stop"),
    *("del", "end", "exp", "rej", "rev", "wd", "err", "fail", "old"),
}
_MONTHS = {name.lower(): n for n, name in enumerate(calendar.month_abbr) if name}
_MONTH = "|".join([*filter(None, calendar.month_name), *_MONTHS, "sept"])
_DATE = re.compile(
    rf"(?<![a-z\d])(\d{{4}}|\d\d?|{_MONTH})[-/. 年]+(\d\d?|{_MONTH})[-/., 月]+(\d{{4}}|\d\d?)日?"
    r"([T ]\d\d?:\d\d[\d:.]* ?([AP]M|Z|UTC|[+-][\d:]+)?)?(?![a-z\d])",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(?<!\S)((?:1[789]|2\d|99)\d\d|0001)(0[1-9]|1[012])([0-3]\d)(?!\S)")
_SERIAL_DAY_OR_UNIX_TIME = re.compile(r"([34]\d{4}|1\d{9}|1\d{12})(\.\d+)?")
_FIRST_YEAR = 1990  # Databases write "no date" as 1900-01-01, 1970-01-01 and the like.
_NUMBER_SIGN = re.compile(r"((^|(?<=; ))no\.|(?<=[a-z] )no\.?) ?(?=\d+$)", re.IGNORECASE)
_CODE = re.compile(
    r"(?<![A-Za-z])(?:[A-Z]{1,4}|[A-Za-z]{1,3})(?=[-_/#]?\d)"  # the letters of CF-2291
    r"|(?i:\b(?=[a-f]*\d)[\da-f]{8}[-\da-f]*\b)"  # a UUID or a hash
)
_WEB_HOST = re.compile(r"^https?://[^\s/]+/")
# Only as folders: "form shared" says that it is not signed yet.
_FOLDER = re.compile(r"(?i)(?<![a-z])(shared )?(documents|files|scans|shared|sites)(?=[/\\])")
_PLAIN = re.compile(r"[A-Za-z\d][-A-Za-z\d _/\\.,:;#()]*|#\d+")
_LONG_NUMBER = re.compile(r"(?!9+$)\d{3}")  # Surveys write 2 for no, and 99 or 999 for unknown.
# What the console stores for a ticked box, after a reference in the operator's own words.
_TICKED_BOX = re.compile(r"(?:.*\. )?Agreed in person, recorded by [\w.-]+ at (?P<time>[-\d:.T]+Z)")
_LONGEST = 1_000


def is_bare_yes(text: str) -> bool:
    """A yes with no date or reference, which cannot show that it is newer than a withdrawal."""
    return bool(_BARE_YES.fullmatch(_words(text))) and bool(_PLAIN.fullmatch(_line(text)))


def is_refused(text: str) -> bool:
    """Plainly a no, or a withdrawal."""
    words = _words(text)
    return bool(
        _BARE_NO.fullmatch(words)
        or _WITHDRAWAL.search(words)
        or _NO_WITH_A_REMARK.match(_line(text).casefold())
    )


def is_given(text: str) -> bool:
    """Plainly consent: a yes, a date that has come, or a reference such as form-2291."""
    if len(text) > _LONGEST or is_refused(text):
        return False
    if is_bare_yes(text):
        return True
    if ticked := _TICKED_BOX.fullmatch(text):
        text = ticked["time"]
    if is_link(text):
        text = unquote(_WEB_HOST.sub("ref ", text))
    text = _NUMBER_SIGN.sub("number ", _with_dashed_dates(_FOLDER.sub("ref", text)))
    if not all(map(_has_come, _DATE.finditer(text))):
        return False
    text = _DATE.sub("yes", text)
    if not _PLAIN.fullmatch(text):
        return False
    text = _CODE.sub(lambda code: code[0] if code[0].lower() in _NO_CODES else " ref 1 ", text)
    words = set(re.findall(r"[a-z]+", text.lower()))
    if not words <= _YES_WORDS | _RECORD_WORDS:
        return False
    is_reference = bool(re.search(r"[1-9]", text) and (words or _LONG_NUMBER.search(text)))
    return is_reference or bool(words & _YES_WORDS)


def has_number(text: str) -> bool:
    """A date or a reference, without which one consent cannot be told from another."""
    return bool(re.search(r"[1-9]", _line(text))) and not is_bare_yes(text)


def says_yes(text: str) -> bool:
    """In a word such as "yes" or "signed", whatever else it says."""
    has_word = not _YES_WORDS.isdisjoint(_words(text).split())
    pieces = (*re.split("[;,]", text), text.partition(" ")[0])
    return has_word or any(map(is_bare_yes, pieces))


def is_link(text: str) -> bool:
    return bool(_WEB_HOST.match(text))


def is_dated(text: str) -> bool:
    text = _with_dashed_dates(text)
    return bool(_DATE.search(text) or _SERIAL_DAY_OR_UNIX_TIME.fullmatch(text))


def predates(text: str, time: datetime) -> bool:
    """Whether it may be dated before that time's day. 05/03/2026 is read as the earlier day."""
    if _SERIAL_DAY_OR_UNIX_TIME.fullmatch(text := _with_dashed_dates(text)):
        return True
    earliest_readings = (min(_readings(e), default=date.max) for e in _DATE.finditer(text))
    latest = max((day for day in earliest_readings if day <= _latest_today()), default=date.max)
    return latest < (time.astimezone(UTC) - timedelta(hours=12)).date()


def _line(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _with_dashed_dates(text: str) -> str:
    return _COMPACT_DATE.sub(r"\1-\2-\3", _line(text))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _line(text).casefold()))


def _latest_today() -> date:
    """In the time zone that is farthest ahead."""
    return (datetime.now(UTC) + timedelta(hours=14)).date()


def _has_come(found: re.Match[str]) -> bool:
    return any(date(_FIRST_YEAR, 1, 1) <= day <= _latest_today() for day in _readings(found))


def _readings(found: re.Match[str]) -> set[date]:
    parts = found.groups()[:3]
    a, b, c = (int(part) if part.isdecimal() else _MONTHS[part[:3].lower()] for part in parts)
    days = set()
    for year, month, day in [(a, b, c)] if a > 31 else [(c, b, a), (c, a, b)]:
        with contextlib.suppress(ValueError):
            days.add(date(year + 2000 * (1 < year < 100), month, day))
    return days
