"""AES-GCM under the data keys, with each value bound to its owner."""

import functools
import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from faceward_storage.errors import DamagedError

KEY_BYTES = 32
NONCE_BYTES = 12


class Sealer:
    """Seals under one key. The `label` is not stored, and must be the same to open the value."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def seal(self, plain: bytes, label: str) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, label.encode())

    def open(self, sealed: bytes, label: str) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], label.encode())
        except (InvalidTag, ValueError, TypeError):
            raise DamagedError(
                "A stored value fails its integrity check: it was altered or is another's."
            ) from None


class Keyring:
    """The unwrapped data keys."""

    PURPOSES = ("records", "fingerprints")

    def __init__(self, records: bytes, fingerprints: bytes) -> None:
        self._fingerprints = fingerprints

        @functools.lru_cache(maxsize=1024)
        def sealer(collection_id: str) -> Sealer:
            return Sealer(hmac.digest(records, collection_id.encode(), "sha256"))

        self.sealer = sealer

    def fingerprint(self, person_id: str, content: bytes) -> str:
        """Recognises the same file for the same person, and tells nothing without the key."""
        mac = hmac.new(self._fingerprints, person_id.encode() + b"\0", "sha256")
        mac.update(content)
        return mac.hexdigest()[:32]

    def badge_fingerprint(self, person_id: str, number: str) -> str:
        return self.fingerprint(person_id, b"badge\0" + number.encode())
