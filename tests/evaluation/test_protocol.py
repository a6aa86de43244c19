from pathlib import Path

import pytest

from faceward.errors import FacewardError
from faceward.evaluation.protocol import Photo, ProtocolOverrides, choose, deal


def people(*counts):
    return {
        f"s{i}": [Photo(f"s{i}", Path(f"s{i}/{n}.png")) for n in range(count)]
        for i, count in enumerate(counts)
    }


@pytest.mark.parametrize(
    ("counts", "least", "expected"),
    [
        ([10] * 40, 1, (5, 30, 10, 20)),
        ([75] * 13, 6, (5, 9, 4, 20)),
        ([2] * 2, 1, (1, 1, 1, 20)),
        ([4] * 7, 6, (2, 6, 1, 20)),
        ([1] * 700 + [3] * 300, 1, (1, 300, 700, 1)),
    ],
)
def test_the_protocol_suits_the_folders_size(counts, least, expected):
    chosen = choose(people(*counts), ProtocolOverrides(), least)
    assert (chosen.photos, chosen.enrolled_people, chosen.stranger_people, chosen.draws) == expected


def test_each_photo_has_one_part_in_a_draw_and_no_stranger_is_enrolled():
    folder = people(*[6] * 8, 1, 2)
    for draw in deal(folder, choose(folder, ProtocolOverrides(photos=2, stranger_share=0.4))):
        enrolled = [photo for photos in draw.enrolled.values() for photo in photos]
        assert sorted([*enrolled, *draw.probes, *draw.strangers]) == sorted(
            photo for photos in folder.values() for photo in photos
        )
        assert [len(photos) for photos in draw.enrolled.values()] == [2] * 6
        assert {photo.person_id for photo in draw.probes} == set(draw.enrolled)
        assert not {photo.person_id for photo in draw.strangers} & set(draw.enrolled)


def test_the_seed_alone_decides_the_draws():
    folder = people(*[6] * 8)
    backwards = dict(reversed(folder.items()))
    first, again, other = (
        deal(found, choose(found, ProtocolOverrides(seed=seed)))
        for found, seed in [(folder, 1), (backwards, 1), (folder, 2)]
    )
    assert first == again != other
    assert first[0] != first[1]


def test_in_order_enrolls_the_first_photos_and_needs_one_draw_if_nobody_is_held_out():
    folder = people(4, 3, 1)
    (draw,) = deal(folder, choose(folder, ProtocolOverrides(photos=2, in_order=True)))
    assert draw.enrolled == {"s0": folder["s0"][:2], "s1": folder["s1"][:2]}


@pytest.mark.parametrize(
    ("counts", "overrides", "cause"),
    [
        ([1] * 9, ProtocolOverrides(), "2 different photos"),
        ([], ProtocolOverrides(), "People found: 0"),
        ([5], ProtocolOverrides(), "People found: 1"),
        ([5] * 9, ProtocolOverrides(photos=5), "with that many photos: 0"),
        ([5] * 9, ProtocolOverrides(photos=0), "from 1 to 200"),
        ([5] * 9, ProtocolOverrides(draws=-1), "from 1 to 1,000"),
        ([5] * 9, ProtocolOverrides(stranger_share=25), "such as 0.25"),
        ([5] * 9, ProtocolOverrides(stranger_share=float("nan")), "such as 0.25"),
    ],
)
def test_a_protocol_that_cannot_be_run_is_refused_with_the_cause(counts, overrides, cause):
    with pytest.raises(FacewardError, match=cause):
        choose(people(*counts), overrides)


def test_a_folder_with_one_photo_of_each_person_is_told_that_it_needs_several():
    people = {str(n): [Photo(str(n), Path(f"{n}.jpg"))] for n in range(9)}
    with pytest.raises(FacewardError, match="several photos of each person"):
        choose(people, ProtocolOverrides())
