from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter

from faceward.errors import Reason
from faceward.inference.store import SFACE, YUNET
from faceward.inference.weights import read_steps
from faceward.vision import align, quality, sampling
from faceward.vision.capture import Box
from faceward.vision.detector import Detector
from faceward.vision.extractor import WholePictureExtractor
from faceward.vision.yunet import Detection, YuNet
from tests.inference.cpu_paths import cpu_path
from tests.vision.pictures import PORTRAITS, lit, noisy, portrait, saved, scene
from tools.testbed.data import ORL


@pytest.fixture(scope="module")
def see(extractor):
    return lambda image, enrolling=False: extractor.capture(
        saved(image, "BMP"), enrolling=enrolling
    )


def measure(capture, name):
    return next(each for each in capture.measures if each.name == name)


def middle(box):
    return complex(box.x + box.width / 2, box.y + box.height / 2)


def by_opencv(models, image):
    """The picture as BGR, and OpenCV's face in it: a box, five landmarks and a score."""
    bgr = np.asarray(image)[:, :, ::-1].copy()
    detector = cv2.FaceDetectorYN.create(str(models.path(YUNET)), "", image.size, 0.6)
    [face] = detector.detect(bgr)[1]
    return bgr, face


def landmarks_of(face):
    return face[4:14].astype(float).view(complex)


def test_the_rebuilt_detector_agrees_with_opencv(models):
    with cpu_path("portable"):
        network = YuNet(read_steps(models.path(YUNET)), (320, 256), copies=1)
    for index, scale in enumerate((0.4, 0.7, 1, 2)):  # so that each of its levels answers
        image = scene((320, 256), (portrait(index, scale), (90, 20)))
        _, theirs = by_opencv(models, image)
        [ours] = network(np.asarray(image))
        assert ours.score == pytest.approx(theirs[14], abs=1e-4)
        assert ours.width == pytest.approx(theirs[2], rel=0.04)
        assert abs(ours.landmarks - landmarks_of(theirs)).max() < 0.04 * ours.width


def test_alignment_agrees_with_opencv_on_the_same_landmarks(models):
    recognizer = cv2.FaceRecognizerSF.create(str(models.path(SFACE)), "")
    for index, scale in enumerate((0.8, 1, 2)):
        image = scene((480, 480), (portrait(index, scale), (60, 16))).rotate(12)
        bgr, face = by_opencv(models, image)
        ours = align.warp(image, align.fit(landmarks_of(face)), align.CROP_SIDE)
        assert abs(ours.astype(int) - recognizer.alignCrop(bgr, face)[:, :, ::-1]).mean() < 1


def test_a_large_face_is_averaged_down_in_place():
    # Fine stripes, which sampling alone would keep, on a ramp that tells where a pixel is from.
    y, x = np.mgrid[:900, :900]
    image = Image.fromarray(np.rint((x + y) / 10 + 60 * (x % 2)).astype(np.uint8))
    frame = align.Similarity(250 + 100j, 4.2 + 1j)
    points = frame.origin + frame.step * (x + 1j * y)[:112, :112]
    error = align.warp(image, frame, 112)[:, :, 0] - ((points.real + points.imag) / 10 + 30)
    assert abs(error).max() < 2


def test_the_whole_pipeline_sees_the_face_that_opencv_sees(models, see, likeness):
    recognizer = cv2.FaceRecognizerSF.create(str(models.path(SFACE)), "")
    for index in range(6):
        image = scene((320, 320), (portrait(index), (70, 50)))
        theirs = recognizer.alignCrop(*by_opencv(models, image))[:, :, ::-1]
        assert likeness(see(image).crop, theirs) > 0.85


def test_every_orl_photo_is_fit_to_enroll(extractor):
    captures = [
        extractor.capture(path.read_bytes(), enrolling=True) for path in ORL.glob("*/*.pgm")
    ]
    assert {capture.refusal for capture in captures} == {None}
    assert {capture.crop.shape for capture in captures} == {(112, 112, 3)}


@pytest.mark.parametrize("side", [64, 128, 300, 2400])
def test_a_face_that_fills_the_frame_is_found(see, likeness, side):
    tight = see(portrait().crop((16, 60, 168, 212)).resize((side, side)), enrolling=True)
    assert tight.refusal is None
    assert likeness(tight.crop, see(portrait()).crop) > 0.7


@pytest.mark.parametrize("corner", [(0, 0), (900, 500), (1820, 960)])
def test_an_80_pixel_face_in_1080p_is_cropped_from_the_full_picture(
    extractor, see, likeness, corner
):
    small = portrait(scale=1)
    photo = saved(scene((1920, 1080), (small, corner)), "JPEG", quality=95)
    far, near = extractor.capture(photo, enrolling=False), see(small)
    assert far.refusal is None
    assert abs(middle(far.box) - complex(*corner) - middle(near.box)) < 10
    assert likeness(far.crop, near.crop) > 0.9
    assert measure(far, "sharpness").value > 0.85 * measure(near, "sharpness").value


@pytest.mark.parametrize(
    ("size", "width"),
    [((3840, 2160), 80), ((3840, 2160), 60), ((4096, 2160), 48), ((1920, 1080), 40)],
)
def test_a_small_face_in_a_large_frame_is_found_wherever_it_is(see, likeness, size, width):
    for index, place in enumerate((0, 0.23, 0.36, 0.5, 0.64, 0.95)):
        small, corner = portrait(index, width / 75), (int(place * size[0]), int(place * size[1]))
        far, near = see(scene(size, (small, corner))), see(scene((640, 480), (small, (0, 0))))
        assert far.refusal is None
        assert abs(middle(far.box) - complex(*corner) - middle(near.box)) < width / 4
        assert likeness(far.crop, near.crop) > 0.85


def test_a_face_too_small_to_use_gets_the_advice_to_move_closer(see):
    for index in range(4):
        frame = scene((640, 480), (portrait(index, 0.27), (300, 200)))
        assert see(frame, enrolling=True).refusal.reason is Reason.FACE_TOO_SMALL


def test_two_small_faces_in_4k_are_two(see):
    faces = (portrait(0, 0.8), (1700, 1000)), (portrait(1, 0.8), (2050, 1000))
    assert see(scene((3840, 2160), *faces)).refusal.reason is Reason.SEVERAL_FACES


def test_a_lone_small_face_is_found_and_is_never_several(see):
    for index in range(len(PORTRAITS)):
        for width in range(31, 62, 3):
            frame = scene((640, 480), (portrait(index, width / 75), (290 + index, 200 + width)))
            assert see(frame).refusal is None, (index, width)


@pytest.mark.parametrize(
    ("offset", "side", "score", "counts"),
    [
        (10 - 40j, 58, 0.33, False),  # on the forehead
        (10 - 40j, 58, 0.7, True),
        (50, 50, 0.33, True),  # beside
        (45j, 50, 0.33, True),  # below, as a child in front is
        (-40j, 150, 0.33, True),  # far larger, so nearer
    ],
)
def test_only_a_faint_box_on_a_face_is_dropped(models, monkeypatch, offset, side, score, counts):
    sure = Detection(64 + 64j, 50, 65, align.LANDMARKS, 0.92)
    second = Detection(sure.centre + offset, side, 1.3 * side, align.LANDMARKS, score)
    monkeypatch.setattr(YuNet, "__call__", lambda *_: [sure, second])
    monkeypatch.setattr(
        YuNet, "__init__", lambda self, _, size, *a, **k: vars(self).update(size=size)
    )
    assert len(Detector(models.path(YUNET)).find(scene((128, 128)))) == 1 + counts


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("scale", [0.8, 2.5])
def test_a_turned_camera_gives_the_upright_capture_with_the_box_as_sent(see, degrees, scale):
    for index in range(len(PORTRAITS)):
        image = scene((640, 480), (portrait(index, scale), (150, 90)))
        clean, turned = see(image), see(image.rotate(degrees, expand=True))
        assert turned.refusal is None
        assert np.array_equal(turned.crop, clean.crop), index
        assert turned.scene.image.tobytes() == image.tobytes()
        mask, box = Image.new("1", image.size), clean.box
        mask.paste(1, (box.x, box.y, box.x + box.width, box.y + box.height))
        left, top, right, bottom = mask.rotate(degrees, expand=True).getbbox()
        assert turned.box == Box(left, top, right - left, bottom - top)


def test_two_people_before_a_turned_camera_are_refused(see):
    pair = scene((640, 480), (portrait(0), (110, 120)), (portrait(1), (346, 120)))
    assert see(pair.rotate(90, expand=True)).refusal.reason is Reason.SEVERAL_FACES


def test_a_50_megapixel_photo_from_a_turned_phone_has_its_box_in_upright_pixels(
    extractor, see, likeness
):
    upright = Image.new("L", (6144, 8160), 70)
    upright.paste(portrait(scale=20), (2000, 3000))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = saved(upright.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)
    huge, clean = extractor.capture(photo, enrolling=True), see(portrait())
    assert huge.refusal is None
    assert abs(middle(huge.box) - (2000 + 3000j) - 10 * middle(clean.box)) < 150
    assert likeness(huge.crop, clean.crop) > 0.85


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (640, 480)])
def test_a_picture_of_nobody_has_no_face(see, size):
    capture = see(scene(size))
    assert (capture.refusal.reason, capture.crop) == (Reason.NO_FACE, None)
    assert measure(capture, "faces").value == 0


def test_two_people_side_by_side_are_refused(see):
    capture = see(scene((640, 480), (portrait(0), (110, 120)), (portrait(1), (346, 120))))
    assert capture.refusal.reason is Reason.SEVERAL_FACES
    assert measure(capture, "faces").value == 2


def test_the_person_in_front_is_taken_and_not_the_one_behind(see, likeness):
    capture = see(scene((640, 480), (portrait(0, 3), (120, 70)), (portrait(1, 1), (430, 150))))
    assert capture.refusal is None
    assert likeness(capture.crop, see(portrait(0)).crop) > 0.85


def test_a_small_face_in_the_middle_does_not_win_over_a_large_one_at_the_edge(see):
    capture = see(scene((1280, 720), (portrait(0, 1.4), (575, 280)), (portrait(1, 2), (0, 0))))
    assert capture.refusal.reason is Reason.SEVERAL_FACES


POOR = {
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(14)),
    "against the light": lambda image: lit(image, 0.07),
    "tilted": lambda image: image.rotate(55),
    "upside down": lambda image: image.rotate(180),
    "half out of the picture": lambda image: image.crop((110, 0, 276, 336)),
}


@pytest.mark.parametrize("fault", POOR)
def test_someone_behind_is_never_taken_for_a_poor_face_in_front(see, fault):
    for index in range(1, len(PORTRAITS)):
        front = POOR[fault](portrait(index, 3))
        capture = see(scene((640, 480), (front, (0, 70)), (portrait(0, 1), (400, 150))))
        assert capture.refusal or middle(capture.box).real < 300, index


@pytest.mark.parametrize(
    ("spoil", "reason", "name"),
    [
        (lambda image: image.resize((26, 32)), Reason.FACE_TOO_SMALL, "face_size"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(9)), Reason.BLURRED, "sharpness"),
        (lambda image: lit(image, 0.08), Reason.TOO_DARK, "exposure"),
        (lambda image: lit(image, 2.3), Reason.TOO_BRIGHT, "glare"),
    ],
)
def test_a_poor_face_is_refused_with_its_cause_and_advice(see, spoil, reason, name):
    capture = see(spoil(portrait()))
    verdict = measure(capture, name)
    assert capture.refusal.reason is reason
    assert not verdict.acceptable
    assert verdict.advice
    assert verdict.advice in capture.refusal.message


@pytest.mark.parametrize("noise", [0, 5, 10, 15])
def test_noise_neither_hides_blur_nor_passes_for_it(see, noise):
    for index in range(4):
        sharp = scene((320, 320), (portrait(index), (70, 50)))
        blurred = sharp.filter(ImageFilter.GaussianBlur(9))
        assert see(noisy(sharp, noise), enrolling=True).refusal is None
        assert see(noisy(blurred, noise), enrolling=True).refusal.reason is Reason.BLURRED


def test_sharpness_is_about_the_same_with_and_without_noise(see):
    crop = see(portrait().filter(ImageFilter.GaussianBlur(4))).crop
    with_noise = np.asarray(noisy(Image.fromarray(crop), 8))
    plain = quality.light(crop)["sharpness"]
    assert quality.light(with_noise)["sharpness"] == pytest.approx(plain, rel=0.15)


def test_enrollment_has_the_higher_bar(see):
    dim = lit(portrait(), 0.15)
    assert see(dim).refusal is None
    assert see(dim, enrolling=True).refusal.reason is Reason.TOO_DARK
    assert not quality.fit_to_enroll(see(dim).measures)
    assert quality.fit_to_enroll(see(portrait()).measures)


@pytest.mark.parametrize("degrees", [-45, -20, 20, 45])
def test_a_tilted_head_is_measured_and_set_upright(see, likeness, degrees):
    image = scene((400, 400), (portrait(), (108, 88)))
    upright, tilted = see(image), see(image.rotate(-degrees, Image.Resampling.BICUBIC))
    roll = measure(tilted, "roll").value - measure(upright, "roll").value
    assert roll == pytest.approx(degrees, abs=10)
    assert likeness(tilted.crop, upright.crop) > 0.8


def test_yaw_is_read_from_a_turned_head():
    yaw = np.radians(40)
    across = (align.LANDMARKS.real - 56) * np.cos(yaw)
    across[2] += 0.55 * 35.2 * np.sin(yaw)
    face = Detection(0j, 80, 100, across + 1j * align.LANDMARKS.imag, 0.9)
    assert quality.pose(face)["yaw"] == pytest.approx(40, abs=1)


def test_no_kind_of_frame_has_to_wait_for_numba(see):
    for image in (portrait().convert("L"), portrait(scale=6).rotate(90), scene((1920, 1080))):
        see(image)
    kernels = (sampling._shrink, sampling.sample, sampling.paste, sampling.with_mirror_image)
    assert [len(kernel.signatures) for kernel in kernels] == [2, 1, 1, 1]  # narrow and wide sums


def test_parallel_captures_equal_serial_ones(extractor):
    def crop(path):
        return extractor.capture(path.read_bytes(), enrolling=False).crop

    with ThreadPoolExecutor(6) as threads:
        assert np.array_equal(list(threads.map(crop, PORTRAITS)), list(map(crop, PORTRAITS)))


def test_the_whole_picture_extractor_takes_a_small_picture_as_it_is():
    capture = WholePictureExtractor().capture(PORTRAITS[0].read_bytes(), enrolling=True)
    assert np.array_equal(capture.crop, Image.open(PORTRAITS[0]))
    assert (capture.box, capture.refusal) == (Box(0, 0, 92, 112), None)


def test_the_whole_picture_extractor_scales_a_large_picture_down_in_colour():
    capture = WholePictureExtractor().capture(saved(portrait(scale=10), "JPEG"), enrolling=False)
    assert (capture.crop.shape, capture.box) == ((160, 131, 3), Box(0, 0, 920, 1120))


def test_the_whole_picture_extractor_refuses_a_flat_picture():
    capture = WholePictureExtractor().capture(saved(scene((64, 64))), enrolling=False)
    assert capture.refusal.reason is Reason.FLAT_PICTURE
