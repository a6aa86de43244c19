"""serve, status, backup, restore, purges and master-key."""

import contextlib
import gc
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from faceward.app.replay.report import Done, Report
from faceward.cli.options import Args, Commands, client_of, command, group, settings_of
from faceward.cli.output import FAILED, NOT_ALL, printable, show
from faceward.errors import invalid

_NOT_REPLAYED = (
    "Everyone who was erased, banned or suspended since then is back as they were. Repeat those "
    "changes before you reinstate a door's key, or restore again with --replay."
)


def register(commands: Commands) -> None:
    command(commands, "serve", serve, settings="server", reports=False)
    parser = command(commands, "status", status)
    parser.add_argument(
        "--wait", type=float, default=0, metavar="SECONDS", help="for it to be ready"
    )
    parser = command(commands, "backup", backup, settings="store")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser = command(commands, "restore", restore, settings="store")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--accept-damage", action="store_true", help="restore what can be read of a damaged backup"
    )
    parser.add_argument(
        "--replay",
        type=Path,
        metavar="AUDIT_FILE",
        help="apply the later erasures, bans and revocations in this file from `audit --out`",
    )
    parser.add_argument(
        "--accept-gaps", action="store_true", help="replay a file that lacks some changes"
    )
    purges = group(commands, "purges", "Release purges that a leap of the clock has held.")
    command(purges, "release", release_purges, settings="store")
    master_key = group(commands, "master-key", "Create or rotate the master key.")
    parser = command(master_key, "create", create_master_key, settings="")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser = command(master_key, "rotate", rotate_master_key, settings="store")
    parser.add_argument(
        "--to", type=Path, metavar="FILE", help="a new key; else one is made in place"
    )


def serve(args: Args) -> None:
    """Run the service."""
    from faceward.app.preload import preloading

    settings = settings_of(args)
    gc.disable()  # until the server has loaded its galleries
    with contextlib.suppress(SystemExit), preloading(settings) as preloaded:  # raised by a signal
        from faceward.api.server import serve

        serve(settings, preloaded)


def status(args: Args) -> int:
    """Exit with 0 only if the server is ready."""
    with client_of(args) as client:
        ready = client.is_ready(args.wait)
    sentence = f"Faceward at {client.target} is {'ready' if ready else 'not ready'}."
    show(args, {"target": client.target, "ready": ready}, sentence)
    return 0 if ready else FAILED


def backup(args: Args) -> None:
    """Copy the database to a file, while the service runs. The master key is left out."""
    from faceward.app.admin.store import database_url, master_key_file
    from faceward_storage.backup import back_up

    settings = settings_of(args)
    summary, key_file = back_up(database_url(settings), args.file), master_key_file(settings)
    row = asdict(summary) | {"backup_time": summary.backup_time.isoformat()}
    # A backup needs no key, so this command may not have been told where the server's is.
    # Nor may it be allowed to look there, which `Path.exists` raises.
    found = key_file if os.path.exists(key_file) else None  # noqa: PTH110
    show(
        args,
        {"file": args.file, **row, "master_key_included": False, "master_key_file": found},
        f"Backed up {summary.people:,} people to {args.file}. The master key is not in it: keep a "
        f"copy of {found or 'it'} somewhere else, since the backup cannot be read without it.",
    )


def restore(args: Args) -> int:
    """Fill an empty database from a backup, and revoke the API keys in it."""
    from faceward.app.admin.store import restore

    if args.accept_gaps and not args.replay:
        raise invalid("--accept-gaps needs --replay.")
    summary, report = restore(
        settings_of(args),
        args.file,
        args.replay,
        accept_damage=args.accept_damage,
        accept_gaps=args.accept_gaps,
    )
    made = summary.backup_time.isoformat(timespec="seconds")
    row = {"file": args.file, **asdict(summary), "backup_time": made, "keys_revoked": True}
    if args.json:
        show(args, row | {"replay": report and _replay_row(report)})
    else:
        for sentence in (
            f"Restored {summary.people:,} people from a backup made at {made}.",
            *(_replay_sentences(report) if report else [_NOT_REPLAYED]),
            "All API keys are revoked, and the next start writes a new admin key. `faceward key "
            "reinstate` then lets the doors' keys work again. `audit --follow` needs a new key.",
        ):
            print(printable(sentence))
    return NOT_ALL if report and report.warnings else 0


def _replay_row(report: Report) -> dict[str, Any]:
    return {
        "changes": report.changes,
        "end_time": report.end_time,
        **{done.name.lower(): report.done[done] for done in Done},
        "left": [
            each._asdict() | {"left": each.left.name, "message": each.sentence}
            for each in report.todo
        ],
        "warnings": report.warnings,
    }


def _replay_sentences(report: Report) -> list[str]:
    end = f" Nothing after {report.end_time} is known." if report.end_time else ""
    return [
        f"Replayed {report.changes:,} later changes.{end}",
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"  {done}: {report.done[done]:,}" for done in Done if report.done[done]),
        *(["Left for you:"] if report.todo else []),
        *(f"  {each.sentence}" for each in report.todo),
    ]


def release_purges(args: Args) -> None:
    """Confirm that this machine's clock is right, so that what has expired by it is erased."""
    from faceward.app.admin.store import release_purges

    last_ran = release_purges(settings_of(args))
    since = last_ran and last_ran.isoformat(timespec="seconds")
    sentence = f"Released the purges, which were held since {since}."
    show(
        args,
        {"released": bool(since), "held_since": since},
        sentence if since else "No purges are held.",
    )


def create_master_key(args: Args) -> None:
    """Write a new master key to a file, as PostgreSQL needs before the first start."""
    from faceward_storage.encryption import master_key

    master_key.create(args.file)
    show(args, {"file": args.file}, f"Wrote a master key to {args.file}. Keep a copy of it safe.")


def rotate_master_key(args: Args) -> None:
    """Wrap the data keys under a new master key. Running servers go on."""
    from faceward.app.admin.store import master_key_file, rotate_master_key

    settings = settings_of(args)
    old, new = rotate_master_key(settings, args.to), args.to or master_key_file(settings)
    earlier = "the old key" if old == new else f"the one in {old}"
    show(
        args,
        {"master_key_file": new, "old_master_key_file": old},
        f"Every start now needs the key in {new}. Earlier backups still need {earlier}.",
    )
