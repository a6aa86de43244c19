"""Format 3: each cause that shuts a person out by itself, badges, hours and the doors' views."""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass
