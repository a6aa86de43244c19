import re

import pytest

from faceward.batch.table import read_table
from faceward.errors import FacewardError
from tests.support import refused


def column(heading, *cells):
    return f"id,{heading},name\n" + "".join(f"{n},{cell},A\n" for n, cell in enumerate(cells, 1))


def advised(read, text):
    """The first --column of the refusal, as a mapping."""
    with pytest.raises(FacewardError) as caught:
        read(text)
    return re.findall(r'--column "(\w+)=(.*?)"', str(caught.value))[:1]


def kept_out(read, text):
    return [bool(person.ending) for person in read(text, mapped=advised(read, text))]


@pytest.mark.parametrize(
    "heading",
    [
        *("Vertragsende", "Enddatum", "Ausgeschieden am", "Gültig bis", "Kündigungsdatum"),
        *("Effective to", "Date of dismissal", "Employed through", "Left on", "Date de départ"),
        *("Fecha de cese", "Data di cessazione", "Data de demissão", "Uit dienst", "Slutdatum"),
        *("Data zwolnienia", "Дата увольнения", "退職日", "契約終了日", "离职日期", "퇴사일"),
    ],
)
def test_an_end_date_is_known_by_its_heading(read, heading):
    assert kept_out(read, column(heading, "2020-01-31")) == [True]


@pytest.mark.parametrize(
    "heading",
    ["DSGVO", "RGPD", "RODO", "AVG akkoord", "Autorización", "Datenschutz", "Souhlas", "承諾"],
)
def test_consent_is_known_by_its_heading(read, heading):
    assert advised(read, column(heading, "yes", "no")) == [("consent", heading)]


@pytest.mark.parametrize(
    ("cells", "meaning"),
    [
        (["Active", "Terminated", "On leave"], "status"),
        (["Permanent", "Permanent", "Permanent", "Contractor", "Terminated"], "status"),
        (["", "", "Resigned"], "status"),
        (["Active", "Active"], "status"),
        (["aktiv", "ausgetreten"], "status"),
        (["在籍", "退職"], "status"),
        (["form-1", "form-2", "form-3", "Withdrawn"], "consent"),
        (["", "", "2024-01-31"], "expiry"),
        (["9999-12-31", "9999-12-31", "31.01.2024"], "expiry"),
        (["1900-01-01", "1900-01-01", "2024-01-31"], "expiry"),
    ],
)
def test_cells_give_a_column_away_under_any_heading(read, cells, meaning):
    assert advised(read, column("Feld 7", *cells)) == [(meaning, "Feld 7")]
    assert len(read(column("Feld 7", *cells), ignored=["Feld 7"])) == len(cells)


ORDINARY = {
    "Department": ["Sales", "Legal", "Active Directory"],
    "E-mail": ["a@example.org", "", "left@example.org"],
    "Birth date": ["1980-02-03", "", "2005-01-01"],
    "Syntymäaika": ["1980-02-03", "", "1991-01-01"],
    "Eintrittsdatum": ["2020-02-03", "", "2090-01-01"],
    "Aloituspäivä": ["2020-02-03", "2021-01-01", "2024-01-01"],
    "Last login": ["", "", "2024-01-31 10:00"],
    "Next review": ["2090-01-31", "", ""],
    "Phone": ["+49 30 1234", "", "030-12-34"],
    "Extension": ["20240131", "", ""],
    "Notes": ["left her badge at home", "", "former intern; contract ended once"],
    "First aider": ["yes", "no", ""],
    "Handedness": ["Left", "Right", "Right"],
    "Contract type": ["Permanent", "Temporary", "Intern"],
    **dict.fromkeys(("Reports to", "Mitarbeitende", "Wochenende", "Département"), ("a", "b")),
    **dict.fromkeys(("Departamento", "Avg hours", "Endereço", "部署", "Должность"), ("a", "b")),
}


@pytest.mark.parametrize(("heading", "cells"), ORDINARY.items(), ids=ORDINARY)
def test_an_ordinary_column_needs_no_flag(read, heading, cells):
    assert not any(person.ending or person.items for person in read(column(heading, *cells)))


@pytest.mark.parametrize(
    "heading",
    [
        *("No consent", "Not active", "Opted out", "Consent not given", "Non-consent"),
        *("Without consent", "Consent withheld", "Consent missing", "Does not agree", "Disagrees"),
        *("No longer employed", "NotActive", "Unemployed", "Inaktiv", "Nicht aktiv", "Dismissed"),
        *("Keine Einwilligung", "Einwilligung verweigert", "Sans consentement", "不同意", "退職"),
        *("Несогласие", "Consent: opt-out (yes/no)"),
    ],
)
def test_the_advice_for_a_negative_heading_keeps_out_those_marked_yes(read, heading):
    assert kept_out(read, column(heading, "yes", "no")) == [True, False]


@pytest.mark.parametrize(
    "heading",
    [
        *("Not terminated", "Not withdrawn", "No objection", "Face consent (yes/no)"),
        *("Actif (oui/non)", "Consent form no.", "No. of consent form", "Yes/no: employed"),
    ],
)
def test_the_advice_for_a_positive_heading_keeps_out_those_marked_no(read, heading):
    assert kept_out(read, column(heading, "yes", "no")) == [False, True]


def test_the_advice_says_how_a_yes_will_be_read_and_names_the_opposite(read):
    saying = (
        "if a yes or a date there means that the person consents, add --column "
        '"consent=Consent outstanding" or --ignore-column "Consent outstanding". If it means the '
        "opposite, write withdrawn= for consent=."
    )
    with refused("INVALID_ARGUMENT", saying=saying):
        read(column("Consent outstanding", "yes"))


def test_a_filled_column_without_a_heading_is_named(tmp_path):
    (tmp_path / "people.csv").write_text(",id,,name,,\n0,a,,A,Desk 4,\n1,b,,B,,\n")
    assert read_table(tmp_path / "people.csv").unused == ["unnamed column A", "unnamed column E"]


@pytest.mark.parametrize(
    "cells", [("Terminated", ""), ("no", "yes"), ("2024-01-31", "2090-01-31"), ("0", "1", "1")]
)
def test_a_column_without_a_heading_that_may_keep_people_out_is_used_or_ignored(read, cells):
    assert kept_out(read, column("", *cells))[:2] == [True, False]
    assert not read(column("", *cells), ignored=["unnamed column B"])[0].ending


@pytest.mark.parametrize(
    "text",
    [
        "id,End date,Situation\n1,,Terminated\n2,,\n3,,\n",
        "id,consent,Face ID\n1,yes,Withdrawn\n2,yes,\n3,yes,\n",
        "id,Notes\n1,Terminated\n2,\n3,\n",
        "id,End date,Action\n1,,Terminated\n2,,\n3,,\n",
        "id,End date,Notes\n1,,Terminated\n2,,Active\n3,,Active\n",
        "id,consent,Face ID info\n1,yes,Opted out\n2,yes,Opted in\n",
    ],
)
def test_only_notes_are_excused_by_a_used_column_of_their_kind(read, text):
    with refused("INVALID_ARGUMENT", saying="ignored on purpose"):
        read(text)


@pytest.mark.parametrize("heading", ["Note1", "Anmerkungen", "Hinweis", "Комментарий"])
def test_a_note_on_a_leaver_does_not_stop_their_sync(read, heading):
    plan = read(f"id,status,{heading}\n1,Terminated,Resigned\n2,Active,\n3,Active,\n")
    assert [bool(person.ending) for person in plan] == [True, False, False]
