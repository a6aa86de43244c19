from zlib import crc32

from hypothesis import given, settings
from hypothesis import strategies as st

from faceward.gallery.sample import Sample

# "plumless" and "buckeroo" have the same CRC.
IDS = st.sets(st.sampled_from([*(f"s{i}" for i in range(60)), "plumless", "buckeroo"]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(IDS, IDS), max_size=8))
def test_the_sample_is_always_the_people_with_the_lowest_hashes(writes):
    sample, people = Sample(size=3), set()

    def lowest():
        return sorted(people, key=lambda person_id: (crc32(person_id.encode()), person_id))[:3]

    for coming, leaving in writes:
        people |= coming
        assert sample.add(sorted(coming)) == bool(coming & set(lowest()))
        assert sample.members == lowest()
        affected = bool(leaving & set(lowest()))
        people -= leaving
        assert sample.remove(sorted(leaving), people) == affected
        assert sample.members == lowest()


def test_deleting_members_does_not_look_at_everyone():
    class Uncountable(set):
        def __iter__(self):
            raise AssertionError("walked the whole gallery")

    sample, everyone = Sample(size=100), [f"s{i}" for i in range(10_000)]
    sample.add(everyone)
    people = Uncountable(everyone)
    for person_id in sample.members:
        people.discard(person_id)
        assert sample.remove([person_id], people)
    assert len(sample.members) == 100
