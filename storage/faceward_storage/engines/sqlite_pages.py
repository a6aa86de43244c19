"""The unused space inside the pages of a SQLite file.

A b-tree page has a header, pointers to its rows, unused space, and then the rows. When SQLite
rearranges a page it leaves old bytes in the unused space, which it never reads again. The layout is
in section 1.6 of https://www.sqlite.org/fileformat.html.
"""

import functools
import os
import struct
from collections.abc import Iterator
from pathlib import Path

_PAGE_HEADER = struct.Struct(">BxxHH")  # kind, number of rows, start of the rows
# Bytes of header by kind of page. A table's interior pages hold nothing but row numbers.
_LEAVES = {0x0D: 8, 0x0A: 8}
_INDEX_INTERIOR = {0x02: 12}
_LARGEST_PAGE = 65_536


@functools.cache
def _descriptor(path: Path, _inode: int) -> int:
    """Never closed, because closing a file drops all of the process's locks on it, SQLite's too."""
    return os.open(path, os.O_RDWR)


class PageFile:
    def __init__(self, path: Path, page_size: int, *, has_pointer_maps: bool) -> None:
        self._file = _descriptor(path, path.stat().st_ino)
        self._page_size = page_size
        # Pages of a pointer map, which auto_vacuum adds, may begin as an interior page does.
        self._header_sizes = _LEAVES if has_pointer_maps else _LEAVES | _INDEX_INTERIOR

    @property
    def pages(self) -> int:
        return os.fstat(self._file).st_size // self._page_size

    def leftovers(self, pages: range) -> Iterator[tuple[int, int]]:
        """The offset and length of each unused space in these pages that is not all zeros."""
        size, offset = self._page_size, pages.start * self._page_size
        content, page_count = os.pread(self._file, len(pages) * size, offset), self.pages
        for page in range(0, len(content) - size + 1, size):
            kind, rows, rows_start = _PAGE_HEADER.unpack_from(content, page)
            # Overflow and freelist pages begin with the four bytes of a page number instead.
            if kind not in self._header_sizes or kind << 24 <= page_count:
                continue
            start, end = self._header_sizes[kind] + 2 * rows, rows_start or _LARGEST_PAGE
            if start < end <= size and not content.startswith(bytes(end - start), page + start):
                yield offset + page + start, end - start

    def clear(self, pages: range) -> None:
        """Safe only under the write lock, with the whole log copied into the file."""
        for offset, length in self.leftovers(pages):
            os.pwrite(self._file, bytes(length), offset)

    def sync(self) -> None:
        os.fsync(self._file)
