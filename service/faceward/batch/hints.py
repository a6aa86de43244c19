"""Whether a column that is not used may keep somebody out, to judge by its heading and its cells.

This only decides whether to stop and ask. No column is read on the strength of a hint.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta

from faceward.batch.answers import answer
from faceward.batch.dates import means_no_date, possible_days

OPPOSITES = {"consent": "withdrawn", "withdrawn": "consent", "status": "ended", "ended": "status"}
LEAVING_MEANINGS = ("status", "ended", "expiry")
CONSENT_MEANINGS = ("consent", "withdrawn")

# All patterns are for words in lower case, without accents or punctuation.
_CONSENT = re.compile(
    r"consen[st]|opt(ed)? ?in\b|biometri|\bagree|permission\b|authori[sz]|autori[sz]|waiver|"
    r"\b(gdpr|bipa|dsgvo|rgpd|rodo|lgpd|ccpa|pdpa|popia|kvkk|accord)\b|privacy|data protection|"
    r"datenschutz|einwillig|eingewillig|zustimm|zugestimm|einverst|toestemming|akkoord|samty[ck]|"
    r"suostumus|zgod[ay]|s[ou]u?hlas|согласи|согласен|згода|同意|承諾|동의|موافقة"
)
_WITHDRAWN = re.compile(
    r"withdr[ae]w|opt(ed)? ?out|object(ion|ed)|disagree|\b(un|non)(consent|authori)|widerr[uo]f|"
    r"widerspr[uo]ch|ingetrokken|bezwaar|несоглас|撤回|철회"
)
# These mean a withdrawal only beside a word for consent.
_REFUSED = re.compile(
    r"revo[ck]|refus|declin|denied|reject|withh[eo]ld|cancel|missing|pending|lack|absen|verweiger|"
    r"abgelehnt|fehl|retir|retrait|rechaz|deneg|negat|geweigerd|wycof|отказ|отзыв|отозв|拒|거부"
)
_END_DATE = re.compile(
    r"\bend(s|ing|e)?\b|end(dat|dt)|sende\b|\beind(e|dat)|\bslutt?(dat|\b)|expir|until|"
    r"\b(valid|date|effective|active|employed|employment|contract|access|period) "
    r"(to|thru|through|till)\b|^to$|\bto date|terminat(ion|ed (on|date))|\bterm d|leaving|"
    r"\bleaver? date|\bexit|separation|resignation|retirement|departure|dismissal|redundancy|"
    r"\blast (\w+ )?day|finish|offboard|austritt|ablauf|befrist|kundigung|entlassung|uit ?dienst|"
    r"ontslag|licenci[ae]ment|demis+(ion|ao)|desligamento|despido|cessa[tz]ion|scadenza|"
    r"vencimiento|caducidad|zwolnieni|zakonczeni|увольнени|окончани|звільнен|"
    r"\b(lwd|bis|fin|fim|baja|cese|hasta|sortie|de depart|jusqu|termino|geldig tot|data fine)\b|"
    r"退職|退社|終了|満了|期限|离职|離職|到期|结束|퇴사|퇴직|종료|만료"
)
_LEFT = (
    r"terminated|termed|ina[ck]ti[vf]\w*|inattiv\w|leavers?|left|ended|former|resigned|retired|"
    r"departed|dismissed|fired|deceased|separated|unemployed|disabled|deactivated|suspended|"
    r"blocked|banned|revoked|deleted|archived|ausgetreten|ausgeschieden|gekundigt|entlassen|"
    r"gesperrt|deaktiviert|ehemalig\w*|sortie?|licenciee?|baja|despedid\w|cessat\w|desligad\w|"
    r"demitid\w|uit dienst|zwolnion\w|уволен\w?|неактив\w+|退職|退職済み?|已?离职|離職|퇴사|퇴직"
)
_HAS_LEFT = re.compile(rf"(?<![^\W\d])({_LEFT})\b|terminated|inactive|disabled|suspended")
_ACTIVE = r"active?|aktiv|actie?f|a[ct]?tiv[oa]|employed|enabled|актив(ен|на)|在籍|在職|在职|재직"
_STATUS = re.compile(
    rf"statu[st]|\b(estado|stato|etat|situacao|{_ACTIVE})\b|(employ\w+|account|worker) state|"
    r"статус|状态|状態|狀態|ステータス|상태|在籍|在職|在职|재직"
)
_NEGATION = (
    r"\b(no|not|non|never|without|\w+n t|nicht|kein\w*|ohne|pas|sans|sin|sem|senza|nao|niet|geen|"
    r"zonder|inte|ikke|nie|brak|не|нет|без)\b|[不未非无無미비]|なし|ない"
)
# "No" is no negation in "yes/no", or where it is short for "number".
_NO_NEGATION = re.compile(r"\bno of\b|(?<=form )no\b|(?<=ref )no\b|(?<=\w )no$")
_NEGATED = re.compile(rf"({_NEGATION}) ?((yet|been|a) )*$")
_ORDINARY_DATE = re.compile(
    r"birth|born|\bdob\b|hire|join|start|begin|since|from|entry|anniversar|seniority|creat|updat|"
    r"modif|chang|issu|log ?[io]n|seen|review|apprais|train|probation|promot|geb(urt|oren)|"
    r"eintritt|naiss|embauche|entree|debut|na[cs]+i|alta|ingreso|inici|assunz|admiss|in ?dienst|"
    r"рожд|прием|生|入社|入职|입사|생"
)
_STATUS_CELL = re.compile(rf"{_ACTIVE}|{_LEFT}|not active|no longer employed")
# Any one of these is enough, since they are neither names nor everyday words.
_SURE_STATUS_CELL = re.compile(r"terminated|inactive|leaver|ausgetreten|ausgeschieden")
_CONSENT_CELL = re.compile(
    r"(consent )?(withdrawn|widerrufen)|consent (given|refused|declined)|consented|no consent|"
    r"opt(ed)? ?(in|out)|eingewilligt"
)
_NOTES = re.compile(
    r"\b(notes?|notas?|memo|reason)\d*\b|comment|remark|remarque|(an|be)merk|"
    r"kommentar|notiz|hinweis|notitie|opmerking|observa|uwagi|примечани|комментари|備考|备注|비고"
)
_LEAVERS_TITLE = re.compile(
    r"\b(terminations|departures|exits|separations|resignations|dismissals|offboard\w+|austritte|"
    r"abgange|departs|bajas|no longer|(ex|past) (employees|staff))\b"
)
_ROWS_JUDGED = 5_000
_OLDER_THAN_AN_END = timedelta(days=15 * 365)


def likely_meaning(heading: str, cells: Sequence[str], used: Collection[str]) -> str | None:
    """`cells` has one for each row, blank or not. `heading` is empty if the column has none.

    A column of notes passes if one of the `used` meanings says the same. Otherwise one note, such
    as "Resigned", would stop a daily job on the day that it has a leaver to shut out.
    """
    heading = plain_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))
    hinted = _by_heading(heading)
    meaning = _by_cells(heading, hinted, cells)
    kinds = (CONSENT_MEANINGS, LEAVING_MEANINGS)
    is_covered = any(meaning in kind and not set(kind).isdisjoint(used) for kind in kinds)
    is_excused = is_covered and not hinted and _NOTES.search(heading)
    return None if is_excused and not _says_who_is_active(cells) else meaning


def _says_who_is_active(cells: Sequence[str]) -> bool:
    """Notes name the exceptions. A column that calls many people active is a status."""
    counts = Counter(cells)
    active = sum(n for cell, n in counts.items() if re.fullmatch(_ACTIVE, plain_words(cell)))
    return active > len(cells) / 4


def _by_cells(heading: str, hinted: str | None, cells: Sequence[str]) -> str | None:
    counts = Counter(cells[:: len(cells) // _ROWS_JUDGED + 1])
    said = set(filter(None, cells))
    if hinted not in CONSENT_MEANINGS and _mostly(counts, _is_status):
        return "status"  # These words say which way they count, whatever the heading says.
    holds_dates, holds_answers = _mostly(counts, _is_date), _mostly(counts, _is_answer)
    if hinted == "ended" and holds_dates:
        return "expiry"
    if hinted == "expiry" and holds_answers and not _is_negated(heading):
        return "withdrawn" if _CONSENT.search(heading) else "ended"
    if hinted:
        return hinted
    for cell in (plain_words(cell) for cell in said if len(cell) < 20 and cell[-1].isalpha()):
        if _CONSENT_CELL.fullmatch(cell):
            return "consent"
        if _SURE_STATUS_CELL.fullmatch(cell):
            return "status"
    if holds_dates and (
        not heading or (_may_be_ends(counts) and not _ORDINARY_DATE.search(heading))
    ):
        return "expiry"
    counts_rows = list(cells) == list(map(str, range(len(cells))))
    return "status" if holds_answers and not (heading or counts_rows) else None


def is_about_leaving(title: str) -> bool:
    title = plain_words(title)
    return any(each.search(title) for each in (_HAS_LEFT, _WITHDRAWN, _LEAVERS_TITLE))


def _by_heading(heading: str) -> str | None:
    consent, left = _CONSENT.search(heading), _HAS_LEFT.search(heading)
    if found := _WITHDRAWN.search(heading) or (consent and (_REFUSED.search(heading) or left)):
        return "consent" if _NEGATED.search(heading[: found.start()]) else "withdrawn"
    if left and _NEGATED.search(heading[: left.start()]):
        return "status"
    if _END_DATE.search(heading):
        return "expiry"
    if left:
        return "ended"
    if meaning := "consent" if consent else "status" if _STATUS.search(heading) else None:
        return OPPOSITES[meaning] if _is_negated(heading) else meaning
    return None


def _is_negated(heading: str) -> bool:
    words = heading.split()
    if any(answer(word) for word in words if len(word) > 1):
        words = [word for word in words if answer(word) is None]
    return bool(re.search(_NEGATION, _NO_NEGATION.sub("", " ".join(words))))


def _may_be_ends(counts: Counter[str]) -> bool:
    """Everyone has a birth date and a hire date in the past, but only leavers an end date."""
    today = datetime.now(UTC).date()
    days = [
        max(possible_days(cell, None))
        for cell in counts.elements()
        if _is_date(cell) and not means_no_date(cell)
    ]
    past = [day for day in days if day <= today]
    is_old = sum(day < today - _OLDER_THAN_AN_END for day in days) > len(days) / 2
    return bool(days) and not is_old and len(past) <= 0.75 * counts.total()


def _mostly(counts: Counter[str], fits: Callable[[str], bool]) -> bool:
    """Of the cells that are not blank."""
    filled = {cell: n for cell, n in counts.items() if plain_words(cell) not in ("", "n a", "null")}
    return sum(n for cell, n in filled.items() if fits(cell)) > sum(filled.values()) / 2


def _is_status(cell: str) -> bool:
    return bool(_STATUS_CELL.fullmatch(plain_words(cell)))


def _is_answer(cell: str) -> bool:
    return answer(cell) is not None


def _is_date(cell: str) -> bool:
    """Not a plain number, which may as well be a telephone's."""
    return not cell.isdecimal() and bool(possible_days(cell, None) or means_no_date(cell))


def plain_words(text: str) -> str:
    if not text.isascii():
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare)
    return " ".join(re.findall(r"[^\W_]+|[✓✔✗✘]", text.casefold()))
