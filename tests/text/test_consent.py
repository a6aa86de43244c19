from datetime import UTC, datetime

import pytest

from faceward.text.consent import is_bare_yes, is_given, is_refused, predates

BARE = ["yes", "Y", " TRUE ", "1", "Given", "signed", "ｙｅｓ"]
TICKED = "Agreed in person, recorded by front-desk.2 at 2024-05-01T10:00:00.123Z"
RECORDED = [
    *(TICKED, f"form-1. {TICKED}", f"Ordner 3, Müller. {TICKED}"),
    *("form-2291", "form 7", "Form no 7", "No. 7", "#2291", "2291", "CF-2291", "HR/2024/17", "c17"),
    *("2024-05-01", "01/02/2024", "5/31/24", "1 May 2024", "June 1, 2024", "2024年5月1日"),
    *("2024-05-01T10:00:00Z", "signed 2024-05-01", "Yes (paper form)", "consent_0042.pdf"),
    *("3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b", "https://hr.example/forms/2291"),
    *("scans/2291.pdf", "https://corp.example/sites/HR/Shared Documents/2291.pdf"),
    *("20240501", "https://corp.example/sites/HR/Shared%20Documents/2291.pdf"),
]
REFUSED = [
    *(f"withdrawn. {TICKED}", f"{TICKED}, revoked"),
    *("no", "N", "0", "FALSE", "No, by letter", "not given", "opted-out", "withdrawn 2026-05-01"),
    *("form-2291 (revoked)", "yes, withdrawn", "https://hr.example/withdrawn/2291"),
]
UNCLEAR = [
    *(f"Not {TICKED}", f"{TICKED} widerrufen", TICKED.replace("2024", "2090")),
    *("", "-", "?", "n/a", "none", "not signed", "not signed 2024", "does not consent", "awaiting"),
    *(
        "pending-12",
        "TBD-1",
        "Nein",
        "NEIN-2024",
        "widerrufen",
        "widerrufen 2024-05-01",
        "odmowa-7",
    ),
    *("нет", "НЕТ-12", "不同意 2024", "لا", "✗", "yes?", "yes/no", "no form 7", "no 2024-05-01"),
    *("form", "form-0", "unsigned form 7", "form 7 sent", "not withdrawn", "2", "-1", "999", "0.0"),
    *("2090-01-01", "signed 2090-01-01", "1900-01-01", "0000-00-00", "2024-13-45", "#N/A", "#REF!"),
    *("19000101", "99991231", "20900101", "https://hr.example/unsigned/form-2291.pdf"),
    *(
        f"https://hr.example/{each}/2291.pdf"
        for each in ("Consent%20Withdrawn", "NotSigned", "abgelehnt")
    ),
    *("form shared 2024-05-01", "3 sites", "https://hr.example/2291.pdf shared 01/05/2024"),
    "1" * 100_000,
]


@pytest.mark.parametrize("text", BARE + RECORDED + REFUSED + UNCLEAR, ids=lambda text: text[:30])
def test_only_what_is_plain_counts_as_a_yes_or_a_no(text):
    assert is_given(text) == (text in BARE + RECORDED)
    assert is_bare_yes(text) == (text in BARE)
    assert is_refused(text) == (text in REFUSED)


def test_a_date_that_may_be_before_a_withdrawal_counts_as_before_it():
    withdrawn = datetime(2024, 4, 1, 15, tzinfo=UTC)
    for text in (
        "2024-03-31",
        "05/03/2024",
        "03/05/2024",
        "form-7 5 March 2024",
        "20240331",
        "45413",
        "1714521600",
    ):
        assert predates(text, withdrawn), text
    for text in ("2024-04-01", "05/06/2024", "form-7", "2024-03-05 2024-05-03", "20240402", "4217"):
        assert not predates(text, withdrawn), text
