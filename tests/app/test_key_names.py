from faceward.app.admin import keys
from faceward.entry.permissions import SERVICE, Role
from faceward_storage.callers import doors


def test_a_calibration_outlasts_a_rotation_and_does_not_pass_to_a_new_key_of_that_name(site):
    def calibrated():
        with site.replica.database.read() as session:
            return list(doors.versions(session))

    for name, role in (("admin", Role.ADMIN), ("front", Role.DOOR)):
        keys.create(site.replica, SERVICE, name, role, ())
    with site.replica.database.note() as session:
        doors.put(session, "front", b"{}", None)
    keys.rotate(site.replica, SERVICE, "front", None)
    assert calibrated() == ["front"]
    keys.revoke(site.replica, SERVICE, "front")
    keys.create(site.replica, SERVICE, "front", Role.DOOR, ())
    assert calibrated() == []
