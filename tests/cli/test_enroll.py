import contextlib
import csv
import fcntl
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime
from subprocess import PIPE

import pytest

from faceward import limits
from tools.testbed.data import ORL
from tools.testbed.service import Run, metric, orl

FACES = list(orl().values())


def lay_out(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source if isinstance(source, bytes) else source.read_bytes())
    return folder


def report(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def photo_counts(client):
    return {person.person_id: person.photo_count for person in client.list_people()}


@pytest.fixture
def site(collection, cli, tmp_path):
    """A new sface collection's client, and a function that enrolls into it."""
    client = collection("sface")
    return client, lambda *arguments: cli(
        "enroll", *arguments, "--collection", client.collection, cwd=tmp_path
    )


@pytest.mark.one_database
def test_a_folder_is_enrolled_once_and_has_settled_on_return(collection, cli, tmp_path):
    client = collection("pca")
    command = ("enroll", ORL, "--collection", client.collection, "--json")
    first = cli(*command, cwd=tmp_path)
    assert (first.status, client.get_collection().settled) == (0, True)
    expected = {person: len(files) for person, files in orl(1).items()}
    assert {row["person_id"]: row["added"] for row in first.rows} == expected
    again = cli(*command, cwd=tmp_path)
    assert {row["person_id"]: row["duplicate"] for row in again.rows} == expected
    assert (again.status, photo_counts(client)) == (0, expected)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.one_database
def test_bad_files_are_reported_and_cost_nobody_their_other_photos(site, tmp_path):
    client, enroll = site
    latin = os.fsdecode(b"caf\xe9")
    files = {"=1+1/good": FACES[0][0], f"=1+1/{latin}.jpg": b"", "=1+1/huge": b""}
    files |= {"s2/good": FACES[1][0], "twin/a": FACES[1][0], "loose": b"", f"{latin}/a": b""}
    folder = lay_out(tmp_path / "in", files)
    os.truncate(folder / "=1+1/huge", limits.PHOTO_BYTES + 1)
    (folder / "s2/link").symlink_to("gone")
    os.mkfifo(folder / "s2/pipe")
    run = enroll("in")
    assert (run.status, photo_counts(client)) == (3, {"=1+1": 1, "s2": 1})
    assert "2 of 3 people" in run.out
    rows = report(tmp_path / "faceward-refusals.csv")
    assert {(row["person_id"], row["file"], row["reason"]) for row in rows} == {
        ("'=1+1", "in/=1+1/caf\\xe9.jpg", "EMPTY_FILE"),
        ("'=1+1", "in/=1+1/huge", "PICTURE_TOO_LARGE"),
        ("s2", "in/s2/link", "UNREADABLE_FILE"),
        ("s2", "in/s2/pipe", "UNREADABLE_FILE"),
        ("twin", "in/twin/a", "ALREADY_ENROLLED"),
        ("", "in/loose", "INVALID_ARGUMENT"),
        ("", "in/caf\\xe9/a", "INVALID_ARGUMENT"),
    }


@pytest.mark.one_database
def test_a_dry_run_foretells_the_guards_and_an_admin_overrides_them(site, tmp_path):
    client, enroll = site
    lay_out(tmp_path / "in", {"a.pgm": FACES[0][0], "b.pgm": FACES[0][0]})
    dry = enroll("in", "--dry-run", "--json", "--report", "r.csv")
    assert [row["reason"] for row in dry.rows] == [None, "ALREADY_ENROLLED"]
    assert (dry.status, photo_counts(client), len(report(tmp_path / "r.csv"))) == (3, {}, 1)
    real = enroll("in", "--override-guards", "--report", "r.csv")
    assert (real.status, photo_counts(client)) == (0, {"a": 1, "b": 1})
    assert report(tmp_path / "r.csv") == []


def test_a_manifest_stores_details_and_blank_cells_keep_them(site, tmp_path):
    client, enroll = site
    lay_out(tmp_path, {"a": FACES[0][0], "b": FACES[1][0], "c": FACES[2][0]})
    manifest = tmp_path / "people.csv"
    header = "ID;Photo;Name;Consent;Expiry;Desk\n"
    rows = "007;a;Zoë;form 9;2090-01-31T12:00Z\n8;b;;;2001-01-31\n9;c;;;9999-12-31\n"
    manifest.write_text(header + rows)
    first = enroll(manifest, "--json")
    assert (first.status, photo_counts(client)) == (3, {"007": 1, "9": 1})
    assert "has passed" in first.rows[1]["detail"]
    assert "not used: Desk" in first.err
    manifest.write_text(header + "007;a;;form 10;\n")
    assert enroll(manifest).status == 0
    person = client.get_person("007")
    assert (person.name, person.consent) == ("Zoë", "form 10")
    assert person.expire_time.ToDatetime(UTC) == datetime(2090, 1, 31, 12, tzinfo=UTC)
    assert client.identify(FACES[0][0]).person_id == "007"
    assert enroll(manifest, "--report", manifest).status == 1
    assert manifest.read_text().startswith(header)


@pytest.mark.one_database
def test_photos_that_fill_more_than_one_message_all_go_in(site, tmp_path):
    client, enroll = site
    folder = lay_out(tmp_path / "in", {f"s1/{n}": FACES[0][n] for n in range(3)})
    for file in (folder / "s1").iterdir():
        os.truncate(file, limits.MESSAGE_BYTES // 2)  # padding after the pixels
    (row,) = enroll(folder, "--json").rows
    assert (row["added"], row["photo_count"], photo_counts(client)) == (3, 3, {"s1": 3})


@pytest.mark.one_database
def test_failures_of_the_whole_job_exit_with_1_and_name_the_cause(cli, tmp_path):
    for arguments, saying in (
        (["."], "nobody to enroll"),
        (["gone.csv"], "cannot be read"),
        ([ORL, "--collection", "gone"], "COLLECTION_NOT_FOUND"),
        ([ORL, "--report", "gone/r.csv"], "gone/r.csv"),
    ):
        run = cli("enroll", *arguments, cwd=tmp_path)
        assert (run.status, run.out) == (1, "")
        assert saying in run.err


@contextlib.contextmanager
def unopenable(file):
    """Under a lease, another process that opens the file waits."""
    with file.open("rb") as held:
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)  # The usual SIGIO would end this process.
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield


def test_a_job_cut_short_reports_and_another_run_finishes_it(serve, tmp_path):
    server = serve(threads=1)
    with server.client("c") as client:
        client.create_collection(space="pca")
    people = [f"p{n}" for n in range(9)]
    photos = {f"{person}.pgm": FACES[0][0] for person in people}
    folder = lay_out(tmp_path / "in", {"a.jpg": b""} | photos)
    arguments = ["enroll", "in", "--collection=c", "--json", "--override-guards"]
    arguments += [f"--home={server.home}", f"--target={server.target}"]
    command = [sys.executable, "-m", "faceward", *arguments]
    for cut, status in ((lambda job: server.kill(), 1), (subprocess.Popen.terminate, 130)):
        with (
            unopenable(folder / "p5.pgm"),  # so the job cannot end before it is cut
            subprocess.Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True) as job,
        ):
            job.stdout.readline()
            cut(job)
            _, said = job.communicate(timeout=60)
        assert (job.returncode, "Run the same command again" in said) == (status, True), said
        reasons = [row["reason"] for row in report(tmp_path / "faceward-refusals.csv")]
        assert reasons == ["UNAVAILABLE", "EMPTY_FILE"]
        if server.process.poll():
            server.start()
    assert Run(*arguments, cwd=tmp_path).status == 3
    with server.client("c") as client:
        assert photo_counts(client) == dict.fromkeys(people, 1)


def test_a_sync_follows_the_staff_list_and_sends_no_photo_twice(site, server, tmp_path):
    client, enroll = site
    faces = {f"{n}.pgm": FACES[n][0] for n in range(6)}
    lay_out(tmp_path, faces | {"bad.pgm": b"no picture", "twin.pgm": FACES[0][0]})
    client.enroll("visitor", FACES[9][0])

    def run(*flags, **rows):
        lines = [f"{person_id},{cells}" for person_id, cells in rows.items()]
        (tmp_path / "staff.csv").write_text("\n".join(["ID,Photo,Surname,Status", *lines]))
        return enroll("staff.csv", *flags)

    first = {f"e{n}": f"{n}.pgm,Name {n},Active" for n in range(5)}
    first |= {"bad": "bad.pgm", "twin": "twin.pgm"}
    assert run(**first).status == 3
    sent = metric(server, "faceward_enrolled_photos_total")
    again = run("--sync", "--json", **first)
    assert {row["change"] for row in again.rows} == {"UNCHANGED"}
    assert [row["reason"] for row in again.rows[5:]] == ["NOT_A_PICTURE", "ALREADY_ENROLLED"]
    assert 0 < sent == metric(server, "faceward_enrolled_photos_total")

    second = {
        "e0": "0.pgm",
        "e1": ",Renamed",
        "e2": "gone.pgm,,Terminated",
        "e4": "",
        "e5": "5.pgm",
    }
    dry = run("--sync", "--dry-run", **second, old="gone.pgm,,Terminated")
    assert (dry.status, "add --yes" in dry.err) == (0, True)
    assert dry.out.splitlines()[:-1] == [
        "joiner    e5",
        "leaver    e2: has left",
        "leaver    e3 (Name 3): missing from the list",
        "changed   e1 (Renamed): name",
    ]
    unconfirmed = run("--sync", **second)
    assert (unconfirmed.status, "add --yes" in unconfirmed.err) == (1, True)
    assert "e5" not in photo_counts(client)
    assert run("--sync", "--yes", **second).status == 0
    matched = [client.identify(FACES[n][0]).person_id for n in (*range(6), 9)]
    assert matched == ["e0", "e1", None, None, "e4", "e5", "visitor"]
    assert client.get_person("e1").name == "Renamed"


def test_a_row_without_a_photo_enrolls_nobody_and_a_limited_key_need_not_name_its_collection(
    collection, server, tmp_path
):
    client = collection("sface")
    client.enroll("known", FACES[0][0])
    secret = client.create_key(client.collection, "enroller", client.collection).secret
    (tmp_path / "staff.csv").write_text("id,Leaving date\nknown,2020-01-31\nunknown,\n")
    run = Run("enroll", "staff.csv", cwd=tmp_path, target=server.target, api_key=secret)
    assert (run.status, f"in {client.collection}." in run.out) == (3, True)
    assert "row 3, unknown: The row names no photo" in run.err
    assert not client.identify(FACES[0][0])
