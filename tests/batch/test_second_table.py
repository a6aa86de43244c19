import pytest

from tests.support import refused

HEADER = "id,photo,name\n"
STAFF = f"{HEADER}1001,photos/a.jpg,A\n1002,photos/b.jpg,B\n"


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (f"Leavers\nID,Left on\n1001,2024-01-31\n\n{STAFF}", 3),
        (f"Name,Employee ID\nC,X-7\n{STAFF}", 2),
        (f"ID\ncarol\n\n{HEADER}alice,photos/a.jpg,A\n", 2),
        (f"Leavers\n1007,C\n\n{STAFF}", 2),
        (f"Gone\nWho,When\n1007,May\n1008,June\n{STAFF}", 3),
        (f"Gone\n1001,A\n{STAFF}", 2),
        (f"Leavers\n{HEADER}1007,photos/c.jpg,C\n\nStaff\n{STAFF}", 6),
        (f"{STAFF}\nName,ID\nA,1001\n", 5),
        (f"{STAFF}Leavers 2024\n1007,photos/c.jpg,C\n", 4),
        (f"{STAFF}\nLeavers,as of 3 Jan\n1007,photos/c.jpg,C\n", 5),
        (f"{STAFF}\nPoistuneet\n{HEADER}1007,photos/c.jpg,C\n", 6),
        (f"{STAFF}\nTerminations\n1007,photos/c.jpg,C\n", 5),
        (f"{STAFF}Leavers\n{HEADER}1007,photos/c.jpg,C\n", 4),
        (f"{STAFF}\nLeavers 2025\n1007,photos/c.jpg,C\n\nLeavers 2026\n1008,photos/c.jpg,D\n", 5),
        (f"{STAFF}Poistuneet 25\n{HEADER}1007,,C\nPoistuneet 26\n\n{HEADER}1008,,D\n", 5),
        (f"{STAFF}Leavers\n{HEADER}1007,,C\nPage 1 of 2\nLeavers\n{HEADER}1008,,D\n", 4),
        (f"{STAFF}\nLeavers,as of,3 Jan\n{HEADER}1007,photos/c.jpg,C\n", 5),
        (f"Staff\n{STAFF}Staff\nPoistuneet\n{HEADER}1007,photos/c.jpg,C\n", 7),
        (f"Staff\nLeavers this month\n{HEADER}1007,photos/c.jpg,C\n\nStaff\n{STAFF}", 7),
        (f"{STAFF}Leavers,,Page 2\n{HEADER}1007,photos/c.jpg,C\n", 4),
        ("name,id,badge\nA,1001,1\nB,1002,2\n\nLeavers,as of,3 Jan\nname,id,badge\nC,1007,3\n", 5),
        ("ID\n" + "".join(f"{n}\n" for n in range(60)) + f"\n{STAFF}", 63),
    ],
)
def test_a_second_table_stops_the_command(read, text, row):
    with refused("INVALID_ARGUMENT", saying=f"a second table at row {row}"):
        read(text)


@pytest.mark.parametrize(
    "above",
    [
        "Staff list\n2024\n",
        "Site\n1001\n",
        "Staff without leavers\nExported,2024-01-31\nTotal,1002\nActive,1001\n\n",
        "User ID,hr\nDate,2024-01-31\n",
        "ID,The staff number\nPhoto,A path\n",
        "Leavers are not listed.\n2024-01-31\n1. Keep the IDs.\n2. Ask HR.\n",
        "Person,,\n",
        "User ID,hr01\nRun on 2027-01-03\n",
    ],
)
def test_a_title_or_notes_may_stand_above_the_header(read, above):
    assert [person.person_id for person in read(above + STAFF)] == ["1001", "1002"]


def test_gaps_short_rows_and_a_repeated_header_are_no_second_table(read):
    text = f"{STAFF}1003\n{HEADER}\n1004,,Person\n\n{HEADER}1005\n"
    assert len(read(text)) == 5


@pytest.mark.parametrize(
    "below",
    [
        f"Page 1 of 2\n{HEADER}1003,photos/c.jpg,C\n",
        "1003,photos/c.jpg,C\n\nIncludes terminated employees\nConfidential\n",
    ],
)
def test_a_reports_page_numbers_and_footer_are_no_second_table(read, below):
    assert {"1001", "1002", "1003"} <= {person.person_id for person in read(STAFF + below)}


@pytest.mark.parametrize(
    "title", ["Staff list", "Excluding leavers", "Staff list,,3 Jan\nAll sites\n"]
)
def test_a_reports_page_breaks_are_no_people(read, title):
    pages = (f"{title}\n{HEADER}100{n},photos/a.jpg,A\n,,Page {n} of 3\n" for n in (1, 2, 3))
    assert [person.person_id for person in read("".join(pages))] == ["1001", "1002", "1003"]


def test_a_leavers_status_in_the_first_column_is_no_title(read):
    header = "status,id,name\n"
    plan = read(f"{header}Active,1,A\n\nTerminated,2,B\nTerminated,3,C\n{header}Active,4,D\n")
    assert [bool(person.ending) for person in plan] == [False, True, True, False]
