"""evaluate."""

import json
from collections.abc import Container, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faceward.batch.folders import people_in, pictures_in, survey
from faceward.cli.options import Args, Commands, add_setting, command, settings_of, share, text
from faceward.cli.output import print_json, printable, progress, tell
from faceward.errors import FacewardError, Reason, invalid

if TYPE_CHECKING:
    from faceward.evaluation.run import Evaluation
    from faceward.evaluation.share import Share
    from faceward.inference.store import ModelStore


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
    for setting in ("models", "home", "threads", "cpu"):
        add_setting(parser, setting)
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
    add = parser.add_argument_group("what else to measure").add_argument
    add("--learn", action="store_true", help="replay the photos as visits that are learnt from")
    add("--attacks", type=Path, metavar="FOLDER", help="prints and screens, a subfolder a kind")


def evaluate(args: Args) -> None:
    """Measure misses and strangers admitted on your own photos. It needs no server."""
    files = people_in(args.folder)
    for find in survey(args.folder):
        if find.refusal:
            tell(f"Left out {find.path}: {find.refusal}")
    by_kind = _attacks_in(args.attacks, files) if args.attacks else None
    from faceward.evaluation import page, run, wording
    from faceward.inference import x86
    from faceward.inference.store import ModelStore

    settings = settings_of(args)
    x86.choose(settings)
    models = ModelStore(settings.models, settings.home)
    args.out.mkdir(parents=True, exist_ok=True)  # now, and not to fail after the long run
    attacks = run.evaluate_attacks(files, by_kind, models, _shown) if by_kind else None
    try:
        done = _recognition(args, files, models)
    except FacewardError as error:
        if attacks is None or error.reason is not Reason.GALLERY_TOO_SMALL:
            raise
        tell(f"Only liveness is measured. {error}")
        done = None

    figures = (asdict(done.report) if done else {}) | {"liveness": attacks and asdict(attacks)}
    _write(args.out / "report.json", json.dumps(figures, default=str, indent=1))
    _write(args.out / "report.html", page.render(args.folder.resolve().name, done, attacks))
    if args.json:
        print_json(figures)
    if done and not args.json:
        _print_shares({wording.describe(done.report): wording.headline(done.report.outcome)})
        for notice in wording.notices(done.report):
            print(printable(notice))
        if done.report.learning:
            _print_shares(wording.learning_table(done.report.learning))
    if attacks and not args.json:
        _print_shares(wording.liveness_table(attacks))
        print(wording.liveness_note(attacks))
    tell(f"The whole report is {args.out / 'report.html'}, with report.json beside it.")


def _attacks_in(folder: Path, people: Container[str]) -> dict[str, list[Path]]:
    """By kind, which is the name of a subfolder unless that is a person's ID."""
    by_kind: dict[str, list[Path]] = {}
    for path in pictures_in(folder):
        first, *below = path.relative_to(folder).parts
        by_kind.setdefault(first if below and first not in people else "attacks", []).append(path)
    if not by_kind:
        raise invalid(f"{folder} holds no pictures of attacks.")
    return by_kind


def _recognition(args: Args, files: dict[str, list[Path]], models: "ModelStore") -> "Evaluation":
    from faceward.evaluation import run
    from faceward.evaluation.protocol import ProtocolOverrides
    from faceward.gallery.values import Rates
    from faceward.spaces.base import Options
    from faceward.spaces.registry import local_space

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
    return run.evaluate(files, encoder, rate, overrides, _shown, learn=args.learn)


def _print_shares(table: dict[str, dict[str, "Share"]]) -> None:
    from faceward.evaluation.wording import counts_of, rate_of

    for heading, shares in table.items():
        print(heading)
        for title, found in shares.items():
            print(f"  {printable(title):<26}{rate_of(found):>7}  ({counts_of(found)})")


def _shown(results: Iterable[Any], title: str, total: int) -> Iterator[Any]:
    with progress(title, total) as advance:
        for result in results:
            yield result
            advance(1)


def _write(file: Path, content: str) -> None:
    """For its owner alone, since it names people and shows their faces."""
    file.touch(mode=0o600)
    file.write_text(content, encoding="utf-8", errors="replace")  # a file's name may not be text
