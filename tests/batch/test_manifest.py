import unicodedata
from datetime import UTC, datetime

import pytest

from faceward.batch.dialect import Dialect
from faceward.batch.table import read_table
from tests.batch.plans import refusals, usable
from tests.support import refused

CLEAN = "id,photo,name\n007,photos/a.jpg,Zoë\nNA,photos/é.jpg,李\n"
EXPIRY = "2090-01-31T00:00Z"


SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": CLEAN.replace(",", "\u00a0, "),
    "headings": CLEAN.replace("id,photo,name", '"Person ID",PHOTO_FILE,Full Name'),
    "title and blank rows": 'Staff; "photo", id list\n,,\n' + CLEAN.replace("\n", "\n\n,,\n"),
    "repeated header": CLEAN + "id,photo,name\n",
    "backslashes and case": CLEAN.replace("photos/", ".\\Photos\\").replace(".jpg", ".JPG"),
    "a drive": CLEAN.replace("photos/", "C:\\Users\\hr\\photos\\"),
    "a share": CLEAN.replace("photos/", "\\\\files\\hr\\photos\\"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "an ID kept as text": CLEAN.replace("007", '="007"'),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(read, text):
    plan = read(text)
    assert usable(plan) == {"007": ["a.jpg"], "NA": ["é.jpg"]}
    assert [entry.name for entry in plan] == ["Zoë", "李"]


@pytest.mark.parametrize(
    ("text", "encoding", "saying"),
    [
        (CLEAN, "utf-16", "CSV UTF-8"),
        ("id,photo\nZoë,a.jpg", "cp1252", "CSV UTF-8"),
        ("007,photos/a.jpg\n", "utf-8", "no header row"),
        ("", "utf-8", "no header row"),
        ("user id,employee id,photo\n", "utf-8", "both 'user id' and 'employee id'"),
        ('id,photo,note\n1,photos/a.jpg,"open\n2,photos/b.jpg,\n', "utf-8", "Row 2 of"),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused_with_the_cause(
    read, text, encoding, saying
):
    with refused("INVALID_ARGUMENT", saying=saying):
        read(text, encoding)


@pytest.mark.parametrize(
    ("row", "saying"),
    [
        (",photos/b.jpg", "no ID"),
        ("2,photos/gone.jpg", "There is no file photos/gone.jpg"),
        ("2,photos/b\0.jpg", "There is no file"),
        (f"2,{'b' * 300}.jpg", "too long"),
        ("1.23457E+11,photos/b.jpg", "spoilt"),
        ("1001.0,photos/b.jpg", "spoilt"),
        ("2,photos/b.jpg,,01/02/2090", "2090-01-02 or 2090-02-01"),
        ("2,photos/b.jpg,#REF!", "holds the error #REF!"),
        ("2,photos/b.jpg,form 1, page 2,2090-01-31", "5 cells"),
    ],
)
def test_a_bad_row_is_refused_by_its_number_and_costs_no_other(read, row, saying):
    plan = read(f"Staff\nid,photo,consent,expiry\n\n{row}\n1,photos/a.jpg\n")
    assert list(refusals(plan)) == [4]
    assert saying in refusals(plan)[4]
    assert usable(plan)["1"] == ["a.jpg"]


def test_rows_of_one_id_add_photos_and_details_unless_they_conflict(read):
    plan = read(
        f"id,photo,name,expiry\n1,photos/a.jpg,A,\n1,photos/b.jpg,,{EXPIRY}\n1,photos/c.jpg,B,\n"
    )
    assert usable(plan) == {"1": ["a.jpg", "b.jpg"]}
    assert (plan[0].name, plan[0].expire_time) == ("A", datetime(2090, 1, 31, tzinfo=UTC))
    assert refusals(plan) == {4: "An earlier row gives this ID the name 'A', and this one 'B'."}


@pytest.mark.parametrize("cells", [",01/02/2090,", "withdrawn,,", ",,Terminated", ",,Sabbatical"])
def test_a_second_row_does_not_get_a_person_past_their_consent_expiry_or_status(read, cells):
    plan = read(f"id,photo,consent,expiry,status\n1,photos/a.jpg,,\n1,photos/b.jpg,{cells}\n")
    assert "Row 3" in refusals(plan)[2]
    assert plan[0].ending or plan[0].is_unreadable


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        *((heading, "2020-01-31") for heading in ("End date", "Leaving date", "Termination Date")),
        *(("Contract end", "01/02/2020"), ("Valid to", "31 Jan 2020 17:00")),
        *(("Status", cell) for cell in ("Terminated", "INACTIVE", "Not active", "Left (retired)")),
        *(("Consent", cell) for cell in ("No", "Withdrawn 2020-01-31", "not given", "FALSE")),
        ("Active", "no"),
    ],
)
def test_a_row_ends_access_even_if_another_cell_is_unreadable(read, heading, cell):
    (person,) = read(f"id,start,{heading}\n1,soon,{cell}\n")
    assert cell in person.ending.why
    assert (person.ending.withdraws_consent, person.items) == (heading == "Consent", [])


@pytest.mark.parametrize("cell", ["Active", "Full-time", "yes", "form no 7"])
def test_an_ordinary_status_or_consent_ends_nothing(read, cell):
    (person,) = read(f"id,{'consent' if 'form' in cell else 'status'}\n1,{cell}\n")
    assert (person.ending, person.items) == (None, [])


def test_an_unknown_status_is_refused_until_the_site_says_what_it_means(read):
    text = "id,status\n1,Aktiv\n2,Ausgetreten\n"
    assert all("--ended-status" in message for message in refusals(read(text)).values())
    assert [person.is_unreadable for person in read(text)] == [True, True]
    stays, left = read(text, dialect=Dialect(None, ["aktiv"], ["Ausgetreten"]))
    assert (stays.is_active, stays.ending, bool(left.ending)) == (True, None, True)


def test_the_earliest_end_and_the_latest_start_count(read):
    (person,) = read(
        "id,Hire date,Start date,Contract end,Leaving date\n"
        f"1,01/02/2019,2020-03-01T00:00Z,2095-01-01,{EXPIRY}\n"
    )
    assert person.start_time == datetime(2020, 3, 1, tzinfo=UTC)
    assert person.expire_time == datetime(2090, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "id,First name,Last name\n1,Given,Family",
        "id,Surname,Forename\n1,Family,Given",
        "id,Name,Surname\n1,Given,Family",
        "id,First name,Name\n1,Given,Family",
        "id,Name,First name\n1,Given Family,Given",
        "id,Name,First name,Last name\n1,,Given,Family",
    ],
)
def test_a_name_is_put_together_from_its_columns(read, text):
    assert read(text)[0].name == "Given Family"


def test_groups_are_split_and_joined_over_rows(read):
    plan = read('id,groups\n1,"north, Lab 2"\n1,south;north\n2,none\n3,\n')
    assert [person.groups for person in plan] == [{"north", "south", "Lab 2"}, set(), None]


def test_a_mapping_names_columns_and_leaves_others_out(read):
    text = "Nr.,id,Bild,Status\n7,row-1,photos/a.jpg,Gold\n"
    plan = read(text, mapped=[("id", "nr"), ("photo", "Bild"), ("status", "")])
    assert usable(plan) == {"7": ["a.jpg"]}
    with refused("INVALID_ARGUMENT", saying="no column 'Foto'"):
        read(text, mapped=[("photo", "Foto")])


def test_one_picture_gets_the_advice_to_add_a_person(tmp_path):
    with refused("INVALID_ARGUMENT", saying="faceward person add visitor"):
        read_table(tmp_path / "visitor.JPG")


def test_numbered_columns_and_a_folder_give_several_photos(read):
    assert usable(read("id,Photo 1,Photo 2\n1,photos/a.jpg,photos/b.jpg")) == {
        "1": ["a.jpg", "b.jpg"]
    }
    assert len(usable(read("id,photo\n1,photos"))["1"]) == 4


def test_one_file_named_for_two_ids_goes_to_neither(read):
    plan = read("id,photo\n1,C:\\one\\photos\\a.jpg\n2,C:\\two\\photos\\a.jpg\n")
    assert usable(plan) == {"1": [], "2": []}


def test_a_name_that_fits_two_files_is_not_guessed(read, tmp_path):
    (tmp_path / "photos" / "A.jpg").touch()
    if len(list((tmp_path / "photos").iterdir())) == 4:
        pytest.skip("this file system ignores case")
    plan = read("id,photo\n1,photos/A.jpg\n2,photos/a.JPG\n")
    assert usable(plan) == {"1": ["A.jpg"], "2": []}


REHIRE = "id,photo,status,start,End date\n"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "old", ["Terminated,2015-01-01,2018-06-30", ",,01/02/2018", "Left,2015-01-01,"]
)
def test_a_rehires_old_row_does_not_end_their_new_employment(read, old, order):
    rows = [f"1,photos/a.jpg,{old}\n", "1,photos/b.jpg,Active,2022-03-01T00:00Z,\n"]
    plan = read(REHIRE + "".join(rows[::order]))
    assert (usable(plan), refusals(plan)) == ({"1": ["b.jpg"]}, {})
    assert (plan[0].ending, plan[0].expire_time, plan[0].is_active) == (None, None, True)


@pytest.mark.parametrize(
    "old",
    [
        "Terminated,,",
        "Terminated,2022-03-01,",
        "Terminated,2015-01-01,2024-01-31",
        ",,01/04/2022",  # before the new start on one reading only
        "Terminated,2015-01-01,2018-06-30\n1,,Terminated,2023-01-01,2024-01-31",
    ],
)
def test_an_active_row_that_is_not_shown_to_be_later_does_not_keep_access(read, old):
    plan = read(f"{REHIRE}1,,Active,2022-03-01,\n1,,{old}\n")
    assert plan[0].ending
    assert "rehire" in refusals(plan)[2]


def test_a_rehire_does_not_undo_a_withdrawn_consent(read):
    (person,) = read("id,consent,start\n1,withdrawn,2015-01-01\n1,,2022-03-01\n")
    assert person.ending.withdraws_consent


@pytest.mark.parametrize("status", ["Temporary layoff", "Probation failed", "Intern (completed)"])
def test_a_status_that_only_begins_like_an_active_one_is_unclear(read, status):
    assert "--ended-status" in refusals(read(f"id,status\n1,{status}\n"))[2]


@pytest.mark.parametrize(
    "text",
    [
        "id,Status,Employment status\n1,Full-time,Terminated",
        "id,Consent,Consent status\n1,form-7,Withdrawn",
        'id,Consent\n1,"No, by letter"',
        "id,End date (dd/mm/yyyy)\n1,31/01/2020",
        "id,Last day worked\n1,2020-01-31",
    ],
)
def test_any_column_of_status_consent_or_end_date_ends_access(read, text):
    assert read(text)[0].ending


@pytest.mark.parametrize(
    ("end", "is_cut"), [("4,Na", True), ("4,Name\n", False), ("4,Name,Active", False)]
)
def test_an_export_that_stops_within_a_row_seems_cut_off(tmp_path, end, is_cut):
    (tmp_path / "people.csv").write_text(f"id,name,status\n1,A,\n2,B,Left\n3,C,\n{end}")
    assert read_table(tmp_path / "people.csv").seems_cut_off == is_cut


def test_a_leaver_has_their_rows_name_for_the_report(read):
    assert read("id,name,status\n1,A,Terminated\n")[0].name == "A"


def test_a_rehire_date_cancels_only_an_end_date_before_it(read):
    back, left_again, terminated = read(
        "id,Status,Hire date,Termination date,Rehire date\n"
        "1,Active,2015-01-01,2018-06-30,2022-03-01T00:00Z\n"
        "2,Active,2015-01-01,2024-06-30,2022-03-01\n"
        "3,Terminated,2015-01-01,2018-06-30,2022-03-01\n"
    )
    assert (back.ending, back.expire_time) == (None, None)
    assert back.start_time == datetime(2022, 3, 1, tzinfo=UTC)
    assert "2024-06-30" in left_again.ending.why
    assert "Terminated" in terminated.ending.why
