"""What a collection that requires consent refuses, and who lacks it."""

from faceward.errors import FacewardError, Reason
from faceward.replica.collection import LoadedCollection
from faceward.text import consent
from faceward_storage.galleries.entry_rights import EntryRights


def is_lacking(rights: EntryRights, reference: str) -> bool:
    return bool(rights.withdrawal_time) or not consent.is_given(reference)


def refusal(loaded: LoadedCollection, person_id: str, reference: str) -> FacewardError | None:
    """Why no face may be stored under this reference, nor the reference replace another."""
    if not loaded.record.require_consent or consent.is_given(reference):
        return None
    lack = f"{reference[:80]!r} is none" if reference else f"{person_id!r} would have none"
    return FacewardError(
        Reason.CONSENT_REQUIRED,
        f"The collection {loaded.record.name} requires consent, and {lack}. Give a yes, a date or "
        "a reference such as form-2291. To record a withdrawal, use `--withdraw-consent`.",
    )
