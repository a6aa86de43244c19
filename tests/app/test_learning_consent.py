"""A door's frame is learnt only with consent, as it stands when the frame is stored."""

import pytest

from faceward.app.admin import collections
from faceward.app.recognition import learning
from faceward.entry.permissions import SERVICE
from faceward.gallery.learning import change_for
from tools.testbed.service import orl


@pytest.mark.parametrize(
    ("details", "photos"),
    [({"consent": "form-1"}, 2), ({}, 1), ({"consent_withdrawn": True}, 1)],
)
def test_a_waiting_frame_is_learnt_only_with_consent(site, monkeypatch, details, photos):
    monkeypatch.setattr(learning.quality, "fit_to_enroll", lambda _: True)  # ORL's faces are small.
    site.add_sface_collections("faces")
    files = {i: [each.read_bytes() for each in own] for i, own in list(orl().items())[:3]}
    site.enroll("faces", {person_id: own[:1] for person_id, own in files.items()})
    settings = collections.Update(learn=True, require_consent=True)
    loaded = collections.update(site.replica, SERVICE, "faces", settings)
    recognition = site.service.recognition
    frames = ((i, recognition.read(SERVICE, "faces", f)[1]) for i in files for f in files[i])
    person_id, frame = next((i, f) for i, f in frames if change_for(loaded.gallery, i, f.probe))
    recognition.learning.offer(SERVICE, loaded, person_id, frame)
    site.update("faces", person_id, **details)
    recognition.learning.learn()
    assert site.people("faces")[person_id].photo_count == photos
