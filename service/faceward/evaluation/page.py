"""The report as one HTML page that loads nothing."""

import base64
from collections.abc import Callable

import jinja2

from faceward.arrays import Pixels
from faceward.evaluation import charts, wording
from faceward.evaluation.acquisition import Stage, Use
from faceward.evaluation.protocol import Photo
from faceward.evaluation.report import Report
from faceward.vision.decode import encode_png

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    name: getattr(wording, name)
    for name in ("describe", "headline", "notices", "rate_of", "counts_of", "augment_effect")
}


def render(report: Report, name: str, crop_of: Callable[[Use], Pixels]) -> str:
    def face(photo: Photo, stage: str) -> str:
        png = encode_png(crop_of((photo, Stage(stage))))
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"

    return _TEMPLATES.get_template("report.html").render(
        report=report,
        name=name,
        face=face,
        trade_off=charts.trade_off(report),
        histograms=charts.histograms(report),
        other_rates={charts.percent(s.stranger_rate): s.outcome for s in report.other_rates},
        variants={
            "As enrolled": report.outcome,
            "With Algorithm 1 stored for everyone": report.augmented,
            "With the ±½ band as the rule": report.literal_band,
        },
    )
