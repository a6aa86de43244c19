"""Checks a network, fits its constants on half of the people, and tries them on the rest."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faceward.arrays import Pixels
from faceward.errors import invalid
from faceward.scoring.neural_constants import NeuralConstants
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.values import DEFAULT_STRANGER_RATE
from faceward.training.estimates import ENOUGH_PEOPLE, estimate_constants, measured_tail
from faceward.training.flaw_bank import Embedder, FlawBank
from faceward.training.trials import People, equal_error_rate, galleries, pair_cosines

_LEAST_PEOPLE, _LEAST_WITH_SEVERAL_PHOTOS = 6, 2
_WORST_EQUAL_ERROR_RATE = 0.1
_FLAWS_PER_KIND, _PEOPLE_PER_FLAW = (5, 60), 20  # more people can show more flaws
_TRIAL_PEOPLE, _TRIAL_DRAWS = 300, 10
_MANY_MISSES = 0.2
_HALVES_AGREE_WITHIN = 0.25  # of the stated rate


@dataclass(frozen=True, slots=True)
class FitReport:
    """The two rates are those of the final constants on the tested people, with one photo each."""

    fitted_people: int
    tested_people: int
    refitted: bool  # the threshold then rests on the tested people too
    stranger_rate: float  # as stated
    strangers_admitted: float
    misses: float
    equal_error_rate: float  # of the plain cosine, over everyone
    too_few: bool  # the constants then err strict
    notes: tuple[str, ...]  # sentences for the operator


@dataclass(frozen=True, slots=True)
class Fit:
    constants: NeuralConstants
    report: FitReport


@dataclass(frozen=True, slots=True)
class Observations:
    """All that a fit needs from the network. Making them is the slow part."""

    fitted: People
    tested: People
    tested_names: list[str]
    equal_error_rate: float
    usual_length: float
    bank: FlawBank


def fit_constants(embed: Embedder, people: Mapping[str, Sequence[Pixels]]) -> Fit:
    """Takes aligned RGB crops by person. The same faces and network give the same constants.

    Refuses, as an invalid argument, too few faces, and a network that cannot tell them apart.
    """
    return fit_observed(observe(embed, people))


def observe(embed: Embedder, people: Mapping[str, Sequence[Pixels]]) -> Observations:
    names = [name for name in people if len(people[name])]
    several = sum(len(people[name]) > 1 for name in names)
    if len(names) < _LEAST_PEOPLE or several < _LEAST_WITH_SEVERAL_PHOTOS:
        raise invalid(
            f"Too few faces to check a model: it takes at least {_LEAST_PEOPLE} people, of whom "
            f"{_LEAST_WITH_SEVERAL_PHOTOS} have two photos or more, and there are {len(names)} "
            f"and {several}. Give each person a subfolder."
        )
    # Taken in turns from this order, both halves get people with several photos.
    names.sort(key=lambda name: (len(people[name]) == 1, zlib.crc32(ascii(name).encode()), name))
    vectors, lengths = zip(*(embed(people[name]) for name in names), strict=True)
    error_rate = _checked_error_rate(vectors)
    fitted, tested = vectors[::2], vectors[1::2]
    per_kind = int(np.clip(len(fitted) // _PEOPLE_PER_FLAW, *_FLAWS_PER_KIND))
    first_crops = [people[name][0] for name in names[::2]]
    bank = FlawBank.of(embed, first_crops, np.array([own[0] for own in fitted]), per_kind)
    usual_length = float(np.median(np.concatenate(lengths)))
    return Observations(fitted, tested, names[1::2], error_rate, usual_length, bank)


def fit_observed(seen: Observations) -> Fit:
    estimated = estimate_constants(seen.fitted, seen.usual_length, seen.bank)
    constants = NeuralConstants.from_json(estimated.to_json())  # rounded, as they are stored
    admitted, misses = _try(constants, seen.tested)
    too_few, notes = len(seen.fitted) < ENOUGH_PEOPLE, []
    refitted = not too_few and abs(admitted / DEFAULT_STRANGER_RATE - 1) > _HALVES_AGREE_WITHIN
    if refitted:
        # The tail rests on a few look-alikes. Where the halves disagree, both show it better.
        everyone = [*seen.fitted, *seen.tested]
        constants = replace(constants, tail=measured_tail(everyone, constants))
        admitted, misses = _try(constants, seen.tested)
    if too_few:
        notes.append(
            f"{len(seen.fitted) + len(seen.tested):,} people are too few to measure rare "
            "look-alikes, so the thresholds err strict and more people will be missed. For a "
            f"close fit, use {2 * ENOUGH_PEOPLE:,} people or more."
        )
    if refitted:
        notes.append(
            "The threshold from the first half did not give the stated rate on the second, so it "
            "was fitted again on everyone. The rates are this threshold's, and may be a little "
            "higher for new people."
        )
    if admitted > 3 * DEFAULT_STRANGER_RATE:
        notes.append(
            "More strangers were admitted than stated. Check that nobody has two subfolders, and "
            "otherwise state a lower rate for collections in this space."
        )
    if misses > _MANY_MISSES:
        notes.append("Many rightful tries were missed. Enroll several photos of each person.")
    report = FitReport(
        len(seen.fitted),
        len(seen.tested),
        refitted,
        DEFAULT_STRANGER_RATE,
        admitted,
        misses,
        seen.equal_error_rate,
        too_few,
        tuple(notes),
    )
    return Fit(constants, report)


def _checked_error_rate(people: People) -> float:
    if not all(np.isfinite(own).all() for own in people):
        raise invalid("The model gives zeros, NaN or infinite values for these faces.")
    rate = equal_error_rate(*pair_cosines(people))
    if rate > _WORST_EQUAL_ERROR_RATE:
        raise invalid(
            f"The model does not tell these people apart: its equal error rate is {rate:.0%}, and "
            f"at most {_WORST_EQUAL_ERROR_RATE:.0%} is accepted. Check the channel order and the "
            "scaling that it expects, and that each subfolder holds one person."
        )
    return rate


def _try(constants: NeuralConstants, people: People) -> tuple[float, float]:
    """The share of strangers admitted and of rightful tries missed, at the default rate."""
    rule, size = NeuralRule(constants), min(_TRIAL_PEOPLE, len(people) * 2 // 3)
    admitted, missed = [], []
    for gallery in galleries(people, 1, size, _TRIAL_DRAWS):
        model = rule.calibrate(gallery.sample)
        threshold = model.threshold(DEFAULT_STRANGER_RATE, size)
        admitted += list(gallery.outputs(model, gallery.strangers)[1] >= threshold)
        owners = np.repeat(np.arange(size), [len(own) for own in gallery.probes])
        nearest, outputs = gallery.outputs(model, np.concatenate(gallery.probes))
        missed += list((nearest != owners) | (outputs < threshold))
    return float(np.mean(admitted)), float(np.mean(missed or [1.0]))
