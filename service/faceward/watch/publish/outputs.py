"""Opens the outputs that the settings ask for.

A new kind of output is a `Sender`, its settings in `door_settings.py`, and a line in `_OUTPUTS`.
"""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Protocol

from faceward.client import Decision
from faceward.errors import FacewardError, Reason
from faceward.watch.door_settings import DoorSettings, PublishSettings
from faceward.watch.publish.outbox import Feed, Outbox, Sender


class Publish(Protocol):
    def __call__(self, row: Mapping[str, Any], age: float = 0) -> None:
        """Hands over a row of JSON values that is `age` seconds old. It never waits or fails."""


def require_extra(what: str, *modules: str, extra: str = "watch") -> None:
    if not all(map(importlib.util.find_spec, modules)):
        message = f"{what} needs more libraries. Install them with: pip install 'faceward[{extra}]'"
        raise FacewardError(Reason.INVALID_SETTING, message)


def _webhook(settings: PublishSettings, feed: Feed) -> Sender:
    require_extra("--webhook", "standardwebhooks")
    from faceward.watch.publish.webhook import WebhookSender

    return WebhookSender(settings, feed)


def _mqtt(settings: PublishSettings, feed: Feed) -> Sender:
    require_extra("--mqtt", "paho")
    from faceward.watch.publish.mqtt import MqttSender

    return MqttSender(settings, feed)


def _osdp(settings: DoorSettings, feed: Feed) -> Sender:
    require_extra("--osdp", "osdp", "serial", extra="osdp")
    from faceward.watch.osdp.reader import OsdpSender

    return OsdpSender(settings, feed)


_OUTPUTS: dict[str, Callable[[Any, Feed], Sender]] = {
    "mqtt": _mqtt,  # first, so that its status can say why another is not open
    "webhook": _webhook,
    "osdp": _osdp,
}
"""Each by the setting that turns it on."""

_FOR_MATCHES_ONLY = {"osdp"}


def has_outputs(settings: PublishSettings) -> bool:
    return any(getattr(settings, name, None) for name in _OUTPUTS)


@contextlib.contextmanager
def open_outputs(
    settings: PublishSettings,
    feed: Feed,
    attempt: Callable[[str, Callable[[], Sender]], Sender] = lambda _, opening: opening(),
) -> Iterator[Publish]:
    """`attempt` gets each output's name and what opens it, and may try that more than once."""
    with contextlib.ExitStack() as stack:
        outboxes = {
            name: stack.enter_context(Outbox(attempt(name, partial(opener, settings, feed)), feed))
            for name, opener in _OUTPUTS.items()
            if getattr(settings, name, None)
        }

        def publish(row: Mapping[str, Any], age: float = 0) -> None:
            for name, outbox in outboxes.items():
                if name not in _FOR_MATCHES_ONLY or row["decision"] == Decision.MATCH:
                    outbox.put(row, age)

        yield publish
