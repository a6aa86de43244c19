"""What the neural rule adds to a network's fitted constants, the same for every network.

These are design choices, and no fit derives them: each guards against a case that the fit's
pictures lack, at some cost in misses. benchmarks/accuracy/margins.py switches them off in turn.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Margins:
    """A pair of numbers holds the two ends of a range, between which the effect grows evenly."""

    # Pairs rarer than `well_measured` are thinly measured, and relatives are among them. The rule
    # aims lower there: at 0.9 of the stated share by one pair in 10,000, and at 0.7 by one in 10⁹.
    well_measured: float = 1e-2
    far_tail_power: float = 0.02

    # When a gallery's strangers spread wider than usual, the tail's slope grows by this power of
    # the spread. It is above 1 since faces that differ in fewer ways also have a heavier tail.
    spread_power: float = 1.35

    # People of one age, sex and origin, or seen by one poor camera, look more alike than usual,
    # and a few people cannot show it. So an empty gallery gives up a share of the interval, which
    # fades as the gallery's own spread takes over.
    caution: tuple[float, float] = (0.165, 0.31)
    caution_halved_at: int = 23  # people
    # The share rises to its upper end where rightful people can spare it, since their own photos
    # agree this much more closely than usual.
    agreement_above_usual: tuple[float, float] = (-0.06, 0.12)
    # It also rises with the photos' mean severity, from that of clean photos to a poor camera's,
    # until there are people enough for their mean to take the camera out.
    mean_severity: tuple[float, float] = (0.07, 0.25)
    camera_shown_by: int = 7  # people
    # Strangers at such a camera keep a heavier tail, so this share never fades.
    caution_if_all_flawed: float = 0.09
    # One photo counts for no more, so that a few hopeless ones do not narrow everyone's interval.
    most_severity: float = 0.5

    # Two faces are likelier to be confused if both resemble the same third people. Fewer of those
    # would be noise, and more would overlook a small group.
    third_people: int = 6
    # The gap's logarithm grows by so much for each unit of their mean cosine beyond chance.
    third_people_gain: float = 4.0
    # In usual spreads, the most that one of them counts for, so that a twin is not a group.
    most_likeness: float = 3.0
    # The least with which the search's runner-up counts as one, if the sample lacks them. They are
    # picked from everyone, so in a large gallery less than this is chance.
    runner_up_likeness: float = 2.5

    # A weak match is the easiest to owe to a shared flaw, and a strong one is likelier to be
    # someone who wears a hat in both photos. These are the shares of strangers' pairs at which a
    # match is strong and weak, and the powers of the flaw's factor there.
    strong_and_weak: tuple[float, float] = (3e-6, 3e-5)
    flaw_powers: tuple[float, float] = (0.7, 2.0)

    # A filter of many photos lies this much nearer to its look-alikes than one photo does.
    many_photos: float = 0.012


MARGINS = Margins()
