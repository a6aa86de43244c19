"""Made-up embeddings: a person is a point, and each of their photos is that point plus noise."""

from dataclasses import replace

import numpy as np

from faceward.gallery.gallery import Gallery
from faceward.gallery.guards import Candidate, screen
from faceward.gallery.values import Rates
from faceward.scoring.flaws import FlawDetector
from faceward.scoring.neural_constants import shipped_constants
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.templates import make_template, unit
from faceward.scoring.values import Probe

SHAPES = ("isotropic", "low-rank", "common mean", "clustered", "heavy-tailed", "uneven spread")


class Population:
    """At the default noise, two photos of one person have a cosine of 0.86 about the mean."""

    def __init__(self, shape="isotropic", dimension=128, *, noise=0.4, shared=0.0, seed=0):
        self.shape, self.dimension, self.noise = shape, dimension, noise
        self._dice = np.random.default_rng(seed)
        self._mean = {"common mean": 3, "uneven spread": 1.5}.get(shape, shared) * self._normal(1)
        self._clusters = 1.5 * self._normal(20)
        self._mixing = self._normal(dimension // 4) / np.sqrt(dimension // 4)

    def photos(self, people, each=1):
        """New people, in the shape (people, each, dimension)."""
        if self.shape == "heavy-tailed":
            points = self._dice.standard_t(3, (people, 1, self.dimension)) / np.sqrt(3)
        else:
            points = self._normal(people, 1)
        points = points + self.noise * self._normal(people, each)
        if self.shape == "low-rank":
            points = points[..., : len(self._mixing)] @ self._mixing
        elif self.shape == "clustered":
            points += self._dice.choice(self._clusters, (people, 1))
        elif self.shape == "uneven spread":
            points /= np.sqrt(self._dice.chisquare(4, (people, 1, 1)) / 4)
        return unit((points + self._mean).astype(np.float32))

    def _normal(self, *shape):
        return self._dice.standard_normal((*shape, self.dimension), np.float32)


def neural_rule(dimension=128):
    """SFace's, without its flaw detector, to which made-up vectors look like spoilt photos."""
    zeros = np.zeros((1, dimension), np.float32)
    flaws = FlawDetector(zeros[0], zeros, zeros[:, 0])
    return NeuralRule(replace(shipped_constants("sface"), flaws=flaws))


def templates(rule, photos, prefix="s"):
    return [(f"{prefix}{i}", make_template(rule, vectors)) for i, vectors in enumerate(photos)]


def gallery_of(photos, rule=None, **rates):
    """A settled gallery of s0, s1 and so on."""
    gallery = Gallery(photos.shape[-1], rule or neural_rule(photos.shape[-1]), Rates(**rates))
    gallery.put(templates(gallery.rule, photos))
    gallery.recalibrate()
    return gallery


def screened(gallery, *candidates, **options):
    """The guards' answers for pairs of an ID and its photos."""
    return screen(gallery, [Candidate(i, np.array(rows)) for i, rows in candidates], **options)


def names(gallery, vectors):
    return [gallery.identify(Probe(vector)).person_id for vector in vectors]


def admitted(gallery, strangers):
    return np.mean([name is not None for name in names(gallery, strangers)])


def missed(gallery, probes):
    """Row i is a new photo of person i."""
    return np.mean([name != f"s{i}" for i, name in enumerate(names(gallery, probes))])


def at_cosine(vector, cosine, seed=0):
    """A unit vector at exactly this cosine to the given one."""
    aside = np.random.default_rng([seed, 1]).standard_normal(len(vector))
    aside = unit(aside - (aside @ vector) * vector)
    return unit(cosine * vector + np.sqrt(1 - cosine**2) * aside)
