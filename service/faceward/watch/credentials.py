"""Where the watcher's secrets come from, and how a URL is checked and shown without them."""

import os
from collections.abc import Collection
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from faceward.settings import read_file


def secret(file: Path | None, variable: str) -> str | None:
    """The file's content, or else the variable's, or that of the file that VARIABLE_FILE names."""
    if not file and (value := os.environ.get(variable)):
        return value
    if name := file or os.environ.get(f"{variable}_FILE"):
        return read_file(Path(name)).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
    return None


def source(text: str) -> str:
    if not text.strip():
        raise ValueError("name a camera, as in rtsp://HOST/PATH, or a video file")
    return _url(text, ("rtsp", "rtsps", "http", "https")) if "://" in text else text


def broker_url(text: str) -> str:
    """Empty means none, as does the next."""
    if text := text.strip():
        if "#" in _url(text, ("mqtts", "mqtt")):
            raise ValueError("its path begins each topic, so it cannot hold + or #")
        topic(unquote(urlsplit(text).path))
    return text


def webhook_url(text: str) -> str:
    return text.strip() and _url(text, ("https", "http"))


def topic(text: str) -> str:
    if "+" in text or "#" in text or not text.isprintable():
        raise ValueError("a topic cannot hold + or #, or a control character")
    return text.strip().strip("/")


def _url(text: str, schemes: Collection[str]) -> str:
    """The error never quotes the URL: in a malformed one, any part may be the password."""
    try:
        text.encode()
        url = urlsplit(text.strip())
        # An unescaped / ? or # in a password ends the host early, and leaves the @ behind it.
        is_cut = "@" in url.path + url.query + url.fragment
        if url.scheme in schemes and url.hostname and url.port != 0 and not is_cut:
            url.hostname.encode("idna")
            return text.strip()
    except ValueError:
        pass
    forms = " or ".join(f"{scheme}://" for scheme in schemes)
    raise ValueError(
        f"write {forms}, followed by [USER[:PASSWORD]@]HOST[:PORT][/PATH]. "
        "In a password or path, write / as %2F, ? as %3F, # as %23 and @ as %40"
    )


def origin(url: SplitResult) -> str:
    """The scheme, host and port. Cameras and webhooks also keep secrets in paths and queries."""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
