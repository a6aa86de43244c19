"""One server with ORL people enrolled, and those people as figures for a video."""

import pytest

from faceward import Applicant
from tools.testbed.clips import Figure
from tools.testbed.data import MODELS
from tools.testbed.forked import ForkedServer
from tools.testbed.service import orl

ORL_FACE_WIDTH = 72
ENROLLED = 12


class Site(ForkedServer):
    """`people` are enrolled, and `strangers` are not. `key` is a door's, with liveness off."""

    def enroll(self):
        photos = orl()
        self.people, self.strangers = list(photos)[:ENROLLED], list(photos)[ENROLLED:]
        with self.client() as admin:
            list(admin.enroll_many(Applicant(each, photos[each][:3]) for each in self.people))
            self.key = admin.create_key("front", "door", liveness=False).secret
        return self

    def figure(self, person):
        """From an enrolled photo: these tests are about following people, not recognising them."""
        return Figure.of(orl()[person][0], ORL_FACE_WIDTH)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The watcher is a client, so one database is enough."""
    with Site(tmp_path_factory.mktemp("site"), models=MODELS, staleness_seconds=60) as server:
        yield server.enroll()
