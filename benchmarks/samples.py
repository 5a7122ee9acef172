"""Frames of real scenes, and their descriptors, as input for speed cases."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import sk_eventdet as ed
from sk_eventdet.descriptors._sift_grid import dense_sift
from sk_eventdet.encoding._gmm import Mixture
from sk_eventdet.io import list_videos

CELL, STEP, N_SCALES = 5, 4, 5
SIZE = 320, 240
PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "coffee", "rocket", "brick", "grass", "gravel")


def grey_frames(data: Path | None, count: int) -> list[np.ndarray]:
    """Return one frame of each of many clips, or views of the photographs in scikit-image."""
    if data is None:
        photographs = itertools.cycle([getattr(skimage.data, name)() for name in PHOTOGRAPHS])
        rng = np.random.default_rng(0)
        return [_random_view(next(photographs), rng) for _ in range(count)]
    videos = list_videos(data)
    chosen = [videos[i * len(videos) // count] for i in range(count)]
    streams = ed.FrameSampler().transform(ed.VideoDecoder().transform(chosen))[:, 0]
    frames = [next(stream.chunks(color=False)).frames[0] for stream in streams]
    return [cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA) for frame in frames]


def describe_densely(frame: np.ndarray) -> np.ndarray:
    """Return the dense SIFT of all patches but the perfectly flat."""
    return dense_sift(frame, cell=CELL, step=STEP, n_scales=N_SCALES, min_contrast=0)[1]


def sift_rows(data: Path | None, count: int) -> np.ndarray:
    """Return ``count`` dense SIFT descriptors as float32, in random order."""
    rows = np.vstack([describe_densely(frame) for frame in grey_frames(data, count // 5000)])
    return np.random.default_rng(0).permutation(rows)[:count] / np.float32(255)


def reduced_sift_rows(data: Path | None, count: int) -> np.ndarray:
    """Return descriptors as a mixture sees them: rooted, then projected to 64 dimensions."""
    rows = np.sqrt(sift_rows(data, count))
    return PCA(64, svd_solver="covariance_eigh").fit_transform(rows)


def as_sklearn(mixture: Mixture) -> GaussianMixture:
    """Return the same mixture in the form that the peers take."""
    model = GaussianMixture(len(mixture.weights), covariance_type="diag")
    model.weights_, model.means_, model.covariances_ = mixture
    model.precisions_cholesky_ = mixture.variances**-0.5
    return model


def _random_view(photograph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grey = cv2.cvtColor(photograph, cv2.COLOR_RGB2GRAY) if photograph.ndim == 3 else photograph
    centre = tuple(side / 2 for side in grey.shape[::-1])
    view = cv2.getRotationMatrix2D(centre, rng.uniform(-20, 20), rng.uniform(0.6, 1.2))
    view[:, 2] += np.divide(SIZE, 2) - centre
    return cv2.warpAffine(grey, view, SIZE, borderMode=cv2.BORDER_REFLECT)
