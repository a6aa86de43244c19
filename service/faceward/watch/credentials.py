"""Where the watcher's secrets come from, and how a URL is shown without them."""

import os
from collections.abc import Collection
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from faceward.errors import FacewardError, Reason
from faceward.settings import read_file


def secret(variable: str) -> str | None:
    """The variable's value, or the content of the file that VARIABLE_FILE names."""
    if value := os.environ.get(variable):
        return value
    if file := os.environ.get(f"{variable}_FILE"):
        return os.fsdecode(read_file(Path(file))).rstrip("\r\n")
    return None


def parse_url(text: str, what: str, schemes: Collection[str]) -> SplitResult:
    """The error never quotes the URL: in a malformed one, any part may be the password."""
    try:
        url = urlsplit(text.strip())
        # An unescaped / ? or # in a password ends the host early, and leaves the @ behind it.
        is_cut = "@" in url.path + url.query + url.fragment
        if url.scheme in schemes and url.hostname and url.port != 0 and not is_cut:
            url.hostname.encode("idna")
            return url
    except ValueError:
        pass
    forms = " or ".join(f"{scheme}://" for scheme in schemes)
    raise FacewardError(
        Reason.INVALID_SETTING,
        f"{what} must be {forms}, followed by [USER[:PASSWORD]@]HOST[:PORT][/PATH]. "
        "In a password or path, write / as %2F, ? as %3F, # as %23 and @ as %40.",
    )


def origin(url: SplitResult) -> str:
    """The scheme, host and port. Cameras and webhooks also keep secrets in paths and queries."""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
