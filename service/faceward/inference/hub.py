"""Downloads from the Hugging Face hub, into its cache."""

import math
import os
import threading
import time
from http import HTTPStatus
from pathlib import Path

from faceward.inference.files import FileError, HubFile

ANSWER_SECONDS = 3.0
"""How long the hub may take over its first answer, unless HF_HUB_ETAG_TIMEOUT is set."""

RETRY_SECONDS = 10.0
DOWNLOADING = "it is still being downloaded"


def _revision_with(file: HubFile) -> str:
    """A download retries for a long time, so these short questions go first."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    chosen = "HF_HUB_ETAG_TIMEOUT" in os.environ
    seconds = hub.constants.HF_HUB_ETAG_TIMEOUT if chosen else ANSWER_SECONDS

    def sha256_at(revision: str) -> str | None:
        url = hub.hf_hub_url(file.repository, file.name, revision=revision)
        return hub.get_hf_file_metadata(url, timeout=seconds).etag

    commit, branch = file.revisions
    try:
        if sha256_at(commit) == file.sha256:
            return commit
    except HfHubHTTPError as error:
        if error.response.status_code != HTTPStatus.NOT_FOUND:
            raise
    sha256_at(branch)
    return branch


class _Download:
    """Runs on a thread of its own, so that nobody has to wait for one that stalls."""

    def __init__(self, file: HubFile) -> None:
        self.start_time = time.monotonic()
        self.end_time = math.inf
        self.outcome: Path | str = DOWNLOADING
        self.thread = threading.Thread(target=self._run, args=[file], name="hub", daemon=True)
        self.thread.start()

    def _run(self, file: HubFile) -> None:
        import huggingface_hub as hub

        try:
            revision = _revision_with(file)
            self.outcome = Path(hub.hf_hub_download(file.repository, file.name, revision=revision))
        except Exception as error:  # Its HTTP library, and so its errors, change with its version.
            self.outcome = f"the hub did not give it ({type(error).__name__})"
        self.end_time = time.monotonic()


class Hub:
    """Callers wait for at most `wait_seconds` from the start of the oldest unfinished download."""

    def __init__(self, wait_seconds: float | None) -> None:
        self._wait_seconds = wait_seconds
        self._downloads: dict[HubFile, _Download] = {}
        self._lock = threading.Lock()

    def cached(self, file: HubFile) -> Path | None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import, and by its transfer helper
        # Imported late: it is slow to load, and a site with a models folder never needs it.
        import huggingface_hub as hub

        for revision in file.revisions:
            found = hub.try_to_load_from_cache(file.repository, file.name, revision=revision)
            if isinstance(found, str):
                return Path(found)
        return None

    def path(self, file: HubFile) -> Path:
        if cached := self.cached(file):
            return cached
        with self._lock:
            now = time.monotonic()
            download = self._downloads.get(file)
            if download is None or now >= download.end_time + RETRY_SECONDS:
                download = self._downloads[file] = _Download(file)
            running = (d.start_time for d in self._downloads.values() if d.end_time > now)
            waited = now - min(running, default=now)
        download.thread.join(None if self._wait_seconds is None else self._wait_seconds - waited)
        if isinstance(outcome := download.outcome, str):
            raise FileError(outcome)
        return outcome
