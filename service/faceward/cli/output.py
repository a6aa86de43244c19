"""Reports go to standard output, for people or as JSON Lines. All else goes to standard error."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from faceward.cli.options import Args
from faceward.client.plain import plain as plain

FAILED = 1
NOT_ALL = 3
"""The command ran, but someone was refused or not matched."""

_ROWS_THAT_SET_WIDTHS = 1_000


def printable(value: object) -> str:
    """Users' text stays text: it cannot move the cursor or start a line."""
    if value is None or value == "" or value == []:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        return ", ".join(map(printable, value))
    return "".join(
        c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in str(value)
    )


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(row: Mapping[str, Any]) -> None:
    print(json.dumps(row, default=str), flush=True)


def show(args: Args, row: Mapping[str, Any], sentence: str = "") -> None:
    """One thing: for people as the sentence, or else field by field."""
    if args.json:
        print_json(row)
    elif sentence:
        print(printable(sentence))
    else:
        fields = dict(_flattened(row))
        width = max(map(len, fields))
        for name, value in fields.items():
            print(f"{name:<{width}}  {value}")


def _flattened(row: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for number, each in enumerate(value, start=1):
                yield f"{name} {number}", "  ".join(map(printable, each.values()))
        elif value not in (None, "", []):
            yield name, printable(value)


def show_all(args: Args, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Many things: for people as a table of these columns."""
    if args.json:
        for row in rows:
            print_json(row)
        return
    lines = ([printable(row.get(column)) for column in columns] for row in rows)
    first = [[column.upper() for column in columns], *islice(lines, _ROWS_THAT_SET_WIDTHS)]
    widths = [max(map(len, cells)) for cells in zip(*first, strict=True)]
    for line in chain(first, lines):
        print("  ".join(map(str.ljust, line, widths)).rstrip())


@contextlib.contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances it: a bar on a terminal, or else a line at each tenth."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        redirect = sys.stdout.isatty()
        with Progress(
            *columns, console=Console(stderr=True), redirect_stdout=redirect, transient=True
        ) as bar:
            task = bar.add_task(what, total=total)
            yield lambda steps: bar.advance(task, steps)
        return
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        before, done = done, done + steps
        if total >= 100 and done * 10 // total > before * 10 // total:
            tell(f"{what}: {done:,} of {total:,}")

    yield advance
