"""The most entries of each repeated field that a request can have.

`requests.py` enforces them before it parses, and a test fails for a field that has no line here.
"""

from faceward import limits
from faceward.gallery.visit import VISIT_FRAMES

ENTRIES = {
    "Algorithm1.lambdas": limits.LAMBDAS,
    "Algorithm2.lambdas": limits.LAMBDAS,
    "Badges.numbers": limits.BADGES,
    "BatchEnrollRequest.people": limits.BATCH_PEOPLE,
    "CloseDoorsRequest.names": limits.PAGE_SIZE,
    "CreateKeyRequest.collections": limits.PAGE_SIZE,
    "CreateKeyRequest.groups": limits.GROUPS,
    "CreateKeyRequest.holidays": limits.HOLIDAYS,
    "CreateKeyRequest.hours": limits.PERIODS,
    "DeletePeopleRequest.person_ids": limits.PAGE_SIZE,
    "EnrollRequest.photos": limits.PHOTOS_PER_PERSON,
    "EnrollRequest.vectors": limits.PHOTOS_PER_PERSON,
    "Frames.photos": VISIT_FRAMES,
    "Frames.vectors": VISIT_FRAMES,
    "Groups.names": limits.GROUPS,
    "Lines.lines": limits.HOLIDAYS,
    "ListedPerson.photo_sha256": limits.PHOTOS_PER_PERSON,
    "OpenDoorsRequest.etags": limits.PAGE_SIZE,
    "OpenDoorsRequest.names": limits.PAGE_SIZE,
    "PointOnSphere.angles": limits.DIMENSION,
    "ReinstateKeysRequest.names": limits.PAGE_SIZE,
    "ReportSceneRequest.faces": 100,
    "ReportWatcherRequest.undelivered_visits": 100,
    "Rotation.pitch": limits.LAMBDAS,
    "Rotation.roll": limits.LAMBDAS,
    "Rotation.yaw": limits.LAMBDAS,
    "SyncPeopleRequest.ending_columns": 100,
    "SyncPeopleRequest.people": limits.LISTED_PEOPLE,
    "UpdatePersonRequest.leave_lists": limits.STAFF_LISTS,
    "Vector.values": limits.DIMENSION,
    "WholeFrame.others": 100,
}

LISTS_OF_PEOPLE = {"BatchEnrollRequest.people", "SyncPeopleRequest.people"}
ENTRIES_OF_A_LISTED_PERSON = 10_000
"""Replaces the limits above within one of these people, so that one row cannot fail a whole list.

The use case then applies the stated limit, and refuses that person alone.
"""
