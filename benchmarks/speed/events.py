"""Times events and the console's pages on a large site.

    python -m benchmarks.speed.events [--events N] [--people N] [--postgresql]

The events are spread over 80 days and 20 doors, and stored past the server. Ten million take 5 GB.
"""

import argparse
import shutil
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.speed.scale import COLLECTION, vector_client
from benchmarks.speed.sites import empty_call, median_time, site, stored
from benchmarks.tables import compared, comparisons_header, duration, in_turns, row
from faceward.replica import codec
from faceward.scoring.templates import unit
from faceward.scoring.values import Template
from faceward.v1.events_pb2 import ListEventsRequest
from faceward_storage.audit_trail import activity, audit
from faceward_storage.galleries import people, photos
from tools.testbed.browser import launch_chromium
from tools.testbed.service import raw_stub

ROUNDS, CALLS = 5, 30
DOORS, DAYS, CHUNK = 20, 80, 20_000
OUTCOMES = {
    ("MATCH", None): 0.88,
    ("NO_MATCH", None): 0.05,
    ("NO_MATCH", "NEAR_MISS"): 0.02,
    ("UNUSABLE", "BLURRED"): 0.0499,
    ("UNUSABLE", "NOT_LIVE"): 0.0001,
}
NOW = datetime.now(UTC)
ENROLLED = NOW - timedelta(days=DAYS + 1)  # Earlier events would be those of an ID's last holder.


def add_people(database, collection_id, count):
    vectors = unit(np.random.default_rng(0).standard_normal((count, 128), np.float32))
    with database.write() as write:
        records = [
            codec.with_template(
                people.PersonRecord(f"p{n}", ENROLLED, f"N{n % 977} S{n}", photo_count=1),
                Template(vector[None], vector, 0.0),
            )
            for n, vector in enumerate(vectors)
        ]
        people.add(write, collection_id, records)
        photos.add(
            write, collection_id, (photos.PhotoRecord(r.person_id, "1", 0, NOW) for r in records)
        )


def add_events(database, count, among):
    dice, outcomes = np.random.default_rng(1), list(OUTCOMES)
    for start in range(0, count, CHUNK):
        size, entries = min(CHUNK, count - start), []
        kinds = dice.choice(len(outcomes), size, p=list(OUTCOMES.values())).tolist()
        doors, persons = (dice.integers(n, size=size).tolist() for n in (DOORS, among))
        for n, (kind, door, person) in enumerate(zip(kinds, doors, persons, strict=True), start):
            decision, reason = outcomes[kind]
            known = decision == "MATCH" or reason in ("NEAR_MISS", "NOT_LIVE")
            when = NOW - timedelta(days=DAYS) * (1 - n / count)
            about = f"door-{door}", "identify", COLLECTION, f"p{person}" * known
            entries.append(audit.AuditRecord(when, *about, decision, decision, reason, "LIVE"))
        with database.note() as session:
            audit.add(session.connection, entries)
            activity.count_events(session.connection, entries)


def fill(server, people_count, events):
    with vector_client(server) as client:
        for door in range(DOORS):
            client.create_key(f"door-{door}", "door")
    server.stop()
    with stored(server, COLLECTION) as (database, collection_id):
        add_people(database, collection_id, people_count)
        add_events(database, events, people_count)
    server.start()


def first_pages(server, events):
    month_ago = NOW - timedelta(days=30)
    filters = {
        "no filter": {},
        "the last minute": {"start_time": NOW - timedelta(minutes=1)},
        "an hour a month ago": {
            "start_time": month_ago - timedelta(hours=1),
            "end_time": month_ago,
        },
        "a door": {"door": "door-3"},
        "a person": {"person_id": "p7"},
        "a decision that never occurs": {"decision": "DECISION_AMBIGUOUS"},
        "a door's attacks": {"door": "door-3", "reason": "NOT_LIVE"},
        "a person's misses at a door": {
            "person_id": "p7",
            "door": "door-3",
            "decision": "DECISION_NO_MATCH",
        },
        "a door, a decision and a time": {
            "door": "door-3",
            "decision": "DECISION_UNUSABLE",
            "end_time": month_ago,
        },
    }
    with empty_call() as nothing, raw_stub(server) as (stub, key):
        call = partial(stub.ListEvents, metadata=key)
        for name, wanted in filters.items():
            request = ListEventsRequest(filter=wanted)
            empty, ours = in_turns(
                ROUNDS,
                partial(median_time, nothing, [b""] * CALLS),
                partial(median_time, call, [request] * CALLS),
            )
            work = f"First page of {events:,} events, {name} ({len(call(request).events)} found)"
            compared(work, ours, "an empty call", empty)


def following(server):
    dice, delays = np.random.default_rng(2), []
    with server.client(COLLECTION) as client:
        events = client.events(follow=True)
        for _ in range(40):
            time.sleep(dice.uniform(0, 0.25))
            client.identify(vector=dice.normal(size=128))
            decided = time.perf_counter()
            next(events)
            delays.append(time.perf_counter() - decided)
    slowest = duration(max(delays))
    row("A followed event arrives", duration(delays), "the slowest of 40", slowest, "")


# Opens a page, perhaps types a search, and gives the seconds until the page shows that content.
SHOW = """async ([route, content, search]) => {
    const deadline = performance.now() + 60_000;
    const until = async (test) => {
        while (!test()) {
            if (performance.now() > deadline) throw new Error(`${route} never showed ${content}`);
            await new Promise((go) => setTimeout(go, 1));
        }
    };
    location.hash = "#person?id=nobody";
    await until(() => document.querySelector("h1")?.textContent === "nobody");
    let began = performance.now();
    location.hash = route;
    await until(() => document.querySelector(content));
    if (search) {
        const field = document.querySelector("input[type=search]");
        const table = document.querySelector("tbody").textContent;
        began = performance.now();
        field.value = search;
        field.dispatchEvent(new Event("input"));
        await until(() => document.querySelector("tbody")?.textContent !== table);
    }
    return (performance.now() - began) / 1000;
}"""
PAGES = {
    "Activity": ["#activity", "tbody tr", ""],
    "People": ["#people", "tbody tr", ""],
    "a search of People": ["#people", "tbody tr", "s7"],
    "a person": ["#person?id=p7", "tbody tr", ""],
    "Review": ["#review", ".heading ~ .empty", ""],
    "Doors": ["#doors", "article", ""],
    "Accuracy": ["#accuracy", ".large", ""],
    "Synthesis": ["#synthesis", ".trees", ""],
}


def console(large, small):
    with sync_playwright() as playwright:
        browser, pages = launch_chromium(playwright, shutil.which("chromium")), []
        for server in (large, small):
            pages.append(page := browser.new_page())
            page.add_init_script(f"sessionStorage.collection = '{COLLECTION}'")
            page.goto(server.client().create_sign_in_link().url)
            page.wait_for_selector("tbody tr")
        for name, arguments in PAGES.items():
            ours, base = in_turns(ROUNDS, *(partial(p.evaluate, SHOW, arguments) for p in pages))
            compared(f"Console, {name}", ours, "with 100 people and 1,000 events", base)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--postgresql", action="store_true")
    arguments = parser.parse_args()
    new_site = partial(site, arguments.postgresql, http="127.0.0.1:0")
    with new_site() as large, new_site() as small:
        fill(large, arguments.people, arguments.events)
        fill(small, 100, 1_000)
        comparisons_header()
        first_pages(large, arguments.events)
        following(large)
        console(large, small)


if __name__ == "__main__":
    main()
