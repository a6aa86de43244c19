"""Both papers' experiments, on the service's own spaces and methods, as Markdown tables.

    python -m benchmarks.accuracy.reproduce FACES

FACES holds `cmu_amp` and `orl`, each with one subfolder per person. docs/methods.md has the tables.
"""

import argparse
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks import tables as markdown
from faceward.batch.folders import people_in
from faceward.evaluation.copies import without_copies
from faceward.methods.generalisation import Approach, Case
from faceward.methods.mst import spanning_tree
from faceward.methods.psnr import psnr
from faceward.methods.sdf import in_half_unit_band, sdf_filter
from faceward.methods.significance import z_statistic
from faceward.methods.synthesis import algorithm_1, algorithm_2, blend
from faceward.spaces.base import Options
from faceward.spaces.fitted import kpca, mesh, pca, pca2d, pca_lda
from faceward.spaces.fitted.crop_shape import CropShape
from faceward.vision.decode import decode
from tools.testbed.data import SHARED

SETS = ("cmu_amp", "orl")
SPACES = {"pca": pca, "kpca": kpca, "2dpca": pca2d, "pca-lda": pca_lda}
PHOTOS = 5
RADIUS_RULES = {
    "Longest edge": lambda tree: tree.radius,
    # This rule changes with the unit of brightness, which the paper does not give.
    "√(total / n), brightness 0–1": lambda tree: tree.total_length_radius,
    "√(total / n), brightness 0–255": lambda tree: tree.total_length_radius / 255**0.5,
}


@dataclass
class Split:
    """Each person's training crops and the rest, in one order of people."""

    training: list
    testing: list


@dataclass
class Projected:
    """A split in a space that was fitted on its training crops."""

    basis: object
    training: list  # an array of vectors for each person
    probes: np.ndarray
    owners: np.ndarray  # the person that each probe shows


def load(folder):
    """Each person's distinct pictures, in the order of the numbers in their names."""
    files = {
        person: sorted(paths, key=lambda path: [*map(int, re.findall(r"\d+", path.name))])
        for person, paths in people_in(folder).items()
    }
    people = [
        [decode(path.read_bytes()) for path in paths] for paths in without_copies(files).values()
    ]
    frame = CropShape.around([crop for crops in people for crop in crops])
    return [list(frame.views(crops)) for crops in people]


def split(people, random=None):
    """Five pictures of each person: drawn with `random`, or else the first five."""
    if random:
        people = [[crops[i] for i in random.permutation(len(crops))] for crops in people]
    return Split([crops[:PHOTOS] for crops in people], [crops[PHOTOS:] for crops in people])


def project(space, data, **options):
    basis = space.SPACE.fitter.fit(data.training, Options(**options))
    return Projected(
        basis,
        [basis.project(crops).vectors for crops in data.training],
        basis.project([crop for crops in data.testing for crop in crops]).vectors,
        owners_of(data.testing),
    )


def owners_of(groups):
    return np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def classify(groups, probes):
    """The 1-NN class of each probe."""
    return owners_of(groups)[cdist(probes, np.concatenate(groups)).argmin(axis=1)]


def recognition(splits):
    """Tables 2 and 3, with Eq. 7 on each split: pooling would count a picture many times."""
    added, alone = {}, {}
    for name, space in SPACES.items():
        counts = []
        for data in splits:
            face = project(space, data)
            four = [algorithm_1(vectors, [0.5]) for vectors in face.training]
            sixteen = [algorithm_1(vectors, [0.2, 0.4, 0.6, 0.8]) for vectors in face.training]
            nine = [np.vstack(pair) for pair in zip(face.training, four, strict=True)]
            galleries = face.training, nine, four, sixteen
            counts.append([np.sum(classify(g, face.probes) == face.owners) for g in galleries])
        n = len(face.probes)
        real, both, few, many = 100 * np.mean(counts, axis=0) / n
        z = max((z_statistic(before, n, after, n) for before, after, *_ in counts), key=abs)
        added[name] = f"{real:.2f} → {both:.2f} ({z:+.2f})"
        alone[name] = f"{few:.2f}, {many:.2f}"
    return {
        "Table 2: % recognised, five photos → with Algorithm 1 (the largest z of any split)": added,
        "Table 3: % recognised from 4 and from 16 synthetic faces alone": alone,
    }


def synthesis(splits):
    """Sections 5 and 6, in PCA space."""
    ratios, pairs, classes, cases = defaultdict(list), Counter(), defaultdict(Counter), {}
    for data in splits:
        face = project(pca, data)
        _algorithm_1(face, data, ratios)
        _algorithm_2(face, data, ratios, pairs, classes)
        _section_6(face, data, ratios, cases)
    whose = "recipient", "tie", "donor", "other"
    return {
        "PSNR in dB: least, median, most": {
            row: _spread(ratios[row], [0, 50, 100], ".1f") for row in PSNR_ROWS
        },
        "Algorithm 2: % of people": {
            row: _shares([pairs[row]], pairs["people"]) for row in PAIR_ROWS
        },
        "1-NN class of Algorithm 2's faces, in %: " + ", ".join(whose): {
            row: _shares([classes[row][key] for key in whose], classes[row].total())
            for row in CLASS_ROWS
        },
        "Section 6: % of test pictures in cases i, ii, iii, iv": {
            rule: _shares([found[case] for case in Case], found.total())
            for rule, found in cases.items()
        },
    }


PSNR_ROWS = WITHIN, TO_RECIPIENT, TO_DONOR, REJECTED, CASE_I, CASE_II = (
    "Algorithm 1, to a parent",
    "Algorithm 2, to the recipient",
    "Algorithm 2, to the donor",
    "Pairs that do not intersect, to a parent",
    "Case i, the generated probe to the probe",
    "Case ii, the closest face to the probe",
)
PAIR_ROWS = INTERSECT, CLAMPED, ACCEPTED = (
    "Intersect their nearest neighbour",
    "Eq. 5 leaves the segment",
    "Accepted by the service",
)
CLASS_ROWS = PAPERS_POINT, SERVICES_POINT = "The middle of AB", "The service's default point"


def _algorithm_1(face, data, ratios):
    for vectors, crops in zip(face.training, data.training, strict=True):
        for edge, point in zip(
            spanning_tree(vectors).edges, algorithm_1(vectors, [0.5]), strict=True
        ):
            ratios[WITHIN] += [psnr(face.basis.reconstruct(point), crops[row]) for row in edge]


def _algorithm_2(face, data, ratios, pairs, classes):
    def point(i, j, crossing, t):
        z1, z2 = face.training[i][crossing.recipient_row], face.training[j][crossing.donor_row]
        return blend(z1, z2, [1 - t])[0]

    def against_parents(i, j, crossing, t):
        picture = face.basis.reconstruct(point(i, j, crossing, t))
        parents = data.training[i][crossing.recipient_row], data.training[j][crossing.donor_row]
        return [psnr(picture, parent) for parent in parents]

    def whose(i, j, crossing, t):
        found = classify(face.training, [point(i, j, crossing, t)])[0]
        # Clamping at both ends puts the point exactly halfway, where rounding picks the class.
        if found in (i, j) and t == 0.5:
            return "tie"
        return {i: "recipient", j: "donor"}.get(found, "other")

    people = range(len(face.training))
    gaps = np.full((len(people), len(people)), np.inf)
    for i, j in combinations(people, 2):
        crossing = algorithm_2(face.training[i], face.training[j])
        gaps[i, j] = gaps[j, i] = crossing.distance
        if not crossing.intersects:
            ratios[REJECTED] += against_parents(i, j, crossing, 0.5)
    for i, j in enumerate(gaps.argmin(axis=1)):
        crossing = algorithm_2(face.training[i], face.training[j])
        pairs["people"] += 1
        if not crossing.intersects:
            continue
        pairs[INTERSECT] += 1
        pairs[CLAMPED] += max(crossing.recipient_radius, crossing.donor_radius) > crossing.distance
        middle = np.mean(crossing.overlap)
        to_recipient, to_donor = against_parents(i, j, crossing, middle)
        ratios[TO_RECIPIENT].append(to_recipient)
        ratios[TO_DONOR].append(to_donor)
        classes[PAPERS_POINT][whose(i, j, crossing, middle)] += 1
        if crossing.rejection is None:
            pairs[ACCEPTED] += 1
            classes[SERVICES_POINT][whose(i, j, crossing, np.mean(crossing.recipient_side))] += 1


def _section_6(face, data, ratios, cases):
    known, known_owners = np.concatenate(face.training), owners_of(face.training)
    trees = [spanning_tree(vectors) for vectors in face.training]
    crops = [crop for crops in data.testing for crop in crops]
    for y, crop, owner, distances in zip(
        face.probes, crops, face.owners, cdist(face.probes, known), strict=True
    ):
        row = distances.argmin()
        tree, same = trees[known_owners[row]], known_owners[row] == owner
        for rule, radius in RADIUS_RULES.items():
            case = Approach(row, distances[row], radius(tree)).case(same_person=same)
            cases.setdefault(rule, Counter())[case] += 1
        if same:
            found = Approach(row, distances[row], tree.radius)
            closest = face.basis.reconstruct(blend(known[row], y, [1 - found.closest])[0])
            ratios[CASE_I if found.inside else CASE_II].append(psnr(closest, crop))


def filters(splits):
    """Samokhval's Figs. 3 and 4. A quarter of the people, in turn, are held out as strangers."""
    tables = {}
    for kind in "Regular", "Irregular":
        rows = {}
        for step in range(1, 9):
            options = {"mesh_step": step, "mesh_irregular": kind == "Irregular"}
            turns = [
                _filter_outputs(splits[turn % len(splits)], turn % 4, options)
                for turn in range(max(4, len(splits)))
            ]
            training, own, others, strangers, right = map(np.concatenate, zip(*turns, strict=True))
            in_band = np.vectorize(in_half_unit_band)
            shares = in_band(own), in_band(own) & right, in_band(strangers)
            rows[f"1:{step}"] = ", ".join(f"{100 * share.mean():.1f}" for share in shares)
            if (kind, step) == ("Regular", 1):
                outputs = {
                    "Training pictures": training,
                    "The person's other pictures": own,
                    "Other people's pictures": others,
                }
                tables["Filter outputs at 1:1: the 1st, 50th and 99th percentiles"] = {
                    row: _spread(values, [1, 50, 99], ".2f") for row, values in outputs.items()
                }
        tables[
            f"{kind} mesh, in %: own pictures in the band, 1-NN right too, strangers admitted"
        ] = rows
    return tables


def _filter_outputs(data, turn, options):
    inside = [i for i in range(len(data.training)) if i % 4 != turn]
    enrolled = Split([data.training[i] for i in inside], [data.testing[i] for i in inside])
    face = project(mesh, enrolled, **options)
    bank = np.array([sdf_filter(vectors) for vectors in face.training])
    held_out = [crop for crops in data.testing[turn::4] for crop in crops]
    strangers = face.basis.project(held_out).vectors
    return (
        np.vecdot(np.concatenate(face.training), bank[owners_of(face.training)]),
        np.vecdot(face.probes, bank[face.owners]),
        (strangers @ bank.T).ravel(),
        np.vecdot(strangers, bank[classify(face.training, strangers)]),
        classify(face.training, face.probes) == face.owners,
    )


def _spread(values, percentiles, form):
    if not len(values):
        return "none"
    found = np.percentile(values, percentiles, method="nearest")
    return ", ".join(format(value, form) for value in found)


def _shares(counts, total):
    return ", ".join(f"{100 * count / total:.1f}" for count in counts) if total else "none"


def reproduce(sets, splits, seed):
    """title -> row -> column -> cell, with two columns for each set of people."""
    tables = defaultdict(lambda: defaultdict(dict))
    for name, people in sets.items():
        random = np.random.default_rng(seed)
        protocols = {
            f"{name}, random": [split(people, random) for _ in range(splits)],
            f"{name}, first five": [split(people)],
        }
        for column, data in protocols.items():
            for title, rows in (recognition(data) | synthesis(data) | filters(data)).items():
                for row, cell in rows.items():
                    tables[title][row][column] = cell
    return tables


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--splits", type=int, default=20, help="random splits of each set")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if missing := [name for name in SETS if not (arguments.faces / name).is_dir()]:
        parser.error(f"{arguments.faces} has no folder {missing[0]}")
    with threadpool_limits(1):
        sets = {name: load(arguments.faces / name) for name in SETS}
        tables = reproduce(sets, arguments.splits, arguments.seed)
    for title, rows in tables.items():
        print(f"\n{title}")
        markdown.header("", *next(iter(rows.values())))
        for row, cells in rows.items():
            markdown.row(row, *cells.values())


if __name__ == "__main__":
    main()
