"""Writes docs/api.md and docs/settings.md from the protos and the code.

python -m tools.reference
"""

import tempfile
from dataclasses import fields
from importlib.resources import files
from pathlib import Path

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from grpc_tools import protoc

from faceward import limits
from faceward.api import handlers  # noqa: F401 - fills METHODS
from faceward.api.entry_limits import ENTRIES
from faceward.api.methods import METHODS
from faceward.api.status import CODES
from faceward.entry.permissions import Permission
from faceward.errors import REASON_TRAILER, Reason
from faceward.settings import Settings

ROOT = Path(__file__).parent.parent
_NOTICE = "<!-- Written by `python -m tools.reference`. Change its sources, and run that. -->"
_LIMITS = {
    "PHOTO_BYTES": "Bytes in a photo",
    "MESSAGE_BYTES": "Bytes in a message",
    "VALUES": "Values in a request, all fields together",
    "LISTED_PEOPLE": "People on a staff list",
    "BATCH_PEOPLE": "People in one message of BatchEnroll",
    "PHOTO_PIXELS": "Pixels in a photo",
    "PHOTOS_PER_PERSON": "Photos of a person, stored or in one call",
    "FITTED_PHOTOS": "Photos in a collection whose space is fitted",
    "LAMBDAS": "λ values in a call",
    "FACES_PER_AUGMENT": "Faces from one Augment",
    "DIMENSION": "Dimensions of a vector",
    "ID_CHARACTERS": "Characters in a person's or a request's ID",
    "TEXT_CHARACTERS": "Characters in a name or a consent reference",
    "GROUPS": "Groups of a person or a key",
    "BADGES": "Badges of a person",
    "STAFF_LISTS": "Staff lists that name one person",
    "PERIODS": "Periods in a door's hours",
    "HOLIDAYS": "Holidays of a door",
    "OLD_SECRETS": "Old secrets of a key that still work",
    "PAGE_SIZE": "Entries on a page",
}
# Field numbers of descriptor.proto, by which source locations name what they are about.
_MESSAGE, _ENUM, _SERVICE, _MEMBER, _ONEOF = 4, 5, 6, 2, 8


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines
    )


def page(*blocks):
    return "\n\n".join([_NOTICE, *blocks]) + "\n"


def proto_files():
    """With their comments, which the generated stubs lack."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "descriptors")
        paths = [f"-I{ROOT / 'protos'}", f"-I{files('grpc_tools') / '_proto'}"]
        flags = ["--include_imports", "--include_source_info", f"--descriptor_set_out={out}"]
        if protoc.main(["protoc", *paths, *flags, "faceward/v1/service.proto"]):
            raise SystemExit("The protos do not compile.")
        compiled = FileDescriptorSet.FromString(out.read_bytes()).file
    return {Path(file.name).stem: file for file in compiled if file.package == "faceward.v1"}


def comment(file, *path):
    (place,) = (each for each in file.source_code_info.location if tuple(each.path) == path)
    return "\n\n".join(" ".join(part.split()) for part in place.leading_comments.split("\n\n"))


def link(type_name):
    name = type_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})" if type_name.startswith(".faceward.") else name


def calls(file):
    for number, method in enumerate(file.service[0].method):
        yield [
            f"`{method.name}`",
            ", ".join(sorted(METHODS[method.name].permission.roles)),
            "stream " * method.client_streaming + link(method.input_type),
            "stream " * method.server_streaming + link(method.output_type),
            comment(file, _SERVICE, 0, _MEMBER, number),
        ]


def type_of(field, message):
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = link(field.type_name) or scalar
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map from {} to {}".format(*(type_of(each, entry) for each in entry.field))
    if field.label == field.LABEL_REPEATED:
        most = ENTRIES.get(f"{message.name}.{field.name}")
        return f"repeated {name}" + (f" ≤{most:,}" if most else "")
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return name


def heading_row(name, kind, about):
    return [f'<a name="{name.lower()}"></a>**{name}**', kind, about]


def types(file):
    """A row for each message and enum, followed by a row for each of its members."""
    for at, message in enumerate(file.message_type):
        yield heading_row(message.name, "message", comment(file, _MESSAGE, at))
        for n, field in enumerate(message.field):
            about = comment(file, _MESSAGE, at, _MEMBER, n)
            if field.HasField("oneof_index") and not field.proto3_optional:
                about = f"{comment(file, _MESSAGE, at, _ONEOF, field.oneof_index)} {about}"
            yield [f"`{field.name}`", type_of(field, message), about]
    for at, enum in enumerate(file.enum_type):
        yield heading_row(enum.name, "enum", comment(file, _ENUM, at))
        for n, value in enumerate(enum.value):
            yield [f"`{value.name}`", str(value.number), comment(file, _ENUM, at, _MEMBER, n)]


def api():
    protos = proto_files()
    service = protos.pop("service")
    reasons = {}
    for reason in Reason:
        reasons.setdefault(CODES[reason].name, []).append(f"`{reason}`")
    stated = {name: value for name, value in vars(limits).items() if name.isupper()}
    return page(
        "# API reference",
        f"`faceward.v1.FacewardService`. {comment(service, _SERVICE, 0)}",
        "The protos are in [protos/](../protos/faceward/v1), and in an installed package under "
        "`faceward/v1`. The standard health service needs no key; reflection takes any key. "
        "[examples/](../examples) has a door in Python, a call with grpcurl and a Node client.",
        "## Calls",
        table(["Call", "Roles", "Request", "Response", "What it does"], calls(service)),
        f"A key's `permissions` are among: {', '.join(f'`{each.name}`' for each in Permission)}.",
        "## Reasons",
        f"A failed call has one of these in its trailer `{REASON_TRAILER}`. The same names stand "
        "in the `reason` of a decision or of a photo's outcome, where the call itself succeeds.",
        table(["Status", "Reasons"], [[code, ", ".join(each)] for code, each in reasons.items()]),
        "## Limits",
        "A request is refused whole if it has a field or an enum's value that the server does not "
        "know, or more entries than stand beside a field's type below. In a staff list or a batch, "
        "a person with too many is refused alone.",
        table(["What", "At most"], [[_LIMITS[name], f"{n:,}"] for name, n in stated.items()]),
        "## Messages",
        *(
            f"### {name}.proto\n\n{table(['Name', 'Type', 'Meaning'], types(file))}"
            for name, file in protos.items()
        ),
    )


def settings():
    def rows(user):
        for setting in fields(Settings):
            if user in setting.metadata["users"]:
                flag, default = setting.name.replace("_", "-"), setting.default
                default = "" if default is None else "off" if default is False else f"`{default}`"
                variable = f"`FACEWARD_{setting.name.upper()}`"
                yield [f"`--{flag}`", variable, default, setting.metadata["about"]]

    headings = ["Flag", "Variable", "Default", "Meaning"]
    return page(
        "# Settings",
        "A flag goes before its variable, and an empty variable counts as unset. A switch's "
        "variable takes `true` or `false`. Give secrets as variables: other users of a machine can "
        "see a command's flags.",
        "## The server",
        "For `faceward serve`.",
        table(headings, rows("server")),
        "## Clients",
        "For the commands that call a server. `faceward.Client` reads the same variables, and "
        "takes each as a keyword, such as `tls_ca=`.",
        table(headings, rows("client")),
        "## Commands that open the database",
        "For `backup`, `restore`, `key recover` and `master-key rotate`.",
        table(headings, rows("store")),
    )


PAGES = {ROOT / "docs/api.md": api, ROOT / "docs/settings.md": settings}

if __name__ == "__main__":
    for file, text in PAGES.items():
        file.write_text(text(), encoding="utf-8")
