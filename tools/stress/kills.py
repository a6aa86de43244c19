"""SIGKILL in the midst of enrollment."""

import random
import time

from tools.stress.ledger import OUTAGE, Ledger
from tools.stress.rig import PATIENCE, repeating
from tools.testbed.service import DIMENSION, eventually, vector


def kills(site, count):
    server, chance = site.start(), random.Random(0)
    plain, fitted = Ledger("vectors"), Ledger("fitted", pictures=True)
    vectors, pictures = site.client(server), site.client(server, "fitted")
    vectors.create_collection(space="vector", dimension=DIMENSION)
    pictures.create_collection(space="pca")
    fitted.batch(pictures, 8)
    pictures.wait_until_settled()
    mid_refit = 0

    def replace_a_picture():
        fitted.delete(pictures, fitted.batch(pictures, 2)[0])
        time.sleep(0.3)  # keeps the collection, and so each refit, small

    for _ in range(count):
        assert vectors.is_ready(PATIENCE) and pictures.is_ready(PATIENCE)
        enough = len(plain.writes) + 10, len(fitted.writes) + 1
        with repeating(
            lambda: plain.enroll_and_add(vectors),
            lambda: plain.enroll_and_add(vectors),
            lambda: plain.delete(vectors, plain.enroll(vectors)),
            lambda: plain.batch(vectors),
            replace_a_picture,
            tolerated=OUTAGE,
        ):
            eventually(lambda n=enough: len(plain.writes) > n[0] and len(fitted.writes) > n[1])
            time.sleep(chance.uniform(0, 0.5))
            server.kill()
            server.launch()
            # Before the new server can have touched anything.
            with site.stored() as (_, records):
                mid_refit += records["fitted"].fitted_revision < records["fitted"].photos_revision
        server.wait_until_ready()

    pictures.is_ready(PATIENCE)
    settled = pictures.wait_until_settled(timeout=PATIENCE)
    everyone = plain.check(site)
    assert settled.people == len(fitted.check(site))
    vectors.is_ready(PATIENCE)
    assert vectors.get_collection().points == sum(each.photo_count for each in everyone.values())
    for person_id in chance.sample(sorted(everyone), min(200, len(everyone))):
        assert vectors.identify(vector=vector(person_id)).person_id == person_id
    for person_id in sorted(plain.deleted)[:200]:
        assert not vectors.identify(vector=vector(person_id))
    return {
        "SIGKILLs": count,
        "Of these, with a refit unfinished": mid_refit,
        "Acknowledged writes, none lost": len(plain.writes) + len(fitted.writes),
        "People checked, none half-written": len(everyone) + settled.people,
    }
