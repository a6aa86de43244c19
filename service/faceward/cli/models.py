"""model add, list and fetch."""

from pathlib import Path

from faceward.cli.options import (
    Args,
    Commands,
    add_setting,
    client_of,
    command,
    group,
    settings_of,
    text,
)
from faceward.cli.output import FAILED, plain, show, show_all, tell
from faceward.errors import FacewardError


def register(commands: Commands) -> None:
    model = group(
        commands, "model", "Add your own embedder, list embedders, and fetch model files."
    )
    parser = command(model, "add", add_model)
    add = parser.add_argument
    add("name", type=text, metavar="NAME", help="the new face space")
    add("file", type=Path, metavar="FILE.onnx")
    add("--faces", type=Path, required=True, metavar="FOLDER", help="one subfolder per person")
    add_setting(parser, "models")
    about = "how the model takes its picture; by default the usual ways are tried"
    add = parser.add_argument_group(about).add_argument
    add("--channels", type=str.lower, choices=("rgb", "bgr"))
    add("--mean", type=float, help="subtracted from each pixel, which is from 0 to 255")
    add("--scale", type=float, help="divides the result")
    command(model, "list", list_models)
    parser = command(model, "fetch", fetch, settings="")
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="FOLDER", help="default: FACEWARD_MODELS")
    add("--accept-license", action="store_true", help="also ArcFace, for non-commercial research")
    add_setting(parser, "models")


def add_model(args: Args) -> None:
    """Check and calibrate an ONNX embedder on your own faces, and make it a face space.

    The file is copied into the folder `models` of the home, where a server on this machine finds
    it. Then `faceward collection create --space NAME` uses it.
    """
    from faceward.cli import model_add

    model_add.run(args)


def list_models(args: Args) -> None:
    """List the embedders, and whether the server has each one's file."""
    with client_of(args) as client:
        columns = ("name", "dimension", "available", "file", "restriction")
        show_all(args, map(plain, client.list_models()), columns)


def fetch(args: Args) -> int:
    """Download the model files into a folder, for a site with no network. It needs no server.

    With no folder, they go into the Hugging Face cache, where a server on this machine finds them.
    """
    from faceward.inference.files import ARCFACE, UNRESTRICTED
    from faceward.inference.store import ModelStore

    folder = args.folder or settings_of(args).models
    store, status = ModelStore(folder), 0
    for file in (*UNRESTRICTED, ARCFACE) if args.accept_license else UNRESTRICTED:
        try:
            path = store.fetch(file)
        except FacewardError as error:
            tell(f"faceward: {error} [{error.reason}]")
            status = FAILED
        else:
            show(args, {"file": file.name, "path": path, "sha256": file.sha256}, str(path))
    if not args.accept_license:
        tell("ArcFace was left out. It is for non-commercial research: --accept-license adds it.")
    if folder and not status:
        tell(f"Start each server with FACEWARD_MODELS set to {folder}, or to a copy of it.")
    return status
