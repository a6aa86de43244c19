import pytest

from tests.support import refused


def report(title, pages=1, column="name", cell="A"):
    return "".join(f"{title}\nid,{column}\n100{n},{cell}\n" for n in range(pages))


@pytest.mark.parametrize("pages", [1, 2])
@pytest.mark.parametrize(
    "title",
    [
        *("Leavers", "Terminations,as of 3 Jan", "Staff and leavers", "No longer employed"),
        *("Leavers who have not returned their badge", "List of former employees"),
        *("Employee Termination Report", "Leavers (contractors excluded)", "Abgänge 2026"),
        *("Leavers,Page 1", "Leavers 2027-01-04", "Consent withdrawn"),
        *("Leavers as of 4 Jan 2027 08:00", "Leavers,04/01/2027 09:30", "Leavers,Page,1,of,3"),
        *("Report: Leavers", "Report - Terminated Employees"),
    ],
)
def test_a_report_of_leavers_needs_a_column_that_marks_them(read, title, pages):
    with refused("INVALID_ARGUMENT", saying="no column marks them"):
        read(report(title, pages))
    plan = read(report(title, pages, "status", "Left"))
    assert [bool(person.ending) for person in plan] == [True] * pages


@pytest.mark.parametrize(
    "title",
    [
        *("Terminated employees are not included in this report", "Leavers omitted"),
        *("Staff list (leavers excluded) 2027-01-04", "Does not include any leavers"),
        *("Include terminated workers,No", "Filter: Status <> Terminated", "Excl. leavers"),
        *("Staff list week ended 3 Jan 2027", "Baja California plant", "Departures hall staff"),
        *("Staff may withdraw consent at any time", "Mitarbeiter ohne Austritte"),
        *("Please tell HR about leavers", "Current staff, not leavers", "Leavers this month,3"),
        *("Leavers are on the other tab", "Terminated employees: N,Effective,2027-01-04"),
        *("Report leavers to HR", "Leavers will be removed each Friday", "Leavers: none"),
        *("Leavers:,3", "Leavers (last 30 days),3", "Terminations,YTD,4"),
    ],
)
def test_a_title_that_excludes_leavers_or_means_something_else_stops_nothing(read, title):
    assert [person.ending for person in read(report(title))] == [None]


def test_a_consent_column_marks_those_who_withdrew_but_no_other_leavers(read):
    assert read(report("Withdrawn consents", 1, "consent", "no"))[0].ending.withdraws_consent
    with refused("INVALID_ARGUMENT", saying="title in row 1"):
        read(report("Leavers", 1, "consent", "yes"))


def test_a_site_can_say_that_the_list_has_no_status(read):
    assert read(report("Leavers party helpers"), mapped=[("status", "")])[0].ending is None


def test_a_status_column_may_be_blank_while_nobody_has_left(read):
    assert read(report("Staff and leavers", 1, "name,status", "A,"))[0].ending is None
