"""Reading staff files, an unchanged sync, and a search of many people against one of few."""

import argparse
import csv
import functools
import tempfile
from pathlib import Path

import numpy as np
import openpyxl

from benchmarks.tables import compared, comparisons_header, in_turns, timed
from faceward import Applicant
from faceward.batch.folders import pictures_in
from faceward.batch.manifest import read_manifest
from faceward.batch.table import read_table
from faceward.demo.scratch_server import ScratchServer
from faceward.v1.people_pb2 import ListPeopleRequest
from tools.testbed.data import MODELS, SHARED
from tools.testbed.service import Run, metric, raw_stub

FEW = 100
PAGE = 50
SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aeiou"]


def made_up_names(count):
    dice = np.random.default_rng(0)
    words = ["".join(word).title() for word in dice.choice(SYLLABLES, (2 * count, 3))]
    return [f"{first} {last}" for first, last in zip(words[::2], words[1::2], strict=True)]


def write_staff_lists(folder, photos):
    rows = [("Employee ID", "Name", "Photo", "Status", "Start date", "End date", "Groups")]
    for number, (name, photo) in enumerate(zip(made_up_names(len(photos)), photos, strict=True)):
        end = "" if number % 5 else "2090-01-31"
        rows.append((f"E{number}", name, str(photo), "Active", "2020-01-31", end, "north"))
    with (folder / "staff.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "staff.xlsx")


def reading(folder, rows):
    """From the file to the plan, without photos."""
    write_staff_lists(folder, [""] * rows)
    for file in (folder / "staff.csv", folder / "staff.xlsx"):
        seconds = min(timed(read_staff_list, file) for _ in range(3))
        print(f"Reading {rows:,} rows of {file.suffix} takes {seconds:.3f} s.")


def read_staff_list(file):
    read_manifest(read_table(file), file.parent)


def syncs(server, folder, photos):
    """Each photo is a person of its own, so the guards are off, which only speeds the import up."""
    write_staff_lists(folder, photos)

    def sync(file):
        arguments = ("enroll", file, "--sync", "--override-guards")
        run = Run(*arguments, cwd=folder, home=server.home, target=server.target)
        assert run.status in (0, 3), run.err

    first = timed(sync, "staff.csv")
    sent = metric(server, "faceward_enrolled_photos_total")
    for file in ("staff.csv", "staff.xlsx"):
        again = [timed(sync, file) for _ in range(3)]
        work = f"Unchanged sync of {len(photos):,} people, {Path(file).suffix}"
        compared(work, again, "The first import", first)
    assert 0 < sent == metric(server, "faceward_enrolled_photos_total"), "a photo was sent again"


def searches(server, many):
    names, dice = made_up_names(many), np.random.default_rng(0)
    for count in (FEW, many):
        with server.client(f"c{count}") as client:
            client.create_collection(space="vector", dimension=32)
            people = (
                Applicant(f"E{n}", vectors=[dice.normal(size=32)], name=name, override_guards=True)
                for n, name in enumerate(names[:count])
            )
            assert not any(outcome.reason for outcome in client.enroll_many(people))
    first, last = names[7].split()
    queries = {
        "a whole name": names[7],
        "three letters": last[:3],
        "two initials": f"{first[0]} {last[0]}",
        "an ID's start": "E7",
        "no query": "",
    }
    with raw_stub(server) as (stub, metadata):

        def search(count, query):
            request = ListPeopleRequest(collection=f"c{count}", query=query, page_size=PAGE)
            return timed(stub.ListPeople, request, metadata=metadata)

        building = search(FEW, last), search(many, last)
        for what, query in queries.items():
            sides = (functools.partial(search, count, query) for count in (many, FEW))
            among_many, among_few = in_turns(50, *sides)
            compared(f"ListPeople among {many:,}, {what}", among_many, f"Among {FEW}", among_few)
    print(f"\nThe first search after a start builds the index, in {building[1]:.2f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--rows", type=int, default=50_000, help="rows of a large file to read")
    parser.add_argument("--staff", type=int, default=5_000, help="people to sync")
    parser.add_argument("--people", type=int, default=100_000, help="people to search")
    args = parser.parse_args()
    photos = pictures_in(args.faces.absolute() / "lfw_dev")[: args.staff]
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScratchServer(Path(scratch, "home"), models=MODELS) as server,
    ):
        for rows in (50, args.rows):
            reading(Path(scratch), rows)
        comparisons_header()
        syncs(server, Path(scratch), photos)
        searches(server, args.people)


if __name__ == "__main__":
    main()
