from datetime import UTC
from pathlib import Path

import numpy as np
import pytest

from faceward.app.admin.store import database_url
from faceward.settings import Settings
from faceward.vision.decode import decode
from faceward_storage.backup import restore
from tests.formats.sample import DRAWN_PEOPLE, EXPIRY, picture, write_master_key
from tools.testbed.service import vector


@pytest.mark.parametrize("number", [1])
def test_what_a_released_format_stored_opens_whole(serve, new_store, tmp_path, number):
    settings = new_store() | {"master_key_file": write_master_key(tmp_path / "master.key")}
    backup = Path(__file__).with_name(f"format-{number}.sqlite")
    restore(backup, database_url(Settings.load(**settings)))
    server = serve(**settings)

    with server.client("vectors") as client:
        collection, person = client.get_collection(), client.get_person("p0")
        assert (collection.people, collection.points, collection.stranger_rate) == (20, 23, 0.01)
        assert (person.name, person.consent, person.photo_count) == ("名前", "form-1", 2)
        assert person.expire_time.ToDatetime(UTC) == EXPIRY
        found = [client.identify(vector=vector(i, 5)).person_id for i in ("p0", "p7", "stranger")]
        assert found == ["p0", "p7", None]
        assert [entry.action for entry in client.audit(person_id="p3")] == ["enroll"]
    with server.client("pictures") as client:
        for n in range(DRAWN_PEOPLE):
            scores = client.identify(picture(n, 1)).scores
            assert (scores.candidate, round(scores.distance, 3)) == (f"d{n}", 0)
            crop = client.get_person(f"d{n}", crops=True).photos[1].crop
            assert np.array_equal(decode(crop), decode(picture(n, 1)))
