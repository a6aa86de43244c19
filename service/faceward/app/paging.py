"""Pages of a list. A token holds the sort key of the last item sent."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from faceward import limits
from faceward.errors import invalid
from faceward.text import checks

T = TypeVar("T")
DEFAULT_SIZE = 100
_MARK = "after:"


@dataclass(frozen=True, slots=True)
class Page:
    size: int
    after: str

    @classmethod
    def asked(cls, size: int, token: str) -> "Page":
        if size < 0:
            raise invalid("The page size is negative.")
        try:
            marked = base64.urlsafe_b64decode(token).decode() if token else _MARK
        except ValueError:
            marked = ""
        if not marked.startswith(_MARK):
            raise cls.bad_token()
        after = checks.text(marked.removeprefix(_MARK), "page token")
        return cls(min(size or DEFAULT_SIZE, limits.PAGE_SIZE), after)

    @staticmethod
    def bad_token() -> Exception:
        return invalid("The page token is not one that this list gave out.")

    def cut(self, following: Iterable[T], key: Callable[[T], str]) -> tuple[list[T], str]:
        """The page and the next token. Give it `size + 1` items, if there are so many."""
        items = list(islice(following, self.size + 1))
        if len(items) <= self.size:
            return items, ""
        return items[:-1], base64.urlsafe_b64encode((_MARK + key(items[-2])).encode()).decode()

    def of(self, everything: Iterable[T], key: Callable[[T], str]) -> tuple[list[T], str]:
        return self.cut(sorted((i for i in everything if key(i) > self.after), key=key), key)
