"""What can be found in the files: nothing in the clear, and nothing of a deleted person."""

import base64
import contextlib
import itertools
import random
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict

import numpy as np
import psycopg
from sqlalchemy import select

from faceward import Applicant
from faceward.replica import codec
from faceward_storage import backup, tables
from faceward_storage.encryption import master_key
from faceward_storage.galleries import collections, people, photos
from tools.stress.ledger import Ledger
from tools.stress.rig import PATIENCE, picture, refusal_of, seconds_for, seconds_until
from tools.testbed.service import eventually, metrics_text, vector

PIECE = 16  # bytes; enough never to occur by chance


def _found(pieces, content):
    """Which of many pieces occur, in one pass over the content."""
    starts, found = np.frombuffer(b"".join(piece[:8] for piece in pieces), np.uint64), set()
    for shift in range(min(8, len(content) // 8)):
        words = np.frombuffer(content, np.uint64, (len(content) - shift) // 8, shift)
        for place in np.flatnonzero(np.isin(words, starts)) * 8 + shift:
            found.add(content[place : place + PIECE])
    return found & set(pieces)


def _content(files):
    """Files come and go under a running database."""
    parts = []
    for file in files:
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            parts.append(file.read_bytes())
    return b"".join(parts)


def _spellings(secret):
    """Pieces from its start and middle, raw and as text would carry them."""
    for part in (secret, secret[len(secret) // 6 * 3 :]):
        for spelled in (part, part.hex().encode(), base64.b64encode(part), repr(part).encode()[2:]):
            if len(set(spelled[:PIECE])) >= 8 and len(spelled) >= PIECE:
                yield spelled[:PIECE]


def _plaintexts(site):
    with site.stored() as (session, records):
        yield from master_key.unwrap(session.connection, site.key_file).values()
        for record in records.values():
            for person in people.page(session, record.id):
                yield person.template
                found = photos.of(session, record.id, [person.person_id], crops=True)
                yield from (photo.crop for photo in found[person.person_id] if photo.crop)
            if arrays := collections.read_generation(session, record):
                yield max(codec.unpack_arrays(arrays).values(), key=np.size).tobytes()
    yield from master_key.read(site.key_file)


def _database_files(site):
    if site.cluster is None:
        return list(site.home.glob("faceward.db*"))
    with psycopg.connect(site.url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        own = "SELECT oid FROM pg_database WHERE datname = current_database()"
        ((number,),) = connection.execute(own)
    data = site.cluster.data
    return [*data.glob(f"base/{number}/*"), *data.glob("pg_wal/*"), site.cluster.folder / "log"]


def plaintext(site, count):
    server = site.start()
    client, fitted = site.crowd(server, count=count), site.client(server, "fitted")
    name, consent = "holder of badge 0042, west wing", "consent form 2031/77-B4, signed"
    control = "badge-0042-is-an-id"  # IDs are not sealed, so the search must find this one
    client.enroll(control, vectors=[vector(control)], name=name, consent=consent)
    fitted.create_collection(space="pca")
    Ledger("fitted", pictures=True).batch(fitted, count)
    fitted.wait_until_settled()
    door = client.create_key("door", "door").secret
    assert site.client(server, api_key=door).identify(vector=vector("p1"))
    fitted.identify(picture("s1"))
    # Refusals are logged, and are where input would be quoted.
    assert refusal_of(site.client(server, api_key=door).delete_person, "p1")
    assert refusal_of(site.client(server, api_key=door + "x").identify, vector=vector("p1"))
    assert refusal_of(client.enroll, "twin", vectors=[vector("p1")], name=name)
    assert refusal_of(client.enroll, "photo", picture("s1"), name=name)
    backup.back_up(site.url, site.home / "backup")

    sent = [vector(f"p{number}") for number in range(count)]
    secrets = [
        *_plaintexts(site),
        *(each.encode() for each in (name, consent, door, server.admin_key)),
        *(each.astype(kind).tobytes() for each in sent for kind in ("<f4", "<f8")),
        *(picture(f"s{number}") for number in range(count)),
    ]
    pieces = list({piece for secret in secrets for piece in _spellings(secret)})
    marker = control.encode()[:PIECE]
    stores = [_content(_database_files(site)), _content([site.home / "backup"])]
    texts = [server.log.read_bytes(), metrics_text(server).encode()]
    for content in stores:
        assert _found([*pieces, marker], content) == {marker}
    for content in texts:
        assert not _found([*pieces, marker], content)
    megabytes = sum(map(len, stores + texts)) / 1e6
    return {
        "Plaintexts sought in files, backup, log and metrics": f"{len(secrets):,}, none found "
        f"in {megabytes:,.0f} MB"
    }


def _sealed(site):
    """The start of each stored value, with its nonce, by person ID. None stands for the bases."""
    pieces = defaultdict(set)
    with site.stored() as (session, _):
        for table in (tables.people, tables.photos, tables.generations):
            for row in session.connection.execute(select(table)).mappings():
                values = (row[name] for name in row if name.startswith("sealed_") and row[name])
                pieces[row.get("person_id")] |= {value[:PIECE] for value in values}
    return pieces


def _left(site, pieces):
    """Read by another process, since closing a file drops all of this one's locks on it."""
    read = "import sys; [sys.stdout.buffer.write(open(f, 'rb').read()) for f in sys.argv[1:]]"
    command = [sys.executable, "-S", "-c", read, *_database_files(site)]
    return _found(list(pieces), subprocess.run(command, capture_output=True, check=True).stdout)


def erasure(site, count):
    """On SQLite. Rows of many sizes grow and move between pages before some are deleted."""
    chance, server = random.Random(0), site.start()
    client, ever = site.crowd(server, count=0), defaultdict(set)
    # Strays are rare, so one group after another grows until there are some.
    for group, turn in itertools.product(range(10), range(8)):
        person_ids = [f"p{group}-{number}" for number in range(count)]
        applicants = [
            Applicant(
                person_id,
                vectors=[vector(person_id, 2 * turn + n) for n in range(chance.randint(1, 2))],
                name="x" * chance.randrange(200),
                override_guards=True,
            )
            for person_id in (chance.sample(person_ids, count // 3) if turn else person_ids)
        ]
        assert not any(outcome.reason for outcome in client.enroll_many(applicants))
        current = _sealed(site)
        for person_id, pieces in current.items():
            ever[person_id] |= pieces
        with contextlib.closing(sqlite3.connect(site.file)) as connection:
            busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        strays = _left(site, set().union(*ever.values()).difference(*current.values()))
        hard = [person_id for person_id in person_ids if ever[person_id] & strays]
        if hard and not busy:
            break

    assert hard, "no row left a stray copy, so this shows nothing"
    for person_id in hard:
        client.delete_person(person_id)
    theirs = set().union(*(ever[person_id] for person_id in hard))
    megabytes = site.file.stat().st_size / 1e6
    server.kill()  # what is left to do must survive a restart
    server.start()
    took = seconds_until(lambda: not _left(site, theirs))

    assert client.is_ready(PATIENCE)
    watched = next(person_id for person_id in person_ids if person_id not in hard)
    with contextlib.closing(sqlite3.connect(site.file, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM people").fetchall()
        client.delete_person(watched)
        assert not client.identify(vector=vector(watched))
        assert _left(site, ever[watched])
        reader.execute("ROLLBACK")
        released = seconds_until(lambda: not _left(site, ever[watched]))
    return {
        "People whose rows had left stray copies in the file": f"{len(hard)} of {len(current):,}",
        "These are gone too, after their deletion and a SIGKILL": f"{took:.1f} s from the start, "
        f"in a file of {megabytes:.0f} MB",
        "With a reader open, bytes go after it closes": f"{released:.1f} s",
    }


def large_erasure(site, megabytes):
    """On SQLite. Keys are revoked one after another for as long as a deletion's sweep runs."""
    server = site.start()
    client, waits = site.crowd(server), []
    with contextlib.closing(sqlite3.connect(site.file, isolation_level=None, timeout=60)) as filler:
        filler.execute("CREATE TABLE filler (content)")
        for _ in range(megabytes):
            filler.execute(
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 750) "
                "INSERT INTO filler SELECT randomblob(1300) FROM n"
            )
        theirs, started = _sealed(site)["p0"], time.monotonic()
        client.delete_person("p0")
        while not waits or filler.execute("PRAGMA user_version").fetchone()[0]:
            assert time.monotonic() - started < 10 * PATIENCE
            client.create_key("door", "door")
            waits.append(seconds_for(client.revoke_key, "door"))
        took = time.monotonic() - started
        assert filler.execute("PRAGMA quick_check").fetchone() == ("ok",)
    assert not _left(site, theirs)
    size = f"{site.file.stat().st_size / 1e9:.1f} GB"
    return {
        f"The sweep after a deletion from a file of {size} takes": f"{took:.1f} s",
        "The slowest revocation during it": f"{max(waits):.2f} s, of {len(waits):,}",
    }


def fitted_erasure(site, count):
    server = site.start()
    client, ledger = site.client(server, "fitted"), Ledger("fitted", pictures=True)
    client.create_collection(space="pca")
    ledger.batch(client, count)
    client.wait_until_settled()
    sealed = _sealed(site)
    ledger.delete(client, "s0")
    assert client.identify(picture("s0")).person_id != "s0"
    took = seconds_for(client.wait_until_settled)
    # Every other person's filter, too, was made with them in view.
    replaced = set().union(*sealed.values()).difference(*_sealed(site).values())
    assert len(replaced) == len(sealed[None]) + len(sealed["s0"]) + count - 1
    if site.cluster is None:
        eventually(lambda: not _left(site, replaced), PATIENCE)

    client.create_collection("never", space="pca")
    others = [
        Applicant(f"s{n}", [picture(f"s{n}", shot) for shot in range(3)], override_guards=True)
        for n in range(1, count)
    ]
    assert not any(each.reason for each in site.client(server, "never").enroll_many(others))
    client.wait_until_settled("never")
    with site.stored() as (session, records):
        after, never = (
            codec.unpack_arrays(collections.read_generation(session, records[name]))
            for name in ("fitted", "never")
        )
    for name in never:
        np.testing.assert_allclose(after[name], never[name], atol=1e-5)
    return {f"A `pca` basis of {count:,} people is as if one had never been in it": f"{took:.1f} s"}
