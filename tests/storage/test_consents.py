import pytest

from faceward_storage.galleries.consents import is_among, remembered


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("form-7", "Form 7"),
        ("form-7", "FORM007"),
        ("004217", "4217"),
        ("CF-2291", "https://hr2.example:8443/forms/CF-2291/consent.pdf"),
        ("https://hr.example/Consent Forms/7.pdf", "https://new.example/Signed%20Form%207.pdf"),
        ("Einwilligung-2291", "yes-2291"),
        ("4217", "4217.0"),
        ("2024-05-01", "01/05/2024"),
        ("2024-05-01", "5/1/24"),
        ("2024-05-01", "20240501"),
        ("2024-05-01", "2024年5月1日"),
        ("2024-09-01T09:30:12Z", "Sept 1, 2024 9:30 AM"),
        ("signed 1 May 2024", "Signed 2024-05-01 00:00:00"),
    ],
)
def test_a_consent_is_the_same_however_an_export_writes_it(text, other):
    assert is_among(text, [other])
    assert is_among(other, [text])


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("form-7", "form-8"),
        ("form-7", "form-70"),
        ("form-120", "form-1"),
        ("2024-05-01", "2024-05-02"),
        ("2024-05-01", "2025-05-01"),
        ("form-7", "form-7 2024-05-01"),
    ],
)
def test_another_number_or_date_is_another_consent(text, other):
    assert not is_among(other, [text])


def test_a_reference_or_a_date_alone_is_known_from_a_consent_that_had_both():
    known = ["form-7 2024-05-01"]
    assert is_among("form-7", known)
    assert is_among("1 May 2024", known)
    assert not is_among("2024-05-05", known)


def test_each_tick_in_the_console_is_a_consent_of_its_own():
    first, second = (
        f"form-7. Agreed in person, recorded by desk at 2024-05-01T{hour}:02:03.004Z"
        for hour in (10, 11)
    )
    assert [is_among(each, [first]) for each in (first, "form-7", "1 May 2024")] == [True] * 3
    assert [is_among(each, [first]) for each in (second, "2024-05-02")] == [False] * 2


def test_the_latest_twenty_different_consents_are_remembered():
    texts = [
        text for number in range(100, 200) for text in (f"form-{number}", f"Form {number}", "")
    ]
    assert remembered(texts) == tuple(f"form-{number}" for number in range(100, 120))
