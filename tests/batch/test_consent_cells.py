from datetime import UTC, datetime

import pytest

from faceward.batch.dialect import Dialect
from faceward.text.consent import is_given, predates
from tests.batch.plans import refusals, usable
from tests.support import refused


def test_a_reference_joins_a_yes_and_a_placeholder_is_blank(read):
    plan = read("id,Consent given,Consent ref\n1,n/a,\n2,yes,No. 7\n3,yes,-\n")
    assert [person.consent for person in plan] == [None, "yes; No. 7", "yes"]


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


@pytest.mark.parametrize("end", ["", "/"])
def test_a_site_names_the_folder_of_its_forms(read, end):
    folder = "https://hr.example/employees"
    files = ["/BIPA-2291.pdf", "/Consent%20Form%202292.pdf", "", "/", "/.pdf", "/unsigned/7.pdf"]
    text = "id,consent\n" + "".join(f"{n},{folder}{file}\n" for n, file in enumerate(files))
    plan = read(text, dialect=Dialect(given_words=[folder + end]))
    assert [each.consent for each in plan[:2]] == ["ref BIPA-2291.pdf", "ref Consent Form 2292.pdf"]
    assert list(refusals(plan)) == [4, 5, 6, 7]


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


@pytest.mark.parametrize(
    ("meaning", "cells", "dialect"),
    [
        ("withdrawn", "Ja,Nein", Dialect(refused_words=["Ja"], given_words=["Nein"])),
        ("withdrawn", "Ja,Nein", Dialect(given_words=["Ja"], refused_words=["Nein"])),
        ("withdrawn", "Ja 01.05.2024,no", Dialect(given_words=["Ja"])),
        ("withdrawn", "widerrufen,gilt", Dialect(None, (), (), ["gilt"], ["widerrufen"])),
        ("withdrawn", "x,", Dialect(refused_words=["X"])),
        ("ended", "Oui,Non", Dialect(ended_words=["oui"], active_words=["non"])),
        ("ended", "Oui,Non", Dialect(active_words=["oui"], ended_words=["non"])),
        ("ended", "T,F", Dialect(active_words=["T"], ended_words=["F"])),
        ("ended", "Ausgetreten,Aktiv", Dialect(None, ["Aktiv"], ["Ausgetreten"])),
    ],
)
def test_a_sites_words_work_under_withdrawn_and_ended(read, meaning, cells, dialect):
    text = "id,{}\n1,{}\n2,{}\n".format("Feld", *cells.split(","))
    flag = "--refused-consent" if meaning == "withdrawn" else "--ended-status"
    assert flag in refusals(read(text, mapped=[(meaning, "Feld")]))[2]
    out, stays = read(text, mapped=[(meaning, "Feld")], dialect=dialect)
    assert out.ending.withdraws_consent == (meaning == "withdrawn")
    assert (stays.ending, stays.items) == (None, [])


def test_a_word_that_may_be_the_sites_yes_lets_nobody_in_under_withdrawn(read):
    text = "id,Consent,Consent withdrawn\n1,Ndiyo,Ndiyo\n2,,Ndiyo\n3,form-1,gilt\n4,Ja,Nein?\n"
    dialect = Dialect(given_words=["Ndiyo", "gilt", "Ja"], refused_words=["Nein"])
    assert list(refusals(read(text, dialect=dialect))) == [2, 3, 5]


@pytest.mark.parametrize(
    ("reference", "day", "sent"),
    [
        ("form-2291", "2024-05-01", "form-2291 2024-05-01"),
        ("form-2291", "05/03/2024", "form-2291; 05/03/2024"),
        ("HR-17-12", "2024-05-01", "HR-17-12; 2024-05-01"),
        ("https://hr.example/7.pdf", "1 May 2024", "https://hr.example/7.pdf; 1 May 2024"),
        ("#1234", "2024-05-01", "2024-05-01; #1234"),
        ("form no 7", "2024-05-01", "2024-05-01; form no 7"),
        ("No. 7", "2024-05-01", "2024-05-01; No. 7"),
        ("yes", "2024-05-01", "2024-05-01"),
        ("yes", "45413", "45413"),
        ("signed 2024-05-01", "2024-05-01", "signed 2024-05-01"),
    ],
)
def test_a_reference_and_its_date_are_sent_as_one_consent(read, reference, day, sent):
    assert read(f"id,Consent ref,Consent date\n1,{reference},{day}\n")[0].consent == sent
    assert read(f"id,Consent date,Consent ref\n1,{day},{reference}\n")[0].consent == sent
    assert is_given(sent)
    assert predates(sent, datetime(2024, 6, 1, tzinfo=UTC))


@pytest.mark.parametrize("day", ["2090-01-31", "1900-01-01", "0000-00-00", "9999-12-31", "tbc"])
@pytest.mark.parametrize("reference", ["form-2291", "yes", ""])
def test_a_future_or_placeholder_date_does_not_become_consent(read, reference, day):
    (person,) = read(f"id,Consent ref,Consent date\n1,{reference},{day}\n")
    assert (person.consent, person.is_unreadable) == (None, True)
