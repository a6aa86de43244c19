"""Searching IDs and names. Names are stored encrypted, so their index lives in memory.

It is built by a collection's first search, and each later one brings it up to date.
"""

import re
import threading
import unicodedata
from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterable
from weakref import WeakKeyDictionary

from anyascii import anyascii

from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.text.invisible import visible
from faceward_storage import history
from faceward_storage.database import Revision, Session
from faceward_storage.galleries import people_lookup

_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
# Latin letters that are no plain letter with an accent, such as ø and ł, and letter apostrophes.
_OTHER_LATIN = re.compile("[\u00c0-\u02bf\u1e00-\u1eff]+")
_APOSTROPHE = re.compile("['`]")
_LONGEST_WORD = 64
_LAST_CHARACTER = chr(0x10FFFF)
_MOST_CHANGES_FOLLOWED = 5_000  # With more, building anew is quicker.
_MOST_CACHED_NAMES = 100_000


def words(text: str) -> list[str]:
    """Without case and accents. A text with no letter or digit is split at its spaces."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", visible(text))
        text = unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))
        text = _OTHER_LATIN.sub(lambda letters: anyascii(letters[0]), text)
    return [word[:_LONGEST_WORD] for word in _WORD.findall(text.casefold()) or text.split()]


class WordIndex:
    """An entry is a word, a space and a person's ID, so that entries sort by word and then ID."""

    def __init__(self, people: Iterable[tuple[str, str]] = ()) -> None:
        self._words = {person_id: _joined(person_id, name) for person_id, name in people}
        self._entries = sorted(
            f"{word} {person_id}"
            for person_id, text in self._words.items()
            for word in text.split()
        )

    def add(self, person_id: str, name: str) -> None:
        self._words[person_id] = _joined(person_id, name)
        for word in self._words[person_id].split():
            insort(self._entries, f"{word} {person_id}")

    def remove(self, person_id: str) -> None:
        for word in self._words.pop(person_id, "").split():
            del self._entries[bisect_left(self._entries, f"{word} {person_id}")]

    def search(self, prefixes: Collection[str], after: str, size: int) -> list[str]:
        """Entries that sort after `after`, one for each person who has all the prefixes."""
        leading = self._leading(prefixes, after)
        others = [f" {prefix}" for prefix in prefixes if prefix != leading]
        rows = self._rows(leading)
        found: list[str] = []
        for row in range(max(rows.start, bisect_right(self._entries, after)), rows.stop):
            word, _, person_id = self._entries[row].partition(" ")
            text = self._words[person_id]
            # Someone with two words that fit is listed at the first.
            if all(map(text.__contains__, others)) and text.index(f" {leading}") == text.index(
                f" {word} "
            ):
                found.append(self._entries[row])
                if len(found) == size:
                    break
        return found

    def _rows(self, prefix: str) -> range:
        entries = self._entries
        return range(bisect_left(entries, prefix), bisect_left(entries, prefix + _LAST_CHARACTER))

    def _leading(self, prefixes: Collection[str], after: str) -> str:
        """The prefix whose entries are walked: the rarest, and then the same on each later page."""
        walked = [prefix for prefix in prefixes if after.startswith(prefix)]
        return min(walked or prefixes, key=lambda prefix: (len(self._rows(prefix)), -len(prefix)))


def _joined(person_id: str, name: str) -> str:
    """A person's distinct words in order, with a space before and after each."""
    found = {*words(person_id), *words(name)}
    if (plain := _APOSTROPHE.sub("", anyascii(name))) != name:  # so OBrien and Ivan are found too
        found.update(words(plain))
    return f" {' '.join(sorted(found))} "


class _FollowingIndex:
    """One collection's WordIndex, and the revision of the database that it reflects."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.words = WordIndex()
        self.revision = Revision(0, "")

    def catch_up(self, session: Session, collection_id: str) -> None:
        if (latest := history.latest(session)) == self.revision:
            return
        changed = self._changed_ids(session, collection_id)
        if changed is None or len(changed) > _MOST_CHANGES_FOLLOWED:
            self.words = WordIndex(people_lookup.names(session, collection_id))
        else:
            for person_id in changed:
                self.words.remove(person_id)
            for person_id, name in people_lookup.names(session, collection_id, changed):
                self.words.add(person_id, name)
        self.revision = latest

    def _changed_ids(self, session: Session, collection_id: str) -> set[str] | None:
        """None if the history does not reach back to this index."""
        if not history.continues(session, self.revision):
            return None
        since = self.revision.number
        erased = (
            i for where, i in history.deletions(session, since) if i and where == collection_id
        )
        return {*erased, *people_lookup.written_since(session, collection_id, since)}


_indexes: WeakKeyDictionary[LoadedCollection, _FollowingIndex] = WeakKeyDictionary()


def search(
    replica: Replica, loaded: LoadedCollection, prefixes: Collection[str], after: str, size: int
) -> list[str]:
    """See WordIndex.search."""
    index = _indexes.setdefault(loaded, _FollowingIndex())
    with index.lock:
        if index.revision != replica.revision:
            with replica.database.read() as session:
                index.catch_up(session, loaded.record.id)
        return index.words.search(prefixes, after, size)


def names(replica: Replica, loaded: LoadedCollection, person_ids: Iterable[str]) -> dict[str, str]:
    """By ID. The name of someone who is unknown, or has none, is empty."""
    cache = loaded.directory.name_cache  # Taken before the read, so that a change discards both.
    wanted = set(person_ids)
    if unknown := [person_id for person_id in wanted if person_id not in cache]:
        with replica.database.read() as session:
            found = dict(people_lookup.names(session, loaded.record.id, unknown))
        cache.update({person_id: found.get(person_id, "") for person_id in unknown})
        if len(cache) > _MOST_CACHED_NAMES:
            loaded.directory.name_cache = {}
    return {person_id: cache[person_id] for person_id in wanted}
