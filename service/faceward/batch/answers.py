"""Yes and no, in the languages that staff lists are commonly written in."""

import unicodedata

_YES = (
    "1 y yes t true x j ja wahr oui vrai si sì sí sim tak ano áno da igen kyllä evet ya ναι да так "
    "כן نعم はい 是 예 네 ✓ ✔"
)
_NO = (
    "0 n no f false nein falsch non faux não nao nee nej nei nie ne nu nem ei hayır tidak όχι нет "
    "не ні לא لا いいえ 否 아니요 아니오 ✗ ✘"
)
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def answer(word: str) -> bool | None:
    """None if it is neither."""
    return _ANSWERS.get(unicodedata.normalize("NFKC", word).strip().casefold())
