"""A model that is loaded on first use, and tried again in the background if that fails."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from faceward.errors import FacewardError, Reason

log = logging.getLogger(__name__)
Model = TypeVar("Model")

RETRY_SECONDS = 1.0


class LazyModel(Generic[Model]):
    """After a failure, a use is refused at once and starts another try in the background.

    So a file that arrives later needs no restart, and a model that is never used is never sought.
    """

    def __init__(self, build: Callable[[], Model]) -> None:
        self._build = build
        self._model: Model | None = None
        self._failure: str | None = None
        self._next_try = 0.0
        self._trying = threading.Lock()

    def get(self) -> Model:
        """Waits for the first try only."""
        if self._model is None and self._failure is None:
            with self._trying:
                if self._model is None and self._failure is None:
                    self._try()
        if self._model is None:
            self._try_in_background()
            raise FacewardError(Reason.MODELS_UNAVAILABLE, str(self._failure))
        return self._model

    def problem(self) -> str | None:
        """Why the model is known to be unavailable. Never waits, but starts a try if one is due."""
        if self._model is None:
            self._try_in_background()
        return self._failure if self._model is None else None

    def _try(self) -> None:
        try:
            self._model = self._build()
        except FacewardError as error:
            self._failure = error.message
        except Exception as error:
            if self._failure is None:
                log.exception("a model cannot be loaded")
            self._failure = f"A model cannot be loaded ({type(error).__name__}); see the log."
        self._next_try = time.monotonic() + RETRY_SECONDS

    def _try_in_background(self) -> None:
        def try_and_release() -> None:
            try:
                if self._model is None:
                    self._try()
            finally:
                self._trying.release()

        if time.monotonic() >= self._next_try and self._trying.acquire(blocking=False):
            threading.Thread(target=try_and_release, name="models", daemon=True).start()
