"""Replaying what became of one collection's people. It takes rights away, and gives none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce

from faceward.app import audit
from faceward.app.people import changes, copies, erased, erasure
from faceward.app.people.details import later
from faceward.app.replay.fates import Fate
from faceward.app.replay.report import Done, Left, Report, Todo
from faceward.app.replay.stricter import stricter
from faceward.entry import rule
from faceward.entry.permissions import SERVICE
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import effects
from faceward_storage.audit_trail.effects import PersonState, Who
from faceward_storage.database import Write
from faceward_storage.galleries import consents, entry_rights, people, photos, renaming
from faceward_storage.galleries.entry_rights import EntryRights
from faceward_storage.galleries.erased_people import ErasedPerson
from faceward_storage.galleries.people import PersonRecord


@dataclass(frozen=True, slots=True)
class PeopleReplay:
    write: Write
    replica: Replica
    loaded: LoadedCollection
    report: Report

    @property
    def _id(self) -> str:
        return self.loaded.record.id

    def apply(self, fates: Mapping[Who, Sequence[Fate]]) -> None:
        stored = people.get(self.write, self._id, {who.person_id for who in fates})
        to_erase, new_ids, traces = [], {}, list[tuple[str, ErasedPerson | None]]()
        for who, own in fates.items():
            person, last_id = stored.get(who.person_id), own[-1].person_id
            if person and effects.who(self._id, person.person_id, person.create_time) != who:
                person = None  # The ID was another's at the time of the backup.
            trace = self._trace(person, [fate.state for fate in own if fate.state])
            is_erased = any(fate.is_erased for fate in own)
            if person is None and not is_erased:
                self._todo(Left.JOINED_BARRED if trace else Left.JOINED, last_id)
            elif person and (is_erased or not self._keep(person, own)):
                to_erase.append(person.person_id)
            elif person and last_id != person.person_id:
                new_ids[person.person_id] = last_id
            for old_id, state in (each for fate in own for each in fate.former_ids):
                traces.append((old_id, self._trace(person, [state] if state else [])))
            traces.append((last_id, trace))
        if to_erase:
            gone = (stored[person_id] for person_id in to_erase)
            left = copies.held_in(self.write, self.replica, SERVICE, self.loaded, gone)
            erasure.erase_all(
                self.write, SERVICE, self.loaded, to_erase, "delete_person", copies_in=left
            )
            self.report.done[Done.PEOPLE_ERASED] += len(to_erase)
        self._rename(new_ids)
        self._bar([(person_id, trace) for person_id, trace in traces if trace])

    def warn_of(self, lost: Mapping[Who, Sequence[Fate]]) -> None:
        """The doors may have moved to a copy of this collection, which the backup does not hold."""
        barred = {
            fate.person_id
            for own in lost.values()
            for fate in own
            if fate.is_erased
            or (fate.state and rule.is_shut_out(_rights(fate.state), self.write.now))
        }
        for person_id, person in people.get(self.write, self._id, sorted(barred)).items():
            if not rule.is_shut_out(person.rights, self.write.now):
                self._todo(Left.BARRED_ELSEWHERE, person_id)

    def _todo(self, left: Left, person_id: str) -> None:
        self.report.todo.append(Todo(left, self.loaded.record.name, person_id))

    def _trace(
        self, person: PersonRecord | None, states: Sequence[PersonState]
    ) -> ErasedPerson | None:
        """What their ID is held to, should it be left without them."""
        if not states:
            return erased.trace_of(self.write, person) if person else None
        last = PersonRecord("", self.write.now, rights=reduce(stricter, map(_rights, states)))
        trace = erased.trace_of(self.write, last)
        withdrawn = consents.joined(*(each.withdrawn_consent for each in states))
        return trace and trace._replace(withdrawn_consent=withdrawn)

    def _keep(self, person: PersonRecord, own: Sequence[Fate]) -> bool:
        """Restricts the person and erases photos. False if they have to be erased instead."""
        if person.damaged:
            self._todo(Left.DAMAGED, person.person_id)
            return not any(fate.erased_photos for fate in own)
        stored = photos.of(self.write, self._id, [person.person_id])[person.person_id]
        gone = {photo for fate in own for photo in fate.erased_photos}
        kept = [p for p in stored if p.photo_id not in gone]
        if len(kept) < len(stored) and all(photo.learnt for photo in kept):
            self._todo(Left.NO_PHOTO, own[-1].person_id)
            return False
        if any(self._withdrew_another_consent(person, fate) for fate in own):
            # Kept, they would come back with that very consent, which would look like a new one.
            is_banned = any(fate.state and _rights(fate.state).is_banned for fate in own)
            self._todo(
                Left.BANNED_OTHER_CONSENT if is_banned else Left.OTHER_CONSENT, own[-1].person_id
            )
            if not is_banned:
                return False
        person = self._restrict(person, own)
        if count := len(stored) - len(kept):
            erasure.keep_photos(self.write, self.loaded, person, stored, {p.photo_id for p in kept})
            self._record("delete_photo", person.person_id, f"{count} erased")
            self.report.done[Done.PHOTOS_ERASED] += count
        return True

    def _withdrew_another_consent(self, person: PersonRecord, fate: Fate) -> bool:
        held = consents.fingerprints(self.write, fate.person_id, person.all_consents)
        withdrawn = fate.state.withdrawn_consent if fate.state else None
        return not set((withdrawn or "").splitlines()) <= set(held.splitlines())

    def _restrict(self, person: PersonRecord, own: Sequence[Fate]) -> PersonRecord:
        after, fingerprint = person, self.write.keyring.badge_fingerprint
        purge_times, is_behind = [], False
        for fate in own:
            if (state := fate.state) is None:
                continue
            rights = stricter(after.rights, _rights(state))
            if fate.withdrawal and not rights.withdrawal_time:
                # They consented again, but the consent in the backup is one that they withdrew.
                then = _rights(fate.withdrawal)
                rights = replace(
                    rights,
                    withdrawal_time=then.withdrawal_time,
                    withdrawal_list=then.withdrawal_list,
                )
            badges = (
                b for b in after.badges if fingerprint(fate.person_id, b.number) in state.badges
            )
            after = replace(after, rights=rights, badges=tuple(badges))
            purge_times.append(
                datetime.fromisoformat(state.purge_time) if state.purge_time else None
            )
            purge_times += [] if fate.is_certain else [person.purge_time]
            is_behind |= rights != _rights(state) or len(after.badge_numbers) < len(state.badges)
        if not purge_times:
            return person
        # An expiry that was put off still ends their access here, but does not erase them.
        after = replace(after, purge_time=reduce(later, purge_times))
        if is_behind:
            self._todo(Left.RIGHTS_GIVEN, own[-1].person_id)
        # Even if nothing changed, so that a later replay finds where the branches were joined.
        people.note_state(self.write, self._id, after)
        if after != person:
            people.replace(self.write, self._id, [after])
        if outcome := changes.described(person, after):
            self._record("update_person", person.person_id, outcome)
            self.report.done[Done.PEOPLE_RESTRICTED] += 1
        return after

    def _rename(self, new_ids: dict[str, str]) -> None:
        """Each in their turn, as their new ID comes free."""
        while new_ids:
            stored = people.get(self.write, self._id, {*new_ids, *new_ids.values()})
            free = {new: old for old, new in new_ids.items() if new not in stored}
            free = {new: old for new, old in free.items() if not stored[old].damaged}
            if not free:
                break
            for new, old in free.items():
                renaming.rename(self.write, self._id, stored[old], new_ids.pop(old))
                self._record("rename_person", old, f"to {new}")
                self._record("rename_person", new, f"from {old}")
            erasure.photos_erased(self.write, self.loaded)
            self.report.done[Done.PEOPLE_RENAMED] += len(free)
        for person in people.get(self.write, self._id, new_ids).values():
            if not person.damaged:  # A door would be told an ID that is no longer theirs.
                rights = replace(person.rights, suspension_time=self.write.now)
                people.replace(self.write, self._id, [replace(person, rights=rights)])
                self._record("update_person", person.person_id, "changed status: suspended")
                self._todo(Left.NOT_RENAMED, person.person_id)

    def _bar(self, traces: Sequence[tuple[str, ErasedPerson]]) -> None:
        """So that no import enrolls someone who was shut out as a newcomer."""
        held = people.get(self.write, self._id, {person_id for person_id, _ in traces})
        barred: dict[str, ErasedPerson] = {}
        for person_id, trace in traces:
            if person_id not in held:
                barred[person_id] = trace.joined(barred.get(person_id))
        erased.hold_to(self.write, self._id, barred)
        self.report.done[Done.IDS_BARRED] += len(barred)

    def _record(self, action: str, person_id: str, outcome: str) -> None:
        audit.record(self.write, SERVICE, action, self.loaded.record.name, person_id, outcome)


def _rights(state: PersonState) -> EntryRights:
    return entry_rights.from_json(state.rights)
