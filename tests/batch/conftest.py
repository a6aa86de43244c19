import pytest

from faceward.batch.columns import ColumnMapping
from faceward.batch.manifest import read_manifest
from faceward.batch.table import read_table


@pytest.fixture
def read(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.jpg", "b.jpg", "c.jpg", "é.jpg"):
        (tmp_path / "photos" / name).touch()

    def read(text, encoding="utf-8", mapped=(), dialect=None, ignored=()):
        (tmp_path / "people.csv").write_bytes(text.encode(encoding))
        return read_manifest(
            read_table(tmp_path / "people.csv", ColumnMapping(mapped, ignored)), tmp_path, dialect
        )

    return read
