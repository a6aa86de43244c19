"""The work of `model add`: read the faces, fit the constants, and register the model."""

import contextlib
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from faceward.arrays import Pixels
from faceward.batch.folders import people_in
from faceward.cli.options import Args, client_of, settings_of
from faceward.cli.output import plain, print_json, printable, progress, tell
from faceward.client import Client
from faceward.client.values import read_photo
from faceward.errors import FacewardError, invalid
from faceward.inference.onnx_runner import Preprocessing
from faceward.inference.store import ModelStore, added_models_folder, copy_file, sha256_of
from faceward.settings import Settings
from faceward.spaces.neural.added import AddedSpace, open_basis
from faceward.spaces.neural.preprocessing import choose_preprocessing
from faceward.spaces.registry import SPACES, name_taken
from faceward.spaces.space import load_extractor
from faceward.text import checks
from faceward.training import fit_constants
from faceward.v1.models_pb2 import Model

_MOST_PHOTOS, _MOST_EACH = 6_000, 10  # More would take long, and hardly change the constants.


def run(args: Args) -> None:
    settings, scaling = settings_of(args), _scaling(args)
    name, sha256 = checks.name(args.name, "model"), sha256_of(args.file)
    with client_of(args) as client:
        if name in SPACES or _registered(client, name):  # now, and not after the long fit
            raise name_taken(name)
        open_basis(args.file, Preprocessing())  # refuses a file that cannot run at all
        people = _aligned_faces(args.faces, settings)
        bgr = None if args.channels is None else args.channels == "bgr"
        preprocessing = choose_preprocessing(args.file, people, bgr, scaling)
        tell(f"Fitting the calibration, with the input as {preprocessing}.")
        fit = fit_constants(open_basis(args.file, preprocessing).project, people)
        space = AddedSpace(name, sha256, preprocessing, fit.constants)
        client.add_model(name, sha256, fit.constants.to_json(), **asdict(preprocessing))
        model = _install(client, space, args.file, settings)

    report, notes = fit.report, list(fit.report.notes)
    if bgr is None and not any(map(_has_colour, people.values())):
        notes.append(
            "The faces are grey, so RGB was assumed. If the model takes BGR, use --channels."
        )
    if not model.available:
        notes.append(f"{model.detail} Until then, collections in this space are shut there.")
    if args.json:
        fitted = {"preprocessing": asdict(preprocessing), **asdict(report), "notes": notes}
        print_json(plain(model) | fitted)
        return
    print(f"Added {name}: {model.dimension} dimensions, input {preprocessing}.")
    print(f"  Fitted on {report.fitted_people:,} people, and tested on {report.tested_people:,}.")
    print(
        f"  Strangers admitted  {report.strangers_admitted:.2%} (stated {report.stranger_rate:.2%})"
    )
    print(f"  Misses              {report.misses:.2%}")
    for note in notes:
        print(printable(note))
    tell(f"To use it: faceward collection create NAME --space {name}")


def _scaling(args: Args) -> tuple[float, float] | None:
    if args.mean is None and args.scale is None:
        return None
    mean, scale = args.mean or 0.0, 1.0 if args.scale is None else args.scale
    if not (math.isfinite(mean) and 0 < scale < math.inf):
        raise invalid("--mean must be a finite number, and --scale a number above 0.")
    return mean, scale


def _registered(client: Client, name: str) -> Model | None:
    return next((model for model in client.list_models() if model.name == name), None)


def _aligned_faces(folder: Path, settings: Settings) -> dict[str, list[Pixels]]:
    """Each person's crops as a door would take them, without repeats."""
    found = people_in(folder)
    files = [(person, path) for person in found for path in found[person][:_MOST_EACH]]
    files = files[:_MOST_PHOTOS]
    extractor = load_extractor(ModelStore(settings.models))

    def crop_of(path: Path) -> Pixels | None:
        with contextlib.suppress(FacewardError):
            capture = extractor.capture(read_photo(path), enrolling=False)
            return None if capture.refusal else capture.crop
        return None

    people: dict[str, list[Pixels]] = {}
    seen: set[int] = set()
    with ThreadPoolExecutor(settings.cores) as pool, progress("Faces", len(files)) as advance:
        crops = pool.map(crop_of, [path for _, path in files])
        for (person, _), crop in zip(files, crops, strict=True):
            if crop is not None and (content := hash(crop.tobytes())) not in seen:
                seen.add(content)
                people.setdefault(person, []).append(crop)
            advance(1)
    total = sum(map(len, found.values()))
    tell(f"Using {len(seen):,} of the folder's {total:,} pictures, of {len(people):,} people.")
    return people


def _has_colour(crops: list[Pixels]) -> bool:
    return any((crop[..., 0] != crop[..., 2]).any() for crop in crops)


def _install(client: Client, space: AddedSpace, file: Path, settings: Settings) -> Model:
    """Copies the model to where a server on this machine looks, and returns the server's view."""
    model = None
    for folder in filter(None, (added_models_folder(settings.home), settings.models)):
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy_file(file, folder / space.file.name)
            space.save(folder)
        except OSError as error:
            tell(f"The model could not be copied into {folder}: {error.strerror}.")
        model = _registered(client, space.name)
        if model and model.available:
            break
    assert model
    return model
