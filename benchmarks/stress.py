"""The scenarios of tools/stress at full size, on SQLite and PostgreSQL: a Markdown table.

Each scenario asserts what must hold, and returns what it measured. It needs Linux and about 8 GB.
"""

import argparse
import contextlib
import sys
import tempfile
import traceback
from pathlib import Path

from benchmarks.tables import header, row
from tools.stress import disk, floods, kills, leaks, load, replicas
from tools.stress.rig import Site
from tools.testbed.postgresql import Cluster, find_programs

SCENARIOS = {
    scenario.__name__: (scenario, size)
    for scenario, size in (
        (kills.kills, {"count": 100}),
        (replicas.first_starts, {"count": 8}),
        (replicas.deletions_and_revocations, {"count": 50}),
        (replicas.outages, {"rounds": 3}),
        (replicas.frozen_replica, {}),
        (replicas.frozen_writer, {"count": 3}),
        (replicas.generations, {"count": 20}),
        (replicas.restore, {}),
        (disk.full_disk, {"decisions": 11_000}),
        (load.overload, {"queue": 64, "rounds": 3}),
        (load.large_frames, {"streams": 20}),
        (load.deadlines, {"queue": 64}),
        (load.silent_callers, {"count": 1_000}),
        (floods.keyless_connections, {"silent": 8_300, "sending": 1_000}),
        (floods.held_grpc_connections, {"count": 16_000}),
        (floods.keyless_calls, {"at_once": 5_000, "rounds": 3, "connections": 50}),
        (floods.long_lists, {"people": 100_000}),
        (load.endurance, {"calls": 50_000}),
        (load.doors_in_a_batch, {"calls": 400}),
        (leaks.plaintext, {"count": 300}),
        (leaks.erasure, {"count": 5_000}),
        (leaks.large_erasure, {"megabytes": 2_200}),
        (leaks.fitted_erasure, {"count": 300}),
    )
}
DATABASES = ("SQLite", "PostgreSQL")


def run(name, database):
    """The scenario's rows, and whether it held."""
    scenario, size = SCENARIOS[name]
    if database == "PostgreSQL" and scenario in (leaks.erasure, leaks.large_erasure):
        return {}, True
    if database == "PostgreSQL" and find_programs() is None:
        return {name: "skipped: not installed"}, True
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if database == "PostgreSQL" else None
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        try:
            with Site(home, cluster) as site:
                return scenario(site, **size), True
        except disk.CannotMountError as why:
            return {name: f"skipped: {why}"}, True
        except Exception:
            traceback.print_exc()
            return {name: "FAILED"}, False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    all_held = True
    names = parser.parse_args().only
    header("Measure", *DATABASES)
    for name in names:
        columns, held = zip(*(run(name, database) for database in DATABASES), strict=True)
        all_held &= all(held)
        for measure in dict.fromkeys(measure for column in columns for measure in column):
            row(measure, *(column.get(measure, "") for column in columns))
    return 0 if all_held else 1


if __name__ == "__main__":
    sys.exit(main())
