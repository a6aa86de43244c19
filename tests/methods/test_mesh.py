import math

import numpy as np
import pytest

from faceward.errors import FacewardError, Reason
from faceward.methods import mesh
from tests.spaces.faces import first, flat

SIDE = 81
DOWN, ACROSS = np.indices((SIDE, SIDE)) - SIDE // 2
EVERYWHERE = np.ones((SIDE, SIDE), bool)
RADIUS = 30
SPHERE = np.sqrt(np.maximum(RADIUS**2 - DOWN**2 - ACROSS**2, 0)).astype(np.float32)


def spot(down, across):
    return (255 * np.exp(-((DOWN - down) ** 2 + (ACROSS - across) ** 2) / 3)).astype(np.uint8)


def place_of(picture):
    return np.average(DOWN, weights=picture), np.average(ACROSS, weights=picture)


def test_the_mask_is_the_inscribed_ellipse():
    mask = mesh.elliptical_mask((320, 240))
    assert mask.sum() == pytest.approx(math.pi * 160 * 120, rel=0.002)
    assert mask[0, 120] and mask[160, 0] and not mask[40, 30]
    assert np.array_equal(mask, mask[::-1, ::-1])


def test_equation_1_stretches_each_picture_by_what_is_inside_the_mask():
    pictures = np.array([[[50, 100, 150, 255]], [[9, 10, 13, 0]]], np.uint8)
    stretched = mesh.normalise(pictures, np.array([[True, True, True, False]]))
    np.testing.assert_allclose(stretched[:, 0], [[0, 127.5, 255, 0], [0, 63.75, 255, 0]], 1e-6)


def test_equation_1_refuses_a_flat_picture():
    with pytest.raises(FacewardError) as refusal:
        mesh.normalise(np.full((SIDE, SIDE), 7, np.uint8), EVERYWHERE)
    assert refusal.value.reason is Reason.FLAT_PICTURE


def test_even_brightness_is_level_right_up_to_the_edge_of_the_mask():
    mask = mesh.elliptical_mask((SIDE, SIDE))
    surface = mesh.heights(np.where(mask, 80, 255).astype(np.float32), mask, smoothing=3)
    np.testing.assert_allclose(surface, 80 * mask, rtol=1e-5)


def test_heights_keep_a_slope_and_lose_the_texture_on_it():
    textured = (ACROSS + 20 * (-1.0) ** (DOWN + ACROSS)).astype(np.float32)
    surface = mesh.heights(textured, EVERYWHERE, smoothing=1.5)
    np.testing.assert_allclose(surface[8:-8, 8:-8], ACROSS[8:-8, 8:-8], atol=0.01)


def test_a_regular_mesh_keeps_every_kth_row_and_column_inside_the_mask():
    mask = np.ones((5, 5), bool)
    mask[0, 0] = False
    assert mesh.regular_mesh(mask, 2).tolist() == [2, 4, 10, 12, 14, 20, 22, 24]


def test_an_irregular_mesh_gathers_where_the_surface_curves_and_so_fits_it_better():
    bump = (20 * np.exp(-((DOWN - 15) ** 2 + ACROSS**2) / 50) + ACROSS).astype(np.float32)
    regular = mesh.regular_mesh(EVERYWHERE, 5)
    irregular = mesh.irregular_mesh(bump, EVERYWHERE, len(regular))
    on_the_bump = ((DOWN - 15) ** 2 + ACROSS**2 < 144).ravel()

    def error(vertices):
        rebuilt = mesh.interpolate(vertices, bump.ravel()[vertices], EVERYWHERE)
        return np.abs(rebuilt - bump)[10:-10, 10:-10].max()

    assert len(set(irregular)) == len(regular)
    assert on_the_bump[irregular].sum() > 4 * on_the_bump[regular].sum()
    assert error(irregular) < error(regular) / 2


def test_a_mesh_on_a_plane_gives_the_plane_back():
    plane = (2 * DOWN - ACROSS).astype(np.float32)
    vertices = mesh.regular_mesh(EVERYWHERE, 8)
    rebuilt = mesh.interpolate(vertices, plane.ravel()[vertices], EVERYWHERE)
    np.testing.assert_allclose(rebuilt, plane, atol=1e-4)


def test_a_quarter_roll_turns_the_picture_anticlockwise():
    picture = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
    assert np.array_equal(mesh.turn_surface(picture, SPHERE, roll=90), np.rot90(picture))


@pytest.mark.parametrize("degrees", [-40, -10, 25])
@pytest.mark.parametrize("start", [0, 20])
def test_a_spot_on_a_sphere_moves_along_its_great_circle(start, degrees):
    before, after = (RADIUS * math.sin(math.radians(a)) for a in (start, start + degrees))
    yawed = mesh.turn_surface(spot(0, before), SPHERE, yaw=degrees)
    pitched = mesh.turn_surface(spot(-before, 0), SPHERE, pitch=degrees)
    assert place_of(yawed) == pytest.approx((0, after), abs=0.3)
    assert place_of(pitched) == pytest.approx((-after, 0), abs=0.3)


def test_roll_comes_after_the_turn_in_depth():
    turned = mesh.turn_surface(spot(0, 0), SPHERE, yaw=30, roll=90)
    assert place_of(turned) == pytest.approx((-RADIUS / 2, 0), abs=0.3)


def test_what_turns_behind_the_sphere_is_hidden():
    assert mesh.turn_surface(spot(0, 25), SPHERE, yaw=-55).max() > 200
    assert mesh.turn_surface(spot(0, 25), SPHERE, yaw=55).max() == 0


def test_a_face_turned_by_nothing_is_unchanged():
    face = flat(first(1))[0]
    colour = np.dstack([face, face // 2, 255 - face // 4])
    assert np.array_equal(mesh.pseudo_rotate(face), face)
    assert np.array_equal(mesh.pseudo_rotate(colour), colour)


def test_the_middle_of_a_face_stands_out_and_so_swings_furthest():
    middle, edge = (place_of(mesh.pseudo_rotate(spot(down, 0), yaw=30))[1] for down in (0, 36))
    assert middle > 10 > 3 > edge > 0


@pytest.mark.parametrize("angles", [{"yaw": 61}, {"pitch": math.nan}, {"roll": math.inf}])
def test_an_impossible_angle_is_refused(angles):
    with pytest.raises(FacewardError) as refusal:
        mesh.pseudo_rotate(spot(0, 0), **angles)
    assert refusal.value.reason is Reason.INVALID_ARGUMENT
