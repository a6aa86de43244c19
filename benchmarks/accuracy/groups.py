"""Strangers admitted by age, sex and ethnic group, on UTKFace, with default settings.

    python -m benchmarks.accuracy.groups UTK_FOLDER [--embeddings FOLDER] [--draws N]
        [--only GROUP...]

UTKFace (Zhang, Song and Qi, 2017) starts a file's name with its labels. It names nobody and shows
many people twice, so ArcFace gives a second opinion on who is a stranger.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import gammaincinv
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.face_sets import add_cache_argument, cached, embed, encoder_of
from benchmarks.tables import header, row
from faceward.gallery.enrolling import enroll
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Rates
from faceward.scoring.templates import unit
from faceward.scoring.values import Probe

# So many of the group in a gallery of so many. The rest are adults of the other groups.
GALLERIES = ((100, 100), (15, 100), (3, 100), (15, 2_000))
STRANGERS = 150  # in one draw, at most
SAME_PERSON = 0.4  # ArcFace's cosine, about each group's mean, or it takes infants for one another
DOUBTFUL_FROM = 0.35  # the same, for the figure that shows how much that bar decides
RESAMPLES = 2_000

ORIGINS = ("White", "Black", "Asian", "Indian", "Other")
AGES = {"Aged 0 to 2": 2, "Aged 3 to 12": 12, "Aged 13 to 17": 17, "": 64, "Aged 65 or more": 999}
ADULTS = [f"{origin} {sex}" for origin in ORIGINS for sex in ("men", "women")]
GROUPS = [*ADULTS, *filter(None, AGES)]


def group_of(file):
    """None for the few names that lack a label."""
    *labels, _ = file.name.split("_")
    if len(labels) != 3:
        return None
    age, sex, origin = map(int, labels)
    return next(name for name, most in AGES.items() if age <= most) or ADULTS[2 * origin + sex]


class Pictures:
    """Those that a door takes, each known by its row."""

    def __init__(self, arguments):
        files = sorted(arguments.folder.glob("*.jpg"))
        sface, arcface = (
            cached(arguments, f"utk-{s}", lambda s=s: [embed(s, f.read_bytes()) for f in files])
            for s in ("sface", "arcface")
        )
        usable = [i for i, file in enumerate(files) if group_of(file) and sface[i][0] is not None]
        self.unusable = len(files) - len(usable)
        self.groups = np.array([group_of(files[i]) for i in usable])
        self.vectors = np.array([sface[i][0] for i in usable])
        self.enrollable = np.array([sface[i][1] for i in usable])
        self._second = np.array([arcface[i][0] for i in usable])
        for group in np.unique(self.groups):
            own = self._second[self.groups == group]
            self._second[self.groups == group] = unit(own - own.mean(axis=0))

    def same_person(self, some, others, bar=SAME_PERSON):
        return self._second[some] @ self._second[others].T >= bar

    def choose(self, dice, among, count):
        """At most so many enrollable pictures, each of another person."""
        rows = dice.permutation(np.flatnonzero(among & self.enrollable))[: 2 * count]
        return rows[~np.tril(self.same_person(rows, rows), -1).any(axis=1)][:count]


class Admissions:
    """Pools the draws. They reuse pictures, so one look-alike pair may be counted many times."""

    def __init__(self, pictures):
        self._tries = np.zeros(pictures)  # by stranger
        self._admitted = []  # a stranger, and the enrolled picture that they were taken for
        self._met = np.zeros((pictures, pictures), bool)  # pairs of the group
        self._enrolled = []  # of the group, in each draw

    def add(self, own, strangers, admitted):
        self._tries[strangers] += 1
        self._admitted += admitted
        self._met[np.ix_(strangers, own)] = self._met[np.ix_(own, strangers)] = True
        self._enrolled.append(len(own))

    def __str__(self):
        """The rate, its 95% interval, and how many different pairs it rests on."""
        rate = len(self._admitted) / self._tries.sum()
        low, high = np.quantile(list(self._resampled()), [0.025, 0.975])
        # Resampling knows no pair that it has not seen, so Poisson's bound holds as well.
        tries = min(self._tries.sum(), self._met.sum() / 2 / np.mean(self._enrolled))
        high = max(high, gammaincinv(rate * tries + 1, 0.975) / tries)
        pairs = len(set(map(frozenset, self._admitted)))
        return f"{rate:.2%} ({100 * low:.2f}–{100 * high:.2f}), {pairs}"

    def _resampled(self):
        """A bootstrap over pictures, in which a pair weighs as the product of its two."""
        dice = np.random.default_rng(0)
        strangers, enrolled = np.array(self._admitted, int).reshape(-1, 2).T
        used = np.union1d(np.flatnonzero(self._tries), enrolled)
        weights = np.zeros(len(self._tries))
        for _ in range(RESAMPLES):
            weights[used] = dice.poisson(1, len(used))
            yield weights[strangers] @ weights[enrolled] / (weights @ self._tries)


def measure(pictures, group, count, people, draws):
    """Strangers of the group before galleries of `people` that hold `count` of it."""
    dice, rule = np.random.default_rng([GROUPS.index(group), count]), encoder_of("sface").rule
    members = pictures.groups == group
    others = np.isin(pictures.groups, ADULTS) & ~members
    rows = np.flatnonzero(members)
    admissions, clear, matched = Admissions(len(members)), [], []
    for _ in range(draws):
        own = pictures.choose(dice, members, min(count, len(rows) // 2))
        chosen = np.concatenate([own, pictures.choose(dice, others, people - count)])
        gallery = Gallery(pictures.vectors.shape[1], rule, Rates())
        enroll(gallery, {str(i): pictures.vectors[[i]] for i in dice.permutation(chosen)})
        visitors = dice.permutation(np.setdiff1d(rows, own))[:STRANGERS]
        names = {i: gallery.identify(Probe(pictures.vectors[i])).person_id for i in visitors}
        # Whatever the door answered, so that the second opinion is not asked only of its errors.
        strangers = visitors[~pictures.same_person(visitors, chosen).any(axis=1)]
        admissions.add(own, strangers, [(i, int(names[i])) for i in strangers if names[i]])
        doubtful = pictures.same_person(visitors, chosen, DOUBTFUL_FROM).any(axis=1)
        clear += [bool(names[i]) for i in visitors[~doubtful]]
        matched += map(bool, names.values())
    return f"{admissions}; {np.mean(clear):.2%}; {np.mean(matched):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_cache_argument(parser)
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    arguments = parser.parse_args()
    pictures = Pictures(arguments)
    print(f"{pictures.unusable} files have no labels, or a door refuses them.")
    print("A cell has the strangers admitted (95% interval), and the different pairs among them;")
    print(f"then the same at a bar of {DOUBTFUL_FROM}; then all matches, with nobody set aside.")
    header("Group", "Pictures", *(f"{count} of {people:,}" for count, people in GALLERIES))
    for group in arguments.only:
        cells = (measure(pictures, group, *sizes, arguments.draws) for sizes in GALLERIES)
        row(group, f"{np.sum(pictures.groups == group):,}", *cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
