"""Each fitted space against scikit-learn, or against its definition."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel

from faceward.methods.psnr import psnr
from faceward.spaces.base import Options
from faceward.spaces.fitted import kpca, mesh, pca, pca2d, pca_lda
from faceward.spaces.fitted.crop_shape import CropShape
from tests.spaces.faces import first, flat, orl


@pytest.fixture(scope="module")
def people():
    return list(first(8).values())


@pytest.fixture(scope="module")
def crops():
    return flat(first(8))


@pytest.fixture(scope="module")
def unseen():
    return [crops[-1] for crops in orl().values()]


def rows(basis, crops):
    return np.array([basis.view(crop).ravel() / 255 for crop in crops])


def assert_equal_but_for_signs(ours, theirs):
    signs = np.sign(np.sum(ours * theirs, axis=0))
    np.testing.assert_allclose(ours * signs, theirs, atol=1e-3 * np.abs(theirs).max())


def test_pca_agrees_with_scikit_learn(people, crops, unseen):
    basis = pca.fit(people, Options(dimension=12))
    peer = PCA(12, svd_solver="full").fit(rows(basis, crops))
    vectors, lengths = basis.project(unseen)
    expected = peer.transform(rows(basis, unseen))
    assert_equal_but_for_signs(vectors, expected)
    centred = rows(basis, unseen) - peer.mean_
    np.testing.assert_allclose(lengths, np.linalg.norm(centred, axis=1), rtol=1e-4)
    picture = 255 * peer.inverse_transform(expected)[0].clip(0, 1)
    np.testing.assert_allclose(basis.reconstruct(vectors[0]).ravel(), picture, atol=0.51)


def test_kpca_agrees_with_scikit_learn(people, crops, unseen):
    basis = kpca.fit(people, Options(dimension=12))
    fitted = rows(basis, crops)
    gamma = 1 / (kpca.WIDTH * 2 * fitted.var(axis=0).sum())
    peer = KernelPCA(12, kernel="rbf", gamma=gamma, eigen_solver="dense").fit(fitted)
    assert_equal_but_for_signs(basis.project(unseen).vectors, peer.transform(rows(basis, unseen)))


def test_pca_lda_agrees_with_scikit_learn(people, crops, unseen):
    basis = pca_lda.fit(people, Options())
    principal = PCA(len(crops) - 1, svd_solver="full").fit(rows(basis, crops))
    floor = pca_lda.FLOOR * rows(basis, crops).var(axis=0).sum()

    class FlooredCovariance:
        def fit(self, points):
            self.covariance_ = np.cov(points.T, bias=True) + floor * np.eye(points.shape[1])

    peer = LinearDiscriminantAnalysis(solver="eigen", covariance_estimator=FlooredCovariance())
    peer.fit(principal.transform(rows(basis, crops)), np.repeat(range(8), 5))
    expected = peer.transform(principal.transform(rows(basis, unseen)))
    assert basis.dimension == 7
    assert_equal_but_for_signs(basis.project(unseen).vectors / np.sqrt(floor), expected)


def test_pca_lda_with_one_photo_each_is_pca(unseen):
    people = list(first(8, photos=1).values())
    ours, plain = (space.fit(people, Options()).project(unseen) for space in (pca_lda, pca))
    assert_equal_but_for_signs(ours.vectors, plain.vectors)


def test_2dpca_projects_on_the_eigenvectors_of_the_image_covariance(people, crops, unseen):
    basis = pca2d.fit(people, Options(dimension=3 * 71 + 5))
    fitted, probes = (rows(basis, c).reshape(-1, 71, 58) for c in (crops, unseen))
    covariance = sum(picture.T @ picture for picture in fitted - fitted.mean(axis=0))
    expected = (probes - fitted.mean(axis=0)) @ np.linalg.eigh(covariance)[1][:, :-4:-1]
    assert basis.dimension == 3 * 71
    assert_equal_but_for_signs(
        basis.project(unseen).vectors.reshape(-1, 3), expected.reshape(-1, 3)
    )


@pytest.mark.parametrize("space", [pca, kpca, pca2d])
def test_at_full_rank_a_fitted_photo_comes_back_as_it_was(space, people, crops):
    basis = space.fit(people, Options(dimension=5000))
    assert psnr(basis.reconstruct(basis.project(crops).vectors[3]), basis.view(crops[3])) > 50


def test_kpcas_pre_image_is_nearer_in_feature_space_than_any_fitted_photo(people, crops, unseen):
    basis = kpca.fit(people, Options())
    fitted, point = rows(basis, crops), basis.project(unseen).vectors[-1]
    peer = KernelPCA(basis.dimension, kernel="rbf", gamma=float(basis.scale) ** 2).fit(fitted)
    target = peer.transform(rows(basis, unseen))[-1]
    shares = peer.eigenvectors_ / np.sqrt(peer.eigenvalues_) @ target
    shares += (1 - shares.sum()) / len(shares)
    rivals = np.vstack([fitted, shares @ fitted])
    pictures = np.vstack([basis.reconstruct(point).ravel() / 255, rivals])
    # Every image in feature space has length 1, so the largest inner product is the nearest.
    assert np.argmax(rbf_kernel(pictures, fitted, gamma=peer.gamma) @ shares) == 0


def test_the_mesh_space_ignores_brightness_contrast_and_the_corners(people, crops):
    basis = mesh.fit(people, Options())
    picture = basis.frame.view(crops[0]) // 3
    changed = picture * 2 + 40
    changed[:5, :5] = 255
    assert pdist(basis.project([picture, changed]).vectors)[0] < 1e-4


@pytest.mark.parametrize("irregular", [False, True])
@pytest.mark.parametrize("step", [1, 2, 4, 8, mesh.SPARSEST_STEP])
def test_a_mesh_of_1_to_k_keeps_one_in_k_squared_of_the_ellipse(step, irregular, people):
    basis = mesh.fit(people, Options(mesh_step=step, mesh_irregular=irregular))
    assert basis.dimension == pytest.approx(np.pi / 4 * 71 * 58 / step**2, rel=0.05, abs=5)


@pytest.mark.parametrize("irregular", [False, True])
def test_a_sparser_mesh_gives_a_coarser_picture(irregular, people, crops):
    def closeness(step):
        basis = mesh.fit(people, Options(mesh_step=step, mesh_irregular=irregular))
        return psnr(basis.reconstruct(basis.project(crops).vectors[0]), basis.view(crops[0]))

    assert closeness(1) > 30 > closeness(2) > closeness(4) > closeness(mesh.SPARSEST_STEP)


def test_a_photo_that_is_flat_inside_the_ellipse_does_not_stop_a_fit(people):
    odd = np.full((112, 92), 90, np.uint8)
    odd[:4, :4] = 255
    basis = mesh.fit([*people, [odd]], Options(mesh_irregular=True))
    assert not basis.project([odd]).vectors.any()


@pytest.mark.parametrize("shape", [(112, 92), (64, 64), (1, 160), (160, 1), (9, 13, 3)])
def test_a_frame_is_bounded_and_a_framed_crop_keeps_it(shape):
    frame = CropShape.around([crop := np.zeros(shape, np.uint8)])
    assert frame.height * frame.width == pytest.approx(4096, rel=0.02)
    assert CropShape.around([frame.view(crop)]) == frame
