"""The console's sessions and its one-time sign-in links, of which only the hash is kept."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import bindparam, delete, insert, select

from faceward_storage import tables
from faceward_storage.database import Session

_table = tables.sessions
_GET = select(_table).where(_table.c.digest == bindparam("digest"))


@dataclass(frozen=True, slots=True)
class SignInRecord:
    digest: str
    key_digest: str
    is_link: bool
    expire_time: datetime


def get(session: Session, digest: str) -> SignInRecord | None:
    """None if it is unknown or has expired."""
    row = session.connection.execute(_GET, {"digest": digest}).one_or_none()
    return SignInRecord(**row._asdict()) if row and row.expire_time > session.now else None


def add(session: Session, record: SignInRecord) -> None:
    """Also removes those that have expired."""
    session.connection.execute(delete(_table).where(_table.c.expire_time <= session.now))
    session.connection.execute(insert(_table), asdict(record))


def remove(session: Session, digest: str) -> bool:
    """Of several transactions that remove the same record, only one is told True."""
    return bool(
        session.connection.execute(delete(_table).where(_table.c.digest == digest)).rowcount
    )
