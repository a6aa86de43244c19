from contextlib import closing

import pytest

from faceward.app.admin.store import open_database
from faceward.settings import Settings
from faceward_storage.galleries import collections, people, photos
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord


@pytest.fixture
def settings(new_store):
    return Settings(**new_store())


@pytest.fixture
def database(settings):
    """Collections `c` and `d`, each with the people `a` and `b`, who have one photo each."""
    with closing(open_database(settings, create=True)) as opened:
        with opened.write() as write:
            for name in "cd":
                record = collections.CollectionRecord(
                    name, name, "pca", "1", {}, 0.1, 0.1, write.now
                )
                collections.create(write, record)
                rows = [PersonRecord(i, write.now, "N", template=i.encode()) for i in "ab"]
                people.add(write, name, rows)
                photos.add(write, name, [PhotoRecord(i, "1", 0, write.now, b"crop") for i in "ab"])
        yield opened
