"""The report as one HTML page that loads nothing."""

import base64

import jinja2

from faceward.evaluation import charts, wording
from faceward.evaluation.acquisition import Stage
from faceward.evaluation.attacks import AttackReport
from faceward.evaluation.protocol import Photo
from faceward.evaluation.report import MeasuredRates
from faceward.evaluation.run import Evaluation
from faceward.evaluation.share import Share
from faceward.vision.decode import encode_png

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["wording"] = wording


def render(name: str, evaluation: Evaluation | None, attacks: AttackReport | None = None) -> str:
    recognition = _recognition(evaluation) if evaluation else {"report": None}
    return _TEMPLATES.get_template("report.html").render(name=name, attacks=attacks, **recognition)


def _recognition(evaluation: Evaluation) -> dict[str, object]:
    report = evaluation.report

    def face(photo: Photo, stage: str) -> str:
        png = encode_png(evaluation.crop_of((photo, Stage(stage))))
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"

    def table(by_title: dict[str, MeasuredRates]) -> dict[str, dict[str, Share]]:
        return {t: wording.headline(r) | {"Ambiguous": r.ambiguous} for t, r in by_title.items()}

    variants = {
        "As enrolled": report.outcome,
        "With Algorithm 1 stored for everyone": report.augmented,
        "With the ±½ band as the rule": report.literal_band,
    }
    return {
        "report": report,
        "face": face,
        "trade_off": charts.trade_off(report),
        "histograms": charts.histograms(report),
        "other_rates": table(
            {charts.percent(s.stranger_rate): s.outcome for s in report.other_rates}
        ),
        "variants": table(variants),
    }
