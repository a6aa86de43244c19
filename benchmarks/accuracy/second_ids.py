"""Whether a face that a door matches can get a second ID, and how many newcomers that costs.

python -m benchmarks.accuracy.second_ids [FACES] [--space arcface] [--embeddings FOLDER]
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import face_sets
from benchmarks.accuracy.trials import Count, draws, enrolled
from benchmarks.tables import header, row
from faceward.gallery.guards import Candidate, screen
from faceward.gallery.values import Rates
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from faceward.scoring.vector_rule import VectorRule

# One in so many people is shut out. Newcomers meet many, of whom every other one is banned.
FEW_SHUT_OUT, MANY_SHUT_OUT = 50, 5
SEVERAL_PHOTOS = 3  # or more
# Photos each, people (None for all), draws, stranger rate, and whether the space is `vector`
GALLERIES = (
    (1, None, 1, 0.001, False),
    (3, None, 1, 0.001, False),
    (1, 200, 4, 0.001, False),
    (1, 20, 6, 0.001, False),
    (1, 5, 6, 0.001, False),
    (1, None, 1, 0.01, False),
    (1, None, 1, 0.001, True),
)


def refused(faces, gallery, shut_out, offers):
    """For each list of photos, whether a new ID gets none of them. All face the same gallery."""
    for photos in offers:
        candidate = Candidate("newcomer", np.array([faces.enroll[photo] for photo in photos]))
        yield all(screen(gallery, [candidate], shut_out)[0])


def by_person(faces, photos):
    people = {}
    for photo in photos:
        if photo in faces.enroll:
            people.setdefault(photo.person_id, []).append(photo)
    return people


def second_ids(faces, dealt, rate, rule):
    matched, active, barred, one, several = (Count() for _ in range(5))
    for number, draw in enumerate(dealt):
        gallery = enrolled(faces, draw, rule=rule, rates=Rates(rate))
        everyone = list(draw.enrolled)
        for photo in (photo for photo in draw.probes if photo in faces.enroll):
            [stopped] = refused(faces, gallery, (), [[photo]])
            active.note(photo, not stopped)
            if gallery.identify(Probe(faces.door[photo])).person_id:
                matched.note(photo, not stopped)
            if not stopped:
                few = {photo.person_id, *everyone[: len(everyone) // FEW_SHUT_OUT]}
                [stopped] = refused(faces, gallery, few, [[photo]])
            barred.note(photo, not stopped)
        shut_out = frozenset(everyone[::MANY_SHUT_OUT])
        gallery.set_banned(everyone[:: 2 * MANY_SHUT_OUT])
        newcomers = by_person(faces, draw.strangers).values()
        alone = [own[:1] for own in newcomers][number :: len(dealt)]  # each in one draw
        sets = [own for own in newcomers if len(own) >= SEVERAL_PHOTOS]
        for count, offers in ((one, alone), (several, sets)):
            for own, stopped in zip(offers, refused(faces, gallery, shut_out, offers), strict=True):
                count.note(own[0], stopped)
    through = f"{matched.events} of {len(matched.tries):,}"
    return through, active, barred, one, several if several.tries else "–"


def stored_pairs(faces):
    """Fifty people have two IDs, and one is banned. Everyone else is enrolled once."""
    [draw] = draws(faces, 1)
    gallery = enrolled(faces, draw)
    probes = by_person(faces, draw.probes)
    twice = [i for i, own in probes.items() if len(own) > 2 and i in gallery][:50]
    second = ((i, faces.enroll[probes[i].pop(0)][None]) for i in twice)
    gallery.put((f"{i} again", make_template(gallery.rule, rows)) for i, rows in second)
    for label, banned in (("An ID", ()), ("A face", twice)):
        gallery.set_banned(frozenset(banned))
        opens, missed = Count(), Count()
        for person_id, photos in probes.items():
            for photo in photos:
                named = gallery.identify(Probe(faces.door[photo])).person_id
                if person_id in twice:
                    opens.note(photo, named == f"{person_id} again")
                else:
                    missed.note(photo, named != person_id)
        yield label, opens, missed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    face_sets.add_arguments(parser)
    parser.add_argument("--space", choices=face_sets.NEURAL_SPACES, default="sface")
    arguments = parser.parse_args()
    faces = face_sets.load(arguments, "lfw_dev", arguments.space).without_doubtful()
    header(
        *("Space", "People", "Photos", "Rate", "Second IDs for faces that a door matches"),
        *("For any photo", "If shut out", "Newcomers stopped", "With 3 to 10 photos"),
    )
    for photos, people, times, rate, as_vectors in GALLERIES:
        dealt = draws(faces, photos, people, times)
        space, rule = ("vector", VectorRule()) if as_vectors else (arguments.space, None)
        cells = second_ids(faces, dealt, rate, rule)
        row(space, len(dealt[0].enrolled), photos, f"{rate:.1%}", *cells)
    print()
    header("If a ban holds for", "The second ID opens", "Everyone else's misses")
    for cells in stored_pairs(faces):
        row(*cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
