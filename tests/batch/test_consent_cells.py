import pytest

from faceward.batch.dialect import Dialect
from tests.batch.plans import refusals, usable
from tests.support import refused


def test_a_reference_goes_before_a_yes_and_a_placeholder_is_blank(read):
    plan = read("id,Consent given,Consent ref\n1,n/a,\n2,yes,No. 7\n3,yes,-\n")
    assert [person.consent for person in plan] == [None, "No. 7", "yes"]


@pytest.mark.parametrize(
    "cell", ["not signed", "does not consent", "awaiting", "Pending", "Nein", "widerrufen", "✗"]
)
@pytest.mark.parametrize("rest", ["", "form-1", "\n1,photos/b.jpg,form-1"])
def test_unclear_consent_refuses_the_person_whatever_else_the_file_says(read, cell, rest):
    plan = read(f"id,photo,consent,Consent ref\n1,photos/a.jpg,{cell},{rest}\n")
    assert (usable(plan), plan[0].is_unreadable, plan[0].ending) == ({"1": []}, True, None)
    assert "--given-consent or --refused-consent" in refusals(plan)[2]


def test_a_site_says_what_its_words_for_consent_mean(read):
    cells = ["JA", "✓", "Ja 01.05.2024", "2291", "Nein", "✗", "2", "nein (Brief)", "Ja?", "Jan"]
    text = "id,consent\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    plan = read(text, dialect=Dialect(given_words=["ja", "✓"], refused_words=["Nein", "✗", "2"]))
    assert [person.consent for person in plan[:4]] == ["yes", "yes", "yes 01.05.2024", "2291"]
    assert all(person.ending.withdraws_consent for person in plan[4:8])
    assert list(refusals(plan)) == [10, 11]


def test_people_marked_no_under_biometric_consent_are_kept_out(read):
    assert read("id,Biometric consent\n1,No\n")[0].ending.withdraws_consent


@pytest.mark.parametrize(
    ("heading", "meaning"),
    [
        *(("Face consent (Y/N)", "consent"), ("Einwilligung", "consent"), ("GDPR", "consent")),
        *(("Date consent withdrawn", "withdrawn"), ("Opted out?", "withdrawn")),
        *(("HR_STATUS", "status"), ("AccountEnabled", "status"), ("Terminated", "ended")),
        *(("Planned end date", "expiry"), ("Badge expires", "expiry"), ("Austritt", "expiry")),
    ],
)
def test_a_heading_that_may_keep_people_out_is_used_or_ignored_on_purpose(read, heading, meaning):
    text = f"id,{heading}\n1,{'2020-01-31' if meaning == 'expiry' else 'no'}\n"
    advice = f'--column "{meaning}={heading}" or --ignore-column "{heading}"'
    with refused("INVALID_ARGUMENT", saying=advice):
        read(text)
    is_kept_out = bool(read(text, mapped=[(meaning, heading)])[0].ending)
    assert is_kept_out == (meaning not in ("withdrawn", "ended"))
    assert not read(text, ignored=[heading])[0].ending
    assert not read(text, mapped=[(meaning, "")])[0].ending


def test_naming_one_column_does_not_silently_drop_another_of_its_kind(read):
    with refused("INVALID_ARGUMENT", saying="For 'Leaving date'"):
        read("id,Bis,Leaving date\n1,,2020-01-31\n", mapped=[("expiry", "Bis")])


def test_ordinary_headings_need_no_flag(read):
    assert read("id,Department,Gender,Weekend shift,State,Activity,Vendor,Last login\n1\n")


def test_under_withdrawn_and_ended_a_yes_keeps_the_person_out(read):
    text = "id,Consent withdrawn,Leaver\n1,yes,\n2,2024-05-01,no\n3,no,Y\n4,no,0\n5,oui,\n"
    plan = read(text, mapped=[("ended", "Leaver")])
    endings = [person.ending and person.ending.withdraws_consent for person in plan]
    assert (endings, list(refusals(plan))) == ([True, True, False, None, None], [6])
