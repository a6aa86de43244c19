"""The report as one HTML page that loads nothing. All that comes from the user is escaped."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from faceward.arrays import Pixels
from faceward.evaluation import charts
from faceward.evaluation.acquisition import Stage, Use
from faceward.evaluation.charts import percent
from faceward.evaluation.protocol import Photo
from faceward.evaluation.report import Outcome, Pair, Refusal, Report, Share
from faceward.vision.decode import encode_png

_FILES_NAMED = 3
_SIGNIFICANT_Z = 1.96

Crops = Callable[[Use], Pixels]


def render(report: Report, name: str, crop_of: Crops) -> str:
    variants = {
        "As enrolled": report.outcome,
        "With Algorithm 1 stored for everyone": report.augmented,
        "With the ±½ band as the rule": report.literal_band,
    }
    rates = {percent(setting.stranger_rate): setting.outcome for setting in report.other_rates}
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return Template(template).substitute(
        name=escape(name),
        setup=escape(describe(report)),
        cards="".join(_card(title, share) for title, share in headline(report.outcome).items()),
        notices="".join(f'<p class="notice">{escape(text)}</p>' for text in notices(report)),
        trade_off=charts.trade_off(report),
        histograms=charts.histograms(report),
        calibration=escape(report.calibration),
        other_rates=_outcomes("Rate set", rates),
        augment=_augment(report),
        variants=_outcomes("Variant", variants),
        refusals=_refusals(report.refusals),
        confusions=_pairs(report.confusions, crop_of),
        worst_misses=_pairs(report.worst_misses, crop_of),
    )


def describe(report: Report) -> str:
    """The protocol in plain words."""
    setup, protocol = report.setup, report.setup.protocol
    dropped = f" Duplicate files left out: {setup.duplicates_dropped:,}."
    return (
        f"{_count(setup.photos, 'photo')} in the {setup.space} space, "
        f"{'with' if setup.detector else 'without'} the detector, at a stranger rate of "
        f"{percent(setup.stranger_rate)}. People enrolled: {protocol.enrolled_people:,}, each with "
        f"{_count(protocol.photos, 'photo')} {'in order' if protocol.in_order else 'at random'}. "
        f"Strangers: {protocol.stranger_people:,}. Draws: {protocol.draws:,}, from seed "
        f"{protocol.seed}.{dropped if setup.duplicates_dropped else ''}"
    )


def headline(outcome: Outcome) -> dict[str, Share]:
    return {
        "Strangers admitted": outcome.strangers_admitted,
        "Misses": outcome.misses,
        "Matched as another person": outcome.wrong_person,
        "Rank-1": outcome.rank_1,
    }


def rate_of(share: Share) -> str:
    return "not measured" if share.rate is None else percent(share.rate)


def evidence_of(share: Share) -> str:
    if share.low is None or share.high is None:
        return "no tries"
    interval = f"{percent(share.low)} to {percent(share.high)}" if share.low > 1e-6 else None
    return f"{share.count:,} of {share.tries:,}; 95%: {interval or f'up to {percent(share.high)}'}"


def notices(report: Report) -> list[str]:
    """What a reader must know before trusting the headline."""
    admitted, target, found = report.outcome.strangers_admitted, report.setup.stranger_rate, []
    if report.threshold is None:
        found.append(f"The service would accept nobody. {report.calibration}")
    if admitted.low is not None and admitted.low > target:
        found.append(
            f"More strangers were admitted than the {percent(target)} asked for. "
            "See whether the worst confusions are one person under two IDs."
        )
    elif admitted.high is not None and admitted.high > target:
        found.append(
            f"These photos cannot confirm a stranger rate as low as {percent(target)}: they allow "
            f"anything up to {percent(admitted.high)}. More strangers' photos would narrow that."
        )
    return found


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def _augment(report: Report) -> str:
    if report.setup.protocol.photos == 1:
        return "With one photo a person, Algorithm 1 has nothing to add."
    verdict = "significant" if abs(report.augment_z) > _SIGNIFICANT_Z else "within chance"
    return f"Algorithm 1's change in misses is {verdict} (z = {report.augment_z:.2f})."


def _card(title: str, share: Share) -> str:
    figures = f"<b>{rate_of(share)}</b><small>{evidence_of(share)}</small>"
    return f'<div class="card">{title}{figures}</div>'


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _outcomes(title: str, outcomes: dict[str, Outcome]) -> str:
    rows = {name: headline(o) | {"Ambiguous": o.ambiguous} for name, o in outcomes.items()}
    return _table(
        [title, *next(iter(rows.values()))],
        ([name, *map(rate_of, shares.values())] for name, shares in rows.items()),
    )


def _name(text: str) -> str:
    """Isolated, so that a right-to-left name does not reorder the words around it."""
    return f"<bdi>{escape(text)}</bdi>"


def _refusals(refusals: Sequence[Refusal]) -> str:
    def row(refusal: Refusal) -> list[str]:
        shown = refusal.photos[:_FILES_NAMED]
        return [
            refusal.stage.capitalize(),
            f"{refusal.reason}<br><small>{escape(refusal.message)}</small>",
            f"{len(refusal.photos):,}",
            "<br>".join(f"{_name(p.person_id)}: {_name(p.path.name)}" for p in shown),
        ]

    header = "Where", "Reason", "Photos", "For example"
    return _table(header, map(row, refusals)) if refusals else "<p>None.</p>"


def _pairs(pairs: Sequence[Pair], crop_of: Crops) -> str:
    def face(photo: Photo, stage: Stage) -> str:
        png = base64.b64encode(encode_png(crop_of((photo, stage)))).decode()
        return (
            f'<div><img alt="{escape(photo.person_id)}" src="data:image/png;base64,{png}">'
            f"{_name(photo.person_id)}<small>{_name(photo.path.name)}</small></div>"
        )

    def figure(pair: Pair) -> str:
        needed = "" if pair.threshold is None else f", τ {pair.threshold:.3f}"
        return (
            f'<figure class="{"alarm" if pair.decision == "MATCH" else ""}">'
            f"{face(pair.photo, Stage.DOOR)}{face(pair.nearest, Stage.ENROLLMENT)}"
            f"<figcaption><b>{pair.decision}</b> "
            f"for {'a stranger' if pair.stranger else 'an enrolled person'}"
            f"<small>Output {pair.output:.3f}{needed}</small></figcaption></figure>"
        )

    return f'<div class="pairs">{"".join(map(figure, pairs))}</div>' if pairs else "<p>None.</p>"
