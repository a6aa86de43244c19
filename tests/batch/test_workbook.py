import re
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from faceward.batch.dates import read_expiry
from faceward.batch.manifest import read_manifest
from faceward.batch.table import read_table
from tests.batch.plans import refusals
from tests.support import refused

EMPTY_VALUE = rb"<v( ?/>|></v>)"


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
    return reread(file, **options)


def rewrite(file, *replacements):
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for old, new in replacements:
            assert any(re.search(old, content) for content in parts.values()), old
            parts = {name: re.sub(old, new, content) for name, content in parts.items()}
        for name, content in parts.items():
            archive.writestr(name, content)
    return file


def reread(file, **options):
    return read_manifest(read_table(file, **options), file.parent)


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
        (rb"1\+1</f>" + EMPTY_VALUE, b"1+1</f><v>2</v>"),
        (b'<c r="B4"', b'<c r="B4" t="str"'),
    )
    plan = reread(file)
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
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("content.xml", "")
    with refused("INVALID_ARGUMENT", saying="an .ods"):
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


@pytest.mark.parametrize(("heading", "cell"), [("Status", "Left"), ("End date", date(2020, 1, 31))])
def test_a_merged_cell_holds_for_each_of_its_rows(file, heading, cell):
    book = workbook(Staff=[["ID", heading], ["a", cell], ["b"], ["c"], ["d"]])
    book["Staff"].merge_cells("B2:B4")
    assert [bool(person.ending) for person in read(book, file)] == [True, True, True, False]


def test_a_report_with_merged_titles_headings_and_columns_reads_like_a_plain_list(file):
    rows = [
        ["Staff"],
        ["ID", "Name", None, "Contract", None, "Consent", "Groups"],
        [None, None, None, "Start", "End", "Status"],
        ["a", "Zoë", None, "2020-01-31", "2090-01-31", "yes", "north", "lab"],
    ]
    book = workbook(Staff=rows)
    for cells in ("A1:H1", "A2:A3", "B2:C3", "D2:E2", "G2:H3", "B4:C4"):
        book["Staff"].merge_cells(cells)
    (a,) = read(book, file)
    assert (a.row, a.name, a.consent, a.groups) == (4, "Zoë", "yes", {"north", "lab"})
    assert a.expire_time == read_expiry("2090-01-31")


ODDLY_SAVED = {
    "rows out of order": [(rb'(<row r="2".*?</row>)(<row r="3".*?</row>)', rb"\2\1")],
    "no references": [(rb'(<c|<row) r="\w+"', rb"\1")],
    "escaped line ends": [(rb">(Zoe|b)</t>", rb">\1_x000D_</t>")],
    "an escaped sheet name": [(b'name="Staff"', b'name="R&amp;D_x0020_staff"')],
    "an empty fill": [(rb"<fill>.*?</fill>", b"<fill/>")],
    "date format 31": [(b'<xf numFmtId="14"', b'<xf numFmtId="31"')],
    "Strict Open XML": [
        (
            rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006",
            rb"purl.oclc.org/ooxml/\1",
        ),
        (rb't="n"><v>69429', b't="d"><v>2090-01-31'),
    ],
    "prefixed tags": [
        (rb"<(/?)(sheetData|row|c|v)\b", rb"<\1x:\2"),
        (b"<worksheet ", b'<worksheet xmlns:x="x" '),
    ],
    "a rule with a formula": [
        (b"</worksheet>", b'<extLst xmlns:xm="x"><xm:f>A1</xm:f></extLst></worksheet>')
    ],
}


@pytest.mark.parametrize("changes", ODDLY_SAVED.values(), ids=ODDLY_SAVED)
def test_a_workbook_reads_the_same_whichever_program_saved_it(file, changes):
    rows = [["ID", "Name", "Badge", "End date"], [7, "Zoe", 42, date(2090, 1, 31)], ["b", "B", 5]]
    book = workbook(Staff=rows)
    for cell, number_format in {"A2": "000", "C2": "00000", "D2": "mm-dd-yy"}.items():
        book["Staff"][cell].number_format = number_format
    book.save(file)
    plan = reread(rewrite(file, *changes))
    assert [(p.person_id, p.name, p.badges, p.expire_time) for p in plan] == [
        ("007", "Zoe", ["00042"], read_expiry("2090-01-31")),
        ("b", "B", ["5"], None),
    ]


@pytest.mark.parametrize("heading", ["Active", "Groups", "Consent", "End date", "Badge"])
def test_the_0_that_stands_in_for_a_formulas_value_decides_nothing(file, heading):
    workbook(Staff=[["ID", heading], ["a", "=Z1"], ["b", "=Z2"], ["c", 0]]).save(file)
    array = (b"<f>Z1", b'<f t="array" ref="B2:B3">Z1'), (b"<f>Z2</f>", b"")
    plan = reread(rewrite(file, (EMPTY_VALUE, b"<v>0</v>"), *array))
    assert [(p.is_unreadable, p.ending, p.blanks) for p in plan[:2]] == [(True, None, ())] * 2
    assert ["without a saved value" in why for why in refusals(plan).values()] == [True, True]


@pytest.mark.parametrize(
    "changes",
    [
        [(EMPTY_VALUE, b""), (b'<c r="B2"', b'<c r="B2" t="str"')],
        [(EMPTY_VALUE, b"<v>0</v>"), (rb"<calcPr.*?>", b"")],
    ],
    ids=["text without a value", "no settings for computing"],
)
def test_other_libraries_uncomputed_formulas_do_not_clear_an_end_date(file, changes):
    workbook(Staff=[["ID", "End date"], ["a", "=Z1"]]).save(file)
    assert reread(rewrite(file, *changes))[0].is_unreadable


def test_a_0_that_was_really_computed_counts(file):
    workbook(Staff=[["ID", "Active"], ["a", "=Z1"]]).save(file)
    (person,) = reread(rewrite(file, (EMPTY_VALUE, b"<v>0</v>"), (b' fullCalcOnLoad="1"', b"")))
    assert person.ending


@pytest.mark.parametrize("serial", [0, 1, 2, 25569])
def test_a_date_cell_that_means_no_date_is_blank(file, serial):
    book = workbook(Staff=[["ID", "End date"], ["a", serial]])
    book["Staff"]["B2"].number_format = "yyyy-mm-dd"
    (person,) = read(book, file)
    assert (person.ending, person.items, person.blanks) == (None, [], ["expiry"])


def test_an_error_is_not_taken_for_a_blank_and_a_picture_in_a_cell_is_named(file):
    plan = read(workbook(Staff=[["ID", "Photo", "End"], ["a", "#VALUE!"], ["b", "", "#N/A"]]), file)
    assert "picture placed in the cell" in refusals(plan)[2]
    assert ("#N/A" in refusals(plan)[3], plan[1].is_unreadable) == (True, True)


def test_a_stray_cell_far_from_the_list_is_refused_before_it_fills_the_memory(file):
    book = workbook(Staff=[["ID"], ["a"]])
    book["Staff"]["XFD5000"] = "x"
    with refused("LIMIT_EXCEEDED", saying="row 5,000 and column 16,384"):
        read(book, file)


def test_a_column_without_a_heading_is_named_by_its_letter(file):
    book = workbook(
        Staff=[["ID", "Name"], ["a", "Zoë", None, None, "Desk 4"], [*[None] * 4, "Note"]]
    )
    book["Staff"].merge_cells("B2:C2")
    book.save(file)
    assert (read_table(file).unused, len(read_table(file).rows)) == (["unnamed column E"], 1)
    book["Staff"]["AB2"] = "Terminated"
    with refused("INVALID_ARGUMENT", saying='--column "status=unnamed column AB"'):
        read(book, file)


def test_a_table_of_leavers_above_the_header_is_not_dropped(file):
    rows = [["Leavers"], ["ID"], [7], [], ["ID", "Name"], [7, "Zoë"]]
    with refused("INVALID_ARGUMENT", saying="a second table at row 3"):
        read(workbook(Staff=rows), file)
