"""A typical call of each RPC, as the client makes it and as a command, for calls.py."""

import io
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from benchmarks import scenes
from faceward import Applicant, Client
from faceward.v1.sync_pb2 import ListedPerson
from tools.testbed.service import DIMENSION, enroll_crowd, vector

PAGE = 100
UNTIMED = {
    "AddModel": "`faceward model add` spends its time on fitting, before the call",
    "FollowEvents": "it never ends",
}


class Case(NamedTuple):
    call: Callable  # takes a client
    words: Sequence = ()


class Caller(NamedTuple):
    client: Client
    secret: str


class Setting:
    """A few real faces, with a photo of this size to probe with, and a crowd of vectors."""

    def __init__(self, server, name, people, crowd, photo_size):
        self.size, self._people = crowd, people
        self.faces, self.crowd = server.client(f"{name}-faces"), server.client(f"{name}-crowd")
        self.admin_key, self.door_name = server.admin_key, f"{name}-door"
        secret = self.faces.create_key(self.door_name, "door").secret
        self.door = Caller(server.client(self.faces.collection, api_key=secret), secret)
        self.person, photos = next(iter(people.items()))
        self.photo = scenes.door_frame(photos[3].read_bytes(), photo_size)
        self.stranger = scenes.door_frame(list(people.values())[-1][0].read_bytes(), photo_size)
        self.file, self.staff_list = server.home / f"{name}.jpg", server.home / f"{name}.csv"
        self.file.write_bytes(self.photo)
        self.staff_list.write_text("id,name\n" + "".join(f"p{i},p{i}\n" for i in range(crowd)))

    def fill(self):
        """Each enrolled person leaves an audit entry, and a tenth of them an event."""
        self.faces.create_collection()
        self.faces.update_collection(keep_faces_days=1)
        known = list(self._people.items())[:-1]
        list(self.faces.enroll_many(Applicant(name, photos[:3]) for name, photos in known))
        self.faces.update_person(self.person, badges=["1"])
        self.crowd.create_collection(space="vector", dimension=DIMENSION)
        enroll_crowd(self.crowd, self.size)
        for number in range(0, self.size, 10):
            self.crowd.identify(vector=vector(f"p{number}", 1))


def _page(listing):
    return list(islice(listing, PAGE))


def _same(call, *words):
    return lambda _: Case(call, words)


def _about_faces(setting):
    admin, person, photo, file = setting.faces, setting.person, setting.photo, setting.file
    where = ("--collection", admin.collection)

    def enroll(number):
        new = f"new{number}"
        words = ("person", "add", new, file, "--override-guards", *where)
        return Case(lambda c: c.enroll(new, photo, override_guards=True), words)

    def missed():
        admin.identify(setting.stranger)
        return next(admin.events(collection=admin.collection)).event_id

    def review(_):
        event = missed()
        return Case(lambda c: c.dismiss_event(event), ("event", "dismiss", event))

    def download(number):
        words = ("person", "export", person, "--out", f"{number}.zip", *where)
        return Case(lambda c: c.download_person(person, io.BytesIO()), words)

    def get_view(number):
        words = ("door", "view", setting.door_name, "--out", f"{number}.png")
        return Case(lambda c: c.get_door_view(setting.door_name), words)

    def copy(number):
        admin.create_collection(name := f"copy{number}")
        words = ("collection", "copy", admin.collection, name)
        return Case(lambda c: list(c.copy_collection(admin.collection, name)), words)

    event = missed()
    return {
        "Identify": _same(lambda c: c.identify(photo), "identify", file, *where),
        "IdentifyStream": _same(
            lambda c: c.identify_visit([photo] * 2), "identify", "--visit", file, file, *where
        ),
        "Verify": _same(lambda c: c.verify(person, photo), "verify", person, file, *where),
        "VerifyStream": _same(
            lambda c: c.verify_visit(person, [photo] * 2),
            *("verify", person, "--visit", file, file, *where),
        ),
        "Quality": _same(lambda c: c.quality(photo), "quality", file, *where),
        "Augment": _same(lambda c: c.augment(person), "augment", person, *where),
        "GetSpanningTrees": _same(lambda c: c.spanning_trees(person)),
        "GetPerson": _same(
            lambda c: c.get_person(person, crops=True), "person", "show", person, *where
        ),
        "Verify, by badge": _same(
            lambda c: c.verify(photo=photo, badge="1"), "verify", "--badge", "1", file, *where
        ),
        "SetDoorView": _same(
            lambda c: c.set_door_view(setting.door_name, photo),
            *("door", "view", setting.door_name, file),
        ),
        "GetDoorView": get_view,
        "ExportPerson": _same(lambda c: c.export_person(person)),
        "DownloadPerson": download,
        "EstimateMisses": _same(
            lambda c: c.estimate_misses(), "collection", "misses", admin.collection
        ),
        "GetEvent": _same(lambda c: c.get_event(event), "event", "show", event),
        "ListTries": _same(lambda c: _page(c.tries()), "event", "tries", *where),
        "ReviewEvent": review,
        "CopyCollection": copy,
        "Enroll": enroll,
        "DeleteLearntPhotos": _same(lambda c: c.delete_learnt_photos(), "unlearn", "--all", *where),
    }


def _about_the_crowd(setting):
    admin = setting.crowd
    where, page = ("--collection", admin.collection), ("--limit", PAGE)
    listed = [ListedPerson(person_id=f"p{i}", name=f"p{i}") for i in range(setting.size)]
    admin.sync_people(listed)

    def enrolled(number):
        new = f"new{number}"
        return new, admin.enroll(new, vectors=[vector(new), vector(new, 1)]).photos[0].photo_id

    def batch(number):
        people = [Applicant(i, vectors=[vector(i)]) for i in (f"b{number}-{n}" for n in range(10))]
        return Case(lambda c: list(c.enroll_many(people)))

    def update(number):
        words = ("person", "update", "p1", "--name", number, *where)
        return Case(lambda c: c.update_person("p1", name=str(number)), words)

    def delete_person(number):
        new, _ = enrolled(number)
        return Case(lambda c: c.delete_person(new), ("person", "delete", new, *where))

    def rename(number):
        named = enrolled(number)[0], f"renamed{number}"
        return Case(lambda c: c.rename_person(*named), ("person", "rename", *named, *where))

    def delete_people(number):
        ids = [enrolled(f"{number}-{n}")[0] for n in range(10)]
        return Case(lambda c: c.delete_people(ids, without_consent=True))

    def delete_photo(number):
        named = enrolled(number)
        return Case(lambda c: c.delete_photo(*named), ("person", "delete-photo", *named, *where))

    return {
        "Identify, a vector": _same(lambda c: c.identify(vector=vector("p1", 1))),
        "ListPeople": _same(lambda c: _page(c.list_people()), "person", "list", *where, *page),
        "ListPeople, a search": _same(
            lambda c: _page(c.list_people("p99")), "person", "list", "--search", "p99", *where
        ),
        "ListPeople, most missed": _same(
            lambda c: _page(c.list_people(most_missed=True)), "person", "list", "--missed", *where
        ),
        "SyncPeople, all unchanged": _same(
            lambda c: c.sync_people(listed), "enroll", setting.staff_list, *where
        ),
        "ListGroups": _same(lambda c: _page(c.list_groups()), "group", "list", *where),
        "ListEvents": _same(lambda c: _page(c.events()), "events", *page),
        "PreviewAdmission": _same(lambda c: c.preview_admission(["north"])),
        "CountPeople": _same(lambda c: c.count_people()),
        "DownloadEvents": _same(
            lambda c: list(c.download_events(collection=admin.collection)),
            "events",
            "--csv",
            *where,
        ),
        "CountEvents": _same(lambda c: c.count_events()),
        "ListAuditEntries": _same(lambda c: _page(c.audit()), "audit", *page),
        "GetCollection": _same(
            lambda c: c.get_collection(), "collection", "show", admin.collection
        ),
        "BatchEnroll, ten people": batch,
        "UpdatePerson": update,
        "DeletePhoto": delete_photo,
        "RenamePerson": rename,
        "DeletePerson": delete_person,
        "DeletePeople, ten": delete_people,
        "UpdateCollection": _same(
            lambda c: c.update_collection(verify_rate=1e-4),
            *("collection", "update", admin.collection, "--verify-rate", 1e-4),
        ),
    }


def _about_the_site(setting):
    admin = setting.crowd

    def of_a_new_door(call, verb, *more, noun="key"):
        def make(number):
            name = admin.create_key(f"k{number}", "door").key.name
            return Case(lambda c: call(c, name), (noun, verb, name, *more))

        return make

    def create_key(number):
        return Case(lambda c: c.create_key(f"k{number}", "door"), ("key", "create", f"k{number}"))

    def create_collection(number):
        name = f"c{number}"
        return Case(lambda c: c.create_collection(name), ("collection", "create", name))

    def delete_collection(number):
        admin.create_collection(name := f"c{number}")
        return Case(lambda c: c.delete_collection(name), ("collection", "delete", name))

    return {
        "CreateCollection": create_collection,
        "DeleteCollection": delete_collection,
        "ListCollections": _same(lambda c: _page(c.list_collections()), "collection", "list"),
        "ListModels": _same(lambda c: _page(c.list_models()), "model", "list"),
        "CreateKey": create_key,
        "UpdateKey": of_a_new_door(
            lambda c, name: c.update_key(name, liveness=False), "update", "--liveness", "off"
        ),
        "RotateKey": of_a_new_door(lambda c, name: c.rotate_key(name), "rotate"),
        "RevokeKey": of_a_new_door(lambda c, name: c.revoke_key(name), "revoke"),
        "ResetDoor": of_a_new_door(lambda c, name: c.reset_door(name), "reset", noun="door"),
        "CloseDoors": of_a_new_door(lambda c, name: c.close_doors(name), "close", noun="door"),
        "OpenDoors": of_a_new_door(lambda c, name: c.open_doors(name), "open", noun="door"),
        "ReinstateKeys": _same(lambda c: c.reinstate_keys(), "key", "reinstate"),
        "ListKeys": _same(lambda c: _page(c.list_keys()), "key", "list"),
        "ListDoors": _same(lambda c: _page(c.list_doors()), "door", "list"),
        "GetOwnKey": _same(lambda c: c.get_own_key(), "key", "own"),
        "CreateSignInLink": _same(lambda c: c.create_sign_in_link(), "console"),
    }


def _from_a_door(setting):
    return {
        "ReportScene": _same(lambda c: c.report_scene(setting.photo, seconds=1)),
        "ReportWatcher": _same(lambda c: c.report_watcher(0.1)),
    }


def cases(setting):
    """By the RPC's name: who calls, and a function that prepares a case from a new number."""
    admin_key = setting.admin_key
    groups = (
        (Caller(setting.faces, admin_key), _about_faces(setting)),
        (setting.door, _from_a_door(setting)),
        (Caller(setting.crowd, admin_key), _about_the_crowd(setting) | _about_the_site(setting)),
    )
    return {name: (caller, make) for caller, makers in groups for name, make in makers.items()}
