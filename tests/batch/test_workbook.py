import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from faceward.batch.dates import read_expiry
from faceward.batch.manifest import read_manifest
from faceward.batch.table import read_table
from tests.support import refused


@pytest.fixture
def file(tmp_path):
    return tmp_path / "people.xlsx"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def read(book, file, **options):
    book.save(file)
    return read_manifest(read_table(file, **options), file.parent)


def rewrite(file, *replacements):
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            for old, new in replacements:
                content = content.replace(old, new)
            archive.writestr(name, content)


def test_number_and_date_cells_read_as_the_sheet_shows_them(file):
    rows = [
        ["Staff"],
        [],
        ["ID", "End date", "Active"],
        [1001.0, date(2090, 2, 1), True, "a note beside the table"],
        [7, datetime.fromisoformat("2090-02-01 17:30")],
        [42, None, False],
        [12345678901234567890],
    ]
    book = workbook(Staff=rows)
    book["Staff"]["A5"].number_format = "000"
    book["Staff"]["A6"].number_format = '"E"0000'
    *people, spoilt = read(book, file)
    assert [(person.person_id, person.row, person.expire_time) for person in people] == [
        ("1001", 4, read_expiry("2090-02-01")),
        ("007", 5, read_expiry("2090-02-01 17:30")),
        ("E0042", 6, None),
    ]
    assert [bool(person.ending) for person in people] == [False, False, True]
    assert "spoilt" in spoilt.refused[0].refusal.message


def test_a_formula_gives_its_saved_value_and_is_refused_without_one(file):
    workbook(Staff=[["id", "expiry"], ["=1+1"], [3, "=TODAY()"], [4, '=""']]).save(file)
    rewrite(
        file,
        (b"<f>1+1</f><v />", b"<f>1+1</f><v>2</v>"),
        (b"<f>1+1</f><v></v>", b"<f>1+1</f><v>2</v>"),
        (b'<c r="B4"', b'<c r="B4" t="str"'),
    )
    plan = read_manifest(read_table(file), file.parent)
    assert [(p.person_id, p.is_unreadable) for p in plan] == [
        ("2", False),
        ("3", True),
        ("4", False),
    ]
    assert "without a saved value" in plan[1].refused[0].refusal.message


def test_rows_beyond_the_stated_size_are_read(file):
    workbook(Staff=[["id", "name"], [1], [2]]).save(file)
    rewrite(file, (b'ref="A1:B3"', b'ref="A1:A1"'))
    assert len(read_table(file).rows) == 2


def test_the_sheet_with_people_is_found_and_two_are_not_guessed_between(file):
    book = workbook(Cover=[["Export"]], Staff=[["id"], ["a"]], Leavers=[["id"], ["b"]])
    with refused("INVALID_ARGUMENT", saying="--sheet"):
        read(book, file)
    assert read(book, file, sheet="Leavers")[0].person_id == "b"
    book["Leavers"].sheet_state = "hidden"
    assert read(book, file)[0].person_id == "a"


def test_a_damaged_or_old_workbook_is_refused_with_the_cause(file):
    workbook(Staff=[["id"], ["a"]]).save(file)
    file.write_bytes(file.read_bytes()[:-300])
    with refused("INVALID_ARGUMENT", saying="not a whole .xlsx"):
        read_table(file)
    file.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(100))
    with refused("INVALID_ARGUMENT", saying="old .xls"):
        read_table(file)


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        ("00000_)", "01234"),
        ("00000;\\-00000;@", "01234"),
        ("[$-409]00000", "01234"),
        ("000\\-000", "001-234"),
        ("0-00", "12-34"),
        ("0.00", "1234"),
    ],
)
def test_a_padded_id_reads_as_shown_in_each_form_of_the_format(file, number_format, shown):
    book = workbook(Staff=[["ID"], [1234]])
    book["Staff"]["A2"].number_format = number_format
    assert read(book, file)[0].person_id == shown
