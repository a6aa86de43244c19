import pytest

from faceward.batch.dialect import Dialect
from tests.batch.plans import refusals


def test_badges_are_text_and_add_up_in_order_over_cells_columns_and_rows(read):
    plan = read('Employee ID,Badge 1,Badge 2\n1,"0042, 0043",A7\n1,9;0042,\n2,none,\n3,0,\n')
    assert [person.badges for person in plan] == [["0042", "0043", "A7", "9"], [], None]


@pytest.mark.parametrize("cell", ["1.23E+11", '"1,23E+11"', "7; 1001.0", '"12,345"', "#N/A"])
def test_a_badge_that_was_taken_for_a_number_refuses_its_row(read, cell):
    plan = read(f"id,badge\n1,{cell}\n")
    assert (plan[0].is_unreadable, "badge" in refusals(plan)[2]) == (True, True)


@pytest.mark.parametrize(
    ("text", "mapped", "badges"),
    [
        ("Badge,Name\n007,A", [], None),
        ("Badge number,Card number\n007,42", [], ["42"]),
        ("Badge,Employee ID\n42,007", [], ["42"]),
        ("Badge,Employee ID\n007,42", [("id", "Badge")], None),
        ("Badge\n007", [("id", "Badge"), ("badge", "Badge")], ["007"]),
    ],
)
def test_badge_is_the_id_only_where_no_other_column_is(read, text, mapped, badges):
    (person,) = read(text, mapped=mapped)
    assert (person.person_id, person.badges) == ("007", badges)


NO_DATES = [
    *("1900-01-01", "01/01/1900", "12/30/1899", "1753-01-01 00:00:00.000", "0001-01-01T00:00:00"),
    *("1970-01-01T00:00:00Z", "Jan 1 1900 12:00AM", "0000-00-00", "00.00.0000", "00000000", "0"),
    *("19000101", "1/0/1900", "never", "n/a", ""),
]


@pytest.mark.parametrize("cell", NO_DATES)
def test_what_databases_write_for_no_date_is_blank(read, cell):
    (person,) = read(f"id,start,expiry\n1,{cell},{cell}\n", dialect=Dialect("dmy"))
    assert (person.ending, person.items, person.blanks) == (None, [], ["expiry", "start"])


@pytest.mark.parametrize("cell", ["1970-01-02", "1965-06-30", "2000-01-01"])
def test_another_old_end_date_still_ends_access(read, cell):
    assert read(f"id,expiry\n1,{cell}\n")[0].ending


def test_a_blank_is_a_column_that_no_row_of_the_id_fills(read):
    rows = "1,,,,\n2,,north,,\n2,2090-01-31,,,\n3,,,,\n3,,,,,2090-01-31\n4,,,,Sabbatical\n"
    plan = read(f"id,expiry,groups,badge,status\n{rows}")
    assert [list(p.blanks) for p in plan] == [["expiry", "groups", "badge"], ["badge"], [], []]


@pytest.mark.parametrize("cells", ["B,2090-01-31,south", "A,2080-01-31,north"])
def test_a_refused_row_with_other_groups_or_dates_leaves_the_person_as_they_are(read, cells):
    (person,) = read(f"id,name,expiry,groups\n1,A,2090-01-31,north\n1,{cells}\n")
    assert person.is_unreadable


def test_an_active_status_does_not_outweigh_an_unknown_one(read):
    assert read("id,Status,Employment status\n1,Full-time,Ausgetreten\n")[0].is_unreadable


@pytest.mark.parametrize("heading", ["name", "consent", "expiry", "status", "groups", "photo"])
@pytest.mark.parametrize("middle", [" " * 100_000, "T1:11" * 20_000], ids=["spaces", "clocks"])
def test_a_huge_cell_does_not_hold_up_the_other_rows(read, heading, middle):
    assert len(read(f"id,{heading}\n1,é{middle} x\n2,\n")) == 2


def test_a_lone_t_shuts_out_unless_the_site_says_that_it_means_true(read):
    text = "id,status\n1,T\n"
    assert read(text)[0].ending
    assert read(text, dialect=Dialect(active_words=["t"]))[0].is_active
    assert read(text, dialect=Dialect(ended_words=["t"]))[0].ending
