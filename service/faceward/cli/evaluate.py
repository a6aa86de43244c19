"""evaluate."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from faceward.batch.folders import people_in, survey
from faceward.cli.options import Args, Commands, add_setting, command, settings_of, share, text
from faceward.cli.output import print_json, printable, progress, tell
from faceward.errors import FacewardError, Reason


def register(commands: Commands) -> None:
    parser = command(commands, "evaluate", evaluate, settings="")
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a subfolder a person")
    add(
        "--out",
        type=Path,
        default=Path("faceward-evaluation"),
        metavar="FOLDER",
        help="for report.html and report.json; default %(default)s",
    )
    add_setting(parser, "models")
    add_setting(parser, "home")
    add = parser.add_argument_group("the collection, as for `collection create`").add_argument
    add("--space", type=text, default="sface", help="any but `vector`; default sface")
    add("--accept-license", action="store_true", help="of a model that restricts its use")
    add("--dimension", type=int, default=0, metavar="N")
    add("--detector", action="store_true")
    add("--mesh-step", type=int, default=0, metavar="K")
    add("--mesh-irregular", action="store_true")
    add("--stranger-rate", type=share, metavar="RATE")
    add = parser.add_argument_group("the protocol, which by default suits the folder").add_argument
    add("--photos", type=int, metavar="N", help="to enroll for each person")
    add("--in-order", action="store_true", help="enroll the first by name, not random ones")
    add("--stranger-share", type=share, metavar="SHARE", help="of the people; default 25%%")
    add("--draws", type=int, metavar="N", help="random choices of people and photos to pool")
    add("--seed", type=int, default=0, metavar="N")


def evaluate(args: Args) -> None:
    """Measure misses and strangers admitted on your own photos. It needs no server."""
    files = people_in(args.folder)
    for find in survey(args.folder):
        if find.refusal:
            tell(f"Left out {find.path}: {find.refusal}")
    from faceward.evaluation import run, wording
    from faceward.evaluation.protocol import ProtocolOverrides
    from faceward.gallery.values import Rates
    from faceward.inference.store import ModelStore
    from faceward.spaces.base import Options
    from faceward.spaces.registry import local_space

    settings = settings_of(args)
    models = ModelStore(settings.models, settings.home)
    space = local_space(args.space, models)
    if not space.takes_photos:
        message = "An evaluation reads photos, and the `vector` space takes none."
        raise FacewardError(Reason.WRONG_INPUT_FOR_SPACE, message)
    space.require_license(accepted=args.accept_license)
    options = Options(args.dimension, args.detector, args.mesh_step, args.mesh_irregular)
    encoder = space.encoder(space.complete(options), models)
    rate = Rates().stranger if args.stranger_rate is None else args.stranger_rate
    overrides = ProtocolOverrides(
        args.photos, args.stranger_share, args.draws, args.seed, args.in_order
    )
    args.out.mkdir(parents=True, exist_ok=True)  # now, and not to fail after the long run
    done = run.evaluate(args.folder.resolve().name, files, encoder, rate, overrides, _shown)

    figures = asdict(done.report)
    _write(args.out / "report.json", json.dumps(figures, default=str, indent=1))
    _write(args.out / "report.html", done.page)
    if args.json:
        print_json(figures)
    else:
        print(wording.describe(done.report))
        for title, found in wording.headline(done.report.outcome).items():
            print(f"  {title:<26}{wording.rate_of(found):>7}  ({wording.counts_of(found)})")
        for notice in wording.notices(done.report):
            print(printable(notice))
    tell(f"The whole report is {args.out / 'report.html'}, with report.json beside it.")


def _shown(results: Iterable[Any], title: str, total: int) -> Iterator[Any]:
    with progress(title, total) as advance:
        for result in results:
            yield result
            advance(1)


def _write(file: Path, content: str) -> None:
    """For its owner alone, since it names people and shows their faces."""
    file.touch(mode=0o600)
    file.write_text(content, encoding="utf-8", errors="replace")  # a file's name may not be text
