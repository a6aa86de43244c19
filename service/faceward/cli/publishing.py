"""The flags --mqtt and --webhook, which `watch` and `events --follow` share."""

import argparse
import contextlib
import importlib.util
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from faceward.cli.options import Args, settings_of, text
from faceward.errors import FacewardError, Reason

if TYPE_CHECKING:
    import ssl


class Publish(Protocol):
    def __call__(self, row: Mapping[str, Any], age: float = 0) -> None:
        """Hands over a row of JSON values that is `age` seconds old. It never waits or fails."""


def add_publisher_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group("publishing")
    flags.add_argument(
        "--mqtt",
        type=text,
        metavar="URL",
        help="mqtt[s]://[USER@]HOST[:PORT][/PREFIX]; the password is in FACEWARD_MQTT_PASSWORD",
    )
    flags.add_argument(
        "--webhook",
        type=text,
        metavar="URL",
        help="gets POSTs that are signed with FACEWARD_WEBHOOK_SECRET, or webhook.secret in home",
    )
    flags.add_argument(
        "--publish-ca",
        type=Path,
        metavar="FILE",
        help="the authority of the broker's or webhook's certificate (PEM); else the system's",
    )
    flags.add_argument(
        "--publish-cert",
        type=Path,
        metavar="FILE",
        help="a client certificate and its key in one file (PEM), if they ask for one",
    )


def require_extra(what: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        message = f"{what} needs more libraries. Install them with: pip install 'faceward[watch]'"
        raise FacewardError(Reason.INVALID_SETTING, message)


@contextlib.contextmanager
def open_publishers(
    args: Args, door: str | None = None, lifetime: float | None = None
) -> Iterator[Publish]:
    """Publishes events, or given a `door` its decisions, wherever the flags say, if anywhere."""
    from faceward.watch.publish.outbox import EVENT_SECONDS, Feed, Outbox

    feed = Feed(door, lifetime or EVENT_SECONDS)
    outboxes: list[Outbox] = []

    def publish(row: Mapping[str, Any], age: float = 0) -> None:
        for outbox in outboxes:
            outbox.put(row, age)

    with contextlib.ExitStack() as stack:
        if args.webhook:
            require_extra("--webhook", "standardwebhooks")
            from faceward.watch.publish.webhook import WebhookSender

            webhook = WebhookSender(args.webhook, feed, _tls(args), settings_of(args).home)
            outboxes.append(stack.enter_context(Outbox(webhook, feed)))
        if args.mqtt:
            require_extra("--mqtt", "paho")
            from faceward.watch.publish.mqtt import MqttSender

            broker = MqttSender(args.mqtt, feed, _tls(args))
            outboxes.append(stack.enter_context(Outbox(broker, feed)))
        yield publish


def _tls(args: Args) -> "ssl.SSLContext":
    import ssl

    file = args.publish_ca
    try:
        context = ssl.create_default_context(cafile=file)
        if file := args.publish_cert:
            context.load_cert_chain(file)
    except OSError as error:
        message = f"{file} cannot be read as a PEM certificate: {error.strerror}."
        raise FacewardError(Reason.INVALID_SETTING, message) from None
    return context
