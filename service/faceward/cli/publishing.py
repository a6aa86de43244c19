"""The flags that come from a door's settings, some of which `events --follow` shares."""

import argparse
import contextlib
from collections.abc import Callable, Iterable
from dataclasses import Field, fields
from typing import TYPE_CHECKING, Any

from faceward.cli.options import Args, settings_of
from faceward.watch.door_settings import PublishSettings

if TYPE_CHECKING:
    from faceward.watch.publish.outputs import Publish


def add_flags(flags: "argparse._ActionsContainer", settings: Iterable[Field[Any]]) -> None:
    """A flag that is not given is None, so that a site file can give the setting."""
    for setting in settings:
        has_default = setting.default and not isinstance(setting.default, tuple)
        flags.add_argument(
            "--" + setting.name.replace("_", "-"),
            type=flag_type(setting),
            metavar=setting.metadata["form"],
            help=setting.metadata["about"] + f". Default: {setting.default}" * bool(has_default),
        )


def flag_type(setting: Field[Any]) -> Callable[[str], object]:
    def parse(text: str) -> object:
        try:
            return setting.metadata["parse"](text)
        except ValueError as error:  # argparse would quote the value, with any password in it
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def add_publisher_flags(parser: argparse.ArgumentParser) -> None:
    add_flags(parser.add_argument_group("publishing"), fields(PublishSettings))


def open_publishers(args: Args) -> "contextlib.AbstractContextManager[Publish]":
    """Publishes events wherever the flags say, if anywhere."""
    from faceward.watch.publish.outbox import Feed
    from faceward.watch.publish.outputs import open_outputs

    return open_outputs(PublishSettings.of(vars(args)), Feed(home=settings_of(args).home))
